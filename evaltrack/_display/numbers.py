"""Numbers as people read them: as many digits as the interval supports, and never a false 0."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric

MISSING = "n/a"
_ROUNDING_NOISE = 1e-9


def _decimals_for(value: float, significant: int) -> int:
    if not value or not math.isfinite(value):
        return 0
    return max(0, significant - 1 - math.floor(math.log10(abs(value))))


@dataclass(frozen=True)
class Digits:
    """Writes the values of one metric alike, so that they line up and can be compared."""

    decimals: int
    significant: int = 15  # values far larger than the best one need fewer decimals

    @classmethod
    def suiting(cls, metric: Metric, estimate: Estimate | None) -> "Digits":
        if estimate is None or not estimate.defined:
            return cls(3)
        width = estimate.high - estimate.low
        least = 3 if metric.on_unit_scale else _decimals_for(max(abs(estimate.value), width), 3)
        extra = min(max(_decimals_for(width, 2) - least, 0), 2)
        return cls(least + extra if estimate.value or width > 0 else 3, 4 + extra)

    @classmethod
    def of_interval(cls, estimate: Estimate) -> "Digits":
        """For a number on any scale."""
        return cls(_decimals_for(estimate.high - estimate.low, 3))

    def __call__(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return MISSING
        if abs(value) < _ROUNDING_NOISE * 10.0**-self.decimals:
            value = 0.0
        if abs(value) >= 1e10 or self.decimals > 8:
            text = f"{value:.4g}"
        elif value and not round(value, self.decimals):
            text = f"{value:.1g}"
        else:
            decimals = _decimals_for(value, self.significant) if value else self.decimals
            text = f"{value:,.{min(self.decimals, decimals)}f}"
        return text.replace("-", "−")

    def interval(self, low: float, high: float) -> str:
        return "" if math.isnan(low + high) else f"{self(low)} to {self(high)}"

    def with_interval(self, value: float, low: float, high: float) -> str:
        interval = self.interval(low, high)
        return f"{self(value)} ({interval})" if interval else self(value)

    def estimate(self, estimate: Estimate | None) -> str:
        if estimate is None:
            return ""
        return self.with_interval(estimate.value, estimate.low, estimate.high)


def number(value: float | None) -> str:
    """A number that stands alone: three decimals, or four significant digits if it is large."""
    size = abs(value or 0)
    return Digits(_decimals_for(size, 4) if size >= 1 else max(3, _decimals_for(size, 2)))(value)


def count(value: float) -> str:
    """A number of rows, or the sum of their weights."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def region(half_width: float) -> str:
    return f"±{half_width:,.0f}" if half_width >= 10 else f"±{half_width:.2g}"


def statistic(value: float) -> str:
    return Digits(2)(value)


def p_value(p: float, alpha: float = 0.05) -> str:
    """The p, with enough digits that it stays on its own side of the level."""
    if math.isnan(p):
        return MISSING
    if p < min(0.001, alpha):
        return f"< {min(0.001, alpha):g}"
    decimals = max(2, _decimals_for(p, 2))
    while round(p, decimals) == alpha != p and decimals < 8:
        decimals += 1
    return f"{p:.{decimals}f}"


def p_equals(p: float, alpha: float = 0.05) -> str:
    text = p_value(p, alpha)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def percent(share: float) -> str:
    """A count's share. It is never rounded to all or none."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def share(value: float) -> str:
    return f"{value:.1%}" if math.isfinite(value) else MISSING


def chance(probability: float) -> str:
    """A posterior probability, which only rounding can make certain."""
    return percent(min(max(probability, 0.001), 0.999))


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def side_by_side(values: Sequence[float]) -> Callable[[float], str]:
    """How to write numbers that are read together: with enough digits to show that they differ."""
    gap = max(values, default=0) - min(values, default=0)
    if not 0 < gap < max(map(abs, values), default=0) / 100:
        return number
    return lambda value: f"{value:,.{min(_decimals_for(gap, 2), 20)}f}".replace("-", "−")


def duration(seconds: float | None) -> str:
    """To two digits, which is all that a timing is good for."""
    return "" if seconds is None else f"{_two_digits(seconds)} s"


def file_size(size: int | None) -> str:
    if size is None:
        return ""
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{_two_digits(size / unit)} {name}"


def _two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.{_decimals_for(value, 2)}f}"
