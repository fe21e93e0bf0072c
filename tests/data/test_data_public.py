import numpy as np
import pandas as pd
import pytest

from evaltrack._data.checks import check_dataset
from evaltrack._data.load import load_dataset
from evaltrack._errors import InputError
from evaltrack._options.reading import DataOptions

COPIES, ID = "duplicate-rows", "id-column"


@pytest.fixture
def public(public_data):
    def public(name, target, **options):
        return load_dataset(str(public_data / name), None, DataOptions(target=target, **options))

    return public


@pytest.mark.parametrize(
    ("name", "target", "rows", "classes", "warnings"),
    [
        ("text/SMSSpamCollection", "1", 5574, 2, [COPIES]),
        ("text/spam.csv", "v1", 5572, 2, [COPIES]),
        ("text/USCongress.csv", "major", 4449, 20, [COPIES, ID]),
        ("pos/ewt-test.csv", "tag", 25094, 17, []),
        ("tabular/oil-spill.csv", "50", 937, 2, []),
        ("tabular/telco-churn.csv", "Churn", 7043, 2, [ID]),
        ("tabular/bank.csv", "y", 4521, 2, []),
        ("tabular/winequality-red.csv", "quality", 1599, 6, [COPIES]),
        ("tabular/titanic-train.csv", "Survived", 891, 2, [ID]),
        ("tabular/house-prices.csv", "SalePrice", 1460, 0, [ID]),
        ("tabular/Folds5x2_pp.xlsx", "PE", 9568, 0, []),
        ("arff/weather.nominal.arff", "play", 14, 2, []),
        ("arff/iris.arff", "class", 150, 3, []),
        ("arff/vote.arff", "Class", 435, 2, []),
        ("arff/credit-g.arff", "class", 1000, 2, []),
        ("arff/soybean.arff", "class", 683, 19, []),
        ("arff/cpu.arff", "class", 209, 0, [COPIES]),
        ("arff/labor.arff", "class", 57, 2, []),
        ("arff/ReutersCorn-test.arff", "class-att", 604, 2, []),
    ],
)
def test_real_files(public, name, target, rows, classes, warnings):
    data = public(name, target, no_header=target.isdigit())
    assert (len(data), len(data.rows.labels), data.notices) == (rows, classes, ())
    fold = np.random.default_rng(0).permutation(rows) % 5
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    assert [notice.code for notice in check_dataset(data, fold == 0, splits)] == warnings


@pytest.mark.parametrize(("name", "target"), [("USCongress", "major"), ("NYTimes", "Topic.Code")])
def test_gzip_and_semicolons_change_nothing(public, name, target):
    packed, plain = (public(f"text/{name}{end}", target) for end in (".csv.gz", ".csv"))
    assert (packed.name, packed.fingerprint) == (name, plain.fingerprint)


@pytest.mark.parametrize(
    ("name", "target"), [("telco-churn.csv", "Churn"), ("titanic-train.csv", "Survived")]
)
def test_pandas_reads_the_same_values(public, public_data, name, target):
    frame = pd.read_csv(public_data / "tabular" / name)
    data = load_dataset(frame.drop(columns=target), frame[target], DataOptions())
    assert data.fingerprint == public(f"tabular/{name}", target).fingerprint


def test_adult(public, public_data):
    options = {"no_header": True, "test_data": str(public_data / "tabular/adult.test")}
    with pytest.raises(InputError, match=r"full stop.*--merge-labels"):
        public("tabular/adult.data", "15", **options)
    data = public("tabular/adult.data", "15", merge_labels=True, **options)
    assert (len(data), data.test_rows) == (32561 + 16281, 16281)
    assert data.rows.labels == ("<=50K", ">50K")


@pytest.mark.parametrize("name", ["tabular/oil-spill.csv", "text/SMSSpamCollection"])
def test_a_forgotten_no_header(public, name):
    with pytest.raises(InputError, match="looks like data"):
        public(name, "1")


def test_awkward_cells(public):
    charges = public("tabular/telco-churn.csv", "Churn").table["TotalCharges"]
    assert (charges.dtype, charges.isna().sum()) == (np.float64, 11)
    words = public("pos/ewt-test.csv", "tag").table["word"]
    assert "None" in set(words)
    assert words.notna().all()
    assert "£100,000" in "".join(public("text/spam.csv", "v1").table["v2"])
