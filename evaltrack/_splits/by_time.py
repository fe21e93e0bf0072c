"""Cuts in time. Rows of one period always stay together."""

import numpy as np


def periods(times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Each row's period: its time, or with groups the shortest span that no group straddles."""
    if groups is None:
        return times
    group_end = np.zeros(groups.max() + 1, times.dtype)
    np.maximum.at(group_end, groups, times)
    reach = np.arange(times.max() + 1)
    np.maximum.at(reach, times, group_end[groups])
    ends_a_period = np.maximum.accumulate(reach) == np.arange(len(reach))
    return (np.cumsum(ends_a_period) - ends_a_period)[times]


def latest(row_periods: np.ndarray, size: int) -> np.ndarray:
    """A mask of the latest periods, with as near to `size` rows as they allow."""
    distinct, counts = np.unique(row_periods, return_counts=True)
    if len(distinct) < 2:
        return np.ones(len(row_periods), bool)
    later = len(row_periods) - np.cumsum(counts)[:-1]
    return row_periods > distinct[np.argmin(np.abs(later - size))]


def blocks(row_periods: np.ndarray, count: int) -> np.ndarray:
    """Each row's block, of `count` successive ones that are as even as the periods allow."""
    _, period_of_row, counts = np.unique(row_periods, return_inverse=True, return_counts=True)
    rows_before = np.concatenate([[0], np.cumsum(counts)])
    starts = [0]
    for left in range(count, 1, -1):
        done = rows_before[starts[-1]]
        ideal = done + (len(row_periods) - done) / left
        possible = rows_before[starts[-1] + 1 : len(counts) - left + 2]
        starts.append(starts[-1] + 1 + int(np.argmin(np.abs(possible - ideal))))
    return np.searchsorted(starts, period_of_row, side="right") - 1
