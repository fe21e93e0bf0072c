"""report.html in Chromium: on a desk, on a phone and on paper."""

import base64
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from report_browser import chromium, new_page
from report_cases import AWKWARD, CASES, Study, coded_study

import evaltrack
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._metrics.table import built_in_metrics
from evaltrack._options.groups import VerdictOptions
from evaltrack._publishing.layout import comparison_content
from evaltrack._report.report import Report
from evaltrack._result import Result

pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
pytestmark = [
    pytest.mark.draws,
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH"),
]
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext")

SHOWN = "images => images.map(image => [image.currentSrc, image.getBoundingClientRect().width])"
RIGHT_EDGES = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
BROKEN_WORDS = """() => [...document.querySelectorAll('th, td')].flatMap(cell =>
    [...cell.childNodes].filter(node => node.data).flatMap(node =>
        [...node.data.matchAll(/\\w+/g)].filter(word => {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            return range.getClientRects().length > 1;
        }).map(word => word[0])))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def opened(browser, tmp_path):
    page = new_page(browser)

    def open_report(comparison, width=1280):
        file = tmp_path / "report.html"
        Result(Report(comparison)).save_report(file)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()


def figures(page):
    """Each figure as it is shown: its SVG, and the pixels to one of its units."""
    for uri, width in page.locator("img").evaluate_all(SHOWN):
        svg = ElementTree.fromstring(base64.b64decode(uri.partition(",")[2]))
        yield svg, width / float(svg.get("viewBox").split()[2])


def words(svg):
    return " ".join(text.text for text in svg.iterfind(".//{*}text"))


def figure(page, title):
    return next(svg for svg, _ in figures(page) if title in words(svg))


def smallest_text(page):
    return min(
        scale * float(re.search(r"([\d.]+)px", text.get("style"))[1])
        for svg, scale in figures(page)
        for text in svg.iterfind(".//{*}text")
    )


def printed(page, tmp_path):
    """The text of each page of the PDF. The page is left at the width of the paper."""
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    command = ["pdftotext", "-layout", tmp_path / "report.pdf", "-"]
    return subprocess.check_output(command, text=True).split("\f")[:-1]


def over_datasets(table, against=None):
    return compare_datasets(table, built_in_metrics()["accuracy"], VerdictOptions(), against)


@pytest.mark.parametrize("case", ["awkward", "everything", "data sets"])
def test_it_works_offline_and_can_be_read_on_a_phone(opened, case):
    page, requests = opened(CASES[case](), width=375), []
    page.on("request", lambda request: requests.append(request.url))
    page.reload()
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("img").evaluate_all("all => all.every(image => image.naturalWidth > 0)")
    assert page.locator("script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    verdicts = page.locator(".et-leaderboard td:last-child")
    assert "best" in verdicts.all_inner_texts()
    assert max(verdicts.evaluate_all(RIGHT_EDGES)) <= 375
    assert smallest_text(page) >= 10
    if case == "awkward":
        assert f"Use {AWKWARD[0]}, which" in page.locator(".et-headline").inner_text()
    else:
        assert max(page.locator("img").evaluate_all(RIGHT_EDGES)) <= 375
    if case == "everything":
        assert "A's lead in utility" in words(figure(page, "Refit bootstrap"))


@needs_poppler
def test_every_column_reaches_the_pdf(opened, tmp_path):
    names = [f"GradientBoosting{number}" for number in range(14)]
    scores = pd.DataFrame(0.5 + np.arange(3 * 14).reshape(3, 14) / 1000, columns=names)
    page = opened(over_datasets(scores, against=names[0]))
    text = "".join(printed(page, tmp_path)).partition("By data set")[2].split()
    assert {*names, *(f"{score:.3f}" for score in scores.to_numpy().ravel())} <= set(text)
    assert max(page.locator("th, td").evaluate_all(RIGHT_EDGES)) <= 688
    assert page.evaluate(BROKEN_WORDS) == []


@needs_poppler
@pytest.mark.parametrize("case", ["everything", "classes"])
def test_in_print_figures_can_be_read_and_no_heading_ends_a_page(opened, tmp_path, case):
    page = opened(CASES[case]())
    pages = printed(page, tmp_path)
    assert smallest_text(page) * 0.75 >= 7  # points
    assert max(page.locator("th, td, img").evaluate_all(RIGHT_EDGES)) <= 688
    headings = page.locator("h2, h3, summary, caption, thead").all_inner_texts()
    last_lines = [text.strip().splitlines()[-1] for text in pages]
    assert len(pages) > 5
    assert not {"".join(line.split()) for line in last_lines} & {
        "".join(heading.split()) for heading in headings
    }


def test_long_names_leave_shares_on_a_phone_and_tall_figures_on_one_page(browser, tmp_path):
    rng = np.random.default_rng(0)
    names = np.array(
        [f"Government operations, public lands and water management {n}" for n in "ab"]
    )
    codes, site = names[rng.integers(2, size=3000)], rng.integers(50, size=3000)
    table = pd.DataFrame({"llm": np.where(rng.random(3000) < 0.8, codes, names[0])})
    table["people"] = np.where(rng.random(3000) < 0.5, codes, "")
    table["site"] = [f"The regional office of district {n}" for n in site]
    file = tmp_path / "shares.html"
    evaltrack.estimate(table, target="people", predicted="llm", by="site", report=file)
    page = new_page(browser, 375)
    page.goto(file.as_uri())
    shares = page.locator("td[data-label=share]")
    assert shares.count() == 102 and max(shares.evaluate_all(RIGHT_EDGES)) <= 375
    assert max(page.locator("img[alt*=hare]").evaluate_all(RIGHT_EDGES)) <= 375
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    page.reload()
    heights = [float(svg.get("viewBox").split()[3]) * scale for svg, scale in figures(page)]
    assert 700 < max(heights) < 1010  # A4 within its margins


def test_the_wrong_rows_can_be_read_in_the_users_copy_alone(opened, tmp_path):
    comparison, data = coded_study(tmp_path)
    page = opened(comparison)
    lines = [line.split("\t") for line in page.locator(".mistakes tbody tr").all_inner_texts()]
    assert len(lines) > 10
    assert all([data["key"][int(row)], data["text"][int(row)]] == rest for row, *rest in lines)
    assert page.get_by_role("link").get_attribute("href") == "./report-mistakes.csv"

    (tmp_path / "tracked.html").write_bytes(
        comparison_content(Report(comparison), {}).files["report.html"]
    )
    page.goto((tmp_path / "tracked.html").as_uri())
    tracked = page.locator(".mistakes tbody tr").all_inner_texts()
    assert [line.split("\t") for line in tracked] == [line[:2] for line in lines]
    assert "confidential" not in page.content()


def test_numbers_name_their_rows_and_the_costs_and_lines_are_explained(opened):
    comparison = CASES["everything"]().placed(command="evaltrack run a\nevaltrack finalize b")
    page = opened(comparison)
    best, baseline = comparison.models[0], comparison.baselines[0]
    ours, theirs = (each.estimate("held_out", comparison.metric).value for each in (best, baseline))
    box = page.locator(".et-verdict").inner_text()
    scores = re.search(r"costs (\S+) on average.*\n.*\(cost per row (\S+)\)", box, re.S).groups()
    assert list(map(float, scores)) == pytest.approx([ours, theirs], abs=0.001)
    assert page.locator("td mark").all_inner_texts() == [scores[0]]
    for caption in ("Commonest confusions, on the out-of-fold", "worst first on the out-of-fold"):
        assert page.locator("caption", has_text=caption).count() == 3
    costs = page.locator("table", has_text="The cost of one row").locator("tbody tr")
    assert costs.all_inner_texts() == ["no\t0\t1", "yes\t50\t0"]
    assert "threshold that the costs imply: 0.0196" in words(figure(page, "Cost by threshold"))
    assert "on only the rows it was fitted on" in words(figure(page, "Learning curve: "))
    assert page.get_by_text("The dotted line scores only").is_visible()
    assert page.locator(
        "pre"
    ).last.inner_text().splitlines() == comparison.provenance.command.split("\n")


def test_groups_are_counted_long_names_keep_their_words_and_no_region_is_zero(opened):
    name = "gradient boosting with histograms and monotonic constraints"
    other = "HistGradientBoostingClassifier(max_depth=3)"
    page = opened(Study(groups=np.arange(500) // 34).compare({name: 30, other: 1}), 375)
    utility = words(figure(page, "Test-row bootstrap"))
    assert "4 groups of 100 held-out rows" in utility and "so few groups" in utility
    assert "gradient boosting…constraints against HistGradientBoosting…max" in utility
    assert page.evaluate(BROKEN_WORDS) == []
    assert not re.search(r"±0(?!\.)", page.content().partition("<h2>Methods")[0])
    assert page.get_by_text("There is no region of practical equivalence").is_visible()


def test_over_data_sets_the_best_rank_leads_and_no_bar_joins_a_winner_to_a_loser(opened):
    """Nemenyi's test would join neighbours, one rank apart; `c` has the best mean."""
    base = np.linspace(0.5, 0.6, 10)
    table = pd.DataFrame({"a": base + 0.002, "b": base + 0.001, "c": base})
    table.loc[0, "c"] = 0.99
    comparison = over_datasets(table)
    assert [pair.winner for pair in comparison.pairs] == ["a", None, None]
    assert comparison.datasets.critical_difference > 1
    page = opened(comparison)
    assert "Use a, which ranks best" in page.locator(".et-headline").inner_text()
    paths = list(figure(page, "Critical-difference").iterfind(".//{*}path"))
    (bar,) = (path for path in paths if "stroke-width: 3;" in path.get("style", ""))
    _, b, c = (path for path in paths if "stroke-width: 1.2;" in path.get("style", ""))
    left, right = (float(x) for x in re.findall(r"[ML] ([\d.]+)", bar.get("d")))
    places = [float(re.findall(r"[ML] ([\d.]+)", line.get("d"))[0]) for line in (b, c)]
    assert [left + 2, right - 2] == pytest.approx(places, abs=0.02)
    assert "a better" in words(figure(page, "a against c"))


def test_a_finalized_model_leads(opened):
    page = opened(CASES["finalized"]())
    assert page.locator(".et-headline").inner_text().startswith("tuned was finalized.")
    assert page.locator(".et-best th").inner_text() == "tuned"
    assert page.locator("section h3").first.inner_text() == "tuned"
    assert page.get_by_text("The rows that tuned gets wrong").is_visible()
