"""Whether to label more: a model's forecast, where its record allows one."""

import weakref
from typing import Any

import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._metrics.forecast import Forecast, forecast
from evaltrack._splits.table import Splits

_NO_CURVE = Forecast(reason="there is no learning curve")
# The summary, the report and the JSON each ask.
_KNOWN = weakref.WeakKeyDictionary[Assessment, Forecast]()


def more_data(assessment: Assessment | None) -> Forecast:
    if assessment is None or assessment.record.curve is None:
        return _NO_CURVE
    if assessment not in _KNOWN:
        _KNOWN[assessment] = _forecast(assessment, assessment.record.curve)
    return _KNOWN[assessment]


def _forecast(assessment: Assessment, curve: pd.DataFrame) -> Forecast:
    record, metric = assessment.record, assessment.scoring.metric
    if record.baseline:
        return Forecast(reason="baselines get no forecast")
    if assessment.scoring.measure != record.scoring.measure:
        then = record.scoring.metric.name
        return Forecast(reason=f"the curve was recorded for {then}, as its study scored it")
    if record.splits.rows.times is not None:
        return Forecast(reason="with --time, further rows would be older or newer than these")
    if not _ends_at(curve, record.splits):
        return Forecast(reason="only some of the study's rows are compared here")
    now = assessment.estimate("cv", metric) or assessment.estimate("held_out", metric)
    if now is None or not now.defined:
        return Forecast(reason="the score is undefined")
    return forecast(curve, metric, now, len(record.splits.training))


def _ends_at(curve: pd.DataFrame, splits: Splits) -> bool:
    if not splits.design.scores_each_fold:  # the curve has larger folds of its own
        return bool(curve["size"].max() < len(splits.training))
    whole = max(map(splits.train_size, splits.folds), default=len(splits.training))
    return bool(curve["size"].max() == whole)


def more_data_keys(assessment: Assessment | None) -> dict[str, Any]:
    """For a model in the JSON document."""
    found, keys = more_data(assessment), ("rows", "value", "low", "high")
    steps = [{key: getattr(step, key) for key in keys} for step in found.steps]
    return {"more_data": steps or None, "more_data_reason": found.reason}
