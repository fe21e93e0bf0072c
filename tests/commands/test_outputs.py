"""No output may destroy an input, or anyone's work."""

import os
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_wine
from support import QUICK, by_name, cli

import evaltrack

GATE = ("gate", "logistic", "--against", "tree")


@pytest.fixture
def result(client):
    load_wine(as_frame=True).frame.to_csv("data.csv", index=False)
    Path("costs").write_text("a,0,1,2\n0,0,1,1\n1,1,0,1\n2,1,1,0\n")
    options = QUICK | {"target": "target", "costs": "costs", "save": "best"}
    return evaltrack.run(["logistic", "tree"], data="data.csv", **options)


def test_every_option_that_writes_spares_every_input_and_its_links(result):
    Path("scores").write_text("a,b\n1,2\n2,4\n")
    Path("moved.csv").write_text("x\n1\n")
    before = {
        name: Path(name).read_bytes() for name in ("data.csv", "costs", "scores", "moved.csv")
    }
    commands = [
        *((*GATE, "--summary", name) for name in ("data.csv", "mlflow.db", "costs", "moved.csv"))
    ]
    for number, link in enumerate((os.symlink, os.link)):
        for name in ("data.csv", "mlflow.db", "costs", "scores"):
            for ending in ("html", "csv", "md"):
                link(name, f"{name}{number}.{ending}")
        commands += [
            (*GATE, "--summary", f"mlflow.db{number}.md"),
            ("compare", "--report", f"data.csv{number}.html"),
            (
                "compare",
                "--scores",
                "scores",
                "--test-ratio",
                1,
                "--report",
                f"scores{number}.html",
            ),
            ("run", "data.csv", "--target", "target", "--report", f"data.csv{number}.html"),
            ("predict", "logistic", "moved.csv", "--output", f"data.csv{number}.csv"),
            ("splits", "tree", "--output", f"costs{number}.csv"),
        ]
    for command in commands:
        done = cli(*command)
        assert (done.status, "would overwrite" in done.err) == (2, True), command
    assert "into the store" in cli("splits", "tree", "--output", "mlruns/folds.csv").err
    with pytest.raises(evaltrack.InputError, match="would overwrite"):
        result.save_report("costs")
    assert before == {name: Path(name).read_bytes() for name in before}


def test_every_output_replaces_its_own_file_and_keeps_one_that_was_changed(result):
    pd.read_csv("data.csv").drop(columns="target").add(0.01).to_csv("new.csv", index=False)
    commands = {
        "next.xlsx": ("predict", "logistic", "new.csv", "--next", 5, "--output", "next.xlsx"),
        "shares.html": ("predict", "logistic", "new.csv", "--shares", "--report", "shares.html"),
        "review.csv": ("review", "logistic", "--output", "review.csv"),
        "splits.csv": ("splits", "logistic", "--output", "splits.csv"),
        "step": (*GATE, "--summary", "step"),
        "r-mistakes.csv": ("compare", "--no-log", "--report", "r.html"),
    }
    for name, command in commands.items():
        file = Path(name)
        cli(*command)
        file.write_bytes(typed := file.read_bytes() + b"a correction")
        kept = f"{file.stem}.kept-1{file.suffix}"
        assert kept in cli(*command).err and Path(kept).read_bytes() == typed
        assert b"a correction" not in file.read_bytes()
    assert "(99.9% interval)" in " ".join(cli(*commands["step"], "--alpha", 0.001).out.split())
    assert "99.9%" in Path("step").read_text()
    assert len(list(Path().glob("*.kept-*"))) == len(commands)


def test_an_output_that_became_a_studys_data_is_kept(result):
    assert cli("predict", "logistic", "data.csv", "--output", "labelled.csv").status == 0
    evaltrack.run("none", data="labelled.csv", target=pd.read_csv("data.csv").columns[-1], **QUICK)
    data, best = Path("labelled.csv").read_bytes(), result.to_dict()["models"][0]["run_id"]
    evaltrack.predict(best, pd.read_csv("data.csv").head(), output="labelled.csv")
    assert Path("labelled.kept-1.csv").read_bytes() == data


def test_the_interval_is_among_a_runs_metrics(client, result):
    model = by_name(result.to_dict())["tree"]
    logged = client.get_run(model["run_id"]).data.metrics
    for part in ("cv", "held_out"):
        for end in ("low", "high"):
            assert logged[f"{part}/error_rate_{end}"] == model[part]["error_rate"][end]
