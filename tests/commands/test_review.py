"""`review`, and what a study says of its labels and of more rows."""

from pathlib import Path

import pandas as pd
import pytest
from support import by_name, cli

import evaltrack


@pytest.mark.draws
@pytest.mark.slow
def test_swapped_labels_come_first_with_the_rows_as_written(wine, study):
    swapped = wine.index[::12]
    other = {"barolo": "barbera", "barbera": "grignolino", "grignolino": "barolo"}
    wine.loc[swapped, "target"] = wine["target"].map(other)
    wine["doubt"] = [f"={n:03}+1" for n in wine.index]
    wine.loc[1, "target"] = None
    wine.to_csv("wine.csv", index=False)
    options = {"drop": ["key", "doubt"], "curve_points": 3, "report": "report.html"}
    document = study(["linear-svm", "naive-bayes"], **options)
    Path("wine.csv").rename("moved.csv")
    with pytest.raises(evaltrack.InputError, match="`data`"):
        evaltrack.review("linear-svm")

    done = cli("review", "linear-svm", "--data", "moved.csv", "--output", "check.xlsx", "--json")
    facts, sheet = done.json, pd.read_excel("check.xlsx", engine="calamine")
    assert [warning["code"] for warning in facts["warnings"]] == ["review-flatters"]
    first = ["row", "actual", "suggested", "doubt", "linear-svm", "naive-bayes", "key"]
    assert list(sheet.columns[:7]) == first
    assert list(sheet["doubt (data)"]) == list(wine["doubt"][sheet["row"]])
    assert list(sheet["actual"]) == list(sheet["target"])
    splits = evaltrack.splits("linear-svm").query("part == 'cv' and role == 'test'")
    assert sorted(sheet["row"]) == sorted(splits["row"])
    assert sheet["row"].head(8).isin(swapped).mean() >= 0.75
    assert document["labels_to_check"]["doubtful"] == facts["doubtful"] > 0
    model = by_name(document)["naive-bayes"]
    wrong = (sheet["naive-bayes"] != sheet["actual"]).mean()
    assert wrong == pytest.approx(model["cv"]["error_rate"]["value"], abs=0.005)

    assert [step["rows"] for step in model["more_data"]] == [2 * len(sheet), 4 * len(sheet)]
    assert by_name(document)["frequency"]["more_data"] is None
    page = Path("report.html").read_text()
    assert "Forecast of the error rate" in page
    assert "--output review.xlsx" in page

    wine.assign(doubt="changed").to_csv("changed.csv", index=False)
    with pytest.raises(evaltrack.InputError, match="'doubt' changed"):
        evaltrack.review("linear-svm", data="changed.csv")
    wine.assign(remarks=range(len(wine))).to_csv("wider.csv", index=False)
    with pytest.raises(evaltrack.InputError, match="has gained 'remarks'"):
        evaltrack.review("linear-svm", data="wider.csv")


@pytest.mark.slow
def test_an_import_is_reviewed_with_the_models_on_its_splits(wine, study):
    study(["tree"], curve_points=3)
    lines = evaltrack.splits("tree").query("role == 'test'").assign(predicted="barolo")
    evaltrack.import_predictions(lines, like="tree", name="actual")
    assert evaltrack.review("actual").attrs["models"] == ["actual (model)", "tree"]
    assert evaltrack.review("tree").attrs["models"] == ["tree"]
    tree = by_name(evaltrack.compare(metric="kappa", no_log=True).to_dict())["tree"]
    assert tree["more_data"] is None
    assert "error_rate" in tree["more_data_reason"]


@pytest.mark.slow
def test_held_out_rows_are_never_reviewed(study):
    study(["tree"], folds=0)
    with pytest.raises(evaltrack.InputError, match="no cross-validated rows"):
        evaltrack.review("tree")
