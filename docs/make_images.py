"""Make the README's images from the flagship example: python docs/make_images.py

It needs the extra `dev`, and `chromium` on PATH.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from rich.console import Console
from rich.terminal_theme import MONOKAI

import evaltrack
from evaltrack._comparison.comparison import Comparison
from evaltrack._publishing.layout import comparison_content
from evaltrack._report.report import Report
from evaltrack._report.terminal import print_summary

ROOT = Path(__file__).resolve().parent.parent
IMAGES = ROOT / "docs" / "images"

# Rich's own template loads a font from the internet.
TERMINAL = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix, .{unique_id}-title {{
  font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace; font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def summary(comparison: Comparison) -> bytes:
    console = Console(file=io.StringIO(), width=80, record=True, force_terminal=True)
    print_summary(Report(comparison), console)
    title = "evaltrack run projects/reviews"
    svg = console.export_svg(title=title, theme=MONOKAI, code_format=TERMINAL, unique_id="t")
    return svg.encode()


def utility(comparison: Comparison) -> bytes:
    return next(
        svg
        for name, svg in comparison_content(Report(comparison), {}).files.items()
        if "utility" in name
    )


def dashboard() -> bytes:
    sys.path.insert(0, str(ROOT / "tests"))
    from report_browser import chromium, new_page

    command = [sys.executable, "-m", "evaltrack", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui, chromium() as browser:
        try:
            assert ui.stdout is not None
            link = ui.stdout.readline().split()[-1]
            page = new_page(browser, 1440, 720)
            page.goto(link)
            board = page.get_by_role("link", name="Leaderboard of").get_attribute("href")
            page.goto(f"{link.partition('#')[0]}{board}&compareRunsMode=CHART")
            page.get_by_role("button", name="Hide banner").click()
            page.wait_for_function("document.querySelectorAll('.scatterlayer .trace').length >= 10")
            page.mouse.move(0, 0)
            page.wait_for_timeout(1000)  # the charts settle into the room that the banner left
            screenshot = Image.open(io.BytesIO(page.screenshot()))
        finally:
            ui.terminate()
    small = io.BytesIO()
    screenshot.quantize(256, Image.Quantize.FASTOCTREE).save(small, "png", optimize=True)
    return small.getvalue()


def main() -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        os.environ.pop(name, None)
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        study = evaltrack.run(data=ROOT / "projects" / "reviews", report="report.html")
        (IMAGES / "summary.svg").write_bytes(summary(study._comparison))
        (IMAGES / "utility.svg").write_bytes(utility(study._comparison))
        (IMAGES / "dashboard.png").write_bytes(dashboard())


if __name__ == "__main__":
    main()
