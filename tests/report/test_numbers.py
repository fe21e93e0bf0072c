"""No number is shown that cannot be, and each says what it is about."""

import dataclasses
import math

import numpy as np
import pandas as pd
import pytest
from report_cases import CASES, Study
from scipy import stats

from evaltrack._analyses import details
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.of_records import compare_records
from evaltrack._display import pair_wording
from evaltrack._display.excerpts import row_table
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.replicates import paired_replicates
from evaltrack._display.wording import commonest_confusions
from evaltrack._metrics.counts import class_intervals
from evaltrack._metrics.scored import Scored
from evaltrack._options.groups import VerdictOptions
from evaltrack._record.record import LeftOut
from evaltrack._report.page import report_html
from evaltrack._report.report import Report
from evaltrack._report.terminal import summary_text
from evaltrack._splits.structure import Fold


def flat(comparison):
    return " ".join(summary_text(Report(comparison)).split())


def decided_by(test, study, skills):
    records = [study.record(name, skill) for name, skill in skills.items()]
    return compare_records([Assessment(each, test=test) for each in records], VerdictOptions())


@pytest.mark.parametrize("metric", ["kappa", "mcc"])
def test_a_constants_agreement_has_no_interval(metric):
    comparison = Study(list("abcdefghijkl"), rows=100, metric=metric).compare({"svm": 3})
    models = {model["name"]: model for model in Report(comparison).document(False)["models"]}
    for part in ("cv", "held_out"):
        constant, learner = (models[name][part][metric] for name in ("frequency", "svm"))
        assert (constant["value"], constant["low"], constant["high"]) == (0, None, None)
        assert learner["low"] < learner["value"] < learner["high"]


def test_on_twelve_rows_no_gap_exceeds_the_range_and_differences_are_the_tables():
    comparison = Study(rows=12).compare({"a": 1, "b": 0.5, "c": 0.2, "d": 0.1})
    found = Report(comparison).document(False)
    values = {model["name"]: model["cv"]["error_rate"]["value"] for model in found["models"]}
    for pair in found["pairs"]:
        assert pair["difference"] == pytest.approx(values[pair["a"]] - values[pair["b"]])
        assert pair["detectable"] is None or pair["detectable"] <= 1
    board = Leaderboard(comparison)
    hopeless = next(pair for pair in comparison.pairs if math.isinf(pair.detectable))
    assert "too little data" in " ".join(pair_wording.explanation(board, board.as_tested(hopeless)))


def test_a_test_that_pools_unequal_folds_says_how_the_table_differs():
    comparison = decided_by("mcnemar", Study(rows=12, held_out=0), {"a": 2, "b": 0.1})
    a, b = (model.estimate("cv", comparison.metric).value for model in comparison.models)
    assert comparison.pairs[0].findings.decisive.difference != pytest.approx(a - b)
    assert f"table's scores differ by −{b - a:.3f}" in flat(comparison)


@pytest.mark.parametrize(("needed", "in_summary"), [(900, True), (87_000, False)])
def test_an_absurd_number_of_rows_is_left_to_the_report(needed, in_summary):
    comparison = Study().compare({"a": 2, "b": 1.95})
    pair = dataclasses.replace(comparison.pairs[0], rows_needed=needed)
    board = Leaderboard(dataclasses.replace(comparison, pairs=(pair,)))
    sentence = f"Telling these two apart would take about {needed:,} rows."
    assert (sentence in flat(board.comparison)) == in_summary
    assert sentence in " ".join(pair_wording.explanation(board, board.leading))


def test_five_by_two_shows_its_f_and_t():
    study = Study(rows=100, held_out=0)
    orders = [study.rng.permutation(100) for _ in range(5)]
    folds = [Fold(r, j, np.sort(order[j::2])) for r, order in enumerate(orders) for j in (0, 1)]
    study.splits = dataclasses.replace(study.splits, folds=tuple(folds))
    comparison = decided_by("5x2cv", study, {"a": 3, "b": 1})
    found = comparison.pairs[0].findings.decisive.statistics
    shown = f"F = {found['f']:.2f}, t = {found['t']:.2f} (p".replace("-", "−")
    assert shown in flat(comparison) and shown in report_html(Report(comparison))
    assert "Paired t" in flat(comparison)


def test_a_finalized_model_leads_with_its_held_out_score():
    comparison = CASES["finalized"]()
    tuned, summary = comparison.entry("tuned"), flat(comparison)
    score = tuned.estimate("held_out", comparison.metric).value
    assert f"tuned was finalized. To quote: tuned is wrong on {score:.0%} of new rows" in summary
    assert "svm had ranked higher" in summary and f"predict {tuned.run_id[:8]}" in summary
    assert "finalize " not in summary.lower() and "Use svm" not in summary


def test_refits_on_left_out_rows_say_so_and_give_the_632_estimate():
    study, records = Study(), []
    training = study.splits.training
    for name, skill in (("a", 3), ("b", 1)):
        draws = [
            LeftOut(training[n::3], study.predictions(training[n::3], skill)) for n in range(3)
        ]
        fitted = study.predictions(training, skill)
        record = study.record(name, skill, sealed=True, left_out=tuple(draws), on_training=fitted)
        records.append(dataclasses.replace(record, options={"bootstrap": 3, "out_of_bag": 3}))
    board = Leaderboard(study.compare({}, extra=records, sealed=True))
    value, page = board.best.assessment.out_of_bag.value, report_html(Report(board.comparison))
    assert f".632+ error rate of a, from the training rows: {value:.3f}" in flat(board.comparison)
    assert f"<td>{value:.3f}</td>" in page and "refit bootstrap, left-out training rows" in page
    assert "left-out training rows" in paired_replicates(board, board.leading).kind


def test_missing_answers_are_counted_and_nothing_is_called_held_out():
    comparison = CASES["predictions"]()
    scored = comparison.entry("prompt-1").assessment.held_out
    confusions = commonest_confusions(scored, 99)
    assert sum(count for _, predicted, count, _ in confusions if predicted == "(no answer)") == 20
    page = report_html(Report(comparison)).partition("<body")[2].partition("Methods")[0]
    for text in (flat(comparison), page):
        assert "scored rows" in text and "held-out" not in text and "fold" not in text


def test_the_intervals_of_classes_are_wilsons():
    scored = Assessment(Study(list("abc")).record("m", 1)).held_out
    counts, found = scored.confusion(), class_intervals(scored)
    for name, trials in (("precision", counts.sum(axis=0)), ("recall", counts.sum(axis=1))):
        for code, total in enumerate(trials):
            test = stats.binomtest(counts[code, code], total)
            assert found[name][code] == pytest.approx(tuple(test.proportion_ci(method="wilson")))


@pytest.mark.parametrize("copies", ["repeats", "groups", "weightless"])
def test_copies_of_rows_do_not_narrow_them(copies):
    scored = Assessment(Study(list("abc"), held_out=0.8).record("m", 1)).held_out
    count = len(scored)
    more = scored[np.tile(np.arange(count), 4)]
    changes = {
        "repeats": {},
        "groups": {"numbers": np.arange(4 * count), "groups": more.rows.numbers},
        "weightless": {
            "numbers": np.arange(4 * count),
            "weights": np.repeat([7.0, 0, 0, 0], count),
        },
    }[copies]
    found = class_intervals(Scored(dataclasses.replace(more.rows, **changes), more.predicted))
    for name, expected in class_intervals(scored).items():
        assert found[name] == pytest.approx(expected, abs=0.005)


def test_the_table_of_classes_has_held_out_columns_unless_sealed():
    study = Study()
    assessment = Assessment(study.record("m", 1))
    table, counts = (
        details.classes(assessment, assessment.scored_rows),
        assessment.held_out.confusion(),
    )
    cells = dict(zip(table.header, next(x for x in table.lines if x[0] == "yes"), strict=True))
    assert cells["held-out recall"].startswith(f"{counts[1, 1] / counts[1].sum():.3f} (")
    sealed = Assessment(study.record("m", 1, sealed=True))
    assert len(details.classes(sealed, sealed.scored_rows).header) == 5


def test_an_error_far_smaller_than_its_target_still_shows():
    rows = pd.DataFrame({"row": [4, 7], "actual": [999999.9934, 12.5], "predicted": [1e6, 3.25]})
    assert row_table(rows, None, "").lines == [
        ["4", "999,999.9934", "1,000,000.0000"],
        ["7", "12.50", "3.250"],
    ]
