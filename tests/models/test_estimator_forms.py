"""The model that is scored is the user's model, with scikit-learn as the reference."""

import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from own_estimators import cuts, finished, fold_scores, refitted
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA, KernelPCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import QUICK, artifact, by_name, process

import evaltrack
from evaltrack._models.answers import answer
from evaltrack._models.estimators import _PLAIN, is_plain, seeded

X, y = load_wine(return_X_y=True, as_frame=True)
SCALED = scale(X)
TABLE = pd.DataFrame(
    {
        "alcohol": X["alcohol"].mask(X.index % 9 == 0),
        "colour": np.where(X["hue"] > 1, "pale", "deep"),
        "code": np.where(X.index == 5, "007", (X["ash"] * 2).astype(int).astype(str)),
        "bottled": (pd.Timestamp("2020-01-01") + pd.to_timedelta(X["proline"], "D")).astype(str),
        "note": [f"tastes of {round(f)} and {round(c)}" for f, c in X.iloc[:, [6, 9]].to_numpy()],
    }
)


def assert_as_cross_validate(client, models, X, y, **options):
    ran = finished(evaltrack.run(models, X, y, **QUICK | options))
    folds = cuts(next(iter(models)))[:-1]
    for name, model in models.items():
        expected = cross_val_score(model, X, y, cv=folds, scoring="accuracy", error_score="raise")
        assert fold_scores(client, ran[name]) == pytest.approx(expected), name


def test_each_unset_random_state_gets_a_seed_of_its_own():
    def seeds(estimator, seed):
        settings = seeded(estimator, seed).get_params()
        return {key: value for key, value in settings.items() if key.endswith("random_state")}

    forests = VotingClassifier([(f"f{n}", RandomForestClassifier(3)) for n in range(9)])
    assert len({*seeds(forests, 0).values(), *seeds(forests, 1).values()}) == 18
    assert seeds(forests, 0) == seeds(forests, 0)
    one_unset = make_pipeline(PCA(random_state=3), DecisionTreeClassifier())
    assert list(seeds(one_unset, 7).values()) == [3, 7]
    assert seeds(BaggingClassifier(DecisionTreeClassifier()), 7)["random_state"] == 7


class Draws(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.drawn_ = np.random.random()
        return self

    def transform(self, X):
        assert not (np.asarray(X) == self.drawn_).any(), "an earlier step drew the same"
        return np.column_stack([X, np.full(len(X), self.drawn_)])


class Duck:
    """`get_params` but no `set_params`, no tags, and a `fit` that returns nothing."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def get_params(self, deep=True):
        return {"random_state": self.random_state}

    def fit(self, X, y):
        self.model = GaussianNB().fit(X, y)

    def predict(self, X):
        return self.model.predict(X).tolist()


class OnlyMixin(ClassifierMixin, Duck):
    pass


def test_ducks_and_steps_that_draw_from_the_global_generator(client):
    draws = make_pipeline(Draws(), Draws(), GaussianNB())
    ran = finished(evaltrack.run([Duck(), OnlyMixin(), draws], X, y, **QUICK))
    expected = cross_val_score(GaussianNB(), X, y, cv=cuts("Duck")[:-1])
    for name in ("Duck", "OnlyMixin", "GaussianNB"):
        assert fold_scores(client, ran[name]) == pytest.approx(expected)


@pytest.mark.slow
def test_meta_estimators_score_as_in_cross_validate(client, tmp_path):
    bayes, tree = GaussianNB(), DecisionTreeClassifier(random_state=0)
    steps = [("a", "passthrough"), ("b", PCA(2)), ("c", None), ("d", make_pipeline(bayes))]
    models = {
        "stack": StackingClassifier([("bayes", bayes), ("tree", tree)], cv=2),
        "choice": GridSearchCV(
            Pipeline([("m", "passthrough")]), {"m": [bayes, tree]}, scoring="accuracy", cv=2
        ),
        "cached": Pipeline(steps, memory=str(tmp_path / "cache")),
        "calibrated": CalibratedClassifierCV(SVC(), cv=2),
        "pairs": OneVsOneClassifier(bayes),
    }
    assert_as_cross_validate(client, models, SCALED, y)


def test_a_model_that_changes_its_rows_in_place(client):
    X, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1]}, cv=2)
    assert_as_cross_validate(client, {"search": search}, X, y, save="best")
    train, test = cuts("search")[-1]
    expected = search.fit(X[train], y[train]).predict(X[test])
    assert evaltrack.predict("search", X[test])["predicted"].tolist() == expected.tolist()


class Says(GaussianNB):
    def __init__(self, spoil=None):
        super().__init__()
        self.spoil = spoil

    def predict_proba(self, X):
        return self.spoil(super().predict_proba(X))


class InfiniteMargin(SVC):
    def decision_function(self, X):
        return super().decision_function(X) * np.inf


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Says(lambda p: p * 100), "between 0 and 1"),
        (Says(lambda p: p - 0.5), "between 0 and 1"),
        (Says(np.ones_like), "sums to 3"),
        (Says(lambda p: np.where(p > 0.9, np.inf, p)), "finite"),
        (InfiniteMargin(), "finite"),
    ],
)
def test_scores_that_cannot_be_are_refused(model, reason):
    with pytest.raises(ValueError, match=reason):
        answer(model.fit(X, y), X, len(X), np.arange(3))


def test_a_regressor_that_has_diverged_is_refused():
    model = DummyRegressor(strategy="constant", constant=-1e200).fit(X, y)
    with pytest.raises(ValueError, match="diverged"):
        answer(model, X, len(X), np.empty(0))


def test_a_bad_model_fails_alone_and_says_why(client):
    numbers = make_column_transformer(("passthrough", ["hue"]))
    models = {
        "per cent": make_pipeline(numbers, Says(lambda p: p * 100)),
        "rounded": make_pipeline(numbers, Says(lambda p: p.astype(np.float32))),
        "raw": GaussianNB(),
    }
    table = X.assign(colour=TABLE["colour"])
    ran = by_name(evaltrack.run(models, table, y, **QUICK | {"folds": 0}).to_dict())
    assert ran["rounded"]["status"] == "finished"
    assert ran["per cent"]["error"].startswith("ValueError: `predict_proba` gave")
    assert "('colour')" in ran["raw"]["error"] and "evaltrack.features()" in ran["raw"]["error"]


def test_a_model_that_cannot_be_pickled_is_named(client):
    lock = threading.Lock()
    models = {"fine": GaussianNB(), "locked": Says(lambda p: lock and p)}
    with pytest.raises(evaltrack.InputError, match="'locked' cannot be sent"):
        evaltrack.run(models, X, y, **QUICK | {"jobs": 2})


def configured_models():
    """Each fails without one of the two settings."""
    by_name = make_pipeline(FunctionTransformer(lambda X: X[["hue", "proline"]]), GaussianNB())
    scaled = make_pipeline(StandardScaler(), by_name)
    by_group = GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2))
    return {
        "steps": scaled,
        "whole": GridSearchCV(scaled, {}, cv=2),
        "routed": VotingClassifier([("m", by_group)]),
    }


def assert_configuration_is_carried(**options):
    options = QUICK | {"folds": 0, "save": "all", "group": X.index.to_numpy() // 3} | options
    models = configured_models()
    with sklearn.config_context(transform_output="pandas", enable_metadata_routing=True):
        finished(evaltrack.run(models | {"preset": "naive-bayes"}, X, y, **options))
        rows, fitted = refitted("steps", models["steps"], X, y)
        expected = fitted.predict(rows).tolist()
    for name in ("steps", "whole"):
        assert evaltrack.predict(name, rows)["predicted"].tolist() == expected


@pytest.mark.slow
def test_the_callers_configuration_reaches_workers_and_saved_models(client):
    assert_configuration_is_carried(jobs=2)


@pytest.mark.slow
def test_the_callers_configuration_reaches_dask(client):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert_configuration_is_carried(jobs=None, dask=cluster.scheduler_address)


@pytest.mark.filterwarnings("ignore:Precomputed sparse")
@pytest.mark.slow
def test_pairwise_estimators_score_as_in_cross_validate(client):
    svm = SVC(kernel="precomputed")
    models = {
        "svm": svm,
        "search": GridSearchCV(svm, {"C": [0.1, 1]}, cv=2),
        "pipeline": make_pipeline(KernelPCA(2, kernel="precomputed"), GaussianNB()),
    }
    assert_as_cross_validate(client, models, rbf_kernel(SCALED), y)
    nearest = {"knn": KNeighborsClassifier(metric="precomputed")}
    assert_as_cross_validate(client, nearest, sparse.csr_matrix(euclidean_distances(SCALED) + 1), y)


@pytest.mark.slow
def test_a_kernel_equals_its_features_through_tuning_curves_bootstrap_and_saving(client):
    kernel, labels = SCALED @ SCALED.T, y.mask(y.index % 50 == 3)
    options = QUICK | {"folds": 2, "curve_points": 3, "bootstrap": 2, "save": "best"}
    seen = []
    for name, rows in (("precomputed", kernel), ("linear", SCALED)):
        model = SVC(kernel=name, C=evaltrack.tune(0.001, 0.01), tol=1e-8)
        if name == "precomputed":
            model = "sklearn.svm:SVC(kernel='precomputed', C=tune(0.001, 0.01), tol=1e-8)"
        run = finished(evaltrack.run({name: model}, rows, labels, **options))[name]["run_id"]
        files = [
            artifact(client, run, file) for file in ("predictions.parquet", "learning_curve.csv")
        ]
        seen.append([*files, evaltrack.predict(name, rows[:40]).iloc[:, -4:]])
    for one, other in zip(*seen, strict=True):
        pd.testing.assert_frame_equal(one, other, atol=1e-4)


def test_a_kernel_is_square_and_test_data_has_its_columns(client):
    svm, kernel = SVC(kernel="precomputed"), rbf_kernel(SCALED, SCALED[::2])
    with pytest.raises(evaltrack.InputError, match="must be square"):
        evaltrack.run(svm, kernel, y, **QUICK)
    given, test = (kernel[::2], y.to_numpy()[::2]), (kernel[1::2], y.to_numpy()[1::2])
    ran = finished(evaltrack.run(svm, *given, test_data=test, **QUICK | {"folds": 0}))["SVC"]
    assert ran["held_out"]["accuracy"]["value"] == pytest.approx(svm.fit(*given).score(*test))


@pytest.mark.slow
def test_features_are_those_of_the_presets_and_are_saved_without_evaltrack(client):
    own = make_pipeline(evaltrack.features(), LogisticRegression(C=3, max_iter=1000))
    options = QUICK | {"save": "all", "text": "note"}
    ran = finished(evaltrack.run({"own": own, "preset": "logistic(C=3)"}, TABLE, y, **options))
    predicted = [
        artifact(client, ran[name]["run_id"], "predictions.parquet") for name in ("own", "preset")
    ]
    pd.testing.assert_frame_equal(*predicted)
    TABLE.to_pickle("rows.pickle")
    (output,) = client.get_run(ran["own"]["run_id"]).outputs.model_outputs
    folder = client.get_logged_model(output.model_id).artifact_location.removeprefix("file://")
    script = (
        "import sys, pickle, pandas; sys.modules['evaltrack'] = None\n"
        f"model = pickle.load(open({str(Path(folder, 'model.pkl'))!r}, 'rb'))\n"
        "print(model.predict(pandas.read_pickle('rows.pickle')).tolist())"
    )
    done = process(sys.executable, "-c", script)
    assert done.out.strip() == str(evaltrack.predict("preset", TABLE)["predicted"].tolist()), done


@pytest.mark.parametrize(
    "rows",
    [TABLE, TABLE["note"].tolist(), SCALED, sparse.csr_matrix(SCALED)],
    ids=["table", "texts", "array", "sparse"],
)
def test_features_outside_a_study(rows):
    step = evaltrack.features(dense=True)
    whole = step.fit_transform(rows)
    assert np.isfinite(whole).all()
    assert step.transform(rows[:3]) == pytest.approx(whole[:3])
    with sklearn.config_context(transform_output="pandas"):
        assert step.fit_transform(rows).to_numpy() == pytest.approx(whole)


def test_only_steps_that_transform_as_they_fit_are_reused():
    class Subclass(StandardScaler):
        pass

    assert is_plain(make_column_transformer((TfidfVectorizer(), "note"), (StandardScaler(), [0])))
    for step in (make_column_transformer((TargetEncoder(), [0])), PCA(), Subclass(), Draws()):
        assert not is_plain(step)
    for module, names in _PLAIN.items():
        assert set(names.split()) <= set(dir(pytest.importorskip(module)))
