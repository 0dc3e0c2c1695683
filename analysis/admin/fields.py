"""Form fields that replace typed syntax: searchable lists, and rows of names and values."""

from typing import Any

from django import forms

_KEY_LABELS = {"status": "Authorship", "date": "Dated"}


def format_condition(condition: str) -> str:
    """Return the label of a filter condition or, if it has no "=", the file name itself."""
    key, separator, value = condition.partition("=")
    if not separator:
        return condition
    name = key.removesuffix("!").strip()
    label = _KEY_LABELS.get(name, name.capitalize())
    return f"{label}: {'not ' * key.endswith('!')}{value or 'none'}"


class Picker(forms.CheckboxSelectMultiple):
    """Renders the selected values only. ask.js loads the other options from `source`."""

    template_name = "analysis/picker.html"

    def __init__(self, source: str, placeholder: str) -> None:
        super().__init__({"class": "picker"})
        self.source, self.placeholder = source, placeholder

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        labels = {str(key): label for key, label in self.choices}
        if self.source == "corpora":
            selected = [(key, labels[key]) for key in self.format_value(value) if key in labels]
        else:
            selected = [(key, format_condition(key)) for key in self.format_value(value)]
        return {"name": name, "picker": self, "selected": selected}


class CorporaField(forms.TypedMultipleChoiceField):
    def __init__(self, required: bool = False, **options: Any) -> None:
        widget = Picker("corpora", "Search the corpora")
        super().__init__(coerce=int, required=required, widget=widget, **options)


class PickerField(forms.MultipleChoiceField):
    """A list of strings, which the experiment validates against the selected works."""

    def __init__(self, source: str, placeholder: str, **options: Any) -> None:
        super().__init__(widget=Picker(source, placeholder), **options | {"required": False})

    def valid_value(self, value: str) -> bool:
        return True


class ConditionsField(PickerField):
    """A setting whose value is filter conditions separated by semicolons."""

    def __init__(self, initial: str, **options: Any) -> None:
        conditions = [item.strip() for item in initial.split(";") if item.strip()]
        super().__init__("facets", "Search authors, genres, years", initial=conditions, **options)

    def clean(self, value: Any) -> str:
        return "; ".join(super().clean(value))


class PairsWidget(forms.Widget):
    """A name input and a value input for each item of a dictionary, and one blank row."""

    template_name = "analysis/pairs.html"
    use_fieldset = True

    def format_value(self, value: Any) -> list[tuple[str, Any]]:
        return [*(value.items() if isinstance(value, dict) else value or ()), ("", "")]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[tuple[str, str]]:
        if f"{name}_key" not in data:
            return []
        rows = zip(data.getlist(f"{name}_key"), data.getlist(f"{name}_value"), strict=False)
        return [(key.strip(), value.strip()) for key, value in rows if (key + value).strip()]


class PairsField(forms.Field):
    widget = PairsWidget

    def to_python(self, rows: list[tuple[str, str]]) -> dict[str, str]:
        if not all(map(all, rows)) or len(dict(rows)) < len(rows):
            raise forms.ValidationError("Each row needs a unique name and a value.")
        return dict(rows)
