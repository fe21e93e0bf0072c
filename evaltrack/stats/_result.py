"""What a test returns, and Student's distribution."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

ROUNDING = 1e-12  # of a value: what differs by less is the same


@dataclass(frozen=True)
class PairedResult:
    """What a test finds about a − b. NaN stands for what the data cannot give.

    Attributes
    ----------
    difference : float
        In the units of the losses or scores.
    low, high : float
        Its interval, at the level 1 − alpha.
    p : float
        Two-sided.
    standard_error, df : float
        Of the difference, and its degrees of freedom.
    """

    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    standard_error: float = math.nan
    df: float = math.nan

    @property
    def t(self) -> float:
        """The difference in standard errors."""
        if self.standard_error:
            return self.difference / self.standard_error
        return 0.0 if self.p == 1 else math.nan


def student(difference: float, error: float, df: float, alpha: float) -> PairedResult:
    """Student's test. With no spread at all, any difference but 0 has no p."""
    difference = float(difference)
    if not error:
        ends, p = (math.nan, math.nan) if difference else (0.0, 1.0)
        return PairedResult(difference, ends, ends, p, 0.0, df)
    half, p = t_quantile(df, 1 - alpha / 2) * error, two_sided(difference / error, df)
    return PairedResult(difference, difference - half, difference + half, p, error, df)


def t_quantile(df: float, probability: float) -> float:
    return float(special.stdtrit(df, probability))


def two_sided(t: float, df: float) -> float:
    return float(2 * special.stdtr(df, -abs(t)))


def spread(values: np.ndarray, magnitude: float = 0.0) -> float:
    """The sample standard deviation: exactly 0 where the values differ only by rounding."""
    deviation = float(np.std(values, ddof=1))
    return deviation if deviation > ROUNDING * max(magnitude, float(np.abs(values).max())) else 0.0


def unless_rounding(difference: float, magnitude: float) -> float:
    return 0.0 if abs(difference) <= ROUNDING * abs(magnitude) else difference
