"""A real Chromium, in which any console message, error or request fails the test."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1360, "height": 900}
PHONE = {"width": 360, "height": 740}

# A limit for a page that hangs, not a measure of speed.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def command():
    return Path(os.environ["MOONLET_COMMAND"])


@pytest.fixture
def visit(browser):
    contexts, complaints = [], []

    def open_page(path, fragment="", phone=False, **settings):
        address = Path(path).resolve().as_uri()
        viewport = PHONE if phone else DESKTOP
        context = browser.new_context(viewport=viewport, has_touch=phone, offline=True, **settings)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)

        def note(request):
            if not request.url.startswith((address, "blob:", "data:")):
                complaints.append(request.url)

        context.on("request", note)
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.goto(f"{address}#{fragment}" if fragment else address)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
