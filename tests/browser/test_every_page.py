"""What holds on every page: keyboard operation, a phone's width, and no other host."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    get_picker,
    open_prefilled_form,
    submit_experiment,
    wait_for_preview,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def press_tab_until(page, target, max_presses=80):
    """Move the focus to the locator `target` with the Tab key alone."""
    expect(target).to_be_visible()
    page.wait_for_load_state()
    for _ in range(max_presses):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"{target} has no focus after max_presses={max_presses} presses of Tab")


def activate_by_keyboard(page, role, name, key="Enter"):
    press_tab_until(page, page.locator("#main").get_by_role(role, name=name).first)
    page.keyboard.press(key)


def tick_by_keyboard(page, picker_name, search_text):
    picker = get_picker(page, picker_name)
    press_tab_until(page, picker.get_by_role("searchbox"))
    page.keyboard.type(f"{search_text}\n")
    wait_for_preview(page)
    expect(picker.get_by_role("checkbox")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")


def test_zip_becomes_downloaded_case_report_by_keyboard(page, small_directory, tmp_path):
    with zipfile.ZipFile(tmp_path / "texts.zip", "w") as archive:
        for path in small_directory.glob("[AE]*_[0-3].txt"):
            archive.write(path, path.name.replace("_", "_Tale "))
        archive.write(small_directory / "Disputed_0.txt", "unsigned.txt")
    page.goto("/admin/")
    activate_by_keyboard(page, "link", "Add texts")
    with page.expect_file_chooser() as chooser:
        press_tab_until(page, page.get_by_label("Files or a zip"))
        page.keyboard.press("Space")
    chooser.value.set_files(tmp_path / "texts.zip")
    press_tab_until(page, page.get_by_label("Corpus", exact=True))
    page.keyboard.type("Keyboard\n")
    activate_by_keyboard(page, "button", "Import")
    expect(page.get_by_text("9 added")).to_be_visible()
    activate_by_keyboard(page, "link", "Case report")
    expect(page.locator("#summary")).to_contain_text("1 questioned work")
    activate_by_keyboard(page, "button", "Run")
    expect(page.locator("#answer")).to_contain_text("Ash")
    with page.expect_download() as download:
        activate_by_keyboard(page, "link", "Download the report")
    assert "Second opinions" in download.value.path().read_text()


def test_dating_by_keyboard_shows_year_and_folded_chart(page):
    page.goto("/admin/")
    press_tab_until(page, page.get_by_role("link", name="Skip to the content"), max_presses=2)
    page.keyboard.press("Enter")
    activate_by_keyboard(page, "link", "When was it written?")
    expect(page.get_by_role("heading", level=1)).to_have_text("When was it written?")
    open_prefilled_form(page, "date", "")  # other tests change how many corpora there are
    tick_by_keyboard(page, "questioned", "oak_3")
    expect(page.locator("#summary")).to_contain_text("1 questioned work")
    activate_by_keyboard(page, "button", "Run")
    expect(page.locator("#answer")).to_contain_text("185")  # Oak_3.txt is of 1854
    press_tab_until(page, page.locator("summary", has_text="Estimated against true years"))
    page.keyboard.press("Enter")
    expect(page.locator("details[open] .plot svg")).to_be_visible()


def test_every_linked_page_fits_a_phone_and_loads_nothing_from_another_host(page, server):
    """Open one page of each route that links reach. The `page` fixture checks the requests."""
    open_prefilled_form(page, "attribute", "method=delta&candidates=Ash&candidates=Fir")
    submit_experiment(page)
    page.set_viewport_size({"width": 390, "height": 800})
    pending_urls, visited_routes = [page.url, f"{server}/api/docs/"], set()
    while pending_urls:
        url = pending_urls.pop(0)
        if (route := re.sub(r"\d+|[?#].*", "", url.removeprefix(server))) in visited_routes:
            continue
        visited_routes.add(route)
        response = page.goto(url)
        assert response.ok and "default-src 'self'" in response.headers["content-security-policy"]
        expect(page.get_by_text("Preparing this page")).to_have_count(0)  # it reloads itself
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, url
        pending_urls += [
            link
            for link in page.evaluate("[...document.links].map(link => link.href)")
            if link.startswith(f"{server}/admin/")
            and not re.search("/(files|export|original|bundle)/", link)
        ]
    assert len(visited_routes) > 40
