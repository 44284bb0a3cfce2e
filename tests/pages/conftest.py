import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PATIENCE_MS = 60_000


# Not for the session: while Playwright runs, its event loop keeps asynchronous tests from starting.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def visit(browser):
    """Opens a tab on a server. The test fails on a script error, a dialog, a breach of the
    content security policy, or a request to any other server."""
    faults, contexts = [], []

    def open_tab(url, **options):
        contexts.append(context := browser.new_context(base_url=url, **options))
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert not faults
