"""A regression of people's codes, where a machine has coded every row and people a random few.

Let r be the machine's residual in the regression of its own answers over all rows. On the checked
rows, y − λ·r is regressed in place of y. Since r has no slope over all rows, that adds no bias
however the machine errs, and it takes away the part of the checked rows' luck that r shows. This is
prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023): each term has
the λ from 0 to 1 of least variance, and 0 gives the checked rows alone.

So no interval is wider than that of the coded rows alone. Standard errors are the larger of the
robust ones (Bell and McCaffrey 2002) and the classical ones, and allow for a few mistakes that the
sample did not show. The intervals take your rows for a sample of something larger, and people's
codes for the truth.

The JSON names the `outcome`. `regression` has an entry for `intercept`, for each column of numbers,
and as `COL=VALUE` for each value of a category but its first. Each has its `value`, `low`, `high`
and `p`. Beside them stand `uncorrected`, from the model's codes as they are, and `checked_only`,
from people's. A date counts in years. Rows with an empty predictor are left out
(`incomplete-rows`).

A regression takes up to 100 terms. It needs 10 coded rows that differ from the commonest outcome,
and 3 rows or groups for each term.

**How well it works.**

```text
python benchmarks/coders.py FOLDER --part estimate --trials 250
```

Each trial draws 3,000 rows from Dutch headlines or US bill titles, and hides all but 150 or 500 of
their published codes. The machine is a linear SVM or the truth, slanted for one value of a
predictor; or it guesses. A cell's figure is good to about ±3 points.

| What | On average | In the worst cell |
|---|---|---|
| A corrected term's interval covers | 97% | 93% |
| The uncorrected one of that predictor, with a slanted machine | 2% | 0% |
| A share's interval covers; for a value of `--by` | 96%; 96% | 94%; 95% |
| A term of `predict --regress` covers (`--part predict --trials 80`) | 97% | 95% |

The gain depends on the machine. The widest term's interval was 0.76 of the coded rows' own with the
best, 0.99 with an SVM on the headlines, and 1.00 with guesses.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from evaltrack.stats._rows import FEW_ROWS

_NEWTON_STEPS = 40
_MANY_UNITS = 2000  # none of so many has leverage to speak of


class Coefficients(NamedTuple):
    """Each term's value, with its standard error and their degrees of freedom."""

    value: np.ndarray
    error: np.ndarray
    df: np.ndarray

    @property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        reach = special.stdtrit(self.df, 0.975) * self.error
        return self.value - reach, self.value + reach

    @property
    def p(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(2 * special.stdtr(self.df, -np.abs(self.value) / self.error))


def trust(own: np.ndarray, shown: np.ndarray, unseen: np.ndarray | float) -> np.ndarray:
    """The λ for which Σ(own − λ·shown)² + (λ·unseen)² is least."""
    spread = (shown**2).sum(axis=0) + np.square(unseen)
    return np.asarray(((own * shown).sum(axis=0) / np.maximum(spread, 1e-300)).clip(0, 1))


@dataclass(frozen=True, eq=False)
class Regression:
    """The terms of some rows, and how an outcome is regressed on them."""

    x: np.ndarray  # rows by terms, in a basis that is well conditioned
    basis: np.ndarray  # turns coefficients of that basis into the terms'
    units: np.ndarray  # each row's group, or the row itself
    is_logistic: bool

    @classmethod
    def of(cls, terms: np.ndarray, groups: np.ndarray | None, is_logistic: bool) -> "Regression":
        basis = np.linalg.inv(np.linalg.qr(terms, mode="r")) * np.sqrt(len(terms))
        units = np.arange(len(terms)) if groups is None else groups
        return cls(terms @ basis, basis, units, is_logistic)

    def on(self, rows: np.ndarray) -> "Regression":
        return Regression(self.x[rows], self.basis, self.units[rows], self.is_logistic)

    def plain(self, y: np.ndarray) -> Coefficients | None:
        """The usual fit, with the larger of its robust and classical errors. None if infinite."""
        fit, is_finite = self._fit(y)
        if not is_finite:
            return None
        mean, weights = self._mean(fit)
        variance = (self._influences(y - mean, weights) ** 2).sum(axis=0)
        variance = np.maximum(variance, self._if_alike(y - mean, weights))
        return Coefficients(self.basis @ fit, np.sqrt(variance), self._reach(weights)[1])

    def corrected(
        self, checked: np.ndarray, y: np.ndarray, machine: np.ndarray, step: float
    ) -> Coefficients | None:
        """`y` is for the rows at `checked`, and `machine` for all: NaN where it has no answer.

        A mistake is off by at least `step`.
        """
        sample = self.on(checked)
        if (alone := sample.plain(y)) is None:
            return None
        answered, r = np.isfinite(machine), np.zeros(len(machine))
        if answered.any():
            some = self.on(answered)
            r[answered] = machine[answered] - some._mean(some._fit(machine[answered])[0])[0]
        start = np.linalg.solve(self.basis, alone.value)
        mean, weights = self._mean(start)
        of_sample = np.searchsorted(np.unique(self.units), np.unique(sample.units))
        shown = -self._influences(r, weights)
        shown[of_sample] += sample._influences(r[checked], weights[checked])
        own = np.zeros(shown.shape)
        own[of_sample] = sample._influences(y - mean[checked], weights[checked])
        # A good machine makes so few mistakes that a sample may show too few, as in the rows test.
        unseen = FEW_ROWS * step * sample._reach(weights[checked])[0]
        value, error, lambdas = alone.value.copy(), alone.error.copy(), trust(own, shown, unseen)
        for term, share in enumerate(lambdas):
            fit, is_finite = sample._fit(y - share * r[checked], start)
            left = own[:, term] - share * shown[:, term]
            alike = sample._if_alike(y - mean[checked] - share * r[checked], weights[checked])
            found = np.sqrt(max(left @ left, alike[term]) + (share * unseen[term]) ** 2)
            if is_finite and found < error[term]:
                value[term], error[term] = self.basis[term] @ fit, found
        return Coefficients(value, error, alone.df)

    def _mean(self, fit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's expected outcome, and how fast that moves."""
        if not self.is_logistic:
            return self.x @ fit, np.ones(len(self.x))
        mean = special.expit(self.x @ fit)
        return mean, mean * (1 - mean)

    def _fit(self, y: np.ndarray, start: np.ndarray | None = None) -> tuple[np.ndarray, bool]:
        """By Newton's method, since libraries take no logistic outcome outside 0 to 1."""
        fit = np.zeros(self.x.shape[1]) if start is None else start
        for _ in range(_NEWTON_STEPS):
            mean, weights = self._mean(fit)
            step, _, rank, _ = np.linalg.lstsq(
                self._curvature(weights), self.x.T @ (y - mean), rcond=1e-11
            )
            fit = fit + step
            if rank < len(fit) or np.abs(step).max() < 1e-8 * (1 + np.abs(fit).max()):
                return fit, bool(rank == len(fit))
        return fit, False

    def _curvature(self, weights: np.ndarray) -> np.ndarray:
        return np.asarray(self.x.T @ (self.x * weights[:, None]))

    def _influences(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Units by terms, with Bell and McCaffrey's (2002) correction for a unit's leverage."""
        root = np.linalg.inv(np.linalg.cholesky(self._curvature(weights))).T
        z = self.x @ root
        scores = self._by_unit(z * (residuals - weights * (z @ (z.T @ residuals)))[:, None])
        if len(scores) <= _MANY_UNITS:
            blocks = np.stack([self._by_unit(z * (weights * own)[:, None]) for own in z.T], axis=1)
            leverage, axes = np.linalg.eigh(blocks)
            turned = np.einsum("uij,ui->uj", axes, scores) / np.sqrt((1 - leverage).clip(1e-6))
            scores = np.einsum("uij,uj->ui", axes, turned)
        return np.asarray(scores @ (self.basis @ root).T)

    def _if_alike(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The terms' classical variance. Three rows that happen to agree have no robust one."""
        inverse = np.linalg.inv(self._curvature(weights))
        residuals = residuals - weights * (self.x @ (inverse @ (self.x.T @ residuals)))
        spread = residuals @ residuals / weights.sum() / (1 - self.x.shape[1] / len(self.x))
        return np.asarray(spread * np.diag(self.basis @ inverse @ self.basis.T))

    def _reach(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each term: how far one of the rows behind it moves it, and its degrees of freedom."""
        moves = np.abs(self.x @ np.linalg.solve(self._curvature(weights), self.basis.T))
        parts = self._by_unit(moves**2 * weights[:, None])
        units = parts.sum(axis=0) ** 2 / (parts**2).sum(axis=0)
        df = np.minimum(units - 1, len(self.x) - self.x.shape[1]).clip(1)
        return weights @ moves**3 / (weights @ moves**2), df

    def _by_unit(self, values: np.ndarray) -> np.ndarray:
        codes = np.unique(self.units, return_inverse=True)[1]
        return np.column_stack([np.bincount(codes, column) for column in values.T])
