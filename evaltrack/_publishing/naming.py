"""Names by which a person tells studies apart in the MLflow UI, and leaderboards too."""

import time
from collections.abc import Sequence

from evaltrack._display import wording
from evaltrack._display.text import markdown, shortened
from evaltrack._record.record import Record
from evaltrack._tracking.dashboard import View
from evaltrack._tracking.listing import view_key
from evaltrack._words import counted, listed


def study_name(data_name: str, models: Sequence[str], started: int) -> str:
    when = time.strftime("%d %b %H:%M:%S", time.localtime(started / 1000))
    names = listed([shortened(name, 24) for name in models], 3) if models else "baselines"
    return f"study of {names} on {shortened(data_name, 40)}, {when}"


def view_of(record: Record) -> View:
    splits, scoring, key = record.splits, record.scoring, view_key(record)
    metric, target = scoring.metric, splits.rows.target
    # Splits that were taken from another run do not come from this one's seed.
    details = [] if "splits_from" in record.options else [f"seed {record.options.get('seed', 0)}"]
    if metric.positive is not None:
        details.append(f"positive class {shortened(splits.rows.labels[metric.positive], 20)}")
    if splits.rows.weights is not None:
        details.append(f"weighted by {shortened(record.data.roles['weight'], 20)}")
    if scoring.decision.phrase:
        details.append(scoring.decision.phrase)
    folds = counted(len(splits.folds), "fold") if splits.folds else "no folds"
    # The code tells apart what the words do not, such as two cost matrices.
    code = f"#{key[:4]}"
    name = ", ".join([shortened(target, 20), shortened(metric.name, 24), folds, *details])
    title = f"{shortened(target, 40)} in {shortened(record.data.name, 40)}"
    title = ", ".join([f"{title}, by {wording.measure(metric)}", splits.describe(), *details])
    sizes = {"cv": len(splits.folds), "held_out": len(splits.held_out)}
    parts = tuple(part for part, size in sizes.items() if size)
    return View(
        key,
        f"{code} {name}",
        markdown(f"{code} {title}"),
        metric.name,
        metric.higher_is_better,
        parts,
    )
