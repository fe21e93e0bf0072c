"""Plain-text names for a study's parts, shared by the terminal, the notes and the page."""

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._metrics.metric import Metric
from evaltrack._record.record import Tuning
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.text import shortened, visible
from evaltrack._splits.table import Splits
from evaltrack._words import counted


def measure(metric: Metric) -> str:
    return f"{visible(metric.title)} ({'higher' if metric.higher_is_better else 'lower'} is better)"


def part_title(part: Part, splits: Splits | None) -> str:
    if part != "cv":
        return {
            "held_out": "held-out",
            "held_out_ensemble": "held-out, fold ensemble",
            "bootstrap": "refit bootstrap",
        }[part]
    return splits.design.score_title if splits else "mean"


def scored_rows(assessment: Assessment) -> str:
    """What `assessment.scored_rows` holds."""
    splits = assessment.record.splits
    if assessment.record.cv is None:
        return "held-out rows"
    if splits.repeats > 1:
        return f"out-of-fold predictions of {splits.repeats} repeats"
    return splits.design.rows_title


def setting(board: Leaderboard) -> str:
    """The data and the design, without the data's name."""
    comparison, scoring = board.comparison, board.scoring
    splits = comparison.splits
    if comparison.datasets is not None:
        return f"{counted(len(comparison.entries), 'model')}, ranked on each data set"
    if splits is None:
        scores = comparison.entries[0].scores
        count = len(scores.folds) if scores and scores.folds is not None else 0
        return f"scores on {counted(count, 'split')}, test ratio {comparison.test_ratio:.3g}"
    labels, facts = splits.rows.labels, [counted(len(splits.rows), "row")]
    if scoring and scoring.positive is not None:
        facts.append(f"positive class '{shortened(labels[scoring.positive], 30)}'")
    elif splits.rows.has_classes:
        facts.append(counted(len(labels), "class"))
    if splits.rows.weights is not None:
        facts.append(f"weighted by {shortened(comparison.records[0].data.roles['weight'], 30)}")
    if scoring and scoring.min_cost:
        facts.append("least-cost decisions")
    return ", ".join([*facts, splits.describe()])


def tuned_values(tuning: Tuning) -> str:
    """The final values, and how stable the choice was."""
    candidates = tuning.candidates
    final, choices = candidates.iloc[tuning.final], int(candidates["times_chosen"].sum())
    values = shortened(final["values"], 120)
    if choices < 2:
        return f"{values} (best of {len(candidates):,} candidates)"
    return f"{values} (chosen in {int(final['times_chosen']):,} of {choices:,} folds)"


def tunings(board: Leaderboard) -> list[str]:
    return [
        f"{board.name(model)}: {tuned_values(model.assessment.record.tuning)}"
        for model in board.comparison.models
        if model.assessment and model.assessment.record.tuning
    ]


def looks(board: Leaderboard) -> str | None:
    count = board.comparison.held_out_looks
    if not count:
        return None
    return f"Held-out looks: {counted(count, 'configuration')}."
