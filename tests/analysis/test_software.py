import pytest

from analysis.core.method import find_method
from analysis.software import LANGUAGE_REVISIONS, get_software_record, list_revisions
from corpus.text.document import create_text


@pytest.mark.parametrize(
    ("task", "name", "settings", "language", "expected_indices"),
    [
        ("attribute", "delta", {"family": "syntactic"}, "de", [0]),
        ("attribute", "delta", {"family": "syntactic"}, "en", []),
        ("attribute", "delta", {}, "de", []),
        ("date", "guide", {"markers": ["syntactic", "surprisal"]}, "fr", [0, 1]),
        ("explore", "outliers", {}, "fr", [1]),
        ("verify", "surprisal", {}, "fr", []),
        ("verify", "lambdag", {}, "el", [2]),
    ],
)
def test_language_revisions_apply_only_to_affected_runs(
    task, name, settings, language, expected_indices
):
    method = find_method(task, name)
    record = get_software_record(method, settings, [create_text("t", "a", language=language)])
    old_record = {"method revision": str(len(method.revisions))}
    expected = [LANGUAGE_REVISIONS[index][1] for index in expected_indices]
    assert list_revisions(method, old_record, record) == expected
    assert list_revisions(method, record, record) == []
