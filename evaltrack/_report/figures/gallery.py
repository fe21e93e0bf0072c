"""Which figures a fold, a model and a comparison get, by name."""

from collections.abc import Iterator

import pandas as pd

from evaltrack._metrics.sample import Sample
from evaltrack._metrics.scoring import Scoring
from evaltrack._record.assessment import Assessment
from evaltrack._report.colours import BASELINE, INK, NEUTRAL
from evaltrack._report.figures.chart import Chart, Key
from evaltrack._report.figures.confusion import confusion_chart
from evaltrack._report.figures.learning import Curve, learning_chart, own_curves
from evaltrack._report.figures.ranks import ranks_chart
from evaltrack._report.figures.residuals import residual_chart
from evaltrack._report.figures.scores import folds_chart, leaderboard_chart
from evaltrack._report.figures.style import styled
from evaltrack._report.figures.thresholds import calibration_chart, cost_chart, ranking_charts
from evaltrack._report.figures.tuning import tuning_chart
from evaltrack._report.figures.utility import utility_chart
from evaltrack._report.standing import Standing
from evaltrack._report.text import shortened
from evaltrack._report.wording import scored_rows

_MOST_LINES = 5  # models in one figure

Named = Iterator[tuple[str, Chart | None]]


def _drawn(charts: Named) -> dict[str, Chart]:
    with styled():
        return {name: chart for name, chart in charts if chart is not None}


def fold_charts(title: str, sample: Sample, curve: pd.DataFrame | None) -> dict[str, Chart]:
    def charts() -> Named:
        yield _mistakes(title, "test rows", sample, NEUTRAL)
        if curve is not None:
            curves = own_curves(curve, NEUTRAL)
            yield "learning_curve", learning_chart(title, curves, sample.scoring.metric)

    return _drawn(charts())


def model_charts(assessment: Assessment, baseline: Assessment | None) -> dict[str, Chart]:
    def charts() -> Named:
        name = shortened(assessment.record.name, 36)
        yield from _details(name, assessment, NEUTRAL)
        yield "learning_curve", _own_learning_chart(name, assessment, baseline, NEUTRAL)

    return _drawn(charts())


def comparison_charts(standing: Standing) -> dict[str, Chart]:
    return _drawn(_comparison_charts(standing))


def _mistakes(title: str, rows: str, sample: Sample, colour: str) -> tuple[str, Chart]:
    if sample.scoring.labels:
        return "confusion", confusion_chart(title, rows, sample, colour)
    return "residuals", residual_chart(title, rows, sample, colour)


def _details(name: str, assessment: Assessment, colour: str) -> Named:
    record, sample = assessment.record, assessment.scored_rows
    if sample is not None:
        rows, kind = scored_rows(assessment), "Confusion" if record.scoring.labels else "Residuals"
        yield _mistakes(f"{kind}: {name}", rows, sample, colour)
        yield "cost_threshold", cost_chart(f"Cost by threshold: {name}", rows, sample, colour)
    if record.tuning is not None:
        yield (
            "tuning",
            tuning_chart(
                _recorded(f"Tuning: {name}", assessment),
                record.tuning,
                record.scoring.metric,
                colour,
            ),
        )


def _measure(scoring: Scoring) -> tuple[object, ...]:
    """All that the ranking metric's value depends on."""
    uses_costs = scoring.min_cost or scoring.metric_name == "cost"
    costs = scoring.costs.tolist() if uses_costs and scoring.costs is not None else None
    return scoring.metric_name, scoring.positive, scoring.min_cost, costs


def _same_measure(one: Assessment, other: Assessment) -> bool:
    return _measure(one.record.scoring) == _measure(other.record.scoring)


def _recorded(title: str, assessment: Assessment) -> str:
    """Curves and tuning are recorded on their study's scoring, and cannot be redrawn on another."""
    is_same = _measure(assessment.scoring) == _measure(assessment.record.scoring)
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
    curves = own_curves(record.curve, colour)
    if record.active_curve is not None:
        key = Key("test rows, active learning", INK, "-.", "D", hollow=True)
        curves.insert(1, Curve(key, record.active_curve, band=True))
    curves += _baseline_curves(model, baseline)
    return learning_chart(
        _recorded(f"Learning curve: {name}", model), curves, record.scoring.metric
    )


def _comparison_charts(standing: Standing) -> Named:
    ranks = standing.comparison.datasets
    if ranks is not None:
        yield "critical-difference", ranks_chart(standing, ranks)
        return
    yield "leaderboard", leaderboard_chart(standing)
    yield "folds", folds_chart(standing)
    close = [match for match in standing.rivals[1:] if match.outcome != "better"][:1]
    for match in filter(None, [*standing.rivals[:1], *close, standing.against_baseline]):
        pair = f"{standing.file_name(match.one)}-vs-{standing.file_name(match.other)}"
        yield f"utility-{pair}", utility_chart(standing, match)
    yield from _overlays(standing)
    baseline = standing.baseline.assessment if standing.baseline else None
    for model, assessment in standing.detailed:
        name, colour = standing.name(model), standing.colour(model)
        details = list(_details(name, assessment, colour))
        if model is standing.best or assessment.record.active_curve is not None:
            details.append(
                ("learning_curve", _own_learning_chart(name, assessment, baseline, colour))
            )
        for kind, chart in details:
            yield f"{kind.replace('_', '-')}-{standing.file_name(model)}", chart


def _overlays(standing: Standing) -> Named:
    """The leading models in one figure, as far as they were measured alike."""
    models = [
        (Key(standing.name(model), standing.colour(model)), model.assessment)
        for model in standing.models[:_MOST_LINES]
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
        curves += _baseline_curves(
            first, standing.baseline.assessment if standing.baseline else None
        )
        metric = first.record.scoring.metric
        yield (
            "learning-curves",
            learning_chart(_recorded("Learning curves, on test rows", first), curves, metric),
        )
    rows = scored_rows(models[0][1])
    scored = [(key, a.scored_rows) for key, a in models if a.scored_rows and scored_rows(a) == rows]
    yield from ranking_charts(scored, rows).items()
    yield "calibration", calibration_chart(scored, rows)
