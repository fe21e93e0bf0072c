"""Cuts in time. Rows of one era always stay together."""

import numpy as np


def eras(times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Each row's era: its time, or with groups the shortest span that no group straddles."""
    if groups is None:
        return times
    group_end = np.zeros(groups.max() + 1, times.dtype)
    np.maximum.at(group_end, groups, times)
    reach = np.arange(times.max() + 1)
    np.maximum.at(reach, times, group_end[groups])
    ends_an_era = np.maximum.accumulate(reach) == np.arange(len(reach))
    return (np.cumsum(ends_an_era) - ends_an_era)[times]


def latest(row_eras: np.ndarray, size: int) -> np.ndarray:
    """A mask of the latest eras, with as near to `size` rows as they allow."""
    distinct, counts = np.unique(row_eras, return_counts=True)
    if len(distinct) < 2:
        return np.ones(len(row_eras), bool)
    later = len(row_eras) - np.cumsum(counts)[:-1]
    return row_eras > distinct[np.argmin(np.abs(later - size))]


def blocks(row_eras: np.ndarray, count: int) -> np.ndarray:
    """Each row's block, of `count` successive ones that are as even as the eras allow."""
    _, era_of_row, counts = np.unique(row_eras, return_inverse=True, return_counts=True)
    rows_before = np.concatenate([[0], np.cumsum(counts)])
    starts = [0]
    for left in range(count, 1, -1):
        done = rows_before[starts[-1]]
        ideal = done + (len(row_eras) - done) / left
        possible = rows_before[starts[-1] + 1 : len(counts) - left + 2]
        starts.append(starts[-1] + 1 + int(np.argmin(np.abs(possible - ideal))))
    return np.searchsorted(starts, era_of_row, side="right") - 1
