"""Divide a text into parts: by a kind of division, by speaker, or into verse and prose."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from corpus.text.document import Text
from corpus.text.structure import CharacterSpan, Structure

SPEAKER, FORM = "speaker", "form"


@dataclass(frozen=True)
class Part:
    """The field names are stored in snapshots and bundles."""

    label: str  # such as "act 2, scene 1" or "Beatrice"
    keys: dict[str, str]  # for filters, such as {"act": "2", "scene": "1"}
    spans: list[CharacterSpan]  # character ranges, ordered and disjoint


def list_kinds(structure: Structure) -> list[str]:
    """Return the values of `kinds` by which `list_parts` can divide `structure`."""
    kinds = list(dict.fromkeys(division.kind for division in structure.divisions))
    has_speakers = any(speech.speakers for speech in structure.speeches)
    return kinds + [SPEAKER] * has_speakers + [FORM] * bool(structure)


def list_parts(structure: Structure, clean_text: str, kinds: Sequence[str]) -> list[Part]:
    """Return the non-empty intersections of the parts of each of `kinds` that `structure` has."""
    available_kinds = list_kinds(structure)
    kinds = [kind for kind in dict.fromkeys(kinds) if kind in available_kinds]
    # Scenes already distinguish the acts that contain them.
    outer_kinds = {
        outer.kind
        for kind in kinds
        for path in structure.list_paths(kind)
        for outer in path
        if outer.kind != kind
    }
    kinds = [kind for kind in kinds if kind not in outer_kinds] or kinds
    if not kinds:
        return []
    parts = _list_parts_of_kind(structure, clean_text, kinds[0])
    for kind in kinds[1:]:
        others = _list_parts_of_kind(structure, clean_text, kind)
        parts = [
            Part(f"{part.label}, {other.label}", part.keys | other.keys, spans)
            for part in parts
            for other in others
            if (spans := _intersect_spans(part.spans, other.spans))
        ]
    return [
        part
        for part in parts
        if any(any(map(str.isalpha, clean_text[start:stop])) for start, stop in part.spans)
    ]


def _list_parts_of_kind(structure: Structure, clean_text: str, kind: str) -> list[Part]:
    spans_by_label: dict[str, list[CharacterSpan]] = {}
    if kind == SPEAKER:
        for speech in structure.speeches:
            # Words that several characters speak together belong to none of them alone.
            if label := " and ".join(sorted(speech.speakers)):
                spans_by_label.setdefault(label, []).append((speech.start, speech.stop))
    elif kind == FORM:
        verse = [(line.start, line.stop) for line in structure.lines]
        headings = [(heading.start, heading.stop) for heading in structure.headings]
        offsets = [offset for span in merge_spans(verse + headings, clean_text) for offset in span]
        prose = zip([0, *offsets[1::2]], [*offsets[::2], len(clean_text)], strict=True)
        spans_by_label = {"verse": verse, "prose": [span for span in prose if span[0] < span[1]]}
    else:
        return [
            Part(
                label, {item.kind: item.number for item in path}, [(path[-1].start, path[-1].stop)]
            )
            for label, path in structure.label_divisions(kind).items()
        ]
    return [
        Part(label, {kind: label}, merge_spans(spans, clean_text))
        for label, spans in spans_by_label.items()
    ]


def merge_spans(spans: Iterable[CharacterSpan], clean_text: str = "") -> list[CharacterSpan]:
    """Sort `spans`, and merge those that overlap or that only whitespace separates."""
    merged: list[CharacterSpan] = []
    for start, stop in sorted(spans):
        if merged and (start <= merged[-1][1] or clean_text[merged[-1][1] : start].isspace()):
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return merged


def _intersect_spans(
    first: list[CharacterSpan], second: list[CharacterSpan]
) -> list[CharacterSpan]:
    intersections = []
    for start, stop in first:
        index = bisect_right(second, start, key=lambda span: span[1])
        while index < len(second) and second[index][0] < stop:
            intersections.append((max(start, second[index][0]), min(stop, second[index][1])))
            index += 1
    return intersections


def extract_parts(text: Text, parts: Sequence[Part]) -> list[Text]:
    """Return `parts` of `text` as texts that stay in its fold."""
    return [
        replace(
            excerpt,
            name=f"{text.name}: {part.label}",
            title=f"{part.label} ({text.title})",
            part=part.label,
            group=text.group or text.name,
            extra={**text.extra, **part.keys},
        )
        for part, excerpt in zip(parts, text.select_spans([p.spans for p in parts]), strict=True)
    ]
