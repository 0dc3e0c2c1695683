"""A Delta table from files by another Python package: `peers.py NAME DIRECTORY`."""

import sys
from pathlib import Path


def run_faststylometry(directory: Path) -> tuple[int, ...]:
    from faststylometry import Corpus, calculate_burrows_delta, tokenise_remove_pronouns_en

    corpus = Corpus()
    for path in sorted(directory.glob("*.txt")):
        corpus.add_book(path.stem, path.stem, path.read_text(encoding="utf-8"))
    corpus.tokenise(tokenise_remove_pronouns_en)
    return calculate_burrows_delta(corpus, corpus, vocab_size=1000).shape


def run_bitig(directory: Path) -> tuple[int, ...]:
    from bitig import BurrowsDelta, MFWExtractor, load_corpus

    z_scores = MFWExtractor(n=1000, lowercase=True).fit_transform(load_corpus(directory)).X
    return BurrowsDelta().fit(z_scores, range(len(z_scores))).decision_function(z_scores).shape


PEERS = {"faststylometry": run_faststylometry, "bitig": run_bitig}

if __name__ == "__main__":
    print(PEERS[sys.argv[1]](Path(sys.argv[2])))
