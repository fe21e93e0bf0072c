"""No text is cut off or runs into another, by matplotlib's own extents, however awkward it is."""

import dataclasses
import io
import itertools
import pickle
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.transforms import Bbox
from report_cases import AWKWARD, CASES, Study, score_table, tuning

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._display.text import visible
from evaltrack._figures import gallery
from evaltrack._figures.chart import Key, rows_chart, styled, use_log_x, xy_chart
from evaltrack._figures.tuning import tuning_chart
from evaltrack._metrics.table import built_in_metrics
from evaltrack._options.groups import VerdictOptions
from evaltrack._record.record import Searched
from evaltrack._report.report import Report

pytestmark = [pytest.mark.draws, pytest.mark.filterwarnings("error")]
LONG = ["W" * 150, "_gradient_boosting(learning_rate=0.05, depth=12)", "日本語" * 20, "🧪😀" * 20]
ERROR_RATE = built_in_metrics()["error_rate"]


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def assert_legible(chart):
    chart.dpi = 72
    renderer = RendererSVG(*chart.points, io.StringIO())
    with styled():
        chart.draw(renderer)
        shown = list(chart.texts)
        for axes in chart.axes:
            shown += axes.texts
            for axis in filter(lambda axis: axis.get_visible(), (axes.xaxis, axes.yaxis)):
                shown += [axis.label, *axis.get_ticklabels()]
        boxes = [(text.get_text(), text.get_window_extent(renderer)) for text in shown]
    boxes += [("the axes", axes.bbox) for axes in chart.axes]
    for text, box in boxes:
        assert Bbox.union([box, chart.bbox]).bounds == chart.bbox.bounds, f"{text!r} is cut off"
    for (one, box), (other, other_box) in itertools.combinations(boxes, 2):
        assert not box.padded(-0.3).overlaps(other_box), f"{one!r} runs into {other!r}"


def long_names():
    return Study(LONG).compare({name: 3 - n / 4 for n, name in enumerate(LONG)})


def long_names_over_data_sets():
    table = score_table().set_axis(LONG[:3], axis=1)
    return compare_datasets(table, ERROR_RATE, VerdictOptions())


def millions():
    study = Study(())
    study.splits.rows.y_true[:] *= 1e5
    return study.compare()


@pytest.mark.parametrize(
    "make",
    [
        *(CASES[name] for name in ("everything", "awkward", "identical", "constant scores")),
        *(long_names, long_names_over_data_sets, millions),
    ],
)
def test_a_comparisons_figures_are_legible(make):
    for chart in Report(make()).figures().values():
        assert_legible(chart)
        if chart.for_phone:
            assert_legible(chart.for_phone())


@pytest.mark.parametrize(
    ("values", "log"),
    [
        ([200, 5_000, 10_000, 20_000], True),
        ([5_000, 10_000, 20_000], True),
        ([400, 90_000], True),
        ([1e-12, 1e9], True),
        ([-3e6, 1e7], False),
        ([1_234_567, 1_234_569], False),
        ([-99_990, -99_940], False),
        ([0.9999991, 0.9999999], False),
        ([-1e-7, 3e-7], False),
        ([1e15, 9e15], False),
        ([4, 4], False),
    ],
)
def test_ticks_stand_apart_and_differ(values, log):
    with styled():
        chart, axes = xy_chart("Title", "Subtitle", "across", "up")
        axes.plot(values, values)
        if log:
            use_log_x(axes)
    assert_legible(chart)
    for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
        assert len({label.get_text() for label in labels}) == len(labels) >= 2


@pytest.mark.parametrize("name", [*LONG, *AWKWARD, "a long name with spaces " * 3])
def test_a_name_is_whole_wherever_it_stands(name):
    keys, label = [Key(name, "red"), Key("other", "blue")], name[:40]
    with styled():
        charts = xy_chart(name, name, label, label, keys), rows_chart(name, "", [name] * 2, label)
    for chart, _ in charts:
        assert_legible(chart)
        written = "".join(texts(chart.svg())).replace(" ", "")
        assert written.count(visible(name).replace(" ", "")) >= 3


def test_the_ranges_of_a_search_are_legible():
    searched = (
        Searched("C", [1e-4, 1, 3e4], log=True),
        Searched("loss", ["'squared_hinge'", "'modified_huber'", LONG[0]], log=False),
        Searched(LONG[1], [2, 4, 3], log=False),
    )
    search = dataclasses.replace(tuning(), searched=searched)
    chart = tuning_chart("Tuning", search, ERROR_RATE, "red")
    assert_legible(chart)
    assert len({axes.get_ylim() for axes in chart.axes}) == 1
    assert chart.axes[2].get_xticks().tolist() == [2, 3, 4]


def fold_charts(title, scale, labels=()):
    scored = Assessment(Study(labels).record("m", scale)).held_out
    curve = pd.DataFrame({"size": scale * np.array([10, 20, 40, 900]), "test": [4, 3, 2, scale]})
    return list(gallery.fold_charts(title, scored, curve, ERROR_RATE))


def test_a_figure_that_is_used_again_keeps_nothing_of_the_last_fold():
    held = fold_charts("held", 3)  # so that the next are new
    expected = {f"{name}.svg": chart.svg() for name, chart in fold_charts("fold 1", 1)}
    earlier = fold_charts(LONG[0], 5000)
    gallery.as_files(earlier)
    again = fold_charts("fold 1", 1)
    assert again == earlier and gallery.as_files(again) == expected
    assert all("held" in texts(chart.svg()) for _, chart in held)


def test_an_svg_has_no_date_and_refers_to_nothing_outside():
    for svg in gallery.as_files(fold_charts("fold 1", 1, ("no", "yes"))).values():
        assert not re.search(rb'date|DOCTYPE|@font-face|href="[^#]|url\([^#]', svg)


def test_a_figure_can_be_pickled():
    chart = Report(CASES["one model"]()).figures()["learning-curve-1-svm"]
    assert texts(pickle.loads(pickle.dumps(chart)).svg()) == texts(chart.svg())


@pytest.mark.slow
def test_workers_and_commands_that_draw_nothing_need_no_matplotlib():
    modules = "evaltrack._cli.main, evaltrack._runners.task, evaltrack._commands.gate"
    code = f"import sys, {modules}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
