"""The Chromium on PATH, kept off the network."""

import shutil
from contextlib import contextmanager

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, path, **options):
    """Yield a tab that shows the file. Nothing may be fetched, and nothing may go wrong."""
    context = browser.new_context(offline=True, **options)
    context.set_default_timeout(60_000)
    page = context.new_page()
    troubles = []

    def check(request):
        if not request.url.startswith((path.as_uri(), "blob:", "data:")):
            troubles.append(request.url)

    page.on("request", check)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    try:
        page.goto(path.as_uri())
        yield page
    finally:
        context.close()
    assert troubles == []
