"""Thresholds and calibration."""

import json

import numpy as np
import pandas as pd
import pytest
from own_estimators import finished
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import QUICK, artifact, by_name, codes

import evaltrack
from evaltrack import tune
from evaltrack._errors import InputError
from evaltrack._metrics.predictions import Predictions, Threshold
from evaltrack._models.answers import vote
from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._runners.journal import Journal
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.training import inner_cuts
from evaltrack._runners.workers import Workers
from evaltrack._studies.prepare import prepare
from evaltrack._studies.saving import final_model

X, y = make_classification(400, 6, weights=[0.8], flip_y=0.15, class_sep=0.7, random_state=0)
X3, y3 = make_classification(300, 6, n_informative=3, n_classes=3, flip_y=0.1, random_state=0)
WEIGHTS = np.random.default_rng(0).choice([0.25, 1, 4], len(y))


def study_of(model, features=X, labels=y, **options):
    options = build(RunOptions, {"folds": 2, "curve_points": 0} | options)
    return prepare(features, labels, model, options, None).study


def fitted(study):
    """The first model's record and its saved form, with no tracker."""
    journal = Journal.start("test", {})
    completions = list(Schedule(study, journal, Workers()).start(lambda *_: None))
    assert not [complete.failure for complete in completions if complete.failure]
    fits = next(each.model_fits for each in completions if not each.model_fits.model.baseline)
    found = fits.record_fields(), study.keeps and final_model(fits)
    journal.discard()
    return found


def inner_folds(study):
    rows = study.splits.training
    return [[np.searchsorted(rows, side) for side in cut] for cut in inner_cuts(study, rows)]


class Witness(ClassifierMixin, BaseEstimator):
    """Says what it was fitted on, whenever it is asked about other rows."""

    def __init__(self, setting=0, log=None):
        self.setting, self.log = setting, log

    def fit(self, X, y):
        self.classes_, self.seen_ = np.array(["no", "yes"]), X
        return self

    def decision_function(self, X):
        self.log(self.seen_, X)
        return (X["n"] % 2 + 5.0).to_numpy()

    def predict(self, X):
        return np.full(len(X), "yes")


@pytest.mark.parametrize(
    ("design", "rule"),
    [
        ({}, {"decide": "tuned"}),
        ({"group": "site"}, {"decide": "tuned"}),
        ({"time": "day"}, {"calibrate": True}),
        ({"folds": 0, "group": "site"}, {"calibrate": True}),
        ({"folds": None, "validation": 0.2, "time": "day"}, {"decide": "tuned", "calibrate": True}),
    ],
    ids=str,
)
def test_no_row_that_scores_a_choice_has_helped_to_make_it(design, rule, monkeypatch):
    from evaltrack._runners import training

    n = np.arange(120)
    day = np.random.default_rng(0).permutation(n // 2).argsort().argsort() // 2
    frame = pd.DataFrame({"n": n, "site": n // 3, "day": day})
    calls, learn = [], training.learn_deciding
    lessons = []

    def apart(seen, asked):
        return not (
            asked["n"].isin(seen["n"]).any()
            or ("group" in design and asked["site"].isin(seen["site"]).any())
            or ("time" in design and asked["day"].min() <= seen["day"].max())
        )

    def watched(study, rows, inner_fit):
        start = len(calls)
        deciding = learn(study, rows, inner_fit)
        lessons.append((rows, calls[start:]))
        return deciding

    monkeypatch.setattr(training, "learn_deciding", watched)
    model = Witness(tune(0, 1) if "time" not in design else 0, lambda *call: calls.append(call))
    extras = {"bootstrap": 2, "curve_points": 2, "save": "none", "feature": list(frame)}
    study = study_of(model, frame, np.where(n % 2, "yes", "no"), **design | rule | extras)
    record, _ = fitted(study)

    assert any(len(set(rows)) < len(rows) and inner for rows, inner in lessons)
    for rows, inner in lessons:
        # A choice draws only on its own fit's training rows, each scored by a stranger to it.
        for seen, asked in inner:
            assert apart(seen, asked) and {*seen["n"], *asked["n"]} <= set(rows)
        assert not set(rows) & set(study.splits.held_out)
    # Left to itself it always says yes, so only a choice can have made it right.
    assert np.array_equal(record["held_out"].y_pred, study.splits.held_out % 2)


@pytest.mark.parametrize("rule", [{"decide": "tuned"}, {"calibrate": True}], ids=str)
def test_the_labels_of_tested_rows_change_no_answer_for_them(rule):
    folds = [(np.arange(250), np.arange(250, 400))]
    options = rule | {"folds": folds, "held_out": 0, "positive": 1, "metric": "f1"}
    flipped = np.where(np.arange(400) < 250, y, 1 - y)
    one, other = (fitted(study_of(GaussianNB(), X, each, **options))[0] for each in (y, flipped))
    assert np.array_equal(one["cv"].y_pred, other["cv"].y_pred)
    assert np.array_equal(one["cv"].y_score, other["cv"].y_score)


@pytest.mark.parametrize(
    ("model", "features", "labels", "weights"),
    [
        (make_pipeline(StandardScaler(), RidgeClassifier()), X, y, None),
        (LogisticRegression(), X3, y3, None),
        (GaussianNB(), X, y, WEIGHTS),
    ],
)
def test_calibration_is_scikit_learns(model, features, labels, weights):
    study = study_of(model, features, labels, calibrate=True, weight=weights, folds=0)
    train, test = study.splits.training, study.splits.held_out
    reference = CalibratedClassifierCV(model, cv=inner_folds(study), ensemble=False)
    shares = None if weights is None else weights[train] / weights[train].mean()
    reference.fit(features[train], labels[train], sample_weight=shares)
    predicted = fitted(study)[0]["held_out"]
    assert predicted.y_score == pytest.approx(reference.predict_proba(features[test]), abs=1e-5)
    assert np.array_equal(predicted.y_pred, reference.predict(features[test]))


def own_f2(actual, predicted, sample_weight=None):
    found, weights = (
        predicted == 1,
        np.ones(len(actual)) if sample_weight is None else sample_weight,
    )
    return 5 * weights[found & (actual == 1)].sum() / (weights @ (4 * actual + found))


@pytest.mark.parametrize(
    ("metric", "reference", "weights"),
    [
        ("f1", metrics.f1_score, None),
        ("error_rate", metrics.accuracy_score, None),
        (own_f2, own_f2, WEIGHTS),
    ],
)
def test_a_tuned_threshold_is_the_best_on_the_inner_folds(metric, reference, weights):
    study = study_of(GaussianNB(), decide="tuned", metric=metric, weight=weights, folds=0)
    train, test = study.splits.training, study.splits.held_out
    weighted = {} if weights is None else {"sample_weight": weights[train]}
    scores = cross_val_predict(
        *(GaussianNB(), X[train], y[train]),
        cv=inner_folds(study),
        method="predict_proba",
        params=weighted,
    )[:, 1]
    record = fitted(study)[0]
    chosen, *others = (
        reference(y[train], (scores >= cut).astype(int), **weighted)
        for cut in (record["thresholds"].final, *scores[y[train] == 1])
    )
    assert chosen == pytest.approx(max(others))
    fixed = FixedThresholdClassifier(GaussianNB().fit(X[train], y[train], **weighted))
    fixed.set_params(threshold=record["thresholds"].final)
    assert np.array_equal(record["held_out"].y_pred, fixed.predict(X[test]))


@pytest.mark.parametrize("final", ["refit", "ensemble"])
@pytest.mark.parametrize(
    ("model", "features", "labels", "rule"),
    [
        ("logistic", X, y, {"decide": 0.2}),
        ("linear-svm", X, y, {"decide": "tuned", "metric": "f1"}),
        ("ridge", X, y, {"calibrate": True, "decide": "min-cost"}),
        ("naive-bayes", X3, y3, {"decide": "tuned", "metric": "recall", "positive": 2}),
    ],
)
def test_the_saved_model_agrees_on_every_held_out_row(model, features, labels, rule, final):
    costs = {0: {0: 0, 1: 1}, 1: {0: 6, 1: 0}} if labels is y else None
    study = study_of(model, features, labels, final=final, costs=costs, **rule)
    record, saved = fitted(study)
    predicted = record["held_out" if final == "refit" else "held_out_ensemble"]
    assert np.array_equal(saved.predict(features[study.splits.held_out]), predicted.y_pred)
    assert (predicted.y_pred != predicted.y_score.argmax(axis=1)).any()


def test_one_class_among_many_has_the_threshold():
    predicted = fitted(study_of("logistic", X3, y3, decide=0.6, positive=1))[0]["cv"]
    others = np.where(predicted.y_score[:, 0] >= predicted.y_score[:, 2], 0, 2)
    assert np.array_equal(predicted.y_pred, np.where(predicted.y_score[:, 1] >= 0.6, 1, others))


def test_members_vote_by_their_own_thresholds_and_so_break_ties():
    def member(scores, cut):
        scores = np.column_stack([1 - np.array(scores), scores])
        return Predictions(scores.argmax(axis=1), scores, True).at_threshold(
            Threshold(1, cut, True)
        )

    members = [member([0.3, 0.3, 0.11], 0.1), member([0.3, 0.19, 0.1], 0.2)]
    assert vote(members, 2).y_pred.tolist() == [1, 1, 0]


def test_rules_are_part_of_the_configuration():
    rules = [{}, {"decide": 0.3}, {"decide": 0.4}, {"decide": 0.3, "positive": 0}]
    rules += [{"decide": "tuned"}, {"decide": "tuned", "metric": "f1"}, {"calibrate": True}]
    studies = [study_of("logistic", **rule) for rule in rules]
    assert len({study.models[0].config for study in studies}) == len(rules)
    assert [each.scoring.decision_phrase for each in studies[:2]] == [None, "threshold 0.3"]


def test_too_few_rows_to_choose_by_is_said():
    labels = (np.arange(len(y)) < 2).astype(int)
    record, _ = fitted(study_of("ridge", X, labels, decide="tuned", calibrate=True))
    assert [notice.code for notice in record["notices"]] == ["too-few-inner-rows"]
    assert record["thresholds"].final is None and record["cv"].probabilities


@pytest.mark.parametrize(
    ("model", "labels", "options", "fix"),
    [
        ("logistic", y, {"decide": 30}, "between 0 and 1"),
        ("logistic", y, {"decide": "tuned", "metric": "roc_auc"}, "same at every threshold"),
        ("linear-svm", y, {"decide": 0.3}, "Add --calibrate"),
        ("logistic", np.arange(400) % 3, {"decide": 0.3}, "name it with --positive"),
        ("ridge", X[:, 0] ** 3, {"calibrate": True}, "not regression"),
        ("logistic", y, {"calibrate": True, "max_fits": 10}, "about 18 fits"),
    ],
)
def test_a_rule_that_cannot_be_followed(model, labels, options, fix):
    with pytest.raises(InputError, match=fix):
        study_of(model, X, labels, **options)


@pytest.mark.slow
def test_a_threshold_now_or_afterwards(client):
    options = QUICK | {"metric": "f1"}
    evaltrack.run(["logistic", "ridge"], X, y, **options, experiment="plain")
    afterwards = evaltrack.compare(decide=0.25, no_log=True).to_dict()
    assert "no-probabilities" in codes(afterwards)
    with pytest.raises(InputError, match="belongs to `run`"):
        evaltrack.compare(decide="tuned")
    gated = evaltrack.gate("logistic", against="frequency", decide=0.25).to_dict()
    now = finished(evaltrack.run("logistic", X, y, **options, decide=0.25))["logistic"]
    for other in (afterwards, gated):
        for part in ("cv", "held_out", "held_out_ensemble"):
            assert now[part]["f1"]["value"] == by_name(other)["logistic"][part]["f1"]["value"]
    predicted = artifact(client, now["run_id"], "predictions.parquet")
    assert ((predicted["score:1"] >= 0.25) == (predicted["predicted"] == "1")).all()


@pytest.mark.slow
def test_finalize_keeps_the_threshold_that_was_sealed(client):
    options = QUICK | {"metric": "f1", "decide": "tuned", "calibrate": True, "sealed": True}
    run_id = finished(evaltrack.run("ridge", X, y, **options | {"save": "best"}))["ridge"]["run_id"]
    threshold = float(client.get_run(run_id).data.params["decide.refit_threshold"])
    evaltrack.finalize(run_id, X, y, jobs=1)
    assert json.loads(artifact(client, run_id, "record.json"))["thresholds"]["final"] == threshold
    predicted = artifact(client, run_id, "predictions.parquet").query("part == 'held_out'")
    assert ((predicted["score:1"] >= threshold) == (predicted["predicted"] == "1")).all()
    served = evaltrack.predict(run_id, X[predicted["row"]])
    assert served["predicted"].astype(str).tolist() == predicted["predicted"].tolist()
