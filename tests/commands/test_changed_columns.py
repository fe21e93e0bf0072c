"""A saved model knows its columns, and is a scikit-learn estimator."""

import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import inspection, metrics
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import QUICK, by_name, cli, codes

import evaltrack
from evaltrack._data.drift import find_drift, profile_of
from evaltrack._data.load import load_dataset
from evaltrack._options.reading import DataOptions

SAVING = QUICK | {"save": "all", "folds": 0}


def patients(seed, count=300):
    rng = np.random.default_rng(seed)
    mass, sex = rng.normal(75, 10, count).round(1), rng.choice(["male", "female"], count)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(365, size=count), "D")
    ill = (mass - 75) / 10 + 2 * (sex == "male") + rng.normal(size=count) > 1
    return pd.DataFrame(
        {
            "mass": [f"{each} kg" for each in mass],
            "months": rng.integers(1, 72, count),
            "sex": sex,
            "city": rng.choice(["Rome", "Oslo", "Bern"], count, p=[0.6, 0.3, 0.1]),
            "day": days.strftime("%d/%m/%Y"),
            "ill": np.where(ill, "yes", "no"),
        }
    )


def loaded(client, result, flavour=mlflow.pyfunc, name="m"):
    run = client.get_run(by_name(result.to_dict())[name]["run_id"])
    return flavour.load_model(
        client.get_logged_model(run.outputs.model_outputs[0].model_id).artifact_location
    )


@pytest.fixture
def study(client):
    patients(0).to_csv("old.csv", index=False)
    return evaltrack.run({"m": "logistic"}, data="old.csv", target="ill", **SAVING)


def test_a_column_that_cannot_mean_what_it_meant_is_refused_everywhere(client, study):
    new, served = patients(1), loaded(client, study)
    for name, cells in [
        ("sex", new["sex"].str[0].str.upper()),
        ("mass", new["mass"].str.replace("kg", "lb")),
        ("mass", new["mass"].str.removesuffix(" kg").astype(float) * 1000),
        ("months", (new["months"] / 12).round(1).astype(str) + " years"),
        ("months", None),
        ("city", new["city"].replace("Rome", "Roma")),
        ("city", new["city"].replace("Bern", "Berne")),
    ]:
        changed = new.assign(**{name: cells})
        changed.to_csv("new.csv", index=False)
        for command in (
            ["predict", "m", "new.csv", "--output", "o.csv"],
            ["score", "new.csv", "m"],
        ):
            done = cli(*command)
            assert done.status == 2 and repr(name) in done.err and "--allow-changes" in done.err
        assert not Path("o.csv").exists()
        with pytest.raises(ValueError, match=f"{name!r}.*allow_changes"):
            served.predict(changed)
        anyway = evaltrack.predict(study, "new.csv", allow_changes=True)
        assert [each["column"] for each in anyway.attrs["drift"]] == [name]
        assert list(served.predict(changed, {"allow_changes": True})) == list(anyway["predicted"])


def test_single_rows_odd_categories_and_other_spellings_are_answered(client, study):
    new, served = patients(1), loaded(client, study)

    def scores(rows):
        return served.predict(rows, {"probabilities": True})["score:yes"].tolist()

    row = new[:1].assign(day="02/10/2023", city="Rome")
    assert (
        scores(row) == scores(row.assign(day="2023-10-02")) != scores(row.assign(day="2023-02-10"))
    )
    assert evaltrack.predict(study, row)["score:yes"].tolist() == pytest.approx(scores(row))
    assert scores(row.assign(city="ROME")) == scores(row.assign(city="Rome.")) == scores(row)
    assert scores(row.assign(city="Lima", months=None)) != scores(row)
    assert scores(row.assign(mass=70)) == scores(row.assign(mass="70 kg"))
    for name, cell in (("mass", "165 lb"), ("day", "10/25/2023")):
        with pytest.raises(ValueError, match=name):
            scores(row.assign(**{name: cell}))
    odd = new.assign(city=new["city"].mask(new.index < 6, "Lima"))
    assert scores(odd)[6:] == pytest.approx(scores(new)[6:])
    american = new.assign(day=pd.to_datetime(new["day"], dayfirst=True).dt.strftime("%m/%d/%Y"))
    assert evaltrack.predict(study, american)["score:yes"].tolist() == pytest.approx(scores(new))


def test_a_callers_own_pipeline_is_guarded_too(client):
    X = patients(0)[["months", "sex", "city"]]
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["sex", "city"]))
    model = make_pipeline(encoder, LogisticRegression())
    X.index, y = X.index + 1000, patients(0)["ill"].to_numpy()
    saved = loaded(client, evaltrack.run({"m": model}, X, y, missing=-9, **SAVING), mlflow.sklearn)
    shouted = X.assign(sex=X["sex"].str.upper())
    assert saved.predict_proba(shouted) == pytest.approx(saved.predict_proba(X))
    with pytest.raises(ValueError, match="'sex'"):
        saved.predict(X.assign(sex="M"))
    with pytest.raises(ValueError, match="'months' is empty"):
        saved.predict(X.assign(months=-9))


def test_smaller_shifts_are_reported_and_the_tracker_gets_no_value(client, study):
    new = patients(1)
    assert evaltrack.predict(study, new).attrs["drift"] == []
    new["months"] += 20
    new.loc[:40, "city"] = "Marker town"
    new.to_csv("new.csv", index=False)
    predicted = cli("predict", "m", "new.csv", "--output", "o.csv", "--json").json
    scored = cli("score", "new.csv", "m", "--report", "r.html", "--json").json
    for found in (predicted, scored, cli("compare", scored["run_id"], "--json").json):
        changes = {each["column"]: each["change"] for each in found["drift"]}
        assert changes == {"months": "values", "city": "new-categories"} and "drift" in codes(found)
    assert "Marker town" in json.dumps(scored["warnings"])
    page = Path("r.html").read_text()
    assert "has higher values" in page and "no longer be read" not in page
    stored = [Path("mlflow.db"), *(each for each in Path("mlruns").rglob("*") if each.is_file())]
    assert not any(b"Marker" in each.read_bytes() for each in stored)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.slow
def test_unchanged_rows_are_seldom_named_and_never_refused(grouped):
    def rows(seed, count):
        some = patients(seed, count).drop(columns="day").assign(g=range(count))
        some["name"] = np.random.default_rng(seed).zipf(1.5, count).astype(str) + "x"
        return some.loc[some.index.repeat(8 if grouped else 1)]

    options, named = DataOptions(target="ill", group="g"), 0
    for seed in range(100):
        old = load_dataset(rows(seed, 200), None, options)
        new = load_dataset(rows(1000 + seed, (12, 50, 400)[seed % 3]), None, options)
        profile = profile_of(old, np.arange(len(old)), old.rows.groups < 40, {})
        assert not profile.changes(new.table, new.spelling)
        named += bool(find_drift(profile, new.table))
    assert named <= 5


def test_the_saved_model_works_in_sklearn_inspection(client):
    table = patients(0).assign(months=lambda own: own["months"] * 1.0)
    X, y = table.drop(columns="ill"), table["ill"].map({"no": "10", "yes": "9"})
    result = evaltrack.run({"m": "logistic", "svm": "linear-svm"}, X, y, **SAVING)
    model, svm = (loaded(client, result, mlflow.sklearn, name) for name in ("m", "svm"))
    predicted = evaltrack.predict(by_name(result.to_dict())["m"]["run_id"], X)
    assert is_classifier(model) and list(model.classes_) == ["10", "9"]
    assert model.predict_proba(X) == pytest.approx(predicted[["score:10", "score:9"]].to_numpy())
    assert model.score(X, y) == metrics.accuracy_score(y, predicted["predicted"])
    assert not hasattr(svm, "predict_proba") and not hasattr(model, "decision_function")
    for each in (model, svm):
        found = inspection.permutation_importance(
            each, X, y, scoring="roc_auc", n_repeats=1, random_state=0
        )
        assert set(X.columns[np.argsort(found.importances_mean)[-2:]]) == {"sex", "mass"}
    by_sex = inspection.partial_dependence(model, X, ["sex"], categorical_features=["sex"])
    assert by_sex["average"][0][1] > by_sex["average"][0][0] + 0.3
    with pytest.raises(ValueError, match="cannot be fitted again"):
        cross_val_score(model, X, y)

    X = np.random.default_rng(0).random((100, 2))
    line = loaded(
        client, evaltrack.run({"m": "ridge(alpha=0)"}, X, 3 * X[:, 1], **SAVING), mlflow.sklearn
    )
    curve = inspection.partial_dependence(line, X, [1], grid_resolution=3)
    assert is_regressor(line) and not hasattr(line, "classes_")
    assert curve["average"][0] == pytest.approx(3 * curve["grid_values"][0])


def test_a_target_that_has_changed_is_refused(client, study):
    with pytest.raises(evaltrack.InputError, match="'sick', and had 'yes'"):
        evaltrack.score(patients(1).replace({"yes": "sick"}), study)
    masses = evaltrack.run("ridge", data="old.csv", target="mass", **SAVING)
    with pytest.raises(evaltrack.InputError, match="'lb'"):
        evaltrack.score(patients(1).replace(" kg", " lb", regex=True), masses)


@pytest.mark.parametrize("own", [False, True])
def test_a_model_of_pandas_gaps_and_truths_reads_them_in_a_file(client, own):
    X = patients(0)[["sex", "city"]].assign(city=lambda t: t["city"].mask(t["city"] == "Rome"))
    X = X.assign(male=X["sex"] == "male", number=1 * (X["city"] == "Oslo"))
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    study = evaltrack.run(model if own else "logistic", X, patients(0)["ill"], **SAVING)
    X.astype({"male": int, "number": bool}).to_csv("new.csv", index=False, na_rep="NA")
    from_file, given = (evaltrack.predict(study, rows)["score:yes"] for rows in ("new.csv", X))
    assert list(from_file) == pytest.approx(list(given))
