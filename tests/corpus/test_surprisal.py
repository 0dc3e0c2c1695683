"""Stored scores of the real default model, in jobs, pages, the API and methods."""

import sys

import lxml.html
import numpy as np
import pytest

from analysis.core.features.markers.lm_surprisal import summarise_scores
from analysis.purge import purge_work
from corpus.annotations import SURPRISAL, annotate_corpus, request_annotation
from corpus.jobs.queue import claim_job, execute_job
from corpus.models import AnnotationJob, Corpus, StoredScores, Work
from corpus.text.language_model import scores as scores_module
from corpus.text.language_model.loading import DEFAULT_MODEL, LanguageModel, load_runtime
from corpus.text.language_model.scores import TokenScores
from tests.support.fixtures import run_command

TEXTS = {
    "a": "The United States of America is a large <b>umbrella</b> in the west.",
    "b": "She went to the shop and bought a loaf of bread.",
    "c": "He came home late and went to bed at ten o'clock.",
    "d": "We walked to the park and sat down on a bench.",
    "e": "They left the house early and took the train to town.",
    "odd": "Bench loaf the of umbrella went ten a she train late.",
}
pytestmark = pytest.mark.xdist_group("lm")


@pytest.fixture
def corpus(db, tmp_path):
    directory = tmp_path / "texts"
    directory.mkdir()
    for name, text in TEXTS.items():
        (directory / f"{name}.txt").write_text(text)
    run_command("import", directory, "--corpus", "tales", "--language", "en")
    return Corpus.objects.get()


@pytest.fixture
def scored_blocks(monkeypatch):
    """The blocks that the model is called with."""
    blocks, score_block = [], LanguageModel.score_block
    monkeypatch.setattr(
        LanguageModel, "score_block", lambda *args: blocks.append(args[1]) or score_block(*args)
    )
    return blocks


def run_scoring_job():
    job = AnnotationJob.objects.get(kind=SURPRISAL, status="queued")
    claim_job(job)
    execute_job(job, annotate_corpus)


@pytest.mark.lm
def test_interrupted_job_resumes_within_text(corpus, scored_blocks, monkeypatch):
    def raise_interrupt(fraction, step):
        raise KeyboardInterrupt

    monkeypatch.setattr(scores_module, "BLOCK_WORDS", 6)
    with pytest.raises(KeyboardInterrupt):
        annotate_corpus(request_annotation(corpus, kind=SURPRISAL), raise_interrupt)
    assert StoredScores.objects.count() == 1
    scored_blocks.clear()
    (state,) = run_command("annotate", "--corpus", "tales", "--surprisal")
    assert (state["annotated"], state["works"], state["status"]) == (6, 6, "finished")
    assert len(scored_blocks) == 11 and "The United States of America is" not in scored_blocks
    assert run_command("check_data")["ok"]


@pytest.mark.lm
def test_reading_page_and_api_show_stored_scores(corpus, admin_client):
    work = Work.objects.get(path="a.txt")
    page_url = f"/admin/corpus/corpus/texts/{work.text_id}/?surprisal=1"
    api_url = f"/api/works/{work.pk}/surprisal/"
    assert "no scores yet" in admin_client.get(page_url).text
    assert admin_client.get(api_url).json() == {"model": None, "count": 0, "tokens": []}

    admin_client.post(f"/admin/corpus/corpus/{corpus.pk}/annotate/", {"kind": SURPRISAL})
    run_scoring_job()
    assert admin_client.get(f"/api/corpora/{corpus.pk}/surprisal/").json()["annotated"] == 6
    assert admin_client.get(f"/api/corpora/{corpus.pk}/annotation/").json()["status"] == "queued"
    tokens = admin_client.get(api_url).json()["tokens"]
    assert "".join(token["form"] for token in tokens) == TEXTS["a"]
    (passage,) = lxml.html.fromstring(admin_client.get(page_url).text).find_class("passage")
    classes = {mark.text: mark.get("class") for mark in passage.iter("mark")}
    assert (classes["America"], classes["umbrella"]) == ("for", "against")
    assert passage.text_content() == TEXTS["a"]


@pytest.mark.lm
def test_methods_share_stored_scores_until_purge(corpus, scored_blocks):
    options = "--set=measure=language_model", "--set=shortest=10"
    run = run_command("explore", "--corpus=tales", "--method=outliers", *options)
    assert max(run["findings"], key=lambda finding: finding["score"])["file"] == "odd.txt"
    assert run["software"]["language model"] == DEFAULT_MODEL.key
    run = run_command("explore", "--corpus=tales", "--method=pca", "--set=family=lm_surprisal")
    assert run["status"] == "finished"
    assert sorted(scored_blocks) == sorted(TEXTS.values())
    purge_work(Work.objects.get(path="a.txt"), None, "Copyright")
    assert StoredScores.objects.count() == 5


def test_job_without_extra_names_it(corpus, admin_client, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    load_runtime.cache_clear()
    url = f"/api/corpora/{corpus.pk}/surprisal/"
    admin_client.post(url)
    run_scoring_job()
    assert admin_client.get(url).json()["error_code"] == "missing_dependency"
    assert "wordprint[lm]" in admin_client.get(f"/admin/corpus/corpus/{corpus.pk}/annotate/").text


def test_markers_match_hand_calculation():
    columns = [1, 2, 3, 4], [1, 3, 1, 7], [2, 2, 4, 4], [0, 0, 0, 0], [1, 10, 1, 101]
    markers = summarise_scores(TokenScores(*map(np.array, columns)))
    assert list(markers.values()) == pytest.approx([3, 6**0.5, 2, 10 / 3, 0, 3, 1, 50, 25, 0, 25])
