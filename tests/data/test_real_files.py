"""Files as other programs write them, and as spreadsheets must get them back."""

import io
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from evaltrack._data.load import load_dataset
from evaltrack._data.side_tables import read_new_rows
from evaltrack._errors import InputError
from evaltrack._options.reading import DataOptions, ReadOptions
from evaltrack._spreadsheet import csv_bytes, xlsx_bytes


def sheet_of(table):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(xlsx_bytes(table)))
    return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_what_excel_would_change_is_written_as_text():
    table = pd.DataFrame(
        {
            "id": [1234567890123456781, 1234567890123456782, 5],
            "gaps": pd.array([2**53 + 1, None, 7], "Int64"),
            "born": pd.to_datetime(["1850-03-04", None, "1999-12-31"]),
            "zoned": pd.to_datetime(["2020-01-01 10:00+02:00"] * 2 + [None]),
            "mixed": [date(1900, 1, 1), "=1+1", True],
        }
    )
    zoned = "2020-01-01 10:00:00+02:00"
    assert sheet_of(table)[1:] == [
        ["1234567890123456781", "9007199254740993", "1850-03-04", zoned, "1900-01-01"],
        ["1234567890123456782", "", "", zoned, "=1+1"],
        [5, 7, date(1999, 12, 31), "", True],
    ]


@pytest.mark.parametrize(
    ("cells", "message"), [(np.ones((1, 16_385)), "columns"), ([["x" * 32_768]], "characters")]
)
def test_what_excel_cannot_hold_is_refused(cells, message):
    with pytest.raises(InputError, match=f"{message}.*csv"):
        xlsx_bytes(pd.DataFrame(cells))


def test_whole_numbers_of_a_workbook_stay_whole(write):
    path = write(
        xlsx_bytes(pd.DataFrame({"id": [1001, None, 1003], "x": [0.5, 2.5, 3.5]})), "a.xlsx"
    )
    written = read_new_rows(path, {"x": "number"}, ReadOptions()).written
    assert csv_bytes(written).split() == [b"id,x", b"1001,0.5", b",2.5", b"1003,3.5"]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#N/A"])
def test_error_cells_of_a_workbook_are_missing(load, error):

    plain, spilled = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(plain) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["x", 1.5, 2.5])
        sheet.write_column(0, 1, ["label", "a", "b", "a"])
        sheet.write_formula(3, 0, "=1/0", None, "#DIV/0!")
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(spilled, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"#DIV/0!", error.encode()))
    assert load(spilled.getvalue()).table["x"].fillna(0).tolist() == [1.5, 2.5, 0]


def test_sparks_timestamps_do_not_wrap_around(load):
    days, buffer = [datetime(9999, 12, 31), datetime(1500, 1, 2)], io.BytesIO()
    table = pa.table({"until": days, "label": ["a", "b"]})
    pyarrow.parquet.write_table(
        table, buffer, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert load(buffer.getvalue()).table["until"].tolist() == days


@pytest.mark.parametrize("index", [pd.RangeIndex(101, 104), pd.Index([101, 102, 103])])
def test_a_named_index_is_a_column(load, index):
    table = pd.DataFrame({"x": [1, 2, 3], "label": list("aba")}, index.rename("key"))
    assert load(table.to_parquet(), id="key").rows.ids.tolist() == ["101", "102", "103"]
    assert list(load(table.rename_axis(None).to_parquet()).kinds) == ["x"]


ARFF = r"""@relation 'it' % what's this
@attribute 'Due Date' {early,late} % when
@attribute "an integer count" integer
@attribute 'Ann\'s note' string
@attribute rate{5%,'10 %'}
@attribute label {'a b','c'}
@data % rows
early,1.5,'50% off',5%,'a b' % Ann's
late	2	'x	y'	'10 %'	c
late  3 ? 5% c
early,	4 ,z,5%,c
{1 5, 2 'q r', 4 c} % sparse
"""


def test_arff_names_comments_and_separators(load):
    data = load(ARFF)
    assert data.table.fillna("").to_dict("list") == {
        "Due Date": ["early", "late", "late", "early", "early"],
        "an integer count": [1.5, 2, 3, 4, 5],
        "Ann's note": ["50% off", "x\ty", "", "z", "q r"],
        "rate": ["5%", "10 %", "5%", "5%", "5%"],
    }
    assert data.kinds["Due Date"] == "category" and data.rows.labels == ("a b", "c")


def test_columns_lined_up_with_spaces_before_a_quoted_name(load):
    rows = (
        '18.5   8   307.0\t"ford torino"\n 9.0   4   ?    \t"fiat, 124"\n26.5   6   97.50\t"vw"\n'
    )
    data = load(rows, no_header=True, target="1")
    assert data.rows.y_true.tolist() == [18.5, 9, 26.5]
    assert data.table.fillna(0).to_dict("list") == {
        "2": [8, 4, 6],
        "3": [307, 0, 97.5],
        "4": ["ford torino", "fiat, 124", "vw"],
    }
    tokens = load('ids\tlabel\n1  2 3\t"a"\n4  5 6\t"b"\n')
    assert list(tokens.kinds) == ["ids"]


def test_look_alike_categories_are_reported(column):
    (notice,) = column(["Rome", "rome", "Rome.", "Ｒｏｍｅ", "Oslo"]).notices
    assert notice.code == "similar-categories"
    assert "'Rome', 'rome', 'Rome.', 'Ｒｏｍｅ' in 'x'" in notice.private
    assert "Rome" not in notice.message
    assert not column(["A+", "A-", "A", "?", "."]).notices


def test_the_fingerprint_of_objects_follows_their_content():
    def fingerprint(*rows):
        return load_dataset(list(rows), [0, 1], DataOptions()).fingerprint

    first = fingerprint({"a": 1, "b": np.zeros(2000)}, {2: {"x", "y"}})
    assert first == fingerprint({"b": np.zeros(2000), "a": np.int8(1)}, {2: {"y", "x"}})
    assert first != fingerprint({"a": 1, "b": np.eye(2000, 1, -999)[:, 0]}, {2: {"x", "y"}})
