import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from evaltrack import InputError
from evaltrack._data import columns
from evaltrack._data.cells import Cells
from evaltrack._data.dataset import Spelling
from evaltrack._data.load import load_dataset
from evaltrack._metrics.losses import ERROR_RATE
from evaltrack._metrics.scoring import Scoring
from evaltrack._models import features
from evaltrack._models.encoding import Encoded
from evaltrack._models.model import build_models
from evaltrack._options.reading import DataOptions


def names(specs, rows=60, width=2, classes=2):
    X = pd.DataFrame(np.random.default_rng(0).random((rows, width)))
    data = load_dataset(X, np.arange(rows) % classes, DataOptions(task="classification"))
    return [m.name for m in build_models(specs, data, Scoring.of(data.rows, ERROR_RATE), 0)]


@pytest.mark.parametrize(
    ("shape", "models", "left_out"),
    [
        ({"rows": 3000, "classes": 100}, ["random-forest", "boosting"], []),
        ({"rows": 600, "classes": 150}, ["random-forest"], ["boosting"]),
        ({"rows": 3000, "classes": 500}, ["knn"], ["random-forest", "boosting"]),
        ({"rows": 20, "width": 1001}, ["random-forest"], ["boosting"]),
    ],
)
def test_defaults_suit_the_shape_and_say_what_they_leave_out(shape, models, left_out, capsys):
    assert names([], **shape) == ["logistic", *models]
    notes = capsys.readouterr().err.splitlines()
    assert [note.rpartition("--model default --model ")[2] for note in notes] == left_out


def test_default_stands_for_the_default_models():
    assert names(["default", "tree"]) == [*names([]), "tree"]
    assert names(["default", "logistic=logistic(C=3)"]) == ["random-forest", "boosting", "logistic"]
    with pytest.raises(InputError, match="takes no name or arguments"):
        names(["default(C=1)"])


@pytest.mark.parametrize(("style", "values"), [("counts", 3), ("dense", 3), ("dense", 150)])
def test_many_categories_at_once_give_scikit_learns_matrix(style, values, monkeypatch):
    rng = np.random.default_rng(0)
    hashes = np.append([-(2**31), 2**31 - 1], rng.integers(-(2**31), 2**31, values))
    X = Encoded(np.empty((300, 0)), rng.choice(hashes, (300, 4)))
    X.categories[-5:, 1] = 7  # unseen in training
    monkeypatch.setattr(features.Features, "_most_categories", lambda *_: 20)
    matrices = []
    for many in (0, 100):
        monkeypatch.setattr(features, "_MANY_COLUMNS", many)
        matrix = features.Features(style).fit(X[np.arange(200)]).transform(X)
        matrices.append(matrix.toarray() if sparse.issparse(matrix) else matrix)
    assert np.array_equal(*matrices)


CELLS = ["low", "A/T", "so so", " a", "", None, "NA", "?", "inf", "TRUE", "1", "1.0", "May 2020"]
CELLS += ["e5", "nan", "x1999", "a\rb", "e\u0301", "one two three", "May", "\u212a", "a\xa0b"]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), min_size=5, max_size=5))
def test_the_short_cut_for_labels_changes_no_column(tables):
    def read(cells):
        column = pa.chunked_array([cells * 2], pa.string())
        found = columns.ColumnReader(Cells("data", {"a": column}), Spelling()).infer("a")
        return (
            found.kind,
            found.arrow().type,
            found.arrow().to_pylist(),
            found.note,
            found.ambiguity,
        )

    quickly = [read(cells) for cells in tables]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_are_plain_labels", lambda _: False)
        assert [read(cells) for cells in tables] == quickly
