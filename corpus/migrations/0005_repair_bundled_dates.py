"""Restore the dates that `bundle read` 0.1.0 replaced with `WORDING [years ..]`."""

from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone

from corpus.text.dates import get_work_years, repair_bundled_dates

DATE_FIELDS = ("composed", "published")


def repair_dates(apps: Any, schema_editor: Any) -> None:
    works = apps.get_model("corpus", "Work").objects
    history = apps.get_model("corpus", "HistoricalWork")
    history_fields = [f.attname for f in history._meta.fields if not f.name.startswith("history_")]
    damaged = works.filter(Q(composed__endswith="[years ..]") | Q(published__endswith="[years ..]"))
    # Pieces first: they inherit their dates, and only their volume's `imported` shows the cause.
    for work in list(damaged.order_by("-pk")):
        volume = work
        while volume.volume:
            volume = volume.volume
        dates = {name: getattr(work, name) for name in DATE_FIELDS}
        if not (repaired := repair_bundled_dates(dates, volume.imported)):
            continue
        for name, wording in repaired.items():
            setattr(work, name, wording)
        work.earliest, work.latest = get_work_years(work.composed, work.published)
        imported_dates = {name: work.imported.get(name, "") for name in DATE_FIELDS}
        work.imported |= repair_bundled_dates(imported_dates, work.imported)
        work.revision += 1
        work.save()
        history.objects.create(
            **{name: getattr(work, name) for name in history_fields},
            history_date=timezone.now(),
            history_type="~",
            history_change_reason="Restored the dates of its bundle",
        )


class Migration(migrations.Migration):
    dependencies = [("corpus", "0004_require_scopes")]
    operations = [migrations.RunPython(repair_dates)]
