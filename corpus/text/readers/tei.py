"""Read a TEI document's text, and the metadata in its header."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from lxml import etree

from corpus.text.errors import InputError
from corpus.text.metadata import (
    EMPTY_DESCRIPTION,
    UNSTATED,
    Description,
    ImportOptions,
    clean_header_name,
    collapse_whitespace,
    describe_from_header,
    fill_missing_fields,
)
from corpus.text.readers import html, markup
from corpus.text.readers.base import ReaderResult, build_settings, describe_removals
from corpus.text.readers.markup import Element, Role, get_attribute, get_local_name
from corpus.text.readers.tei_structure import STRUCTURAL_ELEMENTS, build_structure

_BLOCKS = "p ab div head lg sp list table row opener closer trailer epigraph argument postscript u"
_LINES = "l item label salute signed dateline byline addrLine"
_DELETION = markup.create_removal_role("deletion", "")
_ROLES = {
    **dict.fromkeys(_BLOCKS.split(), markup.BLOCK),
    **dict.fromkeys(_LINES.split(), markup.LINE),
    **dict.fromkeys(("cell", "space", "s", "bibl"), markup.SPACE),
    **dict.fromkeys(("choice", "subst", "app", "rdgGrp"), markup.WRAPPER),
    **dict.fromkeys(("figDesc", "desc", "index", "interp", "fs", "metamark"), markup.HIDDEN),
    **dict.fromkeys(("rt", "ana"), markup.HIDDEN),  # ruby glosses, and TXM's annotation
    "fw": markup.create_removal_role("running head"),
    "surplus": _DELETION,
    "castList": markup.create_removal_role("cast list"),
    "front": markup.create_removal_role("front section"),
    "back": markup.create_removal_role("back section"),
}
# Element name to the `ImportOptions.keep` value that retains it, and its name if removed.
_OPTIONAL = {
    "note": ("notes", "note"),
    "speaker": ("speakers", "speaker label"),
    "stage": ("stage", "stage direction"),
}
_PREFERRED = ("corr", "reg", "expan", "lem")
_FIRST_EDITION = re.compile(r"first.?edition|edition.?first|original.?source", re.IGNORECASE)
_CAST_DIVISION = re.compile(
    r"cast.?(list)?|dramatis.?personae|characters|(liste.*)?(personnages|acteurs)|personen",
    re.IGNORECASE,
)
# The Wikidata items with which DraCor classifies plays.
_GENRES = {"Q40831": "Comedy", "Q80930": "Tragedy", "Q192881": "Tragicomedy"}
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"


def split_corpus(data: bytes, encoding: str) -> Iterator[tuple[str, bytes, Description]]:
    """Yield the name, XML and inherited metadata of each document, if `data` has several."""
    if b"teiCorpus" not in data[:100_000].replace(b"\0", b""):
        return
    root = markup.parse_xml(data, encoding)
    documents = root.findall(".//{*}TEI")
    if len(documents) < 2:
        return
    _reject_document_includes(root)
    headers: dict[Element, Description] = {}
    for corpus in root.iter("{*}teiCorpus"):
        header = next(corpus.iterchildren("{*}teiHeader"), etree.Element("teiHeader"))
        description = replace(_parse_header(header, corpus), title="")
        # A collection's list of authors does not say who wrote each document.
        if len(description.claims) > 1:
            description = replace(description, claims=(), status=UNSTATED)
        outer = headers.get(corpus.getparent(), EMPTY_DESCRIPTION)
        headers[corpus] = fill_missing_fields(description, outer)
    for number, document in enumerate(documents, 1):
        yield (
            get_attribute(document, "id") or f"text {number}",
            etree.tostring(document, encoding="utf-8", with_tail=False),
            headers.get(document.getparent(), EMPTY_DESCRIPTION),
        )


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    root = markup.parse_xml(data, options.encoding)
    if get_local_name(root) == "html":
        return html.read_document(data, options)
    if len(root.findall(".//{*}TEI")) > 1:
        raise InputError(
            "the file contains several TEI documents. Save each as a separate file.",
            code="invalid_file",
        )
    _reject_document_includes(root)
    text = next(root.iter("{*}text"), None)
    if text is None or not get_local_name(root).lower().startswith("tei"):
        raise InputError(
            f"<{get_local_name(root)}> is not a TEI document with a <text>. "
            "Save it as TEI or plain text.",
            code="invalid_file",
        )
    removals: Counter[str] = Counter()
    _remove_deleted_spans(text, removals)
    scenes = {speech.getparent() for speech in text.iter("{*}sp")}
    get_role = partial(_get_role, keep=options.keep, scenes=scenes)
    body, spans = markup.flatten_with_spans(text, get_role, removals, STRUCTURAL_ELEMENTS)
    encoding = (options.encoding or root.getroottree().docinfo.encoding or "utf-8").lower()
    settings = build_settings("TEI", options, encoding=encoding)
    header, structure = _parse_header(root, text), build_structure(root, spans, _extract_text)
    return ReaderResult(body, settings, header, describe_removals(removals), structure=structure)


def _create_include_error(include: Element) -> InputError:
    return InputError(
        f"line {include.sourceline} includes {include.get('href', 'another element')} by XInclude, "
        "which is not resolved. Merge the files first, for example with `xmllint --xinclude`.",
        code="unresolved_include",
    )


def _reject_document_includes(root: Element) -> None:
    """Reject an XInclude of a whole header, text or document. `_get_role` checks the text."""
    for include in root.iter(_INCLUDE):
        if include is not root and get_local_name(include.getparent()) in ("TEI", "teiCorpus"):
            raise _create_include_error(include)


def _remove_deleted_spans(text: Element, removals: Counter[str]) -> None:
    """Clear the text from each <delSpan> to the end of the element that its `spanTo` names."""
    if text.find(".//{*}delSpan") is None:
        return
    open_targets: set[str] = set()
    for event, element in etree.iterwalk(text, events=("start", "end")):
        if event == "end":
            open_targets -= {get_attribute(element, "id")} - {""}
        elif get_local_name(element) == "delSpan" and not _has_ancestor(element, "restore"):
            open_targets.add((element.get("spanTo") or element.get("to", "")).removeprefix("#"))
            removals["deletion"] += 1
        if open_targets:
            setattr(element, "text" if event == "start" else "tail", None)
    if open_targets:
        raise InputError(
            f"a <delSpan> has spanTo=“#{min(open_targets)}”, but no later element has that xml:id. "
            "Correct it in an XML editor.",
            code="invalid_file",
        )


def _has_ancestor(element: Element, name: str) -> bool:
    return next(element.iterancestors("{*}" + name), None) is not None


def _get_preceding_text(element: Element) -> str:
    previous = element.getprevious()
    return (element.getparent().text if previous is None else previous.tail) or ""


def _get_gap_role(gap: Element) -> Role:
    """Distinguish missing letters from missing words: by the extent, or else by the context."""
    extent = f"{gap.get('unit', '')} {gap.get('extent', '')}".lower()
    is_between_letters = _get_preceding_text(gap)[-1:].isalpha() and (gap.tail or "")[:1].isalpha()
    if re.search("letter|char", extent) or (
        is_between_letters and not re.search("word|line|page|para|lea[fv]", extent)
    ):
        return markup.MISSING_LETTERS
    return Role(" ", is_visible=False)


def _get_break_role(element: Element) -> Role:
    is_page = get_local_name(element) == "pb"
    if element.get("break") == "yes":
        return markup.SPACE if is_page else markup.LINE
    if element.get("break") == "no" or _has_ancestor(element, "w"):
        return markup.JOIN
    return markup.PAGE_WRAP if is_page else markup.LINE_WRAP


def _get_role(element: Element, keep: frozenset[str], scenes: set[Element]) -> Role:
    name, parent = get_local_name(element), element.getparent()
    if element.tag == _INCLUDE:
        raise _create_include_error(element)
    if get_local_name(parent) in ("choice", "app", "rdgGrp"):
        variants = [child for child in parent if get_local_name(child) != "note"]
        preferred = min(
            variants, key=lambda child: get_local_name(child) not in _PREFERRED, default=None
        )
        if name != "note" and element is not preferred:
            return markup.create_removal_role("variant reading", "")
    if name == "head" and parent in scenes:
        name = "stage"  # in French editions, a scene's heading lists the characters on stage
    if name in _OPTIONAL:
        choice, noun = _OPTIONAL[name]
        return markup.LINE if choice in keep else markup.create_removal_role(noun)
    if name in ("lb", "pb", "cb"):
        return _get_break_role(element)
    if name == "sb" and not re.match(r"\W", _get_preceding_text(element)[-1:]):
        return markup.JOIN  # a syllable break, after which editions of scansion start a new <seg>
    if name == "gap":
        return _get_gap_role(element)
    if name == "del" and not _has_ancestor(element, "restore"):
        return _DELETION if element.find("{*}restore") is None else markup.WRAPPER
    if name.startswith("div") and _CAST_DIVISION.fullmatch(element.get("type", "")):
        return _ROLES["castList"]
    if name == "div" and element.get("type") in ("notes", "footnotes") and "notes" not in keep:
        return markup.create_removal_role("note section")
    if name == "w" and not _has_ancestor(element, "w"):
        return markup.TOKEN
    return _ROLES.get(name.rstrip("1234567"), markup.INLINE)


def _parse_header(root: Element, text: Element) -> Description:
    def find_all(path: str) -> list[Element]:
        return root.findall(".//" + re.sub(r"(^|/)(?=\w)", r"\1{*}", path))

    titles = sorted(
        find_all("fileDesc/titleStmt/title"), key=lambda title: title.get("type") != "main"
    )
    first_editions = [
        date
        for source in find_all("sourceDesc//*[@type]")
        if _FIRST_EDITION.fullmatch(source.get("type"))
        for date in source.iter("{*}date")
        if date.get("type") not in ("written", "premiere")
    ]

    def find_events(kind: str) -> list[Element]:
        return find_all(f"standOff//event[@type='{kind}']") + find_all(
            f"sourceDesc//date[@type='{kind}']"
        )

    composed = find_all("creation/date") + find_all("creation[@when]") + find_all("origDate")
    composed += find_all("correspAction[@type='sent']/date") + find_events("written")
    genres = [
        _extract_text([term])
        for kind in ("text.genre", "genre")
        for term in find_all(f"keywords/term[@type='{kind}']")
    ]
    genres += [_GENRES.get(_extract_text([code]), "") for code in find_all("textClass/classCode")]
    genres.append(_extract_text(find_all("keywords/term[@type='genreTitle']")[:1]))
    description = describe_from_header(
        title=re.sub(r" ?: (ELTeC edition|[eé]dition ELTeC)$", "", _extract_text(titles[:1])),
        authors=map(_extract_author, find_all("fileDesc/titleStmt/author")),
        composed=_extract_date(composed),
        published=_extract_date(first_editions + find_events("print")),
        language=_select_language(root, text, find_all("langUsage/language")),
        genre=next(filter(None, genres), ""),
    )
    premiere = describe_from_header(composed=_extract_date(find_events("premiere"))).composed
    print_year = description.published and description.published.latest
    # A premiere after the first edition says nothing about the date of composition.
    if premiere and not (print_year and (premiere.earliest or print_year) > print_year):
        return replace(description, composed=description.composed or premiere)
    return description


def _select_language(root: Element, text: Element, languages: list[Element]) -> str:
    """Return the main language. The root's `xml:lang` may describe only the header."""

    def get_usage(language: Element) -> float:
        percentage = re.match(r"\d+(\.\d+)?", language.get("usage", ""))
        return float(percentage[0]) if percentage else 0

    ranked = sorted(languages, key=get_usage, reverse=True)
    codes = [language.get("ident") or get_attribute(language, "id") for language in ranked]
    codes.insert(1 if ranked and get_usage(ranked[0]) else 0, get_attribute(root, "lang"))
    return next(filter(None, [get_attribute(text, "lang"), *codes]), "")


def _extract_text(elements: list[Element]) -> str:
    def get_role(element: Element) -> Role:
        name = get_local_name(element)
        if name in ("idno", "note", "birth", "death", "affiliation", "email"):
            return markup.HIDDEN
        return markup.SPACE if name in ("forename", "surname", "nameLink", "lb") else markup.INLINE

    words = " ".join(markup.flatten_tree(element, get_role, Counter()) for element in elements)
    return collapse_whitespace(words).replace(" ,", ",")


def _extract_author(author: Element) -> str:
    names = author.findall("{*}name[@type='full']") or author.findall("{*}persName")
    return clean_header_name(_extract_text(names[:1] or author.findall("{*}name")[:1] or [author]))


def _extract_date(elements: list[Element]) -> str:
    for element in elements:
        when, start, end = (
            # TEI has no year zero: its -0044 is 44 BCE.
            re.sub(
                r"^-0*(\d+).*", r"\1 BC", element.get(attribute) or element.get(alternative) or ""
            )
            for attribute, alternative in (
                ("when", "when-iso"),
                ("notBefore", "from"),
                ("notAfter", "to"),
            )
        )
        if start and end:
            return when or f"{start} to {end}"
        if wording := when or (start and f"not before {start}") or (end and f"not after {end}"):
            return wording
        if wording := _extract_text([element]):
            return wording
    return ""
