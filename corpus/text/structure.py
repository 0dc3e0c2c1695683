"""The divisions, verse lines and speeches of a text, as character ranges of its clean text.

The field names are stored in text versions and bundles.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from itertools import accumulate

lazy from pydantic import TypeAdapter

from corpus.text.codec import pack_bytes, unpack_bytes

type CharacterSpan = tuple[int, int]
SPAN_SEPARATOR = "\n\n"


@dataclass(frozen=True)
class Range:
    """The characters `text[start:stop]`."""

    start: int
    stop: int


@dataclass(frozen=True)
class Division(Range):
    kind: str  # in lower case: book, chapter, act, scene, poem, letter or the edition's own term
    number: str  # the edition's, else the position among the siblings of this kind
    title: str = ""
    depth: int = 0  # the number of enclosing divisions
    is_inferred: bool = False  # a scene that the edition does not mark


@dataclass(frozen=True)
class LineGroup(Range):
    """A stanza or another TEI <lg>."""

    kind: str = ""
    met: str = ""
    rhyme: str = ""  # the rhyme scheme


@dataclass(frozen=True)
class Line(Range):
    """A verse line. `met`, `real` and `rhyme` are in the edition's notation."""

    group: int | None = None  # the index of the innermost group in `Structure.groups`
    number: str = ""
    part: str = ""  # I, M or F: the initial, a medial or the final part of a shared line
    met: str = ""  # the metre that the line itself declares; see also `LineGroup.met`
    real: str = ""  # the realised stresses
    rhyme: str = ""  # the line's `rhyme`, else the label of its last <rhyme>


@dataclass(frozen=True)
class Speech(Range):
    speakers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Structure:
    """Each tuple is in document order. A division precedes those that it contains."""

    divisions: tuple[Division, ...] = ()
    groups: tuple[LineGroup, ...] = ()
    lines: tuple[Line, ...] = ()
    speeches: tuple[Speech, ...] = ()
    headings: tuple[Range, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.divisions or self.lines or self.speeches)

    @cached_property
    def _bounds(self) -> dict[str, tuple[list[int], list[int]]]:
        """For each field, the running maximum of the stops and the remaining minimum of the starts.

        Both ascend even where ranges nest, so bisection finds the items near a span.
        """
        bounds = {}
        for field in fields(self):
            items = getattr(self, field.name)
            min_starts = list(accumulate((item.start for item in reversed(items)), min))[::-1]
            bounds[field.name] = list(accumulate((item.stop for item in items), max)), min_starts
        return bounds

    def list_paths(self, kind: str) -> list[tuple[Division, ...]]:
        """Return each innermost division of `kind`, preceded by those that enclose it."""
        paths: list[tuple[Division, ...]] = []
        path: tuple[Division, ...] = ()
        for division in self.divisions:
            path = (*path[: division.depth], division)
            if division.kind == kind:
                if paths and path[: len(paths[-1])] == paths[-1]:
                    paths.pop()
                paths.append(path)
        return paths

    def label_divisions(self, kind: str) -> dict[str, tuple[Division, ...]]:
        """Return `list_paths(kind)` by unique label, such as "act 2, scene 1"."""
        paths = self.list_paths(kind)
        # An outer division that contains all of them, such as the play, distinguishes nothing.
        start_index = int(len({path[0] for path in paths}) == 1 and len(paths[0]) > 1)
        label_counts: Counter[str] = Counter()
        labelled = {}
        for path in paths:
            label = ", ".join(f"{item.kind} {item.number}" for item in path[start_index:])
            label += " (inferred)" * path[-1].is_inferred
            label_counts[label] += 1
            labelled[f"{label} [{count}]" if (count := label_counts[label]) > 1 else label] = path
        return labelled

    def select_spans(self, spans: Sequence[CharacterSpan]) -> Structure:
        """Return the structure of the ordered, disjoint `spans` joined by `SPAN_SEPARATOR`."""
        if not spans:
            return NO_STRUCTURE
        lengths = (stop - start + len(SPAN_SEPARATOR) for start, stop in spans)
        offsets, stops = [0, *accumulate(lengths)], [stop for _, stop in spans]
        starts = [start for start, _ in spans]

        def clip_ranges[Item: Range](items: Sequence[Item], name: str) -> dict[int, Item]:
            clipped, (max_stops, min_starts) = {}, self._bounds[name]
            start_index = bisect_right(max_stops, starts[0])
            for index in range(start_index, bisect_left(min_starts, stops[-1])):
                item = items[index]
                first = bisect_right(stops, item.start)
                last = bisect_right(starts, item.stop - 1) - 1
                if first <= last:
                    start = offsets[first] + max(item.start - starts[first], 0)
                    stop = offsets[last] + min(item.stop, stops[last]) - starts[last]
                    clipped[index] = replace(item, start=start, stop=stop)
            return clipped

        groups = clip_ranges(self.groups, "groups")
        group_indices: dict[int | None, int] = {old: new for new, old in enumerate(groups)}
        lines = clip_ranges(self.lines, "lines").values()
        return Structure(
            tuple(clip_ranges(self.divisions, "divisions").values()),
            tuple(groups.values()),
            tuple(replace(line, group=group_indices.get(line.group)) for line in lines),
            tuple(clip_ranges(self.speeches, "speeches").values()),
            tuple(clip_ranges(self.headings, "headings").values()),
        )

    def validate_ranges(self, character_count: int) -> None:
        """Raise ValueError unless all offsets and group indices are in range."""
        ranges = (item for field in fields(self) for item in getattr(self, field.name))
        if not all(0 <= item.start < item.stop <= character_count for item in ranges) or not all(
            line.group is None or 0 <= line.group < len(self.groups) for line in self.lines
        ):
            raise ValueError("the structure of a text has an offset or index out of range")


NO_STRUCTURE = Structure()


def concatenate_structures(structures: Sequence[Structure], lengths: Sequence[int]) -> Structure:
    """Return the structure of texts with `lengths` characters, joined by `SPAN_SEPARATOR`."""
    columns: dict[str, list[Range]] = {field.name: [] for field in fields(Structure)}
    offset = 0
    for structure, length in zip(structures, lengths, strict=True):
        group_count = len(columns["groups"])
        for name, column in columns.items():
            for item in getattr(structure, name):
                if isinstance(item, Line) and item.group is not None:
                    item = replace(item, group=item.group + group_count)
                column.append(replace(item, start=item.start + offset, stop=item.stop + offset))
        offset += length + len(SPAN_SEPARATOR)
    return Structure(*map(tuple, columns.values()))  # type: ignore[arg-type]


@cache
def _get_adapter() -> TypeAdapter[Structure]:
    return TypeAdapter(Structure)


def encode_structure(structure: Structure) -> bytes:
    return _get_adapter().dump_json(structure, exclude_defaults=True)


def decode_structure(data: bytes) -> Structure:
    return _get_adapter().validate_json(data)


def pack_structure(structure: Structure) -> bytes | None:
    return pack_bytes(encode_structure(structure)) if structure else None


def unpack_structure(packed: bytes | None) -> Structure:
    return NO_STRUCTURE if packed is None else decode_structure(unpack_bytes(packed))
