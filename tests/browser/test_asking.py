"""Asking each kind of question in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    MARKUP,
    check_option,
    click_and_wait,
    open_prefilled_form,
    open_task_form,
    submit_experiment,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_dropped_file_is_attributed_and_its_bundle_loads(page, small_directory, tmp_path):
    open_task_form(page, "Who wrote this?")
    expect(page.locator("#summary")).to_contain_text("3 questioned works")
    transfer = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "Found letter.txt"));
            return transfer;
        }""",
        (small_directory / "Disputed_0.txt").read_text(),
    )
    page.dispatch_event("#question", "drop", {"dataTransfer": transfer})
    expect(page.locator("#summary")).to_contain_text("Found letter.txt")
    submit_experiment(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("Found letter")
    expect(page.locator("#answer")).to_contain_text("Attributed to Ash")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the bundle").click()
    download.value.save_as(tmp_path / "bundle.zip")
    page.goto("/admin/")
    page.get_by_role("link", name="Load a bundle").click()
    page.get_by_label("Bundle").set_input_files(tmp_path / "bundle.zip")
    page.get_by_role("button", name="Load").click()
    expect(page.locator("#versions")).to_contain_text("Attributed to Ash")


def test_verification_shows_verdicts(page):
    open_task_form(page, "Did this author write it?")
    expect(page.locator("#summary")).to_contain_text("No author is chosen")
    check_option(page, "authors", "Ash")
    submit_experiment(page)
    expected = [re.compile("same|inconclusive"), "different", "different"]  # Ash wrote the first
    expect(page.locator("#findings .verdict")).to_have_text(expected)


def test_file_name_and_condition_question_the_works_of_both(page):
    open_prefilled_form(page, "attribute", "questioned=Ash_5.txt&questioned=status=disputed")
    expect(page.locator("#summary")).to_contain_text("4 questioned works")


def test_exploration_can_be_edited_compared_and_downloaded(page):
    open_task_form(page, "Explore")
    page.get_by_label("Method", exact=True).select_option("pca")
    page.locator("[name=set-pca-features]").fill("50")
    submit_experiment(page)
    expect(page.locator(".plot").first).to_contain_text(MARKUP)
    page.get_by_label("Colour by").first.select_option("genre")
    expect(page.locator(".plot").first).to_contain_text("letter")
    with page.expect_download() as download:
        page.get_by_role("link", name="SVG").first.click()
    assert ">letter<" in download.value.path().read_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    assert MARKUP not in download.value.path().read_text()

    click_and_wait(page, page.get_by_role("link", name="Edit and run"))
    page.locator("[name=set-pca-features]").fill("80")
    submit_experiment(page)
    page.locator(".plot .mark-symbol.role-mark path").first.click(force=True)
    page.wait_for_url("**/corpus/work/*/change/")

    page.goto("/admin/analysis/run/")
    for row in (0, 1):
        page.locator(".action-select").nth(row).check()
    page.locator("[name=action]").select_option("compare_runs")
    page.locator(".actions").get_by_role("button", name="Run").click()
    expect(page.get_by_role("row", name="features 50 80").first).to_be_visible()


def test_cancelling_a_run_that_has_just_ended_says_so(page):
    open_prefilled_form(page, "attribute", "candidates=Ash&candidates=Elm")
    submit_experiment(page)
    # Post what a stale page's Cancel button posts, without racing the worker for such a page.
    button = page.get_by_role("button", name="Repeat exactly")
    button.evaluate("button => button.value = 'cancel'")
    click_and_wait(page, button)
    expect(page.get_by_text("had already ended, so it was not cancelled")).to_be_visible()
    expect(page.locator("#answer")).to_be_visible()
