"""Compare bare scores, one for each model and split, as a table or a foreign run has them."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.findings import Findings, weigh_scores
from evaltrack._comparison.of_records import judge_all, ranked
from evaltrack._comparison.significance.t_tests import repeated_splits
from evaltrack._errors import Notice, examples
from evaltrack._metrics.estimate import Estimate, corrected_error, spread, t_quantile, within_range
from evaltrack._metrics.metric import Metric
from evaltrack._options.commands import VerdictOptions


def compare_scores(
    title: str,
    scores: pd.DataFrame,
    metric: Metric,
    test_ratio: float,
    options: VerdictOptions,
    against: str | None = None,
    run_ids: Mapping[str, str] | None = None,
) -> Comparison:
    """`scores` has a line for each split and a column for each model."""
    columns = {str(name): column.to_numpy(float) for name, column in scores.items()}
    entries = ranked(
        [
            Entry(name, (run_ids or {}).get(name), scores=_estimate(folds, metric, test_ratio))
            for name, folds in columns.items()
        ],
        metric,
    )

    def weigh(a: Entry, b: Entry) -> Findings:
        return weigh_scores(columns[a.name], columns[b.name], metric, test_ratio, options.alpha)

    reference = next((c for c in entries if c.name == against), None)
    pairs = judge_all(entries, reference, weigh, metric, options)
    notices = []
    if partial := [name for name, folds in columns.items() if np.isnan(folds).any()]:
        message = (
            f"Some splits have no score for {examples(partial)}. Each pair is tested on the splits "
            "that both have, and the means in the leaderboard cover different splits."
        )
        notices.append(Notice("undefined-metric", message))
    if len(scores) * test_ratio / (1 + test_ratio) > 1.5:
        notices.append(repeated_splits(len(scores)))
    return Comparison(
        title, metric, options.alpha, entries, pairs, tuple(notices), test_ratio=test_ratio
    )


def _estimate(folds: np.ndarray, metric: Metric, test_ratio: float) -> Estimate:
    defined = folds[np.isfinite(folds)]
    if not len(defined):
        return Estimate(math.nan, folds=folds, reason="it has no scores")
    value, half = float(defined.mean()), math.nan
    if len(defined) > 1 and (deviation := spread(defined)):
        error = corrected_error(deviation, len(defined), test_ratio)
        half = t_quantile(len(defined) - 1, 0.975) * error
    return Estimate(value, *within_range(metric, value, value - half, value + half), folds=folds)
