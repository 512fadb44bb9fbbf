import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if its scripts fail or it asks for anything else."""
    context = browser.new_context(offline=True)
    page, faults, requests = context.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_file(path, width=1000):
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_file
    context.close()
    assert not faults and len(requests) == 1
