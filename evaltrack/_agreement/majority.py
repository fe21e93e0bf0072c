"""The sheet of `agreement`: each row with the code that most people gave it.

`--output` writes each row with its other columns and these:

| Column | Holds |
|---|---|
| The `--target`, or `majority` | The code that most people gave; empty if nobody did |
| `tie`, `disputed` | Whether several codes had the most votes; whether anyone disagreed |
| `codes`, `system:NAME` | Who gave what. `run` takes none of these four as a feature. |

Of a long table, the sheet keeps the columns that are the same on all the lines of a row.

When the table is read:

- Codes that differ only in case or punctuation are refused, unless you give `--merge-labels`. So is
  a mark such as `?` or −99, until `--missing` or `--not-missing` says what it is.
- Several labels in a cell, or two codes from one coder for one row, are refused.
- In a wide table, a column that has the coders' values is taken for a coder. The summary's first
  line names them.
"""

import numpy as np
import pandas as pd

from evaltrack._agreement.codings import Codings
from evaltrack._data.labels import plain_labels
from evaltrack._data.sheets import MAJORITY_COLUMNS, SYSTEM
from evaltrack._errors import InputError, examples


def majorities(codings: Codings) -> pd.DataFrame:
    """For each coded row, by its position: `code`, `tie` and `disputed`.

    A tie is settled by lot. Left empty, the hardest rows would be missing from every later score.
    """
    cells = codings.counts.tocoo()
    votes = pd.DataFrame({"row": cells.row, "code": cells.col, "votes": cells.data})
    most = votes[votes["votes"] == votes.groupby("row")["votes"].transform("max")]
    keys = most[["code"]].assign(id=codings.ids.astype(str).to_numpy()[most["row"]])
    lots = pd.util.hash_pandas_object(keys, index=False)  # so that the rows' order changes none
    drawn = most.loc[lots.sort_values().index].groupby("row")["code"]
    disputed = votes.groupby("row").size() > 1
    return pd.DataFrame({"code": drawn.first(), "tie": drawn.size() > 1, "disputed": disputed})


def majority_sheet(codings: Codings) -> pd.DataFrame:
    found, labels = majorities(codings), codings.codebook.labels
    names, words = np.array(codings.coders, object), np.array(labels, object)
    lines = pd.Series(names[codings.coder] + ": " + words[codings.code] + "; ", dtype=object)
    codes = lines.groupby(codings.row).sum().str[:-2]
    marks = found["tie"].astype(object), found["disputed"].astype(object), codes
    added = {
        codings.target: pd.Series(plain_labels(labels)[found["code"]], found.index, dtype=object),
        **dict(zip(MAJORITY_COLUMNS, marks, strict=True)),
        **{SYSTEM + name: own for name, own in codings.said.items()},
    }
    if taken := [name for name in MAJORITY_COLUMNS if name in (*codings.about, codings.target)]:
        raise InputError(f"The sheet needs the name {examples(taken)}. Rename that column.")
    about = codings.about.drop(columns=list(added), errors="ignore")
    return about.join(pd.DataFrame(added, about.index))
