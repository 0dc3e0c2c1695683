"""Memory and speed of annotation on a corpus's longest text.

python -m benchmarks.annotation DIRECTORY
"""

import resource
import sys
import time
from pathlib import Path

from corpus.text.parser import (
    BATCH_CHUNKS,
    annotate_part,
    annotate_text,
    load_pipeline,
    pack_annotation,
    split_chunks,
    split_parts,
    unwrap_paragraphs,
)
from corpus.text.words import normalise_text

COMPARED_PARTS = 3


def main(directory: str) -> None:
    path = max(Path(directory).glob("*.txt"), key=lambda path: path.stat().st_size)
    text = normalise_text(path.read_text(encoding="utf-8"))
    start = time.process_time()
    packed = pack_annotation(annotate_text(text, ""))
    seconds, word_count = time.process_time() - start, len(text.split())
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    print(
        f"{path.name}: {word_count:,} words in {seconds:.0f} CPU s, peak {peak_bytes / 1e6:.0f} MB"
    )
    print(f"stored: {len(packed) / word_count:.1f} bytes a word")

    # Both pipelines now have warm caches. The spaCy baseline receives precomputed chunks.
    wordprint_seconds = spacy_seconds = 0.0
    for part in split_parts(text, "")[:COMPARED_PARTS]:
        chunks = [chunk.replace("\n", " ") for chunk in split_chunks(unwrap_paragraphs(part.text))]
        start = time.process_time()
        for _ in load_pipeline(part.model).pipe(chunks, batch_size=BATCH_CHUNKS):
            pass
        spacy_end = time.process_time()
        annotate_part(part)
        spacy_seconds += spacy_end - start
        wordprint_seconds += time.process_time() - spacy_end
    print(
        f"speed: {spacy_seconds / wordprint_seconds:.2f} of bare nlp.pipe "
        f"({wordprint_seconds:.1f} against {spacy_seconds:.1f} CPU s)"
    )


if __name__ == "__main__":
    main(sys.argv[1])
