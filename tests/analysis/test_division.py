import io

import pytest
from django.urls import reverse

from analysis.bundles import export_bundle, import_bundle
from analysis.comparison import list_corpus_changes
from analysis.models import Run
from analysis.runner import load_case
from corpus.models import Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_page_text
from tests.support.plays import build_play
from wordprint.integrity import check_data

SCENES = [f"act {act}, scene {scene}" for act in (1, 2) for scene in (1, 2)]
AUTHORS = ["Ash", "Birch", "Birch", "Ash"]
EXPLORE = ("explore", "--corpus", "small", "--method", "distances")


@pytest.fixture
def play(small, tmp_path):
    (tmp_path / "play.xml").write_bytes(build_play(AUTHORS))
    (tmp_path / "metadata.csv").write_text("file,author\nplay.xml,Ash\n")
    run_command("import", tmp_path, "--corpus", "small")
    return Work.objects.get(path="play.xml")


def attribute_play(*options):
    arguments = ("--corpus", "small", "--method", "delta", "--questioned", "file=play.xml")
    return Run.objects.get(pk=run_command("attribute", *arguments, *options)["id"])


def test_attribution_by_scene_survives_bundling(play):
    run = attribute_play("--divide", "scene")
    expected = [(f"play.xml: {scene}", name) for scene, name in zip(SCENES, AUTHORS, strict=True)]
    assert list(run.findings.values_list("file", "author")) == expected
    assert list_corpus_changes(run.version) == []
    export_bundle(run.version.experiment, file := io.BytesIO())
    version = import_bundle(file).versions.get()
    assert list(version.runs.get().findings.values_list("file", "author")) == expected
    assert run_command("rerun", version.runs.get().pk)["identical"]
    assert len(load_case(version).questioned[0].content.get_structure().speeches) == 2
    assert check_data().faults == []


def test_rest_of_questioned_work_does_not_train(play):
    case = load_case(attribute_play("--questioned", "act=2").version)
    assert [text.part for text in case.questioned] == ["act 2"]
    assert play.pk not in {text.work for text in case.known}


def test_known_parts_of_one_work_train_as_one_text(play):
    options = ("--method", "delta", "--where", "form!=prose")
    run = Run.objects.get(pk=run_command("attribute", "--corpus", "small", *options)["id"])
    assert [(t.part, t.words) for t in load_case(run.version).known if t.part] == [("verse", 2400)]


def test_exploration_selects_speakers_and_reports_short_parts(play):
    run = run_command(*EXPLORE, "--where", "file=play.xml", "--divide", "speaker")
    assert run["tables"]["distances"]["index"] == ["play.xml: Ann", "play.xml: Bob"]
    with raises_code("text_too_short", "min_words=601"):
        run_command(*EXPLORE, "--where", "speaker=ann", "--divide", "scene", "--min-words", 601)


def test_unknown_kind_lists_the_available_ones(play):
    with raises_code("unknown_division", "act, form, scene"):
        run_command(*EXPLORE, "--divide", "canto")


def test_split_page_offers_and_previews_divisions(admin_client, play):
    page = admin_client.get(f"/admin/corpus/work/{play.pk}/split/")
    assert '<option value="scene">' in page.text and page.context["page"].paginator.count == 2


def test_split_by_division_keeps_structure_in_pieces(play):
    pieces = run_command("split", play.pk, "--division", "scene")
    assert [(piece["title"], piece["words"]) for piece in pieces] == [
        (f"play: {scene}", 1200) for scene in SCENES
    ]
    parts = run_command("structure", pieces[-1]["id"])["parts"]
    assert {"kind": "speaker", "label": "Bob", "words": 600} in parts


def test_admin_lists_parts_and_shows_the_scene_of_a_finding(play, admin_client):
    assert "act 2, scene 1" in get_page_text(
        admin_client.get(get_admin_url("work_change", play.pk))
    )
    run = attribute_play("--divide", "scene")
    url = reverse("admin:analysis_run_text", args=[run.pk, play.pk])
    page = get_page_text(admin_client.get(url, {"finding": run.findings.all()[2].pk}))
    assert "of 1,200" in page
    assert " ".join(load_case(run.version).questioned[2].content.get_text().split()[:9]) in page
    parts = admin_client.get(f"/api/works/{play.pk}/structure/").json()["parts"]
    assert {"kind": "form", "label": "verse", "words": 2400} in parts
