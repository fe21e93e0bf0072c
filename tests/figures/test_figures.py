"""The figures draw the right numbers, for every kind of comparison, and disturb nobody."""

import dataclasses
import io
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from report_cases import CASES, Study, tuning
from sklearn import metrics
from sklearn.calibration import calibration_curve

from evaltrack._analyses.forecast import forecast_of
from evaltrack._comparison.assessment import Assessment
from evaltrack._display.colours import PALETTE
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.replicates import paired_replicates
from evaltrack._figures import gallery, thresholds
from evaltrack._metrics.table import built_in_metrics
from evaltrack._report.page import report_html
from evaltrack._report.report import Report
from evaltrack._result import Result

pytestmark = [pytest.mark.draws, pytest.mark.filterwarnings("error")]
COSTS = np.array([[0.0, 1], [50, 0]])


def model_figures(assessment, baseline):
    return gallery.as_files(
        gallery.model_charts(assessment, baseline, forecast_of(assessment).steps)
    )


def fold_figures(title, scored, curve):
    metric = built_in_metrics()["error_rate" if scored.rows.has_classes else "rmse"]
    return gallery.as_files(gallery.fold_charts(title, scored, curve, metric))


def texts(svg):
    return list(ElementTree.fromstring(svg).iterfind(".//{*}text"))


def words(svg):
    return " ".join(text.text for text in texts(svg))


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_comparison_has_a_report_with_all_its_figures(name):
    report = Report(CASES[name]())
    files = report.files()
    figures = [svg for path, svg in files.items() if path.endswith(".svg")]
    assert {"leaderboard.csv", "leaderboard.md", "leaderboard.tex"} <= set(files)
    assert report_html(report).count("<img ") == len(figures)
    assert all("nan" not in words(svg).split() for svg in figures)


def test_twenty_models_and_a_hundred_classes_stay_small():
    study = Study([f"class {n}" for n in range(100)], rows=2000)
    report = Report(study.compare({f"m{n}": 4 - n / 8 for n in range(20)}))
    assert len(report_html(report).encode()) < 2_000_000
    assert "class 99" in words(report.files()["figures/confusion-1-m0.svg"])


def test_a_model_gets_the_figures_that_its_record_allows():
    study = Study(costs=COSTS)
    whole = study.record("m", 2, tuning=tuning(), active_curve=study.curve(4))
    figures = model_figures(Assessment(whole), Assessment(study.baselines()[1]))
    assert set(figures) == {
        "confusion.svg",
        "learning_curve.svg",
        "tuning.svg",
        "cost_threshold.svg",
    }
    for line in (
        "active learning",
        "baseline: commonest answer",
        "training rows",
        "lower is better",
    ):
        assert line in words(figures["learning_curve.svg"])
    gaps = whole.curve.assign(train=np.nan, seen=np.nan, test=np.nan)
    bare = study.record("m", 2, scores=False, cv=None, curve=gaps)
    assert set(model_figures(Assessment(bare), None)) == {"confusion.svg"}
    assert model_figures(Assessment(study.failed("m")), None) == {}


def test_a_fold_gets_its_mistakes_and_its_curve():
    record = Study(()).record("m", 2)
    fold, curve = Assessment(record).cv.pooled[:80], record.curve.query("fold == 0")
    assert set(fold_figures("m", fold, curve)) == {"residuals.svg", "learning_curve.svg"}
    assert set(fold_figures("m", fold, None)) == {"residuals.svg"}


def test_the_confusion_matrix_has_actual_classes_as_rows():
    scored = Assessment(Study(["a", "b", "c"]).record("m", 1)).held_out
    drawn = texts(fold_figures("m", scored, None)["confusion.svg"])
    cells = sorted(
        (float(t.get("y")), float(t.get("x")), t.text) for t in drawn if t.text.isdigit()
    )
    expected = metrics.confusion_matrix(scored.y_true, scored.predicted.y_pred)
    assert [int(count) for *_, count in cells] == expected.ravel().tolist()


def test_curves_of_scores_equal_scikit_learns():
    scored = Assessment(Study(costs=COSTS).record("m", 1)).cv.pooled
    scores = scored.predicted.y_score[:, 1]
    scores[:] = scores.round(2)  # ties
    true, false = thresholds.alarms(scored, 1)
    fpr, tpr, _ = metrics.roc_curve(scored.y_true, scores, drop_intermediate=False)
    assert true / true[-1] == pytest.approx(tpr[1:]) and false / false[-1] == pytest.approx(fpr[1:])
    came_true, stated = calibration_curve(scored.y_true, scores, n_bins=10, strategy="quantile")
    assert np.array(thresholds.reliability(scored, 1)) == pytest.approx(
        np.array([stated, came_true])
    )
    cuts = np.array([0, 0.02, 0.5, 1])
    by_hand = [COSTS[scored.y_true, (scores >= cut).astype(int)].mean() for cut in cuts]
    assert thresholds.cost_at(scored, COSTS, 1, cuts) == pytest.approx(by_hand)


def test_the_learning_curve_ends_at_the_mean_of_the_whole_training_sets():
    comparison = CASES["one model"]()
    last = comparison.models[0].assessment.record.curve.groupby("fold").tail(1)
    line = Result(Report(comparison)).figures["learning-curve-1-svm"].axes[0].lines[0]
    assert len(line.get_xydata()) == 5
    assert line.get_xydata()[-1] == pytest.approx(last[["size", "test"]].mean())


def test_a_curve_keeps_its_own_metric_when_the_comparison_has_another():
    record = Study().record("m", 2)
    on_f1 = Assessment(
        record, dataclasses.replace(record.scoring, metric=record.scoring.metrics["f1"])
    )
    drawn = words(model_figures(on_f1, None)["learning_curve.svg"])
    assert "error rate (lower is better)" in drawn and "its study's scoring" in drawn


@pytest.mark.parametrize(("refits", "kind"), [(0, "Test-row bootstrap"), (20, "Refit bootstrap")])
@pytest.mark.parametrize("against", [None, "good"])
def test_more_utility_is_better_and_the_plot_names_its_bootstrap(refits, kind, against):
    comparison = Study().compare({"good": 3, "poor": 1.2}, refits=refits, against=against)
    board = Leaderboard(comparison)
    found = paired_replicates(board, board.leading)
    assert (found.one <= 0).all()  # a loss is negated
    assert 0 < found.interval[0] < (found.one - found.other).mean() < found.interval[1]
    figure = Result(Report(comparison)).figures["utility-1-good-vs-2-poor"]
    assert len(figure.axes) == 3 and f"{kind}: good against poor" in words(figure.svg())


def test_a_sealed_study_resamples_its_out_of_fold_rows():
    board = Leaderboard(CASES["sealed"]())
    assert "400 out-of-fold rows" in paired_replicates(board, board.leading).meaning


def test_a_model_has_one_colour_everywhere():
    files = Report(CASES["binary"]()).files()
    for name in ("leaderboard", "folds", "roc", "learning-curves", "utility-1-svm-vs-2-forest"):
        assert PALETTE[1].encode() in files[f"figures/{name}.svg"]
    assert PALETTE[1].encode() not in files["figures/utility-1-svm-vs-4-frequency.svg"]


def test_figures_neither_change_nor_depend_on_the_callers_settings():
    record = Study().record("m", 2)

    def draw(_=None):
        return model_figures(Assessment(record), None)

    usual = draw()
    odd = {"text.usetex": True, "font.size": 30, "axes.facecolor": "red", "lines.linestyle": ":"}
    with matplotlib.rc_context(odd | {"figure.constrained_layout.use": True}):
        before = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(3) as pool:
            assert all(figures == usual for figures in pool.map(draw, range(3)))
        assert dict.__eq__(matplotlib.rcParams, before)


def test_figures_display_in_a_notebook_and_save_in_other_formats():
    figure = Result(Report(CASES["one model"]())).figures["leaderboard"]
    assert figure._repr_svg_().startswith("<svg")
    for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        file = io.BytesIO()
        figure.savefig(file, format=kind)
        assert file.getvalue().startswith(start)
