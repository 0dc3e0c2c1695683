"""Data migrations from 0.1.0: shared authors, and dates that `bundle read` corrupted."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from accounts.models import User
from corpus.access import get_visible_authors, get_visible_genres
from corpus.catalogue.history import list_events
from corpus.models import Work
from tests.support.fixtures import run_command
from tests.support.releases import RELEASES_DIRECTORY
from wordprint.backups import restore


def insert_released_rows(apps):
    """Alice's and Bob's private works share an author and a genre. Bob's came from a bundle."""

    def create_instance(model_name, editor=None, **values):
        instance = apps.get_model("corpus", model_name).objects.create(**values)
        if editor:
            apps.get_model("corpus", f"Historical{model_name}").objects.create(
                id=instance.pk, history_user=editor, history_date=timezone.now(), **values
            )
        return instance

    users = apps.get_model("accounts", "User").objects
    alice, bob = (users.create(username=name, role="curator") for name in ("alice", "bob"))
    author = create_instance(
        "Author", alice, name="Madison", born=1751, notes="secret", authority="Q1"
    )
    create_instance("Author", alice, name="Unused")
    for name in "Publius", "Secret alias":
        create_instance("Alias", alice, author=author, name=name)
    genre = create_instance("Genre", alice, name="essay")
    dates = {"composed": "1787-10-27 [years ..]", "published": "[years ..]"}
    manual_dates = {"composed": "1787 [years ..]", "published": ""}
    # Bob's claim is the older one, but Alice wrote the notes.
    for owner, imported in (
        (bob, dates | {"claims": [["Publius", "known", ""]]}),
        (alice, manual_dates),
    ):
        home = create_instance("Corpus", name=owner.username, owner=owner)
        fields = {name: imported[name] for name in dates} | {"imported": imported, "genre": genre}
        work = create_instance("Work", home=home, path="a.txt", title=owner.username, **fields)
        create_instance("Attribution", work=work, author=author)
        if owner == alice:
            # An account that has since lost access wrote these notes; they stay with the corpus.
            carol = users.create(username="carol", role="curator")
            annotated = create_instance("Author", carol, name="Wilson", notes="by carol")
            create_instance("Attribution", carol, work=work, author=annotated, status="rejected")
        else:
            create_instance(
                "Work", home=home, path="a_part1.txt", title="piece", volume=work, **dates
            )


@pytest.mark.django_db(transaction=True)
def test_restore_of_released_backup_separates_authors_and_repairs_dates(monkeypatch):
    load_tables = restore._load_tables

    def load_tables_with_extra_rows(archive, manifest):
        load_tables(archive, manifest)
        state = MigrationExecutor(connection).loader.project_state(manifest["migrations"])
        insert_released_rows(state.apps)

    monkeypatch.setattr(restore, "_load_tables", load_tables_with_extra_rows)
    run_command("restore", RELEASES_DIRECTORY / "0.1.0" / "backup.zip")

    alice, bob = (User.objects.get(username=name) for name in ("alice", "bob"))
    original, unused, annotated = get_visible_authors(alice)
    assert (original.notes, original.authority, original.aliases.count()) == ("secret", "Q1", 2)
    assert (unused.name, annotated.notes) == ("Unused", "by carol")
    copy = get_visible_authors(bob).get()
    assert (copy.name, copy.born, copy.notes, copy.authority) == ("Madison", 1751, "", "")
    assert [alias.name for alias in copy.aliases.all()] == ["Publius"]
    assert "ecret" not in str(list_events(copy))
    assert get_visible_genres(alice).get() != get_visible_genres(bob).get()
    for user, author in (alice, original), (bob, copy):
        work = Work.objects.get(title=user.username)
        assert (work.attributions.first().author, work.genre) == (
            author,
            get_visible_genres(user).get(),
        )

    for work in Work.objects.filter(home__owner=bob):
        assert (work.composed, work.published, work.years) == ("1787-10-27", "", (1787, 1787))
    assert Work.objects.get(title="bob").imported["composed"] == "1787-10-27"
    assert Work.objects.get(title="alice").composed == "1787 [years ..]"
