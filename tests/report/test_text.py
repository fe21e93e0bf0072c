"""Users' text stays text, in every format."""

import csv
import dataclasses
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from report_cases import AWKWARD, CASES
from rich.cells import cell_len
from rich.console import Console

from evaltrack._display.text import markdown, short_names, shortened, visible
from evaltrack._publishing.layout import comparison_content
from evaltrack._report import notes
from evaltrack._report.page import notebook_html
from evaltrack._report.report import Report
from evaltrack._report.terminal import print_summary
from evaltrack._warnings import Notice

pytestmark = pytest.mark.draws

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def comparison():
    found, all_of_it = CASES["awkward"](), " ".join(AWKWARD)
    place = dataclasses.replace(found.provenance, command=all_of_it, experiment=all_of_it)
    notices = (Notice("odd", all_of_it),)
    return dataclasses.replace(found, title=all_of_it, notices=notices, provenance=place)


@pytest.fixture(scope="module")
def files(comparison):
    return comparison_content(Report(comparison), {}).files


def test_in_html_and_markdown(comparison, files):
    for html in (
        files["report.html"].decode(),
        notebook_html(Report(comparison)),
        MARKDOWN.render(files["leaderboard.md"].decode()),
        MARKDOWN.render(notes.study_note(Report(comparison))),
    ):
        page = Page(html)
        assert not page.tags & {"script", "em", "code"}
        assert all(visible(name) in page.text for name in AWKWARD)
        assert not re.search(r"[\x00\x07\x1b]", html)


def test_in_a_traceback():
    page = Page(MARKDOWN.render(notes.failure_note("<i>", "Bad\n```\n<script>\n\n# x\r<u>")))
    assert page.tags == {"p", "strong", "pre", "code"}


def test_in_figures_and_their_names(files):
    figures = {name: svg for name, svg in files.items() if name.startswith("figures/")}
    assert all(re.fullmatch(r"figures/[a-z0-9-]+\.svg", name) for name in figures)
    texts = {name: set(ElementTree.fromstring(svg).itertext()) for name, svg in figures.items()}
    confusions = [name for name in figures if "confusion" in name]
    assert len(confusions) == 3
    for name in ("figures/leaderboard.svg", *confusions):
        assert set(map(visible, AWKWARD)) <= texts[name]


def test_in_latex(files):
    source = files["leaderboard.tex"].decode()
    assert r"50\%\_\& &" in source and r"\$x\textasciicircum{}\$ &" in source
    assert "\n{[}red{]} &" in source  # a bare bracket would be read as the line break's argument
    rows = [line for line in source.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {3}


def test_in_a_spreadsheet(files):
    for name in ("leaderboard.csv", "disagreements.csv"):
        lines = csv.reader(io.StringIO(files[name].decode("utf-8-sig")))
        cells = [cell for line in lines for cell in line]
        assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)


def test_in_a_terminal(comparison):
    console = Console(file=io.StringIO(), width=100, force_terminal=True, color_system=None)
    print_summary(Report(comparison), console)
    shown = console.file.getvalue()
    assert "[red]" in shown and r"\x1b[31m" in shown and not re.search(r"[\x00\x07\x1b]", shown)


@given(st.text(alphabet="ab1 _*`[]()<>&#|~$\\!-+=.:;/\n", min_size=1))
def test_markdown_renders_as_the_text_itself(text):
    page = Page(MARKDOWN.render(markdown(text)))
    assert page.tags <= {"p"} and page.text.strip() == visible(text).strip()


@pytest.mark.parametrize("text", ["12. a", "1) a", "1.", "    a", " - a", "# a", "a_b __c__ d"])
def test_markdown_starts_no_block(text):
    assert Page(MARKDOWN.render(markdown(text))).tags == {"p"}


@given(st.text(), st.integers(8, 40))
def test_shortened_text_fits(text, most):
    assert cell_len(shortened(text, most)) <= most


def test_names_that_differ_only_in_the_middle_stay_apart():
    assert len(set(short_names([f"{'a' * 30}{n}{'z' * 30}" for n in range(12)], 20))) == 12


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("random-forest(n_estimators=10, {}, min_samples_leaf=2)", ["max_depth=1", "max_depth=6"]),
        ("Government operations: {} policy and regulation", ["health", "energy", "labour"]),
        ("gradient_boosted_trees_with_{}_on_all_of_the_features", ["depth3", "depth12"]),
    ],
)
@pytest.mark.parametrize("most", [19, 24, 30])
def test_shortened_names_keep_what_differs_in_any_order(pattern, parts, most):
    names = [pattern.format(part) for part in parts]
    short = short_names(["model", *names], most)[1:]
    assert all(part in name and len(name) <= most for part, name in zip(parts, short, strict=True))
    assert short_names(names[::-1], most) == short[::-1]


@given(st.lists(st.text("ab _(日", min_size=20, max_size=50), unique=True), st.integers(12, 30))
def test_shortened_names_stay_apart_and_fit(names, most):
    short = short_names([f"{'x' * 20}{name}{'y' * 20}" for name in names], most)
    assert len(set(short)) == len(names) and all(cell_len(name) <= most for name in short)
