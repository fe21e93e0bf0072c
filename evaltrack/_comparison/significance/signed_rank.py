"""The Bayesian signed-rank test (Benavoli, Corani, Demšar and Zaffalon 2017)."""

import functools

import numpy as np

_PRIOR = 0.5  # the weight of one imagined data set on which the two are equal
_DRAWS = 50_000


def signed_rank_posterior(
    differences: np.ndarray, region: float, draws: int = _DRAWS
) -> np.ndarray:
    """Draws of the probabilities that a difference lies below, inside and above ±`region`."""
    differences = np.append(0.0, differences)
    # Rounded, so that a sum that lies on the region's edge counts half for each side.
    sums = np.add.outer(differences, differences) / (np.abs(differences).max() or 1)
    edge = 2 * region / (np.abs(differences).max() or 1)
    below, above = (np.heaviside(np.round(side * sums - edge, 10), 0.5) for side in (-1, 1))
    weights = _weights(len(differences), draws)
    left, right = (((weights @ side) * weights).sum(axis=1) for side in (below, above))
    return np.column_stack([left, np.maximum(1 - left - right, 0), right])


@functools.lru_cache(maxsize=2)
def _weights(count: int, draws: int) -> np.ndarray:
    return np.random.default_rng(0).dirichlet([_PRIOR, *np.ones(count - 1)], draws)


def likeliest_shares(posterior: np.ndarray) -> tuple[float, ...]:
    """How often each of the three is the most probable. Ties are shared."""
    leads = posterior >= posterior.max(axis=1, keepdims=True) - 1e-12
    return tuple((leads / leads.sum(axis=1, keepdims=True)).mean(axis=0).tolist())
