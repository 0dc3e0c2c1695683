"""Access control for results: a user needs access to every corpus that a version uses."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from analysis.models import Experiment, ExperimentVersion, Finding, Preset, Run
from analysis.models.experiments import CorpusUse
from corpus.access import get_readable_corpora, get_visible_corpora
from corpus.models import Corpus
from corpus.text.errors import InputError

SCANSION = "scansion"


def _uses_corpus_outside(corpora: QuerySet[Corpus], **lookups: Any) -> Exists:
    return Exists(CorpusUse.objects.filter(**lookups).exclude(corpus__in=corpora))


def _filter_versions(user: User | None, corpora: QuerySet[Corpus]) -> QuerySet[ExperimentVersion]:
    """Return the versions within `corpora` whose experiment's first version `user` may view.

    An experiment's name describes its first version.
    """
    first_version = {"version__experiment": OuterRef("experiment"), "version__number": 1}
    return ExperimentVersion.objects.filter(
        ~_uses_corpus_outside(corpora, version=OuterRef("pk")),
        ~_uses_corpus_outside(get_visible_corpora(user), **first_version),
    )


def get_visible_versions(user: User | None) -> QuerySet[ExperimentVersion]:
    """Return the versions that `user` may view.

    Scansion and n-gram explorations require read access, because they can reconstruct the texts.
    """
    quoting_versions = ExperimentVersion.objects.filter(
        _uses_corpus_outside(get_readable_corpora(user), version=OuterRef("pk")),
        Q(parameters__ngram__gt=1) | Q(method=SCANSION),
        experiment__task=Experiment.Task.EXPLORE,
    )
    return _filter_versions(user, get_visible_corpora(user)).exclude(pk__in=quoting_versions)


def get_readable_versions(user: User | None) -> QuerySet[ExperimentVersion]:
    """Return the versions whose texts `user` may read, and therefore run, cancel or export."""
    return _filter_versions(user, get_readable_corpora(user))


def get_visible_experiments(user: User | None) -> QuerySet[Experiment]:
    return Experiment.objects.filter(pk__in=get_visible_versions(user).values("experiment"))


def get_editable_experiments(user: User | None) -> QuerySet[Experiment]:
    """Return the experiments whose every version `user` may read."""
    unreadable = ExperimentVersion.objects.exclude(pk__in=get_readable_versions(user))
    return Experiment.objects.exclude(pk__in=unreadable.values("experiment"))


def get_visible_runs(user: User | None) -> QuerySet[Run]:
    return Run.objects.filter(version__in=get_visible_versions(user))


def get_readable_runs(user: User | None) -> QuerySet[Run]:
    return Run.objects.filter(version__in=get_readable_versions(user))


def get_visible_findings(user: User | None) -> QuerySet[Finding]:
    return Finding.objects.filter(run__in=get_visible_runs(user))


def get_readable_findings(user: User | None) -> QuerySet[Finding]:
    return Finding.objects.filter(run__in=get_readable_runs(user))


def get_visible_presets(user: User | None) -> QuerySet[Preset]:
    return Preset.objects.filter(run__in=get_visible_runs(user))


def get_run_by_id(run_id: int, user: User | None = None) -> Run:
    runs = get_visible_runs(user)
    if run := runs.select_related("version__experiment").filter(pk=run_id).first():
        return run
    newest = runs.order_by("pk").last()
    remedy = f"The newest is {newest.pk}." if newest else "Run an experiment first."
    raise InputError(f"There is no run {run_id}. {remedy}", code="unknown_run")
