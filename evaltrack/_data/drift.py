"""Make a profile of a study's columns, and find the shifts of new rows from it.

Each entry of the JSON's `drift` has these keys:

- `column`, and from `score` also `model`. Each column is listed once, with its largest shift.
- `change` is one of those that a model can refuse, or `categories`, `values`, or `lengths` for a
  text.
- `then` and `now` are the share of the rows that `message` speaks of, in the study and in the new
  rows.
- `message` is a sentence. Only the warning on your own screen and in your own report adds the
  values.

**Method.** Each column's rows are divided at its gaps, its new categories, its 20 commonest ones,
or every twentieth of its values. A part counts as shifted if its share has moved by 5 points, and
Fisher's exact test finds that at 2% for all parts and columns together (Bonferroni). If the study
had `--group`, the counts are divided by Kish's design effect. Dates count only by their gaps, since
later rows have later dates.

**How well it works.**

```text
python benchmarks/drift.py titanic.csv:Survived telco-churn.csv:Churn … --trials 200 --seed 2
```

Each trial draws up to 3,000 rows of a real table as the study's, and batches of 1, 20, 100 and up
to 1,000 others. The seven tables include one of texts and one of groups, and the seed shaped none
of the rules.

| The batch | Refused | Refused, or named as drift |
|---|---|---|
| Unchanged | None of 5,600 | At most 1.5%, for each table and size |
| 100 rows, with a column's commonest category respelt | 100% | 100% |
| 100 rows, with a column of numbers emptied | 100% | 100% |
| The same column times 1,000 | 96% | 99% |
| Up by half a standard deviation | 0% | 95% |
| With a fifth emptied | 0% | 95% |
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.labels import MOST_CATEGORIES
from evaltrack._data.profile import ColumnProfile, Profile, Shift, gaps_shift, new_categories_shift
from evaltrack._errors import examples

_LEVEL = 0.02  # for all columns together; the rest of 5% is for rows that are not independent
_SMALLEST = 0.05  # a share that moves by less is no news, however surely it has moved
_QUANTILES = np.arange(1, 20) / 20
_MOST_TESTED = 20  # categories of a column


def profile_of(
    dataset: Dataset, rows: np.ndarray, held_out: np.ndarray, gap_words: Mapping[str, str]
) -> Profile:
    """The profile of the rows at those positions. `held_out` marks the ones that did not train."""
    table = dataset.table if len(rows) == len(dataset) else dataset.table.iloc[rows]
    groups = None if dataset.rows.groups is None else dataset.rows.groups[rows]
    columns = {
        name: _of_categories(table[name], gap_words.get(name), groups, held_out)
        if kind == "category"
        else _of_amounts(table[name], kind, groups)
        for name, kind in dataset.kinds.items()
    }
    return Profile(len(rows), columns, dataset.spelling)


def _of_categories(
    column: pd.Series, gap_word: str | None, groups: np.ndarray | None, held_out: np.ndarray
) -> ColumnProfile:
    codes, distinct = column.array.factorize()
    words = distinct.tolist()
    is_filled = (codes >= 0) & (codes != (words.index(gap_word) if gap_word in words else -1))
    found = ColumnProfile(
        "category", int((~is_filled).sum()), gap_word, design_effect=_design_effect(codes, groups)
    )
    if len(words) > MOST_CATEGORIES:
        return found
    counts, tested = (
        np.bincount(codes[each], minlength=len(words)) for each in (is_filled, is_filled & held_out)
    )
    is_single = counts == 1
    if groups is not None:
        pairs = np.unique(groups[is_filled] * len(words) + codes[is_filled])
        is_single = np.bincount(pairs % max(len(words), 1), minlength=len(words)) == 1
    # Good and Turing's estimate; but each period may have its own, as the held-out rows show.
    novelty = max(
        (counts[is_single].sum() + 1) / (counts.sum() + 1),
        tested[tested == counts].sum() / max(tested.sum(), 1),
    )
    commonest = {words[n]: int(counts[n]) for n in np.argsort(-counts, kind="stable") if counts[n]}
    return replace(found, categories=commonest, novelty=float(novelty))


def _of_amounts(column: pd.Series, kind: Kind, groups: np.ndarray | None) -> ColumnProfile:
    is_gap = column.isna().to_numpy()
    found = ColumnProfile(kind, int(is_gap.sum()), design_effect=_design_effect(is_gap, groups))
    if kind == "date" or is_gap.all():  # later rows have later dates, which is no shift
        return found
    values = np.sort(amounts := _amounts(column, kind))
    if not math.isfinite(span := float(values[-1]) - float(values[0])):
        return found
    quantiles = values[(_QUANTILES * len(values)).astype(int)]
    step = _step(quantiles[-1] - quantiles[0] or span or abs(values[0]))
    # Between round numbers, so that a last digit cannot move a common value across.
    edges = np.unique((np.floor(quantiles / step + 0.25) + 0.5) * step)
    step = _step(span or abs(values[0]))
    low, high = np.floor(values[0] / step) * step, np.ceil(values[-1] / step) * step
    effect = _design_effect(amounts > amounts.mean(), None if groups is None else groups[~is_gap])
    return replace(
        found,
        bounds=(float(low), float(high if span else low)),
        edges=tuple(edges.tolist()),
        below=tuple(np.searchsorted(values, edges).tolist()),
        design_effect=max(effect, found.design_effect),
    )


def _design_effect(codes: np.ndarray, groups: np.ndarray | None) -> float:
    """Kish's, with the correlation within groups from how often two of their rows agree."""
    if groups is None:
        return 1
    codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(groups).astype(float)
    cells = np.unique(groups * (codes.max() + 1) + codes, return_counts=True)[1].astype(float)
    by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
    if by_chance == 1 or sizes.max() == 1:
        return 1
    agreeing = cells @ (cells - 1) / (sizes @ (sizes - 1))
    correlation = max(0, (agreeing - by_chance) / (1 - by_chance))
    return float(1 + (sizes @ sizes / sizes.sum() - 1) * correlation)


def _step(span: float) -> float:
    """A power of ten, of which the span has ten to a hundred."""
    return 10.0 ** max(math.floor(math.log10(span or 1)) - 1, -300)


def _amounts(column: pd.Series, kind: Kind) -> np.ndarray:
    if kind == "text":
        return np.asarray(column.dropna().astype(str).str.len().to_numpy(float))
    values = column.to_numpy(float)
    return np.asarray(values[~np.isnan(values)])


class _Cut(NamedTuple):
    """Some of a column's rows, such as those below an edge: how many of how many."""

    then: float
    of_then: int
    now: int
    of_now: int
    shift: Shift


def find_drift(profile: Profile, table: pd.DataFrame) -> list[Shift]:
    """Each column's largest shift that passes Fisher's exact test, with Bonferroni's correction."""
    from scipy.stats import hypergeom

    found = []
    for name, then in profile.columns.items():
        cuts = list(_cuts(name, then, profile.rows, table[name]))
        level = _LEVEL / len(profile.columns) / len(cuts) / 2
        for cut in sorted(cuts, key=lambda each: -_size(each.shift)):
            if _size(cut.shift) < _SMALLEST:
                break
            old, of_old, new, of_new = (round(count / then.design_effect) for count in cut[:4])
            shape = (of_old + of_new, old + new, of_new)
            if min(hypergeom.cdf(new, *shape), hypergeom.sf(new - 1, *shape)) < level:
                found.append(cut.shift)
                break
    return sorted(found, key=lambda each: -_size(each))


def _size(shift: Shift) -> float:
    return abs((shift.now or 0) - (shift.then or 0))


def _cuts(name: str, then: ColumnProfile, rows: int, column: pd.Series) -> Iterator[_Cut]:
    filled, known = then.filled(column), rows - then.gaps
    count, gaps = len(filled), len(column) - len(filled)
    shift = gaps_shift(name, then.gaps / rows, gaps / len(column))
    yield _Cut(then.gaps, rows, gaps, len(column), shift)
    if not (count and known):
        return
    if then.categories is not None:
        shift = new_categories_shift(name, then, filled)
        new = round((shift.now or 0) * count)
        if new > then.novelty * count:
            yield _Cut(then.novelty * known, known, new, count, shift)
        counts = filled.value_counts()
        for word, was in list(then.categories.items())[:_MOST_TESTED]:
            has = int(counts.get(word, 0))
            shares = was / known, has / count
            before, after = (f"{share:.0%}" for share in shares)
            message = f"In {name!r}, one category has {after} of the rows, and had {before}."
            shift = Shift(name, "categories", message, *shares, examples([word]))
            yield _Cut(was, known, has, count, shift)
    elif then.edges:
        values = np.sort(_amounts(filled, then.kind))
        words = (
            ("shorter texts", "longer texts")
            if then.kind == "text"
            else ("lower values", "higher values")
        )
        for edge, was, has in zip(
            then.edges, then.below, np.searchsorted(values, then.edges).tolist(), strict=True
        ):
            has_risen = has / count < was / known
            shares = (1 - was / known, 1 - has / count) if has_risen else (was / known, has / count)
            side = "above" if has_risen else "below"
            message = (
                f"{name!r} has {words[has_risen]}: {shares[1]:.0%} of the rows lie where the "
                f"{'top' if has_risen else 'bottom'} {shares[0]:.0%} did."
            )
            detail = f"{side} {edge:,.6g}" + " characters" * (then.kind == "text")
            change = "lengths" if then.kind == "text" else "values"
            yield _Cut(was, known, has, count, Shift(name, change, message, *shares, detail))
