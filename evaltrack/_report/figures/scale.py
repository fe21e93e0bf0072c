"""One axis of a panel: its limits, and its ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

_MARGIN = 0.05


@dataclass
class Scale:
    label: str
    bins: int  # the most steps between ticks
    log: bool = False
    whole: bool = False  # ticks only at whole numbers
    listed: dict[float, str] | None = None  # ticks of its own
    has_numbers: bool = True
    start: float | None = None  # where either is None, the values decide
    end: float | None = None
    values: list[np.ndarray] = field(default_factory=list)

    def flat(self, values: np.ndarray) -> np.ndarray:
        """On a scale where distance is difference."""
        if not self.log:
            return values
        return np.log10(np.where(values > 0, values, np.nan))

    def limits(self) -> tuple[float, float]:
        values = self.flat(np.concatenate([np.empty(0), *self.values]))
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if high - low <= 1e-13 * max(abs(low), abs(high)) + 1e-300:
            room = 1 if self.log else _MARGIN * (abs(low) if abs(low) > 1e-280 else 1)
            low, high = low - room, high + room
        low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
        if self.log:
            low, high = 10**low, 10**high
        return low if self.start is None else self.start, high if self.end is None else self.end

    def ticks(self, limits: tuple[float, float]) -> dict[float, str]:
        low, high = sorted(limits)
        if self.listed is not None:
            return {at: text for at, text in self.listed.items() if low <= at <= high}
        return numbered(round_numbers(low, high, self.bins, self.whole))


def round_numbers(low: float, high: float, bins: int, whole: bool = False) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten: at least two, in at most about `bins` steps."""
    least = (high - low) / bins
    if not 0 < least < math.inf:
        return []
    power = 10.0 ** math.floor(math.log10(least))
    steps = [each * power for each in (0.2, 0.5, 1, 2, 5, 10)]
    wide_enough = next(step for step in steps if step >= least * (1 - 1e-12))
    for step in reversed(steps[: steps.index(wide_enough) + 1]):
        step = max(1, step) if whole and math.floor(high) > math.ceil(low) else step
        multiples = range(math.ceil(low / step - 1e-10), math.floor(high / step + 1e-10) + 1)
        if len(multiples) > 1:
            break
    return [step * multiple for multiple in multiples]


def numbered(ticks: Sequence[float]) -> dict[float, str]:
    return {at: tick_text(at) for at in ticks}


def tick_text(value: float, _: object = None) -> str:
    text = f"{value:,.8g}"
    for size, suffix in ((1e5, "k"), (1e6, "M"), (1e9, "G")):
        if size <= abs(value) < 1e12:
            text = f"{value / (1e3 if suffix == 'k' else size):.8g}{suffix}"
    return text.replace("-", "−")
