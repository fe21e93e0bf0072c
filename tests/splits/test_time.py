"""Splitters that move forward, and the gap before every test set."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier
from support import QUICK, by_name, codes, runs

import evaltrack
from evaltrack._data.load import load_dataset
from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._splits.clock import with_time
from evaltrack._splits.make import make_splits

ROWS = 200
TABLE = pd.DataFrame(
    {
        "t": np.arange(ROWS) // 2,
        "day": pd.date_range("2024-01-01", periods=ROWS // 2).repeat(2),
        "n": np.arange(ROWS),
        "y": np.random.default_rng(0).normal(size=ROWS).cumsum(),
    }
)


class Distant(RegressorMixin, BaseEstimator):
    """It fails if it is asked about a row that follows its training rows by `rows` or fewer."""

    def __init__(self, rows=0, level=0):
        self.rows, self.level = rows, level

    def fit(self, X, y):
        self.last_ = X["n"].max()
        return self

    def predict(self, X):
        assert not X["n"].between(self.last_ + 1, self.last_ + self.rows).any()
        return np.full(len(X), self.level, float)


def splits_of(table=TABLE, **given):
    options = build(RunOptions, {"target": "y"} | given)
    return make_splits(with_time(load_dataset(table, None, options), options), options)


def distances(splits):
    cuts = [(splits.train(fold), fold.test) for fold in splits.folds]
    return {
        int(test.min() - train.max() - 1)
        for train, test in [*cuts, (splits.training, splits.held_out)]
    }


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"folds": TimeSeriesSplit(4)}, 0),
        ({"folds": list(TimeSeriesSplit(9, gap=3).split(TABLE))}, 3),
        ({"folds": list(TimeSeriesSplit(3, gap=3).split(TABLE))[::-1]}, 3),
        ({"folds": [(range(100), range(110, 150))]}, 10),
        ({"folds": TimeSeriesSplit(4, gap=10)}, 10),
        ({"folds": TimeSeriesSplit(4), "gap": 7}, 7),
        ({"time": "t", "gap": 5}, 10),
        ({"time": "day", "gap": "5d"}, 10),
        ({"time": "day", "gap": pd.Timedelta(days=30), "folds": 10}, 60),
        ({"time": "day", "gap": "2 weeks", "validation": 0.2}, 28),
        ({"time": "day", "gap": 5, "folds": 0}, 10),
    ],
)
def test_the_latest_rows_are_held_out_and_the_gap_is_exact(options, rows):
    splits = splits_of(**options)
    assert splits.held_out.tolist() == list(range(160, 200)) and distances(splits) == {rows}
    assert splits.in_gap == rows and not np.isin(splits.tested, range(160 - rows, 200)).any()


def test_other_splitters_leave_the_held_out_set_as_it_is():
    table = TABLE.sample(frac=1, random_state=0)
    small = [ShuffleSplit(2, test_size=1 + seed % 3, random_state=seed) for seed in range(9)]
    for folds in (KFold(2), LeaveOneOut(), *small, [(range(150), range(150, 200))]):
        assert np.array_equal(splits_of(table, folds=folds).held_out, splits_of().held_out)
    backwards = [(199 - train, 199 - test) for train, test in TimeSeriesSplit(3).split(TABLE)]
    with pytest.raises(evaltrack.InputError, match="held_out=0"):
        splits_of(folds=backwards)


def test_the_gap_of_a_list_is_kept_in_time_where_rows_get_denser():
    t = np.sqrt(np.arange(ROWS)) * 10
    cuts = [
        (np.flatnonzero(t < start - 10), np.flatnonzero((t >= start) & (t < start + 9)))
        for start in (40, 60)
    ]
    splits = splits_of(TABLE.assign(t=t), time="t", folds=cuts)
    assert 10 < t[splits.held_out].min() - t[splits.training].max() < 12


def test_a_gap_of_months_follows_the_calendar():
    for days in (pd.date_range("2020-01-01", periods=ROWS, freq=each) for each in ("MS", "ME")):
        assert distances(splits_of(TABLE.assign(day=days), time="day", gap="3mo")) == {3}
    for form in ("%Y%m", "%Y%m%d"):
        numbered = TABLE.assign(day=days.strftime(form).astype(int))
        assert distances(splits_of(numbered, time="day", gap="3mo")) == {3}
    with pytest.raises(evaltrack.InputError, match=r"days.*3mo"):
        splits_of(TABLE.assign(day=days), time="day", gap=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gap": 5, "folds": KFold(3)}, "needs --time"),
        ({"time": "t", "gap": "5d"}, "no dates"),
        ({"time": "day", "gap": "5m"}, "30d"),
        ({"time": "day", "gap": -1}, "30d"),
        ({"time": "day", "gap": "1y"}, "Shorten"),
        ({"time": "day", "gap": "999999999y"}, "calendar"),
        ({"time": "day", "gap": "38d"}, "the gap leaves"),
    ],
)
def test_a_gap_that_cannot_hold_is_refused(options, cause):
    with pytest.raises(evaltrack.InputError, match=cause):
        splits_of(**options)


@pytest.mark.parametrize(
    "design", [{"time": "day", "gap": "3d"}, {"folds": TimeSeriesSplit(2, gap=6)}]
)
def test_the_gap_holds_in_inner_folds_and_lasts_through_a_record(client, design):
    model = {"m": Distant(6, evaltrack.tune(0, 1))}
    options = QUICK | {"target": "y", "folds": 2, "sealed": True} | design
    study = evaltrack.run(model, TABLE, **options)
    found = evaltrack.finalize("m", TABLE, model=model["m"], jobs=1).to_dict()
    assert by_name(found)["m"]["held_out"] and "failed-candidates" not in codes(study.to_dict())
    assert {run.data.tags["evaltrack.format"] for run in runs(client)} == {"6"}
    lines = evaltrack.splits(study)
    assert lines.query("role == 'train'")["row"].max() == 153
    again = evaltrack.run(
        model, TABLE, target="y", splits_from=study, jobs=1, curve_points=0, save="none"
    )
    assert by_name(again.to_dict())["m"]["cv"] == by_name(found)["m"]["cv"]
    assert "failed-candidates" not in codes(again.to_dict())


class Apart(LogisticRegression):
    """Column 0 is the group. It fails if it is asked about new rows of a group that it knows."""

    def fit(self, X, y, sample_weight=None):
        self.known_ = X
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        is_new = ~np.isin(X[:, 1], self.known_[:, 1])
        assert not np.isin(X[is_new, 0], self.known_[:, 0]).any()
        return super().decision_function(X)


@pytest.mark.parametrize("weighted", [False, True])
def test_group_splitters_inside_estimators_get_the_groups(client, weighted):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(120) // 4, rng.normal(size=120)])
    models = {
        "calibrated": CalibratedClassifierCV(Apart(), cv=GroupKFold(2)),
        "threshold": TunedThresholdClassifierCV(Apart(), cv=GroupKFold(2), thresholds=5),
        "stack": StackingClassifier([("a", Apart())], KNeighborsClassifier(), cv=GroupKFold(2)),
    }
    if not weighted:
        search = GridSearchCV(Apart(), {"C": [1, 2]}, cv=GroupKFold(2), error_score="raise")
        models["nested"] = CalibratedClassifierCV(search, cv=GroupKFold(2))
    options = QUICK | {"group": X[:, 0], "weight": 1 + rng.random(120) if weighted else None}
    found = evaltrack.run(
        models, X, X[:, 1] + rng.normal(size=120) > 0, **options | {"folds": 0}
    ).to_dict()
    assert [each["error"] for each in found["models"] if each["error"]] == []
    assert ("unweighted-fit" in codes(found)) == weighted
