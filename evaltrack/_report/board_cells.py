"""What a model's line in an MLflow leaderboard says, as plain text."""

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._data.names import OBJECTS, fold_name
from evaltrack._display.numbers import Digits
from evaltrack._display.text import shortened
from evaltrack._record.record import Record
from evaltrack._words import listed


def score(assessment: Assessment, part: Part) -> str | None:
    """Such as `0.135 (0.101 to 0.170) error rate`. A narrow column cuts the name first."""
    metric = assessment.scoring.metric
    estimate = assessment.estimate(part, metric)
    if estimate is None or not estimate.defined:
        return None
    return f"{Digits.suiting(metric, estimate).estimate(estimate)} {shortened(metric.title, 40)}"


def columns(record: Record) -> str | None:
    """Those that a fitted model was given: `all 12`, or `11, without age`."""
    data = record.data
    if record.baseline or record.train is None or not data.kinds or OBJECTS in data.kinds:
        return None
    used = {*data.kinds, *data.roles.values(), record.splits.rows.target}
    keys, count = set(map(fold_name, used)), f"{len(data.kinds):,}"
    if not keys <= data.column_hashes.keys():  # a matrix, or names that are too alike to fold
        return count
    unused = [shortened(name, 30) for name in sorted(data.column_hashes.keys() - keys)]
    return f"{count}, without {listed(unused)}" if unused else f"all {count}"
