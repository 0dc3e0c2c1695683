"""The case report in a browser, from the home page to its downloads."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_option, download_file, open_task_form, submit_experiment

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_case_report_shows_second_opinions_and_downloads(page):
    open_task_form(page, "Case report")
    page.get_by_text("Candidates and background").click()
    for name in ("Ash", "Cedar"):
        check_option(page, "candidates", name)
    check_option(page, "questioned", "Disputed 0")
    submit_experiment(page)
    expect(page.locator("#answer")).to_contain_text("Ash")
    expect(page.locator(".opinions dd")).to_have_text(["Ash"] * 4)
    expect(page.get_by_role("link", name="How to read this")).to_have_attribute(
        "href", "/static/manual/case-report.html"
    )
    assert download_file(page, "As PDF").read_bytes().startswith(b"%PDF")
    with page.expect_download() as download:
        page.get_by_role("link", name="As DOCX").click()
    assert download.value.path().read_bytes().startswith(b"PK")
    file_name = download.value.suggested_filename
    assert re.fullmatch(r"Trees-Case-report-run-\d+-report\.docx", file_name)
    assert "Table 1. Second opinions" in download_file(page, "Download the report").read_text()
