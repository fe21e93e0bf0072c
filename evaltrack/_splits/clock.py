"""Give the rows their order in time, and the gap after which each label is known."""

import contextlib
import copy
import dataclasses
import re

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._options.commands import SplitOptions
from evaltrack._options.values import DURATIONS
from evaltrack._splits.designs.custom import Custom, own_cuts

_Cuts = list[tuple[np.ndarray, np.ndarray]]


def with_time(dataset: Dataset, options: SplitOptions) -> Dataset:
    """Splits that only ever move forward are in time order, and their gap is the study's."""
    rows = dataset.rows
    cuts = _forward_cuts(dataset, options) if Custom().is_asked_for(options, rows) else []
    times, steps = rows.times, 0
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
    if cuts and times is not None:
        steps = min(times[test].min() - times[train].max() - 1 for train, test in cuts)
    ready = times + 1 + steps if times is not None and steps > 0 else None
    rows = dataclasses.replace(rows, times=times, ready=ready)
    return _with_gap(dataclasses.replace(dataset, rows=rows), options.gap)


def _forward_cuts(dataset: Dataset, options: SplitOptions) -> _Cuts:
    """The caller's splits of all the rows, if none tests a row that has trained before."""
    cuts: _Cuts = []
    trained, everything = np.zeros(len(dataset), bool), np.arange(len(dataset) - dataset.test_rows)
    # Its faults are reported once it splits for real. A copy leaves its generator as it is.
    with contextlib.suppress(ValueError, TypeError, IndexError):
        for train, test in own_cuts(copy.deepcopy(options.folds), dataset, everything):
            trained[train] = True
            if trained[test].any() or not (len(train) and len(test)):
                return []
            cuts.append((train, test))
    in_order = all(train.max() < test.min() for train, test in cuts)
    return cuts if len(cuts) > 1 and (in_order or trained[cuts[0][1]].any()) else []


def _with_gap(dataset: Dataset, gap: str | None) -> Dataset:
    rows, clock = dataset.rows, dataset.clock
    if gap is None:
        return dataset
    if clock is None or rows.times is None:
        raise InputError("--gap is a span of time, so it needs --time.")
    amount, unit = re.split(r"(?<=\d)(?![\d.])", gap)
    if not float(amount):
        return dataset
    distinct = np.unique(clock)
    if clock.dtype.kind != "M" and unit:
        raise InputError(
            f"--gap {gap} is a duration, but the rows' times are no dates. Give a number in their "
            "units, or a --time column of dates."
        )
    if clock.dtype.kind == "M":
        due = _later(distinct, float(amount), unit or "d")
    else:
        due = distinct + float(amount) * (1 + 1e-9)  # 0.7 + 0.1 falls short of 0.8
    ready = np.searchsorted(distinct, due, side="right")[rows.times]
    if not unit and (ready == rows.times + 1).all():
        what = "days" if clock.dtype.kind == "M" else "the units of --time"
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
