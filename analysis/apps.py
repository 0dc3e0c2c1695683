from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_delete


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        post_delete.connect(delete_unused_snapshots, self.get_model("ExperimentVersion"))


def delete_unused_snapshots(instance: Any, **_: Any) -> None:
    """Delete the snapshots that only `instance` used, since they protect works from deletion."""
    from analysis.core.case import ROLES
    from analysis.purge import get_unused_snapshots

    snapshot_ids = [getattr(instance, f"{role}_id") for role in ROLES]
    get_unused_snapshots().filter(pk__in=snapshot_ids).delete()
