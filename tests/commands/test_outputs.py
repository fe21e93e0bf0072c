"""No output may destroy an input."""

import os
from pathlib import Path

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
    with pytest.raises(evaltrack.InputError, match="would overwrite"):
        result.save_report("costs")
    assert before == {name: Path(name).read_bytes() for name in before}


def test_a_summary_may_replace_a_file_of_any_other_name(result):
    Path("step_summary").write_text("old")
    done = cli(*GATE, "--summary", "step_summary", "--alpha", 0.001)
    assert "evaltrack gate" in Path("step_summary").read_text()
    assert "(99.9% interval)" in " ".join(done.out.split())


def test_the_interval_is_among_a_runs_metrics(client, result):
    model = by_name(result.to_dict())["tree"]
    logged = client.get_run(model["run_id"]).data.metrics
    for part in ("cv", "held_out"):
        for end in ("low", "high"):
            assert logged[f"{part}/error_rate_{end}"] == model[part]["error_rate"][end]
