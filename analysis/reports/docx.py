"""The report as a Word document."""

import io

lazy import vl_convert
lazy from docx import Document, document
lazy from docx.oxml import OxmlElement
lazy from docx.oxml.ns import qn
lazy from docx.shared import Pt, RGBColor

from analysis.reports.blocks import Figure, Paragraph, Table, iter_blocks
from analysis.reports.pdf import MARGIN, MAX_FIGURE_SCALE, PAGE_HEIGHT, PAGE_WIDTH
from analysis.reports.typesetting import compute_column_widths, is_rtl

TEXT_WIDTH, MAX_FIGURE_HEIGHT = PAGE_WIDTH - 2 * MARGIN, PAGE_HEIGHT - 2 * MARGIN - 60
TABLE_FONT_SIZE, FIGURE_PPI = 7.5, 200
_STYLES = {
    "h1": "Title",
    "h2": "Heading 1",
    "h3": "Heading 2",
    "li": "List Bullet",
    "answer": "Intense Quote",
    "hint": "Caption",
}


def write_docx(html: str) -> bytes:
    report, output = Document(), io.BytesIO()
    section = report.sections[0]
    section.page_width, section.page_height = Pt(PAGE_WIDTH), Pt(PAGE_HEIGHT)
    section.left_margin = section.right_margin = Pt(MARGIN)
    section.top_margin = section.bottom_margin = Pt(MARGIN)
    report.core_properties.author = report.core_properties.comments = ""
    _configure_styles(report)
    for block in iter_blocks(html):
        match block:
            case Paragraph():
                report.add_paragraph(block.text, _STYLES.get(block.style))
            case Figure():
                _add_figure(report, block)
            case Table():
                _add_table(report, block)
    report.save(output)
    return output.getvalue()


def _configure_styles(report: document.Document) -> None:
    styles = report.styles
    for name, size in (("Normal", 10), ("No Spacing", TABLE_FONT_SIZE)):
        styles[name].font.name, styles[name].font.size = "Arial", Pt(size)
        # Arabic and Hebrew take their size from this element, in half-points.
        complex_size = OxmlElement("w:szCs", {qn("w:val"): str(int(2 * size))})
        styles[name].element.rPr.sz.addnext(complex_size)
    styles["Caption"].font.bold = False
    styles["Intense Quote"].font.italic = styles["Intense Quote"].font.cs_italic = False
    for name in ("Caption", "Intense Quote"):
        styles[name].font.color.rgb = RGBColor(0x22, 0x22, 0x22)
    for spacing in styles["Title"].element.xpath("w:rPr/w:spacing"):  # it separates joined letters
        spacing.getparent().remove(spacing)


def _add_figure(report: document.Document, figure: Figure) -> None:
    picture = report.add_picture(io.BytesIO(vl_convert.svg_to_png(figure.svg, ppi=FIGURE_PPI)))
    width, height = picture.width.pt, picture.height.pt
    scale = min(MAX_FIGURE_SCALE, TEXT_WIDTH / width, MAX_FIGURE_HEIGHT / height)
    picture.width, picture.height = Pt(width * scale), Pt(height * scale)
    report.paragraphs[-1].paragraph_format.keep_with_next = True


def _add_table(report: document.Document, table: Table) -> None:
    widths = compute_column_widths(table.rows, TEXT_WIDTH / TABLE_FONT_SIZE)
    grid, style_id = report.add_table(0, 0, "Table Grid"), report.styles["No Spacing"].style_id
    grid.autofit = False
    for width in widths:
        grid.add_column(Pt(width * TABLE_FONT_SIZE + 3.5))  # Word pads a cell by 10.8 points
    for index, texts in enumerate(table.rows):
        row, is_header = grid.add_row(), table.has_header and not index
        if is_header:  # repeated on each page
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for cell, text in zip(row.cells, texts, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style_id  # the public setter searches all styles for each cell
            run = paragraph.add_run(text)
            run.bold = is_header or None
            if is_rtl(text):
                paragraph._p.pPr.append(OxmlElement("w:bidi"))
                run.font.rtl = True
    report.add_paragraph(style="No Spacing")
