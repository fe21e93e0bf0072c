"""Cut a column into named segments: its values, its quartiles or its periods.

- **Numbers.** Quartiles, such as `19 to 38`; fewer where many values are equal. Up to 10 distinct
  numbers stay apart.
- **Dates.** The shortest of day, month and quarter that gives at most 12, or up to 6 weeks.
  Otherwise years, and past 50 years decades.
- **Words, classes and `--group` codes.** Each value. Those with fewer than 20 rows and under 2% of
  all rows are pooled as `(other)`, as are any beyond the 50 commonest. A target's classes are never
  pooled.
- **Empty cells.** `(blank)`.

All labelled rows decide the cut, but `rows` counts only the scored ones.

`--by` changes no split, fingerprint or score. The column stays a feature if it was one, and may
also be dropped, or be the target, the group or the time. Only in a table of `--predictions` is it
taken out, since there it is not a system's answers.
"""

import numpy as np

from evaltrack._data.columns import Column
from evaltrack._data.labels import ordered_labels
from evaltrack._data.rows import Segments as Segments
from evaltrack._data.texts import factorized
from evaltrack._errors import InputError

BLANK, OTHER = "(blank)", "(other)"
FEW_NUMBERS = 10
FEW_PERIODS = 12
MOST_SEGMENTS = 50
MOST_KEPT_APART = 500
RARE_ROWS, RARE_SHARE = 20, 0.02  # a rare value is below both

Cut = tuple[list[str], np.ndarray]


def cut_column(by: str, column: Column, keep_apart: bool = False) -> Segments:
    """The column's segments. With `keep_apart`, each whole number, year and rare value is one."""
    filled = ~column.missing()
    names: list[str] = []
    codes = np.zeros(len(filled), np.int32)
    if filled.any():
        cut = {"number": _numbers, "date": _dates}.get(column.kind, _words)
        names, codes[filled] = cut(column.take(np.flatnonzero(filled)), keep_apart)
    if not filled.all():
        codes[~filled] = len(names)
        names.append(_unused(BLANK, names))
    return Segments(by, tuple(names), codes)


def parts_of(by: str, column: Column) -> Segments:
    """Those of a corpus, for --by."""
    if column.ambiguity:
        raise InputError(column.ambiguity)
    return cut_column(by, column, keep_apart=True)


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"({name})", taken) if name in taken else name


def _words(column: Column, keep_apart: bool) -> Cut:
    codes, distinct = factorized(column.values)
    counts = np.bincount(codes)
    least = 1 if keep_apart else min(RARE_ROWS, RARE_SHARE * len(codes))
    most = MOST_KEPT_APART if keep_apart else MOST_SEGMENTS
    if len(counts) > most:  # values that tie at the limit go together, whatever the rows' order
        least = max(least, np.sort(counts)[-most - 1] + 1)
    kept = np.flatnonzero(counts >= least)
    code_of = dict(zip(distinct.take(kept).to_pylist(), kept, strict=True))
    names = ordered_labels(code_of)
    places = np.full(len(counts), len(names))
    places[[code_of[name] for name in names]] = np.arange(len(names))
    return names + [_unused(OTHER, names)] * (len(kept) < len(counts)), places[codes]


def _numbers(column: Column, keep_apart: bool) -> Cut:
    values = column.values
    distinct = np.unique(values)
    are_whole = values.dtype.kind == "i"
    if len(distinct) <= (MOST_KEPT_APART if keep_apart and are_whole else FEW_NUMBERS):
        return _spelled(distinct, 15), np.searchsorted(distinct, values)
    quartiles = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf")
    # Where the largest value is itself a quartile, the cut goes just below it.
    ends = np.unique(np.minimum(np.searchsorted(distinct, quartiles), len(distinct) - 2))
    lows, highs = distinct[np.append(0, ends + 1)], distinct[np.append(ends, -1)]
    bounds = np.union1d(lows, highs)
    text = dict(zip(bounds, _spelled(bounds, 4), strict=True))
    names = [
        text[low] if low == high else f"{text[low]} to {text[high]}"
        for low, high in zip(lows, highs, strict=True)
    ]
    return names, np.searchsorted(highs, values)


def _spelled(distinct: np.ndarray, digits: int) -> list[str]:
    """With as many digits as tell them apart."""
    if distinct.dtype.kind == "i":
        return [str(number) for number in distinct]
    texts = [
        f"{number:.0f}" if 10**digits <= abs(number) < 1e15 else f"{number + 0.0:.{digits}g}"
        for number in distinct
    ]
    return texts if len(set(texts)) == len(texts) else _spelled(distinct, digits + 1)


def _dates(column: Column, keep_apart: bool) -> Cut:
    """The shortest period of which there are few; else years, or decades."""
    days, codes = np.unique(column.values.astype("datetime64[D]"), return_inverse=True)
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    mondays = days - (days.astype(int) + 3) % 7
    periods = (
        (days, FEW_PERIODS, str),
        (mondays, FEW_PERIODS // 2, "week of {}".format),
        (months, FEW_PERIODS, str),
        (months - months.astype(int) % 3, FEW_PERIODS, _quarter),
        (years, MOST_KEPT_APART if keep_apart else MOST_SEGMENTS, str),
        (years - years.astype(int) % 10, len(days), "{}s".format),
    )
    starts, spell = next((of, spell) for of, most, spell in periods if len(np.unique(of)) <= most)
    distinct, places = np.unique(starts, return_inverse=True)
    return [spell(str(start)) for start in distinct], places[codes]


def _quarter(month: str) -> str:
    return f"{month[:-3]} Q{int(month[-2:]) // 3 + 1}"
