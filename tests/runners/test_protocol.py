"""The main job, against a real store, with scikit-learn as the reference."""

import json
import logging

import matplotlib
import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import QUICK, artifact, by_name, cli, pair_of, runs

import evaltrack
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.answers import vote
from evaltrack._models.spec import PRESETS

WINE = load_wine(return_X_y=True, as_frame=True)


def cuts(run):
    """(part, training rows, test rows), as `splits` exports them."""
    for (part, _, _), lines in evaltrack.splits(run).groupby(["part", "repeat", "fold"]):
        yield part, *(lines["row"][lines["role"] == role].to_numpy() for role in ("train", "test"))


def test_logged_numbers_equal_a_plain_recomputation(client):
    X, y = WINE
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(C=0.01)),
        "forest": RandomForestClassifier(5, random_state=3),
    }
    result = evaltrack.run(models, X, y, **QUICK | {"folds": 4}).to_dict()
    *folds, (_, training, held_out) = cuts("forest")
    errors = {}
    for name, model in models.items():
        run = client.get_run(by_name(result)[name]["run_id"])
        fits = [clone(model).fit(X.iloc[train], y[train]) for _, train, _ in folds]
        predicted = [fit.predict(X.iloc[test]) for fit, (*_, test) in zip(fits, folds, strict=True)]
        children = client.search_runs(
            [run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'"
        )
        children.sort(key=lambda child: child.data.tags["evaltrack.fold"])
        errors[name], on_training = [], []
        for child, fit, own, (_, train, test) in zip(children, fits, predicted, folds, strict=True):
            errors[name].append(np.mean(own != y[test]))
            on_training.append(1 - fit.score(X.iloc[train], y[train]))
            probabilities = fit.predict_proba(X.iloc[test])
            expected = {
                "error_rate": errors[name][-1],
                "train/error_rate": on_training[-1],
                "f1_macro": metrics.f1_score(y[test], own, average="macro"),
                "log_loss": metrics.log_loss(y[test], probabilities),
                "roc_auc": metrics.roc_auc_score(y[test], probabilities, multi_class="ovr"),
            }
            assert {key: child.data.metrics[key] for key in expected} == pytest.approx(expected)
            confusion = artifact(client, child.info.run_id, "confusion.csv").iloc[:, 1:]
            assert np.array_equal(confusion, metrics.confusion_matrix(y[test], own))

        actual, pooled = np.concatenate([y[test] for *_, test in folds]), np.concatenate(predicted)
        refit = clone(model).fit(X.iloc[training], y[training]).predict(X.iloc[held_out])
        votes = sum(np.eye(3)[fit.predict(X.iloc[held_out])] for fit in fits)
        scores = np.mean([fit.predict_proba(X.iloc[held_out]) for fit in fits], axis=0)
        expected = {
            "cv/error_rate": np.mean(errors[name]),
            "cv/f1_macro": metrics.f1_score(actual, pooled, average="macro"),
            "cv/kappa": metrics.cohen_kappa_score(actual, pooled),
            "train/error_rate": np.mean(on_training),
            "held_out/mcc": metrics.matthews_corrcoef(y[held_out], refit),
            "held_out_ensemble/accuracy": np.mean((votes + scores / 2).argmax(1) == y[held_out]),
        }
        assert {key: run.data.metrics[key] for key in expected} == pytest.approx(expected)
        per_class = artifact(client, run.info.run_id, "classes.csv")
        assert per_class["recall"].tolist() == pytest.approx(
            metrics.recall_score(actual, pooled, average=None)
        )
    pair = result["pairs"][0]
    reference = stats.ttest_rel(errors[pair["a"]], errors[pair["b"]])
    assert (pair["paired_t"]["t"], pair["paired_t"]["p"]) == pytest.approx(tuple(reference))


def test_regression(client):
    X, y = load_diabetes(return_X_y=True)
    result = evaltrack.run(
        {"ridge": Ridge(0.1)}, X, y, task="regression", **QUICK | {"folds": 5}
    ).to_dict()
    *folds, (_, _, held_out) = cuts("ridge")
    fits = [Ridge(0.1).fit(X[train], y[train]) for _, train, _ in folds]
    y_pred = np.concatenate(
        [fit.predict(X[test]) for fit, (*_, test) in zip(fits, folds, strict=True)]
    )
    actual = np.concatenate([y[test] for *_, test in folds])
    ridge, mean = result["models"]
    assert ridge["cv"]["rmse"]["value"] == pytest.approx(
        metrics.root_mean_squared_error(actual, y_pred)
    )
    averaged = np.mean([fit.predict(X[held_out]) for fit in fits], axis=0)
    assert ridge["held_out_ensemble"]["r2"]["value"] == pytest.approx(
        metrics.r2_score(y[held_out], averaged)
    )
    assert mean["name"] == "mean" and abs(mean["cv"]["r2"]["value"]) < 0.03
    assert result["pairs"][0]["verdict"] == "a_better"


@pytest.mark.draws
def test_the_record(client):
    flags = ("--folds", 3, "--jobs", 1, "--tag", "team=red", "--json")
    done = cli("run", "sklearn:iris", "--model", "tree", *flags)
    assert done.status == 0 and "150 rows" in done.err
    everything = runs(client)
    assert {run.info.status for run in everything} == {"FINISHED"}
    assert {(r.data.tags["evaltrack.format"], r.data.tags["team"]) for r in everything} == {
        ("6", "red")
    }
    assert sorted(run.data.tags["evaltrack.kind"] for run in everything) == (
        ["fold"] * 3 + ["model"] * 3 + ["study"]
    )
    assert (done.json["experiment"], done.json["rows"]) == ("iris", {"used": 150, "held_out": 30})

    def files(run_id):
        return {file.path for file in client.list_artifacts(run_id)}

    tree = client.get_run(by_name(done.json)["tree"]["run_id"])
    assert tree.data.tags["evaltrack.study"] == done.json["run_id"]
    assert "mlflow.parentRunId" not in tree.data.tags
    assert sum(key.startswith("evaltrack.fingerprint.") for key in tree.data.tags) == 4
    assert tree.inputs.dataset_inputs[0].dataset.name == "iris"
    figures = {"confusion.csv", "confusion.svg", "learning_curve.csv", "learning_curve.svg"}
    assert files(runs(client, "fold")[0].info.run_id) == figures
    assert files(tree.info.run_id) == figures | {
        *("predictions.parquet", "splits.parquet", "record.json"),
        *("folds.csv", "fold_confusions.csv", "classes.csv"),
    }
    assert "report.html" in files(done.json["run_id"])
    predictions = artifact(client, tree.info.run_id, "predictions.parquet")
    assert list(predictions)[:7] == [
        "row",
        "part",
        "repeat",
        "fold",
        "actual",
        "predicted",
        "score:setosa",
    ]
    assert predictions["part"].value_counts().to_dict() == {
        "cv": 120,
        "held_out": 30,
        "held_out_ensemble": 30,
    }
    assert (
        json.loads(artifact(client, tree.info.run_id, "record.json"))["scores"] == "probabilities"
    )
    assert artifact(client, tree.info.run_id, "fold_confusions.csv")["count"].sum() == 120
    by_fold = client.get_metric_history(tree.info.run_id, "by_fold/error_rate")
    assert [m.value for m in sorted(by_fold, key=lambda m: m.step)] == pytest.approx(
        by_name(done.json)["tree"]["cv"]["error_rate"]["folds"]
    )


def test_compare_repeats_the_study_from_the_tracker_alone(client, tmp_path):
    load_breast_cancer(as_frame=True).frame.to_csv("cancer.csv", index=False)
    study = evaltrack.run(
        ["tree", "linear-svm"], data="cancer.csv", target="target", **QUICK
    ).to_dict()
    (tmp_path / "cancer.csv").unlink()
    again = cli("compare", "--json").json
    assert (again["models"], again["pairs"]) == (study["models"], study["pairs"])
    assert by_name(again)["linear-svm"]["cv"]["log_loss"]["value"] is None
    assert client.get_run(again["run_id"]).data.tags["evaltrack.kind"] == "comparison"
    other = cli("compare", "--metric", "f1", "--no-log", "--json").json
    assert (other["metric"], other["run_id"]) == ("f1", None)
    assert "best-constant" in by_name(other)
    assert len(runs(client, "comparison")) == 1


class Noisy(GaussianNB):
    def predict(self, X):
        return np.random.permutation(super().predict(X))


@pytest.mark.slow
def test_one_job_and_many_give_identical_predictions(client):
    models = {"noisy": Noisy(), "forest": "random-forest(n_estimators=tune(2, 4))"}
    tables = []
    for jobs in (1, 2):
        result = evaltrack.run(models, *WINE, **QUICK | {"jobs": jobs, "bootstrap": 2}).to_dict()
        named = sorted(by_name(result).items())
        tables.append(
            pd.concat(artifact(client, m["run_id"], "predictions.parquet") for _, m in named)
        )
    pd.testing.assert_frame_equal(*tables, check_exact=True)


class Counted(TransformerMixin, BaseEstimator):
    def __init__(self, log):
        self.log = log

    def fit(self, X, y=None):
        with self.log.open("a") as file:
            file.write("x")
        self.fitted_ = True
        return self

    def transform(self, X):
        return X.to_numpy(copy=True)


def test_shared_steps_are_fitted_once_and_stay_unspoilt(client, tmp_path):
    X, y = WINE
    log = tmp_path / "log"
    models = {
        "in place": make_pipeline(Counted(log), StandardScaler(copy=False), GaussianNB()),
        "plain": make_pipeline(Counted(log), MultinomialNB()),
    }
    result = evaltrack.run(models, X, y, **QUICK).to_dict()
    assert len(log.read_text()) == 3 + 1
    _, train, test = list(cuts("plain"))[-1]
    for name, model in models.items():
        expected = clone(model).fit(X.iloc[train], y[train]).score(X.iloc[test], y[test])
        assert by_name(result)[name]["held_out"]["accuracy"]["value"] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_resubstitution_transforms_as_the_pipeline_would(client):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"key": rng.integers(60, size=200)}), rng.integers(2, size=200)
    model = make_pipeline(TargetEncoder(random_state=0), LogisticRegression(C=100))
    result = evaltrack.run({"encoded": model}, X, y, **QUICK).to_dict()
    folds = [train for part, train, _ in cuts("encoded") if part == "cv"]
    expected = [clone(model).fit(X.iloc[t], y[t]).score(X.iloc[t], y[t]) for t in folds]
    logged = artifact(client, by_name(result)["encoded"]["run_id"], "folds.csv")
    assert logged["train/accuracy"].tolist() == pytest.approx(expected)


def test_scores_stay_with_their_labels_when_a_fold_lacks_a_class(client):
    X, y = np.arange(41.0)[:, None], ["a"] + ["b"] * 20 + ["c"] * 20
    models = {"tree": DecisionTreeClassifier(), "svm": LinearSVC()}
    result = evaltrack.run(models, X, y, held_out=0, **QUICK).to_dict()
    for name in models:
        predicted = artifact(client, by_name(result)[name]["run_id"], "predictions.parquet")
        best = predicted.filter(like="score:").idxmax(axis=1).str.removeprefix("score:")
        assert best.tolist() == predicted["predicted"].tolist()
        assert predicted.set_index("row").loc[0, "predicted"] == "b"


def test_the_vote_breaks_ties_by_score_and_then_by_label():
    def member(values, scores):
        return Predictions(np.array(values), np.array(scores), True)

    predicted = vote(
        [member([0, 0], [[0.6, 0.4], [0.7, 0.3]]), member([1, 1], [[0.1, 0.9], [0.3, 0.7]])], 2
    )
    assert predicted.y_pred.tolist() == [1, 0]


class Broken(GaussianNB):
    def fit(self, X, y):
        raise RuntimeError("out of luck")


@pytest.mark.slow
def test_a_failing_model_leaves_the_others_to_finish(client):
    done = cli(
        "run",
        "sklearn:iris",
        "--model",
        "logistic(C=-1)",
        "--model",
        "tree",
        "--folds",
        2,
        "--json",
    )
    assert done.status == 3 and "Traceback" not in done.err
    failed = by_name(done.json)["logistic(C=-1)"]
    assert (failed["status"], failed["cv"]) == ("failed", None)
    assert by_name(done.json)["tree"]["status"] == "finished"
    assert client.get_run(failed["run_id"]).info.status == "FAILED"
    assert "Traceback" in artifact(client, failed["run_id"], "traceback.txt")
    alone = evaltrack.run(Broken(), *WINE, **QUICK)
    assert by_name(alone.to_dict())["Broken"]["error"] == "RuntimeError: out of luck"
    assert "out of luck" in repr(alone)
    assert "RUNNING" not in {run.info.status for run in runs(client)}


def messy_table(rows=90):
    rng = np.random.default_rng(0)
    size = rng.normal(size=rows)
    words = np.where(size > 0, "big and heavy thing number", "small and light thing number")
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "empty": np.nan,
            "colour": rng.choice(["red", "green", None], rows),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "note": [None if n % 11 == 0 else f"{text} {n}" for n, text in enumerate(words)],
        }
    )
    return frame, size


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_every_preset_takes_a_raw_table(client, task):
    X, size = messy_table(160)
    y = np.where(size > 0, "big", "small") if task == "classification" else 1e5 * size + 1e6
    names = [p for p in PRESETS if task == "classification" or p not in ("logistic", "naive-bayes")]
    names.append("sklearn.svm:SVC" if task == "classification" else "sklearn.linear_model:Lasso")
    options = QUICK | {"folds": 0, "held_out": 0.4}
    result = evaltrack.run(names, X, y, text="note", **options).to_dict()
    metric, least = ("accuracy", 0.7) if task == "classification" else ("r2", 0.4)
    scores = {
        m["name"]: m["held_out"][metric]["value"] for m in result["models"] if not m["baseline"]
    }
    assert len(scores) == len(names) and min(scores.values()) > least, scores


def test_texts_and_sparse_matrices(client):
    texts = [f"{'good fine' if n % 2 else 'bad poor'} thing number {n}" for n in range(60)]
    y = [bool(n % 2) for n in range(60)]
    own = make_pipeline(CountVectorizer(), MultinomialNB())
    counts = sparse.coo_matrix(CountVectorizer().fit_transform(texts))
    for X, model in ((texts, own), (counts, MultinomialNB())):
        result = evaltrack.run({"own": model, "preset": "logistic"}, X, y, **QUICK).to_dict()
        assert [m["cv"]["error_rate"]["value"] for m in result["models"][:2]] == [0, 0]
        assert pair_of(result, "own", "frequency")["verdict"] == "a_better"


@pytest.mark.draws
@pytest.mark.slow
def test_the_callers_state_is_left_alone(client, tmp_path):
    def state():
        loggers = [logging.getLogger(name) for name in ("", "mlflow", "alembic", "urllib3")]
        return (
            mlflow.get_tracking_uri(),
            mlflow.active_run().info.run_id,
            matplotlib.get_backend(auto_select=False)
            if matplotlib.__version_info__ >= (3, 10)
            else 0,
            [(logger.level, list(logger.handlers)) for logger in loggers],
            np.random.get_state()[1].tolist(),
        )

    mlflow.set_tracking_uri(client.tracking_uri)
    try:
        with mlflow.start_run() as own:
            before = state()
            uri = f"sqlite:///{tmp_path}/other.db"
            result = evaltrack.run("tree", *WINE, tracking_uri=uri, **QUICK | {"save": "best"})
            assert state() == before
    finally:
        mlflow.set_tracking_uri(None)
    assert [run.info.run_id for run in runs(client)] == [own.info.run_id]
    assert "tree" in repr(result) and "<table" in result._repr_html_()
    assert len(result.leaderboard) == 3 and len(result.pairs) == 2 and result.figures


@pytest.mark.slow
def test_the_default_text_models_are_good(client, public_data):
    """One seed; benchmarks/speed.py gives the mean of three."""
    data = public_data / "text" / "USCongress.csv"
    options = QUICK | {"folds": 10, "jobs": None}
    result = evaltrack.run(data=data, target="major", feature="text", **options).to_dict()
    errors = [m["cv"]["error_rate"]["value"] for m in result["models"] if not m["baseline"]]
    assert min(errors) <= 0.22 and max(errors) <= 0.27
    assert "duplicate-rows" in {warning["code"] for warning in result["warnings"]}
