"""A range of a tuned value, known by its quantiles: `between`, or a SciPy distribution."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from evaltrack._errors import InputError
from evaltrack._models.spec import NamedDistribution, between

# Shares that are no round numbers, so that only a discrete range is whole at all of them.
_PROBES = np.arange(1, 22) / math.sqrt(485)


@dataclass(frozen=True)
class Range:
    quantile: Callable[[Any], Any]
    whole: bool
    log: bool  # how it is best shown
    members: range | None = None  # all of its values, where they can be listed

    def at(self, share: float, leeway: float = 1e-4) -> float:
        """The quantile, in as few digits as stay within `leeway`: what is shown is what is used."""
        if self.whole:
            return int(self.quantile(share))
        leeway = min(leeway, share / 2, (1 - share) / 2)
        low, exact, high = map(float, self.quantile(share + leeway * np.array([-1, 0, 1])))
        rounded = (float(f"{exact:.{digits}g}") for digits in range(2, 17))
        return next((value for value in rounded if low <= value <= high), exact)

    @property
    def definition(self) -> list[object]:
        """The same for equal ranges, however they were written."""
        ends = self.members and [self.members.start, self.members.stop]
        return [self.whole, ends, *(f"{value:.9g}" for value in self.quantile(_PROBES))]


def range_of(value: Any) -> Range | None:
    """None for an ordinary value."""
    if isinstance(value, between):
        return _between(value._low, value._high, value._log)
    if isinstance(value, NamedDistribution):
        try:
            value = getattr(stats, value.name)(*value.arguments, **value.keywords)
        except (TypeError, ValueError):
            raise InputError(f"scipy.stats.{value.name} does not take these arguments.") from None
    if isinstance(getattr(value, "dist", None), stats.rv_continuous | stats.rv_discrete):
        return _distribution(value.ppf, value.dist.name)
    if type(value).__module__.startswith("scipy.stats.") and hasattr(value, "icdf"):
        return _distribution(value.icdf, type(value).__name__)
    return None


def _between(low: float, high: float, log: bool) -> Range:
    whole = isinstance(low, int) and isinstance(high, int)
    start, end = float(low), float(high + whole)  # n stands for all from n up to n + 1

    def quantile(share: Any) -> Any:
        value = start ** (1 - share) * end**share if log else start + share * (end - start)
        return np.clip(np.floor(value) if whole else value, float(low), float(high))

    return Range(quantile, whole, log, range(int(low), int(high) + 1) if whole else None)


def _distribution(quantile: Callable[[Any], Any], name: str) -> Range:
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(quantile(_PROBES), float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != _PROBES.shape or not np.isfinite(values).all():
        raise InputError(f"The distribution {name} gives no numbers. Check its arguments.")
    whole = bool((values == values.round()).all() and np.abs(values).max() < 2**40)
    low, middle, high = values[0], np.median(values), values[-1]
    return Range(quantile, whole, log=bool(low > 0 and middle - low < (high - low) / 4))
