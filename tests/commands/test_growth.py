"""What a command reads does not grow with the store, and large inputs come in parts."""

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder
from support import QUICK, by_name, cli, runs

import evaltrack
from evaltrack._spreadsheet import csv_bytes

SMALL = QUICK | {"data": "sklearn:iris", "folds": 2}


def add_looks(client, like, numbers, when=None):
    for number in numbers:
        own = dict.fromkeys(("evaltrack.attempt", "evaltrack.fingerprint.config"), f"{number}")
        run = client.create_run(like.info.experiment_id, when, like.data.tags | own)
        client.set_terminated(run.info.run_id, end_time=when)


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


def test_looks_that_are_copied_in_with_old_times_count(client, monkeypatch):
    monkeypatch.setattr("evaltrack._tracking.tally._MOST_IDS", 8)
    like = client.get_run(by_name(evaltrack.run("tree", **SMALL).to_dict())["tree"]["run_id"])
    add_looks(client, like, range(21))
    assert evaltrack.run("tree", **SMALL).to_dict()["held_out_looks"] == 22
    add_looks(client, like, ["before all"], when=1000)
    add_looks(client, like, ["among them"], when=runs(client, "model")[15].info.start_time)
    assert evaltrack.run("tree", **SMALL).to_dict()["held_out_looks"] == 24


def test_looks_at_old_versions_of_the_data_count_behind_many_newer_runs(wine, study, monkeypatch):
    monkeypatch.setattr("evaltrack._tracking.looks._MOST_RUNS", 2)
    monkeypatch.setattr("evaltrack._tracking.looks._MOST_RELATED", 1)
    monkeypatch.setattr("evaltrack._tracking.tally._WORTH_KEEPING", 1)
    shuffled, found = wine.sample(frac=1, random_state=0), []
    for rows, model in {150: "tree", 160: "knn", 170: "knn", 178: "logistic"}.items():
        found.append(study(model, shuffled.head(rows), id="key", drop=None)["held_out_looks"])
    assert found == [1, 2, 2, 3]


def with_the_last_of_its_kind(table):
    """Only the first and last rows are of one kind, so no seam between batches shows it."""
    return table.groupby("kind")[["x"]].shift(1).fillna(table[["x"]])


class Smoothed(LogisticRegression):
    def predict_proba(self, X):
        own = super().predict_proba(X)
        return np.vstack([own[:600], own[599:-1]]) if len(own) > 600 else own


@pytest.mark.parametrize(
    ("step", "last", "batches"),
    [
        (np.tanh, LogisticRegression(), 3),
        (with_the_last_of_its_kind, LogisticRegression(), 0),
        (None, Smoothed(), 0),
    ],
)
def test_a_table_in_batches_gets_the_answers_of_the_whole(client, monkeypatch, step, last, batches):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=700), "kind": range(700)})
    table["kind"] %= 690
    model = make_pipeline(make_union(FunctionTransformer(step)), last)
    options = QUICK | {"save": "all", "folds": 0}
    study = evaltrack.run(model, table[:100], table["x"][:100] > 0, **options)
    whole, done = evaltrack.predict(study, table, allow_changes=True), []
    monkeypatch.setattr("evaltrack._predicting.batches._BATCH", 300)
    monkeypatch.setattr("evaltrack._progress.Progress.advance", lambda _, rows: done.append(rows))
    pd.testing.assert_frame_equal(evaltrack.predict(study, table, allow_changes=True), whole)
    assert len(done) == batches


def test_written_dates_are_read_by_their_whole_column(client, monkeypatch):
    """The first batch alone could be month first."""
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=60), "kind": "a"})
    days["kind"] = days["kind"].astype("category")  # so the model takes the caller's own types
    model = make_pipeline(
        make_column_transformer((OrdinalEncoder(), ["kind"])), LogisticRegression()
    )
    study = evaltrack.run(model, days, [0, 1] * 30, **QUICK | {"save": "all", "folds": 0})
    monkeypatch.setattr("evaltrack._predicting.batches._BATCH", 10)
    monkeypatch.delattr("evaltrack._predicting.batches.joined")
    assert len(evaltrack.predict(study, days.assign(day=days["day"].dt.strftime("%d/%m/%Y")))) == 60


def test_presets_answer_in_batches(client, monkeypatch):
    texts = ["a good film, well made", "a bad film, poorly made"] * 20
    table = pd.DataFrame({"text": [f"{text} {n}" for n, text in enumerate(texts)], "x": 1.5})
    options = QUICK | {"save": "all", "folds": 0, "calibrate": True}
    study, done = evaltrack.run("linear-svm", table, [0, 1] * 20, **options), []
    monkeypatch.setattr("evaltrack._predicting.batches._BATCH", 30)
    monkeypatch.setattr("evaltrack._progress.Progress.advance", lambda _, rows: done.append(rows))
    assert evaltrack.predict(study, table)["predicted"].tolist() == [0, 1] * 20
    assert done == [30, 10]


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
