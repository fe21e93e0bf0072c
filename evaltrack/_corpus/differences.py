"""Whether two groups of a corpus differ in a class's share.

The interval joins the groups' own, by Zou and Donner's (2008) method. It also counts the luck of
which rows are in each group, or any two would differ once the model is good enough.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from evaltrack._corpus.estimators import TAIL
from evaltrack._corpus.shares import Shares
from evaltrack._metrics.estimate import wilson
from evaltrack.stats._best import holm

COLUMNS = ("a", "b", "label", "difference", "low", "high", "p", "p_holm")
MOST_PAIRED = 25  # values; past this, each is set against the next only


def differences(groups: Mapping[str, Shares], labels: Sequence[str]) -> pd.DataFrame:
    """A line for each pair of groups and each class: the share in `a`, less that in `b`."""
    places = range(len(groups))
    pairs = (
        itertools.combinations(places, 2)
        if len(groups) <= MOST_PAIRED
        else itertools.pairwise(places)
    )
    a, b = np.array(list(pairs), int).reshape(-1, 2).T
    value, below, above = np.array([_with_luck(each) for each in groups.values()]).swapaxes(0, 1)
    difference = value[a] - value[b]
    down, up = np.hypot(below[a], above[b]), np.hypot(above[a], below[b])
    towards_zero = np.where(difference > 0, down, up)
    p = 2 * stats.norm.sf(stats.norm.isf(TAIL) * np.abs(difference) / towards_zero)
    # Of two classes, the second's test is the first's.
    tests = 1 if len(labels) == 2 else len(labels)
    p_holm = np.broadcast_to(holm(p[:, :tests].ravel()).reshape(-1, tests), p.shape)
    names, count = np.array(list(groups), object), len(labels)
    numbers = difference, (difference - down).clip(-1), (difference + up).clip(max=1), p, p_holm
    which = (
        names[a].repeat(count),
        names[b].repeat(count),
        np.tile(np.array(labels, object), len(a)),
    )
    return pd.DataFrame(dict(zip(COLUMNS, (*which, *map(np.ravel, numbers)), strict=True)))


def _with_luck(shares: Shares) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shares, and how far their intervals reach below and above."""
    value, low, high = shares.estimate
    least, most = wilson(value * shares.rows, shares.rows)
    return value, np.hypot(value - low, value - least), np.hypot(high - value, most - value)
