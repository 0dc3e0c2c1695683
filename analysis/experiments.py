"""Creation of experiment versions: work selection, snapshots, presets and stylo configurations."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from accounts.models import User
from analysis.access import get_editable_experiments, get_visible_presets
from analysis.core.case import Case, build_case
from analysis.core.method import find_method
from analysis.division import MIN_EXPLORED_WORDS, divide_texts
from analysis.models import Experiment, ExperimentVersion, Run
from corpus.access import get_readable_corpora
from corpus.cache import CurrentWorks
from corpus.content import Entry
from corpus.models import Corpus, Work
from corpus.snapshots import build_word_rule, create_snapshot
from corpus.text.errors import InputError, format_list, validate_characters
from corpus.text.readers.base import decode_bytes
from corpus.text.words import ANALYSIS_RULE, WordRule
lazy from analysis.core.stylo import read_config

SUPPORTING_ROLES = ("background", "calibration", "reference")
MAX_CONFIG_BYTES = 1_000_000
CASE_REPORT = "case_report"  # an attribution method, which the interfaces offer as a question


@dataclass(frozen=True)
class WorkSelection:
    """The criteria that assign works to roles. Corpora are ids. The field names are stored."""

    corpora: list[int]
    where: list[str] = field(default_factory=list)
    questioned: list[str] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    background: list[int] = field(default_factory=list)
    calibration: list[int] = field(default_factory=list)
    reference: list[int] = field(default_factory=list)
    split_apostrophes: bool = False
    keep_hyphens: bool = False
    keep_spelling: bool = False
    pan: bool = False  # the corpora contain PAN problems, all of which are questioned
    divide: list[str] = field(default_factory=list)  # kinds of division, speaker or form
    min_words: int | None = None  # of a part; None is the task's default

    def get_min_words(self, task: str) -> int:
        default = MIN_EXPLORED_WORDS if task == "explore" else 0
        return default if self.min_words is None else self.min_words

    @property
    def rule(self) -> WordRule:
        return replace(
            ANALYSIS_RULE,
            split_apostrophes=self.split_apostrophes,
            keep_hyphens=self.keep_hyphens,
            normalise_spelling=not self.keep_spelling,
        )

    @property
    def corpus_ids(self) -> set[int]:
        return {*self.corpora, *self.background, *self.calibration, *self.reference}


@dataclass(frozen=True)
class ExperimentSpec:
    task: str
    selection: WorkSelection
    method: str | None = None  # the preset's, else the task's default
    parameters: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    preset: int | None = None  # the id of a tuning run

    @classmethod
    def from_version(cls, version: ExperimentVersion) -> ExperimentSpec:
        return cls(
            version.experiment.task,
            WorkSelection(**version.choice),
            version.method,
            version.parameters,
            version.seed,
            version.preset_id,
        )


def create_experiment_version(
    spec: ExperimentSpec,
    user: User | None = None,
    experiment: Experiment | None = None,
    name: str = "",
) -> ExperimentVersion:
    """Store `spec` as the next version of `experiment`.

    Without `experiment`, the versions that `user` creates with one `name` share an experiment, so
    that every tried setting remains visible. The default name consists of the corpora and the task.
    """
    spec = _apply_preset(spec, user)
    method = find_method(spec.task, spec.method)
    parameters = method.parameters.parse_values(spec.parameters).model_dump(mode="json")
    validate_characters([parameters, asdict(spec.selection), name], "The question")
    if not 0 <= spec.seed < 2**31:
        raise InputError(
            f"seed={spec.seed} is out of range. Use an integer from 0 to {2**31 - 1}.",
            code="invalid_setting",
        )
    if (spec.selection.min_words or 0) < 0:
        raise InputError(
            f"min_words={spec.selection.min_words} is negative. Use 0 to keep every part.",
            code="invalid_setting",
        )
    if experiment and experiment.task != spec.task:
        raise InputError(
            f"{experiment} has task={experiment.task}, not {spec.task}. Create a new experiment.",
            code="task_mismatch",
        )
    corpora = _get_required_corpus_ids(spec.selection, user)
    roles, authors = select_works(spec.task, spec.selection)
    rule = build_word_rule(roles["known"] or roles["questioned"], spec.selection.rule)

    with transaction.atomic():
        experiment = experiment or _get_or_create_experiment(name, spec, user)
        Experiment.objects.select_for_update().get(pk=experiment.pk)
        version = experiment.versions.create(
            number=experiment.versions.aggregate(n=Max("number", default=0))["n"] + 1,
            method=method.name,
            parameters=parameters,
            seed=spec.seed,
            choice=asdict(replace(spec.selection, authors=authors)),
            preset_id=spec.preset,
            created_by=user,
            **{role: create_snapshot(entries, rule) for role, entries in roles.items() if entries},
        )
        version.corpora.add(*corpora)
    return version


def enqueue_run(
    version: ExperimentVersion, user: User | None = None, repeats: Run | None = None
) -> Run:
    return version.runs.create(requested_by=user, repeats=repeats)


def select_works(
    task: str,
    selection: WorkSelection,
    strict: bool = True,
    load_works: Callable[[QuerySet[Work]], CurrentWorks] = CurrentWorks,
) -> tuple[dict[str, list[Entry]], list[str]]:
    """Return the current entries by role, and the catalogue names of the selected authors.

    With `strict`, a condition that matches no work is an error.
    """
    if selection.authors and task not in ("verify", "date"):
        raise InputError(
            f"The {task} task does not accept --author. To filter the works, use --where "
            f'"author={selection.authors[0]}" or --candidate.',
            code="conflicting_options",
        )
    links = Corpus.works.through.objects.filter(corpus__in=selection.corpus_ids)
    works = load_works(Work.objects.filter(pk__in=links.values("work")))
    entries = {entry.work: entry for entry in works.entries}

    def get_corpus_texts(corpora: list[int]) -> list[Any]:
        work_ids = set(links.filter(corpus__in=corpora).values_list("work", flat=True))
        return [text for text in works.texts if text.work in work_ids]

    selected_texts = get_corpus_texts(selection.corpora)
    if not selected_texts:
        raise InputError(
            "The selected corpora contain no texts. Import texts first.", code="empty_selection"
        )
    divided = divide_texts(
        selected_texts, selection.divide, [*selection.where, *selection.questioned]
    )
    selected_texts = divided.texts
    if selection.pan:
        case = Case(questioned=selected_texts)
    else:
        case = build_case(
            task,
            selected_texts,
            selection.where,
            selection.questioned,
            selection.candidates,
            selection.authors,
            strict,
        )
    if task != "explore":  # the rest of a questioned work shares its topic, so it must not train
        questioned_works = {text.work for text in case.questioned}
        case.known = [text for text in case.known if text.work not in questioned_works]
    # A supporting corpus may overlap the main one, but a work is never compared with itself.
    used_works = set() if selection.pan else {text.work for text in case.texts}
    for role in SUPPORTING_ROLES:
        role_texts = get_corpus_texts(getattr(selection, role))
        setattr(case, role, [text for text in role_texts if text.work not in used_works])
        if getattr(selection, role) and not getattr(case, role):
            raise InputError(
                f"The {role} corpus contains only known or questioned works. Select another "
                "corpus.",
                code="empty_selection",
            )
    roles = {
        "known": divided.build_entries(case.known, entries, merge=task != "explore"),
        "questioned": divided.build_entries(case.questioned, entries, merge=False),
        **{role: [entries[text.work] for text in getattr(case, role)] for role in SUPPORTING_ROLES},
    }
    return roles, case.authors


def _get_required_corpus_ids(selection: WorkSelection, user: User | None) -> set[int]:
    """Return the selected corpora and their works' home corpora.

    `user` must be able to read all.
    """
    readable_ids = set(get_readable_corpora(user).values_list("pk", flat=True))
    if missing_ids := sorted(selection.corpus_ids - readable_ids):
        raise InputError(
            f"There is no corpus {format_list(missing_ids)} whose texts you may use.",
            code="unknown_corpus",
        )
    home_ids = Work.objects.filter(corpora__in=selection.corpus_ids).values_list("home", flat=True)
    required_ids = selection.corpus_ids | set(home_ids.distinct())
    if required_ids - readable_ids:
        raise InputError(
            "The selected corpora contain works whose texts you may not read. Request access "
            "from their owner.",
            code="permission_denied",
        )
    return required_ids


def _apply_preset(spec: ExperimentSpec, user: User | None) -> ExperimentSpec:
    """Merge the cited preset into `spec`, which may add parameters but not override tuned ones."""
    if spec.preset is None:
        return spec
    preset = get_visible_presets(user).filter(pk=spec.preset).first()
    if preset is None:
        raise InputError(
            f"Run {spec.preset} made no preset. Set preset to the id of a tune run.",
            code="unknown_preset",
        )
    parameter_class = find_method("attribute", preset.method).parameters
    tuned = parameter_class.parse_values(preset.parameters).model_dump(
        include=set(preset.parameters)
    )
    parameters = preset.parameters | spec.parameters
    if (spec.task, spec.method or preset.method) != ("attribute", preset.method) or (
        parameter_class.parse_values(parameters).model_dump(include=set(tuned)) != tuned
    ):
        description = ", ".join(f"{name}={value}" for name, value in preset.parameters.items())
        raise InputError(
            f"The preset of run {preset.pk} is attribution by {preset.method} with {description}. "
            "Keep those settings, or do not cite the preset.",
            code="preset_conflict",
        )
    return replace(spec, method=preset.method, parameters=parameters)


def _get_or_create_experiment(name: str, spec: ExperimentSpec, user: User | None) -> Experiment:
    if not name.strip():
        corpora = Corpus.objects.filter(pk__in=spec.selection.corpora)
        label = "Case report" if spec.method == CASE_REPORT else Experiment.Task(spec.task).label
        name = f"{format_list(corpora, 2)}: {label}"
    if len(name) > 500:
        raise InputError(
            f"name has {len(name)} characters. Shorten it to at most 500.", code="limit_exceeded"
        )
    fields = {"name": name.strip(), "task": spec.task, "created_by": user}
    experiment = get_editable_experiments(user).filter(**fields).last()
    return experiment or Experiment.objects.create(**fields)


def apply_stylo_config(spec: ExperimentSpec, data: bytes) -> tuple[ExperimentSpec, list[str]]:
    """Return `spec` with the stylo configuration in `data` applied, and the ignored settings.

    The method and parameters of `spec` take precedence.
    """
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(
            f"The file is too large for a stylo configuration (over {MAX_CONFIG_BYTES:,} bytes). "
            "Use the stylo_config.txt that stylo saved.",
            code="limit_exceeded",
        )
    config = read_config(decode_bytes(data)[0])
    selection = replace(
        spec.selection,
        split_apostrophes=spec.selection.split_apostrophes or config.rule.split_apostrophes,
        keep_hyphens=spec.selection.keep_hyphens or config.rule.keep_hyphens,
        keep_spelling=spec.selection.keep_spelling or not config.rule.normalise_spelling,
    )
    method, parameters = spec.method or config.method, config.settings | spec.parameters
    changed = replace(
        spec, task=config.task, selection=selection, method=method, parameters=parameters
    )
    return changed, list(config.ignored)
