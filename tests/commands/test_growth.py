"""What a command reads does not grow with the store, and large inputs come in parts."""

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import QUICK, by_name, cli, runs

import evaltrack
from evaltrack._spreadsheet import csv_bytes

SMALL = QUICK | {"data": "sklearn:iris", "folds": 2}


def add_looks(client, like, numbers):
    for number in numbers:
        own = dict.fromkeys(("evaltrack.attempt", "evaltrack.fingerprint.config"), f"{number}")
        run = client.create_run(like.info.experiment_id, tags=like.data.tags | own)
        client.set_terminated(run.info.run_id)


@pytest.fixture
def read(monkeypatch):
    """The runs that searches have returned."""
    found, search = [], MlflowClient.search_runs

    def counting(*arguments, **options):
        found.extend(page := search(*arguments, **options))
        return page

    monkeypatch.setattr(MlflowClient, "search_runs", counting)
    return found


@pytest.mark.slow
def test_looks_are_counted_exactly_without_reading_them_all_again(client, read):
    sealed = evaltrack.run("knn", **SMALL, sealed=True)
    first = by_name(evaltrack.run("tree", **SMALL).to_dict())["tree"]["run_id"]
    add_looks(client, client.get_run(first), range(90))
    assert evaltrack.run("logistic", **SMALL).to_dict()["held_out_looks"] == 92
    add_looks(client, client.get_run(first), range(88, 93))
    evaltrack.finalize(sealed, jobs=1)  # an old run, and a new look
    client.delete_run(first)
    read.clear()
    assert evaltrack.run("logistic", **SMALL, reuse=True).to_dict()["held_out_looks"] == 96
    assert len(read) < 90

    listed = [
        run for run in runs(client) if "repeated" not in run.data.tags.get("evaltrack.view", "")
    ]
    assert [run.info.run_name for run in listed].count("frequency") == 1
    newest = evaltrack.list_studies(limit=2)["run_id"].tolist()
    assert newest == evaltrack.list_studies()["run_id"].tolist()[:2]


def lagged(table):
    return table.shift(1).fillna(0)


@pytest.mark.parametrize("first_step", [None, lagged])
def test_a_table_in_batches_gets_the_answers_of_the_whole(client, monkeypatch, first_step):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=700)})
    model = make_pipeline(FunctionTransformer(first_step), LogisticRegression())
    study = evaltrack.run(model, table[:100], table["x"][:100] > 0, **QUICK | {"save": "all"})
    whole = evaltrack.predict(study, table)
    monkeypatch.setattr("evaltrack._predicting.asking._BATCH", 300)
    pd.testing.assert_frame_equal(evaltrack.predict(study, table), whole)


def test_a_sheet_in_parts_is_the_same_file(monkeypatch):
    table = pd.DataFrame({"text": ["plain"] * 6 + ["=é"], "number": np.arange(7) / 2})
    whole = csv_bytes(table)
    monkeypatch.setattr("evaltrack._spreadsheet._CSV_ROWS", 3)
    assert csv_bytes(table) == whole and whole.startswith("\ufefftext,number\r\nplain".encode())


def test_a_vast_cell_and_too_many_candidates_are_refused_before_the_work(client, monkeypatch):
    pd.DataFrame({"text": ["a", "word " * 2_000_001], "y": [0, 1]}).to_csv("vast.csv", index=False)
    assert "limit for a cell is 10 MB" in cli("run", "vast.csv", "--target", "y").err
    monkeypatch.delattr("evaltrack._models.ranges.Space._drawn")
    ranged = ["--model", "logistic(C=between(0.01, 10))", "--candidates", 10_000, "--jobs", 1]
    assert "--max-fits" in cli("run", "sklearn:iris", *ranged).err
