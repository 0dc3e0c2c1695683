"""The file formats of the R package stylo: its configuration, tables, word and edge lists."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.core.distances import DISTANCES
from analysis.core.method import find_method
from corpus.text.errors import InputError
from corpus.text.words import WordRule
lazy from corpus.text.ingest.sheets import escape_cell

type Edge = tuple[int, int, int]  # two text indices and a weight

_ASSIGNMENT = re.compile(r"""([A-Za-z][\w.]*)\s*(?:=|<-)\s*("[^"]*"|'[^']*'|[^#"']*?)\s*(?:#.*)?""")
_ANALYSES = {
    "CA": "cluster",
    "BCT": "consensus",
    "PCR": "pca",
    "PCV": "pca",
    "MDS": "mds",
    "tSNE": "tsne",
}
_CLASSIFIERS = {name: name for name in ("delta", "knn", "nsc", "svm")} | {
    "naivebayes": "naive_bayes"
}
_CONTRASTS = {"craig.zeta": "craig", "eder.zeta": "eder", "mann.whitney": "mann_whitney"}
_SAMPLINGS = {"no.sampling": "whole", "normal.sampling": "consecutive", "random.sampling": "random"}
_LINKAGES = {"ward.D": "ward", "ward.D2": "ward2"}
_STYLO_NAMES = {"burrows": "delta", "eder_simple": "simple", "cosine_delta": "wurzburg"}
_DISTANCES = {
    **{prefix + _STYLO_NAMES.get(n, n): n for prefix in ("", "dist.") for n in DISTANCES},
    # Older versions wrote codes.
    **{"CD": "burrows", "AL": "argamon", "ED": "eder", "ES": "eder_simple"},
    **{"MH": "manhattan", "CB": "canberra", "EU": "euclidean"},
}
_SETTING_NAMES = {
    "ngram.size": "ngram",
    "preserve.case": "keep_case",
    "start.at": "start_rank",
    "delete.pronouns": "remove_pronouns",
    "sample.size": "sample_size",
    "number.of.samples": "samples",
}
_METHOD_SETTING_NAMES = {
    "consensus": {"consensus.strength": "strength"},
    "zeta": {"text.slice.length": "slice_words", "zeta.filter.threshold": "threshold"},
    "knn": {"k.value": "neighbours"},
    "svm": {"svm.cost": "cost"},
}
_DEFAULTS = {"mfw.min": 100, "mfw.incr": 100, "culling.min": 0, "culling.incr": 20}
_DISPLAY_SETTING = re.compile(
    r"(display|write|plot|save|dump|dendrogram|pca\.visual|text\.id|colors|titles|label|add\.to"
    r"|use\.color|identify|visualization|custom\.graph)\b"
)
_IMPORT_ADVICE = "Wordprint settles this for each file when it is imported."
_ADVICE = {
    "corpus.format": _IMPORT_ADVICE,
    "encoding": _IMPORT_ADVICE,
    "use.existing.wordlist": "Give the words of wordlist.txt as word_list.",
    "use.existing.freq.tables": "Import table_with_frequencies.txt as a corpus.",
    "use.custom.list.of.files": "Narrow the works by their catalogue fields.",
    "mfw.list.cutoff": "Wordprint never cuts the list before culling.",
    "culling.of.all.samples": "Wordprint culls on the known works only.",
    "z.scores.of.all.samples": "Wordprint scales on the known works only.",
    "reference.wordlist.of.all.samples": "Wordprint ranks words on the known works only.",
}


@dataclass(frozen=True)
class StyloConfig:
    task: str
    method: str
    settings: dict[str, Any]
    rule: WordRule
    ignored: list[str]  # a message for each setting that has no equivalent


def read_config(text: str) -> StyloConfig:
    """Convert a stylo configuration to the closest experiment, with stylo's defaults."""
    raw_values = dict(_parse_assignments(text))
    if not raw_values.keys() & {
        "analysis.type",
        "classification.method",
        "oppose.method",
        "mfw.min",
    }:
        raise InputError(
            "This file contains no stylo settings. Use the stylo_config.txt, "
            "classify_config.txt or oppose_config.txt from stylo's working directory.",
            code="invalid_stylo_config",
        )
    task, method, settings = _pop_method(raw_values)
    parameters = find_method(task, method).parameters
    fields = parameters.model_fields
    ignored: list[str] = []
    rule = _pop_word_rule(raw_values, ignored)
    settings["family"] = _pop_choice(
        raw_values, "analyzed.features", "w", {"w": "words", "c": "characters"}
    )
    if method != "zeta":
        settings |= _pop_feature_range(raw_values, method, ignored)
        settings["sampling"] = _pop_choice(raw_values, "sampling", "no.sampling", _SAMPLINGS)
        settings["sample_size"] = 10_000
    if "distance" in fields:
        settings["distance"] = _pop_choice(raw_values, "distance.measure", "delta", _DISTANCES)
    if "linkage" in fields and (linkage := raw_values.pop("linkage", None)):
        settings["linkage"] = _LINKAGES.get(linkage, linkage)
    for stylo_name, setting_name in (
        _SETTING_NAMES | _METHOD_SETTING_NAMES.get(method, {})
    ).items():
        if stylo_name in raw_values and setting_name in fields:
            settings[setting_name] = raw_values.pop(stylo_name)
    if method == "zeta":
        ignored.append("The file does not name the two groups. Give them as primary and secondary.")
    parameters.parse_values(settings)
    return StyloConfig(
        task, method, settings, rule, ignored + _describe_unsupported(raw_values, method)
    )


def _parse_assignments(text: str) -> Iterator[tuple[str, Any]]:
    for line_number, line in enumerate(map(str.strip, text.removeprefix("\ufeff").splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if not (match := _ASSIGNMENT.fullmatch(line)):
            raise InputError(
                f"Line {line_number} of the stylo configuration, {line[:60]!r}, is not "
                "name = value. Correct the line, or save the file again from stylo.",
                code="invalid_stylo_config",
            )
        name, value = match.groups()
        if value in ("TRUE", "T", "FALSE", "F"):
            yield name, value.startswith("T")
        elif re.fullmatch(r"-?\d*\.?\d+(e[+-]?\d\d?)?", value):
            yield name, int(float(value)) if float(value).is_integer() else float(value)
        else:
            yield name, value.strip("\"'")


def _pop_choice[Value](
    raw_values: dict[str, Any], name: str, default: str, choices: Mapping[str, Value]
) -> Value:
    """Pop and translate the setting `name`. A fallback for unknown values would alter results."""
    value = raw_values.pop(name, default)
    if value not in choices:
        raise InputError(
            f"stylo's {name} = {value!r} has no equivalent. Change it to one of "
            f"{', '.join(choices)}.",
            code="invalid_setting",
        )
    return choices[value]


def _pop_method(raw_values: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
    if "oppose.method" in raw_values:
        return (
            "explore",
            "zeta",
            {"measure": _pop_choice(raw_values, "oppose.method", "", _CONTRASTS)},
        )
    if "classification.method" in raw_values and "analysis.type" not in raw_values:
        return "attribute", _pop_choice(raw_values, "classification.method", "", _CLASSIFIERS), {}
    settings = {"matrix": "covariance"} if raw_values.get("analysis.type") == "PCV" else {}
    return "explore", _pop_choice(raw_values, "analysis.type", "CA", _ANALYSES), settings


def _pop_word_rule(raw_values: dict[str, Any], ignored: list[str]) -> WordRule:
    language = raw_values.pop("corpus.lang", "English.all")
    if language == "Latin.corr":
        ignored.append('corpus.lang = "Latin.corr" merges i and j here, as well as u and v.')
    return WordRule(
        language not in ("English.all", "English.contr"),
        language == "English.all",
        normalise_spelling=language == "Latin.corr",
    )


def _pop_feature_range(
    raw_values: dict[str, Any], method: str, ignored: list[str]
) -> dict[str, Any]:
    min_features, max_features, feature_step = _pop_range(raw_values, "mfw")
    min_culling, max_culling, culling_step = _pop_range(raw_values, "culling")
    cutoff, start = raw_values.get("mfw.list.cutoff"), raw_values.get("start.at", 1)
    if (
        isinstance(cutoff, int)
        and isinstance(start, int)
        and not max_culling
        and start + max_features <= cutoff + 1
    ):
        del raw_values["mfw.list.cutoff"]  # it has no effect
    if method == "consensus":
        return {
            **{
                "features_from": min_features,
                "features": max_features,
                "features_step": feature_step,
            },
            **{"culling": min_culling, "culling_to": max_culling, "culling_step": culling_step},
        }
    for name, first, last in (
        ("mfw", min_features, max_features),
        ("culling", min_culling, max_culling),
    ):
        if first != last:
            ignored.append(
                f"{name}.min = {first} has no equivalent: one run of {method} takes one value, "
                f"and this takes stylo's last, {last}."
            )
    return {"features": max_features, "culling": max_culling}


def _pop_range(raw_values: dict[str, Any], name: str) -> tuple[int, int, int]:
    """Return the first value, the last value that the step reaches, and the step."""
    first = raw_values.pop(f"{name}.min", _DEFAULTS[f"{name}.min"])
    last = raw_values.pop(f"{name}.max", first)
    step = raw_values.pop(f"{name}.incr", 0) or _DEFAULTS[f"{name}.incr"]
    if any(isinstance(value, str) or value < 0 for value in (first, last, step)):
        raise InputError(
            f"stylo's {name}.min, .max and .incr must be non-negative numbers, "
            f"not {first!r}, {last!r} and {step!r}. Correct them.",
            code="invalid_setting",
        )
    first, last, step = round(first), round(last), max(round(step), 1)
    return first, first + max(last - first, 0) // step * step, step


def _describe_unsupported(remaining: dict[str, Any], method: str) -> list[str]:
    """Describe the `remaining` settings, except disabled flags and those of other methods."""
    irrelevant = {"consensus.strength", "distance.measure", "linkage"}
    if method != "knn":
        irrelevant |= {"k.value", "l.value"}
    names = [
        name
        for name, value in remaining.items()
        if value is not False and name not in irrelevant and (method == "svm" or "svm." not in name)
    ]
    messages = [
        f"{name} = {'TRUE' if remaining[name] is True else remaining[name]} has no equivalent. "
        f"{_ADVICE.get(name, '')}".rstrip()
        for name in names
        if not _DISPLAY_SETTING.match(name)
    ]
    if display_names := [name for name in names if _DISPLAY_SETTING.match(name)]:
        messages.append(
            "The settings for plots and saved files have no equivalent: "
            f"{', '.join(display_names)}. "
            "Charts and files are downloaded from the run's page."
        )
    return messages


def format_text_names(names: Sequence[str]) -> list[str]:
    """Remove ".txt" from `names`, as stylo does, unless that creates duplicates."""
    stems = [name.replace(".txt #", "_").removesuffix(".txt") for name in names]
    return stems if len(set(stems)) == len(stems) else list(names)


def format_feature_names(labels: Sequence[str], family: str) -> list[str]:
    """stylo writes ^ for an apostrophe, and a space between the characters of an n-gram."""
    spaced = map(" ".join, labels) if family == "characters" else labels
    return [label.replace("'", "^") for label in spaced]


def write_table(rows: Sequence[str], columns: Sequence[str], values: np.ndarray) -> str:
    """Format `values` like R's write.table: the header has no field for the row names."""
    row_format = " %.15g" * len(columns)
    lines = (
        _quote_name(name) + row_format % tuple(row)
        for name, row in zip(rows, values.tolist(), strict=True)
    )
    return "\n".join([" ".join(map(_quote_name, columns)), *lines, ""])


def _quote_name(name: str) -> str:
    escaped = " ".join(name.splitlines()).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def write_word_list(features: Sequence[str]) -> str:
    heading = "# The features of a Wordprint run, commonest first. A line after # is ignored."
    return "\n".join([heading, "", *features, ""])


def write_edges(names: Sequence[str], edges: Iterable[Edge]) -> str:
    """Format `edges` as CSV. Like stylo, list each undirected edge in both directions."""
    cells = [escape_cell(name) for name in names]
    directed_edges = sorted(
        edge for a, b, weight in edges for edge in ((a, b, weight), (b, a, weight))
    )
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["Source", "Target", "Weight", "Type"])
    writer.writerows([cells[a], cells[b], weight, "undirected"] for a, b, weight in directed_edges)
    return file.getvalue()
