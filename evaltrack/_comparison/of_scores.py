"""Compare bare scores, one for each model and split, as a table or a foreign run has them."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evaltrack._comparison.best import contenders
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.intervals import interval_of_scores
from evaltrack._comparison.of_records import judge_all, ranked
from evaltrack._comparison.significance.evidence import Basis, Evidence, SignificanceTest
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._comparison.significance.table import find_test
from evaltrack._comparison.verdict import Findings, weigh_scores
from evaltrack._errors import examples
from evaltrack._metrics.estimate import Estimate, mean_of_defined, within_range
from evaltrack._metrics.metric import Metric
from evaltrack._options.groups import VerdictOptions
from evaltrack._warnings import Caution


def compare_scores(
    title: str,
    scores: pd.DataFrame,
    metric: Metric,
    test_ratio: float,
    options: VerdictOptions,
    against: str | None = None,
    run_ids: Mapping[str, str] | None = None,
) -> Comparison:
    """The comparison of `scores`, which has a line for each split and a column for each model."""
    test = find_test(options.test)
    columns = {str(name): column.to_numpy(float) for name, column in scores.items()}
    entries = ranked(
        [
            Entry(name, (run_ids or {}).get(name), scores=_estimate(folds, metric, test_ratio))
            for name, folds in columns.items()
        ],
        metric,
    )

    def weigh(a: Entry, b: Entry) -> Findings:
        return weigh_scores(
            columns[a.name], columns[b.name], metric, test, test_ratio, options.alpha
        )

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
    if repeated and isinstance(test, RowsTest):
        message = (
            f"These {len(scores)} splits test each row several times, and the corrected t-test "
            "counts them all. Distrust a p just below the level, or import the predictions."
        )
        notices.append(Caution.REPEATED_SPLITS(message))
    return Comparison(
        *(title, metric, options.alpha, entries, pairs, tuple(notices)),
        test_ratio=test_ratio,
        could_be_best=contenders(entries, pairs, weigh, metric, options.alpha),
    )


def describe_seeds(
    title: str, scores: pd.DataFrame, metric: Metric, options: VerdictOptions, column: str
) -> Comparison:
    """Seeds' scores on one test set show nothing of that set's luck, so they only rank."""
    columns = {str(name): own.to_numpy(float) for name, own in scores.items()}
    means = {name: mean_of_defined(own) for name, own in columns.items()}
    entries = ranked(
        [Entry(n, scores=Estimate(means[n], folds=columns[n])) for n in columns], metric
    )

    def weigh(a: Entry, b: Entry) -> Findings:
        return Findings(
            Evidence(_NoTest(), Basis.SEEDS, means[a.name] - means[b.name], can_decide=False)
        )

    message = (
        f"The lines are numbered by {column!r}, so they may share one test set, whose luck they "
        "cannot show. A verdict needs each row's result: give them to `compare --items FILE "
        "--repeat seed`, or to `evaltrack.log_predictions(…, repeat=seed)`. If each line has test "
        "rows of its own, name the column `split`."
    )
    pairs = judge_all(entries, None, weigh, metric, options)
    return Comparison(
        *(title, metric, options.alpha, entries, pairs, (Caution.SEEDS_ONLY(message),)),
        could_be_best=dict.fromkeys(columns, True),
    )


class _NoTest(SignificanceTest):
    name, title = "none", "no test"


def _estimate(folds: np.ndarray, metric: Metric, test_ratio: float) -> Estimate:
    if math.isnan(value := mean_of_defined(folds)):
        return Estimate(value, folds=folds, reason="it has no scores")
    limits = within_range(metric, value, *interval_of_scores(folds, test_ratio))
    return Estimate(value, *limits, folds=folds)
