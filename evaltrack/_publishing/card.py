"""What a registered version says of itself: its tags, and a model card in Markdown."""

import math

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._errors import redact
from evaltrack._metrics.estimate import Estimate
from evaltrack._record.record import Record
from evaltrack._report import wording
from evaltrack._report.numbers import Digits
from evaltrack._report.text import capitalised, markdown, shortened
from evaltrack._tracking import tags

_COLUMNS = 20


def _estimates(record: Record, form: str) -> dict[Part, Estimate]:
    assessment = Assessment(record, test=record.options.get("test"))
    parts: list[Part] = ["cv", "held_out_ensemble" if form == "ensemble" else "held_out"]
    return {part: e for part in parts if (e := assessment.estimate(part, record.scoring.metric))}


def version_tags(record: Record, form: str) -> dict[str, str]:
    name = record.scoring.metric.name
    facts = {tags.SAVED: form, tags.METRIC: name, tags.DATA: record.data.fingerprint}
    if record.origin and record.origin.study_id:
        facts[tags.STUDY] = record.origin.study_id
    for part, estimate in _estimates(record, form).items():
        ends = {"": estimate.value, "_low": estimate.low, "_high": estimate.high}
        facts |= {f"{part}/{name}{end}": str(x) for end, x in ends.items() if math.isfinite(x)}
    return facts


def model_card(record: Record, form: str) -> str:
    metric, splits, estimates = record.scoring.metric, record.splits, _estimates(record, form)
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
        columns and f"It takes {', '.join(columns)}.",
        "Loading it runs code.",
    ]
    return redact("\n\n".join(str(line) for line in lines if line))[:5000]


def _shown(text: object, most: int = 80) -> str:
    return markdown(shortened(redact(str(text)), most))
