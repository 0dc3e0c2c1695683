"""Build the `Structure` of a TEI text from the character ranges of its elements."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from corpus.text.readers.markup import Element, get_attribute, get_local_name
from corpus.text.structure import CharacterSpan, Division, Line, LineGroup, Range, Speech, Structure

type TextExtractor = Callable[[list[Element]], str]

_DIVISIONS = ("div", *(f"div{level}" for level in range(8)))
STRUCTURAL_ELEMENTS = frozenset((*_DIVISIONS, "lg", "l", "sp", "u", "head"))
_SYNONYMS = {
    "act": "acte akt aufzug acto atto actus",
    "scene": "scène szene auftritt escena scena scaena",
    "book": "livre buch libro liber",
    "chapter": "chapitre kapitel capítulo capitulo capitolo",
    "poem": "poème poeme gedicht poema poesia carmen",
    "letter": "lettre brief carta lettera epistle epistula",
}
_KINDS = {synonym: kind for kind, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
_EXIT = re.compile(r"\W*(exit|exeunt)\b(?!.*\bmanen?t\b)", re.IGNORECASE)
_ENTRANCE = re.compile(r"\W*enter\b", re.IGNORECASE)
_MAX_LABEL_LENGTH = 100


def build_structure(
    root: Element, spans: Mapping[Element, CharacterSpan], extract_text: TextExtractor
) -> Structure:
    """`spans` has the non-empty `STRUCTURAL_ELEMENTS` in document order."""

    def extract_label(elements: list[Element]) -> str:
        return extract_text(elements[:1])[:_MAX_LABEL_LENGTH]

    def select_elements(*names: str) -> list[Element]:
        return [element for element in spans if get_local_name(element) in names]

    names = _read_speaker_names(root, extract_label)
    speeches = {
        element: Speech(*spans[element], _get_speakers(element, names, extract_label))
        for element in select_elements("sp", "u")
    }
    group_indices = {element: index for index, element in enumerate(select_elements("lg"))}
    division_elements = [element for element in spans if _get_kind(element)]
    has_scenes = any(_get_kind(element) == "scene" for element in division_elements)
    divisions = []
    sibling_counts: Counter[tuple[Element | None, str]] = Counter()
    for element in division_elements:
        kind, ancestors = _get_kind(element), list(filter(_get_kind, element.iterancestors()))
        sibling_counts[key := (next(iter(ancestors), None), kind)] += 1
        number = element.get("n", "").strip()[:_MAX_LABEL_LENGTH] or str(sibling_counts[key])
        title = extract_label(element.findall("{*}head"))
        divisions.append(Division(*spans[element], kind, number, title, len(ancestors)))
        if kind == "act" and not has_scenes and not any(map(_get_kind, element)):
            divisions += _infer_scenes(element, divisions[-1], speeches)
    return Structure(
        tuple(divisions),
        tuple(
            LineGroup(*spans[group], *(group.get(name, "") for name in ("type", "met", "rhyme")))
            for group in group_indices
        ),
        tuple(_build_line(line, spans[line], group_indices) for line in select_elements("l")),
        tuple(speeches.values()),
        tuple(Range(*spans[element]) for element in select_elements("head")),
    )


def _get_kind(element: Element) -> str:
    """Return the kind of division that `element` is, or "" if it is none."""
    name, kind = get_local_name(element), element.get("type", "").strip().lower()
    if kind == "textpart":  # the convention of Perseus and EpiDoc
        kind = element.get("subtype", kind).strip().lower()
    kind = _KINDS.get(kind, kind)[:_MAX_LABEL_LENGTH]
    if name in _DIVISIONS:
        return kind or "section"
    is_poem = name == "lg" and kind in ("poem", "sonnet")
    return "poem" if is_poem and _get_kind(element.getparent()) != "poem" else ""


def _build_line(line: Element, span: CharacterSpan, group_indices: Mapping[Element, int]) -> Line:
    group = next(line.iterancestors("{*}lg"), None)
    labels = [rhyme.get("label", "") for rhyme in line.iter("{*}rhyme")]
    return Line(
        *span,
        group=group_indices.get(group),
        number=line.get("n", ""),
        part=line.get("part", "").replace("N", ""),
        met=line.get("met", ""),
        real=line.get("real", ""),
        rhyme=line.get("rhyme") or (labels[-1] if labels else ""),
    )


def _read_speaker_names(root: Element, extract_label: TextExtractor) -> dict[str, str]:
    """Return a unique name for the `xml:id` of each character."""
    names = {}
    for element in root.iter("{*}person", "{*}personGrp", "{*}role"):
        candidates = [*element.iterchildren("{*}persName", "{*}name"), element]
        if identifier := get_attribute(element, "id"):
            names[identifier] = extract_label(candidates) or identifier
    name_counts = Counter(names.values())
    return {
        key: f"{name} ({key})" if name_counts[name] > 1 else name for key, name in names.items()
    }


def _get_speakers(
    speech: Element, names: Mapping[str, str], extract_label: TextExtractor
) -> tuple[str, ...]:
    identifiers = [pointer.removeprefix("#") for pointer in speech.get("who", "").split()]
    if identifiers:
        return tuple(dict.fromkeys(names.get(key, key[:_MAX_LABEL_LENGTH]) for key in identifiers))
    label = extract_label(speech.findall("{*}speaker")).strip(" .:,").title()
    return (label,) if label else ()


def _infer_scenes(
    element: Element, act: Division, speeches: Mapping[Element, Speech]
) -> Iterator[Division]:
    """Divide an act of an English play wherever the stage is cleared.

    That is where an entrance directly follows an exit, and nobody speaks on both sides of it.
    """
    # The speeches from each entrance to the next, and whether an exit precedes the entrance.
    segments: list[tuple[bool, list[Speech]]] = [(False, [])]
    follows_exit = False
    for child in element.iter("{*}stage", "{*}sp", "{*}l", "{*}p"):
        if get_local_name(child) != "stage":
            follows_exit = False
            if child in speeches:
                segments[-1][1].append(speeches[child])
        elif _EXIT.match(direction := "".join(child.itertext())):
            follows_exit = True
        elif _ENTRANCE.match(direction) and segments[-1][1]:
            segments.append((follows_exit, []))
    if len(segments) == 1:
        return
    starts, stops = [act.start], []
    for (_, before), (is_after_exit, after) in pairwise(segments):
        speakers = {name for speech in before for name in speech.speakers}
        if is_after_exit and after and all(speakers.isdisjoint(item.speakers) for item in after):
            starts.append(after[0].start)
            stops.append(before[-1].stop)
    scene = replace(act, kind="scene", title="", depth=act.depth + 1, is_inferred=True)
    for number, (start, stop) in enumerate(zip(starts, [*stops, act.stop], strict=True), 1):
        yield replace(scene, start=start, stop=stop, number=str(number))
