"""The experiment form, and the settings form that is generated from a method's parameters."""

import re
from typing import Any

from django import forms

from accounts.models import User
from analysis.access import get_visible_presets
from analysis.admin.fields import ConditionsField, CorporaField, PairsField, PickerField
from analysis.core.method import Method, find_method, get_method_names
from analysis.division import MIN_EXPLORED_WORDS
from analysis.experiments import SUPPORTING_ROLES, ExperimentSpec, WorkSelection
from analysis.reference import Setting, format_setting, list_settings
from analysis.reports.tables import get_setting_label
from corpus.access import get_readable_corpora

# The string settings whose values are filter conditions, with help that omits the syntax.
_CONDITION_SETTINGS = {
    "primary": "The first group. If none is ticked, the author with the most words.",
    "secondary": "The second group. If none is ticked, the other attributed works.",
}


class ExperimentForm(forms.Form):
    method = forms.ChoiceField(widget=forms.Select({"data-switches": "method"}))
    corpora = CorporaField(required=True)
    authors = PickerField("authors", "Search the authors")
    questioned = PickerField("works", "Search titles, authors, genres, years")
    pasted = forms.CharField(
        label="The text",
        required=False,
        widget=forms.Textarea({"rows": 5, "placeholder": "Paste it, or drop a file here"}),
        help_text="It is kept in a private corpus of its own.",
    )
    file = forms.FileField(label="Or a file", required=False)
    where = PickerField(
        "facets",
        "Search authors, genres, or years such as 1850-1870",
        help_text="A work must match one ticked value of each kind.",
    )
    excluded = PickerField("exclusions", "Search what to leave out", label="Leave out")
    divide = PickerField(
        "divisions",
        "Search the kinds of part",
        help_text="For TEI works. The parts then appear in the lists above.",
    )
    min_words = forms.IntegerField(
        required=False,
        min_value=0,
        help_text=f"Leave out shorter parts. Exploration's default is {MIN_EXPLORED_WORDS}.",
    )
    candidates = PickerField(
        "authors", "Search the candidates", help_text="Tick none to use every known author."
    )
    background = CorporaField(
        help_text="Comparable works by other authors. They show what an outsider looks like."
    )
    calibration = CorporaField(help_text="Works on which to calibrate the evidence.")
    reference = CorporaField(help_text="General language, or human texts, to compare with.")
    split_apostrophes = forms.BooleanField(required=False, help_text="Count l'eau as two words.")
    keep_hyphens = forms.BooleanField(required=False, help_text="Count well-known as one word.")
    keep_spelling = forms.BooleanField(
        required=False, help_text="Count an edition's uel and vel, or haue and have, separately."
    )
    pan = forms.BooleanField(
        required=False, help_text="The corpus was imported from a PAN directory."
    )
    preset = forms.TypedChoiceField(
        coerce=int, empty_value=None, required=False, help_text="Cite what a tuning run chose."
    )
    seed = forms.IntegerField(
        initial=0, min_value=0, help_text="The same seed draws the same random samples."
    )
    name = forms.CharField(
        required=False, max_length=500, help_text="Versions with the same name form one experiment."
    )

    SECTIONS = {
        "main": ("corpora", "authors", "questioned"),
        "pasting": ("pasted", "file"),
        "rivals": ("candidates", "background"),
        "filters": ("where", "excluded"),
        "parts": ("divide", "min_words"),
        "other": (
            *("calibration", "reference", "split_apostrophes", "keep_hyphens", "keep_spelling"),
            *("pan", "preset", "seed", "name"),
        ),
    }
    EXCLUDED_FIELDS = {
        "attribute": ("authors", "calibration", "reference"),
        "verify": ("preset",),
        "date": ("candidates", *SUPPORTING_ROLES, "pan", "preset"),
        "explore": ("authors", "calibration", "pan", "preset"),
    }
    DEFAULT_QUESTIONED_WORKS = {
        "attribute": "the disputed and anonymous works",
        "verify": "the disputed and anonymous works",
        "date": "the undated works",
        "explore": "the works without a known author",
    }

    def __init__(self, task: str, user: User, data: Any = None, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)
        self.task, fields = task, self.fields
        if task == "date":
            fields["authors"].help_text = "Date within this career. Tick none to pool all authors."
        for name, field in fields.items():
            field.label = field.label or get_setting_label(name)
        titles = {name: find_method(task, name).title for name in get_method_names(task)}
        if task != "explore":
            titles[find_method(task, None).name] += " (the default)"
        fields["method"].choices = list(titles.items())
        fields[
            "questioned"
        ].help_text = (
            f"With none ticked, the question is about {self.DEFAULT_QUESTIONED_WORKS[task]}."
        )
        corpora = list(get_readable_corpora(user).values_list("pk", "name"))
        for role in ("corpora", *SUPPORTING_ROLES):
            fields[role].choices = corpora
        if len(corpora) == 1:
            fields["corpora"].initial = [corpora[0][0]]
        fields["preset"].choices = [("", "None"), *((p.pk, p) for p in get_visible_presets(user))]
        for name in self.EXCLUDED_FIELDS[task]:
            del fields[name]
        if not user.has_perm("corpus.add_work"):
            del fields["pasted"], fields["file"]
        self._adapt_initial_conditions()

    def _adapt_initial_conditions(self) -> None:
        """Convert stored conditions to the equivalent values of the searchable lists."""
        conditions = self.initial.get("where", [])
        self.initial["excluded"] = [item for item in conditions if "!=" in item]
        self.initial["where"] = [item for item in conditions if "!=" not in item]
        questioned = self.initial.get("questioned", [])
        if all(re.fullmatch("file=[^=]+", item) for item in questioned):
            self.initial["questioned"] = [item.removeprefix("file=") for item in questioned]

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        """Return each section's fields. It is open if one has an error or restricts the works."""
        sections = {}
        for section, names in self.SECTIONS.items():
            fields = [self[name] for name in names if name in self.fields]
            is_set = section != "other" and any(field.value() for field in fields)
            is_open = is_set or any(field.errors for field in fields)
            sections[section] = {"fields": fields, "is_open": is_open}
        return sections

    def clean(self) -> None:
        if self.cleaned_data.get("pasted") and self.cleaned_data.get("file"):
            self.add_error("pasted", "Paste a text or choose a file, not both.")

    def build_selection(self) -> WorkSelection:
        """Return the selection of the valid fields."""
        data = {"corpora": []} | self.cleaned_data
        data["where"] = data.get("where", []) + data.get("excluded", [])
        names = WorkSelection.__dataclass_fields__.keys() & data.keys()
        return WorkSelection(**{name: data[name] for name in names})

    def build_spec(self, parameters: dict[str, Any]) -> ExperimentSpec:
        data, selection = self.cleaned_data, self.build_selection()
        return ExperimentSpec(
            self.task, selection, data["method"], parameters, data["seed"], data.get("preset")
        )


class SettingsForm(forms.Form):
    def __init__(
        self, method: Method, data: Any = None, values: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, prefix=f"set-{method.name}", label_suffix="")
        for setting in list_settings(method):
            self.fields[setting.name] = _build_field(
                setting, (values or {}).get(setting.name, setting.default)
            )
        self.main_names = method.main

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.main_names]

    @property
    def collapsed_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.main_names]

    @property
    def is_expanded(self) -> bool:
        return any(field.errors for field in self.collapsed_fields)


def _build_field(setting: Setting, value: Any) -> forms.Field:
    options = {
        "label": get_setting_label(setting.name),
        "help_text": setting.description,
        "initial": value,
        "required": False,
    }
    if setting.name in _CONDITION_SETTINGS:
        return ConditionsField(**options | {"help_text": _CONDITION_SETTINGS[setting.name]})
    if setting.kind == "object":
        return PairsField(**options)
    choices = [(choice, str(choice).replace("_", " ")) for choice in setting.choices]
    empty_value = None if setting.optional else ""
    if setting.kind == "boolean":
        return forms.BooleanField(**options)
    if choices and setting.kind == "array":
        options |= {"widget": forms.CheckboxSelectMultiple, "coerce": type(setting.choices[0])}
        return forms.TypedMultipleChoiceField(choices=choices, **options)
    if choices:
        blank_choices = [("", "")] * setting.optional
        coerce = type(setting.choices[0])
        return forms.TypedChoiceField(
            choices=blank_choices + choices, coerce=coerce, empty_value=empty_value, **options
        )
    if setting.kind in ("integer", "number"):
        field_class = forms.IntegerField if setting.kind == "integer" else forms.FloatField
        options["required"] = not setting.optional
        return field_class(min_value=setting.min_value, max_value=setting.max_value, **options)
    widget = forms.TextInput if setting.kind == "string" else forms.Textarea({"rows": 2})
    return forms.CharField(
        widget=widget, empty_value=empty_value, **options | {"initial": format_setting(value)}
    )
