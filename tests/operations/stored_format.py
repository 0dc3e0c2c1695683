"""Write this release's database, backup and bundle, which every later release must open.

python -m tests.operations.stored_format

Run it once for each release, and never for a version that is already released. It needs the
extra wordprint[lm].
"""

import json
import lzma
import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from tests.support.plays import build_play
from tests.support.releases import RELEASES_DIRECTORY, write_table_and_conllu
from tests.support.synthetic import AUTHORS, generate_text
from wordprint import __version__

COMMANDS = (
    ("attribute",),
    ("verify", "--author", "Ash"),
    ("date",),
    ("explore", "--method", "cluster", "--set", "features=30"),
)


def _populate_database(scratch_directory):
    """Create rows of every model, and return the commands' JSON output for them."""
    from accounts.models import User
    from analysis.models import Run
    from corpus.catalogue.texts import correct_text
    from corpus.models import Corpus, Work
    from tests.support.fixtures import run_command

    (texts := scratch_directory / "texts").mkdir()
    for author in AUTHORS:
        for year in range(1830, 1870, 10):
            (texts / f"{author}_Tale{year}_{year}.txt").write_text(
                generate_text(author, year, 1000, year)
            )
    (texts / "Unsigned.txt").write_bytes(generate_text("Ash", "unsigned", 1000).encode("utf-16"))
    run_command("import", texts, "--corpus", "tales", "--language", "en")
    run_command("import", *write_table_and_conllu(scratch_directory), "--corpus", "kinds")
    (play := scratch_directory / "Ash_Play.xml").write_bytes(build_play(["Ash"] * 4, 100))
    run_command("import", play, "--corpus", "plays", "--language", "en")
    run_command("annotate", "--corpus", "plays", "--surprisal")
    curator = User.objects.create(username="curator", role="curator")
    Corpus.objects.update(owner=curator)
    work = Work.objects.get(path="Ash_Tale1830_1830.txt")
    correct_text(work, work.text.stored_text.get_clean_text() + " The end.", curator, "An ending")
    for task, *options in COMMANDS:
        run_command(task, "--corpus", "tales", *options)
    first_run = Run.objects.earliest("pk")
    first_run.notes.create(text="A note.", created_by=curator)
    first_run.tags.create(name="kept")
    run_command("explore", "--corpus", "kinds", "--method", "distances")
    run_command("explore", "--corpus", "plays", "--divide", "scene", "--min-words", 1)
    run_command("purge", Work.objects.get(path__contains="Elm_Rates").pk, "--reason", "Withdrawn.")
    return {
        "works": {
            name: run_command("works", "--corpus", name) for name in ("tales", "kinds", "plays")
        },
        "runs": [run_command("show", run.pk) for run in Run.objects.order_by("pk")],
    }


def main():
    import django

    with tempfile.TemporaryDirectory() as home, patch("socket.gethostname", lambda: "host"):
        os.environ.update(
            DJANGO_SETTINGS_MODULE="wordprint.settings", WORDPRINT_HOME=home, DATABASE_URL=""
        )
        django.setup()
        from django.db import connection

        from tests.support.fixtures import run_command

        expected = _populate_database(Path(home))
        directory = RELEASES_DIRECTORY / __version__
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        expected["rows"] = run_command("backup", directory / "backup.zip")["rows"]
        run_command("bundle", "write", directory / "bundle.zip", "--run", expected["runs"][0]["id"])
        connection.cursor().execute("VACUUM INTO %s", [f"{home}/copy"])
        connection.close()
        (directory / "wordprint.sqlite3.xz").write_bytes(
            lzma.compress(Path(home, "copy").read_bytes())
        )
        (directory / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    main()
