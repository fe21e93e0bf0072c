"""Racing, and searches whose candidates are shared out among the workers."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from support import QUICK, by_name, cli

import evaltrack
from evaltrack._options.study import RunOptions
from evaltrack._runners.journal import Journal
from evaltrack._runners.model_fits import ModelFits
from evaltrack._runners.racing import expected_gain
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.study import Fit
from evaltrack._runners.tuning import Contest, Trials, would_idle
from evaltrack._runners.workers import Workers
from evaltrack._studies.prepare import prepare

X, y = make_classification(1400, 5, n_informative=3, random_state=0)
FITS = []


class Peeking(ClassifierMixin, BaseEstimator):
    """It reads the class from the first column, and errs where the second is below `errs`."""

    def __init__(self, errs=0.0, fails_from=None):
        self.errs, self.fails_from = errs, fails_from

    def fit(self, X, y):
        FITS.append(self.errs)
        self.classes_ = np.unique(y)
        if self.errs == 0.1 and FITS.count(0.1) == self.fails_from:
            raise ValueError("out of luck")
        return self

    def predict(self, X):
        return (X[:, 0] != (X[:, 1] < self.errs)).astype(int)


class Counted(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        FITS.append("step")
        return self

    def transform(self, X):
        return X


PLAIN = np.column_stack([y, np.random.default_rng(0).random(len(y))])


def study_of(model, rows=PLAIN, **options):
    settings = RunOptions(**{"folds": 2, "curve_points": 0, "save": "none", **options})
    FITS.clear()
    return prepare(rows, y[: len(rows)], model, settings, None).study


def fitted(study, count=1):
    """The first model's record, the tasks, and the progress, with `count` pretended workers."""
    tasks, ticks = [], []

    class Counting(Workers):
        def run(self, given, tick):
            tasks.extend(given)
            return super().run(given, tick)

    workers, journal = Counting(), Journal.start("test", {})
    workers.count = count
    schedule = Schedule(study, journal, workers)
    done = list(schedule.start(lambda *counts: ticks.append(counts)))
    failure = next((each.failure.private for each in done if each.failure), None)
    fields = failure or ModelFits(study, journal, 0).record_fields()
    journal.discard()
    assert failure or np.sum(ticks) == schedule.total
    return fields, tasks, sum(made for made, _ in ticks)


@given(st.floats(0, 3), st.floats(0.01, 3))
def test_the_expected_gain_is_the_mean_of_the_positive_part(behind, spread):
    leads = stats.norm.ppf((np.arange(4000) + 0.5) / 4000, -behind, spread)
    assert expected_gain(behind, spread) == pytest.approx(leads.clip(0).mean(), abs=1e-3)


def test_a_race_drops_the_hopeless_after_one_fold_and_counts_its_fits():
    grid = Peeking(evaltrack.tune(0.4, 0.1, 0.3, 0.45))
    whole = fitted(study_of(grid))[0]
    assert len(FITS) == 2 * (4 * 6 + 1) + 1 and not whole["tuning"].raced
    raced, _, shown = fitted(study_of(grid, race=True))
    assert raced["tuning"].candidates["inner_fits"].tolist() == [2, 10, 2, 2]
    assert shown == len(FITS) == 16 + 3
    assert raced["tuning"].final == whole["tuning"].final == 1
    assert np.array_equal(raced["cv"].y_pred, whole["cv"].y_pred)
    winners = [each["tuning"].choices.query("chosen") for each in (raced, whole)]
    pd.testing.assert_frame_equal(*winners)
    assert raced["tuning"].candidates["score"].tolist() == pytest.approx(
        [0.4, 0.1, 0.3, 0.45], abs=0.07
    )


def test_ranges_race_unless_told_not_to_and_then_keep_their_old_fingerprint():
    ranged, grid = Peeking(evaltrack.between(0.1, 0.4)), Peeking(evaltrack.tune(0.1, 0.4))
    models = [
        study_of(model, **options).models[0]
        for model, options in [
            (ranged, {}),
            (ranged, {"no_race": True}),
            (ranged, {"validation": 0.2, "folds": None}),
            (grid, {}),
        ]
    ]
    assert [model.raced for model in models] == [True, False, False, False]
    assert models[0].config != models[1].config == models[2].config


@pytest.mark.parametrize(
    ("rows", "options"), [(PLAIN[:140], {}), (PLAIN, {"group": np.arange(len(y)) % 24})]
)
def test_nobody_is_dropped_on_a_few_rows_or_groups(rows, options):
    study = study_of(Peeking(evaltrack.tune(0.45, 0.05)), rows, race=True, held_out=0, **options)
    assert fitted(study)[0]["tuning"].candidates["inner_fits"].min() >= 2 * 4


def test_when_the_leader_fails_its_rivals_return():
    study = study_of(Peeking(evaltrack.tune(0.45, 0.1, 0.25), 3), race=True, folds=0)
    fields = fitted(study)[0]
    assert fields["tuning"].final == 2
    assert fields["tuning"].candidates["inner_fits"].tolist()[1:] == [3, 5]
    assert [notice.code for notice in fields["notices"]] == ["failed-candidates"]


def test_in_time_order_the_race_begins_on_the_latest_fold():
    study = study_of(Peeking(evaltrack.tune(0.4, 0.1)), race=True, time=np.arange(len(y)))
    assert Contest(study, Fit(0, "cv", 1)).wanted() == {4: [0, 1]}


@pytest.mark.parametrize(
    "options",
    [
        {"race": True, "metric": "roc_auc"},
        {"folds": 0},
        {"validation": 0.2, "folds": None},
    ],
)
def test_idle_workers_get_a_candidate_each_and_change_no_result(options):
    tree = DecisionTreeClassifier(max_depth=evaltrack.tune(1, 3, 6))
    study = study_of(tree, X, **options)
    (alone, few, made), (shared, many, also_made) = fitted(study), fitted(study, count=16)
    assert not any(isinstance(task, Trials) for task in few)
    assert {len(task.choices) for task in many if isinstance(task, Trials)} == {1}
    assert made == also_made
    pd.testing.assert_frame_equal(alone["tuning"].choices, shared["tuning"].choices)
    assert pickle.dumps(dataclasses.astuple(alone["held_out"])) == pickle.dumps(
        dataclasses.astuple(shared["held_out"])
    )
    assert would_idle(1, 2) and would_idle(10, 8) and not would_idle(10, 2)


@pytest.mark.parametrize(("count", "race"), [(1, True), (4, True), (4, False)])
def test_when_all_candidates_fail_the_model_says_why(count, race):
    study = study_of(DecisionTreeClassifier(max_depth=evaltrack.tune(-1, -2)), race=race)
    assert "max_depth" in fitted(study, count)[0]


def test_racing_candidates_share_their_leading_steps():
    pipeline = make_pipeline(Counted(), Peeking(evaltrack.tune(0.1, 0.11, 0.12, 0.4)))
    fitted(study_of(pipeline, race=True, folds=0))
    assert FITS.count("step") == 5 + 1


@pytest.mark.slow
def test_a_raced_ensemble_is_finalized_as_it_was_raced(client):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("rows.csv", index=False)
    options = {**QUICK, "data": "rows.csv", "target": "y", "final": "ensemble", "candidates": 6}
    model = "t=tree(max_depth=between(1, 30, log=True))"
    evaltrack.run(model, sealed=True, **options)
    finalized = by_name(cli("finalize", "t", "--jobs", 2, "--json").json)["t"]
    open_study = by_name(evaltrack.run(model, **options).to_dict())["t"]
    assert min(each["inner_fits"] for each in finalized["tuning"]) < 15
    for key in ("tuning", "held_out_ensemble"):
        assert finalized[key] == open_study[key]
