"""Labels that are none: marks for missing, several in a cell, codes, and more header rows."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaltrack._data.labels import label_stem
from evaltrack._data.load import load_dataset
from evaltrack._data.rows import file_rows
from evaltrack._errors import InputError
from evaltrack._models.encoding import encode
from evaltrack._options.reading import DataOptions


def table(labels, copies=4):
    return "x\tlabel\n" + "".join(f"{n % 7}\t{each}\n" for n, each in enumerate(labels * copies))


@pytest.mark.parametrize(
    ("real", "mark"),
    [
        *((["pos", "neg"], mark) for mark in ("NA", "nan", "#N/A", "NULL", "?", ".", "None", "-1")),
        (["Yes", "No"], "unlabelled"),
        (["0", "1", "2"], "-1"),
        (["-1", "0", "1"], "-99"),
        (["-8.5", "-1", "30"], "-200"),
        (["2.5", "3.25", "7.5"], "-200"),
    ],
)
def test_a_mark_is_asked_about_and_either_option_settles_it(load, real, mark):
    content = table([*real, mark])
    with pytest.raises(InputError, match=r"--missing.*--not-missing") as asked:
        load(content)
    assert repr(mark) in str(asked.value) and "4 rows" in str(asked.value)
    emptied = load(content, missing=(mark,))
    assert len(emptied) == 4 * len(real)
    assert emptied.fingerprint == load(table([*real, ""])).fingerprint
    assert len(load(content, not_missing=(mark,))) == 4 * len(real) + 4


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "0", "1"],
        ["-1", "1"],
        ["-2", "-1", "3"],
        ["None", "Mild"],
        ["none", "mild"],
        ["+", "-"],
        ["1", "99"],
    ],
)
def test_scales_and_ordinary_words_are_classes(load, labels):
    assert sorted(load(table(labels)).rows.labels) == sorted(labels)


def test_a_folder_of_unlabelled_texts_is_no_class(write, tmp_path):
    for n, label in enumerate(["pos", "neg", "unlabeled"] * 2):
        write(f"text {n}", f"texts/{label}/{n}.txt")
    with pytest.raises(InputError, match="--missing unlabeled"):
        load_dataset(tmp_path / "texts", None, DataOptions())
    assert len(load_dataset(tmp_path / "texts", None, DataOptions(missing=("unlabeled",)))) == 4


def test_a_test_file_with_no_real_labels_is_refused(load):
    tones = table(["-1", "0", "1"])
    for data, test in ((tones, ["-1"]), (tones, ["0"]), (table(["0", "1"]), ["0", "1", "-1"])):
        with pytest.raises(InputError, match=f"test.csv is '{test[-1]}'.*--missing"):
            load(data, test=table(test, 20))
    assert load(tones, test=table(["-1"], 20), not_missing=("-1",)).test_rows == 20
    with pytest.raises(InputError, match="evaltrack predict"):
        load(table(["0", "1"]), test=table(["-1"], 20), missing=("-1",))


def test_a_mark_counts_however_it_is_written_and_may_be_for_one_column(load):
    content = "n;a;b;label\n-200;-200,0;-200;u\n2;1,5;x;v\n3;−200;y;u\n4;2,5;-200;-200\n"
    data = load(content, missing=("-200",), id="n")
    assert data.table.isna().to_numpy().tolist() == [[1, 1], [0, 0], [1, 0]]
    assert data.rows.ids.tolist() == ["-200", "2", "3"]
    alone = load(content, missing=("Label=-200",), id="n")
    assert alone.table["a"].tolist() == [-200, 1.5, -200]


def test_a_callers_own_estimator_gets_the_marks_emptied():
    X = pd.DataFrame({"a": [1, -200, 3, 4]}, index=list("wxyz"))
    data = load_dataset(X, [0, 1, 0, 1], DataOptions(missing=("-200",)))
    assert data.features["a"].isna().to_dict() == {"w": 0, "x": 1, "y": 0, "z": 0}


@pytest.mark.parametrize("several", ["3,17", "3, 17", "3;17", "3|17", "3 17"])
def test_several_labels_in_a_cell_are_refused(load, several):
    content = table(["3", "17", "5", several])
    with pytest.raises(InputError, match="Several labels in a cell are not supported"):
        load(content)
    combined = load(content, task="classification")
    assert several in combined.rows.labels
    assert [notice.code for notice in combined.notices] == ["several-labels"]


def test_choices_that_never_stand_alone_are_no_decimals(load):
    with pytest.raises(InputError, match="Several labels"):
        load(table(["1", "2", '"1,3"', '"2,4"']).replace("\t", ","))


def test_decimal_commas_are_still_numbers(load):
    assert load(table(["3", "5", "3,5"]), decimal="comma").rows.y_true[2] == 3.5
    assert load(table(["3,25", "17,5", "4", "8,75"])).rows.y_true[0] == 3.25
    assert load(table(["3", "5", "3,5"]).replace("\t", ";")).rows.y_true[2] == 3.5
    assert len(load(table(["Law, crime", "Health", "Labour"])).rows.labels) == 3


def test_codes_with_a_point_are_classes(load):
    codes = ["000", "504", "416.2"]
    assert set(load(table([*codes, "NA"])).rows.labels) == set(codes)
    with pytest.raises(InputError, match="zeros in front"):
        load(table(codes), test=table(["0", "504"]))
    content = "x,label\n" + "".join(
        f"we will build {n} more of these things for all the people,{code}\n"
        for n, code in enumerate(["101", "504", "305", "416.2"] * 9)
    )
    with pytest.raises(InputError, match=r"416.2.*--task"):
        load(content)


def test_with_a_decimal_point_a_comma_is_no_decimal_mark(column):
    data = column(["1,3", "2", "2,4", "1"], decimal="point")
    assert (data.kinds["x"], data.table["x"][0]) == ("category", "1,3")


@pytest.mark.parametrize("rows", [1, 2])
def test_the_further_headers_of_qualtrics_are_no_rows(load, rows):
    header, body = (
        "StartDate,Progress,label\n",
        "2024-01-05 10:00:00,100,a\n2024-01-06 11:00:00,90,b\n",
    )
    more = [
        "Start Date,Progress,Which do you like?\n",
        '"{""ImportId"":""startDate""}","{""ImportId"":""progress""}","{""ImportId"":""QID1""}"\n',
    ]
    data = load(header + "".join(more[:rows]) + body)
    assert data.fingerprint == load(header + body).fingerprint and "Qualtrics" in data.notes[0]


def test_the_times_of_google_forms(column):
    cells = [
        "2024/01/01 1:00:07 PM GMT+5:30",
        "2024/01/01 1:00:07 AM GMT-8",
        "2024/01/01 9:00 UTC+2",
    ]
    times = ["2024-01-01 07:30:07", "2024-01-01 09:00:07", "2024-01-01 07:00"]
    assert column(cells).table["x"].tolist() == list(map(pd.Timestamp, times))


def test_dates_far_from_today_become_features(column):
    data = column(["1583-01-01", "9999-12-31"])
    assert encode(data.table, data.kinds).numbers[:, 1].tolist() == [-141_349, 2_932_896]


def test_a_test_file_is_read_as_the_data_is(load):
    data = "day,mass,label\n" + "".join(f"{n}/10/2023,{50 + n} kg,{n % 2}\n" for n in range(1, 20))
    read = load(data, test="day,mass,label\n02/10/2023,70,1\n")
    assert read.table["day"].iloc[-1] == pd.Timestamp("2023-10-02")
    with pytest.raises(InputError, match=r"'mass'.*'lb'.*'kg'"):
        load(data, test="day,mass,label\n02/10/2023,165 lb,1\n")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_spss_and_stata_have_labels_and_declared_gaps(tmp_path, write):
    frame = pd.DataFrame({"vote": [1, 2, 9, 1], "trust": [1, 3, 5, 3], "age": [30.5, 41, 50, 62]})
    labels = {"vote": {1: "Left", 2: "Right"}, "trust": {1: "Low", 5: "High"}}
    gaps = {"missing_ranges": {"vote": [9]}}
    if write is pyreadstat.write_dta:
        frame, gaps = frame.replace({9: "a"}), {"missing_user_values": {"vote": ["a"]}}
    write(frame, tmp_path / "survey", variable_value_labels=labels, **gaps)
    data = load_dataset(tmp_path / "survey", None, DataOptions(target="vote"))
    assert data.rows.shown(data.rows.y_true).tolist() == ["Left", "Right", "Left"]
    assert data.table.to_dict("list") == {"trust": [1, 3, 3], "age": [30.5, 41, 62]}
    scale = load_dataset(tmp_path / "survey", None, DataOptions(target="trust"))
    assert scale.rows.labels == ("3", "High", "Low")
    amounts = load_dataset(tmp_path / "survey", None, DataOptions(target="vote", task="regression"))
    assert amounts.rows.y_true.tolist() == [1, 2, 1]
    whole = (tmp_path / "survey").read_bytes()
    (tmp_path / "survey").write_bytes(whole[: len(whole) // 3])
    with pytest.raises(InputError, match="cannot be read"):
        load_dataset(tmp_path / "survey", None, DataOptions(target="vote"))


def test_real_files_of_spss_and_stata(public_data):
    options = DataOptions(target="mylabl", drop=("mytime",))
    sav, dta, gappy = (
        load_dataset(public_data / "stats-packages" / name, None, options)
        for name in ("sample.sav", "sample.dta", "sample_missing.sav")
    )
    assert sav.rows.labels == dta.rows.labels == gappy.rows.labels == ("Female", "Male")
    assert sav.kinds == dta.kinds and sav.kinds["mydate"] == "date"
    assert sav.table["myord"].tolist() == ["low", "medium", "high", "low", "low"]
    assert gappy.table["mynum"].tolist() == sav.table["mynum"].tolist()


def test_quotes_and_markdown_are_no_part_of_a_label():
    spellings = ['"positive"', "**Positive**", "`positive`.", "“Positive.”", '**"positive"**']
    assert set(map(label_stem, spellings)) == {"positive"}
    assert len(set(map(label_stem, ["*", "**", "***", "****", "A*", "A"]))) == 6


@given(st.lists(st.booleans(), max_size=30))
def test_rows_are_found_again_among_the_empty_ones(is_empty):
    is_empty = np.array(is_empty, bool)
    places = file_rows(np.arange((~is_empty).sum()), tuple(np.flatnonzero(is_empty)))
    assert places.tolist() == np.flatnonzero(~is_empty).tolist()
