"""Lines of systems' scores for items, and the records that they make.

Items that pass or fail get McNemar's exact test, and others the paired t-test over the items. With
`--group` the variance is over the groups. Repeats of an item are averaged (Miller 2024), and lines
that nothing tells apart are refused. Repeats count as seeds if their column is called `seed`. They
also do, with a note, if whole repeats differ by more than their items explain.

Systems of different commands pair if they have the same items. Where the ids only count the items,
and no column `question` or `doc_hash` shows them, say so with `--same-rows`.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from evaltrack import _limits
from evaltrack._data.cells import Cells, to_column
from evaltrack._data.columns import ColumnReader
from evaltrack._data.labels import ordered_labels
from evaltrack._data.roles import encode_roles
from evaltrack._data.rows import Rows
from evaltrack._data.segments import cut_column
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples, refuse_first
from evaltrack._external.items.checked import CheckedScores, corrected
from evaltrack._external.items.missing import MissingScores
from evaltrack._messages import note
from evaltrack._metrics.items import Check, is_higher_better, item_score
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._options.groups import CompareOptions
from evaltrack._options.recorded import recorded_options
from evaltrack._record.record import DataFacts, Record, Tally
from evaltrack._splits.designs import Items
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted, listed
from evaltrack.stats._classic import is_zero_one

_PASSES = ("true", "yes", "pass", "passed", "correct", "right")
_FAILS = ("false", "no", "fail", "failed", "incorrect", "wrong")
SCORE_WORDS = dict.fromkeys(_PASSES, 1.0) | dict.fromkeys(_FAILS, 0.0)
_SHIFT_LEVEL = 0.05  # of the test whether whole repeats differ


@dataclass(frozen=True, eq=False)
class ItemScores:
    """One score, for the items of several systems."""

    title: str
    name: str  # of the score
    lines: pd.DataFrame  # `system`, `item`, `score` (NaN for none), and perhaps `repeat`
    about: Mapping[str, pd.Series] = field(default_factory=dict)  # columns, for each line
    roles: Mapping[str, str] = field(default_factory=dict)  # `group` and `weight`, among those
    by: tuple[str, ...] = ()
    source: str | None = None
    questions: str = ""  # the column of `about` that has them, or their hashes
    people: np.ndarray | None = None  # for each line: their score, or NaN
    has_seeds: bool = False  # the repeats are known to be trainings
    has_failures: bool = False  # a line with no score is one on which the scorer failed
    is_table: bool = False  # in which a failure may have left no line at all

    @cached_property
    def is_pass_fail(self) -> bool:
        return is_zero_one(self.lines["score"].dropna().to_numpy())

    def direction(self, stated: bool | None) -> bool:
        higher = is_higher_better(self.name, self.is_pass_fail) if stated is None else stated
        if higher is None:
            raise InputError(
                f"Is a higher or a lower {self.name!r} better? Give --higher-is-better or "
                "--lower-is-better."
            )
        return higher

    def records(self, options: CompareOptions) -> list[Record]:
        """One for each system, on the items that they all have."""
        refuse_first(
            {
                "--costs, --decide, --positive, --ordinal and --task need predictions, which "
                "scores of items are not": options.costs is not None
                or any((options.decide, options.positive, options.task, options.is_ordinal))
            }
        )
        higher = self.direction(options.direction)
        blank = self._as_worst(higher) if options.blank == "wrong" else None
        means = self._means(blank)
        shared = np.flatnonzero(~np.isnan(means).any(axis=0))
        if len(shared) < 2:
            counts = np.isfinite(means).sum(axis=1)
            fewest = [f"{self._systems[1][n]!r} has {counts[n]:,}" for n in np.argsort(counts)[:3]]
            raise InputError(
                f"The systems share {counted(len(shared), 'scored item')} of "
                f"{len(self._items[1]):,}, too few to compare. Of those, {listed(fewest)}."
            )
        rows = self._rows(shared, options)
        seeds = self._seeds(shared, means, blank)
        scores = [*means[:, shared], *(table.ravel() for _, table in seeds.values())]
        found, checks, doubts = self._corrected(
            means[:, shared], shared, blank, rows, options.checked
        )
        is_pass_fail = self.is_pass_fail and bool(seeds or is_zero_one(*scores))
        metric = item_score(self.name, higher, is_pass_fail, scores, checks)
        roles = {"group": rows.groups, "weight": rows.weights}
        hashes = {role: digest(own) for role, own in roles.items() if own is not None}
        hashes |= self._identity(shared, means) | ({"checked": ""} if checks else {})
        fingerprint = digest("items", np.asarray(rows.ids).tolist(), hashes)
        like = Record(
            name="",
            config="",
            splits=Splits(Items(), rows, np.ones(len(rows), bool), (), stratified=False),
            scoring=Scoring.of(rows, metric),
            data=DataFacts(self.title, self.source, fingerprint, hashes, {}, dict(self.roles)),
            options=recorded_options(options),
        )
        tallies = self._tallies(means, shared)
        notices = (*doubts, *self._notices(tallies, len(shared), blank is not None))
        records = []
        for number, name in enumerate(self._systems[1]):
            names, own = seeds.get(number, ((), means[number, shared][None]))
            if checks:  # the seeds lie as far apart as the judge has them
                own = own - own.mean(axis=0) + found[number]
            answers = [Predictions(line) for line in own]
            records.append(
                dataclasses.replace(
                    like,
                    name=name,
                    config=digest("items", name, higher, own),
                    held_out=Predictions.over(answers) if names else answers[0],
                    seeds=names,
                    tally=tallies[number],
                    check=checks[number] if checks else None,
                    notices=notices,
                )
            )
        return records

    def _corrected(
        self, means: np.ndarray, shared: np.ndarray, blank: float | None, rows: Rows, by: str | None
    ) -> tuple[np.ndarray, list[Check], list[Notice]]:
        if self.people is None or by is None:
            return means, [], []
        shape, judge = (len(means), len(self._items[1])), self._scores(blank)
        people, there = (
            _cell_means(self._systems[0], self._items[0], own, shape)[:, shared]
            for own in np.where(np.isfinite(self.people + judge), [self.people, judge], np.nan)
        )
        return corrected(CheckedScores(means, people, there), self._systems[1], rows, by)

    def require_rule_if_it_matters(self, options: CompareOptions) -> None:
        """Ask for --blank if a winner would be none, were the rows without a score counted."""
        higher, means = self.direction(options.direction), self._means(None)
        scored, empty = self._counts
        names, worst = self._systems[1], self._as_worst(higher)
        MissingScores(self.name, names, means, scored, empty, worst, higher).require_rule(options)

    @cached_property
    def _systems(self) -> tuple[np.ndarray, list[str]]:
        codes, names = pd.factorize(self.lines["system"])
        if len(names) > _limits.SYSTEMS:
            raise InputError(f"There are {len(names):,} systems; the limit is {_limits.SYSTEMS}.")
        return codes, list(names)

    @cached_property
    def _items(self) -> tuple[np.ndarray, np.ndarray]:
        """In an order of their own, so that the order of the lines changes nothing."""
        codes, ids = pd.factorize(self.lines["item"])
        if len(ids) * len(self._systems[1]) > _limits.ITEM_SCORES:
            raise InputError(
                f"{len(self._systems[1]):,} systems on {len(ids):,} different items are past the "
                f"limit of {_limits.ITEM_SCORES:,} scores. Do the systems have the same ids?"
            )
        ordered = np.array(ordered_labels(ids.tolist()), object)
        return pd.Index(ordered).get_indexer(ids)[codes], ordered

    def _identity(self, shared: np.ndarray, means: np.ndarray) -> dict[str, str]:
        """What shows that another table has the same items. Ids that only count them do not."""
        if self.questions in self.about:
            return {
                "questions": digest(self._of_items(self.questions, shared).astype(str).tolist())
            }
        ids = pd.Series(self._items[1][shared]).str.replace(r"\d+$", "", regex=True)
        return {"scores": digest(means[:, shared])} if ids.nunique() == 1 else {}

    def _as_worst(self, higher_is_better: bool) -> float:
        scores = self.lines["score"]
        if scores.min() >= 0 and scores.max() <= 1 and (higher_is_better or self.is_pass_fail):
            return float(not higher_is_better)
        return float(scores.min() if higher_is_better else scores.max())

    def _scores(self, blank: float | None) -> np.ndarray:
        scores = self.lines["score"].to_numpy(float)
        return scores if blank is None else np.where(np.isnan(scores), blank, scores)

    def _means(self, blank: float | None) -> np.ndarray:
        """Systems by items: the mean of the repeats, or NaN."""
        shape = len(self._systems[1]), len(self._items[1])
        return _cell_means(self._systems[0], self._items[0], self._scores(blank), shape)

    def _seeds(
        self, shared: np.ndarray, means: np.ndarray, blank: float | None
    ) -> dict[int, tuple[tuple[str, ...], np.ndarray]]:
        """By system: its seeds and their scores, if the repeats are seeds and not mere answers."""
        found: dict[int, tuple[tuple[str, ...], np.ndarray]] = {}
        scores, (items, ids) = self._scores(blank), self._items
        for system in range(len(means)) if "repeat" in self.lines else ():
            own = self._systems[0] == system
            codes, names = pd.factorize(self.lines["repeat"][own])
            if not 1 < len(names) <= _limits.SEEDS:
                continue
            table = _cell_means(codes, items[own], scores[own], (len(names), len(ids)))[:, shared]
            if np.isfinite(table).mean() > 0.5:  # otherwise each item has repeats of its own
                order = ordered_labels(names.tolist())
                table = table[names.get_indexer(order)]
                table = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
                found[system] = tuple(order), table
        if self.has_seeds or not found:
            return found
        if not _repeats_shift([table for _, table in found.values()]):
            return {}
        note("Whole repeats differ by more than their items explain, so they count as seeds.")
        return found

    def _of_items(self, name: str, shared: np.ndarray) -> pd.Series:
        """A column's value for each item, which all its lines must agree on."""
        known = self.about[name].set_axis(self._items[0]).dropna()
        by_item = known.groupby(level=0)
        if len(odd := (counts := by_item.nunique()).index[counts > 1]):
            raise InputError(
                f"{name!r} must be the same on all the lines of an item, but differs for "
                f"{examples(self._items[1][odd], 3)}. If those are different items, give each an "
                "id of its own."
            )
        return by_item.first().reindex(shared)

    def _rows(self, shared: np.ndarray, options: CompareOptions) -> Rows:
        names = dict.fromkeys([*self.roles.values(), *self.by])
        columns = {name: to_column(self._of_items(name, shared)) for name in names}
        reader, ids = ColumnReader(Cells(self.title, columns), options), self._items[1][shared]
        kinds: dict[str, Any] = {"group": "category", "weight": "number"}
        known = {name: reader.read_as(name, kinds[role]) for role, name in self.roles.items()}
        for name, column in known.items():
            if column.missing().any():
                raise InputError(
                    f"{name!r} is empty for the item {examples(ids[column.missing()], 3)}."
                )
        numbers = np.arange(len(ids))
        roles = encode_roles(dict(self.roles), known, numbers)
        if "group" in roles and not roles["group"].any():
            raise InputError(
                f"All the items have one {self.roles['group']!r}, so nothing can be tested."
            )
        return Rows(
            *(self.name, (), np.empty(0), np.zeros(len(ids)), numbers),
            groups=roles.get("group"),
            weights=roles.get("weight"),
            ids=ids,
            segments=tuple(cut_column(name, reader.infer(name)) for name in self.by),
            are_items=True,
        )

    def _tallies(self, means: np.ndarray, shared: np.ndarray) -> list[Tally]:
        systems, is_blank = self._systems[0], self.lines["score"].isna().to_numpy()
        is_used = np.isin(self._items[0], shared) & ~is_blank
        answers, failed = (
            np.bincount(systems[among], minlength=len(means)).tolist()
            for among in (is_used, is_blank & self.has_failures)
        )
        absent = self._absent(shared).tolist()
        return list(map(Tally, answers, np.isnan(means).sum(axis=1).tolist(), failed, absent))

    def _absent(self, shared: np.ndarray) -> np.ndarray:
        """By system: the lines that the shared items lack, against its most repeated one."""
        lines = self._counts.sum(axis=0)[:, shared]
        return np.asarray((lines.max(axis=1, keepdims=True) - lines).sum(axis=1) * self.is_table)

    @cached_property
    def _counts(self) -> np.ndarray:
        """Two tables of systems by items: how many lines have a score, and how many have none."""
        shape, is_empty = (
            (2, len(self._systems[1]), len(self._items[1])),
            self.lines["score"].isna(),
        )
        cells = np.ravel_multi_index(
            (is_empty.astype(int), self._systems[0], self._items[0]), shape
        )
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def _notices(self, tallies: list[Tally], shared: int, as_worst: bool) -> Iterator[Notice]:
        def of_each(key: str) -> str:
            counts = zip(self._systems[1], (getattr(own, key) for own in tallies), strict=True)
            most_first = sorted(counts, key=lambda each: -each[1])
            return listed([f"{n:,} of {name!r}" for name, n in most_first if n], 4)

        if any(own.failed for own in tallies):
            fate = "They count as the worst score."
            if not as_worst:
                fate = "They are not counted; --blank wrong would count them as the worst score."
            yield Caution.SCORER_FAILED(
                f"{self.name!r} failed on rows: {of_each('failed')}. {fate}"
            )
        if any(own.absent for own in tallies):
            yield Caution.MISSING_ITEMS(
                f"Some items have fewer repeats than others. Absent: {of_each('absent')}. If those "
                "are failures, record them: leaving them out flatters the system."
            )
        if left_out := len(self._items[1]) - shared:
            yield Caution.MISSING_ITEMS(
                f"By {self.name!r}, the systems are compared on the {shared:,} items that all "
                f"have, and {left_out:,} are left out. Missing: {of_each('missing')}."
                + " --blank wrong counts only empty scores, and not absent lines."
                * as_worst
            )


def _cell_means(
    lines: np.ndarray, columns: np.ndarray, scores: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    known = ~np.isnan(scores)
    cells = np.ravel_multi_index((lines[known], columns[known]), shape)
    sums, counts = (np.bincount(cells, own, shape[0] * shape[1]) for own in (scores[known], None))
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0).reshape(shape)


def _repeats_shift(tables: list[np.ndarray]) -> bool:
    """The F test of a two-way analysis of variance, over each system's repeats by items."""
    between = within = 0.0
    for table in tables:
        centred = table - table.mean(axis=0)
        shifts = centred.mean(axis=1, keepdims=True)
        between += float((shifts**2).sum()) * table.shape[1]
        within += float(((centred - shifts) ** 2).sum())
    df, items_df = sum(len(table) - 1 for table in tables), tables[0].shape[1] - 1
    return between * items_df > within * special.fdtri(df, df * items_df, 1 - _SHIFT_LEVEL)
