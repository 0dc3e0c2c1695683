"""Measure scansion, rhyme and the verse family: python -m benchmarks.verse DIRECTORY [PART...]

DIRECTORY contains the corpora scansion, rhyme, shakespeare, jacobean_drama, french_comedy, burns
and yeats_poems. Rules and weights were chosen on the rows marked development.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.verse.attribution import print_attribution, print_verification
from benchmarks.verse.dating import print_dating, print_shakespeare
from benchmarks.verse.henry_viii import print_henry_viii
from benchmarks.verse.panels import SPLITS
from benchmarks.verse.scansion import print_accuracy, print_speed

PARTS = {
    "speed": print_speed,
    "scansion": print_accuracy,
    "attribution": partial(print_attribution, splits=SPLITS),
    "verification": partial(print_verification, splits=SPLITS),
    "shakespeare": print_shakespeare,
    "dating": print_dating,
    "henry_viii": print_henry_viii,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    options = parser.parse_args()
    for name in options.parts or PARTS:
        PARTS[name](options.directory)


if __name__ == "__main__":
    main()
