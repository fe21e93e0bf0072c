"""Metrics from each class's counts of right, actual and predicted rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.estimate import effective_count, wilson
from evaltrack._metrics.metric import SumMetric, divided
from evaltrack._metrics.scored import Scored, Units
from evaltrack.stats._result import t_quantile


def class_sums(scored: Scored, units: Units) -> np.ndarray:
    """The last class stands for no answer."""
    y_true, y_pred, classes = scored.y_true, scored.y_pred, len(scored.rows.labels) + 1

    def by_class(cells: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        sums = np.bincount(cells, scored.weighted(counts), units.count * classes)
        return sums.reshape(units.count, -1)

    def compute() -> np.ndarray:
        starts = units.of_row * classes
        actual, predicted = (
            starts + np.where(own < 0, own + classes, own) for own in (y_true, y_pred)
        )
        return np.hstack(
            [by_class(actual, y_true == y_pred), by_class(actual), by_class(predicted)]
        )

    return scored.once((class_sums, units), compute)


def _thirds(sums: np.ndarray) -> np.ndarray:
    return sums.reshape(len(sums), 3, sums.shape[1] // 3).swapaxes(0, 1)


class Counts:
    """Each class's right, true and predicted rows.

    Lines by classes. Averages run over the classes that `whole` has.
    """

    def __init__(self, sums: np.ndarray, whole: np.ndarray) -> None:
        _, self._all_support, self._all_predicted = parts = _thirds(sums)
        self.hits, self.support, self.predicted = (part[:, :-1] for part in parts)
        _, support, predicted = (part[:, :-1] for part in _thirds(whole))
        self.occurs, self.appears = support > 0, support + predicted > 0

    @classmethod
    def of(cls, scored: Scored) -> "Counts":
        return cls(sums := class_sums(scored, scored.whole), sums)

    def precision(self) -> np.ndarray:
        present = self.support + self.predicted > 0
        return np.where(present, divided(self.hits, self.predicted, 0), np.nan)

    def recall(self) -> np.ndarray:
        return divided(self.hits, self.support)

    def f1(self) -> np.ndarray:
        return divided(2 * self.hits, self.support + self.predicted)

    def kappa(self) -> np.ndarray:
        return divided(self._beyond_chance(), self._unlike(self._all_support, self._all_predicted))

    def mcc(self) -> np.ndarray:
        support, predicted = (
            self._unlike(each, each) for each in (self._all_support, self._all_predicted)
        )
        correlation = divided(self._beyond_chance(), np.sqrt(support * predicted), 0)
        return np.where(support > 0, correlation, np.nan)

    def _beyond_chance(self) -> np.ndarray:
        by_chance = (self.support * self.predicted).sum(axis=1)
        return self.support.sum(axis=1) * self.hits.sum(axis=1) - by_chance

    @staticmethod
    def _unlike(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The pairs of a row from each that differ in class."""
        return (one * (other.sum(axis=1, keepdims=True) - other)).sum(axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class CountMetric(SumMetric):
    """A metric from the classes' counts."""

    formula: Callable[[Counts], np.ndarray]
    over: str | None = None  # the attribute of Counts by which the classes are averaged
    trials: str | None = None  # the one of which the positive class's hits are a share

    def sums(self, scored: Scored, units: Units) -> np.ndarray:
        return class_sums(scored, units)

    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        counts = Counts(sums, whole)
        values = self.formula(counts)
        if self.over is None:
            return values[:, self.positive] if self.about_positive else values
        weights = np.broadcast_to(getattr(counts, self.over), values.shape)
        return divided(np.nansum(values * weights, axis=1), weights.sum(axis=1))

    def proportion(self, scored: Scored) -> tuple[float, float] | None:
        if self.trials is None:
            return None
        counts = Counts.of(scored)
        return float(counts.hits[0, self.positive]), getattr(counts, self.trials)[0, self.positive]

    def reach(self, value: float) -> float:
        """An agreement beyond chance is 0 for a constant, whatever rows may come."""
        return 0 if self.low < 0 and abs(value) < 1e-12 else super().reach(value)

    def unfit_for(self, rows: Rows) -> str | None:
        if self.about_positive and rows.has_classes and self.positive is None:
            advice = f"name it with --positive, or use {self.name}_macro"
            return f"is about one class, and there are {len(rows.labels)}: {advice}"
        return super().unfit_for(rows)


def per_class(scored: Scored) -> dict[str, np.ndarray]:
    counts = Counts.of(scored)
    scores = {
        "precision": counts.precision()[0],
        "recall": counts.recall()[0],
        "f1": counts.f1()[0],
    }
    return {"rows": np.bincount(scored.y_true, minlength=len(scored.rows.labels)), **scores}


def class_intervals(scored: Scored) -> dict[str, np.ndarray]:
    """The ends of the 95% intervals of `per_class`, with the fits taken as fixed."""
    rows = scored.rows
    is_plain = rows.are_plain and len(np.unique(rows.numbers)) == len(rows)
    # Repeats test a row again, which brings no new row.
    tied = rows if rows.groups is not None else replace(rows, groups=rows.numbers)
    sums = class_sums(scored, scored.whole if is_plain else Units.independent(tied))
    counts = Counts(sums, sums)

    def of(trials: np.ndarray) -> np.ndarray:
        shares = zip(counts.hits.T, trials.T, strict=True)
        return np.array([_share_interval(*share, is_plain) for share in shares])

    # F1 is no share, but it rises with one: Jaccard's index.
    jaccard = of(counts.support + counts.predicted - counts.hits)
    f1 = 2 * jaccard / (1 + jaccard)
    return {"precision": of(counts.predicted), "recall": of(counts.support), "f1": f1}


def _share_interval(hits: np.ndarray, trials: np.ndarray, is_plain: bool) -> np.ndarray:
    """Wilson's, on as many plain rows as would vary like these units."""
    total, units = trials.sum(), int(np.count_nonzero(trials))
    if units < (1 if is_plain else 2):
        return np.full(2, np.nan)
    if is_plain:
        return np.array(wilson(hits.sum(), total))
    share = min(hits.sum() / total, 1)
    variance = ((hits - share * trials) ** 2).sum() / total**2 * units / (units - 1)
    size = share * (1 - share) / variance if variance > 1e-20 else effective_count(trials)
    return np.array(wilson(share * size, size, t_quantile(units - 1, 0.975)))


def _metric(name: str, title: str, formula: Any, low: float = 0, **more: Any) -> CountMetric:
    more["favours_a_constant"] = "about_positive" in more
    return CountMetric(
        name, title, True, low, 1, task="classification", pooled=True, formula=formula, **more
    )


def _one_sided(name: str, formula: Any, trials: str, when: str) -> CountMetric:
    caution = f"{name.title()} alone rewards a model that raises the alarm {when}. "
    caution += "Rank by f1, or give --costs."
    return _metric(name, name, formula, about_positive=True, trials=trials, caution=caution)


BALANCED_ACCURACY = _metric("balanced_accuracy", "balanced accuracy", Counts.recall, over="occurs")
PRECISION = _one_sided("precision", Counts.precision, "predicted", "almost never")
RECALL = _one_sided("recall", Counts.recall, "support", "always")
F1 = _metric("f1", "F1", Counts.f1, about_positive=True)
PRECISION_MACRO = _metric("precision_macro", "macro precision", Counts.precision, over="appears")
RECALL_MACRO = _metric("recall_macro", "macro recall", Counts.recall, over="appears")
F1_MACRO = _metric("f1_macro", "macro F1", Counts.f1, over="appears")
F1_WEIGHTED = _metric("f1_weighted", "weighted F1", Counts.f1, over="support")
KAPPA = _metric("kappa", "Cohen's kappa", Counts.kappa, -1)
MCC = _metric("mcc", "Matthews correlation", Counts.mcc, -1)
