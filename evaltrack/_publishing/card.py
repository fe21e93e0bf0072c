"""What a saved model and a registered version say of themselves, in tags and in Markdown."""

import math

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._display import wording
from evaltrack._display.numbers import Digits
from evaltrack._display.text import capitalised, markdown, shortened
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._record.record import Record
from evaltrack._report.notes import run_link
from evaltrack._secrets import redact
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun

_COLUMNS = 20
_ENDS = ("", "_low", "_high")


def _estimates(run: StoredRun, record: Record, form: str) -> dict[Part, Estimate]:
    """A user's own metric cannot be computed without its code, so its run's values are taken."""
    parts: list[Part] = ["cv", "held_out_ensemble" if form == "ensemble" else "held_out"]
    metric = record.scoring.metric
    if isinstance(metric, SuppliedMetric):
        found = {
            part: [run.metrics.get(f"{part}/{metric.name}{end}", math.nan) for end in _ENDS]
            for part in parts
        }
        return {
            part: Estimate(x, low, high)
            for part, (x, low, high) in found.items()
            if math.isfinite(x)
        }
    assessment = Assessment(record, test=record.options.get("test"))
    return {part: e for part in parts if (e := assessment.estimate(part, metric))}


def version_tags(
    run: StoredRun, record: Record, form: str, threshold: float | None
) -> dict[str, str]:
    """A version's tags. `threshold` is the one that this model has tuned."""
    name = record.scoring.metric.name
    facts = {tags.SAVED: form, tags.METRIC: name, tags.DATA: record.data.fingerprint}
    if record.origin and record.origin.study_id:
        facts[tags.STUDY] = record.origin.study_id
    if threshold is None and isinstance(record.scoring.decision.option, float):
        threshold = record.scoring.decision.option
    if threshold is not None:
        facts[tags.THRESHOLD] = repr(threshold)
    for part, estimate in _estimates(run, record, form).items():
        ends = zip(_ENDS, (estimate.value, estimate.low, estimate.high), strict=True)
        facts |= {f"{part}/{name}{end}": str(x) for end, x in ends if math.isfinite(x)}
    return facts


def _decisions(record: Record, form: str, threshold: float | None) -> str | None:
    scoring, scored = record.scoring, record.cv or record.held_out
    if (phrase := scoring.decision_phrase) is None:
        return None
    text = f"Decisions: {markdown(phrase)}."
    if scoring.decision.is_learnt and form == "ensemble":
        return f"{text} Each fold model has its own."
    if threshold is None or scoring.positive is None:
        return text
    label = _shown(record.splits.rows.labels[scoring.positive])
    kind = "probability" if scored and scored.probabilities else "score"
    return f"{text} It predicts '{label}' from a {kind} of {threshold:.4g} on."


def model_card(run: StoredRun, record: Record, form: str, threshold: float | None) -> str:
    metric, splits = record.scoring.metric, record.splits
    estimates = _estimates(run, record, form)
    digits = Digits.suiting(metric, next(iter(estimates.values()), None))
    scores = "; ".join(
        f"{wording.part_title(part, splits)} {digits.estimate(estimate)}"
        for part, estimate in estimates.items()
    )
    training = len(splits.training)
    fitted = {
        "refit": f"It is fitted on the {training:,} training rows.",
        "ensemble": f"It is the vote of the fold models, from {training:,} training rows.",
        "all": f"It is fitted on all {training + len(splits.held_out):,} labelled rows. **The "
        "scores come from smaller fits**: no row was left to score this one.",
    }
    kinds = list(record.data.kinds.items())
    columns = [f"{_shown(name, 40)} ({kind})" for name, kind in kinds[:_COLUMNS]]
    columns += [f"and {len(kinds) - _COLUMNS:,} more"] * (len(kinds) > _COLUMNS)
    lines = [
        f"**{_shown(record.name)}** predicts '{_shown(splits.rows.target)}' in "
        f"{_shown(record.data.name)}. {fitted[form]}",
        scores and f"{capitalised(wording.measure(metric))}, with 95% intervals: {scores}.",
        f"Design: {markdown(splits.describe())}." + " The held-out set is sealed." * record.sealed,
        record.spec not in (None, record.name) and f"Defined as {_shown(record.spec, 200)}.",
        record.tuning and f"Tuned: {_shown(wording.tuned_values(record.tuning), 200)}.",
        _decisions(record, form, threshold),
        columns and f"It takes {', '.join(columns)}.",
        "Loading it runs code.",
    ]
    return redact("\n\n".join(str(line) for line in lines if line))


def logged_model_card(run: StoredRun, form: str) -> str:
    """It quotes no score, since `finalize` may add some, and the page lists them anyway."""
    data = _shown(run.tags.get(tags.DATASET, "its data"))
    fitted = {
        "refit": f"fitted on the training rows of {data}",
        "ensemble": f"as a vote of its fold models, fitted on the training rows of {data}",
        "all": f"fitted on all the labelled rows of {data}. Its scores come from smaller fits",
    }
    study = run_link(run.experiment_id, run.tags.get(tags.STUDY))
    return (
        f"**{_shown(run.name)}**, {fitted[form]}. "
        f"See [its scores]({run_link(run.experiment_id, run.id)})"
        + (f" and [the verdict]({study})." if study else ".")
        + " Loading it runs code."
    )


def _shown(text: object, most: int = 80) -> str:
    return markdown(shortened(redact(str(text)), most))
