import json
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from support import by_name, cli

import evaltrack


def scores(reference, **options):
    return evaltrack.predict(reference, "wine.csv", **options)["score:barolo"].tolist()


def test_a_version_keeps_its_model_and_names_its_run(client, study):
    ran = by_name(study(["logistic", "tree(max_depth=1)"], save="best"))
    run_id, first = ran["logistic"]["run_id"], scores("logistic")
    made = cli("register", "logistic", "--name", "wine's", "--alias", "champion", "--json").json
    assert (made["uri"], made["created"], made["run_id"]) == ("models:/wine's/1", True, run_id)
    assert evaltrack.register("logistic", name="wine's", train_on="all", jobs=1).endswith("/2")
    assert evaltrack.register("logistic", name="wine's") == "models:/wine's/1"
    assert scores("models:/wine's@champion") == first != scores("models:/wine's/2")
    assert scores("logistic") == scores("models:/wine's/2")

    version = client.get_model_version("wine's", "2")
    assert "all 178 labelled rows" in version.description and "smaller fits" in version.description
    for part in ("cv", "held_out"):
        promised = ran["logistic"][part]["error_rate"]
        for end, key in (("", "value"), ("_low", "low"), ("_high", "high")):
            assert float(version.tags[f"{part}/error_rate{end}"]) == pytest.approx(promised[key])
    logged = client.search_logged_models([client.get_run(run_id).info.experiment_id])
    parts = {m.tags["evaltrack.saved"]: {x.key.split("/")[0] for x in m.metrics} for m in logged}
    assert parts == {"refit": {"cv", "held_out"}, "all": {"cv"}}
    for model in logged:
        number, rows = (
            (2, "all the") if model.tags["evaltrack.saved"] == "all" else (1, "the train")
        )
        assert model.tags["mlflow.note.content"].startswith(f"**logistic**, fitted on {rows}")
        versions = json.loads(model.tags["mlflow.modelVersions"])
        assert versions == [{"name": "wine's", "version": number}]
    assert len(client.get_metric_history(run_id, "cv/error_rate")) == 1
    assert len(list(Path().rglob("model.pkl"))) == 2

    assert cli("gate", "tree(max_depth=1)", "--against", "models:/wine's@champion").status == 1
    (line,) = cli("list", "--json").json["studies"]
    assert line["registered"] == [f"models:/wine's{end}" for end in ("/1", "@champion", "/2")]
    assert line["score"] == pytest.approx(ran["logistic"]["cv"]["error_rate"]["value"])
    assert evaltrack.list().to_dict("records") == [line] and line["data"] in cli("list").out
    for arguments, message in [
        (("register", "logistic"), "needs --name"),
        (("register", "logistic", "--name", "a/b"), "--name cannot be"),
        (("register", "logistic", "--name", "a", "--alias", "v1"), "reserves"),
        (("register", "frequency", "--name", "a"), "baseline"),
        (("finalize", "models:/wine@champion"), "Did you mean"),
        (("finalize", "models:/wine's@best"), "no alias 'best'"),
        (("finalize", "models:/wine's/3"), "no version 3"),
        (("finalize", "models:/wine's"), "names no model"),
    ]:
        refused = cli(*arguments)
        assert refused.status == 2 and message in refused.err


def test_a_sealed_unsaved_run_is_registered_whole_or_not_at_all(client, study, monkeypatch):
    study("logistic", sealed=True)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    store, before = {"tracking_uri": "../mlflow.db"}, mlflow.get_registry_uri()
    options = store | {"name": "w", "jobs": 1}
    with pytest.raises(evaltrack.InputError, match="sealed"):
        evaltrack.register("logistic", train_on="all", **options)

    def refuse(*_):
        raise MlflowException("Permission denied")

    with monkeypatch.context() as patch, pytest.raises(evaltrack.RunError, match="Permission"):
        patch.setattr(mlflow.MlflowClient, "set_registered_model_alias", refuse)
        evaltrack.register("logistic", alias="champion", **options)
    assert not client.search_registered_models() and not client.search_model_versions()

    uri = evaltrack.register("logistic", **options)
    assert evaltrack.list(**store)["sealed"].tolist() == [True]
    evaltrack.finalize(uri, jobs=1, **store)
    assert evaltrack.list(**store)["sealed"].tolist() == [False]
    assert evaltrack.register("logistic", **options) == uri
    assert "held_out/error_rate" in client.get_model_version("w", "1").tags
    assert mlflow.get_registry_uri() == before and not list(Path().iterdir())
    shutil.rmtree("../mlruns")
    assert evaltrack.list(**store)["best"].tolist() == ["logistic"]


def test_codes_that_became_numbers_are_restored_or_refused():
    from evaltrack._data.intake import Codes

    padded = Codes.of(["01234", "98765", "none"])
    assert padded.restored(pd.Series([1234, 77, np.nan])).tolist() == ["01234", "00077", None]
    mixed = Codes.of(["007", "7", "1.50", "12"])
    assert mixed.restored(pd.Series([1.5, 12])).tolist() == ["1.50", "12"]
    with pytest.raises(ValueError, match="could be any of '007', '7'"):
        mixed.restored(pd.Series([7]))
