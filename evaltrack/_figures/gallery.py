"""Which figures a fold and a model get, by name."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._display.colours import BASELINE, INK, NEUTRAL
from evaltrack._display.leaderboard import BASELINES, Leaderboard
from evaltrack._display.text import shortened
from evaltrack._display.wording import scored_rows
from evaltrack._figures.chart import Chart, Key, styled
from evaltrack._figures.learning import Curve, learning_chart, own_curves
from evaltrack._figures.mistakes import confusion_chart, residual_chart
from evaltrack._figures.thresholds import cost_chart
from evaltrack._figures.tuning import tuning_chart
from evaltrack._metrics.curves import Step
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored

_MOST_LINES = 5  # models in one figure


Named = Iterator[tuple[str, Chart | None]]


@styled()
def as_files(charts: Iterable[tuple[str, Chart | None]]) -> dict[str, bytes]:
    """The charts as SVG files. This uses them up: a later chart may be drawn on one of them."""
    files = {}
    for name, chart in charts:
        if chart is not None:
            files[f"{name}.svg"] = chart.svg()
            chart.release()
    return files


def fold_charts(title: str, scored: Scored, curve: pd.DataFrame | None, metric: Metric) -> Named:
    yield _mistakes(title, "test rows", scored, NEUTRAL)
    if curve is not None:
        yield "learning_curve", learning_chart(title, own_curves(curve, NEUTRAL), metric)


def model_charts(model: Assessment, baseline: Assessment | None, ahead: Sequence[Step]) -> Named:
    name = shortened(model.record.name, 36)
    yield from own_charts(name, model, NEUTRAL)
    yield "learning_curve", own_learning_curve(name, model, baseline, NEUTRAL, ahead)


def _mistakes(title: str, rows: str, scored: Scored, colour: str) -> tuple[str, Chart]:
    if scored.rows.has_classes:
        return "confusion", confusion_chart(title, rows, scored, colour)
    return "residuals", residual_chart(title, rows, scored, colour)


def own_charts(name: str, assessment: Assessment, colour: str) -> Named:
    """A model's mistakes, its cost by threshold and its tuning, as far as it has them."""
    record, scored = assessment.record, assessment.scored_rows
    if scored is not None and not scored.rows.are_items:
        rows, kind = (
            scored_rows(assessment),
            "Confusion" if scored.rows.has_classes else "Residuals",
        )
        yield _mistakes(f"{kind}: {name}", rows, assessment.scoring.in_order(scored), colour)
        yield (
            "cost_threshold",
            cost_chart(f"Cost by threshold: {name}", rows, scored, assessment.scoring, colour),
        )
    if record.tuning is not None:
        title = _recorded(f"Tuning: {name}", assessment)
        yield "tuning", tuning_chart(title, record.tuning, record.scoring.metric, colour)


def _same_measure(one: Assessment, other: Assessment) -> bool:
    return one.record.scoring.measure == other.record.scoring.measure


def _recorded(title: str, assessment: Assessment) -> str:
    """Curves and tuning are recorded on their study's scoring, and cannot be redrawn on another."""
    is_same = assessment.scoring.measure == assessment.record.scoring.measure
    return title if is_same else f"{title} (on its study's scoring)"


def _baseline_curves(model: Assessment, baseline: Assessment | None) -> list[Curve]:
    if baseline is None or baseline is model or baseline.record.curve is None:
        return []
    name = baseline.record.name
    key = Key(f"baseline: {BASELINES[name].name if name in BASELINES else name}", BASELINE)
    return [Curve(key, baseline.record.curve)] if _same_measure(model, baseline) else []


def own_learning_curve(
    name: str, model: Assessment, baseline: Assessment | None, colour: str, ahead: Sequence[Step]
) -> Chart | None:
    record = model.record
    if record.curve is None:
        return None
    curves = own_curves(record.curve, colour, ahead)
    if record.active_curve is not None:
        key = Key("on test rows, with active learning", INK, "-.", "D", hollow=True)
        curves.insert(1, Curve(key, record.active_curve, band=True))
    curves += _baseline_curves(model, baseline)
    return learning_chart(
        _recorded(f"Learning curve: {name}", model), curves, record.scoring.metric
    )


def leading_models(board: Leaderboard) -> list[tuple[Key, Assessment]]:
    """Those that a figure of several models shows."""
    shown = board.chosen_first[:_MOST_LINES]
    return [(Key(board.name(c), board.colour(c)), c.assessment) for c in shown if c.assessment]


def learning_curves(board: Leaderboard, baseline: Assessment | None) -> Chart | None:
    """The leading models in one figure, as far as they were measured alike."""
    models = leading_models(board)
    curved = [(key, a, a.record.curve) for key, a in models if a.record.curve is not None]
    if len(curved) < 2:
        return None
    first = curved[0][1]
    curves = [
        Curve(key._replace(marker="o"), curve, band=True)
        for key, assessment, curve in curved
        if _same_measure(first, assessment)
    ]
    curves += _baseline_curves(first, baseline)
    title = _recorded("Learning curves, on test rows", first)
    return learning_chart(title, curves, first.record.scoring.metric)
