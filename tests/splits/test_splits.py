from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

from evaltrack import InputError
from evaltrack._data.load import load_dataset
from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._record import parquet
from evaltrack._runners.checks import check_splits
from evaltrack._splits.cuts import balanced_order
from evaltrack._splits.make import make_splits
from evaltrack._splits.reuse import reuse_splits
from evaltrack._splits.table import Splits


def table(rows, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.ones(classes))
    labels = np.concatenate([[0, 0, 0, 1, 1, 1], rng.choice(classes, rows - 6, p=shares)])
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "key": [f"k{n}" for n in range(rows)],
            "site": rng.integers(rows // 2, size=rows),
            "day": rng.integers(rows // 2, size=rows),
            "y": [f"c{label}" for label in labels],
        }
    )


def load(frame, **options):
    options = build(RunOptions, {"target": "y", "feature": "x", **options})
    return load_dataset(frame, None, options), options


def split(frame, **options):
    return make_splits(*load(frame, **options))


def cuts(splits):
    held_out = [(splits.training, splits.held_out)] if len(splits.held_out) else []
    return [(splits.train(fold), fold.test) for fold in splits.folds] + held_out


def assert_sound(splits, frame, options):
    for train, test in cuts(splits):
        assert len(train) and len(test)
        assert not set(train) & set(test)
        assert list(train) == sorted(train)
        if "group" in options:
            assert not set(frame["site"].iloc[train]) & set(frame["site"].iloc[test])
        if "time" in options:
            assert frame["day"].iloc[train].max() < frame["day"].iloc[test].min()
    for fold in splits.folds:
        assert not splits.is_held_out[np.concatenate([splits.train(fold), fold.test])].any()
    times_tested = np.bincount(splits.tested, minlength=len(frame))[splits.training]
    if splits.design.name in ("k-fold", "loo"):
        assert (times_tested == options.get("repeats", 1)).all()
    else:
        assert (times_tested <= 1).all()


DESIGNS = st.sampled_from(
    [
        {"folds": 3},
        {"folds": 5, "repeats": 2},
        {"folds": 4, "no_stratify": True},
        {"folds": "loo"},
        {"folds": 0},
        {"validation": 0.2},
        {"folds": 3, "held_out": 0},
        {"folds": 3, "group": "site"},
        {"folds": 3, "repeats": 2, "group": "site"},
        {"folds": "loo", "group": "site"},
        {"validation": 0.2, "group": "site"},
        {"folds": 3, "time": "day"},
        {"validation": 0.2, "time": "day"},
    ]
)
TABLES = st.builds(table, st.integers(40, 150), st.integers(2, 9), st.integers(0, 10**6))


@given(TABLES, DESIGNS, st.integers(0, 100))
def test_every_design_keeps_its_invariants(frame, design, seed):
    assert_sound(split(frame, seed=seed, **design), frame, design)


@given(TABLES, st.integers(2, 10), st.sampled_from([0.1, 0.2, 0.33]))
def test_sizes_and_class_shares(frame, folds, share):
    splits = split(frame, folds=folds, held_out=share)
    assert len(splits.held_out) == round(share * len(frame))
    assert np.ptp([len(fold.test) for fold in splits.folds]) <= 1
    counts = np.bincount(splits.rows.y_true)
    per_fold = [
        np.bincount(splits.rows.y_true[f.test], minlength=len(counts)) for f in splits.folds
    ]
    assert np.ptp(per_fold, axis=0).max() <= 1
    held = np.bincount(splits.rows.y_true[splits.held_out], minlength=len(counts))
    assert (held < counts).all()
    if len(splits.held_out) >= (counts > 1).sum():
        assert ((held > 0) == (counts > 1)).all()


def test_the_reference_design():
    splits = split(table(1000), held_out=200, folds=5)
    assert len(splits.held_out) == 200
    assert [(len(a), len(b)) for a, b in cuts(splits)[:5]] == [(640, 160)] * 5


def test_the_held_out_set_ignores_features_and_folds():
    frame = table(200)
    expected = split(frame).held_out
    for changed, options in [
        (frame.assign(x=0.0), {}),
        (frame, {"folds": 3, "repeats": 2}),
        (frame, {"no_stratify": True}),
        (frame, {"folds": 0}),
    ]:
        assert np.array_equal(split(changed, **options).held_out, expected)
    assert not np.array_equal(split(frame, seed=1).held_out, expected)


def test_a_rare_class_is_a_warning():
    frame = table(60, 2)
    frame.loc[59, "y"] = "rare"
    dataset, options = load(frame, folds=5)
    splits = make_splits(dataset, options)
    assert not splits.is_held_out[59]
    (notice,) = check_splits(splits)
    assert notice.code == "rare-class" and "'rare'" in notice.message


def test_equal_groups_give_equal_stratified_folds():
    site = np.repeat(np.arange(50), 4)
    frame = pd.DataFrame({"x": 0.0, "site": site, "y": np.where(site < 10, "ill", "well")})
    splits = split(frame, group="site", folds=4)
    for _, test in cuts(splits):
        assert frame["y"].iloc[test].value_counts().to_dict() == {"well": 32, "ill": 8}


def test_time_blocks_grow():
    frame = table(120).assign(day=np.arange(120)[::-1])
    splits = split(frame, time="day", held_out=20, folds=4)
    assert set(frame["day"].iloc[splits.held_out]) == set(range(100, 120))
    assert [(len(a), len(b)) for a, b in cuts(splits)[:4]] == [
        (20, 20),
        (40, 20),
        (60, 20),
        (80, 20),
    ]


def test_groups_and_time_together():
    frame = table(120).assign(day=np.arange(120), site=np.arange(120) // 7)
    design = {"time": "day", "group": "site", "folds": 3}
    assert_sound(split(frame, **design), frame, design)
    with pytest.raises(InputError, match="overlap in time"):
        split(frame.assign(site=np.arange(120) % 7), **design)


@given(TABLES, DESIGNS, st.integers(1, 30))
def test_known_rows_keep_their_place_as_data_grows(frame, design, more):
    before = split(frame, id="key", **design)
    extra = table(40, 2, seed=more).head(more).assign(key=lambda t: "new" + t["key"])
    grown = pd.concat([frame, extra]).sample(frac=1, random_state=more).reset_index(drop=True)
    after = reuse_splits(before, load(grown, id="key", **design)[0], 0)
    assert_sound(after, grown, design)
    known = set(before.rows.ids)
    assert set(after.rows.ids[after.held_out]) & known == set(before.rows.ids[before.held_out])
    assume(before.design.name != "loo")
    for old, new in zip(before.folds, after.folds, strict=True):
        assert set(after.rows.ids[new.test]) & known == set(before.rows.ids[old.test])


def test_grown_folds_stay_even():
    frame = table(300)
    after = reuse_splits(split(frame.head(200), id="key"), load(frame, id="key")[0], 0)
    assert len(after.held_out) == 60
    assert {len(fold.test) for fold in after.folds} == {24}


def test_other_rows_need_an_id():
    with pytest.raises(InputError, match="--id"):
        reuse_splits(split(table(100)), load(table(108))[0], 0)


@pytest.mark.parametrize(
    ("splitter", "repeats", "design"),
    [
        (KFold(4), 1, "custom"),
        (RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 2, "custom"),
        (ShuffleSplit(7, test_size=0.3, train_size=0.5, random_state=0), 1, "custom"),
        (TimeSeriesSplit(3, gap=2), 1, "custom"),
        (LeaveOneOut(), 1, "loo"),
    ],
)
def test_any_splitter(splitter, repeats, design):
    frame = table(60, 2)
    splits = split(frame, folds=splitter, held_out=0)
    assert (splits.repeats, splits.design.name) == (repeats, design)
    for (train, test), theirs in zip(cuts(splits), splitter.split(frame, frame["y"]), strict=True):
        assert (set(train), set(test)) == tuple(map(set, theirs))


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_leaky_splitter_is_refused():
    frame = table(60)
    assert len(split(frame, folds=GroupKFold(3), group="site").folds) == 3
    with pytest.raises(InputError, match="parts a group"):
        split(frame, folds=KFold(3), group="site")
    with pytest.raises(InputError, match="trains on rows that it tests"):
        split(frame, folds=SimpleNamespace(split=lambda *_: [([0, 1, 2], [2, 3])]))


@given(TABLES, DESIGNS)
def test_stored_splits_are_the_same_splits(tmp_path_factory, frame, design):
    splits = split(frame, id="key", **design)
    file = tmp_path_factory.mktemp("splits") / "splits.parquet"
    file.write_bytes(parquet.write_splits(splits))
    rows = splits.rows
    stored = Splits(splits.design, *parquet.read_splits(file, "y", rows.labels, rows.native_labels))
    assert stored.fingerprint == splits.fingerprint
    assert list(stored.rows.ids) == list(splits.rows.ids)
    assert np.array_equal(stored.rows.groups, splits.rows.groups)


def test_fingerprints_are_pinned():
    frame = pd.DataFrame({"x": range(6), "y": list("abaabb")})
    fixed = SimpleNamespace(split=lambda *_: [([0, 1], [2, 3]), ([2, 3], [0, 1])])
    splits = split(frame.head(4), folds=fixed, test_data=frame.tail(2))
    assert splits.fingerprint == "64930bfafa58b2d8c3ebf7b581b4f324"
    assert splits.held_out_fingerprint == "7c1112e597b4c9e546fca454d9de7b12"


@given(st.lists(st.integers(0, 4), min_size=1, max_size=200))
def test_every_prefix_of_a_curve_keeps_the_class_shares(labels):
    classes = np.array(labels)
    order = balanced_order(classes, np.random.default_rng(0))
    assert sorted(order) == list(range(len(classes)))
    seen = np.cumsum(np.eye(5)[classes[order]], axis=0)
    assert np.abs(seen - np.outer(np.arange(1, len(order) + 1), seen[-1] / len(order))).max() < 2.5


@pytest.mark.parametrize("form", [list, iter])
def test_listed_splits_are_taken_as_they_are(form):
    frame = table(60, 2)
    theirs = list(KFold(3, shuffle=True, random_state=0).split(frame))
    splits = split(frame, folds=form(theirs), held_out=0)
    assert [(list(a), list(b)) for a, b in cuts(splits)] == [(list(a), list(b)) for a, b in theirs]


@pytest.mark.parametrize("as_splitter", [False, True])
def test_held_out_and_unlabelled_rows_leave_splits_of_all_the_rows(as_splitter):
    frame, fold = table(60, 2), np.arange(60) % 3
    frame.loc[7, "y"] = None
    masks = [(fold != number, fold == number) for number in range(3)]
    splits = split(frame, folds=PredefinedSplit(fold) if as_splitter else masks)
    assert_sound(splits, frame.dropna(), {})
    assert len(splits.tested) == 59 - len(splits.held_out) == 47
    for each in splits.folds:
        assert set(fold[splits.rows.numbers[each.test]]) == {each.index}


@pytest.mark.parametrize("listed", [[([0, 1], [60])], [[0, 1, 2]], [], [([0.5], [1])]])
def test_a_list_that_holds_no_splits_is_refused(listed):
    with pytest.raises(InputError, match=r"list of (splits|\(train)"):
        split(table(60), folds=listed, held_out=0)
