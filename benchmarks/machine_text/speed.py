"""Scoring speed and peak memory: python -m benchmarks.machine_text.speed CORPORA"""

import resource
import sys
import time
from pathlib import Path

from corpus.text.document import InMemoryContent
from corpus.text.language_model.loading import THREAD_COUNT, get_language_model
from corpus.text.language_model.scoring import load_scores, store_scores

if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1], "ghostbuster_essays").glob("gpt_*.txt"))[:12]
    contents = [InMemoryContent(path.read_text(encoding="utf-8")) for path in paths]
    model = get_language_model()
    model.score_block("This loads the model.")
    start, cpu_start = time.perf_counter(), time.process_time()
    store_scores(contents, model)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    token_count = sum(len(load_scores(content, model)) for content in contents)
    print(f"{token_count / seconds:.0f} tokens a second in {THREAD_COUNT} threads")
    print(f"{token_count / cpu_seconds:.0f} tokens a second of CPU time")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB at the peak")
