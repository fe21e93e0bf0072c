"""The summary, the notes and the methods say what the comparison found, and no more."""

import dataclasses
import functools
import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from report_cases import CASES, Study, of_scores, tuning
from rich.cells import cell_len
from rich.console import Console
from scipy import stats

from evaltrack._analyses.pairs import Pairs
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import GateVerdict, Judged
from evaltrack._comparison.of_records import compare_records
from evaltrack._display import numbers, pair_wording, tables
from evaltrack._display.blocks import Paragraph
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import built_in_metrics
from evaltrack._options.groups import VerdictOptions
from evaltrack._progress import Progress
from evaltrack._report import advice, notes
from evaltrack._report.methods.section import methods_of
from evaltrack._report.page import report_html
from evaltrack._report.report import Report
from evaltrack._report.terminal import print_summary, summary_text
from evaltrack._tracking.views import runs_url
from evaltrack._warnings import Caution, Notice

JARGON = re.compile(r"Holm|out-of-fold|looks|configuration|frequency|ensemble|[Uu]tility|region")


@functools.cache
def case(name):
    return CASES[name]()


def flat(comparison):
    return " ".join(summary_text(Report(comparison)).split())


def top_of(comparison):
    """The page's text above its first section."""
    page = report_html(Report(comparison)).partition("<body")[2].partition("<h2")[0]
    return BeautifulSoup(page, "html.parser").text


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "binary",
            [
                "Use svm: it scores best, and the other 2 models are ruled out.",
                "positive class 'yes'",
            ],
        ),
        ("binary", ["predicting 'y' (no or yes)", "expected 0.5", "evaltrack predict"]),
        ("binary", ["clearly beats always giving the commonest answer (wrong on 32.0%)"]),
        ("binary", ["Rows test: p = 0.0033, allowing for other pairs", "Paired t ="]),
        ("close", ["Use svm", "no sure winner: 2 models could be best (", "undecided"]),
        ("close", ["forest scores better on the 100 held-out rows", "5 fits, tested on 400 rows"]),
        ("regression", ["predicting 'y' (a number)", "typical error (RMSE) of 16.8 on new rows"]),
        ("predictions", ["wrong on 7.4% of these 500 rows"]),
        ("useless", ["does not beat always giving the commonest answer", "Do not"]),
        ("baselines only", ["Only baselines were run. The one to beat is always giving"]),
        ("all failed", ["No model finished", "broken failed: ValueError"]),
        ("sealed", ["is sealed", "evaltrack finalize"]),
        ("against", ["2 models are ruled out", "not tested against always giving"]),
        ("against a baseline", ["2 models are ruled out", "beats guessing at random"]),
        ("undefined", ["ROC AUC is undefined: the model gives no scores"]),
        ("holdout", ["McNemar's test on the held-out rows", "about the two fitted models"]),
        ("holdout", ["That is optimistic"]),
        ("validation", ["200 validation rows", "must also win on the held-out rows"]),
        ("leave-one-out", ["scores 0.966 in F1", "where 1 is perfect", "That is optimistic"]),
        ("imported", ["svm ranks first, but loses the paired test to bert"]),
        ("identical", ["twin − copy = 0.000", "undecided"]),
        ("everything", ["broken failed"]),
        ("scores", ["Corrected t-test: p", "Paired t ="]),
        ("constant scores", ["gives no p"]),
        ("data sets", ["mean rank", "Friedman's test", "Wilcoxon's test"]),
    ],
)
def test_the_summary_says(name, phrases):
    for phrase in phrases:
        assert phrase in flat(case(name))


def test_a_rule_that_the_saved_model_lacks_is_not_passed_off_as_its_own():
    study = Study()
    record, rows = study.record("svm", 2), study.splits.rows
    scoring = Scoring.of(rows, study.scoring.metric, 1, decide=0.3)
    found = compare_records([Assessment(record, scoring)], VerdictOptions(), None)
    text = flat(dataclasses.replace(found, saved_models=("svm",)))
    assert "only with the rule of --decide" in text and "evaltrack predict" not in text
    assert "No baseline is among these runs" in text and "Use svm" not in text


def test_a_model_behind_the_baseline_is_said_to_be():
    study = Study()
    wrong = np.flatnonzero(study.splits.tested_rows.y_true == 0)[:2]
    y_pred = np.isin(np.arange(len(study.splits.tested)), wrong).astype(np.int32)
    y_pred[np.flatnonzero(study.splits.tested_rows.y_true == 1)[0]] = 1
    text = flat(study.compare({}, [study.record("svm", 1, cv=Predictions(y_pred))]))
    assert "svm does not beat always" in text and "ranks below" in text


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_comparison_is_told_within_its_limits(name):
    comparison = case(name)
    summary, note = summary_text(Report(comparison)), notes.study_note(Report(comparison))
    assert max(map(cell_len, summary.splitlines())) <= 80
    assert len(note) < 5000
    assert not JARGON.search(summary) and not JARGON.search(top_of(comparison))
    for text in (summary, note, methods_of(Report(comparison)).text):
        assert not re.search(r"\b(nan|None|inf)\b", text)
    for entry in comparison.entries:
        if entry.assessment:
            assert "nan" not in notes.model_note(entry.assessment)


@pytest.mark.parametrize("name", ["binary", "close", "classes", "regression", "sealed"])
def test_three_models_fit_one_screen(name):
    assert len(summary_text(Report(case(name))).splitlines()) <= 24


def test_the_one_marked_number_is_the_winners_held_out_score():
    comparison = case("classes")
    record = comparison.models[0].assessment.record
    wrong = record.held_out.y_pred != record.splits.rows.y_true[record.splits.held_out]
    low, high = stats.binomtest(wrong.sum(), len(wrong)).proportion_ci(method="wilson")
    words = f"wrong on {wrong.mean():.1%} of new rows (95% interval {100 * low:.1f} to {high:.1%})"
    assert words in flat(comparison) and words in top_of(comparison)
    assert re.findall(r"(\S+) \([^()]*\)\*", flat(comparison)) == [f"{wrong.mean():.3f}"]
    page = BeautifulSoup(report_html(Report(comparison)), "html.parser")
    assert [each.text for each in page.select("td mark")] == [f"{wrong.mean():.3f}"]


@pytest.mark.parametrize("name", ["sealed", "useless", "baselines only", "scores"])
def test_no_number_is_marked_where_none_should_be_quoted(name):
    assert "*" not in flat(case(name)) and "To quote" not in flat(case(name))


def test_a_saved_ensemble_is_the_one_that_is_quoted():
    study = Study()
    votes = study.predictions(study.splits.held_out, 0.5)
    record = study.record("svm", 3, held_out_ensemble=votes)
    comparison = study.compare({}, [dataclasses.replace(record, options={"final": "ensemble"})])
    error = np.mean(votes.y_pred != study.splits.rows.y_true[study.splits.held_out])
    assert f"wrong on {error:.1%} of" in flat(comparison)
    assert re.findall(r"([\d.]+)(?: \([^()]*\))?\*", flat(comparison)) == [f"{error:.3f}"]


@pytest.mark.draws
def test_a_plot_that_belies_the_verdict_is_explained():
    study = Study()
    first = study.record("a", 2, curve=None)
    second = dataclasses.replace(
        first, name="b", held_out=study.predictions(study.splits.held_out, 0.3)
    )
    comparison = study.compare({}, [first, second])
    assert "a is well ahead of b on the 100 held-out rows" in flat(comparison)
    blocks = Pairs(Leaderboard(comparison)).section(None)
    text = [block.text for block in blocks if type(block) is Paragraph]
    (why,) = (each for each in text if each.startswith("Below, a wins nearly all resamples"))
    assert "only the 100 held-out rows" in why and "5 fits, tested on 400 rows" in why


def test_the_gravest_warnings_come_first():
    kinds = (Caution.NOT_CONVERGED, Caution.OVERFITTING, Caution.DRIFT, Caution.TARGET_LEAK)
    comparison = case("binary").warned(*(kind("Words.") for kind in kinds))
    shown = re.findall(r"Warning \((\S+)\)", flat(comparison))
    assert shown == ["target-leak", "drift", "overfitting"]


def test_a_pair_reads_the_same_whichever_way_round_it_was_tested():
    plain, turned = (Leaderboard(Study().compare({"a": 3, "b": 1}, against=x)) for x in (None, "a"))
    assert (plain.leading.pair.a, turned.leading.pair.a) == ("a", "b")
    assert pair_wording.explanation(plain, plain.leading) == pair_wording.explanation(
        turned, turned.leading
    )
    assert plain.leading.chances == pytest.approx(turned.leading.chances)


@pytest.mark.parametrize(
    ("gap", "headline"),
    [
        (0.0, "Use a: it scores best, but is practically the same as b."),
        (0.003, "Use a, though it beats b by too little to matter."),
        (0.05, "Use a: it is better than b."),
    ],
)
def test_small_differences_are_called_small(gap, headline):
    noise = np.tile([0.001, -0.0009], 5)
    table = pd.DataFrame({"a": 0.8 + gap + noise, "b": np.full(10, 0.8)})
    assert advice.headline(Leaderboard(of_scores(table)))[0] == headline


def test_links_and_commands_reach_the_same_store_and_are_never_wrapped():
    comparison = case("binary")
    flags = f" --tracking-uri http://127.0.0.1:5000/{'x' * 80}"
    place = dataclasses.replace(
        comparison.provenance, ui_url=runs_url("http://127.0.0.1:5000", "7"), store_flags=flags
    )
    *_, browse, predict = summary_text(
        Report(dataclasses.replace(comparison, provenance=place))
    ).split("\n")
    assert "http://127.0.0.1:5000/#/experiments/7/runs?" in browse
    assert f"predict {comparison.models[0].run_id[:8]} " in predict and predict.endswith(flags)


def test_a_terminal_without_unicode_gets_the_summary_too():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_summary(Report(case("awkward")), Console(file=stream))
    stream.seek(0)
    assert " - $x^$ = " in stream.read()


def test_notes_link_to_the_models_and_stay_short_whatever_the_input():
    comparison = case("binary")
    for entry in comparison.entries:
        assert f"#/experiments/7/runs/{entry.run_id}" in notes.study_note(Report(comparison))
    notices = tuple(Notice("long", "<" * 300) for _ in range(50))
    study = Study()
    record = study.record("*" * 9000, 2, notices=notices, tuning=tuning())
    for note in (
        notes.study_note(Report(dataclasses.replace(comparison, notices=notices))),
        notes.model_note(Assessment(record)),
        notes.failure_note("*" * 9000, "\n".join(["<" * 9000] * 99)),
        notes.fold_note("*" * 9000, Assessment(record).cv.first, comparison.metric),
    ):
        assert 100 < len(note) < 5000


def test_a_failure_keeps_its_cause_and_the_end_of_its_traceback():
    note = notes.failure_note("m", "\n".join(["ValueError: first", *["x"] * 5000, "the last line"]))
    assert "    ValueError: first" in note and note.endswith("    the last line")


def test_the_gate_names_the_candidate_even_where_it_ranks_second():
    comparison = Study().compare({"new": 1, "old": 3}, against="old")
    side = Judged("new", "new", None, "0" * 32, "study", "data", "2026-01-02T03:04:05+00:00")
    summary = notes.gate_summary(
        Report(dataclasses.replace(comparison, gate=GateVerdict(False, "It is worse.", side, side)))
    )
    failed = dataclasses.replace(comparison, gate=GateVerdict(False, "It is worse.", side, side))
    assert advice.headline(Leaderboard(failed))[0].startswith("The gate failed: keep")
    assert summary.startswith("### evaltrack gate: failed\n\nIt is worse.")
    assert "| candidate | new |" in summary and "new is worse" in summary


@pytest.mark.parametrize(
    ("name", "predicted", "unsaid"),
    [
        ("binary", "stratified 5-fold cross-validation", "pseudo-values"),
        ("regression", "rows test", "stratified"),
        ("holdout", "(McNemar, 1947) on the held-out rows", "cross-validation"),
        ("sealed", "sealed, and has not been scored", "scored that fit"),
        ("leave-one-out", "leave-one-out", "held out"),
        ("everything", "nested in each fold's training rows", "imported"),
        ("imported", "bert were made elsewhere", "fitted every model"),
        ("data sets", "Friedman's test", "Nadeau"),
    ],
)
def test_the_methods_are_true_to_the_design(name, predicted, unsaid):
    paragraph = methods_of(Report(case(name))).text
    assert predicted in paragraph and unsaid not in paragraph


def test_rounding_never_tells_a_falsehood():
    assert numbers.p_value(0.04996) == "0.04996"
    assert numbers.p_value(0.05004) == "0.05004"
    assert numbers.p_value(0.0) == "< 0.001"
    assert numbers.percent(0.999) == ">99%" and numbers.chance(1.0) == ">99%"
    assert numbers.Digits(3)(-0.0002) == "−0.0002" and numbers.Digits(3)(-1e-17) == "0.000"
    small = Estimate(0.0045, 0.0041, 0.0049)
    assert numbers.Digits.suiting(built_in_metrics()["error_rate"], small)(0.0045) == "0.00450"
    tiny = Estimate(2.5e-14, 2e-14, 3e-14)
    assert numbers.Digits.suiting(built_in_metrics()["mse"], tiny)(tiny.value) == "2.5e−14"


def test_the_frames_hold_the_comparisons_own_numbers():
    comparison = case("everything")
    board, pairs = tables.leaderboard_frame(comparison), tables.pairs_frame(comparison)
    best, pair = comparison.models[0], comparison.pairs[0]
    assert board["model"].tolist() == [c.name for c in comparison.entries]
    assert board["held_out_high"][0] == best.estimate("held_out", comparison.metric).high
    assert board.iloc[-1]["status"] == "failed" and np.isnan(board.iloc[-1]["cv"])
    assert pairs["difference"][0] == pair.findings.decisive.difference
    assert pairs["rope_equivalent"][0] == pair.rope["equivalent"]
    assert list(tables.pairs_frame(case("baselines only"))) == list(pairs)


def test_progress_is_a_few_plain_lines_off_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr("evaltrack._progress._SECONDS_BETWEEN_LINES", 0)
    with Progress(1000, already_done=200) as progress:
        for _ in range(800):
            progress.advance()
    out, err = capsys.readouterr()
    first, second, *rest = err.splitlines()
    assert first == "200 of 1,000 fits done, 800 left"
    assert re.fullmatch(r"300 of 1,000 fits done, 700 left, about \d\d:\d\d to go", second)
    assert len(rest) == 7 and rest[-1].startswith("1,000 of 1,000")
    assert not out and "\x1b" not in err


def test_progress_is_a_bar_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with Progress(10) as progress:
        progress.advance(4)
        print("a result")
    out, err = capsys.readouterr()
    assert "━" in err and "6 left" in err and out == "a result\n"


def test_words_need_no_heavy_library_and_figures_no_pyplot():
    script = """
import sys
from evaltrack._report import notes, page, terminal
assert "matplotlib" not in sys.modules
from evaltrack._figures import gallery
assert not {"mlflow", "sklearn", "matplotlib.pyplot"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
