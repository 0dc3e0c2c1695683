"""Read Markdown prose without code and URLs, and the metadata in its front matter."""

import re
import tomllib
from collections import Counter
from urllib.parse import unquote

import yaml
from lxml import etree
from markdown_it import MarkdownIt

from corpus.text.errors import InputError
from corpus.text.metadata import EMPTY_DESCRIPTION, Description, ImportOptions, describe_from_header
from corpus.text.readers import html
from corpus.text.readers.base import (
    ReaderResult,
    build_settings,
    clean_text,
    decode_bytes,
    describe_removals,
)

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+) *\n+((?:#.*\n)*[\w-]+ *[:=](?s:.*?))\n(?:\1|\.\.\.) *(?:\n|$)"
)
_NOTE = re.compile(r"^\[\^[^\]\s]+\]:(.*(?:\n+(?: {4}|\t).*|\n(?!\[\^).+)*)", re.MULTILINE)


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    source, encoding = decode_bytes(data, options.encoding)
    source, header = clean_text(source), EMPTY_DESCRIPTION
    removals: Counter[str] = Counter()
    if front_matter := _FRONT_MATTER.match(source):
        source, header = source[front_matter.end() :], _parse_front_matter(*front_matter.groups())
        removals["front matter block"] = 1
    if "notes" in options.keep:
        source = _NOTE.sub(lambda note: "\n" + " ".join(note[1].split()), source)
    else:
        source, removals["note"] = _NOTE.subn("", source)
    source = re.sub(r"\[\^[^\]\s]+\]", "", source)
    renderer = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    root = html.parse_html(renderer.render(source))
    removals["code block"] = len(root.findall(".//pre"))
    etree.strip_elements(root, "pre", with_tail=False)
    for link in root.iter("a"):
        if link.text and link.text == unquote(link.get("href", "")):  # an autolink
            link.text = None
    text = html.extract_text(root, options, removals)
    settings = build_settings("Markdown", options, encoding=encoding)
    return ReaderResult(text, settings, header, describe_removals(removals))


def _parse_front_matter(fence: str, front_matter: str) -> Description:
    try:
        # The base loader reads every value as text, so that "no" stays Norwegian.
        parsed = (
            tomllib.loads(front_matter)
            if fence == "+++"
            else yaml.load(front_matter, yaml.BaseLoader)
        )
    except (tomllib.TOMLDecodeError, yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"the front matter cannot be read ({cause}). Correct it.", code="invalid_file"
        ) from None
    fields = (
        {key.lower(): value for key, value in parsed.items()} if isinstance(parsed, dict) else {}
    )

    def get_field(name: str) -> str:
        value = fields.get(name, "")
        return "" if isinstance(value, list | dict) else str(value)

    authors = fields.get("authors") or fields.get("author") or []
    names = [
        author.get("name") if isinstance(author, dict) else author
        for author in (authors if isinstance(authors, list) else [authors])
    ]
    return describe_from_header(
        get_field("title"),
        [part for name in names if isinstance(name, str) for part in name.split(";")],
        composed=get_field("date"),
        language=get_field("lang") or get_field("language"),
        genre=get_field("genre"),
    )
