import io
import json
from zipfile import ZipFile

import pytest
from django.core.exceptions import PermissionDenied

from accounts.models import User
from analysis.bundles import export_bundle, import_bundle
from analysis.comparison import list_corpus_changes
from analysis.models import Experiment, Run
from corpus.catalogue.texts import correct_text
from corpus.models import Author, Corpus, StoredAnnotation, Work
from corpus.text.document import compute_digest
from corpus.text.errors import InputError
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.releases import write_table_and_conllu
from wordprint.integrity import check_data


def export_to_buffer(experiment, user=None):
    file = io.BytesIO()
    export_bundle(experiment, file, user)
    return file


def modify_bundle(file, change):
    """Return the bundle with `change` applied to its contents, and with valid digests."""
    with ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(parts["parts/" + json.loads(parts["bundle.json"])["contents"]])
    change(contents, parts)
    encoded = json.dumps(contents).encode()
    parts[f"parts/{compute_digest(encoded)}"] = encoded
    parts["bundle.json"] = json.dumps({"format": 1, "contents": compute_digest(encoded)})
    with ZipFile(result := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return result


def get_verdicts(run):
    return [(finding["file"], finding["verdict"], finding["scores"]) for finding in run["findings"]]


def test_bundle_reruns_identically_in_empty_installation(finding_run, site, tmp_path):
    run_command("bundle", "write", tmp_path / "bundle", "--run", finding_run.pk)
    (run,) = site.run("bundle", "read", tmp_path / "bundle")["runs"]
    rerun = site.run("rerun", run)
    assert rerun["identical"], rerun["comparison"]
    assert get_verdicts(rerun) == get_verdicts(run_command("show", finding_run.pk)) != []


def test_import_preserves_text_versions_and_existing_corpora(small):
    command = ("explore", "--corpus", "small", "--method", "pca")
    first = Run.objects.get(pk=run_command(*command)["id"])
    first.notes.create(text="Ash stands apart.")
    first.tags.create(name="paper")
    work = Work.objects.get(path="Ash_0.txt")
    correct_text(work, work.text.stored_text.get_clean_text() + " Upon my word.", note="An ending")
    run_command(*command, "--keep-hyphens")
    curator = User.objects.create(username="cy", role="curator")

    copy = import_bundle(export_to_buffer(first.version.experiment), curator)

    corpus = Corpus.objects.get(name="small (2)")
    assert (corpus.owner, corpus.sharing, corpus.works.count()) == (curator, "private", 51)
    assert small.works.count() == 51 and corpus.works.get(path="Ash_0.txt").text.number == 2
    runs = list(Run.objects.filter(version__experiment=copy).order_by("pk"))
    output = run_command("show", runs[0].pk)
    assert (output["notes"], output["tags"]) == (["Ash stands apart."], ["paper"])
    assert "not computed here" in output["warnings"][-1]
    assert {row[0] for row in output["tables"]["points"]["data"]} == {
        work.pk for work in corpus.works.all()
    }
    assert [run_command("rerun", run.pk)["identical"] for run in runs] == [True, True]
    assert check_data().faults == []


def test_bundle_includes_frequency_tables_and_annotations(db, tmp_path):
    run_command("import", *write_table_and_conllu(tmp_path), "--corpus", "kinds")
    run_command("explore", "--corpus", "kinds", "--method", "distances")
    copy = import_bundle(export_to_buffer(Experiment.objects.get()))
    assert run_command("rerun", copy.versions.get().runs.get().pk)["identical"]
    first, second = StoredAnnotation.objects.values_list("model", "data")
    assert first == second


def test_export_includes_only_readable_versions(table_run, small, small_directory):
    experiment, curator = table_run.version.experiment, User.objects.create(role="curator")
    Corpus.objects.update(sharing="findings")
    with raises_code("permission_denied"):
        export_to_buffer(experiment, curator)
    run_command(
        "import", small_directory / "Ash_0.txt", small_directory / "Elm_0.txt", "--corpus", "open"
    )
    Corpus.objects.filter(name="open").update(sharing="everyone")
    run_command("explore", "--corpus", "open", "--method", "frequencies", "--name", experiment.name)
    assert experiment.versions.count() == 2

    file = export_to_buffer(experiment, curator)

    with ZipFile(file) as archive:
        secret = (small_directory / "Oak_0.txt").read_bytes()[:60]
        assert not any(secret in archive.read(name) for name in archive.namelist())
    assert import_bundle(file, curator).versions.count() == 1
    with pytest.raises(PermissionDenied):
        import_bundle(file, User.objects.create(username="rex", role="researcher"))


def test_import_rejects_corrupt_or_modified_bundle_atomically(finding_run, monkeypatch):
    file = export_to_buffer(finding_run.version.experiment)

    def get_first_run(contents):
        return contents["versions"][0]["runs"][0]

    def get_first_entry(contents):
        return next(iter(next(iter(contents["snapshots"].values()))["entries"].values()))

    changes = [
        lambda contents, parts: parts.update(
            {f"parts/{contents['works'][0]['texts'][0]['text']}": b"Forged."}
        ),
        lambda contents, parts: get_first_entry(contents).update(digest="0" * 64),
        lambda contents, parts: contents["works"].pop(),
        lambda contents, parts: contents["works"].append(contents["works"][0]),
        lambda contents, parts: contents["works"][0].update(title="x" * 3000),
        lambda contents, parts: contents["versions"][0].update(method="os.system"),
        lambda contents, parts: contents["versions"][0]["parameters"].update(features=-1),
        lambda contents, parts: get_first_run(contents)["findings"][0].update(work=10**6),
        lambda contents, parts: get_first_run(contents)["findings"][0]["values"].update(
            year="soon"
        ),
        lambda contents, parts: get_first_run(contents)["metrics"].update(accuracy=float("nan")),
        lambda contents, parts: get_first_run(contents)["files"].update(
            {"../x": contents["works"][0]["texts"][0]["text"]}
        ),
        lambda contents, parts: get_first_run(contents).update(
            charts=[{"title": "", "layers": [{"mark": "image"}]}]
        ),
    ]
    files = [modify_bundle(file, change) for change in changes]
    for invalid_file in [io.BytesIO(b"text"), io.BytesIO(file.getvalue()[:-100]), *files]:
        with pytest.raises(InputError):
            import_bundle(invalid_file)
    monkeypatch.setattr("analysis.bundles.format.MAX_IMPORT_BYTES", 200_000)
    with raises_code("limit_exceeded"):
        import_bundle(file)
    assert (Experiment.objects.count(), Corpus.objects.count(), Work.objects.count()) == (1, 1, 51)


def test_bundle_preserves_all_work_fields(small):
    dates = ["1787-10-27", "c. 1600", "n.d.", "", "before 1616", "spring [years 1780..1790]"]
    for work, date_text in zip(Work.objects.order_by("pk"), dates, strict=False):
        work.composed, work.published = date_text, "1850" if work.pk % 2 else ""
        work.group, work.extra = f"group {work.pk}", {"Shelf": "B 12"}
        work.save()
    work.attributions.create(author=Author.objects.last(), status="rejected", source="A letter")
    Author.objects.filter(name="Ash").update(born=1700, died=1900)
    run_command("explore", "--corpus", "small", "--method", "pca")
    curator = User.objects.create(username="cy", role="curator")

    copy = import_bundle(export_to_buffer(Experiment.objects.get()), curator)

    expected, actual = (
        [
            work | {"id": 0, "home": 0, "revision": 0}
            for work in run_command("works", "--corpus", name)
        ]
        for name in ("small", "small (2)")
    )
    assert actual == expected
    assert list_corpus_changes(copy.versions.get()) == []


def test_import_repairs_corrupted_dates(table_run):
    damaged_dates = {"composed": "1787-10-27 [years ..]", "published": "[years ..]"}
    file = export_to_buffer(table_run.version.experiment)
    import_bundle(
        modify_bundle(file, lambda contents, parts: contents["works"][0].update(damaged_dates))
    )
    work = Work.objects.get(composed__startswith="1787-10-27")
    assert (work.composed, work.published, work.years) == ("1787-10-27", "", (1787, 1787))
