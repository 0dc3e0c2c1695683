"""Buttons for the remedies that a run's reasons, warnings and errors propose.

Stored results are immutable and hold their remedies as prose. A proposed `name=value` is checked
against the method's settings. Any other remedy is found by a phrase, and a test fails if no
message contains that phrase any more.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from django.urls import reverse

from accounts.models import User
from analysis.core.method import find_method
from analysis.experiments import CASE_REPORT, ExperimentSpec
from analysis.models import ExperimentVersion, Run
from analysis.reference import list_settings
from analysis.reports.tables import format_assignment, get_setting_label
from corpus.access import get_readable_corpora

# The label and form field of each remedy, with the phrases that propose it.
FORM_REMEDIES = {
    ("Add comparable authors", "background"): (
        "comparable authors",
        "background corpus",
        "use a background",
    ),
    ("Choose more text", "questioned"): ("a longer text", "join it to"),
    ("Choose one author", "authors"): ("choose that author alone", "name the author"),
    ("Change the priors", "method"): ("check the priors", "under these priors"),
    ("Change the candidates", "candidates"): (
        "add candidates",
        "fewer candidates",
        "fewer authors",
    ),
    ("Narrow the works", "where"): ("select fewer works", "fewer known works", "narrow the works"),
    ("Change the questioned works", "questioned"): (
        "question fewer",
        "choose which are questioned",
    ),
    ("Choose a reference corpus", "reference"): ("choose a reference",),
}
IMPORT_PHRASES = (
    *("another known work", "add another", "add known works", "add such works", "add dated works"),
    *("more known works", "add more of the", "add works"),
)
WORDS_ONLY_PHRASES = ("words only", "words_only", "a like edition")
EXCLUSION_PHRASE = "leave it out with --where"
_EXCLUSION_PATTERN = re.compile(rf'{EXCLUSION_PHRASE} "file!=(.+)"')
_SETTING_PATTERN = re.compile(r"\b(?:set|use|or|with) (\w+)=(\w+)(?![\w=])", re.IGNORECASE)


@dataclass
class Remedy:
    label: str
    url: str = ""
    action: str = ""  # the `do` parameter of a run action, in place of `url`


def find_excluded_file(error: str) -> str | None:
    """Return the training copy of a questioned text that `error` proposes to leave out."""
    return match[1] if (match := _EXCLUSION_PATTERN.search(error)) else None


def parse_setting(version: ExperimentVersion, assignment: str) -> dict[str, Any]:
    """Parse `name=value` if it names a choice or boolean of the method. Otherwise return {}."""
    name, _, value = assignment.partition("=")
    for setting in list_settings(find_method(version.experiment.task, version.method)):
        if setting.name == name and setting.kind != "array":
            choices = (True, False) if setting.kind == "boolean" else setting.choices
            for choice in choices:
                if str(choice).lower() == value:
                    return {name: choice}
    return {}


def apply_remedy(run: Run, action: str) -> ExperimentSpec:
    """Return the specification of `run` with the change that `action` names, if any."""
    spec = ExperimentSpec.from_version(run.version)
    if changes := parse_setting(run.version, action):
        return replace(spec, parameters=spec.parameters | changes)
    if action == "case_report":
        names = find_method("attribute", CASE_REPORT).parameters.model_fields
        parameters = {name: value for name, value in spec.parameters.items() if name in names}
        return replace(spec, method=CASE_REPORT, parameters=parameters, preset=None)
    if action == "exclude_copy" and (file := find_excluded_file(run.error)):
        where = [*spec.selection.where, f"file!={file}"]
        return replace(spec, selection=replace(spec.selection, where=where))
    return spec


def list_remedies(text: str, version: ExperimentVersion, user: User) -> list[Remedy]:
    """Return the remedies that `text` proposes and that `user` has permission to apply."""
    edit_url = reverse("admin:analysis_experiment_edit", args=[version.pk])
    remedies = [
        Remedy(label, f"{edit_url}#{field_name}")
        for (label, field_name), phrases in FORM_REMEDIES.items()
        if _contains_phrase(text, phrases)
    ]
    if _contains_phrase(text, IMPORT_PHRASES) and user.has_perm("corpus.add_work"):
        corpora = get_readable_corpora(user).filter(pk__in=version.choice["corpora"][:1])
        query = {"corpus": list(corpora.values_list("name", flat=True))}
        remedies.append(
            Remedy("Add known works", reverse("admin:corpus_corpus_import", query=query))
        )
    assignments = [f"{name}={value}" for name, value in _SETTING_PATTERN.findall(text)]
    if _contains_phrase(text, WORDS_ONLY_PHRASES):
        assignments.append("words_only=true")
    proposed_names = set()
    for assignment in dict.fromkeys(assignments):
        for name, value in parse_setting(version, assignment).items():
            proposed_names.add(name)
            if version.parameters.get(name) != value:
                label = f"Run again with {format_assignment(name, value)}"
                remedies.append(Remedy(label, action=assignment))
    names = re.findall(r"\b(?:lower|raise|set|use|check) (\w+)", text, re.IGNORECASE)
    remedies += [
        Remedy(f"Change “{get_setting_label(name)}”", f"{edit_url}#set-{version.method}-{name}")
        for name in dict.fromkeys(names)
        if name in version.parameters and name not in proposed_names
    ]
    if find_excluded_file(text):
        remedies.append(Remedy("Leave the copy out and run again", action="exclude_copy"))
    return remedies


def _contains_phrase(text: str, phrases: tuple[str, ...]) -> bool:
    return any(phrase in text.lower() for phrase in phrases)
