"""Actions that the browser tests share. Their server has the synthetic corpus "Trees"."""

import re

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"  # replaces the author Birch


def open_task_form(page, name):
    page.goto("/admin/")
    page.locator(".cards").get_by_role("link", name=name).click()
    check_option(page, "corpora", re.compile(r"^Trees\s*51"))


def wait_for_preview(page):
    """Wait for the form's summary, whose response also replaces the pickers' options."""
    expect(page.locator("#summary")).to_have_attribute("aria-busy", "false")


def check_option(page, picker_name, option_name):
    wait_for_preview(page)
    get_picker(page, picker_name).get_by_role("checkbox", name=option_name).check()
    wait_for_preview(page)


def click_and_wait(page, control):
    """Click the locator `control`, and wait until the next page has loaded its scripts."""
    page.wait_for_load_state()
    with page.expect_event("load"):
        control.click()


def submit_experiment(page, button_name="Run"):
    """Click the button, and wait for the answer and every visible chart."""
    click_and_wait(page, page.get_by_role("button", name=button_name, exact=True))
    expect(page.locator("#answer, #failure")).to_have_id("answer")
    page.wait_for_load_state()  # `count` does not wait for the rest of the page
    plots = page.locator("#content > figure .plot")
    expect(plots.locator("svg")).to_have_count(plots.count())


def get_picker(page, name):
    return page.locator(f".picker[data-name={name}]")


def get_finding_row(page, file):
    return page.locator("#findings tr", has_text=file)


def run_list_action(page, url, action, *row_texts):
    page.goto(url)
    for text in row_texts:
        page.locator("#result_list tr", has_text=text).locator(".action-select").check()
    page.locator("[name=action]").select_option(action)
    click_and_wait(page, page.locator(".actions").get_by_role("button", name="Run"))


def fetch_records(page, path):
    return page.request.get(f"/api/{path}").json()["results"]


def open_prefilled_form(page, task, query):
    """Open the form of `task` for Trees, with the values of the query string `query`."""
    (corpus,) = fetch_records(page, "corpora/?name=Trees")
    page.goto(f"/admin/analysis/experiment/ask/{task}/?corpora={corpus['id']}&{query}")
    wait_for_preview(page)


def preview_files(page, corpus_name, contents):
    """Upload `contents`, a mapping of file names to text, as far as the import preview."""
    page.goto(f"/admin/corpus/corpus/import/?corpus={corpus_name}")
    page.get_by_label("Files or a zip").set_input_files(
        [{"name": n, "mimeType": "text/plain", "buffer": t.encode()} for n, t in contents.items()]
    )
    click_and_wait(page, page.get_by_role("button", name="Preview"))


def import_files(page, corpus_name, contents):
    """Import `contents` and return the corpus's admin URL, without "change/"."""
    preview_files(page, corpus_name, contents)
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/change/**")
    return page.url.partition("change/")[0]


def download_file(page, link_name):
    with page.expect_download() as download:
        page.get_by_role("link", name=link_name).first.click()
    return download.value.path()
