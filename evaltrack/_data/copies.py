"""What tells copies of a row apart: the columns beside its features, such as a number or a year."""

import numpy as np
import pandas as pd
import pyarrow as pa

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import fold_name
from evaltrack._data.row_keys import unguarded
from evaltrack._data.texts import canonical_text, without_point_zero

_MOST_COLUMNS = 8


def plain_cells(column: pa.ChunkedArray) -> np.ndarray:
    """As text that no trip through a spreadsheet changes."""
    texts = without_point_zero(canonical_text(column)).fill_null("")
    return unguarded(np.asarray(texts.to_numpy(), object))


def other_hashes(dataset: Dataset) -> dict[str, np.ndarray]:
    """By folded name, a hash of each labelled row's cell in the first such columns."""
    short = [
        name for name, column in dataset.unused.items() if column.kind in ("number", "category")
    ]
    return {
        fold_name(name): pd.util.hash_array(
            plain_cells(dataset.unused[name].take(dataset.rows.numbers).arrow())
        )
        for name in short[:_MOST_COLUMNS]
    }
