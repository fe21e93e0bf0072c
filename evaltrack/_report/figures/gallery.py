"""Which figures a fold, a model and a comparison get, by name."""

from collections.abc import Iterator

import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.doubts import overview
from evaltrack._comparison.more_data import more_data
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._report.colours import BASELINE, INK, NEUTRAL
from evaltrack._report.figures.chart import Chart, Key
from evaltrack._report.figures.confusion import confusion_chart
from evaltrack._report.figures.doubts import doubts_chart
from evaltrack._report.figures.learning import Curve, learning_chart, own_curves
from evaltrack._report.figures.ranks import ranks_chart
from evaltrack._report.figures.residuals import residual_chart
from evaltrack._report.figures.scores import folds_chart, leaderboard_chart
from evaltrack._report.figures.segments import segment_charts
from evaltrack._report.figures.simplex import simplex_chart
from evaltrack._report.figures.thresholds import calibration_chart, cost_chart, ranking_charts
from evaltrack._report.figures.tuning import tuning_chart
from evaltrack._report.figures.utility import utility_chart
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.text import shortened
from evaltrack._report.wording import scored_rows

_MOST_LINES = 5  # models in one figure

Named = Iterator[tuple[str, Chart | None]]


def _drawn(charts: Named) -> dict[str, Chart]:
    return {name: chart for name, chart in charts if chart is not None}


def fold_charts(
    title: str, scored: Scored, curve: pd.DataFrame | None, metric: Metric
) -> dict[str, Chart]:
    def charts() -> Named:
        yield _mistakes(title, "test rows", scored, NEUTRAL)
        if curve is not None:
            curves = own_curves(curve, NEUTRAL)
            yield "learning_curve", learning_chart(title, curves, metric)

    return _drawn(charts())


def model_charts(assessment: Assessment, baseline: Assessment | None) -> dict[str, Chart]:
    def charts() -> Named:
        name = shortened(assessment.record.name, 36)
        yield from _details(name, assessment, NEUTRAL)
        yield "learning_curve", _own_learning_chart(name, assessment, baseline, NEUTRAL)

    return _drawn(charts())


def comparison_charts(board: Leaderboard) -> dict[str, Chart]:
    return _drawn(_comparison_charts(board))


def _mistakes(title: str, rows: str, scored: Scored, colour: str) -> tuple[str, Chart]:
    if scored.rows.has_classes:
        return "confusion", confusion_chart(title, rows, scored, colour)
    return "residuals", residual_chart(title, rows, scored, colour)


def _details(name: str, assessment: Assessment, colour: str) -> Named:
    record, scored = assessment.record, assessment.scored_rows
    if scored is not None:
        rows, kind = (
            scored_rows(assessment),
            "Confusion" if scored.rows.has_classes else "Residuals",
        )
        yield _mistakes(f"{kind}: {name}", rows, scored, colour)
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
    key = Key(f"baseline {shortened(baseline.record.name, 24)}", BASELINE)
    return [Curve(key, baseline.record.curve)] if _same_measure(model, baseline) else []


def _own_learning_chart(
    name: str, model: Assessment, baseline: Assessment | None, colour: str
) -> Chart | None:
    record = model.record
    if record.curve is None:
        return None
    curves = own_curves(record.curve, colour, more_data(model).steps)
    if record.active_curve is not None:
        key = Key("on test rows, with active learning", INK, "-.", "D", hollow=True)
        curves.insert(1, Curve(key, record.active_curve, band=True))
    curves += _baseline_curves(model, baseline)
    return learning_chart(
        _recorded(f"Learning curve: {name}", model), curves, record.scoring.metric
    )


def _comparison_charts(board: Leaderboard) -> Named:
    ranks = board.comparison.datasets
    if ranks is not None:
        yield "critical-difference", ranks_chart(board, ranks)
        for match in board.rivals[:_MOST_LINES]:
            yield f"simplex-{board.file_name(match.other)}", simplex_chart(board, match)
        return
    yield "leaderboard", leaderboard_chart(board)
    yield "folds", folds_chart(board)
    close = [match for match in board.rivals[1:] if match.outcome != "better"][:1]
    for match in filter(None, [*board.rivals[:1], *close, board.against_baseline]):
        pair = f"{board.file_name(match.one)}-vs-{board.file_name(match.other)}"
        yield f"utility-{pair}", utility_chart(board, match)
    yield from _overlays(board)
    yield from segment_charts(board)
    yield "labels-to-check", doubts_chart(overview(board.comparison))
    baseline = board.baseline.assessment if board.baseline else None
    for model, assessment in board.detailed:
        name, colour = board.name(model), board.colour(model)
        details = list(_details(name, assessment, colour))
        if model is board.chosen or assessment.record.active_curve is not None:
            details.append(
                ("learning_curve", _own_learning_chart(name, assessment, baseline, colour))
            )
        for kind, chart in details:
            yield f"{kind.replace('_', '-')}-{board.file_name(model)}", chart


def _overlays(board: Leaderboard) -> Named:
    """The leading models in one figure, as far as they were measured alike."""
    models = [
        (Key(board.name(model), board.colour(model)), model.assessment)
        for model in board.chosen_first[:_MOST_LINES]
        if model.assessment
    ]
    if not models:
        return
    curved = [(key, a, a.record.curve) for key, a in models if a.record.curve is not None]
    if len(curved) > 1:
        first = curved[0][1]
        curves = [
            Curve(key._replace(marker="o"), curve, band=True)
            for key, assessment, curve in curved
            if _same_measure(first, assessment)
        ]
        curves += _baseline_curves(first, board.baseline.assessment if board.baseline else None)
        title = _recorded("Learning curves, on test rows", first)
        yield "learning-curves", learning_chart(title, curves, first.record.scoring.metric)
    rows = scored_rows(models[0][1])
    scored = [(key, a.scored_rows) for key, a in models if a.scored_rows and scored_rows(a) == rows]
    positive = models[0][1].scoring.positive
    yield from ranking_charts(scored, rows, positive).items()
    yield "calibration", calibration_chart(scored, rows, positive)
