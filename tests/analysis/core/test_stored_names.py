"""Names and formats that stored runs depend on."""

import hashlib
from dataclasses import asdict

import numpy as np

from analysis.core.context import Context
from analysis.core.method import TASKS
from analysis.core.result import Chart, Layer


def test_seed_format_is_stable():
    digest = hashlib.sha256(b"(7, 'samples', 'abc')").hexdigest()
    expected = np.random.default_rng(int(digest, 16)).random()
    assert Context(seed=7).create_rng("samples", "abc").random() == expected


def test_task_keys_are_stable():
    assert set(TASKS) >= {"attribute", "verify", "date", "explore"}


def test_chart_and_layer_keys_are_stable():
    chart = asdict(Chart("Title", [Layer("point", "points")]))
    assert " ".join(chart) == "title layers note x y height colours"
    assert " ".join(chart["layers"][0]) == "mark table x y x2 y2 colour size text series style"
