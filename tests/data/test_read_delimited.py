import csv
import gzip
import io
import unicodedata

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaltrack._data.dataset import describe
from evaltrack._data.decode import decode
from evaltrack._data.side_tables import read_table
from evaltrack._errors import InputError
from evaltrack._options.reading import ReadOptions

CLEAN = """Full Name,amount,when,flag,label
Zoë – née B,1234.5,2020-03-04,True,1
"Smith, J",2.25,2020-03-25,False,0
NA,,2021-01-02,True,1
007,-7,,False,0
"""
EUROPEAN = """Full Name;amount;when;flag;label
Zoë – née B;1.234,5;04.03.2020;TRUE;1,0
Smith, J;2,25;25.03.2020;FALSE;0,0
NA;#N/A;02.01.2021;TRUE;1,0
007;-7;;FALSE;0,0
"""
TYPED = """ FULL_NAME , Amount , When , flag , Label
 Zoë – née B , "1,234.50", 3/4/2020 , true , 1.0
 "Smith, J" , 2.25 , 3/25/2020 , false , 0.0
 NA , ? , 1/2/2021 , true , 1.0
 007 , −7 , NA , false , 0.0
"""
shared_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def rewritten(reverse=False, **dialect):
    out = io.StringIO()
    rows = csv.reader(io.StringIO(CLEAN))
    csv.writer(out, **dialect).writerows(row[::-1] if reverse else row for row in rows)
    return out.getvalue()


SAME = {
    "semicolons": rewritten(delimiter=";"),
    "tabs": rewritten(delimiter="\t"),
    "pipes": rewritten(delimiter="|"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "column order": rewritten(reverse=True),
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": rewritten(delimiter="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "split accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace("h, J", "h,\xa0J"),
    "gzip": gzip.compress(CLEAN.encode()),
    "empty rows": CLEAN.replace("\nNA", "\n\n  \n,,,,\nNA") + ",,,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "title": "Survey of 2020\n\n" + CLEAN,
    "padded title": "Survey,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-01-01\nBy,me\n" + CLEAN,
    "stated separator": "sep=;\n" + rewritten(delimiter=";"),
    "European": EUROPEAN,
    "typed by hand": TYPED,
}


def test_clean_file(load):
    data = load(CLEAN)
    assert data.kinds == {
        "Full Name": "category",
        "amount": "number",
        "when": "date",
        "flag": "category",
    }
    assert data.table["Full Name"].tolist() == ["Zoë – née B", "Smith, J", "NA", "007"]
    assert data.table["amount"].fillna(99).tolist() == [1234.5, 2.25, 99, -7]
    assert data.table["when"][1] == pd.Timestamp("2020-03-25")
    assert data.rows.y_true.tolist() == [1, 0, 1, 0]
    assert data.features is data.table


@pytest.mark.parametrize("form", SAME)
def test_a_resaved_file_is_the_same_data(load, form):
    clean, other = load(CLEAN), load(SAME[form], name="export")
    assert other.column_hashes == clean.column_hashes
    assert other.fingerprint == clean.fingerprint
    assert other.rows.labels == ("0", "1")
    assert sorted(other.kinds.values()) == sorted(clean.kinds.values())


def test_fingerprints_never_change(load):
    data = load(CLEAN)
    assert data.column_hashes == {
        "amount": "bbdd4330c15cde54cd83934526dc62a8",
        "flag": "7d06b8602108f4959207c8a9b1c1df0b",
        "fullname": "18815e8fcf91741d196c93c03b9994cb",
        "label": "7d9d86ffd164bd1dd3bf42937bcb0f21",
        "when": "1de24060616bc61178c6920e4c0a3853",
    }
    assert data.fingerprint == "9182ed4a3ede50b7d044128f1313619c"


@pytest.mark.parametrize(
    "change", [("2.25", "2.26"), ("007", "7"), ("NA", ""), ("03-25", "03-26"), ("amount", "sum")]
)
def test_any_change_to_an_unused_column_changes_the_fingerprint(load, change):
    changed = load(CLEAN.replace(*change), feature=("flag",))
    assert changed.fingerprint != load(CLEAN, feature=("flag",)).fingerprint


def test_options_do_not_change_the_fingerprint(load):
    options = {"target": "flag", "text": ("label", "full name"), "drop": ("when",)}
    assert load(CLEAN, **options).fingerprint == load(CLEAN).fingerprint


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_decode(encoding):
    assert decode("£5 – café".encode(encoding)) == "£5 – café"


def test_decoding_nothing_logs_nothing(caplog):
    assert decode(b"") == decode(b"\xef\xbb\xbf") == ""
    assert not caplog.records


@pytest.mark.parametrize("second", ['closed"', "plain", '"again" too'])
def test_stray_quotes_in_tab_separated_text_lose_no_row(load, second):
    data = load(f'label\ttext\na\t"open\nb\tmiddle\na\t{second}\nb\tlast\n')
    assert data.table["text"].tolist() == ['"open', "middle", second, "last"]


def test_stray_quotes_that_pair_up_between_commas_are_reported(load):
    data = load('label,text\na,"open\nb,middle\na,closed"\nb,last\n')
    assert "stray quote" in data.notes[0]


def test_line_breaks_inside_quotes_stay(load):
    data = load('text,label\r\n"one\r\n\r\ntwo",a\r\nthree,b\r\n')
    assert data.table["text"].tolist() == ["one\n\ntwo", "three"]
    assert data.notes == ()


def test_short_rows_are_kept_and_reported(load):
    data = load("label,x,y\na,1,2\nb,3\na,5,6\n")
    assert data.table["y"].fillna(0).tolist() == [2, 0, 6]
    assert "line 3" in data.notes[0]


def test_r_row_names_and_spaces(load):
    rows = "".join(f'"{row}" {row}.5 "{"ab"[row % 2]}"\n' for row in range(1, 21))
    data = load('"x" "label"\n' + rows)
    assert data.table.iloc[2].to_dict() == {"Unnamed: 0": 3, "x": 3.5}


def test_repeated_and_nearly_repeated_names(load):
    data = load("x,X,x,label\n1,2,3,a\n4,5,6,b\n")
    assert data.table.iloc[0].to_dict() == {"x": 1, "X": 2, "x.1": 3}
    assert len(data.column_hashes) == 4


def test_numbers_as_column_names(load):
    content = "400,410,1\n" + "0.5,0.25,0\n0.75,0.5,1\n" * 3
    with pytest.raises(InputError, match=r"looks like data.*--no-header.*--header-row 1"):
        load(content, target="1")
    assert len(load(content, target="1", header_row=1)) == 6
    assert len(load(content, target="3", no_header=True)) == 7
    assert len(load(content.replace(",1\n", ",label\n", 1))) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("x,label\n\n", "no rows of data"),
        ("x,label\n1,a\n2,b\n3,4,a\n", "Line 4 of data.csv has 3 cells"),
        ('x,label\n"1,2",a\n"open,b\n3,a\n', "quote .* on line 3"),
        ("x,label\n1,a\n2,b\nx,label\n3,a\n", "row 3 of data.csv repeats the header"),
        ("who,x,label\nA,1,0\nB,2,1\nTotal,3,1\n", "'Total', looks like a summary"),
        ("x,lable\n1,a\n2,b\n", "Did you mean 'lable'"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or incomplete gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "is not a table"),
    ],
)
def test_a_broken_file_is_explained(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


words = st.text("ab é\"',;|\t\n", max_size=8).map(lambda text: f"w{text}w")


@shared_folder
@given(
    rows=st.lists(st.tuples(words, st.floats(-1e9, 1e9)), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_wrote_is_read_back(write, rows, delimiter, quoting, encoding):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, quoting=quoting).writerows([("word", "x"), *rows])
    table = read_table(write(out.getvalue().encode(encoding)), ReadOptions(decimal="point"))
    assert list(table.frame.itertuples(index=False, name=None)) == rows


@shared_folder
@given(body=st.text('ab01.,;"\t\n\r -/%é\0', max_size=40), no_header=st.booleans())
def test_any_text_is_read_or_explained(load, body, no_header):
    try:
        lines = describe(load("1,x\n" + body, target="1", no_header=no_header))
    except InputError as error:
        lines = [str(error)]
    assert not any("\n" in line for line in lines)
