"""A live server and a browser. Any browser error or request to another host fails the test."""

import os
import re
import shutil
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import MARKUP, click_and_wait

PASSWORD = "only-for-this-test"
TIMEOUT_MILLISECONDS = 90_000
URL_PATTERN = r"http://[\d.]+:\d+"
BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if not BROWSER:
        pytest.skip("needs Chromium or Chrome on PATH")
    environment = os.environ | {
        "WORDPRINT_HOME": str(tmp_path_factory.mktemp("home")),
        "WORDPRINT_ANNOTATE": "0",
        "DATABASE_URL": "",
        "DJANGO_SETTINGS_MODULE": "wordprint.settings",
        "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
    }
    wordprint = [sys.executable, "-m", "wordprint"]
    create_user = [
        "createsuperuser",
        "--no-input",
        "--username",
        "admin",
        "--email",
        "a@example.org",
    ]
    subprocess.run([*wordprint, *create_user], env=environment, check=True, capture_output=True)
    serve = [*wordprint, "serve", "--port", "0", "--workers", "1"]
    with subprocess.Popen(serve, env=environment, stderr=subprocess.PIPE, text=True) as process:
        url = next(match[0] for line in process.stderr if (match := re.search(URL_PATTERN, line)))
        # A full pipe would block the server.
        reader = threading.Thread(target=process.stderr.read)
        reader.start()
        yield url
        process.terminate()
        reader.join()


@pytest.fixture(scope="session")
def storage_state(server, small_directory, tmp_path_factory):
    """Log in and upload the synthetic corpus as a zip, and return the session's cookies."""
    directory = shutil.copytree(small_directory, tmp_path_factory.mktemp("upload") / "texts")
    table = directory / "metadata.csv"
    table.write_text(table.read_text().replace(",Birch,Birch", f",{MARKUP},{MARKUP}"))
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(base_url=server)
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.goto("/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_text("There are no texts here yet")).to_be_visible()
        click_and_wait(page, page.get_by_role("link", name="Add texts"))
        page.get_by_label("Files or a zip").set_input_files(
            shutil.make_archive(directory, "zip", directory)
        )
        expect(page.get_by_label("Corpus", exact=True)).to_be_empty()
        page.get_by_label("Corpus", exact=True).fill("Trees")
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_text("51 works will be added")).to_be_visible()
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("51 added")).to_be_visible()
        return page.context.storage_state()


@pytest.fixture(scope="module")
def browser_context(server, storage_state):
    """Module-scoped, because Django rejects queries while Playwright's event loop is running."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        context = browser.new_context(base_url=server, storage_state=storage_state)
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        yield context
        browser.close()


@pytest.fixture
def page(browser_context, server):
    page, errors = browser_context.new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: errors.append(f"a script ran: {dialog.message}"))
    page.on("dialog", lambda dialog: dialog.dismiss())  # an open dialog blocks the page
    page.on(
        "request",
        lambda request: (
            request.url.startswith((server, "data:", "blob:")) or errors.append(request.url)
        ),
    )
    yield page
    page.close()
    assert errors == []
