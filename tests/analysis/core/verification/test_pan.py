import json
from dataclasses import replace
from functools import cache

import pytest

from analysis.core.case import Case
from analysis.core.method import find_method
from corpus.text.document import create_text
from corpus.text.errors import InputError
from corpus.text.ingest.pan import read_problems
from tests.support.synthetic import generate_text

PROBLEM_FILES = {
    "EN01/known01.txt": "Café one.",
    "EN01/known02.txt": "Two.",
    "EN01/unknown.txt": "Three.",
    "EN02/known01.txt": "Four.",
    "EN02/unknown.txt": "Five.",
}
PAIR = '{"id": "a", "pair": ["One\u2028line.", "Two."]}\n'


def read_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())
    return read_problems(directory)


def test_reader_accepts_directory_layout_with_bom_and_crlf(tmp_path):
    metadata_files = {
        "truth.txt": "\ufeffEN01 Y\r\n\r\n",
        "contents.json": '{"language": "english"}',
    }
    texts = read_files(tmp_path, PROBLEM_FILES | metadata_files)
    assert {text.path: text.text for text in texts} == PROBLEM_FILES
    assert texts[2].description.extra == {"problem": "EN01", "role": "unknown", "same": "true"}
    assert texts[3].description.extra == {"problem": "EN02", "role": "known"}
    assert {text.description.language for text in texts} == {"en"}


def test_reader_accepts_json_lines(tmp_path):
    texts = read_files(tmp_path, {"pairs.jsonl": PAIR, "truth.jsonl": '{"id": "a", "same": false}'})
    assert [(text.text, *text.description.extra.values()) for text in texts] == [
        ("One\u2028line.", "a", "known", "false"),
        ("Two.", "a", "unknown", "false"),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": "x"}, "holds no PAN problems"),
        ({"EN01/known01.txt": "x"}, "EN01 lacks"),
        (PROBLEM_FILES | {"truth.txt": "EN01 Y\nEN02 maybe"}, "truth.txt line 2"),
        (PROBLEM_FILES | {"truth.txt": "EN01 Y\nEN01 N"}, "contradicts"),
        ({"pairs.jsonl": PAIR + "{"}, "line 2 is not valid JSON"),
        ({"pairs.jsonl": '{"id": "a", "pair": ["x"]}'}, "two texts"),
        ({"pairs.jsonl": PAIR * 2}, "a occurs twice"),
    ],
)
def test_reader_rejects_malformed_input(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_files(tmp_path, files)


@cache
def create_problems(prefix, count=24):
    texts = []
    for index in range(count):
        name, same = f"{prefix}{index:02}", index % 2 == 0
        for role, author in (("known", name), ("unknown", name if same else f"not {name}")):
            extra = {"problem": name, "role": role, "same": str(same).lower()}
            texts.append(
                create_text(f"{name}/{role}", generate_text(author, role, 800), extra=extra)
            )
    return texts


def remove_labels(texts):
    return [replace(t, extra={key: t.extra[key] for key in ("problem", "role")}) for t in texts]


def run_verification(questioned, calibration=(), method="whitened"):
    case = Case(questioned=list(questioned), calibration=list(calibration))
    return find_method("verify", method).run(case, features=150)


def test_labelled_problems_are_cross_validated():
    result = run_verification(create_problems("P"))
    assert [f.values["problem"] for f in result.findings] == [f"P{n:02}" for n in range(24)]
    assert result.metrics["auc"] > 0.9 and result.metrics["cllr"] < 0.5
    assert {"ROC curve", "Tippett plot", "Reliability"} <= {chart.title for chart in result.charts}
    name, answer = result.files["answers.txt"].splitlines()[0].split()
    assert json.loads(result.files["answers.jsonl"].splitlines()[0]) == {
        "id": name,
        "value": float(answer),
    }
    assert float(answer) == pytest.approx(result.findings[0].values["probability"], abs=1e-5)


def test_answer_ignores_labels_of_problems_sharing_its_texts():
    def get_first_answer(truth):
        relabelled = [replace(t, extra=t.extra | {"same": truth}) for t in create_problems("P")[:2]]
        duplicate = [
            replace(t, name=f"Z/{t.name}", extra=t.extra | {"problem": "Z"}) for t in relabelled
        ]
        return (
            run_verification(relabelled + create_problems("P")[2:] + duplicate, method="surprisal")
            .findings[0]
            .values
        )

    assert get_first_answer("true") == get_first_answer("false")
    assert get_first_answer("true")["log10_lr"] != 0


def test_calibration_corpus_answers_unlabelled_problems():
    result = run_verification(remove_labels(create_problems("Q", 4)), create_problems("P"))
    assert [f.values["log10_lr"] > 0 for f in result.findings] == [True, False, True, False]
    assert not result.metrics


def test_problems_without_labels_are_inconclusive():
    result = run_verification(remove_labels(create_problems("Q", 4)))
    assert {finding.verdict for finding in result.findings} == {"inconclusive"}
    assert "no truth" in result.summary and result.files["answers.txt"].startswith("Q00 0.5\n")


def test_dissimilar_calibration_corpus_is_rejected():
    reversed_texts = [
        create_text(t.name, t.content.get_text()[::-1], extra=t.extra)
        for t in create_problems("Q", 4)
    ]
    assert "does not suit" in run_verification(reversed_texts, create_problems("P")).summary


def test_calibration_in_other_language_is_rejected():
    english = [replace(text, language="en") for text in create_problems("P")]
    dutch = [replace(text, language="nl") for text in remove_labels(create_problems("Q", 4))]
    for finding in run_verification(english + dutch, method="surprisal").findings[24:]:
        assert "Its language is nl" in finding.values["reason"]
