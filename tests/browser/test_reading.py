"""Reading results in a browser: answers, evidence, charts and later changes."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    MARKUP,
    click_and_wait,
    download_file,
    fetch_records,
    get_finding_row,
    open_prefilled_form,
    open_task_form,
    submit_experiment,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_attribution_shows_verdicts_and_highlights(page):
    open_task_form(page, "Who wrote this?")
    submit_experiment(page)
    expect(get_finding_row(page, "Disputed_0.txt").locator(".verdict")).to_have_text("named")
    expect(get_finding_row(page, "Disputed_0.txt")).to_contain_text("Ash")
    expect(get_finding_row(page, "Disputed_1.txt")).to_contain_text(MARKUP)
    expect(get_finding_row(page, "Disputed_2.txt").locator(".verdict")).not_to_have_text("named")
    for _ in range(2):
        click_and_wait(page, page.get_by_role("link", name="Work", exact=True))
    expect(page.locator("#findings .work").last).to_contain_text("Disputed_0.txt")

    get_finding_row(page, "Disputed_0.txt").get_by_role("link").click()
    expect(page.locator("#answer")).to_contain_text("Attributed to Ash")
    expect(page.locator(".probabilities dt").first).to_have_text("Ash")
    expect(page.locator(".excerpt mark").first).to_be_visible()
    page.get_by_text("How short is too short").click()
    expect(page.locator("details[open] .plot svg")).to_be_visible()
    page.get_by_role("link", name="Read it in context").first.click()
    expect(page.locator("#passage mark").first).to_be_visible()


def test_delta_answer_names_both_models_and_agrees_with_false_discovery_table(page):
    open_prefilled_form(page, "attribute", "method=delta")
    page.get_by_text("More settings of this method").click()
    page.get_by_label("False discovery rate").fill("0.000001")
    submit_experiment(page)
    expect(page.locator("#findings .standing")).to_have_text(["Does not stand"] * 3)
    expect(page.locator("#answer")).to_contain_text("Of the 3 verdicts, none stands")
    note = "Delta ranks the candidates. The verdict, with its probabilities, comes from the default"
    assert note in download_file(page, "Download the report").read_text()
    get_finding_row(page, "Disputed_0.txt").get_by_role("link").click()
    expect(page.locator(".conclusion")).to_contain_text(note)
    expect(page.locator(".conclusion")).to_contain_text("this verdict does not stand")


def test_corrected_text_is_reported_with_link_to_differences(page):
    open_prefilled_form(page, "explore", "method=frequencies&where=author=Cedar")
    submit_experiment(page)
    assert "has changed" not in download_file(page, "Download the report").read_text()
    run_url, (work,) = page.url, fetch_records(page, "works/?corpus=Trees&file=Cedar_5.txt")
    page.goto(f"/admin/corpus/work/{work['id']}/correct/")
    page.locator("textarea").evaluate("area => area.value += ' Amended.'")
    click_and_wait(page, page.get_by_role("button", name="Store as a new version"))

    page.goto(run_url)
    assert "The corpus has changed" in download_file(page, "Download the report").read_text()
    page.get_by_text("What changed").click()
    row = page.get_by_role("row", name="Cedar_5.txt: text")
    expect(row).to_contain_text(re.compile(r"Version 1\s+Version 2"))
    expect(page.locator(".differences")).not_to_contain_text(re.compile("[0-9a-f]{12}"))
    row.get_by_role("link", name="See the differences").click()
    expect(page.locator("ins").last).to_contain_text("Amended")


def test_default_guide_run_shows_its_tree_first(page):
    open_prefilled_form(page, "date", "method=guide&questioned=Oak_3.txt")
    submit_experiment(page)
    expect(page.locator("#content > h2").first).to_have_text("The tree")
    expect(page.locator(".plot").first).to_contain_text("is at most")
    expect(page.locator(".conclusion")).to_contain_text("This method puts Oak_3.txt at about")
    expect(page.locator(".conclusion")).not_to_contain_text(re.compile("cannot be|no better", re.I))


def test_single_leaf_remedy_runs_again_by_button(page):
    open_prefilled_form(page, "date", "method=guide&authors=Oak")
    page.get_by_label("Features", exact=True).fill("20")
    submit_experiment(page)
    expect(page.locator(".conclusion")).to_contain_text("single leaf")
    submit_experiment(page, "Run again with “Sampling” as “consecutive”")
    page.get_by_text("How this was made").click()
    expect(page.get_by_role("row", name="Sampling consecutive")).to_be_visible()


def test_chart_scrolls_at_full_size_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    open_prefilled_form(page, "explore", "method=pca")
    submit_experiment(page)
    expect(page.get_by_text("Scroll sideways").first).to_be_visible()
    chart = page.locator(".plot svg").first
    assert chart.bounding_box()["width"] == float(chart.get_attribute("width")) > 390
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_api_accepts_every_verdict_that_the_admin_offers(page):
    page.goto("/admin/analysis/finding/")
    queries = page.locator("a[href*='verdict=']").evaluate_all("links => links.map(a => a.search)")
    assert "?verdict=outlier" in queries
    assert [query for query in queries if not page.request.get(f"/api/findings/{query}").ok] == []
