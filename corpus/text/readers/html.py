"""Read the visible text of HTML and XHTML, without navigation and notes."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial

from lxml import etree

from corpus.text.errors import InputError
from corpus.text.metadata import ImportOptions, clean_header_name, describe_from_header
from corpus.text.readers import markup
from corpus.text.readers.base import ReaderResult, build_settings, decode_bytes, describe_removals
from corpus.text.readers.markup import Element, Role, get_attribute, get_local_name

_BLOCKS = (
    "p div h1 h2 h3 h4 h5 h6 blockquote section article main aside header footer hgroup address "
    "ul ol dl table caption figure figcaption hr center details summary form fieldset"
)
_HIDDEN_TAGS = (
    "head title script style noscript template svg iframe object select button textarea rt rp"
)
_ROLES = {
    **dict.fromkeys(_BLOCKS.split(), markup.BLOCK),
    **dict.fromkeys(("br", "li", "dt", "dd", "tr"), markup.LINE),
    **dict.fromkeys(("td", "th"), markup.SPACE),
    **dict.fromkeys(_HIDDEN_TAGS.split(), markup.HIDDEN),
    "pre": markup.PREFORMATTED,
    "nav": markup.create_removal_role("navigation block"),
    "del": markup.create_removal_role("deletion", ""),
}
# By class, role or epub:type.
_ROLES_BY_LABEL = {
    **dict.fromkeys(
        ("pagenum", "pageno", "pagebreak"), markup.create_removal_role("page number", "")
    ),
    **dict.fromkeys(
        ("noteref", "fnanchor", "footnote-ref"), markup.create_removal_role("note mark", "")
    ),
    **dict.fromkeys(("toc", "navigation"), markup.create_removal_role("navigation block")),
    **dict.fromkeys(
        ("colophon", "imprint", "copyright-page"), markup.create_removal_role("publisher's page")
    ),
    **dict.fromkeys(("transnote", "tnote"), markup.create_removal_role("transcriber's note")),
    **dict.fromkeys(
        ("mw-editsection", "mw-cite-backlink", "printfooter", "navbox", "ws-noexport"),
        markup.create_removal_role("navigation block"),
    ),
}
# By epub:type only: a class with such a name may be a style.
_ROLES_BY_TYPE = {
    **dict.fromkeys(
        ("frontmatter", "cover", "titlepage", "halftitlepage"),
        markup.create_removal_role("front section"),
    ),
    "backmatter": markup.create_removal_role("back section"),
}
_NOTES = {"footnote", "footnotes", "endnote", "endnotes", "rearnote", "rearnotes"}


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    root, encoding = parse_page(data, options.encoding)
    removals: Counter[str] = Counter()
    # A MediaWiki page surrounds its content with the site's menus.
    content = root.find(".//*[@id='mw-content-text']")
    text = extract_text(root if content is None else content, options, removals)
    authors = [
        clean_header_name(meta.get("content", ""))
        for meta in root.iter("{*}meta")
        if meta.get("name", "").lower() in ("author", "dc.creator")
    ]
    title = root.findtext("{*}head/{*}title") or ""
    header = describe_from_header(title, authors, language=get_attribute(root, "lang"))
    settings = build_settings("HTML", options, encoding=encoding)
    return ReaderResult(text, settings, header, describe_removals(removals))


def parse_page(data: bytes, encoding: str = "") -> tuple[Element, str]:
    """Return the root element and the encoding used."""
    text, encoding = decode_bytes(data, encoding)
    if "http://www.w3.org/1999/xhtml" in text[:2000]:
        # An HTML parser would treat <title/> or <a/> as unclosed, enclosing the rest of the page.
        with suppress(InputError):
            return markup.parse_xml(text.encode(), "utf-8"), encoding
    return parse_html(text), encoding


def parse_html(text: str) -> Element:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # Browsers show what follows a closing tag, and the parser would drop it.
    root = etree.fromstring(re.sub(r"(?i)</(body|html)\s*>", "", text).encode(), parser)
    for error in parser.error_log.filter_from_fatals():
        raise InputError(
            f"the HTML is malformed at line {error.line}: {error.message}. Save it as plain text.",
            code="invalid_file",
        )
    return etree.Element("html") if root is None else root


def extract_text(root: Element, options: ImportOptions, removals: Counter[str]) -> str:
    return markup.flatten_tree(root, partial(_get_role, keep=options.keep), removals)


def _list_labels(element: Element) -> list[str]:
    # The classes of <body> describe the site's layout, not the content.
    keys = ("type",) if get_local_name(element) == "body" else ("class", "role", "type")
    labels = " ".join(get_attribute(element, key) for key in keys)
    return labels.lower().replace("doc-", "").split()


def _is_note(element: Element) -> bool:
    labels = _list_labels(element)
    is_wiki_list = get_local_name(element) == "ol" and "references" in labels
    return is_wiki_list or not _NOTES.isdisjoint(labels)


def _get_role(element: Element, keep: frozenset[str]) -> Role:
    name = get_local_name(element)
    if element.attrib and name != "html":
        is_hidden = "hidden" in element.attrib or re.search(
            r"(?i)display *: *none", element.get("style", "")
        )
        if is_hidden and name != "body":
            return markup.HIDDEN
        if _is_note(element):
            return markup.BLOCK if "notes" in keep else markup.create_removal_role("note")
        for label in get_attribute(element, "type").split():
            if label in _ROLES_BY_TYPE and not ("notes" in keep and any(map(_is_note, element))):
                return _ROLES_BY_TYPE[label]
        for label in _list_labels(element):
            if name == "sup" and label == "reference":
                return _ROLES_BY_LABEL["noteref"]
            if label in _ROLES_BY_LABEL:
                return _ROLES_BY_LABEL[label]
            if name == "span" and re.fullmatch(r"i\d+|line", label):  # lines of verse
                return markup.LINE
    if name in ("header", "footer") and get_local_name(element.getparent()) == "body":
        return markup.create_removal_role(f"page {name}")
    return _ROLES.get(name, markup.INLINE)
