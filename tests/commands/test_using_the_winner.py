import json
import shutil
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from support import QUICK, artifact, by_name, cli, process

import evaltrack

OWN_MODEL = """
import helpers
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

class Own(GaussianNB):
    pass

def build():
    return make_pipeline(FunctionTransformer(lambda X: helpers.logged(X)), Own())
"""

LOAD_ELSEWHERE = """
import json, sys
sys.modules["evaltrack"] = None
import mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
rows = pandas.read_csv(sys.argv[2])
print(json.dumps([mlflow.pyfunc.load_model(uri).predict(rows).tolist() for uri in sys.argv[3:]]))
"""


def saved_folder(client, run_id):
    model = client.get_run(run_id).outputs.model_outputs[0]
    return mlflow.artifacts.download_artifacts(
        client.get_logged_model(model.model_id).artifact_location
    )


def recorded(client, run_id, part="held_out"):
    predicted = artifact(client, run_id, "predictions.parquet")
    return predicted[predicted["part"] == part].set_index("row")


@pytest.mark.slow
def test_saved_models_run_elsewhere_without_their_code(client, study, tmp_path):
    folder = tmp_path / "code"
    folder.mkdir()
    (folder / "models.py").write_text(OWN_MODEL)
    (folder / "helpers.py").write_text("import numpy\ndef logged(X):\n    return numpy.log(X)\n")
    result = study(["code/models.py:build", "random-forest(n_estimators=5)"], save="all", jobs=2)
    shutil.rmtree(folder)
    ids = [model["run_id"] for model in result["models"][:2]]
    uris = [f"runs:/{run_id}/model" for run_id in ids]
    arguments = (client.tracking_uri, tmp_path / "wine.csv", *uris)
    done = process(sys.executable, "-c", LOAD_ELSEWHERE, *arguments, cwd=tmp_path.parent)
    assert done.status == 0, done.err
    for run_id, labels in zip(ids, json.loads(done.out), strict=True):
        expected = recorded(client, run_id)["predicted"]
        assert np.array(labels)[expected.index].tolist() == expected.tolist()


def test_predict_finishes_a_half_coded_spreadsheet(client):
    topics = {"007": "secret agent on a mission", "NA": "=SUM(the north american budget)"}
    table = pd.DataFrame(
        [
            (f"00{n}", f"{text} number {n}", code)
            for n in range(40)
            for code, text in topics.items()
        ],
        columns=["Ref", "Text", "Code"],
    )
    table.assign(Code=table["Code"].where(table.index < 60)).to_csv("coded.csv", index=False)
    options = {"target": "Code", "text": "Text", "drop": "Ref", "not_missing": "NA"}
    options |= QUICK | {"save": "best"}
    result = evaltrack.run(["logistic", "tree(min_samples_split=999)"], data="coded.csv", **options)
    assert any("evaltrack predict" in w["message"] for w in result.to_dict()["warnings"])

    done = cli("predict", result.run_id, "coded.csv", "--output", "all.xlsx")
    assert done.status == 0 and "runs its code" in done.err
    labelled = pd.read_excel("all.xlsx", engine="calamine", dtype=str, keep_default_na=False)
    added = ["predicted", "score:007", "score:NA", "seen", "final"]
    assert list(labelled) == ["Ref", "Text", "Code", *added]
    assert labelled["predicted"].tolist() == table["Code"].tolist()
    assert (
        labelled[["Ref", "Text"]].to_numpy().tolist() == table[["Ref", "Text"]].to_numpy().tolist()
    )
    cli("predict", "logistic", "coded.csv", "--output", "all.csv")
    assert "'=SUM(" in Path("all.csv").read_text() and ",=SUM(" not in Path("all.csv").read_text()

    for arguments, message in [
        (("logistic", "coded.csv", "--output", "coded.csv"), "overwrite"),
        (("tree(min_samples_split=999)", "coded.csv", "--output", "x.csv"), "evaltrack finalize"),
        (("logistic", "sklearn:iris", "--output", "x.csv"), "needs the column 'Text'"),
    ]:
        refused = cli("predict", *arguments)
        assert refused.status == 2 and message in refused.err


def test_the_saved_ensemble_is_the_scored_one(client, study):
    tree = by_name(study("tree", save="best", final="ensemble", folds=4))["tree"]["run_id"]
    expected = recorded(client, tree, "held_out_ensemble")
    predicted = evaltrack.predict("tree", "wine.csv").loc[expected.index]
    for column in ("predicted", "score:barolo"):
        assert predicted[column].tolist() == expected[column].tolist()


def test_a_saved_preset_takes_rows_as_pandas_reads_them(client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "amount": rng.choice(["1.5", "20", " "], 150),
            "alley": rng.choice(["NA", "Paved", "Gravel"], 150),
            "day": rng.choice(["2020-01-05", "2021-07-09", ""], 150),
        }
    )
    table["y"] = (table["alley"] == "NA") * 5 + (table["amount"] == "20") + rng.random(150)
    table.to_csv("raw.csv", index=False)
    result = evaltrack.run("ridge", data="raw.csv", target="y", **QUICK | {"save": "best"})
    run_id = by_name(result.to_dict())["ridge"]["run_id"]
    model = mlflow.pyfunc.load_model(saved_folder(client, run_id))
    rows, expected = pd.read_csv("raw.csv"), recorded(client, run_id)["predicted"]
    assert model.predict(rows[rows.columns[::-1]])[expected.index] == pytest.approx(
        expected.to_numpy()
    )
    with pytest.raises(ValueError, match="should hold numbers"):
        model.predict(rows.assign(amount="some"))


def test_models_of_arrays_and_texts(client):
    X, y = load_wine(return_X_y=True)
    texts = [f"class{label} wine number {n}" for n, label in enumerate(y)]
    for model, rows in (
        (GaussianNB(), X),
        (make_pipeline(CountVectorizer(), MultinomialNB()), texts),
    ):
        result = evaltrack.run({"m": model}, rows, y, **QUICK | {"save": "best", "folds": 0})
        run_id = by_name(result.to_dict())["m"]["run_id"]
        expected = recorded(client, run_id)["predicted"]
        saved = mlflow.pyfunc.load_model(saved_folder(client, run_id))
        assert saved.predict(rows)[expected.index].tolist() == expected.astype(int).tolist()
        assert evaltrack.predict(result, rows)["predicted"].tolist() == saved.predict(rows).tolist()


def test_columns_that_are_named_by_numbers_are_found_by_name(client):
    X, y = load_wine(return_X_y=True)
    X = pd.DataFrame(X[:, :4])
    result = evaltrack.run({"m": GaussianNB()}, X, y, **QUICK | {"save": "best", "folds": 0})
    predicted = evaltrack.predict(result, X)["predicted"].tolist()
    assert evaltrack.predict(result, X[[3, 1, 0, 2]])["predicted"].tolist() == predicted
    with pytest.raises(evaltrack.InputError, match="is a baseline"):
        evaltrack.predict("frequency", X)
