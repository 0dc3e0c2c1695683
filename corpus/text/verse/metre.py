"""Scan English lines: match each reading of a line against the templates of each metre."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np

from corpus.text.grouping import group_by
from corpus.text.verse.english import Reading, list_readings

FEET = {"iambic": "-+", "trochaic": "+-", "anapestic": "--+", "dactylic": "+--"}
LENGTHS = ("mono", "di", "tri", "tetra", "penta", "hexa", "hepta", "octa")
METRES = [f"{foot} {length}meter" for foot in FEET for length in LENGTHS]
# The cost of each class of syllable (see `english`) off the beat and on it.
_SYLLABLE_COSTS = {
    "P": (2.5, 0), "p": (1.2, 0), "s": (0.4, 0), "u": (0, 0.9),
    "M": (0.9, 0), "m": (0.2, 0.2), "w": (0, 0.7), "c": (0, 2.2),
}  # fmt: skip
# For each foot, the costs of substitutes in the first foot and elsewhere, and of the endings.
_SUBSTITUTES = {
    "iambic": ({"+-": 0.7, "--+": 1.8, "+": 1.8}, {"+-": 1.7, "--+": 1.8}),
    "trochaic": ({"-+-": 2.0, "+--": 2.0}, {"+--": 2.0}),
    "anapestic": ({"-+": 0.3, "+": 1.5}, {"-+": 1.1}),
    "dactylic": ({"+-": 1.1, "-+--": 1.5}, {"+-": 1.1}),
}
_ENDINGS = {
    "iambic": {"": 0, "-": 0.6, "--": 2.5},
    "trochaic": {"": 0.3, "-": 0},
    "anapestic": {"": 0, "-": 0.6},
    "dactylic": {"": 0.3, "-": 0.2, "--": 0},
}
_FOOT_COSTS = np.array([0, 0.3, 0.3, 0.3])  # per line; most English verse is iambic
_MAX_SUBSTITUTES, _MAX_READINGS, _MAX_SYLLABLES = 3, 12, 24
_CONTEXT_LINES = 20  # the weight of the whole poem in the choice of a stanza's foot
_MAX_LINE_COST, _MAX_SYLLABLE_COST, _NO_FIT = 12.0, 0.5, 99.0


@dataclass(frozen=True, slots=True)
class Scansion:
    syllables: tuple[str, ...]  # the chosen reading of each word
    beats: str  # + for each syllable on which the metre has a beat
    stress: str
    metre: str | None


@dataclass(frozen=True)
class _Templates:
    """The templates of one syllable count, sorted by their index in METRES."""

    beats: list[str]
    matrix: np.ndarray  # syllables by templates
    costs: np.ndarray
    metres: np.ndarray


def _iter_templates(foot: str, foot_count: int) -> Iterator[tuple[str, float]]:
    first, other = _SUBSTITUTES[foot]
    for count in range(_MAX_SUBSTITUTES + (foot_count <= 6)):
        for indices in combinations(range(foot_count), count):
            for choices in product(*((other if index else first).items() for index in indices)):
                feet = [FEET[foot]] * foot_count
                for index, (substitute, _) in zip(indices, choices, strict=True):
                    feet[index] = substitute
                if foot == "iambic" and feet[-1] == "+-":
                    continue
                for ending, ending_cost in _ENDINGS[foot].items():
                    cost = ending_cost + sum(cost for _, cost in choices)
                    yield "".join(feet).rstrip("-") + ending, cost


@cache
def _build_templates() -> dict[int, _Templates]:
    costs: dict[tuple[int, str], float] = {}
    for metre, (foot, index) in enumerate(product(FEET, range(len(LENGTHS)))):
        for beats, cost in _iter_templates(foot, index + 1):
            costs[metre, beats] = min(cost, costs.get((metre, beats), cost))
    return {
        length: _Templates(
            [beats for _, beats in keys],
            np.array([[mark == "+" for mark in beats] for _, beats in keys], np.float32).T,
            np.array([costs[key] for key in keys], np.float32),
            np.array([metre for metre, _ in keys]),
        )
        for length, keys in group_by(costs, lambda key: len(key[1])).items()
    }


@cache
def _build_cost_table() -> np.ndarray:
    table = np.zeros((128, 2), np.float32)
    table[list(map(ord, _SYLLABLE_COSTS))] = list(_SYLLABLE_COSTS.values())
    return table


def _list_line_readings(words: Sequence[str]) -> list[Reading]:
    """Return the cheapest readings, with a space after each word's syllables."""
    readings, pending = [("", 0.0)], ""
    for options in map(list_readings, words):
        if len(options) == 1:
            pending += options[0][0] + " "
            continue
        readings = [(f"{a}{pending}{b} ", x + y) for a, x in readings for b, y in options]
        pending = ""
        if len(readings) > _MAX_READINGS:
            readings = sorted(readings, key=lambda reading: reading[1])[:_MAX_READINGS]
    return [(syllables + pending, cost) for syllables, cost in readings]


def _match_templates(readings: list[Reading]) -> tuple[np.ndarray, np.ndarray]:
    """Return the cost and the index of the best template, as readings by METRES."""
    costs = np.full((len(readings), len(METRES)), _NO_FIT, np.float32)
    indices = np.zeros(costs.shape, int)
    strings = [syllables.replace(" ", "") for syllables, _ in readings]
    for length, rows in group_by(range(len(strings)), lambda row: len(strings[row])).items():
        if not 0 < length <= _MAX_SYLLABLES:
            continue
        templates = _build_templates()[length]
        codes = np.frombuffer("".join([strings[row] for row in rows]).encode(), np.uint8)
        off_beat, on_beat = _build_cost_table()[codes].T.reshape(2, -1, length)
        totals = (on_beat - off_beat) @ templates.matrix + templates.costs
        totals += off_beat.sum(axis=1, keepdims=True)
        # The low digits of a key carry the template's index through the minimum.
        size = len(templates.beats)
        keys = np.rint(10 * totals).astype(np.int32) * size + np.arange(size, dtype=np.int32)
        metres, starts = np.unique(templates.metres, return_index=True)
        tenths, best = np.divmod(np.minimum.reduceat(keys, starts, axis=1), size)
        cells = np.ix_(rows, metres)
        costs[cells], indices[cells] = tenths / 10, best
    return costs + np.array([cost for _, cost in readings])[:, None], indices


def _choose_metres(costs: np.ndarray, stanzas: Sequence[int]) -> np.ndarray:
    """Return each line's index in METRES: its stanza's foot, and preferably a common length."""
    costs = costs.reshape(len(costs), len(FEET), len(LENGTHS))
    foot_costs = np.minimum(costs.min(axis=2), _MAX_LINE_COST) + _FOOT_COSTS
    _, starts, stanza_indices = np.unique(stanzas, return_index=True, return_inverse=True)
    totals = np.add.reduceat(foot_costs, starts) + _CONTEXT_LINES * foot_costs.mean(axis=0)
    feet = totals.argmin(axis=1)[stanza_indices]
    length_costs = costs[np.arange(len(costs)), feet]
    lengths = length_costs.argmin(axis=1)
    for _ in range(2):
        counts = np.bincount(lengths, minlength=len(LENGTHS)) + 0.5 + 0.01 * len(costs)
        lengths = (length_costs - np.log(counts)).argmin(axis=1)
    return feet * len(LENGTHS) + lengths


def scan_lines(lines: Sequence[Sequence[str]], stanzas: Sequence[int]) -> list[Scansion]:
    """Scan the words of consecutive `lines` of one poem. `stanzas` must be ascending."""
    line_readings = [_list_line_readings(words) for words in lines]
    readings = [reading for options in line_readings for reading in options]
    starts = np.cumsum([0, *map(len, line_readings)])
    costs, template_indices = _match_templates(readings)
    metres = _choose_metres(np.minimum.reduceat(costs, starts[:-1]), stanzas)
    line_indices = np.repeat(np.arange(len(lines)), np.diff(starts))
    chosen_costs = costs[np.arange(len(costs)), metres[line_indices]]
    rows = np.lexsort((chosen_costs, line_indices))[starts[:-1]]
    words = [tuple(readings[row][0].split(" ")[:-1]) for row in rows.tolist()]
    strings = list(map("".join, words))
    syllable_costs = chosen_costs[rows] / np.maximum(list(map(len, strings)), 1)
    is_metrical = np.median(syllable_costs) <= _MAX_SYLLABLE_COST
    scansions = []
    for word_syllables, syllables, metre, index, cost in zip(
        words,
        strings,
        metres.tolist(),
        template_indices[rows, metres].tolist(),
        chosen_costs[rows].tolist(),
        strict=True,
    ):
        if fits := is_metrical and cost <= _MAX_LINE_COST:
            beats = _build_templates()[len(syllables)].beats[index]
        else:
            beats = syllables.translate(_NATURAL_STRESS)
        stress = _realise_stress(syllables, beats)
        scansions.append(Scansion(word_syllables, beats, stress, METRES[metre] if fits else None))
    return scansions


_NATURAL_STRESS = str.maketrans("PpsuMmwc", "++--+---")


def _realise_stress(syllables: str, beats: str) -> str:
    """Return the spoken stresses: the beats, except where the words resist them."""
    stress = list(beats)
    last = len(syllables) - 1
    for index, (syllable, beat) in enumerate(zip(syllables, beats, strict=True)):
        if syllable in "PM":
            stress[index] = "+"
        elif beat == "+" and syllable in "cwu" and index < last:
            follows_stress = syllables[index - 1 : index] == "P"
            if syllable == "c" or follows_stress or syllables[index + 1] in "PM":
                stress[index] = "-"
    return "".join(stress)
