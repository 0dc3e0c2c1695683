"""The HTML report as a sequence of blocks, from which its DOCX and PDF are written."""

from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass

lazy import lxml.html

from analysis.reports.rendering import INVALID_XML
from corpus.text.errors import InputError

MAX_TABLE_ROWS = 10_000


@dataclass
class Paragraph:
    text: str
    style: str  # h1, h2, h3, p, li, answer or hint


@dataclass
class Figure:
    svg: str
    title: str


@dataclass
class Table:
    rows: list[list[str]]
    has_header: bool


type Block = Paragraph | Figure | Table


def iter_blocks(html: str) -> Iterator[Block]:
    body = lxml.html.document_fromstring(INVALID_XML.sub(" ", html)).body
    for line_break in body.iter("br"):
        line_break.tail = f" {line_break.tail or ''}"
    for element in body.iter("h1", "h2", "h3", "p", "li", "figcaption", "img", "table"):
        if element.tag == "img":
            yield Figure(
                b64decode(element.get("src").partition(",")[2]).decode(), element.get("alt")
            )
        elif element.tag == "table":
            rows = [[_get_text(cell) for cell in row] for row in element.iter("tr")]
            if len(rows) > MAX_TABLE_ROWS:
                raise InputError(
                    f"The report has a table of {len(rows):,} rows, and a DOCX or PDF takes at "
                    f"most {MAX_TABLE_ROWS:,}. Download report.html.",
                    code="limit_exceeded",
                )
            if rows:
                yield Table(rows, element.find("thead") is not None)
        elif text := _get_text(element):
            yield Paragraph(text, element.get("class", element.tag))


def _get_text(element: lxml.html.HtmlElement) -> str:
    return " ".join(element.text_content().split())
