import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from evaltrack._data.dataset import describe
from evaltrack._data.labels import match_label
from evaltrack._data.load import load_dataset
from evaltrack._errors import InputError
from evaltrack._options.reading import DataOptions

VISITS = """Row Id,site,day,size,label
a1,north,2020-01-03,1,yes
a2,south,2020-01-01,2,no
a3,north,2020-01-02,,
a4,north,2020-01-03,4,no
"""


def labelled(labels, feature="0.5"):
    return "x,label\n" + "".join(f"{feature},{label}\n" for label in labels)


def from_python(data, y=None, **options):
    return load_dataset(data, y, DataOptions(**options))


def test_roles_and_rows_with_no_target(load):
    data = load(VISITS, id="row_id", group="SITE", time="day", baseline_by="size")
    assert data.rows.numbers.tolist() == [0, 1, 3]
    assert data.rows.ids.tolist() == ["a1", "a2", "a4"]
    assert (data.rows.groups.tolist(), data.rows.times.tolist()) == ([0, 1, 0], [1, 0, 1])
    assert data.keys.tolist() == [0, 1, 2]
    pd.testing.assert_frame_equal(data.table, pd.DataFrame({"size": [1, 2, 4]}))
    (notice,) = data.notices
    assert notice.code == "missing-target"
    assert notice.message.startswith("1 row has no target")
    assert "evaltrack predict RUN DATA --output FILE" in notice.message


def test_named_features_keep_the_order_of_the_data(load):
    assert list(load(VISITS, group="site", feature=("size", "site")).kinds) == ["site", "size"]


def test_describe(load):
    assert describe(load(VISITS, "visits.csv.gz", id="row id")) == [
        "Read visits: 3 rows, 3 features.",
        "  number (1): size",
        "  category (1): site",
        "  date (1): day",
        "  id: Row Id",
        "Target label: classification, 2 classes: no (2), yes (1).",
    ]


@pytest.mark.parametrize(
    ("written", "labels", "native"),
    [
        (["10", "9", "1.0", "1"], ("1", "9", "10"), [1, 9, 10]),
        (["-1", "+1", "NA"], ("-1", "1"), [-1, 1]),
        (["NA", "None", "null", "007", "7"], ("007", "7", "NA", "None", "null"), None),
        (["TRUE", "FALSE"], ("False", "True"), ["FALSE", "TRUE"]),
        (["true", "false", "half"], ("false", "half", "true"), None),
        (["A+", "A-", "A"], ("A", "A+", "A-"), None),
    ],
)
def test_labels(load, written, labels, native):
    data = load(labelled(written * 2), not_missing=labels)
    assert data.rows.labels == labels
    assert data.rows.native_labels.tolist() == (native or list(labels))
    assert "similar-labels" not in [notice.code for notice in data.notices]


def test_codes_that_are_one_number_stay_apart(load):
    content = labelled(["1.1", "1.10", "1.2"] * 2)
    assert load(content, task="classification").rows.labels == ("1.1", "1.10", "1.2")
    assert load("g,x,label\n1.1,0,a\n1.10,0,b\n", group="g").rows.groups.tolist() == [0, 1]


def test_similar_labels(load):
    content = labelled(["yes", "Yes.", "yes", "no"])
    (notice,) = load(content).notices
    assert notice.code == "similar-labels"
    assert "'yes', 'Yes.'" in notice.message
    merged = load(content, merge_labels=True)
    assert (merged.rows.labels, merged.notices) == (("no", "yes"), ())
    assert merged.rows.y_true.tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (list(range(50)) * 2, "classification"),
        (list(range(51)) * 2, "regression"),
        ([0.5, 1, 1], "regression"),
    ],
)
def test_inferred_task(load, labels, task):
    assert load(labelled(labels)).rows.task == task


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (labelled(list(range(51)) * 5), {}, "codes or amounts"),
        (labelled(list(range(51)) * 2, "a b c d e f g h"), {}, "codes or amounts"),
        (labelled(range(100)), {}, "identifier"),
        (labelled(f"k{n}" for n in range(100)), {}, "identifier"),
        (labelled([f"k{n}" for n in range(1001)] * 2), {}, "the limit is 1,000"),
        (labelled("aaa"), {}, "only one class, 'a'"),
        (labelled([0.5, 0.5]), {}, "0.5 in every row"),
        (labelled([0.5, "inf", 2]), {}, "infinite in data row 2"),
        (labelled([0.5, 1e308]), {}, "too large"),
        (labelled(["", ""]), {}, "empty in every row"),
        (labelled([1.5, 2.5, 3.5, "ten"]), {}, "'ten' in data row 4"),
        (labelled("ab"), {"task": "regression"}, "should hold numbers"),
        (labelled("ab"), {"drop": ("x",)}, "No column is left"),
        (VISITS, {"target": None}, "--target"),
        (VISITS, {"feature": ("label",)}, "cannot be a --feature"),
        (VISITS, {"feature": ("size",), "id": "size"}, "cannot be a --feature"),
        (VISITS, {"baseline_by": "label"}, "both --target and --baseline-by"),
        (VISITS, {"id": "site"}, "repeats 'north'"),
        (VISITS, {"time": "site"}, "should hold dates"),
        (VISITS.replace("south", ""), {"group": "site"}, "first in data row 2"),
        (VISITS, {"test": "size,label\n1,no\n"}, "no column 'Row Id' in test.csv"),
        (labelled("ab"), {"test": "x\n1\n"}, "no target 'label' in test.csv"),
        (labelled("ab"), {"test": labelled("ab", "big")}, "should hold numbers"),
        (labelled("ab"), {"test": labelled("aB")}, "--merge-labels"),
        (labelled("0101"), {"test": labelled("ab")}, "none of the data's"),
    ],
)
def test_unusable_data_is_explained(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


def test_test_data_follows_the_data(load):
    data = load(
        "id,code,size,label\n1,7,1.5,0\n2,x,2,1\n3,y,3,\n",
        test="LABEL;Size;extra;Code;id\n1.0;2,5;q;7.0;t1\n2;3;q;8;t2\n",
        id="id",
    )
    assert data.table.to_dict("list") == {"code": ["7", "x", "7", "8"], "size": [1.5, 2, 2.5, 3]}
    assert (data.rows.numbers.tolist(), data.test_rows) == ([0, 1, 3, 4], 2)
    assert data.rows.y_true.tolist() == [0, 1, 1, 2]
    assert data.rows.ids.tolist() == ["1", "2", "t1", "t2"]
    assert [notice.code for notice in data.notices] == ["missing-target", "unseen-labels"]


def test_a_callers_frame_is_given_back_untouched():
    frame = pd.DataFrame(
        {0: np.float32([1, 2, np.inf]), "c": pd.Categorical([3, 4, 3]), "y": ["1", None, "0"]},
        index=[7, 7, 5],
    )
    before = frame.copy()
    data = from_python(frame, target="y", group=np.array(["g", "h", "i"]))
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(data.features, before.iloc[[0, 2], :2])
    assert data.kinds == {"0": "number", "c": "category"}
    assert data.rows.native_labels.tolist() == ["0", "1"]
    assert data.rows.groups.tolist() == [0, 1]


def test_a_typed_frame_is_not_held_twice():
    frame = pd.DataFrame({"x": [0.5, 1.5]})
    data = from_python(frame, [True, False])
    assert data.table is data.features is frame
    assert data.rows.native_labels.dtype == bool


def test_arrays_and_texts():
    matrix = np.arange(6, dtype=np.float32).reshape(3, 2)
    data = from_python(matrix, [1, np.nan, 0], test_data=(matrix[:1], [1]), drop=("1",))
    np.testing.assert_array_equal(data.features, np.float32([[1], [5], [1]]), strict=True)
    texts = from_python([" a", "b", "c"], ["x", None, "y"], test_data=(["d"], ["x"]))
    assert (texts.features, texts.kinds) == ([" a", "c", "d"], {"text": "text"})


def test_a_sparse_matrix_stays_sparse():
    matrix = scipy.sparse.eye(3, 10**6, format="coo")
    data = from_python(matrix, ["a", None, "b"], test_data=(matrix, list("aba")))
    assert scipy.sparse.issparse(data.table)
    assert (data.features.shape, data.test_rows, data.kinds) == ((5, 10**6), 3, {})
    same = [from_python(each, list("aba")).fingerprint for each in (matrix, matrix.tocsc())]
    assert same[0] == same[1] != from_python(matrix * 2, list("aba")).fingerprint


@pytest.mark.parametrize(
    ("data", "y", "message"),
    [
        (np.ones((3, 2)), [0, 1], "each of the 3 rows"),
        (np.ones((2, 2)), np.eye(2), r"shape is \(2, 2\)"),
        (np.float64(3), [0], "not float64"),
        ({"x": [1, 2]}, [0, 1], "not dict"),
        ([lambda: 0, lambda: 1], [0, 1], "cannot be pickled"),
        ([], [], "no rows"),
        ("sklearn:irs", None, "Did you mean 'iris'"),
    ],
)
def test_bad_python_input_is_explained(data, y, message):
    with pytest.raises(InputError, match=message):
        from_python(data, y)


@pytest.mark.parametrize(
    ("given", "labels", "position"),
    [
        (1.0, ["0", "1"], 1),
        (" 1.0 ", ["0", "1"], 1),
        (np.int64(7), ["007", "x"], None),
        ("007", ["7", "8"], None),
        (True, ["FALSE", "TRUE"], 1),
        (True, ["true", "TRUE"], None),
        (True, ["0", "1"], None),
        ("1.10", ["1.1", "1.10"], 1),
        ("Yes", ["no", "yes"], None),
    ],
)
def test_match_label(given, labels, position):
    assert match_label(given, labels) == position


@pytest.mark.slow
def test_reading_a_csv_imports_no_other_formats_library(write):
    code = f"""
import sys
from evaltrack._data.load import DataOptions, load_dataset
load_dataset({write(VISITS)!r}, None, DataOptions(target="label"))
assert not {{"sklearn", "mlflow", "arff", "python_calamine"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
