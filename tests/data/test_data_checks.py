import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from evaltrack._data.checks import check_dataset
from evaltrack._data.load import load_dataset
from evaltrack._options.reading import DataOptions

ROWS = 400
RANDOM = np.random.default_rng(0)
NOISE = pd.DataFrame(RANDOM.normal(size=(ROWS, 3)), columns=list("abc"))
CLASSES = RANDOM.integers(2, size=ROWS)
AMOUNTS = RANDOM.normal(size=ROWS)


def warnings(data, y=None, seed=None, **options):
    """By code. The last quarter is held out, or with a seed a random one."""
    dataset = load_dataset(data, y, DataOptions(**options))
    rows = np.arange(len(dataset))
    rows = rows if seed is None else np.random.default_rng(seed).permutation(rows)
    train, test = np.split(rows, [len(rows) * 3 // 4])
    held_out = np.isin(np.arange(len(rows)), test)
    return {n.code: n.message for n in check_dataset(dataset, held_out, iter([(train, test)]))}


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_bundled_sets_are_quiet(name):
    for seed in range(25 if name == "iris" else 1):
        assert warnings(f"sklearn:{name}", seed=seed) == {}


@pytest.mark.parametrize(
    "form", [lambda x: x, lambda x: x.assign(id=range(ROWS)), lambda x: scipy.sparse.csr_array(x)]
)
def test_copies_across_the_split_are_counted(form):
    copied = NOISE.iloc[[*range(370), *range(30)]].reset_index(drop=True)
    assert warnings(form(copied), CLASSES)["duplicate-rows"].startswith("30 of the 100 tested rows")


def test_copies_on_one_side_are_harmless():
    assert warnings(NOISE.iloc[[*range(30), *range(370)]], CLASSES) == {}


def test_few_distinct_values_explain_equal_rows():
    assert warnings(NOISE.round(), CLASSES) == {}


def test_copies_among_many_yes_or_no_answers():
    answers = np.random.default_rng(1).integers(2, size=(ROWS // 2, 25))
    assert "100 of the 100" in warnings(np.vstack([answers, answers]), CLASSES)["duplicate-rows"]


@pytest.mark.parametrize(
    ("leak", "y"),
    [
        (np.array(["kept", "left"])[CLASSES], CLASSES),
        (CLASSES ^ (np.arange(ROWS) % 75 == 0), CLASSES),
        (CLASSES + RANDOM.random(ROWS), CLASSES),
        (np.where(CLASSES, AMOUNTS, np.nan), CLASSES),
        ([f"reason{row}" if left else None for row, left in enumerate(CLASSES)], CLASSES),
        (np.exp(AMOUNTS), AMOUNTS),
        (AMOUNTS + RANDOM.normal(scale=0.02, size=ROWS), AMOUNTS),
    ],
)
def test_a_leak_is_named(leak, y):
    assert "given away by 'leak':" in warnings(NOISE.assign(leak=leak), y)["target-leak"]


def test_a_strong_feature_or_a_rare_class_is_no_leak():
    assert warnings(NOISE.assign(strong=AMOUNTS + NOISE["a"] / 3), AMOUNTS) == {}
    assert warnings(NOISE.assign(constant=1), np.arange(ROWS) % 50 == 0) == {}


def test_held_out_rows_play_no_part_in_finding_a_leak():
    leak = np.where(np.arange(ROWS) < 300, CLASSES, 1 - CLASSES)
    assert "300 training rows" in warnings(NOISE.assign(leak=leak), CLASSES)["target-leak"]


def test_identifiers():
    distinct = np.random.default_rng(1).choice(10**6, ROWS, replace=False)
    frame = NOISE.assign(n=range(ROWS), key=[f"k{n}" for n in distinct], userId=distinct)
    found = warnings(frame.assign(paid=distinct), CLASSES)
    assert found["id-column"].startswith("'n', 'key', 'userId' each have")
    assert warnings(frame, CLASSES, id="key", drop=("n", "userId")) == {}
