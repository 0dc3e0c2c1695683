"""Stored annotation, with the real English model."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corpus.annotations import annotate_corpus
from corpus.jobs.queue import claim_next_job, execute_job
from corpus.models import AnnotationJob, StoredAnnotation, Work
from corpus.text.parser import annotate_text, pack_annotation
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.synthetic import generate_text

CONLLU = """\
1\tDogs\thound\tNOUN\tNNS\t_\t2\tnsubj\t_\t_
2\tbark\tbark\tVERB\tVBP\t_\t0\troot\t_\t_

"""


@pytest.fixture
def imported_directory(db, tmp_path):
    (tmp_path / "Ash_Going.txt").write_text("The children went home. They go there often.")
    (tmp_path / "Birch_Gone.txt").write_text("She has gone to the river.")
    run_command("import", tmp_path, "--corpus", "tales", "--language", "en")
    return tmp_path


def search_corpus(query):
    return run_command("search", query, "--corpus", "tales")


def test_lemma_search_works_after_annotation(imported_directory):
    assert (search_corpus("lemma:go")["total"], search_corpus("lemma:go")["unannotated"]) == (0, 2)
    (state,) = run_command("annotate", "--corpus", "tales")
    assert (state["annotated"], state["works"], state["status"]) == (2, 2, "finished")
    concordance = search_corpus("lemma:go")
    assert [line["match"] for line in concordance["lines"]] == ["went", "go", "gone"]
    assert [(rate["label"], rate["hits"]) for rate in concordance["by_author"]] == [
        ("Ash", 2),
        ("Birch", 1),
    ]
    profile = Work.objects.get(path="Ash_Going.txt").profile
    assert (profile["sentence_length"], profile["word_length"]) == (4, 35 / 8)


def test_interrupted_annotation_resumes(imported_directory):
    def raise_interrupt(fraction, step):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execute_job(claim_next_job(AnnotationJob), annotate_corpus, raise_interrupt)
    first = StoredAnnotation.objects.get()
    steps = []
    job = AnnotationJob.objects.create(corpus=first.version.work.home)
    annotate_corpus(job, lambda fraction, step: steps.append(step))
    assert steps == ["Annotating Birch_Gone.txt", "Annotated Birch_Gone.txt"]
    assert StoredAnnotation.objects.count() == 2


def test_parallel_annotation_equals_serial_annotation(db, tmp_path, monkeypatch):
    monkeypatch.setattr("corpus.content.TASK_CHARACTERS", 1)
    texts = {f"Ash_{index}.txt": generate_text("Ash", index, 300) for index in range(4)}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    run_command("import", tmp_path, "--corpus", "tales", "--language", "en")
    run_command("annotate", "--corpus", "tales")
    stored = {row.version.work.path: bytes(row.data) for row in StoredAnnotation.objects.all()}
    assert stored == {
        name: pack_annotation(annotate_text(text, "en")) for name, text in texts.items()
    }


def test_run_annotates_on_demand_and_records_model_when_cached(imported_directory):
    for _ in range(2):
        run = run_command(
            "explore", "--corpus", "tales", "--method", "frequencies", "--set", "family=lemmas"
        )
        assert run["software"]["spacy models"] == "en_core_web_sm 3.8.0"
    assert StoredAnnotation.objects.count() == 2
    assert (
        "spacy models"
        not in run_command("explore", "--corpus", "tales", "--method", "distances")["software"]
    )


def test_language_without_model_does_not_block_other_texts(imported_directory):
    Work.objects.filter(path="Ash_Going.txt").update(language="la")
    with raises_code("annotation_failed", "1 work", "WORDPRINT_SPACY_MODELS=la"):
        run_command("annotate", "--corpus", "tales")
    assert StoredAnnotation.objects.get().version.work.path == "Birch_Gone.txt"
    assert search_corpus("home")["total"] == 1


def test_api_returns_annotated_tokens(imported_directory, admin_client):
    url = f"/api/works/{Work.objects.get(path='Ash_Going.txt').pk}/annotation/?offset=1&limit=2"
    assert admin_client.get(url).json()["model"] is None
    run_command("annotate", "--corpus", "tales")
    tokens = admin_client.get(url).json()["tokens"]
    assert [
        (token["form"], token["lemma"], token["dependency"], token["head"]) for token in tokens
    ] == [
        ("children", "child", "nsubj", 2),
        ("went", "go", "ROOT", 2),
    ]


def test_annotation_from_source_file_is_preserved(db, tmp_path):
    (tmp_path / "dogs.conllu").write_text(CONLLU)
    run_command("import", tmp_path, "--corpus", "tales", "--language", "en")
    run_command("annotate", "--corpus", "tales")
    assert [line["match"] for line in search_corpus("lemma:hound")["lines"]] == ["Dogs"]
    assert StoredAnnotation.objects.count() == 1


def test_lemma_search_reads_annotations_in_one_query_each_for_index_and_page(imported_directory):
    run_command("annotate", "--corpus", "tales")
    with CaptureQueriesContext(connection) as queries:
        assert search_corpus("lemma:go")["total"] == 3
    assert sum('"corpus_storedannotation"."data"' in query["sql"] for query in queries) == 2
