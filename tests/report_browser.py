"""A real browser, for the tests and for the README's screenshot."""

import contextlib
import shutil

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# On a first visit MLflow opens its assistant, which takes a quarter of the window.
_NO_ASSISTANT = "localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


def new_page(browser, width=1440, height=900):
    """A page that reaches this machine and nothing else."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(30_000)
    page.add_init_script(f"try {{ {_NO_ASSISTANT} }} catch {{}}")
    own = ("http://127.0.0.1:", "file:", "blob:", "data:")
    page.route(lambda url: not url.startswith(own), lambda route: route.abort())
    return page
