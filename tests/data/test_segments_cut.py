"""How a column is cut into segments."""

import numpy as np
import pandas as pd
import pytest

from evaltrack._data.cells import from_frame
from evaltrack._data.columns import ColumnReader
from evaltrack._data.dataset import Spelling
from evaltrack._data.segments import cut_column


def sizes(values, **how):
    column = ColumnReader(from_frame(pd.DataFrame({"x": values}), "the data"), Spelling()).infer(
        "x"
    )
    cut = cut_column("x", column, **how)
    assert len(set(cut.names)) == len(cut.names)
    return dict(zip(cut.names, np.bincount(cut.codes).tolist(), strict=True))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (range(1, 101), {"1 to 25": 25, "26 to 50": 25, "51 to 75": 25, "76 to 100": 25}),
        ([3, 1, 2, 1, None], {"1": 2, "2": 1, "3": 1, "(blank)": 1}),
        ([0] * 80 + list(range(1, 21)), {"0": 80, "1 to 20": 20}),
        ([99] * 80 + list(range(1, 21)), {"1 to 20": 20, "99": 80}),
        (["b"] * 99 + ["a"] * 99 + ["c", "d"], {"a": 99, "b": 99, "(other)": 2}),
        (["(blank)", ""], {"(blank)": 1, "((blank))": 1}),
        ([None, None], {"(blank)": 2}),
        ([f"id{n}" for n in range(60)], {"(other)": 60}),
    ],
)
def test_segments_of_numbers_and_words(values, expected):
    assert list(sizes(values).items()) == list(expected.items())


def test_close_numbers_get_the_digits_that_tell_them_apart():
    assert next(iter(sizes(1 + np.arange(1, 41) / 1e6))) == "1.000001 to 1.00001"


@pytest.mark.parametrize(
    ("days", "first", "rows"),
    [
        (5, "2021-01-01", 1),
        (30, "week of 2020-12-28", 3),
        (365, "2021-01", 31),
        (730, "2021 Q1", 90),
        (2000, "2021", 365),
        (30_000, "2020s", 3287),
    ],
)
def test_dates_are_cut_by_a_period_that_suits_their_span(days, first, rows):
    assert next(iter(sizes(pd.date_range("2021-01-01", periods=days)).items())) == (first, rows)


def test_years_and_rare_values_can_be_kept_apart():
    assert list(sizes(range(1980, 2020), keep_apart=True)) == [str(y) for y in range(1980, 2020)]
    assert sizes(["a"] * 500 + ["b"], keep_apart=True) == {"a": 500, "b": 1}
    assert len(sizes(np.arange(40) / 7, keep_apart=True)) == 4
