"""The textbook tests: of the folds' scores, and of two classifiers' mistakes."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from evaltrack._errors import InputError
from evaltrack.stats._arrays import check_alpha, paired_numbers
from evaltrack.stats._result import PairedResult, spread, student, t_quantile, unless_rounding

RULE_OF_THREE = 3  # what n rows never showed may yet happen 3 times in n (Hanley 1983)


def paired_t(scores_a: ArrayLike, scores_b: ArrayLike, *, alpha: float = 0.05) -> PairedResult:
    """Student's paired t-test.

    On the folds of a cross-validation it is too eager, since they share their training rows.

    Parameters
    ----------
    scores_a, scores_b
        Each model's score on each fold.
    alpha
        The interval is at the level 1 − alpha.

    Examples
    --------
    >>> round(evaltrack.stats.paired_t([0.91, 0.93, 0.90], [0.85, 0.84, 0.88]).p, 3)
    0.108
    """
    return corrected_t(scores_a, scores_b, 0, alpha=alpha)


def corrected_t(
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    test_ratio: float | None = None,
    *,
    alpha: float = 0.05,
) -> PairedResult:
    """The corrected resampled t-test (Nadeau and Bengio 2003; Bouckaert and Frank 2004).

    With d the differences on J splits, se² = (1/J + test_ratio) · var(d), on J − 1 degrees of
    freedom.

    Parameters
    ----------
    scores_a, scores_b
        Each model's score on each split.
    test_ratio
        Test rows ÷ training rows. The default, 1/(J − 1), is that of J folds. Repeated folds and
        random splits must give it, as must more than 20 splits.
    alpha
        The interval is at the level 1 − alpha.

    Examples
    --------
    >>> round(evaltrack.stats.corrected_t([0.91, 0.93, 0.90], [0.85, 0.84, 0.88]).p, 3)
    0.219
    """
    check_alpha(alpha)
    a, b = paired_numbers({"`scores_a`": scores_a, "`scores_b`": scores_b})
    d, count, magnitude = a - b, len(a), float(np.abs(a).max())
    ratio = _test_ratio(test_ratio, count)
    error = math.sqrt(1 / count + ratio) * spread(d, magnitude)
    return student(unless_rounding(d.mean(), magnitude), error, count - 1, alpha)


def _test_ratio(given: float | None, splits: int) -> float:
    if given is None and splits <= 20:  # more are seldom the folds of one repeat
        return 1 / (splits - 1)
    if not (isinstance(given, int | float | np.number) and 0 <= given < math.inf):
        raise InputError(
            "Give `test_ratio`, the test rows ÷ training rows of a split: 1/9 for ten folds, "
            "however often they are repeated."
        )
    return float(given)


def mcnemar(wrong_a: ArrayLike, wrong_b: ArrayLike, *, alpha: float = 0.05) -> PairedResult:
    """McNemar's (1947) exact test of two fitted classifiers on the same independent rows.

    The interval is Bonett and Price's (2012), widened to the exact conditional one, so that it
    never excludes 0 where the test does not.

    Parameters
    ----------
    wrong_a, wrong_b
        For each row, True or 1 where the model was wrong: the difference is then that of the error
        rates. Give where it was right for that of the accuracies.
    alpha
        The interval is at the level 1 − alpha.

    Examples
    --------
    >>> evaltrack.stats.mcnemar([1, 1, 1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 0, 0, 0, 0]).p
    0.03125
    """
    check_alpha(alpha)
    a, b = paired_numbers({"`wrong_a`": wrong_a, "`wrong_b`": wrong_b})
    if not is_zero_one(a, b):
        raise InputError("McNemar's test takes True or False for each row, such as `y_pred != y`.")
    only_a, only_b, n = int((a > b).sum()), int((b > a).sum()), len(a)
    discordant = only_a + only_b
    if not discordant:
        half = min(1, RULE_OF_THREE / n)
        return PairedResult(0.0, -half, half, 1.0, half / t_quantile(n - 1, 0.975), n - 1)
    p = min(1.0, 2 * float(special.bdtr(min(only_a, only_b), discordant, 0.5)))

    centre = (only_a - only_b) / (n + 2)
    error = math.sqrt(((discordant + 2) / (n + 2) - centre**2) / (n + 2))
    half = float(special.ndtri(1 - alpha / 2)) * error
    # Clopper and Pearson's limits for a's share of the discordant rows.
    least = special.betaincinv(only_a, only_b + 1, alpha / 2) if only_a else 0.0
    most = special.betaincinv(only_a + 1, only_b, 1 - alpha / 2) if only_b else 1.0
    low = max(-1, min(centre - half, (2 * least - 1) * discordant / n))
    high = min(1, max(centre + half, (2 * most - 1) * discordant / n))
    return PairedResult((only_a - only_b) / n, float(low), float(high), p, error, n - 1)


def is_zero_one(*arrays: np.ndarray) -> bool:
    return all(((own == 0) | (own == 1)).all() for own in arrays)
