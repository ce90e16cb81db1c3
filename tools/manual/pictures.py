"""Remakes the docs' pictures from the demo, in Chromium. `make pictures` runs it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FOLDER = Path(__file__).parents[2] / "docs/pictures"
_BITESURV = (sys.executable, "-m", "bitesurv")


def remake(store: Path) -> None:
    """Runs the demo in an empty folder, and takes a picture of each page."""
    subprocess.run([*_BITESURV, "demo", "--store", store], check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        _map_page(page, store)
        _open(page, store / "crews/index.html")
        page.screenshot(path=FOLDER / "crews.png")
        _review_page(page, store)


def _map_page(page: Page, store: Path) -> None:
    _open(page, store / "report/index.html")
    page.screenshot(path=FOLDER / "map.png")
    page.locator("#detail").screenshot(path=FOLDER / "charts.png")
    page.locator(".briefing").screenshot(path=FOLDER / "bulletin.png")


def _review_page(page: Page, store: Path) -> None:
    command = [*_BITESURV, "serve", "--store", str(store), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            page.goto(server.stdout.readline().split()[-1])
            page.get_by_label("Your name").fill("Reviewer")
            page.keyboard.press("Enter")
            page.wait_for_selector("#photo")
            page.wait_for_load_state("networkidle")
            page.screenshot(path=FOLDER / "review.png")
        finally:
            server.terminate()


def _open(page: Page, file: Path) -> None:
    page.goto(file.as_uri())
    page.wait_for_selector("[data-ready]")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        remake(Path(folder, "store"))
