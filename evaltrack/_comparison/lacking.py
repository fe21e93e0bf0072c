"""What a model's lead could come to, had it lost all the rows for which it has no result."""

import math
import re

import numpy as np

from evaltrack._comparison.comparison import Comparison
from evaltrack._warnings import Caution, only


def with_lacking_rows(comparison: Comparison, name: str, lead: float) -> tuple[float, float]:
    """The share of the rows that a model lacks; and its `lead`, were it to lose them all."""
    assessment, metric = comparison.entry(name).assessment, comparison.metric
    if assessment is None or (tally := (record := assessment.record).tally) is None:
        return 0, lead
    rows = record.splits.rows
    count = len(rows) if comparison.has_items else tally.answers
    # Those on which a GenAI run's scorer failed are tried as the worst score instead.
    missing = max(0, tally.missing - tally.failed) + lost_to_others(comparison)
    repeats = tally.absent
    if record.traces is None and "blank" not in record.options:
        repeats += tally.failed
    share = missing / (count + missing)
    share += (1 - share) * repeats / (tally.answers + repeats)
    if not share or record.options.get("blank") == "skip":
        return 0, lead
    reach, sway = metric.high - metric.low, share
    if math.isinf(reach) and comparison.has_items:
        reach = np.ptp([own.held_out.y_pred for own in comparison.records if own.held_out])
    if missing and "weight" in record.data.roles:  # their weights are not known
        sway = 1
    elif rows.has_classes and not metric.is_row_mean:  # they may all be of the rarest class
        rarest = np.unique(rows.y_true, return_counts=True)[1].min() / len(rows)
        sway = missing / (missing + rarest * count)
    return share, float((1 - sway) * lead - sway * reach)


def lost_to_others(comparison: Comparison) -> int:
    """The items that these systems have, but that were not stored, as a third one lacked them."""
    warnings = only(comparison.records[0].notices, Caution.MISSING_ITEMS)
    found = (re.search(r"and ([\d,]+) are left out", own.message) for own in warnings)
    left_out = sum(int(own[1].replace(",", "")) for own in found if own)  # only that has the count
    return max(0, left_out - sum(own.tally.missing for own in comparison.records if own.tally))
