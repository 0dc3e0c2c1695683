"""A private corpus with a record of every kind, and marker strings that reveal a leak."""

import io
from dataclasses import dataclass, replace

from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Token
from analysis.bundles import export_bundle
from analysis.experiments import (
    ExperimentSpec,
    WorkSelection,
    create_experiment_version,
    enqueue_run,
)
from analysis.models import Preset
from analysis.notes import add_note, add_tags
from analysis.runner import run_in_process
from corpus.catalogue.texts import correct_text, split_work
from corpus.models import Author, Corpus, Genre, Work
from tests.api.clients import create_api_client, create_user
from tests.support.synthetic import generate_text

# Every name in the private catalogue contains the first, and only its texts contain the second.
# A shorter marker could occur by chance in a page's CSRF token.
CATALOGUE_MARKER, TEXT_MARKER = "zugzwang", "quixotry"
EXPERIMENT_BODY = {"task": "explore", "method": "distances", "parameters": {"features": 20}}


@dataclass
class Dataset:
    ids: dict[str, int]
    files: dict[str, bytes]
    team: Group  # may read the private corpus


def _import_corpus(owner, corpus, prefix, authors, opening=""):
    texts = {"metadata.csv": f"file,author,title,date,genre,{prefix}shelf\n"}
    for index, author in enumerate([*authors, *authors, "", ""]):
        name, body = f"{prefix}{index}.txt", generate_text(author or "Ash", (prefix, index), 400)
        texts[name] = f"Chapter 1\n{opening}{body[:900]}.\n\nChapter 2\n{body[900:]}"
        cells = [name, author and prefix + author, f"{prefix} title {index}", "1850"]
        texts["metadata.csv"] += ",".join([*cells, f"{prefix}genre", f"{prefix}cell"]) + "\n"
    assert create_api_client(owner).upload(texts, corpus=corpus).status_code == 201
    return Corpus.objects.get(name=corpus)


def build_dataset():
    owner, team = create_user("owner", "curator"), Group.objects.create(name="team")
    private_corpus = _import_corpus(
        owner, "zugzwang corpus", "zugzwang", ["Ash", "Elm", "Fir"], f"A {TEXT_MARKER}. "
    )
    public = _import_corpus(owner, "public", "open", ["Oak", "Birch"])
    Corpus.objects.filter(pk=private_corpus.pk).update(group=team)
    Corpus.objects.filter(pk=public.pk).update(sharing="everyone")
    public.refresh_from_db()
    work, unused = (Work.objects.get(path=f"zugzwang{index}.txt") for index in (6, 7))
    correct_text(work, f"{work.text.stored_text.get_clean_text()} Another {TEXT_MARKER}.")
    Author.objects.get(name="zugzwangAsh").aliases.create(name="zugzwang alias")

    selection = WorkSelection([private_corpus.pk], where=[f"file!={unused.file}"])
    spec = ExperimentSpec("explore", selection, "distances", {"features": 20})
    run = run_in_process(create_experiment_version(spec))
    delta = run_in_process(
        create_experiment_version(replace(spec, task="attribute", method="delta"))
    )
    phrases = run_in_process(
        create_experiment_version(replace(spec, method="frequencies", parameters={"ngram": 2}))
    )
    # An experiment named after the private corpus gets a version that uses the public one.
    mixed_run = run_in_process(
        create_experiment_version(
            replace(spec, selection=WorkSelection([public.pk])), name=str(run.version.experiment)
        )
    )
    assert {r.status for r in (run, delta, phrases, mixed_run)} == {"finished"}
    queued = enqueue_run(run.version)
    Preset.objects.create(
        run=enqueue_run(run.version), method="delta", parameters={"stop_words": ["zugzwang"]}
    )
    add_note(run, "A zugzwang note")
    add_tags(run, ["kept", "zugzwang tag"])
    bundle = io.BytesIO()
    export_bundle(
        create_experiment_version(replace(spec, selection=WorkSelection([public.pk]))).experiment,
        bundle,
    )
    # A public corpus may list a private work without exposing it.
    public.works.add(work)

    volume = _import_corpus(owner, "zugzwang volumes", "zugzwangv", []).own_works.first()
    Corpus.objects.filter(pk=volume.home_id).update(group=team)
    volume.refresh_from_db()
    split_work(volume, least_words=10)

    records = {
        "volume": volume,
        "duplicate_genre": Genre.objects.create(name="zugzwang form", scope=work.genre.scope),
        "corpus": private_corpus,
        "public": public,
        "spare_corpus": Corpus.objects.create(name="zugzwang spare", group=team),
        "work": work,
        "unused": unused,
        "text": work.text,
        "public_work": public.own_works.first(),
        "author": Author.objects.get(name="zugzwangAsh"),
        "duplicate": Author.objects.get(name="zugzwangElm"),
        "spare_author": Author.objects.create(name="Nobody's author", scope=public.scope),
        "genre": work.genre,
        "spare_genre": Genre.objects.create(name="Nobody's genre", scope=public.scope),
        "experiment": run.version.experiment,
        "version": run.version,
        "run": run,
        "delta": delta,
        "phrases": phrases,
        "mixed_run": mixed_run,
        "queued": queued,
        "finding": delta.findings.first(),
        "user": owner,
        "group": Group.objects.create(name="spare"),
        "token": Token.objects.filter(user=owner).first(),
        "work_type": ContentType.objects.get_for_model(Work),
    }
    files = {"bundle": bundle.getvalue(), "text": b"Some new words."}
    return Dataset({name: record.pk for name, record in records.items()}, files, team)


def send_request(client, dataset, method, url, data):
    """Send the request of one row of routes.py."""
    is_multipart = method == "UPLOAD" or (method == "POST" and not url.startswith("/api/"))
    url, data = (_fill_placeholders(part, dataset) for part in (url, data))
    if method == "GET":
        return client.get(url)
    send = client.post if method == "UPLOAD" else getattr(client, method.lower())
    return send(url, data, format="multipart" if is_multipart else "json")


def _fill_placeholders(value, dataset):
    """Return `value` with "{name}" replaced by that id and "@name" by that file."""
    if isinstance(value, dict):
        return {key: _fill_placeholders(item, dataset) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill_placeholders(item, dataset) for item in value]
    if isinstance(value, str) and value.startswith("@"):
        return SimpleUploadedFile("Someone_Something.txt", dataset.files[value[1:]])
    return value.format(**dataset.ids) if isinstance(value, str) else value
