"""Wilcoxon's signed-rank test, on one score for each data set."""

import math

import numpy as np
import scipy  # loads `stats`, which is slow, only when it is used

from evaltrack._comparison.significance.evidence import Basis, Evidence, SignificanceTest
from evaltrack._comparison.significance.signed_rank import likeliest_shares, signed_rank_posterior
from evaltrack._metrics.metric import Metric
from evaltrack._splits.table import Splits

DIGITS = 12  # so that rounding in means and differences does not break ties


class Wilcoxon(SignificanceTest):
    name, title = "wilcoxon", "Wilcoxon's test"

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "Wilcoxon's signed-rank test over the data sets"

    def posterior(self, evidence: Evidence, region: float) -> tuple[float, ...]:
        return likeliest_shares(signed_rank_posterior(np.asarray(evidence.differences), region))


def wilcoxon(a: np.ndarray, b: np.ndarray) -> tuple[Evidence, float]:
    """The test, and the sum of the signed ranks."""
    magnitude = math.ceil(math.log10(max(np.abs(a).max(), np.abs(b).max()) or 1))
    differences = np.round(a - b, DIGITS - 1 - magnitude)
    nonzero = differences[differences != 0]
    p = float(scipy.stats.wilcoxon(differences).pvalue) if len(nonzero) else 1.0
    lead = float(np.sign(nonzero) @ scipy.stats.rankdata(np.abs(nonzero)))
    return Evidence(
        Wilcoxon(), Basis.DATASETS, float((a - b).mean()), p=p, differences=differences
    ), lead
