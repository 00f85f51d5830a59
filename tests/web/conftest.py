import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The page's tests need Chromium on PATH. On Debian: apt-get install chromium")
    expect.set_options(timeout=120_000)  # a busy machine is slow, and not wrong
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """`visit(address)` opens a tab. An error of a script, or a request to another address, fails the test."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 660}), []
    context.set_default_timeout(120_000)

    def opened(address):
        page, own = context.new_page(), (address.partition("?")[0], "blob:", "data:")
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert faults == []
