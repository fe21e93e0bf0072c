"""Compare bare scores, one for each model and split, as a table or a foreign run has them."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.of_records import judge_all, ranked
from evaltrack._comparison.significance.deciding import DecidingTest, IntervalTest, ScoreDesign
from evaltrack._comparison.significance.evidence import repeated_splits
from evaltrack._comparison.significance.table import find_test, intervals_for
from evaltrack._comparison.verdict import Findings, weigh_scores
from evaltrack._errors import examples
from evaltrack._metrics.estimate import Estimate, within_range
from evaltrack._metrics.metric import Metric
from evaltrack._options.groups import VerdictOptions
from evaltrack._warnings import Caution


def compare_scores(
    title: str,
    scores: pd.DataFrame,
    metric: Metric,
    table: ScoreDesign,
    options: VerdictOptions,
    against: str | None = None,
    run_ids: Mapping[str, str] | None = None,
) -> Comparison:
    """The comparison of `scores`, which has a line for each split and a column for each model."""
    test, test_ratio = find_test(options.test), table.test_ratio
    columns = {str(name): column.to_numpy(float) for name, column in scores.items()}
    entries = ranked(
        [
            Entry(name, (run_ids or {}).get(name), scores=_estimate(folds, metric, table, test))
            for name, folds in columns.items()
        ],
        metric,
    )

    def weigh(a: Entry, b: Entry) -> Findings:
        return weigh_scores(columns[a.name], columns[b.name], metric, test, table, options.alpha)

    reference = next((c for c in entries if c.name == against), None)
    pairs = judge_all(entries, reference, weigh, metric, options)
    notices = []
    if partial := [name for name, folds in columns.items() if np.isnan(folds).any()]:
        message = (
            f"Some splits have no score for {examples(partial)}. Each pair is tested on the splits "
            "that both have, and the means in the leaderboard cover different splits."
        )
        notices.append(Caution.UNDEFINED_METRIC(message))
    repeated = len(scores) * test_ratio / (1 + test_ratio) > 1.5
    notices += test.warnings(repeated, on_folds=True)
    decided_by = [pair.findings.decisive for pair in pairs if pair.findings.decisive]
    if (
        repeated
        and isinstance(test, IntervalTest)
        and any(e.df >= len(scores) / 1.5 for e in decided_by)
    ):
        advice = "Number the repeats in a column `repeat`." * (table.repeats == 1)
        notices.append(repeated_splits(len(scores), advice))
    return Comparison(
        title, metric, options.alpha, entries, pairs, tuple(notices), test_ratio=test_ratio
    )


def _estimate(
    folds: np.ndarray, metric: Metric, table: ScoreDesign, test: DecidingTest
) -> Estimate:
    defined = folds[np.isfinite(folds)]
    if not len(defined):
        return Estimate(math.nan, folds=folds, reason="it has no scores")
    found = intervals_for(test).on_scores(defined, np.zeros(len(defined)), table, 0.05)
    limits = within_range(metric, found.difference, found.low, found.high)
    return Estimate(found.difference, *limits, folds=folds)
