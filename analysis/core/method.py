"""Method declarations, from which forms, the API schema, commands and the reference derive."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.result import Result
from corpus.text.errors import InputError

Task = Literal["attribute", "verify", "date", "explore"]


class Parameters(BaseModel):
    """Base class of method settings. Field names and Literal values are stored.

    Give each field a description and, if it is numeric, bounds. Forms collapse all but the first
    line of a description.

    Forms and `--set` support numbers (which may be optional), booleans, strings, Literals, lists of
    these (written `a, b`) and dictionaries (written `a: 1; b: 2`).
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _parse_collections(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        parsed = dict(values)
        for name, raw_value in values.items():
            if name in cls.model_fields and isinstance(raw_value, str):
                container_type = get_origin(cls.model_fields[name].annotation)
                if container_type is list:
                    parsed[name] = _split_items(raw_value, r"[,;\n]")
                elif container_type is dict:
                    pairs = (item.rpartition(":") for item in _split_items(raw_value, r"[;\n]"))
                    parsed[name] = {key.strip(): value.strip() for key, _, value in pairs}
                    if "" in parsed[name]:
                        raise ValueError(f"write {name} as name: value; name: value")
        return parsed

    @classmethod
    def parse_values(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values` and fill in the defaults."""
        if unknown := sorted(set(values) - set(cls.model_fields)):
            raise InputError(
                f"Unknown setting {', '.join(unknown)}. "
                f"Valid settings: {', '.join(cls.model_fields) or 'none'}.",
                code="invalid_setting",
            )
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            messages = (
                f"{detail['loc'][0]}={detail['input']!r}: {detail['msg']}."
                if detail["loc"]
                else detail["msg"]
                for detail in error.errors()
            )
            raise InputError(
                " ".join(messages).replace("Value error, ", ""), code="invalid_setting"
            ) from None


def _split_items(raw_value: str, separator: str) -> list[str]:
    lines = "\n".join(line for line in raw_value.splitlines() if not line.startswith("#"))
    return [item.strip() for item in re.split(separator, lines) if item.strip()]


# The keys are stored with experiments and must not change; the package paths are not stored.
# Each package lists its METHODS, the default first. Those names are stored too, and each names a
# module with a METHOD, imported on first use so that a command loads only the libraries it needs.
TASKS = {
    "attribute": "analysis.core.attribution",
    "verify": "analysis.core.verification",
    "date": "analysis.core.dating",
    "explore": "analysis.core.exploration",
}


@dataclass(frozen=True)
class Method:
    name: str
    task: str
    title: str
    description: str  # plain language; it also opens the methods paragraph of a report
    parameters: type[Parameters]
    function: Callable[[Case, Any, Context], Result]
    main: tuple[str, ...] = ()  # the settings that a form shows expanded
    caveats: tuple[str, ...] = ()  # shown with every result
    citations: tuple[str, ...] = ()
    # Append the reason for each change of a released method's results. A run stores their count.
    revisions: tuple[str, ...] = ()

    def run(self, case: Case, context: Context | None = None, /, **settings: Any) -> Result:
        return self.function(case, self.parameters.parse_values(settings), context or Context())


def get_method_names(task: str) -> tuple[str, ...]:
    if task not in TASKS:
        raise InputError(
            f"Unknown task {task!r}. Choose one of {', '.join(TASKS)}.", code="unknown_task"
        )
    return import_module(TASKS[task]).METHODS


def find_method(task: str, name: str | None = None) -> Method:
    """Return the method `name` of `task`, or the task's default."""
    names = get_method_names(task)
    if name and name not in names:
        raise InputError(
            f"{task} has no method {name!r}. Choose one of {', '.join(names)}.",
            code="unknown_method",
        )
    return import_module(f"{TASKS[task]}.{name or names[0]}").METHOD


def iter_methods() -> Iterator[Method]:
    for task in TASKS:
        for name in get_method_names(task):
            yield find_method(task, name)
