"""Whether a metric that evaltrack did not define is better high or low. None: it cannot tell."""

import math
import re
from collections.abc import Iterator

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored

_MOST_CONSTANTS = 10
_SMOOTHING = 0.01  # shared among the classes, so that a logarithm of a probability is finite

_LOSS = re.compile(
    r"\w*(loss|error)|err|r?msl?e|mae|medae|[sw]?mape|mase|cost|brier|perplexity|ppl|nll|ce|bce"
    r"|crossentropy|deviance|wer|cer|ece|eer|crps|fpr|fnr"
)
_GAIN = re.compile(
    r"acc|accuracy|\w*auc|auroc|auprc|f[012]|fbeta|fscore|precision|recall|sensitivity|specificity"
    r"|r2|kappa|mcc|corr|correlation|pearson|spearman|jaccard|iou|miou|dice|map|ap|ndcg|mrr|bleu"
    r"|rouge\w*|meteor|psnr|ssim|reward|profit|likelihood"
)
# Any other word may turn a name around, as in error_reduction or accuracy_drop.
_NEUTRAL = re.compile(
    r"test|val|valid|validation|dev|eval|train|training|cv|oof|fold|holdout|best|final|score|rate"
    r"|mean|avg|average|median|max|total|macro|micro|weighted|balanced|samples|binary|multi|class"
    r"|classification|categorical|sparse|top\d*|k|at|\d+|log|root|squared|absolute|abs|percentage"
    r"|percent|pct|roc|pr|ovr|ovo|cohen|hamming|hinge|huber|pinball|l[12]?"
)


def higher_is_better_by_name(name: str) -> bool | None:
    """The direction that a metric's name shows. A bare `score` is a gain, as in scikit-learn."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).lower()
    words = re.findall(r"[^\W_]+", re.sub(r"cross.entropy", "crossentropy", spaced))
    is_negated = any(word in ("neg", "negative") for word in words)
    rest = [w for w in words if w not in ("neg", "negative") and not _NEUTRAL.fullmatch(w)]
    if re.search(r"^\W*-|\b1\s*-", name):
        return None
    if not rest:
        return True if "score" in words and not is_negated else None
    if all(map(_LOSS.fullmatch, rest)):
        return is_negated
    return not is_negated if all(map(_GAIN.fullmatch, rest)) else None


def names_a_loss(name: str) -> bool:
    return any(map(_LOSS.fullmatch, re.findall(r"[^\W_]+", name.lower())))


def higher_is_better_on(metric: Metric, rows: Rows) -> bool | None:
    """Whether perfect predictions score above all of several poor ones, or below them all."""
    best, *poor = (metric.value(_scored(metric, rows, each)) for each in _answers(rows))
    defined = [value for value in poor if not math.isnan(value)]
    if math.isnan(best):
        return None
    rounding = 1e-9 * max(map(abs, [best, *defined]))
    # It may look at how often each answer is given, as under a quota that the truth breaks.
    if abs(best - poor[0]) <= rounding:
        return None
    sides = {best > value for value in defined if abs(best - value) > rounding}
    return sides.pop() if len(sides) == 1 else None


def is_ever_defined(metric: Metric, rows: Rows) -> bool:
    return any(not math.isnan(metric.value(_scored(metric, rows, e))) for e in _answers(rows))


def perfect(metric: Metric, rows: Rows) -> Scored:
    return _scored(metric, rows, rows.y_true)


def _answers(rows: Rows) -> Iterator[np.ndarray]:
    """The truth, the truth shuffled, and then others. All are values that the target has."""
    y_true = rows.y_true
    yield y_true
    yield np.random.default_rng(0).permutation(y_true)
    if rows.has_classes:
        yield (y_true + 1) % len(rows.labels)
        constants = np.argsort(-np.bincount(y_true), kind="stable")[:_MOST_CONSTANTS]
    else:
        constants = np.array([y_true.min(), np.median(y_true), y_true.max()])
    yield from (np.full_like(y_true, constant) for constant in constants)


def _scored(metric: Metric, rows: Rows, answers: np.ndarray) -> Scored:
    if not metric.needs:
        return Scored(rows, Predictions(answers))
    chances = np.full((len(rows), len(rows.labels)), _SMOOTHING / len(rows.labels))
    chances[np.arange(len(rows)), answers] += 1 - _SMOOTHING
    return Scored(rows, Predictions(answers, chances, True))
