"""Descriptions of a method's settings, derived from its schema for forms and the reference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from analysis.core.method import Method, Task


@dataclass(frozen=True)
class Setting:
    name: str
    kind: str  # a JSON Schema type
    description: str
    default: Any
    choices: list[Any]  # of the value, or of a list's items
    optional: bool
    min_value: float | None
    max_value: float | None


def list_settings(method: Method) -> list[Setting]:
    """Return the settings of `method`, the main ones first."""
    properties = method.parameters.model_json_schema()["properties"]
    defaults = method.parameters.parse_values({}).model_dump(mode="json")
    settings = []
    for name in dict.fromkeys([*method.main, *properties]):
        variants = properties[name].get("anyOf", [properties[name]])
        schema = variants[0]
        settings.append(
            Setting(
                name=name,
                kind=schema.get("type", "string"),
                description=properties[name].get("description", ""),
                default=defaults[name],
                choices=[
                    choice
                    for variant in variants
                    for choice in variant.get("items", variant).get("enum", [])
                ],
                optional={"type": "null"} in variants,
                min_value=schema.get("minimum", schema.get("exclusiveMinimum")),
                max_value=schema.get("maximum", schema.get("exclusiveMaximum")),
            )
        )
    return settings


def format_setting(value: Any) -> str:
    """Format `value` in the syntax of `--set`."""
    if isinstance(value, list):
        return ", ".join(map(format_setting, value))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {format_setting(item)}" for key, item in value.items())
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


class MethodData(TypedDict):
    task: Task
    name: str
    title: str
    description: str
    caveats: list[str]
    citations: list[str]
    parameters: dict[str, Any]
    """A JSON Schema of its settings."""


def serialize_method(method: Method) -> MethodData:
    return {
        "task": cast(Task, method.task),
        "name": method.name,
        "title": method.title,
        "description": method.description,
        "caveats": list(method.caveats),
        "citations": list(method.citations),
        "parameters": method.parameters.model_json_schema(),
    }


def format_reference(methods: list[Method]) -> Iterator[str]:
    """Yield the reference as Markdown. A setting shared with an earlier method is only named."""
    documented = set()
    for method in methods:
        yield f"## {method.task} --method {method.name}\n"
        yield f"**{method.title}.** {method.description}\n"
        new_settings: list[Setting] = []
        shared_settings: list[Setting] = []
        for setting in list_settings(method):
            key = setting.name, setting.description, format_setting(setting.choices)
            (shared_settings if key in documented else new_settings).append(setting)
            documented.add(key)
        if new_settings:
            yield "| Setting | Default | Meaning |\n|---|---|---|"
            for setting in new_settings:
                choices = f" Values: {format_setting(setting.choices)}." * bool(
                    setting.choices and "\n" not in setting.description
                )
                meaning = setting.description.replace("\n", "<br>") + choices
                yield f"| `{setting.name}` | {format_setting(setting.default)} | {meaning} |"
            yield ""
        if shared_settings:
            labels = (
                f"`{setting.name}`"
                + f" ({format_setting(setting.default)})" * bool(format_setting(setting.default))
                for setting in shared_settings
            )
            yield f"Settings as above: {', '.join(labels)}.\n"
        yield from (f"{caveat}\n" for caveat in method.caveats)
        if method.citations:
            yield f"Sources: {' '.join(method.citations)}\n"
