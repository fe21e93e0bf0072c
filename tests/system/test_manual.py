"""Each page's commands, run in order in a folder that holds the files that the pages name.

test_docs.py has the first guide, which needs servers, and the Python page.
"""

import re
import shlex
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from support import ROOT, cli

pytestmark = pytest.mark.draws

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_HERE = ("guide-models.md", "python.md", "architecture.md")
TOPICS = {"farm": "wheat cattle harvest soil", "law": "court judge appeal trial"}


def blocks(page):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [each for each in found if each[0] in ("sh", "python", "csv", "toml")]


def customers(rng, rows):
    spent = rng.gamma(2, 50, rows).round(2)
    left = np.where(spent + rng.normal(0, 40, rows) < 70, "Yes", "No")
    plan = rng.choice(["basic", "plus"], rows)
    return pd.DataFrame(
        {"customer": rng.integers(40, size=rows), "spent": spent, "plan": plan, "left": left}
    )


def documents(rng, rows):
    topics = rng.choice(list(TOPICS), rows)
    anywhere = " ".join([*TOPICS.values(), "a bill to amend the act for other purposes"]).split()
    texts = [
        " ".join([*rng.choice(TOPICS[t].split(), 2), *rng.choice(anywhere, 9)]) for t in topics
    ]
    years = rng.choice([2019, 2020], rows)
    return pd.DataFrame({"number": range(rows), "year": years, "text": texts, "topic": topics})


def write_files():
    rng = np.random.default_rng(0)
    customers(rng, 150).to_csv("churn.csv", index=False)
    customers(rng, 60).to_csv("march.csv", index=False)
    Path("costs.csv").write_text("actual,No,Yes\nNo,0,1\nYes,5,0\n")
    documents(rng, 200).to_excel("coded.xlsx", index=False)
    documents(rng, 300).drop(columns="topic").to_csv("corpus.csv", index=False)
    answers = documents(rng, 60).rename(columns={"number": "ticket", "topic": "label"})
    answers = answers.drop(columns="year").assign(ours=answers["label"], theirs="law")
    answers.to_csv("answers.csv", index=False)
    passengers = customers(rng, 60).rename(columns={"left": "Survived"})
    passengers.to_csv("titanic.csv", index_label="PassengerId")
    days = "".join(f"{n % 7 * 4},{'yes' if n % 5 < 3 else 'no'}\n" for n in range(30))
    header = "@relation w\n@attribute heat numeric\n@attribute play {yes,no}\n@data\n"
    Path("weather.arff").write_text(header + days)


def run_command(line):
    """With fewer folds and no worker processes, to be quick."""
    words = shlex.split(line, comments=True)[1:]
    if words[0] == "run" and not {"--folds", "--splits-from"} & set(words):
        words += ["--folds", "2"]
    if words[0] in ("run", "finalize", "register"):
        words += ["--jobs", "1"]
    done = cli(*words)
    is_verdict = words[0] == "gate" and "The gate failed" in done.out
    assert done.status == 0 or is_verdict, (line, done.err)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name not in NOT_HERE],
    ids=lambda page: page.name,
)
def test_the_pages_commands_work(client, page, monkeypatch):
    # A page may choose an experiment, which MLflow keeps for the process.
    monkeypatch.setattr("mlflow.tracking.fluent._active_experiment_id", None)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    write_files()
    try:
        for language, code in blocks(page):
            if named := re.match(r"# (\w+\.(py|toml))\n", code):
                Path(named[1]).write_text(code)
            elif language == "csv":
                Path("scores.csv").write_text(code)
            elif language == "python":
                # MLflow keeps a store by its URI, and another test had another folder.
                exec(code.replace("sqlite:///", f"sqlite:///{Path.cwd()}/"), {})
            else:
                for line in re.findall(r"^evaltrack .*", code, re.M):
                    run_command(line.replace("projects/", f"{ROOT}/projects/"))
    finally:
        mlflow.set_tracking_uri(None)
