"""Give the rows their order in time, and the gap after which each label is known.

`--gap` leaves rows out before every test set: each fold, each inner fold, the validation rows, and
the held-out set or test file. A row trains only if it lies more than the gap before the first row
tested.

A duration such as `30d` needs a time column of dates, which may be written as 20240131 or 202401.
The other units are `s`, `min`, `h`, `w`, `mo` and `y`. A plain number is in the time column's own
units: days for dates, and rows for a splitter with no time column.

A splitter's own gap, as in `TimeSeriesSplit(5, gap=20)`, holds everywhere in the same way: the
least that its splits keep, both in rows and in time. The rows in the gap before the held-out set
are neither trained on nor tested; `--train-on all` uses them. A search or a calibration inside your
own estimator keeps its own folds.
"""

import contextlib
import copy
import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._options.study import SplitOptions
from evaltrack._options.values import DURATIONS
from evaltrack._splits.designs import Custom, own_cuts

_Cuts = list[tuple[np.ndarray, np.ndarray]]


def with_time(dataset: Dataset, options: SplitOptions) -> Dataset:
    """Splits that only ever move forward are in time order, and their gap is the study's."""
    rows = dataset.rows
    cuts = _forward_cuts(dataset, options) if Custom().is_asked_for(options, rows) else []
    times = rows.times
    if cuts and times is None:
        if any(train.max() > test.min() for train, test in cuts):
            if options.held_out == 0 or dataset.test_rows:
                return _with_gap(dataset, options.gap)
            raise InputError(
                "These splits move forward through the rows, but not in their order, so a random "
                "held-out set would lie among them. Give `time`, or held_out=0."
            )
        times = np.arange(len(rows))
        note("The splits move forward through the rows, so their order is taken as that of time.")
        dataset = dataclasses.replace(dataset, clock=rows.numbers)
    ready = _own_gap(cuts, times, dataset.clock) if cuts and times is not None else None
    rows = dataclasses.replace(rows, times=times, ready=ready)
    return _with_gap(dataclasses.replace(dataset, rows=rows), options.gap)


def _forward_cuts(dataset: Dataset, options: SplitOptions) -> _Cuts:
    """The caller's splits of all the rows, if no two train on each other's test rows."""
    cuts: _Cuts = []
    everything = np.arange(len(dataset) - dataset.test_rows)
    # Its faults are reported once it splits for real. A copy leaves its generator as it is.
    with contextlib.suppress(ValueError, TypeError, IndexError):
        for train, test in own_cuts(copy.deepcopy(options.folds), dataset, everything):
            is_mutual = (
                cuts and np.isin(test, cuts[0][0]).any() and np.isin(cuts[0][1], train).any()
            )
            if is_mutual or not (len(train) and len(test)):
                return []
            cuts.append((train, test))
    if len(cuts) == 1:  # it may only be a validation set that was put after the training set
        (train, test), in_time = cuts[0], dataset.rows.times is not None
        is_forward = train.max() < test.min() and _is_serial(dataset.rows.y_true[np.sort(train)])
        return cuts if in_time or is_forward else []
    if all(train.max() < test.min() for train, test in cuts):
        return cuts
    # Small random splits may miss each other by chance, but they do not train on whole test sets.
    tested = [test for _, test in cuts[:2]]
    is_nested = any(np.isin(tested[n], cuts[1 - n][0]).all() for n in (0, 1))
    return cuts if is_nested and min(map(len, tested)) > 1 else []


def _is_serial(targets: np.ndarray) -> bool:
    """Whether neighbouring rows have alike targets, by over four standard errors."""
    centred = targets - targets.mean()
    return bool(centred[1:] @ centred[:-1] > 4 * (centred @ centred) / np.sqrt(len(targets)))


def _own_gap(cuts: _Cuts, times: np.ndarray, clock: Any) -> np.ndarray | None:
    """The least that the splits keep, both in distinct times and by the clock."""
    steps = min(times[test].min() - times[train].max() for train, test in cuts)
    if steps <= 1:
        return None
    span, distinct = min(clock[b].min() - clock[a].max() for a, b in cuts), np.unique(clock)
    return np.asarray(np.maximum(times + steps, np.searchsorted(distinct, distinct + span)[times]))


def _as_dates(times: np.ndarray) -> np.ndarray:
    """20240131 and 202401 are dates, which cannot be subtracted as numbers."""
    for digits, form in ((8, "%Y%m%d"), (6, "%Y%m")):
        years = times // 10 ** (digits - 4) if times.dtype.kind == "i" else np.zeros(1)
        if years.min() >= 1900 and years.max() < 2200:
            with contextlib.suppress(ValueError):
                return np.asarray(pd.to_datetime(times.astype(str), format=form))
    return times


def _with_gap(dataset: Dataset, gap: str | None) -> Dataset:
    rows, clock = dataset.rows, dataset.clock
    if gap is None:
        return dataset
    if clock is None or rows.times is None:
        raise InputError("--gap is a span of time, so it needs --time.")
    amount, unit = re.split(r"(?<=\d)(?![\d.])", gap)
    if not float(amount):
        return dataset
    distinct = _as_dates(np.unique(clock))
    if distinct.dtype.kind != "M" and unit:
        raise InputError(
            f"--gap {gap} is a duration, but the rows' times are no dates. Give a number in their "
            "units, or a --time column of dates."
        )
    if distinct.dtype.kind == "M":
        due = _later(distinct, float(amount), unit or "d")
    else:
        due = distinct + float(amount) * (1 + 1e-9)  # 0.7 + 0.1 falls short of 0.8
    ready = np.searchsorted(distinct, due, side="right")[rows.times]
    if not unit and (ready == rows.times + 1).all():
        what = "days" if distinct.dtype.kind == "M" else "the units of --time"
        raise InputError(
            f"--gap {gap} counts in {what}, and no two times are that close, so it would leave out "
            "no row. Give a longer one, such as 3mo for dates."
        )
    ready = ready if rows.ready is None else np.maximum(ready, rows.ready)
    return dataclasses.replace(dataset, rows=dataclasses.replace(rows, ready=ready))


def _later(dates: np.ndarray, amount: float, unit: str) -> np.ndarray:
    given = pd.DatetimeIndex(dates)
    try:
        if unit not in ("mo", "y"):
            return np.asarray(given + pd.Timedelta(**{DURATIONS[unit]: amount}), dates.dtype)
        later = given + pd.DateOffset(**{DURATIONS[unit]: int(amount)})
        # A month after 28 February is 31 March, where the dates stand for the ends of months.
        return np.asarray(later + pd.offsets.MonthEnd(0) if given.is_month_end.all() else later)
    except (OverflowError, ValueError):
        raise InputError("--gap is longer than any calendar.") from None
