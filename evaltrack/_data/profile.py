"""What a model's columns were like, and whether new rows can mean the same.

A saved model holds the reader of its data, and a profile of each column: its unit, order of dates,
categories, share of gaps and range. Saved models carry this module. A column that cannot mean what
it meant is an error, which names the column and one of these changes:

- `unit`, such as `165 lb` for `75 kg`, `2.5 years` for plain months, or `12` for `12%`. One row is
  enough. Plain numbers are taken to be in the model's unit, and a currency sign may be added.
- `date-order`, such as `10/25/2023` for a model of day-first dates. One row is enough when it is
  given to the model itself. `predict` and `score` read a table by the order that it shows.
- `new-categories`, such as `M` and `F` for `male` and `female`. They are refused if they hold a
  quarter of the rows more than expected. They are also refused if they hold 5% more, and a known
  category as large is gone.
- `gaps`, such as a blank column. It is refused if under a tenth of the expected cells are filled.
- `range`, such as grams for kilograms. It is refused if most values lie outside the training range,
  by its whole width and by half the size of its end. It is also refused if most are positive and
  under half its lowest value.

The last three changes need five rows, so a single odd row is answered. Categories and gaps must
also be beyond chance, at one in a million. `score` also refuses a target in another unit, or with
one of two classes renamed.

These cells are read as the training data's were:

| New cell | Is read as |
|---|---|
| `ROME` or `Rome.` | `Rome`, where only one known category fits |
| The number 7 | The code `007` |
| `NA`, in a category that had gaps and no such word | Empty |
| 1 and 0 | `True` and `False`, and the other way round |
| `02/10/2023` | A date in the order of the training data |
| A mark that the study gave to `--missing` | Empty |

A model that was trained on your own DataFrame gets a file's columns in that DataFrame's dtypes.

**Limits.**

- A change of unit that leaves plain numbers inside their range, as from months to years, is only
  drift. So is a swap of two known categories; between equally common ones it is not noticed.
- A text is checked by its length and gaps alone. Sparse matrices, lists of lists, rows that are no
  table, and the categories of a column with over 1,000 are not checked.
- `--test-data` is checked for units only. Its score is that of the model on such rows.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.numbers import largest, unit_change
from evaltrack._errors import InputError, examples

FEWEST_ROWS = 5  # fewer may all be odd ones, so only their units and dates are checked
_BEYOND_CHANCE = 1e-6
_MANY = 0.25  # of the rows, in categories that are new
_SOME = 0.05  # the same, where as many are gone from known ones
_ORDERS = {"dmy": "day", "mdy": "month"}
_SELDOM = 0.02


@dataclass(frozen=True)
class Shift:
    """One way in which a column of new rows is unlike that of a model's study."""

    column: str
    change: str  # unit, date-order, gaps, new-categories, categories, range, values or lengths
    message: str  # it is uploaded, so it quotes no value
    then: float | None = None  # the shares of the rows that it speaks of
    now: float | None = None
    detail: str = field(default="", compare=False)  # the values, for the user alone

    @property
    def private(self) -> str:
        return f"{self.message.removesuffix('.')} ({self.detail})." if self.detail else self.message

    def document(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "detail"}


@dataclass(frozen=True)
class ColumnProfile:
    """What one column was like in training.

    Its numbers are rounded, so that none is a row's own. A text counts by its length.
    """

    kind: Kind
    gaps: int
    gap_word: str | None = None  # a category such as NA, which stands for the blanks
    bounds: tuple[float, float] | None = None
    edges: tuple[float, ...] = ()
    below: tuple[int, ...] = ()  # how many rows lie under each edge
    categories: dict[str, int] | None = None  # with their rows; None where there are very many
    novelty: float = 0  # the share of unchanged rows that would be in new categories
    design_effect: float = 1  # so many rows tell no more than one, being of one group

    def is_excess(self, count: int, rows: int, share: float) -> bool:
        """The binomial tail, for as many rows as these are worth."""
        hits, misses = count / self.design_effect, (rows - count) / self.design_effect
        return bool(special.betainc(hits, misses + 1, share) < _BEYOND_CHANCE)

    def filled(self, column: pd.Series) -> pd.Series:
        filled = column.dropna()
        return filled if self.gap_word is None else filled[filled != self.gap_word]


@dataclass(frozen=True)
class Profile:
    """What a model's columns were like in training."""

    rows: int
    columns: dict[str, ColumnProfile]
    spelling: Spelling

    def changes(self, table: pd.DataFrame, spelling: Spelling) -> list[Shift]:
        """The columns that cannot mean what they meant. `spelling` is how `table` was written."""
        found = (self._changes(name, table, spelling) for name in self.columns)
        return [first for each in found if (first := next(each, None))]

    def _changes(self, name: str, table: pd.DataFrame, spelling: Spelling) -> Iterator[Shift]:
        then, units = self.columns[name], (self.spelling.units.get(name), spelling.units.get(name))
        if then.kind == "number" and then.bounds and any(units):
            most = largest(np.array(then.bounds)), largest(table[name].to_numpy(float))
            if change := unit_change(*units, *most):
                yield Shift(name, "unit", f"{name!r} has another unit.", detail=f"it {change}")
        was, order = self.spelling.date_order_of(name), spelling.date_orders.get(name)
        if was and order and was != order:
            message = f"{name!r} has the {_ORDERS[order]} first, and had the {_ORDERS[was]} first."
            yield Shift(name, "date-order", message)
        if len(table) < FEWEST_ROWS or then.gaps == self.rows:
            return
        filled, share = then.filled(table[name]), then.gaps / self.rows
        gaps = len(table) - len(filled)
        is_blank = len(filled) <= (1 - share) * len(table) / 10
        if is_blank and then.is_excess(gaps, len(table), (then.gaps + 1) / (self.rows + 1)):
            yield gaps_shift(name, share, gaps / len(table))
        elif len(filled) >= FEWEST_ROWS and then.categories is not None:
            yield from _respelt(name, then, filled)
        elif len(filled) >= FEWEST_ROWS and then.kind == "number":
            yield from _out_of_range(name, then, filled.to_numpy(float))


def refusal(changes: list[Shift], way_on: str) -> InputError:
    told = " ".join(each.private for each in changes[:5])
    more = f" Also changed: {examples(each.column for each in changes[5:])}." * (len(changes) > 5)
    return InputError(
        f"These rows are not what the model learnt from. {told}{more} Put that right, or train "
        f"again. To answer anyway, {way_on}."
    )


def gaps_shift(name: str, then: float, now: float) -> Shift:
    message = f"{name!r} is empty in {now:.0%} of the rows, and was in {then:.0%}."
    return Shift(name, "gaps", message, then, now)


def new_categories_shift(name: str, then: ColumnProfile, filled: pd.Series) -> Shift:
    counts, known = filled.value_counts(), then.categories or {}
    new = counts[~counts.index.isin(list(known))]
    share = float(new.sum() / len(filled))
    message = f"In {name!r}, {share:.0%} of the rows have a category that is new to the model."
    detail = f"it has {examples(new.index, 3)}, and knows {examples(known, 5)}"
    return Shift(name, "new-categories", message, then.novelty, share, detail)


def _respelt(name: str, then: ColumnProfile, filled: pd.Series) -> Iterator[Shift]:
    known, present = then.categories or {}, set(filled.unique())
    count = int((~filled.isin(list(known))).sum())
    if count < FEWEST_ROWS or not then.is_excess(count, len(filled), then.novelty):
        return
    excess, total = count / len(filled) - then.novelty, sum(known.values())
    gone = max((rows / total for word, rows in known.items() if word not in present), default=0)
    is_gone = (1 - gone) ** (len(filled) / then.design_effect) < math.sqrt(_BEYOND_CHANCE)
    if excess >= _MANY or (is_gone and min(excess, gone) >= _SOME):
        yield new_categories_shift(name, then, filled)


def _out_of_range(name: str, then: ColumnProfile, values: np.ndarray) -> Iterator[Shift]:
    """Most values lie so far out that the scale must be another. A year or a count may move on."""
    assert then.bounds is not None
    low, high = then.bounds
    if low == high:  # the model has learnt nothing from it
        return
    is_far = (values > high + max(high - low, abs(high) / 2)) | (
        values < low - max(high - low, abs(low) / 2)
    )
    is_far |= (values > 0) & (values < low / 2)
    if is_far.mean() > 0.5:
        share = float(is_far.mean())
        message = f"In {name!r}, {share:.0%} of the values lie far outside the model's range."
        detail = f"their median is {np.median(values):.4g}, and it knows {low:.4g} to {high:.4g}"
        yield Shift(name, "range", message, 0.0, share, detail)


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
