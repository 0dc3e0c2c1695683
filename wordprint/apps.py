import sys
from typing import Any

from django.apps import AppConfig, apps
from django.contrib.admin.apps import SimpleAdminConfig
from django.db import transaction
from django.db.models.signals import post_migrate, pre_migrate


class WorkbenchAdminConfig(SimpleAdminConfig):
    """Skips autodiscovery, which urls.py performs, so that commands do not import admin pages."""

    default_site = "wordprint.site.WorkbenchSite"


class WordprintConfig(AppConfig):
    name = "wordprint"
    default = True

    def ready(self) -> None:
        from analysis.models.runs import text_purged

        # Django sends these signals once per app with models, so one sender is sufficient.
        sender = apps.get_app_config("analysis")
        pre_migrate.connect(prepare_migration, sender)
        post_migrate.connect(finish_migration, sender)
        text_purged.connect(handle_text_purged)


def handle_text_purged(purge: Any, digests: set[str], **_: Any) -> None:
    from wordprint.backups.purge import purge_automatic_backups

    purge_automatic_backups(purge, digests)


def prepare_migration(plan: list[Any], **_: Any) -> None:
    from corpus.database import get_applied_migrations
    from wordprint import triggers
    from wordprint.backups.archive import write_safety_backup

    if plan and get_applied_migrations():
        path = write_safety_backup("upgrade")
        print(f"The database is being upgraded. It is backed up in {path}.", file=sys.stderr)
    if plan:
        triggers.remove_triggers()


def finish_migration(**_: Any) -> None:
    from corpus.database import has_pending_migrations
    from wordprint import triggers

    if not has_pending_migrations():  # the triggers require the current schema
        with transaction.atomic():
            triggers.install_triggers()
