"""What a model's scores are worth at every threshold: ROC, precision-recall, calibration, cost."""

from collections.abc import Sequence

import numpy as np

from evaltrack._display.colours import BASELINE, INK
from evaltrack._display.text import shortened
from evaltrack._figures.chart import Chart, Key, styled, use_log_x, xy_chart
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring

_MOST_SCORES = 200_000  # with many classes, rows are thinned to about this many scores
_MOST_POINTS = 250
_CALIBRATION_BINS = 10

Models = Sequence[tuple[Key, Scored]]


def _one_against_rest(scored: Scored, positive: int | None) -> tuple[np.ndarray, ...]:
    """Whether each score belongs to a true member, the scores, and their weights."""
    scores, weights = np.asarray(scored.predicted.y_score), scored.weighted(np.ones(len(scored)))
    if positive is not None:
        return scored.y_true == positive, scores[:, positive], weights
    rows = np.flatnonzero(weights)
    if len(rows) > (count := _MOST_SCORES // scores.shape[1]):
        rows = np.random.default_rng(0).choice(rows, count, replace=False)
    is_member = scored.y_true[rows, None] == np.arange(scores.shape[1])
    return is_member.ravel(), scores[rows].ravel(), np.repeat(weights[rows], scores.shape[1])


def alarms(scored: Scored, positive: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The true and the false alarms at each distinct threshold, from the highest down."""
    is_member, scores, weights = _one_against_rest(scored, positive)
    order = np.argsort(-scores)
    order = order[weights[order] > 0]
    ordered = scores[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    true, false = (np.cumsum((weights * side)[order])[ends] for side in (is_member, ~is_member))
    return true, false


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points at even distances along the curve, so that its corners stay."""
    if len(x) <= _MOST_POINTS:
        return x, y
    travelled = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
    kept = np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_POINTS))
    kept = np.unique([0, *kept, *np.maximum(kept - 1, 0), len(x) - 1])
    return x[kept], y[kept]


def _subject(scored: Scored, rows: str, positive: int | None) -> str:
    scores = scored.predicted.y_score
    if positive is not None:
        return f"Class '{shortened(scored.rows.labels[positive], 24)}', {rows}."
    thinned = "a sample of " if scores is not None and scores.size > _MOST_SCORES else ""
    return f"Each class against the rest, pooled, on {thinned}{rows}."


@styled()
def ranking_charts(models: Models, rows: str, positive: int | None) -> dict[str, Chart]:
    """The ROC and precision-recall curves of the models that give scores."""
    counted = [(key, *alarms(s, positive)) for key, s in models if s.predicted.y_score is not None]
    counted = [(key, true, false) for key, true, false in counted if true[-1] and false[-1]]
    if not counted:
        return {}
    subject = _subject(
        next(s for _, s in models if s.predicted.y_score is not None), rows, positive
    )
    keys = [*(key for key, *_ in counted), Key("chance", BASELINE, "--")]
    rates = "false positive rate", "true positive rate"
    roc, roc_axes = xy_chart("ROC curve", f"{subject} Top left is better.", *rates, keys)
    subtitle = f"{subject} Top right is better."
    pr, pr_axes = xy_chart("Precision and recall", subtitle, "recall", "precision", keys)
    for key, true, false in counted:
        recall, precision = np.append(0, true / true[-1]), true / (true + false)
        roc_axes.plot(*_thinned(np.append(0, false / false[-1]), recall), **key.style)
        steps = _thinned(recall, np.append(precision[0], precision))
        pr_axes.plot(*steps, drawstyle="steps-pre", **key.style)
    roc_axes.plot([0, 1], [0, 1], linewidth=1, **keys[-1].style)
    pr_axes.plot([0, 1], [precision[-1]] * 2, linewidth=1, **keys[-1].style)
    for axes in (roc_axes, pr_axes):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return {"roc": roc, "precision-recall": pr}


def reliability(scored: Scored, positive: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The mean stated probability, and the share that came true, in bins of about equal size."""
    scores = np.asarray(scored.predicted.y_score)
    if positive is None:
        came_true, stated = scores.argmax(axis=1) == scored.y_true, scores.max(axis=1)
    else:
        came_true, stated, _ = _one_against_rest(scored, positive)
    count = min(_CALIBRATION_BINS, max(2, len(stated) // 20))
    # Cuts are values, not places in the order, so rows that were told the same stay together.
    cuts = np.unique(np.quantile(stated, np.arange(1, count) / count))
    bins = np.searchsorted(cuts, stated, "left" if cuts[-1] < stated.max() else "right")
    sizes = np.bincount(bins, scored.weighted())
    stated, came_true = (
        np.bincount(bins, scored.weighted(v))[sizes > 0] / sizes[sizes > 0]
        for v in (stated, came_true)
    )
    return stated, came_true


@styled()
def calibration_chart(models: Models, rows: str, positive: int | None) -> Chart | None:
    """The reliability diagram of the models that give probabilities."""
    models = [(key._replace(marker="o"), s) for key, s in models if s.predicted.probabilities]
    if not models:
        return None
    first, perfect = models[0][1], Key("perfect", BASELINE, "--")
    subject = f"The likeliest class, {rows}."
    if positive is not None:
        subject = _subject(first, rows, positive)
    keys = [*(key for key, _ in models), perfect]
    subtitle = f"{subject} Nearer the diagonal is better."
    chart, axes = xy_chart(
        "Calibration", subtitle, "stated probability", "share that came true", keys
    )
    curves = [reliability(scored, positive) for _, scored in models]
    diagonal = [0, max(np.max(curve) for curve in curves)]
    axes.plot(diagonal, diagonal, linewidth=1, **perfect.style)
    for (key, _), curve in zip(models, curves, strict=True):
        axes.plot(*curve, **key.style)
    return chart


def cost_at(scored: Scored, costs: np.ndarray, positive: int, thresholds: np.ndarray) -> np.ndarray:
    """The cost per row of predicting the positive class wherever its score reaches a threshold."""
    is_member, scores, weights = _one_against_rest(scored, positive)
    total = np.zeros(len(thresholds))
    for y_true, own in ((positive, is_member), (1 - positive, ~is_member)):
        order = np.argsort(scores[own])
        below = np.append(0, np.cumsum(weights[own][order]))
        quiet = below[np.searchsorted(scores[own][order], thresholds)]
        total += quiet * costs[y_true, 1 - positive] + (below[-1] - quiet) * costs[y_true, positive]
    return total / len(scored)


@styled()
def cost_chart(
    title: str, rows: str, scored: Scored, scoring: Scoring, colour: str
) -> Chart | None:
    """The cost per row at each threshold, for two classes with costs and scores."""
    costs, positive = scoring.costs, scoring.positive
    if costs is None or len(costs) != 2 or positive is None or scored.predicted.y_score is None:
        return None
    false_alarm = costs[1 - positive, positive] - costs[1 - positive, 1 - positive]
    miss = costs[positive, 1 - positive] - costs[positive, positive]
    ideal, scores = np.nan, _one_against_rest(scored, positive)[1]
    if not np.isfinite(scores).any():
        return None
    if scored.predicted.probabilities:
        if false_alarm > 0 and miss > 0:
            ideal = false_alarm / (false_alarm + miss)
        thresholds = np.geomspace(ideal / 20, 1, 300) if ideal < 0.1 else np.linspace(0, 1, 300)
    else:
        finite = scores[np.isfinite(scores)]
        thresholds = np.linspace(finite.min(), finite.max(), 300)
    keys = [
        Key("at this threshold", colour),
        Key("as decided", colour, ":"),
        Key("best constant", BASELINE, "--"),
    ]
    if np.isfinite(ideal):
        keys.append(Key(f"threshold that the costs imply: {ideal:.3g}", INK, "", "|"))
    subtitle = _subject(scored, rows, positive)
    subtitle += " A threshold picked from this curve will do worse on new rows."
    kind = "probability" if scored.predicted.probabilities else "margin"
    label = f"threshold on the {kind}" + " (log scale)" * bool(ideal < 0.1)
    chart, axes = xy_chart(title, subtitle, label, "cost per row (lower is better)", keys)
    if ideal < 0.1:
        use_log_x(axes)
    axes.plot(thresholds, cost_at(scored, costs, positive, thresholds), **keys[0].style)
    constant = (scored.rows.class_totals() @ costs).min() / len(scored)
    decided = scored.rows.mean(costs[scored.y_true, scored.y_pred])
    for key, cost in zip(keys[1:], (decided, constant), strict=False):
        axes.plot(thresholds[[0, -1]], [cost] * 2, linewidth=1.2, **key.style)
    ceiling = axes.get_ylim()[1]
    if costs.min() >= 0 and ceiling > 4 * max(constant, decided) > 0:
        # Never raising the alarm can cost so much that it flattens the part that matters.
        axes.set_ylim(0, 3 * max(constant, decided))
    if np.isfinite(ideal):
        axes.axvline(ideal, color=INK, linewidth=0.8)
    return chart
