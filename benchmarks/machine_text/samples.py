"""Seeded samples of human and machine text, and a disk cache of their scores."""

import csv
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from corpus.text.document import compute_digest
from corpus.text.language_model.loading import LanguageModel
from corpus.text.language_model.scores import TokenScores, unpack_scores
from corpus.text.words import normalise_text

ESSAY_CORPORA = ("ghostbuster_essays", "human_vs_llm")
PASSAGE_CORPORA = ("english_novels_100", "federalist", "reuters_c50", "rust_blog")
ESSAY_WORDS, PASSAGE_WORDS = 350, 500
HUMAN_COUNT, MACHINE_COUNT, PASSAGE_COUNT = 200, 80, 60  # the most texts of one group
SAMPLE_FRACTION = 0.7  # of those, to limit the scoring time


@dataclass(frozen=True)
class Sample:
    corpus: str
    group: str
    label: str  # human, machine, or mixed for a human text that a machine polished
    file: str
    text: str


def load_samples(directory: Path) -> list[Sample]:
    """Return the beginnings of essays, and one random passage from each of some longer works."""
    samples = []
    for corpus in ESSAY_CORPORA + PASSAGE_CORPORA:
        groups = defaultdict(list)
        with (directory / corpus / "metadata.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                is_essay = corpus in ESSAY_CORPORA
                label = {"human": "human", "human; gpt-4": "mixed"}.get(row["author"], "machine")
                key = (row["file"].rpartition("_")[0], label) if is_essay else (corpus, "human")
                groups[key].append(directory / corpus / row["file"])
        for (group, label), paths in sorted(groups.items()):
            random.Random(group).shuffle(paths)
            limit = HUMAN_COUNT if label == "human" else MACHINE_COUNT
            texts = ((path.name, text) for path in paths if (text := cut_text(path, is_essay)))
            count = int(SAMPLE_FRACTION * min(len(paths), limit if is_essay else PASSAGE_COUNT))
            samples += [Sample(corpus, group, label, *item) for item in islice(texts, count)]
    return samples


def cut_text(path: Path, is_essay: bool) -> str:
    """Return an essay's beginning or a random passage, which is empty if the work is too short."""
    words = re.findall(r"\S+\s*", normalise_text(path.read_text(encoding="utf-8")))
    if is_essay:
        return "".join(words[:ESSAY_WORDS]).strip()
    if len(words) < PASSAGE_WORDS:
        return ""
    start = random.Random(path.name).randint(0, len(words) - PASSAGE_WORDS)
    return "".join(words[start : start + PASSAGE_WORDS]).strip()


def load_scores(text: str, model: LanguageModel, cache_directory: Path) -> TokenScores:
    path = cache_directory / compute_digest(text.encode())
    if not path.exists():
        path.write_bytes(model.score_block(text))
    return unpack_scores([(0, path.read_bytes())])
