"""What the tests find on a pair of models, and its verdict.

**The region of practical equivalence** is `--rope`. Its default follows the better model's value.
For a share, or a score whose best value is 1, it is 0.01, but no more than a tenth of the distance
from perfect: 0.01 for an error rate of 0.30, and 0.002 for one of 0.02. For any other metric it is
1% of the value: 2.5 for an RMSE of 250.

`rope` holds the probabilities that the difference favours a, lies inside the region, or favours b.
They come from a Student distribution centred on the difference, with the deciding test's standard
error (Benavoli, Corani, Demšar and Zaffalon 2017). Identical predictions on n rows are `equivalent`
only when 3/n fits in the region. At 0.01, that takes about 300 rows.

**Many pairs.** `p_holm` is p after Holm's (1979) correction. The pairs of models are one family,
and the tests of models against baselines another, so baselines cost the models' comparison no
power. `--against` keeps only the pairs with one run, which makes the family smaller.

**An undecided pair** has two more numbers:

- `detectable` is the smallest true difference that this design would find 80% of the time: (t(1 −
  α/2) + t(0.8)) times the standard error. Here α is alpha divided by the number of pairs in the
  family that have no winner. It is `null` where that exceeds the metric's whole range.
- `rows_needed` is about how many labelled rows would make the observed difference detectable, if
  the standard error falls with their square root. Take it as an order of magnitude. With seeds it
  is `null`.

**Which test decides.** A pair's `test` and `tested_on` say what was done. By default:

- Folds, leave-one-out and a validation split get `rows`, on `out-of-fold rows`.
- `--folds 0`, `--predictions`, `score`, items, and runs that have only held-out predictions get
  `mcnemar` where it fits, and else `rows`, on `held-out rows`.
- `--scores` and `--foreign` get `corrected_t`, on `folds`. So do runs of format 1 with `--time`,
  which lack the order of their rows.
- Several data sets get `wilcoxon`, on `data sets`.
"""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.significance.classic import t_test
from evaltrack._comparison.significance.deciding import DecidingTest
from evaltrack._comparison.significance.evidence import Evidence
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._metrics.bootstrap import refit_interval, refit_values
from evaltrack._metrics.estimate import mean_of_defined
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack.stats._best import holm
from evaltrack.stats._result import PairedResult, t_quantile

Verdict = Literal["a_better", "b_better", "equivalent", "undecided"]
_SURE = 0.95 - 1e-9


@dataclass(frozen=True)
class RefitDifference:
    """The refit bootstrap of a − b. Its interval resamples the held-out rows too."""

    difference: float
    low: float
    high: float
    a_wins: float  # the share of replicates, which is no p-value


@dataclass(frozen=True)
class Findings:
    """All that the tests find on one pair.

    `decisive` gives the verdict; it is None where the two have no score in common.
    """

    decisive: Evidence | None = None
    best_value: float = math.nan
    paired_t: PairedResult | None = None
    corrected_t: PairedResult | None = None
    held_out: Evidence | None = None
    refits: RefitDifference | None = None


def weigh_predictions(a: Assessment, b: Assessment, metric: Metric, alpha: float) -> Findings:
    """The findings on the folds if both have them, else on the held-out rows."""
    findings, held_out = Findings(), None
    test = RowsTest()
    if a.held_out and b.held_out:
        values = metric.value(a.held_out), metric.value(b.held_out)
        if math.isfinite(gap := values[0] - values[1]):
            held_out = test.on_held_out(a.held_out, b.held_out, gap, metric, alpha).possible_for(
                metric
            )
        findings = Findings(held_out, metric.best_of(*values))
    if a.cv and b.cv:
        findings, values = Findings(), (a.cv.value(metric), b.cv.value(metric))
        if math.isfinite(gap := values[0] - values[1]):
            folds = a.cv.fold_values(metric), b.cv.fold_values(metric)
            if not a.cv.is_pooled(metric):
                gap = mean_of_defined(folds[0] - folds[1])  # over the folds that both have
            decisive = a.test.on_folds(a.cv, b.cv, gap, metric, alpha).possible_for(metric)
            if len(a.cv.splits.folds) == 1 and not (a.record.baseline or b.record.baseline):
                decisive = a.test.on_one_split(decisive, held_out, alpha)
            classic = t_test(*folds), t_test(*folds, a.cv.splits.test_ratio)
            findings = Findings(decisive, metric.best_of(*values), *classic)
    alike = a.refits_left_out == b.refits_left_out
    refits = refit_difference(a.bootstrap, b.bootstrap, metric, alpha) if alike else None
    return dataclasses.replace(findings, held_out=held_out, refits=refits)


def refit_difference(
    a: Sequence[Scored], b: Sequence[Scored], metric: Metric, alpha: float
) -> RefitDifference | None:
    a, b = a[: len(b)], b[: len(a)]
    differences = refit_values(metric, a) - refit_values(metric, b)
    differences = differences[np.isfinite(differences)]
    if not len(differences):
        return None
    mean, limits = float(differences.mean()), refit_interval(metric, a, b, alpha)
    low, high = np.clip(limits, metric.low - metric.high, metric.high - metric.low).tolist()
    return RefitDifference(mean, low, high, float(np.mean(metric.sign * differences > 0)))


def weigh_scores(
    a: np.ndarray,
    b: np.ndarray,
    metric: Metric,
    test: DecidingTest,
    test_ratio: float,
    alpha: float,
) -> Findings:
    """Per-fold scores with no rows behind them."""
    both = np.isfinite(a) & np.isfinite(b)
    if not both.any():
        return Findings()
    a, b = a[both], b[both]
    paired, corrected = t_test(a, b), t_test(a, b, test_ratio)
    decisive = test.on_scores(a, b, test_ratio, alpha).possible_for(metric)
    return Findings(decisive, metric.best_of(float(a.mean()), float(b.mean())), paired, corrected)


@dataclass(frozen=True)
class Pair:
    """Two models, with the verdict on them."""

    a: str
    b: str
    findings: Findings
    verdict: Verdict = "undecided"
    p_holm: float = math.nan
    region: float = math.nan  # the largest difference that does not matter
    rope: dict[str, float] | None = None  # "a_better", "equivalent" and "b_better"
    negligible: bool = False
    detectable: float = math.nan  # only if undecided; infinite if no possible gap would show
    rows_needed: int | None = None  # only if undecided: to tell these two apart

    @property
    def winner(self) -> str | None:
        return {"a_better": self.a, "b_better": self.b}.get(self.verdict)


def default_region(metric: Metric, best_value: float) -> float:
    if metric.on_unit_scale:
        return min(0.01, abs(metric.best - best_value) / 10)
    return abs(best_value) / 100


def judge_family(
    family: Sequence[tuple[str, str, Findings]],
    metric: Metric,
    alpha: float,
    rope: float | None,
    rows: int | None,
) -> list[Pair]:
    """Verdicts for pairs that share one Holm correction. `rows` is the study's labelled rows."""
    p_values = np.array(
        [found.decisive.deciding_p if found.decisive else np.nan for *_, found in family]
    )
    adjusted = holm(p_values)
    # Holm's level for whichever of the open pairs is decided next.
    next_alpha = alpha / max(1, int((adjusted >= alpha).sum()))
    return [
        _judge(Pair(a, b, found, p_holm=float(p_holm)), alpha, next_alpha, metric, rope, rows)
        for (a, b, found), p_holm in zip(family, adjusted, strict=True)
    ]


def _judge(
    pair: Pair,
    alpha: float,
    next_alpha: float,
    metric: Metric,
    rope: float | None,
    rows: int | None,
) -> Pair:
    evidence = pair.findings.decisive
    if evidence is None or not evidence.can_decide:
        return pair
    region = default_region(metric, pair.findings.best_value) if rope is None else rope
    pair, inside = dataclasses.replace(pair, region=region), 0.0
    if posterior := evidence.test.posterior(evidence, region):
        b_better, inside, a_better = posterior[:: metric.sign]
        chances = {"a_better": a_better, "equivalent": inside, "b_better": b_better}
        pair = dataclasses.replace(pair, rope=chances)
    if pair.p_holm < alpha:
        winner: Verdict = "a_better" if metric.sign * evidence.difference > 0 else "b_better"
        return dataclasses.replace(pair, verdict=winner, negligible=inside >= _SURE)
    if inside >= _SURE and math.isfinite(evidence.error):  # a few data sets can look sure
        return dataclasses.replace(pair, verdict="equivalent")
    # The smallest difference that this test would detect 80% of the time.
    reach = t_quantile(evidence.df, 1 - next_alpha / 2) + t_quantile(evidence.df, 0.8)
    detectable, needed = reach * evidence.error, None
    if rows and abs(evidence.difference) > 1e-9 * detectable:
        # The standard error falls with the square root of the rows.
        needed = int(float(f"{rows * (detectable / evidence.difference) ** 2:.2g}"))
    if detectable > metric.high - metric.low:
        detectable = math.inf
    return dataclasses.replace(pair, detectable=detectable, rows_needed=needed)
