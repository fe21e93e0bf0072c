import re
import runpy
import shlex
from pathlib import Path

import mlflow
import pytest
from support import ROOT, cli

from evaltrack._cli.parser import parse

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", ["tutorial.md", "python.md"])
def test_the_page_runs_from_top_to_bottom(client, name):
    names = {}
    try:
        for language, code in blocks(ROOT / "docs" / name):
            if language == "python":
                exec(code, names)
            elif language == "toml":
                Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
            else:
                for line in code.splitlines():
                    done = cli(*shlex.split(line)[1:])
                    is_verdict = line.startswith("evaltrack gate") and "interval" in done.out
                    assert done.status in ((0, 1) if is_verdict else (0,)), (line, done)
    finally:
        mlflow.set_tracking_uri(None)
    assert names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_other_commands_parse_and_links_lead_somewhere(page):
    for _, code in blocks(page):
        for line in re.findall(r"^evaltrack (.*)", code, re.M):
            assert parse(shlex.split(line, comments=True)).command
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_page_of_options_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs" / "make_options.py"))["page"]()
    assert (ROOT / "docs" / "options.md").read_text(encoding="utf-8") == page
