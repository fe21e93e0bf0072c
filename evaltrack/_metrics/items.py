"""The mean of a score that each item already has, such as a judge's or a test's."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.direction import higher_is_better_by_name, names_a_loss
from evaltrack._metrics.losses import RowMean
from evaltrack._metrics.scored import Scored
from evaltrack.stats._classic import is_zero_one

# What is mostly unwanted. As a pass or a fail, `toxicity` could still mean either.
_SPENT = re.compile(
    r"latency|duration|elapsed|time|runtime|seconds?|secs?|ms|tokens?|price|usd|ttft|tpot"
)
_UNWANTED = re.compile(
    r"(toxic|hallucinat|unsafe|harm(?!less)|refus|leak|pii|fail|wrong|incorrect|invalid|violat"
    r"|bias|jailbr|inject|profan|frustrat|contradict|crash|timeout|risk|regress|offens|distance"
    r"|mistake|miss|defect|penalt|attack|length|count|words|chars|rank|steps|turns|calls|retries)\w*"
    r"|asr|bpb|ter|fid|lpips"
)
_ALL_IS_WELL = re.compile(r"no|not|non|free|ok|within|under|pass(e[sd])?|safe|valid|correct")
_PLAIN = re.compile(
    r"total|mean|avg|response|request|input|output|prompt|completion|num|n|in|s|used"
)


@dataclass(frozen=True)
class Check:
    """How people's scores have corrected a judge's, for one system."""

    by: str  # the column or the feedback
    items: int
    units: int  # those items' groups, or themselves
    judged: float  # the judge's own mean
    unseen: float  # see `Metric`
    low: float  # of the scores as they were given
    high: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ItemScore(RowMean):
    """Its predictions are the items' scores."""

    is_pass_fail: bool  # under each seed; a mean of repeated answers is not

    def of_rows(self, scored: Scored) -> np.ndarray:
        return scored.y_pred

    @property
    def key(self) -> str:
        return self.name + " by people" * bool(self.checked)

    def counts(self, rows: Rows) -> bool:
        return self.is_pass_fail

    def counted_rows(self, scored: Scored) -> np.ndarray | None:
        is_count = scored.once(is_zero_one, lambda: is_zero_one(scored.y_pred))
        return scored.y_pred if self.is_pass_fail and is_count else None

    def proportion(self, scored: Scored) -> tuple[float, float] | None:
        passed = self.counted_rows(scored)
        return None if passed is None else (passed.sum(), len(passed))


def item_score(
    name: str,
    higher_is_better: bool,
    is_pass_fail: bool,
    scores: Iterable[np.ndarray],
    checks: Sequence[Check] = (),
) -> ItemScore:
    """Its range is what all these systems' scores suggest."""
    values = np.concatenate([np.array([own.low, own.high]) for own in checks] or list(scores))
    low, high = -math.inf, math.inf
    if values.min() >= 0 and (is_pass_fail or higher_is_better) and values.max() <= 1:
        low, high = 0, 1
    elif values.min() >= 0 and not higher_is_better:
        low = 0
    return ItemScore(
        name,
        f"{name} as people would score it" if checks else name,
        higher_is_better,
        low,
        high,
        is_pass_fail=is_pass_fail and not checks,
        checked=min((own.units for own in checks), default=0),
        unseen=max((own.unseen for own in checks), default=0),
    )


def is_higher_better(name: str, is_pass_fail: bool) -> bool | None:
    """Higher, unless the name suggests otherwise. None where it could be either."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    spent = [word for word in words if _SPENT.fullmatch(word) or word == "cost"]
    if not (spent or names_a_loss(name) or any(map(_UNWANTED.fullmatch, words))):
        return True
    if is_pass_fail:
        return True if any(map(_ALL_IS_WELL.fullmatch, words)) else None
    if spent and all(word in spent or _PLAIN.fullmatch(word) for word in words):
        return False
    return None if "score" in words else higher_is_better_by_name(name)
