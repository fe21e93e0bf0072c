"""Which row is which: across files, in a caller's DataFrame, and in a file with empty rows."""

import datetime
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import QUICK, by_name, cli, codes

import evaltrack

SAVING = QUICK | {"save": "best", "target": "y", "folds": 2}
STOCK = "No further comment was given by this customer."


def cases(seed, count=200, share=0.25):
    rng = np.random.default_rng(seed)
    y = rng.random(count) < share
    x = (3 * y + rng.normal(size=count)).round(3)
    table = {"n": np.arange(1, count + 1), "year": np.arange(count) // 50, "x": x}
    return pd.DataFrame(table | {"y": np.where(y, "yes", "no")})


def seen(study, rows):
    return evaltrack.predict(study, rows).get("seen", pd.Series(False, rows.index)).to_numpy(bool)


@pytest.mark.parametrize("where", ["in its file", "corrected", "in memory", "elsewhere"])
def test_two_files_that_both_count_from_1_have_different_rows(client, where, monkeypatch, tmp_path):
    old, new = cases(0), cases(1, share=0.6)
    old.to_csv("old.csv", index=False)
    study = evaltrack.run(
        "logistic", data=old if where in ("in memory", "elsewhere") else "old.csv", id="n", **SAVING
    )
    if where == "corrected":
        old.assign(y=old["y"].mask(old.index == 3, "yes")).to_csv("old.csv", index=False)
    if where == "elsewhere":
        monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "another cache"))
    found = evaltrack.predict(study, new.drop(columns="y"), shares=True)
    share = found.attrs["shares"]["yes"]
    assert "seen" not in found and found.attrs["coded"] == 0
    assert share["low"] < (new["y"] == "yes").mean() < share["high"]
    held_out = evaltrack.splits(study).query("part == 'held_out' and role == 'test'")["row"]
    some = old.drop(columns="y").sample(60, random_state=0)
    assert list(seen(study, some.round(2))) == list(~some.index.isin(held_out))
    for known in (64, 184) if where != "elsewhere" else (128,):
        mixed = pd.concat([old[:known], new[known:]]).drop(columns="y")
        assert evaltrack.predict(study, mixed, shares=True).attrs["coded"] in (known, known + 1)
    if where != "elsewhere":
        both = pd.concat([new, old], ignore_index=True)
        assert list(np.flatnonzero(seen(study, both))) == [
            200 + n for n in old.index.drop(held_out)
        ]


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("columns", [["note"], ["note", "x"]])
def test_a_stock_phrase_makes_no_row_seen(client, in_memory, columns):
    def noted(seed, stock):
        rows = cases(seed).assign(n=lambda own: own["n"] + 1000 * seed)
        own = "the customer said that item " + rows["n"].astype(str) + " was " + rows["y"]
        return rows.assign(note=own.mask(rows.index < stock, STOCK))[["n", *columns, "y"]]

    old = noted(0, 5)
    old.to_csv("old.csv", index=False)
    study = evaltrack.run("logistic", data=old if in_memory else "old.csv", id="n", **SAVING)
    assert not seen(study, noted(1, 200)).any() and not seen(study, noted(1, 30)).any()
    renumbered = old[100:].assign(n=range(5000, 5100))
    assert list(seen(study, renumbered)) == list(seen(study, old)[100:])
    assert seen(study, old).sum() == 160


def test_a_callers_index_is_kept(client):
    days = pd.date_range("2024-01-01", periods=200)
    X = cases(0)[["x"]].set_axis(days).sample(frac=1, random_state=0)
    y = X.index.day.to_numpy() + 0.5
    by_day = make_pipeline(
        FunctionTransformer(lambda own: own.index.day.to_numpy()[:, None]), Ridge(0)
    )
    options = QUICK | {"save": "best", "test_data": (X[150:], y[150:])}
    study = evaltrack.run({"m": by_day}, X[:150], y[:150], **options)
    found = by_name(study.to_dict())["m"]
    assert found["held_out"]["rmse"]["value"] == pytest.approx(0, abs=1e-6)
    twice = pd.concat([X, X])
    assert X.assign(p=evaltrack.predict(study, X)["predicted"])["p"].to_numpy() == pytest.approx(y)
    assert evaltrack.predict(study, twice).index.equals(twice.index)
    (output,) = client.get_run(found["run_id"]).outputs.model_outputs
    saved = mlflow.pyfunc.load_model(client.get_logged_model(output.model_id).artifact_location)
    assert saved.predict(twice)[200:] == pytest.approx(y)

    rows = cases(0).set_axis(days).sample(frac=1, random_state=0)
    study = evaltrack.run("logistic", rows, id="n", **SAVING)
    later = cases(1).assign(n=range(500, 700)).set_axis(days[::-1]).drop(columns="y")
    for table, source in (
        (evaltrack.review(study, rows), rows),
        (evaltrack.predict(study, later, next=5), later),
    ):
        assert table["n"].equals(source["n"][table.index])


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_libraries_tables_keep_their_names(client, library):
    convert = pa.table if library == "pyarrow" else pytest.importorskip("polars").from_pandas
    rows = cases(0)
    study = evaltrack.run("logistic", convert(rows), id="n", **SAVING)
    expected = evaltrack.predict(study, rows)
    found = evaltrack.predict(study, convert(rows[["x", "year", "n"]]))
    assert found["score:yes"].equals(expected["score:yes"]) and list(found)[:3] == [
        "x",
        "year",
        "n",
    ]


@pytest.mark.slow
def test_outputs_line_up_with_a_file_that_has_empty_rows(client):
    rows = cases(0).assign(y=lambda own: 1 * (own["y"] == "yes")).astype(object)
    rows.loc[[0, 7, 8, 150]] = None
    rows.to_csv("rows.csv", index=False)
    study = evaltrack.run("logistic", data="rows.csv", id="n", **SAVING)
    assert cli("predict", "logistic", "rows.csv", "--output", "out.csv").status == 0
    out = pd.read_csv("out.csv", dtype=str)
    assert out["n"].equals(pd.read_csv("rows.csv", dtype=str)["n"])
    assert list(out.index[out["predicted"].isna()]) == [0, 7, 8, 150]
    assert set(out["predicted"].dropna()) == {"0", "1"}
    review = evaltrack.review(study)
    assert list(review["row"] + 1) == list(review["n"].astype(int))
    lines = evaltrack.splits(study).query("role == 'test'")
    lines = lines.assign(predicted=rows["y"][lines["row"]].to_numpy())
    imported = evaltrack.import_predictions(lines, like=study, name="copy").to_dict()
    assert by_name(imported)["copy"]["cv"]["error_rate"]["value"] == 0
    rows.dropna().to_csv("clean.csv", index=False)
    clean = evaltrack.run("tree", data="clean.csv", id="n", experiment="rows", **SAVING)
    assert evaltrack.compare(study, clean, no_log=True).to_dict()["pairs"]

    Path("one.csv").write_text("x\n3.5\n\n0.25\n")
    evaltrack.run("naive-bayes", cases(0)[["x", "y"]], **SAVING)
    assert evaltrack.predict("naive-bayes", "one.csv")["predicted"].fillna("").tolist() == [
        "yes",
        "",
        "no",
    ]


def test_a_workbooks_cells_come_back_as_they_were(client):
    study = evaltrack.run("logistic", cases(0)[["x", "y"]], **SAVING)
    day, moment = datetime.date(2024, 3, 5), datetime.datetime(2024, 3, 5, 14, 30)
    cells = [
        ["x", "day", "when", "mixed", "clock", "took"],
        [1.5, day, moment, 7, moment.time(), datetime.timedelta(hours=30)],
        [""] * 6,
        [2.5, "", day, "007", "", ""],
    ]
    styles = {"day": "yyyy-mm-dd", "when": "yyyy-mm-dd hh:mm", "clock": "hh:mm", "took": "[h]:mm"}
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        for place, column in enumerate(zip(*cells, strict=True)):
            style = book.add_format({"num_format": styles.get(column[0], "General")})
            sheet.write_column(0, place, column, style)
    out = evaltrack.predict(study, "in.xlsx", output="out.xlsx")
    assert out["day"].dtype.kind == out["when"].dtype.kind == "M"
    written = (
        CalamineWorkbook.from_path("out.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[:6] for row in written] == cells


def test_a_mark_in_the_target_is_no_code(client):
    study = evaltrack.run("logistic", cases(0).drop(columns="n"), **SAVING)
    for mark in ("NA", "-1", ""):
        half = cases(1).assign(y=lambda own, mark=mark: own["y"].mask(own.index >= 100, mark))
        assert evaltrack.predict(study, half, next=200).index.sort_values()[0] == 100


def test_score_knows_a_code_without_its_zeros_and_names_unknown_labels(client):
    old, new = (
        cases(seed).replace({"no": "000", "yes": "101"}).drop(columns="n") for seed in (0, 1)
    )
    study = evaltrack.run("logistic", old, **SAVING)
    plain, numbers, marked = (
        evaltrack.score(rows, study, no_log=True).to_dict()
        for rows in (new, new.astype({"y": int}), new.assign(y=new["y"].mask(new.index < 9, "99")))
    )
    errors = [by_name(each)["logistic"]["held_out"]["error_rate"] for each in (plain, numbers)]
    assert errors[0] == errors[1] and marked["warnings"][0]["code"] == "unseen-labels"


def test_rows_are_known_after_the_studys_file_has_changed(client, monkeypatch, tmp_path):
    old, new = (
        cases(seed).assign(z=np.random.default_rng(seed).random(200)).drop(columns="n")
        for seed in (0, 1)
    )
    old.to_csv("rows.csv", index=False)
    study = evaltrack.run("logistic", data="rows.csv", **SAVING)
    pd.concat([new, old]).to_csv("rows.csv", index=False)
    assert evaltrack.score("rows.csv", study, no_log=True).to_dict()["rows"]["used"] == 240
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "another cache"))
    assert "unchecked-rows" in codes(evaltrack.score("rows.csv", study, no_log=True).to_dict())


def test_ids_count_in_an_index_and_not_once_they_are_dropped(client):
    cases(0).to_csv("old.csv", index=False)
    study = evaltrack.run("logistic", data="old.csv", id="n", **SAVING)
    later = cases(0).assign(x=lambda own: own["x"] + 0.0001)
    for rows, options, used in ((later.set_index("n"), {}, 40), (later, {"drop": "n"}, 200)):
        assert (
            evaltrack.score(rows, study, no_log=True, **options).to_dict()["rows"]["used"] == used
        )


@pytest.mark.slow
def test_rows_with_few_values_are_alike_by_chance(client):
    def words(seed, count):
        rng = np.random.default_rng(seed)
        word = rng.zipf(1.3, count)
        y = np.where((word % 2 == 0) ^ (rng.random(count) < 0.2), "yes", "no")
        return pd.DataFrame({"word": [f"w{n}" for n in word], "y": y})

    old, new = words(0, 1000), words(1, 4000)
    study = evaltrack.run("naive-bayes", old, **SAVING)
    assert not seen(study, new).any() and not seen(study, new[:100]).any()
    held_out = evaltrack.splits(study).query("part == 'held_out' and role == 'test'")["row"]
    fresh = pd.concat([old.iloc[held_out], new])
    errors = (evaltrack.predict(study, fresh)["predicted"] != fresh["y"]).mean()
    grown = pd.concat([old, new], ignore_index=True)
    for rows in (grown, grown.sample(frac=1, random_state=0)):
        found = evaltrack.score(rows, study, no_log=True).to_dict()
        assert seen(study, rows).sum() == 800 and found["rows"]["used"] == 4200
        assert by_name(found)["naive-bayes"]["held_out"]["error_rate"]["value"] == pytest.approx(
            errors
        )


def test_a_second_copy_of_the_studys_rows_is_seen_too(client):
    old = cases(0).drop(columns="n").assign(z=np.random.default_rng(5).random(200))
    assert seen(evaltrack.run("logistic", old, **SAVING), pd.concat([old, old])).sum() == 320


@pytest.mark.slow
def test_columns_without_names_keep_their_places(client):
    rows = cases(0)[["y", "year", "x"]]
    rows.to_csv("rows.csv", index=False, header=False)
    study = evaltrack.run("logistic", data="rows.csv", no_header=True, **SAVING | {"target": "1"})
    expected = evaltrack.predict(study, "rows.csv", no_header=True)["score:yes"]
    frame = pd.read_csv("rows.csv", header=None)
    for given in (frame, frame.drop(columns=0)):
        assert evaltrack.predict(study, given)["score:yes"].equals(expected)
    for given in (frame, frame[[0, 2, 1]]):
        assert evaltrack.score(given, study, no_log=True).to_dict()["rows"]["used"] == 40

    spilt = cases(0)[["y", "x"]].assign(**{"": ["more"] + [None] * 199})
    spilt.to_csv("spilt.csv", index=False)
    spilt[100:].to_csv("last.csv", index=False)
    study = evaltrack.run("logistic", data="spilt.csv", **SAVING)
    whole, last = (
        evaltrack.predict(study, each)["score:yes"] for each in ("spilt.csv", "last.csv")
    )
    assert list(last) == pytest.approx(list(whole[100:]))
    unseen = (~evaltrack.predict(study, "spilt.csv")["seen"][100:].astype(bool)).sum()
    assert evaltrack.score("last.csv", study, no_log=True).to_dict()["rows"]["used"] == unseen
