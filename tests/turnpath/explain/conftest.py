import pytest

from tests import browser as fixtures

browser, page = fixtures.browser, fixtures.page


@pytest.fixture
def visit(page):
    """Open a file in the tab. The test fails if the page has an error or asks for another file."""
    faults = []
    page.set_default_timeout(15_000)
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
    page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent))

    def open_file(file, place=""):
        page.goto(f"{file.as_uri()}#{place}")
        return page

    yield open_file
    assert faults == []
