"""Whether a system has left out the rows that it got wrong, or was only not asked them."""

import numpy as np
import scipy  # loads `stats` only when it is used

_LEVEL = 0.01


def are_hard(lacking: np.ndarray, losses: np.ndarray) -> bool:
    """Whether others do worse where it lacks more, by a one-sided test of the rank correlation.

    Systems tend to fail on the same rows, so the others' losses give away what it has left out.
    """
    lacking, losses = (own[np.isfinite(losses)].astype(float) for own in (lacking, losses))
    if len(losses) < 3 or not (np.ptp(lacking) and np.ptp(losses)):
        return False
    return bool(scipy.stats.spearmanr(lacking, losses, alternative="greater").pvalue < _LEVEL)
