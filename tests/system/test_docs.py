import contextlib
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import mlflow
import pytest
import requests
from support import ROOT, cli, free_port, process, wait_until

from evaltrack._cli.parser import parse
from evaltrack._warnings import Caution

pytestmark = pytest.mark.draws

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MOST_WORDS = 22_000  # outside the generated reference


def generated_files():
    return runpy.run_path(str(ROOT / "docs" / "generate.py"))["files"]()


def blocks(page, part=0):
    text = page.read_text(encoding="utf-8").split("\n## To production\n")[part]
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
    return [(language, code) for language, code in found if not code.startswith("pip install")]


@pytest.mark.parametrize("name", ["guide-models.md", "python.md"])
def test_the_page_runs_from_top_to_bottom(client, name):
    names = {}
    try:
        for language, code in blocks(ROOT / "docs" / name):
            if language == "python":
                exec(code, names)
            else:
                for line in code.splitlines():
                    done = cli(*shlex.split(line)[1:])
                    assert done.status == 0, (line, done)
    finally:
        mlflow.set_tracking_uri(None)
    assert names


def test_the_guide_reaches_production_on_a_real_server(tmp_path, monkeypatch, empty_database):
    monkeypatch.chdir(tmp_path)
    shutil.copy(empty_database, "team.db")
    page, ports = ROOT / "docs" / "guide-models.md", {"5000": free_port(), "5001": free_port()}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_WORKERS": "1"}
    servers, shown = [], ""

    def answers(port):
        assert servers[-1].poll() is None
        with contextlib.suppress(requests.RequestException):
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok

    try:
        for language, code in [blocks(page)[0], *blocks(page, 1)]:
            code = re.sub("500[01]", lambda port: str(ports[port[0]]), code)
            if language == "python":
                exec(code, {})
            elif code.startswith("mlflow"):
                command = shlex.split(code)
                servers.append(
                    subprocess.Popen(command, env=os.environ | env, start_new_session=True)
                )
                wait_until(partial(answers, command[-1]))
            else:
                env |= dict(re.findall(r"^export (\w+)=(.*)", code, re.M))
                done = process("bash", "-ec", code, env=env)
                assert done.status == 0, done
                shown += done.out
        registered = mlflow.MlflowClient(env["MLFLOW_TRACKING_URI"]).get_registered_model("reviews")
        assert {int(version) for version in registered.aliases.values()} == {2}
        assert "seen-rows" not in shown and "degraded" not in shown
    finally:
        for each in servers:
            os.killpg(each.pid, signal.SIGKILL)
            each.wait()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_other_commands_parse_and_links_lead_somewhere(page):
    for _, code in blocks(page):
        for line in re.findall(r"^evaltrack (.*)", code, re.M):
            assert parse(shlex.split(line, comments=True))[0].word
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor.startswith("evaltrack."):
            assert f"::: {anchor}\n" in file.read_text()
        elif anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_generated_files_are_up_to_date():
    for file, text in generated_files().items():
        assert file.read_text(encoding="utf-8") == text, "Run docs/generate.py."


def test_the_manual_stays_short():
    written = set(PAGES) - set(generated_files())
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) <= MOST_WORDS


def test_every_warning_in_the_table_is_given_somewhere():
    source = "".join(file.read_text() for file in (ROOT / "evaltrack").rglob("*.py"))
    assert [each.name for each in Caution if f"Caution.{each.name}" not in source] == []
