"""Which runs share a view of the MLflow UI. tests/system/test_dashboard.py looks at the views."""

import contextlib
import dataclasses
import json
import re
import sqlite3
import zipfile

import numpy as np
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from support import QUICK, ROOT, runs

import evaltrack
from evaltrack._metrics.scoring import Scoring, find_metric
from evaltrack._tracking import views
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.listing import view_key
from evaltrack._tracking.writer import Writer

NOTE = "mlflow.note.content"


def listed(client, experiment_name, key):
    experiment = client.get_experiment_by_name(experiment_name)
    state = json.loads(views.saved_views(experiment.tags)[key]["state"])
    found = client.search_runs([experiment.experiment_id], state["searchFilter"])
    return [run.info.run_name for run in found]


def test_a_finalized_model_stays_saved_and_what_changes_a_score_changes_the_view(client, study):
    study("logistic", sealed=True, save="best")
    result = evaltrack.finalize("logistic", jobs=1)
    tags = client.get_run(result.to_dict()["models"][0]["run_id"]).data.tags
    assert all(words in tags[NOTE] for words in ("held-out **", "It is saved", "[its study]"))
    for tag, part in (("evaltrack.score", "cv"), ("evaltrack.held_out_score", "held_out")):
        exact = result.to_dict()["models"][0][part]["error_rate"]
        shown = re.fullmatch(r"(0\.\d{3}) \((0\.\d{3}) to (0\.\d{3})\) error rate", tags[tag])
        expected = pytest.approx([exact[end] for end in ("value", "low", "high")], abs=5e-4)
        assert list(map(float, shown.groups())) == expected
    assert tags["evaltrack.columns"] == "4, without key"
    record = result._comparison.records[0]
    assert view_key(record) == tags["evaltrack.view"]

    def scored(metric, **settings):
        scoring = Scoring.of(record.splits.rows, find_metric(metric), **settings)
        return dataclasses.replace(record, scoring=scoring)

    def with_data(**facts):
        return dataclasses.replace(record, data=dataclasses.replace(record.data, **facts))

    costs = 1 - np.eye(3)
    others = [scored("cost", costs=costs), scored("cost", costs=2 * costs), scored("mcc")]
    others += [
        scored("error_rate", costs=costs, decide="min-cost"),
        with_data(fingerprint="changed"),
    ]
    others += [scored(lambda y, p: 0.0), scored(lambda y, p: 1.0)]
    assert len({view_key(each) for each in (record, *others)}) == 1 + len(others)
    assert view_key(scored("error_rate", costs=costs)) == view_key(record)
    ids = {"roles": {"id": "key"}, "column_hashes": {"key": "same"}}
    assert view_key(with_data(fingerprint="a", **ids)) == view_key(with_data(**ids))


def test_runs_of_the_first_release_join_a_view_and_keep_their_own(tmp_path, monkeypatch):
    with zipfile.ZipFile(ROOT / "tests" / "formats" / "1.zip") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    with contextlib.closing(sqlite3.connect("mlflow.db")) as database, database:
        database.execute("UPDATE experiments SET artifact_location = ?", [tmp_path.as_uri()])
    try:
        client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    except MlflowException:
        pytest.skip("another version of MLflow wrote the database")
    before = listed(client, "classes", "leaderboard")
    options = {"target": "kind", "drop": "size", "id": "key", "group": "site"}
    result = evaltrack.run("tree", data="data.csv", experiment="classes", **QUICK | options)
    key = client.get_run(result.to_dict()["models"][0]["run_id"]).data.tags["evaltrack.view"]
    models = [name for name in listed(client, "classes", key) if not name.startswith("study")]
    assert sorted(models) == ["best-constant", "chance", "frequency", "logistic", "svm", "tree"]
    assert listed(client, "classes", "leaderboard") == before and "logistic" in before
    saved = views.saved_views(client.get_experiment_by_name("classes").tags)[key]
    assert json.loads(saved["state"])["columnOrder"][0] == "metrics.`cv/error_rate`"  # they have it


def test_a_view_of_an_earlier_layout_is_made_anew_and_a_replaced_attempt_leaves_it(client):
    old = json.dumps({"name": "old", "createdAt": 0, "state": "{}"})
    experiment = client.create_experiment("e", tags={f"{views.VIEW_TAG}k": old})
    for kind, status in (("study", "FAILED"), ("model", "RUNNING"), ("model", "FINISHED")):
        own = {"evaltrack.view": "k", "evaltrack.attempt": "first", "evaltrack.kind": kind}
        client.update_run(client.create_run(experiment, None, own, status).info.run_id, status)
    view = views.View("k", "new", "new", "mse", False, ("cv",))
    with connected(locate(None)) as tracker, Writer(tracker, experiment) as writer:
        writer.give_up("first", "Started afresh.")
        writer.update_ui(views.save_view, view, writer.started, "Use it.")
    assert listed(client, "e", "k") == ["FINISHED"]
    assert runs(client, "study")[0].data.tags[NOTE].startswith("Started afresh.")
    saved = views.saved_views(client.get_experiment(experiment).tags)["k"]
    assert saved["name"] == "new, since 01 Jan 1970"
    assert json.loads(saved["state"])["columnOrder"][0] == "metrics.`cv/mse`"


@pytest.mark.parametrize("own_text", ["", "Ask Ana.", "x" * 4000])
def test_the_description_keeps_what_people_wrote_and_stays_short(own_text):
    saved = {
        f"{views.VIEW_TAG}{n}": json.dumps({"title": f"view {n} \\1", "createdAt": n})
        for n in range(99)
    }
    saved[f"{views.VIEW_TAG}theirs"] = "deflate;not JSON"
    text = views.description("7", saved | {NOTE: own_text})
    assert text.startswith(own_text) and len(text) < 5000
    assert "[view 98 \\1]" in text and "[view 0 " not in text and "has more" in text
    again = views.description("7", saved | {NOTE: f"{text} Signed."})
    assert again.endswith("Signed.") and again.count("[view 98 ") == 1
