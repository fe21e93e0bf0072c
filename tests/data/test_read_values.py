from math import nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaltrack._errors import InputError


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "2.0", "+3", "1e3"], [1, 2, 3, 1000]),
        (["1,234.5", "12", "1,23,456"], [1234.5, 12, 123456]),
        (["1.234,5", "-0,5"], [1234.5, -0.5]),
        (["1\xa0234,567", "1'000"], [1234.567, 1000]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$1,200.50", "-$3", "4"], [1200.5, -3, 4]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        ([f"{n} kg" for n in range(12)], list(range(12))),
        (["1", "NA", "n/a", "?", " ", "NULL", "#DIV/0!", "-", "."], [1] + [nan] * 8),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers(column, cells, numbers):
    values = column(cells).table["x"].to_numpy()
    np.testing.assert_array_equal(values, np.array(numbers), strict=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "None", "null", "?"],
        ["nan", "inf"],
        ["007", "12"],
        ["123456789012345678901", "123456789012345678902"],
        ["0", "1", "2", "3+", "3+"],
        ["1.2.3", "1.2.10"],
        ["36 months", "60 months"],
        ["2020-13-45", "2020-14-46"],
    ],
)
def test_text_stays_text(column, cells):
    assert column(cells).table["x"].tolist() == cells


def test_an_ambiguous_separator_stops_until_settled(column, load):
    with pytest.raises(InputError, match=r"'1,234' in data row 2.*--decimal"):
        column(["5", "1,234"])
    assert column(["5", "1,234"], decimal="point").table["x"].tolist() == [5, 1234]
    assert column(["5", "1,234"], decimal="comma").table["x"].tolist() == [5, 1.234]
    assert list(column(["5", "1,234"], drop=("x",)).kinds) == ["other"]
    with pytest.raises(InputError, match="--decimal"):
        load("x;label\n1.234;a\n5;b\n")


@pytest.mark.parametrize(("other", "number"), [("0,5", 1234), ("0.5", 1.234)])
def test_other_columns_settle_the_separator(load, other, number):
    assert load(f"x;y;label\n1.234;{other};a\n5;1;b\n").table["x"][0] == number


def test_one_stray_cell_does_not_turn_numbers_into_a_category(column):
    cells = [f"{n}.5" for n in range(1500)] + ["about 12"]
    with pytest.raises(InputError, match="'about 12' in data row 1,501"):
        column(cells)
    assert column(cells, text=("x",)).kinds["x"] == "text"
    with pytest.raises(InputError, match="mixes decimal points and commas"):
        column(["1.5", "2,5", "3.5"])


def test_infinite_features_count_as_missing(column):
    data = column(["1.5", "Inf", "-inf"])
    assert data.table["x"].isna().tolist() == [False, True, True]
    assert [notice.code for notice in data.notices] == ["infinite-values"]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *[
            (cell, "2020-03-25")
            for cell in (
                *("2020-03-25", "2020/3/25", "25/03/2020", "3/25/20", "25.03.2020", "25-Mar-20"),
                *("25 March 2020", "Mar 25, 2020", "25MAR2020", "2020-03-25 00:00:00"),
            )
        ],
        ("04.03.2020", "2020-03-04"),
        ("2020-03", "2020-03-01"),
        ("3/25/2020 1:05 PM", "2020-03-25 13:05"),
        ("2020-03-25T10:00:00.5+02:00", "2020-03-25 08:00:00.5"),
        ("25/03/2020 00:30 +0100", "2020-03-24 23:30"),
        ("31/12/9999", "9999-12-31"),
    ],
)
def test_dates(column, cell, moment):
    values = column([cell, ""]).table["x"]
    assert values[0] == pd.Timestamp(moment)
    assert pd.isna(values[1])


def test_ambiguous_dates(column):
    cells = ["03/04/2020", "04/03/2020"]
    with pytest.raises(InputError, match=r"'03/04/2020'.*--date-order"):
        column(cells, time="x")
    assert column(cells, time="x", date_order="dmy").rows.times.tolist() == [1, 0]
    assert column(cells, time="x", date_order="mdy").rows.times.tolist() == [0, 1]
    as_feature = column(cells)
    assert as_feature.kinds["x"] == "category"
    assert "--date-order" in as_feature.notices[0].private


def test_sentences_are_text_and_repeated_phrases_are_categories(column):
    assert column([f"the bill number {n} passed" for n in range(30)]).kinds["x"] == "text"
    assert column(["no phone service", "bank transfer by post"] * 15).kinds["x"] == "category"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    cents=st.lists(st.integers(-(10**12), 10**12), min_size=2, max_size=6),
    signs=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_numbers_keep_their_value(column, cents, signs):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", signs)) for cent in cents]
    assert column(cells).table["x"].tolist() == [cent / 100 for cent in cents]
