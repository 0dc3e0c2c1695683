"""Importing and curating in a browser. Each test imports a corpus of its own."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    click_and_wait,
    fetch_records,
    import_files,
    preview_files,
    run_list_action,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_double_click_imports_the_edited_preview_once(page):
    preview_files(page, "Drafts", {"draft.txt": "A first draft."})
    page.get_by_label("Author of draft.txt").fill("Yew")
    expect(page.get_by_label("Authorship of draft.txt")).to_have_value("known")
    page.get_by_role("button", name="Import").dblclick()
    expect(page.get_by_text("1 added").first).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("Drafts")
    expect(page.locator(".divisions")).to_contain_text("Yew")
    assert len(fetch_records(page, "works/?corpus=Drafts")) == 1


def test_concordance_finds_phrase_in_quotation_marks(page):
    import_files(page, "Fables", {"fable.txt": "A quick vixen ran. The vixen was quick."})
    page.goto("/admin/corpus/corpus/search/")
    page.get_by_label("Find").fill('"quick vixen"')
    page.keyboard.press("Enter")
    expect(page.locator(".concordance th")).to_have_text(["quick vixen"])


def test_health_remedy_takes_a_work_out_of_its_corpus(page):
    corpus_url = import_files(
        page, "Notes", {"note.txt": "A short note.", "long.txt": "So. " * 999}
    )
    page.goto(f"{corpus_url}health/")
    link = page.locator("#short-texts ~ ul").get_by_role("link", name="take out").first
    expect(link).to_be_visible()  # the page may be deferred
    expect(page.locator("#content")).not_to_contain_text(re.compile("join|--", re.I))
    click_and_wait(page, link)
    run_list_action(page, page.url, "remove_selected", "note.txt")
    expect(page.get_by_label("Corpus").locator(":checked")).to_have_text("Notes")
    page.get_by_role("button", name="Take 1 work out").click()
    expect(page.get_by_text("Took 1 work out of Notes")).to_be_visible()


def test_split_volume_is_replaced_by_its_pieces_until_undone(page):
    text = "Chapter 1\n" + "A hare ran. " * 99 + "\n\nChapter 2\n" + "So. " * 400
    corpus_url = import_files(page, "Volumes", {"volume.txt": text})
    (volume,) = fetch_records(page, "works/?file=volume.txt")
    page.goto(f"/admin/corpus/work/{volume['id']}/split/")
    click_and_wait(page, page.get_by_role("button", name="Split as shown below"))
    page.goto(f"{corpus_url}change/")
    expect(page.locator(".answer")).to_contain_text("2 works")
    page.goto("/admin/corpus/work/?q=volume")
    expect(page.locator(".action-select")).to_have_count(2)
    page.get_by_role("link", name="Chapter 1").click()
    page.get_by_role("link", name="Undo the split").click()
    page.get_by_role("button", name="Undo the split").click()
    expect(page.get_by_text("Deleted 2 pieces")).to_be_visible()


def test_genres_ignore_case_and_can_be_merged(page):
    table = "file,genre\none.txt,Essay\ntwo.txt,essay\nsix.txt,Sketch\n"
    texts = {name: f"The text of {name}" for name in ("one.txt", "two.txt", "six.txt")}
    import_files(page, "Papers", texts | {"metadata.csv": table})
    page.goto("/admin/corpus/genre/?q=essay")
    expect(page.locator("#result_list td.field-link_works")).to_have_text(["2 works"])
    run_list_action(page, "/admin/corpus/genre/", "merge_selected", "Essay", "Sketch")
    page.get_by_label("Essay").check()
    page.get_by_role("button", name="Merge genres").click()
    expect(page.get_by_text("Merged into Essay, with 1 work")).to_be_visible()


def test_deleting_a_corpus_names_the_corpora_that_lose_works(page):
    corpus_url = import_files(page, "Lyrics", {"lyric.txt": "A lyric of few words."})
    page.goto("/admin/corpus/corpus/add/")
    page.get_by_label("Name").fill("Anthology")
    click_and_wait(page, page.locator("[name=_save]"))
    run_list_action(page, "/admin/corpus/work/?q=lyric", "add_selected", "lyric.txt")
    page.get_by_label("Corpus").select_option(label="Anthology")
    click_and_wait(page, page.get_by_role("button", name="Add 1 work"))
    page.goto(f"{corpus_url}delete/")
    expect(page.get_by_text("Anthology loses 1 work")).to_be_visible()
