import csv
import io
import json
import re
from dataclasses import asdict
from email.message import EmailMessage
from xml.etree import ElementTree

import docx
import numpy as np
import pypdfium2
import pytest
from openpyxl import load_workbook

from analysis.core.result import Chart, Layer
from analysis.models import Run, StoredTable
from analysis.reports import pdf
from analysis.reports.charts import build_chart_rows, build_chart_spec, render_chart
from analysis.reports.docx import write_docx
from analysis.reports.downloads import build_download, create_download_response
from analysis.reports.pdf import write_pdf
from analysis.reports.tables import format_metric, format_top_score
from analysis.reports.typesetting import end_rtl_runs
from corpus.text.codec import pack_array, pack_bytes
from tests.support.errors import raises_code
from tests.support.fixtures import run_command

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def run(db, tmp_path):
    (tmp_path / "=1+1.txt").write_text("a a b")
    (tmp_path / "c&d [1].txt").write_text("a b b")
    (tmp_path / "metadata.csv").write_text(f"file,title\n=1+1.txt,{MARKUP}\nc&d [1].txt,C\n")
    run_command("import", tmp_path, "--corpus", MARKUP)
    output = run_command(
        "explore", "--corpus", MARKUP, "--method", "distances", "--set", "distance=manhattan"
    )
    return Run.objects.get(pk=output["id"])


def test_spreadsheets_escape_formulas(run):
    sheet = load_workbook(io.BytesIO(build_download(run, "table-distances.xlsx"))).active
    assert (sheet["A2"].value, sheet["A2"].data_type) == ("=1+1.txt", "s")
    assert sheet["C2"].value == pytest.approx(200 / 3)
    rows = list(
        csv.reader(io.StringIO(build_download(run, "table-distances.csv").decode("utf-8-sig")))
    )
    assert rows[0][1] == rows[1][0] == "'=1+1.txt"


def test_probability_is_not_rounded_to_zero_or_one():
    formatted = [format_top_score(p, "probability") for p in (1.0, 0.25, 1e-17)]
    assert formatted == ["> 0.999", "0.25", "< 0.001"]
    assert format_top_score(1.0, "distance") == "1"


def test_format_metric_returns_label_and_value():
    assert format_metric("named_wrongly", 0.125) == ("Known passages named wrongly", "12.5%")
    assert format_metric("datable", 0.0) == ("Better than guessing", "no")
    assert format_metric("change_points", 2.0) == ("Change points", "2")


def test_confusion_chart_labels_every_author_on_both_axes(small):
    run = Run.objects.get(
        pk=run_command("attribute", "--corpus", "small", "--method", "delta")["id"]
    )
    chart_number = next(n for n, c in enumerate(run.charts, 1) if c["title"].startswith("Held-out"))
    svg = ElementTree.fromstring(build_download(run, f"chart-{chart_number}.svg"))
    visible = [label.text for label in svg.findall(".//{*}text") if label.get("opacity") != "0"]
    assert {visible.count(name) for name in run.tables.get(name="confusion").index} == {2}


def test_chart_downloads_as_svg_png_and_pdf(run):
    assert MARKUP in ElementTree.fromstring(build_download(run, "chart-1.svg")).itertext()
    assert build_download(run, "chart-1.png").startswith(b"\x89PNG")
    assert build_download(run, "chart-1.pdf").startswith(b"%PDF")


def test_report_is_self_contained_and_escapes_markup(run, tmp_path):
    run_command("report", run.pk, "--output", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert MARKUP not in html and "&lt;img src=x" in html
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.*?)"', html))
    assert run.version.questioned.entries.first().text.digest in html
    assert run.software["code"] in html


def test_unknown_download_error_lists_valid_files(run):
    with raises_code("unknown_file", "report.pdf, chart-1.svg"):
        build_download(run, "chart-9.svg")


def test_large_heat_map_is_averaged_in_blocks():
    names = [f"t{i}" for i in range(240)]
    cells = np.add.outer(np.arange(240.0), np.zeros(240))
    rows = build_chart_rows(
        StoredTable(columns=names, index=names, is_array=True, packed=pack_array(cells))
    )
    assert len(rows) == 120 * 120
    assert rows[-1] == {"row": "t238 +1", "column": "t238 +1", "value": 238.5}


def get_chart_colours(run, *charts):
    """Create a point chart for each list of names, and return each chart's colours by name."""
    run.charts, colours = [], []
    for chart_index, names in enumerate(charts):
        cells = pack_bytes(json.dumps([[1, name] for name in names]).encode())
        name, columns = f"names_{chart_index}", ["x", "author"]
        run.tables.create(name=name, columns=columns, shown=False, is_array=False, packed=cells)
        run.charts.append(asdict(Chart("", [Layer("point", name, "x", colour="author")])))
    for chart_index in range(len(charts)):
        scale = build_chart_spec(run, chart_index)["layer"][0]["encoding"]["color"]["scale"]
        colours.append(dict(zip(scale["domain"], scale["range"], strict=True)))
    return colours


@pytest.fixture
def queued_run(run):
    return Run.objects.create(version=run.version)


def test_author_colour_is_consistent_across_charts(queued_run):
    first, second = get_chart_colours(queued_run, ["Ash", "Oak"], ["Elm", "Oak", None])
    assert first["Oak"] == second["Oak"]
    assert len({*first.values(), *second.values()}) == 4


def test_authors_in_one_chart_have_distinct_colours(queued_run):
    _, second = get_chart_colours(queued_run, list("ABCDEFGHI"), ["A", "I"])
    assert second["A"] != second["I"]


def test_point_with_null_category_is_coloured(queued_run):
    [expected] = get_chart_colours(queued_run, ["Ash", None])
    svg = ElementTree.fromstring(render_chart(queued_run, 0, "svg"))
    points = svg.findall(".//{*}path[@aria-roledescription='point']")
    assert [point.get("fill") for point in points] == list(expected.values())


def read_pdf_pages(content):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)]


def test_docx_and_pdf_reports_keep_markup_as_text_with_figures_and_digests(run, tmp_path):
    digest = run.version.get_snapshots()["questioned"].entries.first().metadata["digest"]
    run_command("report", run.pk, "--output", tmp_path / "a.DOCX")
    document = docx.Document(tmp_path / "a.DOCX")
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    assert {MARKUP, digest} <= set(cells) and len(document.inline_shapes) == 1
    text = "".join(read_pdf_pages(build_download(run, "report.pdf")))
    assert MARKUP in text and "Figure 1." in text and digest in "".join(text.split())


def test_docx_and_pdf_keep_non_latin_text_and_every_row_of_a_long_table():
    names = "Πρὸς Ἑβραίους Толстой Dvořák"
    rows = "".join(f"<tr><td>row{index}.</td></tr>" for index in range(60))
    html = f"<p>{names}\x0b</p><table><thead><tr><th>Heading</th></tr></thead>{rows}</table>"
    first_page, second_page = read_pdf_pages(write_pdf(html))
    assert names in first_page and second_page.startswith("Heading")
    assert re.findall(r"row(\d+)\.", first_page + second_page) == list(map(str, range(60)))
    assert docx.Document(io.BytesIO(write_docx(html))).paragraphs[0].text == names


def test_pdf_names_script_without_font(monkeypatch):
    assert pdf.has_glyph("Ж") and not pdf.has_glyph("\U000dfff1")
    assert "no font" not in read_pdf_pages(write_pdf("<p>Толстой</p>"))[0]
    monkeypatch.setattr(pdf, "has_glyph", str.isascii)
    assert "no font for CJK characters" in read_pdf_pages(write_pdf("<p>By 曹雪芹</p>"))[0]


def test_docx_cell_is_right_to_left_only_without_latin_letters():
    texts = ["كتاب البيان (الجزء 3)", "By الجاحظ", "红楼梦"]
    html = f"<table><tr>{''.join(f'<td>{text}</td>' for text in texts)}</tr></table>"
    cells = docx.Document(io.BytesIO(write_docx(html))).tables[0].rows[0].cells
    assert [cell.text for cell in cells] == texts
    assert [bool(cell._tc.xpath(".//w:bidi")) for cell in cells] == [True, False, False]


def test_rtl_name_is_separated_from_following_number_and_name():
    assert end_rtl_runs("By ابن المقفع, 5 of الجاحظ (2) and Ash, 3.") == (
        "By ابن المقفع\u200e, 5 of الجاحظ\u200e (2) and Ash, 3."
    )


def test_case_command_stores_one_experiment_and_writes_its_report(small, tmp_path):
    options = ["--corpus=small", "--candidate=Ash", "--candidate=Birch", "--set=words_only=true"]
    with raises_code("unknown_file", "report.pdf"):
        run_command("case", *options, "--output", tmp_path / "report.odt")
    output = run_command("case", *options, "--output", tmp_path / "report.html")
    assert Run.objects.get().version.experiment.name == "small: Case report"
    assert output["findings"][0]["opinions"]["Delta"] == "Ash"
    report = (tmp_path / "report.html").read_text()
    assert "Table 1. Second opinions" in report and "Burrows, J. (2002)" in report


def test_case_report_of_one_work_names_its_title_and_states_the_finding_once(small):
    work = small.works.filter(status="disputed").earliest("path")
    small.works.remove(*small.works.exclude(status="known").exclude(pk=work.pk))
    options = ["--corpus=small", "--candidate=Ash", "--candidate=Birch", "--set=words_only=true"]
    run = Run.objects.get(pk=run_command("case", *options)["id"])
    report = build_download(run, "report.html").decode()
    assert f'<p class="answer">{work.title}: ' in report and f"· {work.path} ·" in report
    assert report.count("second opinions, which only rank") == 1


@pytest.mark.parametrize(
    ("experiment_name", "expected_stem"),
    [
        ("oz: Who wrote it?", "oz-Who-wrote-it-"),
        ('../a"; filename="b.exe\r\nX: y', "a-filename-b-exe-X-y-"),
        ("हिन्दी कविता", "हिन्दी-कविता-"),
        ("é" * 150, "é" * 60 + "-"),
        ("???", ""),
    ],
)
def test_download_is_named_after_experiment_and_run(run, experiment_name, expected_stem):
    run.version.experiment.name, message = experiment_name, EmailMessage()
    response = create_download_response(run, "table-distances.csv")
    message["Content-Disposition"] = response["Content-Disposition"]
    assert message.get_filename() == f"{expected_stem}run-{run.pk}-table-distances.csv"
    assert response["Content-Type"] == "text/csv"
