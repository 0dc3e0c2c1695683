import io

import pytest
from simplemma.strategies.dictionaries import DefaultDictionaryFactory

from analysis.bundles import export_bundle, import_bundle
from analysis.core.features.counts import extract_lemmas
from analysis.models import Run
from analysis.runner import load_case
from corpus.models import Work
from corpus.snapshots import create_snapshot, load_current_entries, load_snapshot_texts
from corpus.text import lemmas as dictionaries
from corpus.text.document import create_text
from corpus.text.words import parse_rule
from tests.support.fixtures import run_command
from tests.support.plays import build_tei
from wordprint.integrity import check_data

LATIN = "Arma virumque cano, Trojae qui vel jam ab oris venit, et in altum sed non est."


def import_files(directory, files, *options):
    for name, content in files.items():
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    run_command("import", directory, "--corpus", "c", *options)


def run_distances(*options):
    return run_command("explore", "--corpus=c", "--method=distances", *options)


@pytest.mark.parametrize("family", ["words", "function_words", "characters"])
def test_editions_of_undeclared_latin_differ_only_with_keep_spelling(db, tmp_path, family):
    import_files(tmp_path, {"a.txt": LATIN, "b.txt": LATIN.replace("v", "u").replace("j", "i")})
    settings = "--set=distance=manhattan", f"--set=family={family}"
    assert run_distances(*settings)["tables"]["distances"]["data"][0][1] == 0
    assert run_distances(*settings, "--keep-spelling")["tables"]["distances"]["data"][0][1] > 0
    assert Work.objects.get(path="a.txt").text.stored_text.get_clean_text() == LATIN


def test_parts_and_lines_follow_a_respelling_that_changes_lengths(db, tmp_path):
    body = '<sp who="A"><l>cælum vel</l></sp><sp who="B"><l>pœna</l><l>jam</l></sp>'
    import_files(tmp_path, {"a.xml": build_tei(body)}, "--language=la")
    run = Run.objects.get(pk=run_distances("--divide=speaker", "--min-words=0")["id"])
    contents = [text.content for text in load_case(run.version).texts]
    assert [
        [content.get_text()[line.start : line.stop] for line in content.get_structure().lines]
        for content in contents
    ] == [["caelum uel"], ["poena", "iam"]]
    assert run_command("search", "uel", "--corpus=c")["lines"][0]["match"] == "vel"


def test_released_rule_keeps_its_tokens_and_experiments_segment_chinese(db, tmp_path):
    import_files(tmp_path, {"a.txt": "我们今天去 col·legi", "b.txt": "我们去"})
    released = {"split_apostrophes": False, "keep_hyphens": False}
    snapshot = create_snapshot(load_current_entries(Work.objects.all()), parse_rule(released))
    assert snapshot.rule == released
    assert [text.words for text in load_snapshot_texts(snapshot)] == [7, 3]
    run = Run.objects.get(pk=run_distances()["id"])
    assert [text.words for text in load_case(run.version).texts] == [4, 2]
    export_bundle(run.version.experiment, file := io.BytesIO())
    assert run_command("rerun", import_bundle(file).versions.get().runs.get().pk)["identical"]
    assert check_data().faults == []


def test_greek_lemmas_do_not_depend_on_accents(monkeypatch):
    entries = {"ἡ": "ὁ", "ἤ": "ἤ", "ἀνθρώπων": "ἄνθρωπος", "ἐστιν": "εἰμί", "ἐστίν": "εἰμί"}
    entries |= {"ἐστὶν": "εἰμί", "λόγου": "λόγος"}
    monkeypatch.setattr(DefaultDictionaryFactory, "get_dictionary", lambda self, code: entries)
    monkeypatch.setattr(dictionaries, "_load_dictionary", dictionaries._load_dictionary.__wrapped__)
    lemmas = extract_lemmas(create_text("a", "ἡ ἀνθρώπων εστιν λογου", language="grc"))
    assert [lemmas.labels[index] for index in lemmas.ids] == ["ο", "ανθρωπος", "ειμι", "λογος"]
