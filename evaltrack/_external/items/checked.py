"""A judge's scores of items, corrected by people's scores of a random few.

Each item's score becomes λ·f + δ, where f is the judge's, and δ the mean of y − λ·f over the
checked items. Such an item also carries its own departure from δ, for all those that it stands for.
The mean of these scores is the prediction-powered estimate, and their spread its uncertainty, so
every test takes them as it would any others.

In the JSON a model also has its count of checked items as `checked`, and the judge's mean as
`uncorrected`.

It refuses checks that are plainly not random, such as only the judge's passes, only overrides, or
only the items on which the systems differ; or another system's checks without the unusual ones. It
takes no `--by`, lists no differing items, and leaves guards and other scorers as they are. The
differences between seeds are the judge's, uncorrected.

A judge that is never wrong on 30 or more checked items of a system may have been corrected in
place, which hides its bias. That system's mean is then people's alone (`never-wrong`).

**How well it works.** On MBPP+ items, a simulated judge favoured one of two equal systems.
Unchecked, a winner was named in 56% to 100% of trials. With 20 to 200 of 1,000 items checked, that
fell to 2.8% on average, and 5.6% in the worst of 12 cells, which is within the luck of 250 trials
(`benchmarks/coders.py --part judge`).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads `stats` only when it is used

from evaltrack._corpus.randomness import (
    NEVER_WRONG,
    PLAINLY,
    are_bunched,
    changes_along,
    descriptions,
    imbalance,
)
from evaltrack._corpus.regression import trust
from evaltrack._data.columns import Column
from evaltrack._data.rows import Rows
from evaltrack._data.segments import cut_column
from evaltrack._errors import InputError, examples
from evaltrack._external.omissions import are_hard
from evaltrack._metrics.items import Check
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted
from evaltrack.stats._classic import is_zero_one
from evaltrack.stats._rows import FEW_ROWS

FEWEST_CHECKED = 10


class CheckedScores(NamedTuple):
    """Systems by items. The last two are NaN where nobody checked an item."""

    judge: np.ndarray
    people: np.ndarray
    judge_there: np.ndarray  # of an item's repeats, on those that were checked


def corrected(
    scores: CheckedScores, systems: Sequence[str], rows: Rows, by: str
) -> tuple[np.ndarray, list[Check], list[Notice]]:
    """The corrected scores, and how each system was checked. `by` names people's scores."""
    is_checked = np.isfinite(scores.people)
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    counts = [len(np.unique(units[own])) for own in is_checked]
    if min(counts) < FEWEST_CHECKED:
        noun = "item" if rows.groups is None else "group"
        raise InputError(
            f"{by!r} has a score for {counted(min(counts), noun)} of "
            f"{systems[int(np.argmin(counts))]!r}. A judge may favour one system, so each needs "
            f"{FEWEST_CHECKED} or more, drawn at random."
        )
    _require_one_scale(scores, by)
    _require_random(scores, systems, rows, by)
    said = scores.people[is_checked]
    span = float(min(said.min(), scores.judge.min())), float(max(said.max(), scores.judge.max()))
    # What a mistake of the judge's is likely to be off by.
    step = 1 if is_zero_one(said) else max(said.std(), min(np.diff(np.unique(said)), default=1))
    lines, checks, perfect = [], [], []
    for name, judge, people, there, count in zip(systems, *scores, counts, strict=True):
        own = np.isfinite(people)
        y, f, n = people[own], there[own], int(own.sum())
        if NEVER_WRONG <= n < len(judge) and (y == f).all():
            perfect.append(name)
        share = 0 if name in perfect else trust(y - y.mean(), f - f.mean(), 0)
        line = share * judge + (y - share * f).mean()
        off = y - share * f - (y - share * f).mean()
        line[own] += off * (1 + (len(judge) / n - 1) * np.sqrt(n / (n - 2)))  # λ and δ are fitted
        lines.append(line + np.clip(line.mean(), *span) - line.mean())
        unseen = FEW_ROWS * step * max(1 / n - 1 / len(judge), 1 / len(judge))
        checks.append(Check(by, n, count, rows.mean(judge), float(unseen), *span))
    return np.array(lines), checks, [_never_wrong(perfect, by)] if perfect else []


def _never_wrong(systems: Sequence[str], by: str) -> Notice:
    return Caution.NEVER_WRONG(
        f"The judge equals {by!r} on every checked item of {examples(systems)}, as if its mistakes "
        "had been corrected in place. So people's scores alone give the mean there. They must "
        "have been given without sight of the judge's."
    )


def _require_one_scale(scores: CheckedScores, by: str) -> None:
    low, high, highest = scores.judge.min(), scores.judge.max(), np.nanmax(scores.people, axis=1)
    reach, lowest = max(high - low, 1), np.nanmin(scores.people)
    is_mixed = highest.min() <= 1 and np.nanmedian(scores.people, axis=1).max() > 2 and low >= 1
    if is_mixed or highest.max() > high + reach or lowest < low - reach:
        raise InputError(
            f"{by!r} runs from {lowest:g} to {highest.max():g}, and the judge's scores from "
            f"{low:g} to {high:g}. Score every system on the judge's scale, and give any mark for "
            "no score to --missing."
        )


def require_random_lines(
    is_checked: np.ndarray, lines: pd.DataFrame, columns: Mapping[str, Column], units: np.ndarray
) -> None:
    """By what else a table says of its lines, and by their order. `units` were drawn together."""
    if is_checked.all() or not is_checked.any():
        return
    if found := imbalance(is_checked, descriptions(columns, is_checked), units):
        raise InputError(
            f"The checked items are no random sample: {found}. Draw them at random. If that column "
            "only records the checking, give it to --drop."
        )
    first = (lines["system"] == lines["system"].iloc[0]).to_numpy()
    own, ids = is_checked[first], pd.to_numeric(lines["item"][first], errors="coerce").dropna()
    places = [ids.to_numpy()] if len(ids) == len(own) else []
    scores = cut_column("", Column("number", lines["score"][first].to_numpy())).codes
    if own.any() and are_bunched(own, places, units[first]) and changes_along(scores):
        raise InputError(
            "The checked items are no random sample: they stand together, and the judge's scores "
            "change along the table. Draw them at random."
        )


def _require_random(scores: CheckedScores, systems: Sequence[str], rows: Rows, by: str) -> None:
    is_checked = np.isfinite(scores.people)
    y, f = scores.people[is_checked], scores.judge_there[is_checked]
    if is_zero_one(y, f) and (y != f).all():
        raise InputError(
            f"{by!r} never agrees with the judge. If it holds only corrections, give people's "
            "score for every item that they checked."
        )
    if np.ptp(y) and np.ptp(f) and scipy.stats.pearsonr(y, f, alternative="less").pvalue < PLAINLY:
        raise InputError(f"{by!r} falls as the judge's score rises. Score both the same way round.")
    apart = cut_column(
        "the gap between the systems", Column("number", np.ptp(scores.judge, axis=0))
    )
    for name, judge, own in zip(systems, scores.judge, is_checked, strict=True):
        for theirs in scores.people[(is_checked >= own).all(axis=1)]:
            if any(are_hard(~own, side * theirs) for side in (1, -1)):
                raise InputError(
                    f"{name!r} lacks {by!r} for items that people checked in another system, and "
                    "not at random: those have unusual scores there. Check them for it too."
                )
        columns = [cut_column("the judge's score", Column("number", judge)), apart]
        if found := imbalance(own, columns, rows.groups, PLAINLY / len(systems)):
            raise InputError(
                f"The items of {name!r} that have {by!r} are no random sample: {found}. Draw items "
                "at random for people to score, and keep their scores under a name of their own."
            )
