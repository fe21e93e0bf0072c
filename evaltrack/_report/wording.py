"""Plain-text names for a study's parts, shared by the terminal, the notes and the page."""

from evaltrack._metrics.table import Metric
from evaltrack._record.assessment import Assessment, Part
from evaltrack._record.record import Tuning
from evaltrack._report.standing import Standing
from evaltrack._report.text import counted, shortened, visible
from evaltrack._splits.table import Splits


def direction(metric: Metric) -> str:
    return f"{'higher' if metric.higher_is_better else 'lower'} is better"


def measure(metric: Metric) -> str:
    return f"{visible(metric.title)} ({direction(metric)})"


def part_title(part: Part, splits: Splits | None) -> str:
    if part != "cv":
        return {
            "held_out": "held-out",
            "held_out_ensemble": "held-out, fold ensemble",
            "bootstrap": "refit bootstrap",
        }[part]
    if splits is None:
        return "mean"
    return "validation" if splits.design == "validation" else "cross-validated"


def scored_rows(assessment: Assessment) -> str:
    """What `assessment.scored_rows` holds."""
    splits = assessment.record.splits
    if assessment.record.cv is None:
        return "held-out rows"
    if splits.design == "validation":
        return "validation rows"
    return "out-of-fold " + (
        f"predictions of {splits.repeats} repeats" if splits.repeats > 1 else "rows"
    )


def tested_on(on: str | None, splits: Splits | None) -> str | None:
    is_validation = on == "out-of-fold rows" and splits and splits.design == "validation"
    return "validation rows" if is_validation else on


def setting(standing: Standing) -> str:
    """The data and the design, without the data's name."""
    comparison, scoring = standing.comparison, standing.scoring
    splits = comparison.splits
    if comparison.datasets is not None:
        return f"{counted(len(comparison.contestants), 'model')}, ranked on each data set"
    if splits is None:
        scores = comparison.contestants[0].scores
        count = len(scores.folds) if scores and scores.folds is not None else 0
        return f"scores on {counted(count, 'split')}, test ratio {comparison.test_ratio:.3g}"
    labels, facts = splits.target.labels, [counted(len(splits.rows), "row")]
    if scoring and scoring.positive is not None:
        facts.append(f"positive class '{shortened(labels[scoring.positive], 30)}'")
    elif labels:
        facts.append(counted(len(labels), "class"))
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


def tunings(standing: Standing) -> list[str]:
    return [
        f"{standing.name(model)}: {tuned_values(model.assessment.record.tuning)}"
        for model in standing.comparison.models
        if model.assessment and model.assessment.record.tuning
    ]


def looks(standing: Standing) -> str | None:
    count = standing.comparison.provenance.held_out_looks
    if not count:
        return None
    return f"Held-out looks: {counted(count, 'configuration')}."
