"""Parse XML safely, and flatten an element tree into paragraphs and lines."""

import re
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass
from html.entities import html5
from itertools import accumulate

import regex
from lxml import etree

from corpus.text.errors import InputError
from corpus.text.readers.base import BOUNDARY, LINE_END_HYPHEN, clean_text, dehyphenate_text
from corpus.text.structure import CharacterSpan

type Element = etree._Element

# Control characters, which XML cannot contain, mark breaks until whitespace is normalised.
_PARAGRAPH, _LINE, _JOIN, _WRAP, _TOKEN, _GAP = map(chr, range(1, 7))
_HYPHEN = "[-\u00ad\u2010\u2e17¬]"
# A letter of a script that separates words with spaces.
_LETTER = r"[[\p{L}\p{M}]--[\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}]]"
_DAMAGED_WORD = regex.compile(rf"(?V1)(?<!{_LETTER}){_LETTER}*+{_GAP}(?:{_LETTER}|{_GAP})*")


@dataclass(frozen=True)
class Role:
    """How an element contributes to the text."""

    separator: str = ""  # inserted before and after the element
    is_visible: bool = True
    removal_name: str = ""  # the element's name in the list of removed content
    has_direct_text: bool = True  # False if only child elements contain text
    is_preformatted: bool = False


INLINE = Role()
BLOCK = Role(_PARAGRAPH)
PREFORMATTED = Role(_PARAGRAPH, is_preformatted=True)
LINE = Role(_LINE)
SPACE = Role(" ")
JOIN = Role(_JOIN)
# Typographic breaks: a hyphen before one continues the word.
LINE_WRAP = Role(_WRAP + _LINE)
PAGE_WRAP = Role(_WRAP + " ")
TOKEN = Role(_TOKEN)  # separated by a space from an adjacent token
MISSING_LETTERS = Role(_GAP, is_visible=False)  # the word that contains it is removed
WRAPPER = Role(has_direct_text=False)
HIDDEN = Role(is_visible=False)


def create_removal_role(noun: str, separator: str = " ") -> Role:
    return Role(separator, is_visible=False, removal_name=noun)


class _EmptyResolver(etree.Resolver):
    """With `collect_ids=False`, libxml2 requests the external DTD even if `load_dtd` is off."""

    def resolve(self, url: str, public_id: str, context: object) -> object:
        return self.resolve_string("", context)


def parse_xml(data: bytes, encoding: str = "") -> Element:
    """Parse `data` without loading a DTD or an external entity."""
    if b"<!DOCTYPE" in data[:2000]:
        data = _expand_html_entities(data)
    try:
        parser = etree.XMLParser(
            resolve_entities="internal",
            no_network=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
            encoding=encoding or None,
        )
        parser.resolvers.add(_EmptyResolver())
        return etree.fromstring(data, parser)
    except LookupError:
        raise InputError(
            f"there is no encoding “{encoding}”. Try utf-8 or cp1252.", code="unknown_encoding"
        ) from None
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$", "", error.msg)
        raise InputError(
            f"malformed XML at line {error.lineno}: {cause}. Correct it in an XML editor.",
            code="malformed_xml",
        ) from None


def _expand_html_entities(data: bytes) -> bytes:
    """Expand HTML entities such as `&eacute;`, which the unloaded DTD would have defined."""
    declared = set(re.findall(rb"<!ENTITY\s+(\w+)", data))

    def expand_entity(entity: re.Match[bytes]) -> bytes:
        characters = None if entity[1] in declared else html5.get(f"{entity[1].decode()};")
        return (
            b"".join(b"&#%d;" % ord(character) for character in characters)
            if characters
            else entity[0]
        )

    return re.sub(rb"&(\w+);", expand_entity, data)


def get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def get_attribute(element: Element, name: str) -> str:
    """Return the value of the attribute `name` in any namespace, or ""."""
    return next((value for key, value in element.items() if re.split("[}:]", key)[-1] == name), "")


def flatten_tree(root: Element, get_role: Callable[[Element], Role], removals: Counter[str]) -> str:
    """Return the text under `root`, and count the removed elements in `removals`."""
    return _flatten_marked(root, get_role, removals, ())[0]


def flatten_with_spans(
    root: Element,
    get_role: Callable[[Element], Role],
    removals: Counter[str],
    names: Container[str],
) -> tuple[str, dict[Element, CharacterSpan]]:
    """Return the clean text, and the range of each non-empty block or line named in `names`."""
    marked_text, boundaries = _flatten_marked(root, get_role, removals, names)
    pieces = clean_text(marked_text).split(BOUNDARY)
    text = "".join(pieces)
    indent, text = len(text) - len(text.lstrip()), text.strip()
    offsets: dict[Element, list[int]] = {}
    for element, offset in zip(boundaries, accumulate(map(len, pieces[:-1])), strict=True):
        offsets.setdefault(element, []).append(min(max(offset - indent, 0), len(text)))
    spans = {}
    for element, (start, stop) in offsets.items():
        while stop > start and text[stop - 1].isspace():
            stop -= 1
        if stop > start:
            spans[element] = start, stop
    return text, spans


def _flatten_marked(
    root: Element,
    get_role: Callable[[Element], Role],
    removals: Counter[str],
    names: Container[str],
) -> tuple[str, list[Element]]:
    """Return the text with a `BOUNDARY` around each element in `names`, and each one's element."""
    boundaries: list[Element] = []
    fragments: list[str] = []
    roles = [HIDDEN]
    preformatted_depth = 0

    def append_text(text: str | None) -> None:
        if text and roles[-1].is_visible and roles[-1].has_direct_text:
            fragments.append(
                re.sub(r"\n\s*\n", _PARAGRAPH, text).replace("\n", _LINE)
                if preformatted_depth
                else text
            )

    def append_separator(element: Element, role: Role) -> None:
        fragments.append(role.separator)
        if role.separator in (_PARAGRAPH, _LINE) and get_local_name(element) in names:
            fragments.append(BOUNDARY)
            boundaries.append(element)

    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        if event == "start":
            role = get_role(element)
            roles.append(role)
            preformatted_depth += role.is_preformatted
            append_separator(element, role)
            append_text(element.text)
            if not role.is_visible:
                walker.skip_subtree()
            if role.removal_name:
                removals[role.removal_name] += 1
        else:
            role = roles.pop()
            preformatted_depth -= role.is_preformatted
            append_separator(element, role)
            append_text(element.tail)
    return _resolve_markers("".join(fragments), removals), boundaries


def _resolve_markers(text: str, removals: Counter[str]) -> str:
    text = re.sub(f"{_TOKEN}{{2,}}", " ", text).replace(_TOKEN, "")
    text = re.sub(r"[ \t\r\n]+", " ", text)
    wraps = f"(?:{_WRAP}{_LINE}?|[ {_JOIN}])*"
    if _JOIN in text:
        text = re.sub(f"{_HYPHEN}? ?{_JOIN}{wraps}", "", text)
    if _WRAP in text:
        text = regex.sub(
            rf"(?<=[\w{_GAP}]){_HYPHEN} ?{_WRAP}{_LINE}?{wraps}", LINE_END_HYPHEN, text
        )
        text = dehyphenate_text(text, removals).replace(_WRAP, "")
    if _GAP in text:
        text, count = _DAMAGED_WORD.subn(" ", text)
        removals["damaged word"] += count
    text = re.sub("  +", " ", text)
    breaks = f" ?[{_PARAGRAPH}{_LINE}][ {_PARAGRAPH}{_LINE}{BOUNDARY}]*"

    def format_break(run: re.Match[str]) -> str:
        return ("\n\n" if _PARAGRAPH in run[0] else "\n") + BOUNDARY * run[0].count(BOUNDARY)

    return re.sub(breaks, format_break, text).strip()
