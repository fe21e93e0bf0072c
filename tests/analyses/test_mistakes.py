"""The user's own report lists the wrong rows, from the very data that was studied."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from report_cases import coded_study

import evaltrack
from evaltrack._analyses.analysis import Analysis
from evaltrack._publishing.layout import comparison_content
from evaltrack._publishing.report_file import reported


@pytest.fixture(autouse=True)
def drawings(monkeypatch):
    """The figures take most of the time, and are only counted here."""
    drawn = []
    monkeypatch.setattr(Analysis, "figures", lambda own: drawn.append(type(own)) or {})
    return drawn


def saved(comparison, folder):
    reported(comparison, str(folder / "report.html"))
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_csv_has_every_mistake_with_its_own_text(tmp_path):
    comparison, data = coded_study(tmp_path)
    saved(comparison, tmp_path)
    listed = pd.read_csv(tmp_path / "report-mistakes.csv")
    scored = comparison.models[0].assessment.cv.pooled
    wrong = scored.predicted.y_pred != scored.y_true
    predicted = dict(zip(scored.rows.ids, scored.rows.shown(scored.predicted.y_pred), strict=True))
    assert sorted(listed["id"]) == sorted(scored.rows.ids[wrong])
    assert listed["predicted"].tolist() == [predicted[key] for key in listed["id"]]
    found = data.loc[listed["row"]]
    assert listed[["id", "actual"]].to_numpy().tolist() == found[["key", "y"]].to_numpy().tolist()
    assert listed["text"].tolist() == ["'" + text for text in found["text"]]
    sizes = listed.groupby(["actual", "predicted"], sort=False).size()
    assert sizes.is_monotonic_decreasing


def test_existing_answers_are_shown_with_the_dropped_text(tmp_path):
    _, data = coded_study(tmp_path)
    data.assign(one=data["y"].mask(data.index == 5), other="a").to_csv(
        tmp_path / "answers.csv", index=False
    )
    result = evaltrack.compare(
        predictions=tmp_path / "answers.csv", target="y", id="key", drop=["text"], no_log=True
    )
    page = saved(result._comparison, tmp_path)
    assert "with no answer: 1 of 1" in page and data["text"][5] in page
    assert pd.read_csv(tmp_path / "report-mistakes.csv")["row"].tolist() == [5]


def test_excerpts_name_their_columns_and_keep_clear_of_the_answers(tmp_path):
    table = pd.DataFrame({"title": "A title", "body": "A long body. " * 50, "y": list("ab") * 30})
    table["llm"] = [f"I would say, after some thought, that it is number {n}" for n in range(60)]
    table.loc[:40, "llm"] = "a"
    table.to_csv(file := tmp_path / "answers.csv", index=False)
    page, options = tmp_path / "r.html", {"target": "y", "drop": ["title", "body"], "no_log": True}
    evaltrack.compare(predictions=file, report=page, **options)
    excerpts = re.findall(r"<td>(title: .*?)</td>", page.read_text())
    assert len(excerpts) >= 5
    assert all(re.fullmatch(r"title: A title \| body: [ a-zA.]+ …", each) for each in excerpts)
    assert "held-out" not in page.read_text()


def test_for_regression_the_largest_errors_come_first(tmp_path):
    assert "confidential" in saved(coded_study(tmp_path, labels=())[0], tmp_path)
    listed = pd.read_csv(tmp_path / "report-mistakes.csv")
    assert len(listed) == 160 and (np.diff(abs(listed["actual"] - listed["predicted"])) <= 0).all()


def test_the_tracker_gets_no_feature_value_and_the_same_figures(tmp_path, drawings):
    report = reported(coded_study(tmp_path)[0], str(tmp_path / "report.html"))
    files = comparison_content(report, {}).files
    assert not any(b"confidential" in content for content in files.values())
    assert len(drawings) == len(set(drawings)) > 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda file, data: file.unlink(), "coded.csv is not where the study read it"),
        (lambda file, data: data[::-1].to_csv(file, index=False), "the data has changed"),
        (lambda file, data: file.write_text("a,b\n1,2\n"), "can no longer be read"),
    ],
)
def test_without_the_same_data_it_keeps_to_numbers_and_ids(tmp_path, change, reason):
    comparison, data = coded_study(tmp_path)
    change(tmp_path / "coded.csv", data)
    page = saved(comparison, tmp_path)
    assert reason in page and "confidential" not in page
    assert list(pd.read_csv(tmp_path / "report-mistakes.csv")) == [
        "row",
        "id",
        "actual",
        "predicted",
    ]


@pytest.mark.parametrize("role", ["source", "test_data"])
def test_code_that_a_record_names_is_not_run(tmp_path, role):
    comparison, _ = coded_study(tmp_path)
    (tmp_path / "data.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assessment, spec = comparison.models[0].assessment, f"{tmp_path / 'data.py'}:load"
    record = assessment.record
    changes = {"data": dataclasses.replace(record.data, source=spec)}
    if role == "test_data":
        changes = {"options": record.options | {role: spec}}
    assessment.record = dataclasses.replace(record, **changes)
    assert "the data is not a file or a folder" in saved(comparison, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_the_csv_replaces_only_an_earlier_list(tmp_path):
    comparison, _ = coded_study(tmp_path, "report-mistakes.csv")
    (tmp_path / "report-mistakes-2.csv").write_text("row,id,actual,predicted,text,my note\n")
    before = {file: file.read_bytes() for file in tmp_path.glob("*.csv")}
    for _ in range(2):
        assert "report-mistakes-3.csv" in saved(comparison, tmp_path)
    assert all(file.read_bytes() == content for file, content in before.items())
