"""The report as a PDF: pages are laid out as SVG, converted by vl-convert and joined by PDFium.

vl-convert shapes the text. It has a font for Latin, Greek, Cyrillic and Hebrew, and takes other
scripts from the installed fonts. The first page names a script for which there is none.
"""

import io
import unicodedata
from html import escape

lazy import pypdfium2
lazy import vl_convert
lazy from lxml import etree

from analysis.reports.blocks import Figure, Paragraph, Table, iter_blocks
from analysis.reports.typesetting import CELL_PADDING, compute_column_widths, is_rtl, wrap_text

PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 595, 842, 56  # A4, in points
TEXT_WIDTH, TEXT_HEIGHT = PAGE_WIDTH - 2 * MARGIN, PAGE_HEIGHT - 2 * MARGIN
LINE_SPACING, TABLE_FONT_SIZE, MAX_FIGURE_SCALE = 1.35, 7.5, 0.75
FONT = "Liberation Sans"
# These also have Latin letters. The automatic fallback may set a whole line in a bold face.
RTL_FONTS = f"Arial, DejaVu Sans, {FONT}"
MAX_CELL_LINES = 60  # on one page
# The font size, whether it is bold, the space before, and the space to reserve below.
_STYLES = {
    "h1": (18, True, 0, 0),
    "h2": (13, True, 14, 90),
    "h3": (10.5, True, 8, 50),
    "answer": (11.5, True, 6, 0),
    "hint": (8.5, False, 0, 0),
}
_BODY_STYLE = (10, False, 0, 0)


class _Layout:
    def __init__(self, font_scale: float) -> None:
        self.font_scale = font_scale
        self.pages: list[list[str]] = [[]]
        self.y = 0.0

    def reserve_height(self, height: float) -> bool:
        """Start a page unless `height` fits on this one, and return whether one was started."""
        is_full = self.y > 0 and self.y + height > TEXT_HEIGHT
        if is_full:
            self.pages.append([])
            self.y = 0
        return is_full

    def draw_text(self, text: str, x: float, size: float, is_bold: bool = False) -> None:
        if is_rtl(text):
            text = f"\N{RIGHT-TO-LEFT ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"
        self.pages[-1].append(
            f'<text x="{x:.1f}" y="{self.y + size:.1f}" font-size="{size * self.font_scale:g}" '
            f'font-weight="{"bold" if is_bold else "normal"}">{escape(text)}</text>'
        )

    def add_paragraph(self, paragraph: Paragraph) -> None:
        size, is_bold, space_before, reserved = _STYLES.get(paragraph.style, _BODY_STYLE)
        indent = 12 * (paragraph.style == "li")
        self.y += space_before
        self.reserve_height(reserved)
        lines = wrap_text(paragraph.text, (TEXT_WIDTH - indent) / size / (1.07 if is_bold else 1))
        for index, line in enumerate(lines):
            self.reserve_height(size * LINE_SPACING)
            if indent and not index:
                self.draw_text("•", 0, size)
            self.draw_text(line, indent, size, is_bold)
            self.y += size * LINE_SPACING
        self.y += 5

    def add_figure(self, figure: Figure) -> None:
        svg, caption_height = etree.fromstring(figure.svg.encode()), 50
        width, height = float(svg.get("width")), float(svg.get("height"))
        scale = min(MAX_FIGURE_SCALE, TEXT_WIDTH / width, (TEXT_HEIGHT - caption_height) / height)
        self.reserve_height(height * scale + caption_height)
        self.pages[-1].append(
            f'<g transform="translate(0 {self.y:.1f}) scale({scale:.4f})">{figure.svg}</g>'
        )
        self.y += height * scale + 2

    def add_table(self, table: Table) -> None:
        size = TABLE_FONT_SIZE
        widths = compute_column_widths(table.rows, TEXT_WIDTH / size)
        rows = [
            [wrap_text(cell, width - CELL_PADDING) for cell, width in zip(row, widths, strict=True)]
            for row in table.rows
        ]
        for index, cells in enumerate(rows):
            height = max(map(len, cells)) * size * LINE_SPACING + 4
            if self.reserve_height(height) and table.has_header and index:
                self._add_row(rows[0], widths, is_header=True)
            self._add_row(cells, widths, table.has_header and not index)
        self.y += 8

    def _add_row(self, cells: list[list[str]], widths: list[float], is_header: bool) -> None:
        size = TABLE_FONT_SIZE
        self.y += 2
        # Cell by cell, which is the order in which a reader selects and searches the text.
        for start in range(0, max(map(len, cells)), MAX_CELL_LINES):
            parts = [lines[start : start + MAX_CELL_LINES] for lines in cells]
            height = max(map(len, parts)) * size * LINE_SPACING
            self.reserve_height(height)
            top = self.y
            for column, lines in enumerate(parts):
                for index, line in enumerate(lines):
                    self.y = top + index * size * LINE_SPACING
                    self.draw_text(line, size * sum(widths[:column]), size, is_header)
            self.y = top + height
        self.y += 2
        self.pages[-1].append(
            f'<path d="M0 {self.y:.1f}h{size * sum(widths):.1f}" stroke-width="0.5" '
            f'stroke="{"#222" if is_header else "#ccc"}"/>'
        )


def _sample_scripts(text: str) -> dict[str, str]:
    """Map the first word of each letter's Unicode name, such as CJK or ARABIC, to one letter."""
    letters = (char for char in sorted(set(text), reverse=True) if char.isalpha())
    return {unicodedata.name(char, "UNNAMED").split()[0]: char for char in letters}


def _render_character(character: str) -> bytes:
    return vl_convert.svg_to_png(
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">'
        f'<text x="5" y="30" font-size="24" font-family="{FONT}">{character}</text></svg>'
    )


def has_glyph(character: str) -> bool:
    """Return whether `character` renders differently from an unassigned code point."""
    return _render_character(character) != _render_character("\U000dfff0")


def write_pdf(html: str) -> bytes:
    scripts = _sample_scripts(html)
    # DejaVu Sans is a tenth wider than the estimated widths.
    font, font_scale = (RTL_FONTS, 0.9) if scripts.keys() & {"ARABIC", "HEBREW"} else (FONT, 1)
    layout = _Layout(font_scale)
    if missing := sorted(name for name, letter in scripts.items() if not has_glyph(letter)):
        notice = (
            f"The computer that wrote this PDF has no font for {', '.join(missing)} characters, "
            "which appear as boxes. Install one there, or download the report as HTML or DOCX."
        )
        layout.add_paragraph(Paragraph(notice, "answer"))
    for block in iter_blocks(html):
        match block:
            case Paragraph():
                layout.add_paragraph(block)
            case Figure():
                layout.add_figure(block)
            case Table():
                layout.add_table(block)
    document, output = pypdfium2.PdfDocument.new(), io.BytesIO()
    for number, elements in enumerate(layout.pages, start=1):
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{PAGE_WIDTH}" height="{PAGE_HEIGHT}" '
            f'font-family="{font}"><g transform="translate({MARGIN} {MARGIN})">'
            f'{"".join(elements)}<text x="{TEXT_WIDTH / 2}" y="{TEXT_HEIGHT + 28}" font-size="8" '
            f'text-anchor="middle">{number} of {len(layout.pages)}</text></g></svg>'
        )
        document.import_pages(pypdfium2.PdfDocument(vl_convert.svg_to_pdf(svg)))
    document.save(output)
    return output.getvalue()
