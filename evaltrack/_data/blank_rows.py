"""Rows in which a model has nothing to read, so that its answer would be a blind guess."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Kind
from evaltrack._data.profile import Profile

_SELDOM = 0.02


def is_mostly_text(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> bool:
    """Whether a row has more words than other cells: a message, but not a passenger's name."""
    texts = [table[name].dropna()[:1000] for name, kind in kinds.items() if kind == "text"]
    words = sum(each.str.count(r"\S+").mean() for each in texts if len(each))
    return not kinds or words > len(kinds) - len(texts)


def featureless(table: Any) -> np.ndarray:
    if not isinstance(table, pd.DataFrame) or not table.iloc[:, :1].isna().any(axis=None):
        return np.zeros(table.shape[0], bool)
    return np.asarray(table.isna().all(axis=1))


def unreadable_rows(
    table: pd.DataFrame, kinds: Mapping[str, Kind], profile: Profile | None, had_empty: bool
) -> np.ndarray:
    """A gap is an answer like another where the model has learnt from such gaps."""
    texts = [name for name, kind in kinds.items() if kind == "text"]
    found = featureless(table) & bool(texts or not had_empty)
    if texts and profile and is_mostly_text(table, kinds):
        had_texts = min(profile.columns[name].gaps for name in texts) <= _SELDOM * profile.rows
        found |= had_texts & featureless(table[texts])
    return found
