"""A real browser for tests. Import `browser` and `page` into the test module that needs them."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
# The browser makes no requests of its own, and can look up no host but this one.
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def find_chromium():
    return next(filter(None, map(shutil.which, _NAMES)), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=_OFFLINE)


# Playwright keeps an event loop running in this thread, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Without one the test is skipped, or fails if a browser is required."""
    if not find_chromium():
        is_required = os.environ.get("TURNPATH_REQUIRE_BROWSER") == "1"
        (pytest.fail if is_required else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    """A fresh tab of desktop size, which reaches only files and servers on loopback."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.route(_is_remote, lambda route: route.abort())
    yield context.new_page()
    context.close()


def _is_remote(url):
    return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost")
