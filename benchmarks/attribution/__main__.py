import argparse
from functools import partial
from pathlib import Path

from benchmarks.attribution.accuracy import measure_accuracy, measure_baselines
from benchmarks.attribution.cases import measure_cases, measure_hamilton
from benchmarks.attribution.large import measure_large
from benchmarks.attribution.verdicts import fit_constants, measure_pan, measure_verdicts

DEFAULT_PARTS = {
    "accuracy": measure_accuracy,
    "baselines": measure_baselines,
    "pan": measure_pan,
    "verdicts": measure_verdicts,
    "cases": measure_cases,
    "hamilton": measure_hamilton,
    "large": measure_large,
}
PARTS = DEFAULT_PARTS | {
    "words_only": partial(measure_verdicts, words_only=True),
    "constants": fit_constants,
}

parser = argparse.ArgumentParser(description="Print the figures of docs/benchmarks.md.")
parser.add_argument("directory", type=Path, help="contains a directory for each corpus")
parser.add_argument("parts", nargs="*", choices=PARTS, help="by default, all but the last two")
arguments = parser.parse_args()
for name in arguments.parts or DEFAULT_PARTS:
    PARTS[name](arguments.directory)
