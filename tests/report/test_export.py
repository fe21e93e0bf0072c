"""--export: the report's figures, tables, methods and references, as files for a paper."""

import json
import re
from pathlib import Path

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from report_cases import Study, coded_study
from support import ROOT, cli

import evaltrack
from evaltrack._display.blocks import Table
from evaltrack._display.latex import as_latex, latex
from evaltrack._figures.chart import styled, xy_chart
from evaltrack._figures.printed import printed
from evaltrack._output import file_hash
from evaltrack._report.export import export
from evaltrack._report.methods.references import Methods, works
from evaltrack._report.report import Report
from evaltrack._result import Result
from evaltrack._warnings import Caution

SCORES = ("compare", "--scores", "scores.csv", "--test-ratio", "1/9")


@pytest.fixture
def scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"a": [0.8, 0.82, 0.85, 0.81], "b": [0.9, 0.93, 0.92, 0.91]})
    table.to_csv("scores.csv", index=False)
    return table


@pytest.mark.draws
def test_every_figure_and_table_is_written_and_listed(scores):
    done = cli(*SCORES, "--metric", "accuracy", "--export", "new/paper", "--json")
    folder = Path("new/paper")
    files = {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}
    assert set(pd.read_csv(folder / "contents.csv")["file"]) == files - {"contents.csv"}
    for name in ("leaderboard", "folds"):
        assert (folder / f"figures/{name}.pdf").read_bytes().count(b"/FontFile2")
        assert matplotlib.image.imread(folder / f"figures/{name}.png").shape[1] == 1250
    board = pd.read_csv(folder / "tables/leaderboard.csv")
    assert [cell[:5] for cell in board["mean"]] == [f"{scores[n].mean():.3f}" for n in "ba"]
    assert f"b & {board['mean'][0]} & best" in (folder / "tables/leaderboard.tex").read_text()
    assert json.loads((folder / "results.json").read_text())["pairs"] == done.json["pairs"]
    cited = re.findall(r"\\citealp\{(\w+)", (folder / "methods.tex").read_text())
    entries = re.findall(r"@\w+\{(\w+),", (folder / "references.bib").read_text())
    assert "holm1979" in entries and set(cited) == set(entries)


def test_a_second_export_leaves_no_old_table_and_loses_no_work(tmp_path, capsys):
    export(Report(Study().compare({"svm": 3, "tree": 1})), str(tmp_path / "first"))
    tmp_path = (tmp_path / "first").rename(tmp_path / "moved")
    edited, own = tmp_path / "tables/tree-classes.tex", tmp_path / "tables/mine.csv"
    for file in (edited, own, tmp_path / "methods.txt"):
        file.write_text("my work")
    export(Report(Study().compare({"svm": 3, "knn": 1})), str(tmp_path))
    assert [file.name for file in tmp_path.glob("tables/tree-*")] == [edited.name]
    assert not list(tmp_path.glob("tables/*kept*"))
    assert edited.name in (said := capsys.readouterr().err) and "Removed " in said
    for file in (edited, own, tmp_path / "methods.kept-1.txt"):
        assert file.read_text() == "my work"


def test_a_list_of_the_users_own_removes_nothing(tmp_path):
    (tmp_path / "tables").mkdir()
    (own := tmp_path / "tables/mine.csv").write_text("my work")
    (tmp_path / "contents.csv").write_text(f"file,sha256\ntables/mine.csv,{file_hash(own)}\n")
    export(Report(Study().compare({"svm": 3})), str(tmp_path))
    assert own.read_text() == "my work" and (tmp_path / "contents.kept-1.csv").exists()


def test_an_export_holds_no_feature_value(tmp_path):
    warning = Caution.SIMILAR_CATEGORIES("Two are alike.", "'confidential' is like another.")
    Result(Report(coded_study(tmp_path)[0].warned(warning))).export(tmp_path / "paper")
    texts = [file.read_text() for file in (tmp_path / "paper").rglob("*.*")]
    assert any("k7" in text for text in texts) and "confidential" not in "".join(texts)


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(scores):
    Path("texts/spam").mkdir(parents=True)
    scores.to_csv("contents.csv")
    for command, cause in (
        ((*SCORES, "--export", "scores.csv"), "is a file"),
        ((*SCORES, "--export", "scores.csv/paper"), "is a file"),
        (("run", "texts", "--export", "texts/paper"), "which is an input"),
        (("run", "contents.csv", "--export", "."), "which is an input"),
        (("predict", "a", "scores.csv", "--export", "paper"), "--shares"),
    ):
        done = cli(*command)
        assert done.status == 2 and cause in done.err


def test_a_machines_codes_are_exported_with_plain_negative_numbers(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.choice(["=a", "b"], 400)
    table = pd.DataFrame({"llm": np.where(rng.random(400) < 0.8, codes, "b"), "site": codes})
    table["people"] = np.where(rng.random(400) < 0.5, codes, "")
    table.to_csv(tmp_path / "corpus.csv", index=False)
    words = ("--target", "people", "--predicted", "llm", "--by", "site", "--export", tmp_path)
    found = cli("estimate", tmp_path / "corpus.csv", *words, "--json").json
    shares = pd.read_csv(tmp_path / "tables/class-shares.csv", index_col=0)["share"]
    assert shares["'=a"] == f"{found['shares']['=a']['value']:.1%}"
    assert pd.read_csv(tmp_path / "tables/differences-by-site.csv").iloc[:, 3].dtype == float
    assert "'+" not in (tmp_path / "tables/differences-by-site.csv").read_text()


def test_a_long_or_wide_table_goes_on_in_further_ones():
    lines = [[f"row{n}", *(f"cell{n}x{k}" for k in range(20))] for n in range(100)]
    source = as_latex(Table(["name", *map(str, range(20))], lines, "Caption"))
    assert len(set(re.findall(r"cell\d+x\d+", source))) == source.count("cell") == 2000
    for part in source.split(r"\begin{table}")[1:]:
        assert part.count(r"\\") <= 45 and max(map(len, part.splitlines())) < 100
    assert source.count(r"\addtocounter{table}{-1}") == source.count(r"\begin{table}") - 1


def test_long_cells_wrap_around_their_intervals_and_keep_the_table_whole():
    line = ['the "family" of a very long name ≥ 65', *["−0.0138 (−0.0500 to 0.0223)"] * 2, "0.45"]
    source = as_latex(Table(["term", "corrected", "alone", "p"], [line], note="Read 5% so."))
    assert source.count(r"\begin{table}") == 1 and r"Read 5\% so." in source
    assert "($-$0.0500~to~0.0223)" in source and "``family''" in source and r"$\geq$" in source


def test_every_difference_is_exported_and_not_only_the_surest(tmp_path):
    rng = np.random.default_rng(0)
    codes, site = rng.choice(list("abc"), 1200), np.arange(1200) % 6
    table = pd.DataFrame({"llm": np.where(rng.random(1200) < 0.8, codes, "b"), "site": site})
    table["people"] = np.where(rng.random(1200) < 0.5, codes, None)
    found = evaltrack.estimate(table, target="people", predicted="llm", by="site")
    found.export(tmp_path)
    assert len(pd.read_csv(tmp_path / "tables/differences-by-site.csv")) == 3 * 15
    assert "is biased" in (tmp_path / "tables/by-site.tex").read_text()


def test_every_citation_in_the_source_has_its_reference():
    files = [
        *(ROOT / "evaltrack/_analyses").glob("*.py"),
        *(ROOT / "evaltrack/_report").rglob("*.py"),
        *(ROOT / "evaltrack/_comparison").rglob("*.py"),
    ]
    source = re.sub(r'"\s*\n\s*f?"', "", "".join(file.read_text() for file in files))
    cited = set(re.findall(r"(\w+|al\.), ((?:19|20)\d\d)[;)]", source))
    known = {tuple(work.citation.replace(",", "").split()[-2:]) for work in works()}
    assert len(cited) > 20 and cited <= known
    assert latex("a--b,,c!`\N{GREEK SMALL LETTER LAMDA}") == r"a-{}-b,{},c!{}`$\lambda$"
    methods = Methods([["So 50% said (Demšar, 2006)."]])
    assert r"50\% said (\citealp{demsar2006})" in methods.latex
    assert "Journal of Machine Learning Research, 7, 1\N{EN DASH}30." in methods.text
    assert "pages = {1--30}" in methods.bibtex


def test_characters_that_no_font_has_are_named():
    with styled():
        chart, _ = xy_chart("Žižek \U0010fff0", "", "x", "y")
    assert printed(chart)[1] == {"\U0010fff0"}
