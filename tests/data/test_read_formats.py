import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from evaltrack import _limits
from evaltrack._data.load import load_dataset
from evaltrack._errors import InputError
from evaltrack._options.reading import DataOptions

FRAME = pd.DataFrame(
    {
        "size": [1.5, np.nan, 3.0, 4.25],
        "count": [1, 2, 3, 4],
        "code": ["007", "12", None, "x y"],
        "when": pd.to_datetime(["2020-03-04 00:00", "2020-03-25 10:30", None, "2021-01-02 00:00"]),
        "flag": [True, False, True, True],
        "label": ["b", "a", "b", "a"],
    }
)
CSV = FRAME.to_csv(index=False)
ARFF = """% a comment
@RELATION\tthings
@attribute size real
@attribute\tcount\tINTEGER
@attribute code string
@attribute when date "yyyy-MM-dd HH:mm"
@attribute flag {TRUE, FALSE}
@attribute label {b, a, unused}
@data
1.5,1,007,'2020-03-04 00:00',TRUE,b
?,2,12,'2020-03-25 10:30',FALSE,a
3,3,?,?,TRUE,b
4.25,4,'x y','2021-01-02 00:00',TRUE,a
"""


def workbook(**sheets):
    """Each sheet is {(row, column): value}."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, value in cells.items():
                sheet.write(*place, value)
    return out.getvalue()


def sheet_of(frame, top=0, left=0):
    rows = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    return {
        (top + row, left + column): value.to_pydatetime() if isinstance(value, datetime) else value
        for row, values in enumerate(rows)
        for column, value in enumerate(values)
        if not pd.isna(value)
    }


def parquet(table):
    out = io.BytesIO()
    pyarrow.parquet.write_table(table, out, store_schema=False)
    return out.getvalue()


FORMATS = {
    "a.xlsx": lambda: workbook(data=sheet_of(FRAME)),
    "titled.xlsx": lambda: workbook(
        cover={(0, 0): "Export"}, data={(0, 1): "Title"} | sheet_of(FRAME, 2, 1)
    ),
    "a.parquet": lambda: FRAME.set_axis([9, 7, 5, 8]).to_parquet(),
    "a.jsonl": lambda: FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "a.json": lambda: FRAME.to_json(orient="records", indent=2, date_format="iso"),
    "a.arff": lambda: ARFF,
    "a.arff.gz": lambda: gzip.compress(ARFF.replace("\n", "\r\n").encode()),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("with_extension", [True, False])
def test_every_format_gives_the_same_data(load, name, with_extension):
    data, clean = load(FORMATS[name](), name if with_extension else "export"), load(CSV)
    pd.testing.assert_frame_equal(data.table, clean.table)
    assert data.fingerprint == clean.fingerprint
    assert data.rows.labels == ("a", "b")


def test_a_dataframe_has_the_fingerprint_of_its_file(load):
    frame = FRAME.astype({"count": "category", "size": "Float32", "label": "string"})
    assert (
        load_dataset(frame, None, DataOptions(target="label")).fingerprint == load(CSV).fingerprint
    )


def test_sheets(load):
    content = workbook(First=sheet_of(FRAME), Second=sheet_of(FRAME[:2]))
    assert "sheet 'First'" in load(content).notes[0]
    assert len(load(content, sheet="second")) == 2
    with pytest.raises(InputError, match="Did you mean 'Second'"):
        load(content, sheet="secnd")


def test_mixed_json_values_keep_their_spelling(load):
    content = "".join(
        f'{{"x": {x}, "label": {n % 2}}}\n' for n, x in enumerate(["1", "true", "[2]"])
    )
    assert load(content).table["x"].tolist() == ["1", "True", "[2]"]


def test_a_folder_of_texts(write, tmp_path):
    write("café".encode("cp1252"), "mail/ham/1.txt")
    write("", "mail/ham/2.txt")
    write("Buy\r\nnow".encode("utf-16"), "mail/spam/1.txt")
    write(bytes(9), "mail/spam/.DS_Store")
    write("about", "mail/README")
    data = load_dataset(str(tmp_path / "mail"), None, DataOptions(id="file"))
    assert (data.name, data.kinds, data.rows.labels) == (
        "mail",
        {"text": "text"},
        ("ham", "spam"),
    )
    assert data.table["text"].fillna("").tolist() == ["café", "", "Buy\nnow"]
    assert data.rows.ids.tolist() == ["ham/1.txt", "ham/2.txt", "spam/1.txt"]
    assert "'README'" in data.notes[0]


def test_a_function_as_the_data(write):
    code = "import pandas\ndef rows(): return pandas.DataFrame({'x': [1, 2], 'y': ['a', 'b']})\n"
    path = write(code + "def other(): return 3\n", "make.py")
    assert load_dataset(f"{path}:rows", None, DataOptions(target="y")).rows.labels == ("a", "b")
    with pytest.raises(InputError, match="must return a DataFrame, not int"):
        load_dataset(f"{path}:other", None, DataOptions(target="y"))


def test_a_missing_file_suggests_its_neighbour(write):
    with pytest.raises(InputError, match=r"Did you mean 'data\.csv'"):
        load_dataset(write(CSV).replace("data.csv", "date.csv"), None, DataOptions())


@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_are_read_or_explained(load, name):
    content = FORMATS[name]()
    content = content.encode() if isinstance(content, str) else content
    random = np.random.default_rng(0)
    for place in random.integers(len(content), size=15):
        for damaged in (content[:place], content[:place] + b"%\xff" + content[place + 2 :]):
            try:
                load(damaged, name)
            except InputError as error:
                assert "\n" not in str(error)


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", content)
    return out.getvalue()


LONG = "w" * 30_000
PAST_A_LIMIT = {
    "gzip": (lambda: gzip.compress(bytes(2**20)) * 5_000, "unpacked"),
    "zip": (lambda: zipped(bytes(2**21)), "unpacked"),
    "shared strings": (lambda: workbook(a={(row, 0): LONG for row in range(99)}), "unpacked"),
    "far cell": (lambda: workbook(a={(0, 0): "x", (1_000_000, 16_000): 1}), "spans more than"),
    "parquet codes": (lambda: parquet(pa.table({"x": [LONG] * 99})), "unpacked"),
    "parquet lists": (lambda: parquet(pa.table({"x": [[LONG] * 99]})), "unpacked"),
    "parquet rows": (lambda: parquet(pa.table({"x": pa.nulls(10**6, pa.int8())})), "rows"),
    "columns": (lambda: "x," * 100_000 + "label\n", "60,000 columns"),
    "rows": (lambda: "x,label\n" + "1,a\n" * 200_000, "100,000 rows"),
    "json keys": (lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(2_000)), "cells"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(load, monkeypatch, case):
    for limit, value in {"UNPACKED_BYTES": 2**20, "ROWS": 10**5, "CELLS": 10**6}.items():
        monkeypatch.setattr(_limits, limit, value)
    make, message = PAST_A_LIMIT[case]
    with pytest.raises(InputError, match=f"{message}.*which is the limit"):
        load(make())
