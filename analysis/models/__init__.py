from analysis.models.experiments import Experiment, ExperimentVersion, Preset
from analysis.models.runs import (
    Finding,
    Metric,
    Note,
    Purge,
    Run,
    Score,
    StoredFile,
    StoredTable,
    Tag,
)

__all__ = [
    "Experiment",
    "ExperimentVersion",
    "Finding",
    "Metric",
    "Note",
    "Preset",
    "Purge",
    "Run",
    "Score",
    "StoredFile",
    "StoredTable",
    "Tag",
]
