"""Which models could be best: multiple comparisons with the best (Hsu 1984; Lei 2020)."""

import itertools
import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from evaltrack._errors import InputError
from evaltrack.stats._arrays import check_alpha
from evaltrack.stats._result import ROUNDING
from evaltrack.stats._rows import losses_of

_DRAWS = 40_000  # at alpha 0.05, a critical value is then right to about 0.01
_LEAST_BEYOND = 100  # draws past it. With fewer, Bonferroni's bound takes its place.


def best_set(
    losses: Mapping[Any, ArrayLike] | pd.DataFrame | ArrayLike,
    folds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    alpha: float = 0.05,
) -> list[Hashable]:
    """The models that could be best. The truly best is among them with a chance of 1 − alpha.

    A model is ruled out if its largest standardised loss to another is beyond the 1 − alpha/2
    quantile of that maximum, or if it loses a pair after Holm's correction. Each of the two drops
    the best model with a chance of at most alpha/2. For two models it is `rows_test`'s verdict.

    Parameters
    ----------
    losses
        Each model's loss on each row, so that lower is better: a dict of arrays, or a DataFrame or
        an array with a column for each model.
    folds, groups, alpha
        As in `rows_test`.

    Returns
    -------
    list
        The names, or the numbers of the columns, with the lowest mean loss first.

    Examples
    --------
    >>> wrong = {"a": [0, 0, 0, 1] * 50, "b": [0, 0, 1, 0] * 50, "c": [1, 0, 1, 1] * 50}
    >>> evaltrack.stats.best_set(wrong)
    ['a', 'b']
    """
    check_alpha(alpha)
    columns = _by_model(losses)
    given = {f"the loss of {name!r}": own for name, own in columns.items()}
    ranked = sorted(
        zip(columns, losses_of(given, folds, groups), strict=True), key=lambda each: each[1].mean
    )
    p, behind = np.full((len(ranked), len(ranked)), np.nan), np.zeros((len(ranked),) * 2, bool)
    for (i, (_, a)), (j, (_, b)) in itertools.combinations(enumerate(ranked), 2):
        p[i, j] = p[j, i] = a.against(b, alpha).p
        behind[j, i] = True
    kept = could_be_best(p, behind, np.array([own.variation.terms for _, own in ranked]), alpha)
    return [name for (name, _), is_kept in zip(ranked, kept, strict=True) if is_kept]


def _by_model(losses: Any) -> dict[Hashable, Any]:
    if not isinstance(losses, Mapping | pd.DataFrame):
        table = np.asarray(losses, dtype=None if isinstance(losses, np.ndarray) else object)
        if table.ndim != 2 or len(table) < table.shape[1]:
            raise InputError(
                "`losses` needs a line for each row and a column for each model, and has the "
                f"shape {table.shape}. Or give a dict with an array for each model."
            )
        losses = dict(enumerate(table.T))
    columns = dict(losses.items())
    if not columns or len(columns) < len(losses.keys()):
        raise InputError("`losses` needs at least one model, and a different name for each.")
    return columns


def could_be_best(
    p: np.ndarray, behind: np.ndarray, terms: np.ndarray | None, alpha: float
) -> np.ndarray:
    """Whether each model stays.

    `p` has each pair's two-sided p, or NaN, and `behind[i, j]` says that i did worse than j. The
    products of the lines of `terms` are the covariances of the scores, if those are known.
    """
    upper, loses = np.triu_indices(len(p), 1), np.zeros(p.shape, bool)
    loses[upper] = holm(p[upper]) < alpha
    kept = ~((loses | loses.T) & behind).any(axis=1)

    draws = None if terms is None or alpha / 2 * _DRAWS < _LEAST_BEYOND else _Draws(terms)
    for i in np.flatnonzero(kept):
        rivals = np.flatnonzero(np.isfinite(p[i]))
        least = p[i, rivals][behind[i, rivals]].min(initial=1)
        if least * len(rivals) < alpha and len(rivals):  # Bonferroni's bound settles it
            kept[i] = False
        elif least < alpha and draws is not None:
            # As a normal score, a p carries its own degrees of freedom, and an exact test's too.
            kept[i] = -special.ndtri(least / 2) <= draws.critical(int(i), rivals, alpha)
    return np.asarray(kept)


class _Draws:
    """The models' scores, drawn from their joint normal as if all were equally good."""

    def __init__(self, terms: np.ndarray) -> None:
        self._terms = terms
        self._scores: np.ndarray | None = None

    def critical(self, model: int, rivals: np.ndarray, alpha: float) -> float:
        """The 1 − alpha/2 quantile of the model's largest standardised loss to its rivals."""
        if self._scores is None:
            # What all the models share cancels in every pair.
            terms = np.nan_to_num(self._terms - self._terms[0])
            values, vectors = np.linalg.eigh(terms @ terms.T)
            root = vectors * np.sqrt(values.clip(0)) @ vectors.T
            self._scores = root @ np.random.default_rng(0).normal(size=(len(root), _DRAWS))
        losses = self._scores[model] - self._scores[rivals]
        errors = losses.std(axis=1)
        differ = errors > math.sqrt(ROUNDING) * errors.max()
        if not differ.any():
            return 0
        largest = (losses[differ] / errors[differ, None]).max(axis=0)
        return float(np.quantile(largest, 1 - alpha / 2))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjusted p-values. An undefined p is no test, and stays undefined."""
    adjusted = np.full(len(p_values), np.nan)
    order = np.argsort(p_values, kind="stable")[: np.isfinite(p_values).sum()]
    factors = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(factors * p_values[order]), 1)
    return adjusted
