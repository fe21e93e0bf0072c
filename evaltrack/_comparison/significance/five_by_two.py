"""5×2cv: Dietterich's (1998) t and Alpaydin's (1999) combined F, which decides."""

import math

import numpy as np
from scipy import special

from evaltrack._comparison.significance.deciding import DecidingTest, ScoreDesign
from evaltrack._comparison.significance.evidence import Basis, Evidence, two_sided
from evaltrack._errors import InputError
from evaltrack._metrics.estimate import t_quantile
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._splits.table import Splits


class FiveByTwo(DecidingTest):
    name, title, option = "5x2cv", "5×2cv F test", "5x2cv"

    def needs(self, splits: Splits, metric: Metric) -> str | None:
        halves = (splits.repeats, splits.folds_per_repeat) == (5, 2)
        return None if halves else "two folds repeated five times: --folds 2 --repeats 5"

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        return five_by_two(a.fold_values(metric), b.fold_values(metric), alpha)

    def on_scores(self, a: np.ndarray, b: np.ndarray, table: ScoreDesign, alpha: float) -> Evidence:
        if len(a) != 10 or table.test_ratio != 1:
            raise InputError("--test 5x2cv needs ten splits, two a repeat, and --test-ratio 1.")
        return five_by_two(a, b, alpha)

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "the combined 5×2cv F test (Dietterich, 1998; Alpaydin, 1999)"


def five_by_two(a: np.ndarray, b: np.ndarray, alpha: float = 0.05) -> Evidence:
    """From ten scores each, repeat by repeat. The interval is what F does not reject."""
    differences = (a - b).reshape(5, 2)
    gap = float(differences.mean())
    variance = float(((differences - differences.mean(axis=1, keepdims=True)) ** 2).sum() / 5)
    if not variance > (1e-12 * np.abs(a).max()) ** 2:
        return Evidence(FiveByTwo(), Basis.FOLDS, gap, p=math.nan if gap else 1.0)
    t, f = differences[0, 0] / math.sqrt(variance), (differences**2).mean() / variance
    room = special.fdtri(10, 5, 1 - alpha) * variance - differences.var()
    half = math.sqrt(room) if room > 0 else math.nan
    return Evidence(
        *(FiveByTwo(), Basis.FOLDS, gap, gap - half, gap + half, float(special.fdtrc(10, 5, f))),
        error=half / t_quantile(5, 1 - alpha / 2),
        df=5,
        statistics={"f": float(f), "t": float(t), "t_p": two_sided(t, 5)},
    )
