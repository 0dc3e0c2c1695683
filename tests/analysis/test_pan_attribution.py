import json

import pytest
from sklearn.metrics import f1_score

from analysis.models import StoredFile
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.synthetic import generate_text

CANDIDATES = {"candidate1": "Ash", "candidate2": "Birch", "candidate3": "Cedar"}
# The last text is labelled wrongly, so that macro-F1 is below 1.
UNKNOWN_TEXTS = [
    ("Ash", "candidate1"),
    ("Birch", "candidate2"),
    ("Willow", "<UNK>"),
    ("Cedar", "candidate3"),
    ("Ash", "candidate2"),
]


@pytest.fixture
def problem(db, tmp_path):
    directory = tmp_path / "pan" / "problem00001"
    for name, author in CANDIDATES.items():
        (directory / name).mkdir(parents=True)
        for index in range(4):
            (directory / name / f"known{index}.txt").write_text(generate_text(author, index, 800))
    (directory / "unknown").mkdir()
    truth = []
    for index, (author, label) in enumerate(UNKNOWN_TEXTS):
        name = f"unknown{index}.txt"
        (directory / "unknown" / name).write_text(generate_text(author, name, 2000))
        truth.append({"unknown-text": name, "true-author": label})
    info = {
        "unknown-folder": "unknown",
        "candidate-authors": [{"author-name": n} for n in CANDIDATES],
    }
    (directory / "problem-info.json").write_text(json.dumps(info))
    (directory / "ground-truth.json").write_text(json.dumps({"ground_truth": truth}))
    return directory


def test_pan_run_gives_answers_files_and_macro_f1(problem):
    run = run_command("attribute", "--pan", problem.parent)
    answers = ["candidate1", "candidate2", "<UNK>", "candidate3", "candidate1"]
    assert [(f["problem"], f["file"], f["answer"]) for f in run["findings"]] == [
        ("problem00001", f"unknown{index}.txt", answer) for index, answer in enumerate(answers)
    ]
    labels = [label for _, label in UNKNOWN_TEXTS]
    expected = f1_score(labels, answers, labels=list(CANDIDATES), average="macro")
    assert run["metrics"]["macro_f1"] == pytest.approx(expected)
    stored = json.loads(StoredFile.objects.get(name="answers-problem00001.json").get_content())
    assert stored[2] == {"unknown-text": "unknown2.txt", "predicted-author": "<UNK>"}
    for finding in run["findings"]:
        probabilities = [score["probability"] for score in finding["scores"]]
        assert sum(probabilities) + finding["unlisted_probability"] == pytest.approx(1)
        assert finding["probability"] == probabilities[0]


def test_single_problem_without_truth_gives_the_same_answers(problem):
    expected = run_command("attribute", "--pan", problem.parent)["findings"]
    (problem / "ground-truth.json").unlink()
    run = run_command("attribute", "--pan", problem)
    assert [f["scores"] for f in run["findings"]] == [f["scores"] for f in expected]
    assert run["metrics"] == {}


def test_pan_run_rejects_malformed_problems(problem):
    with raises_code("conflicting_options"):
        run_command("attribute", "--pan", problem, "--method", "delta")
    (problem / "candidate2").rename(problem / "other")
    with raises_code("incomplete_problem", "candidate2"):
        run_command("attribute", "--pan", problem)
    (problem / "problem-info.json").write_text("{}")
    with raises_code("invalid_file"):
        run_command("attribute", "--pan", problem)
