"""A metric of models that were trained several times: its mean over their seeds."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored, Units


@dataclass(frozen=True, eq=False, kw_only=True)
class OverSeeds(Metric):
    """The mean of another metric over `Predictions.seeds`. Without those it is that metric."""

    one: Metric  # of one seed

    @classmethod
    def of(cls, metric: Metric) -> Metric:
        settings = {own.name: getattr(metric, own.name) for own in dataclasses.fields(Metric)}
        mean = cls(one=metric, **settings)
        for name in ("is_row_mean", "root", "resamples", "most_units"):
            object.__setattr__(mean, name, getattr(metric, name))
        return mean

    def _mean(self, method: Callable[..., Any], scored: Scored, *arguments: Any) -> Any:
        return np.mean([method(own, *arguments) for own in scored.seeds or [scored]], axis=0)

    def value(self, scored: Scored) -> float:
        return float(self._mean(self.one.value, scored))

    def by_seed(self, scored: Scored) -> np.ndarray:
        return np.array([self.one.value(own) for own in scored.seeds])

    def by_unit(self, scored: Scored, units: Units) -> Any:
        return self._mean(self.one.by_unit, scored, units)

    def without_each(self, scored: Scored, units: Units) -> Any:
        return self._mean(self.one.without_each, scored, units)

    def replicates(self, scored: Scored, which: slice = slice(None)) -> Any:
        return self._mean(self.one.replicates, scored, which)

    def influences(self, scored: Scored, units: Units, folds: Units | None = None) -> Any:
        return self._mean(self.one.influences, scored, units, folds)

    def proportion(self, scored: Scored) -> tuple[float, float] | None:
        return None if len(scored.seeds) > 1 else self.one.proportion(scored)

    def counted_rows(self, scored: Scored) -> np.ndarray | None:
        return None if len(scored.seeds) > 1 else self.one.counted_rows(scored)

    def counts(self, rows: Rows) -> bool:
        return self.one.counts(rows)

    def by_chance(self, rows: Rows) -> float | None:
        return self.one.by_chance(rows)

    def why_undefined(self, scored: Scored) -> str:
        seeds = scored.seeds or [scored]
        return self.one.why_undefined(next(filter(self.one.lacking, seeds), scored))

    def reach(self, value: float) -> float:
        return self.one.reach(value)

    @property
    def on_unit_scale(self) -> bool:
        return self.one.on_unit_scale

    @property
    def option(self) -> str | None:
        return self.one.option

    @property
    def key(self) -> str:
        return self.one.key

    @property
    def fingerprint(self) -> str:
        return self.one.fingerprint
