"""--by in `run`, `compare` and `score`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, cli, codes

import evaltrack

HARD = "<b>north</b>"
STUDY = QUICK | {"data": "churn.csv", "target": "left", "folds": 2}


@pytest.fixture
def churn(client):
    rng = np.random.default_rng(0)
    use, region = rng.normal(size=600).round(3), rng.choice([HARD, "south", "west"], 600)
    left = np.where(region == HARD, rng.normal(size=600), use) > 0
    table = pd.DataFrame({"use": use, "region": region, "left": np.where(left, "yes", "no")})
    table["owner"] = rng.choice(["Ann Private", "Bo Private"], 600)
    table.to_csv("churn.csv", index=False)
    return table


@pytest.mark.draws
@pytest.mark.slow
def test_a_study_names_its_weak_segment_and_compare_cuts_it_anew(churn):
    result = evaltrack.run("logistic", **STUDY, by="Region", drop="owner", report="r.html")
    found = result.to_dict()
    assert [(s["value"], s["weak"]) for s in found["segments"]] == [
        *((HARD, True), ("south", False), ("west", False))
    ]
    assert "weak-segment" in codes(found) and HARD in str(result) and "south" not in str(result)
    page = Path("r.html").read_text()
    assert "Scores by region" in page and HARD not in page
    run = next(Path("mlruns").rglob(f"{found['models'][0]['run_id']}/artifacts"))
    lines = pd.read_parquet(run / "predictions.parquet").query("part == 'cv'")
    wrong = (lines["actual"] != lines["predicted"]).groupby(churn["region"][lines["row"]].values)
    assert [s["rows"] for s in found["segments"]] == wrong.size().tolist()
    values = [s["models"]["logistic"]["value"] for s in found["segments"]]
    assert values == pytest.approx(wrong.mean().tolist())
    assert not any(b"Private" in f.read_bytes() for f in Path("mlruns").rglob("*") if f.is_file())

    Path("churn.csv").rename("moved.csv")
    assert cli("compare", "--no-log", "--json").json["segments"] == found["segments"]
    assert "--data" in cli("compare", "--by", "owner").err
    anew = evaltrack.compare(by=["region", "use"], data="moved.csv", no_log=True).to_dict()
    assert anew["segments"][:3] == found["segments"] and len(anew["segments"]) == 7
    churn[::-1].to_csv("other.csv", index=False)
    refused = cli("compare", "--by", "region", "--data", "other.csv")
    assert refused.status == 2 and "not the data" in refused.err


def test_a_table_of_answers_is_cut_by_a_column_that_is_no_system(client):
    table = pd.read_csv(io.StringIO("y,a,b,site\n" + "u,u,v,1\nv,v,u,1\nu,v,u,2\n" * 30))
    result = evaltrack.compare(predictions=table, target="y", by="site", no_log=True)
    assert "The winner changes where 'site' is '2': there b beats a" in str(result)
    pairs = [each["pairs"][0]["verdict"] for each in result.to_dict()["segments"]]
    assert pairs == ["a_better", "b_better"]


@pytest.mark.slow
def test_segments_change_no_score_and_last_through_finalize_and_score(churn):
    options = STUDY | {"sealed": True, "save": "best"}
    plain = evaltrack.run("logistic", **options).to_dict()
    cut = evaltrack.run("logistic", **options, by=["region", "left"]).to_dict()
    assert plain["segments"] == [] and cut["models"][0]["cv"] == plain["models"][0]["cv"]
    old, new = (each["models"][0]["run_id"] for each in (plain, cut))
    both = evaltrack.compare(old, new, no_log=True).to_dict()
    assert len(both["segments"]) == 5 and "different-data" not in codes(both)
    assert evaltrack.finalize(new, jobs=1).to_dict()["segments"] == cut["segments"]

    churn.assign(use=churn["use"] + 0.0005).to_csv("later.csv", index=False)
    scored = evaltrack.score("later.csv", new, by="owner").to_dict()
    sizes = churn.groupby("owner").size().to_dict()
    assert {each["value"]: each["rows"] for each in scored["segments"]} == sizes
    later = evaltrack.compare(scored["run_id"], by="region", no_log=True).to_dict()
    assert [each["value"] for each in later["segments"] if each["weak"]] == [HARD]


def test_a_tiny_segment_is_not_weak_and_a_suspect_one_is_named(client):
    rng, site = np.random.default_rng(0), np.repeat([1, 2, 3, 4], [2, 12, 200, 200])
    y = np.append([1, 1.01], rng.normal(size=412))
    off = np.append([1, 1.1], rng.normal(0, 0.3, 412)) * np.where(site == 2, 6, 1)
    table = pd.DataFrame({"y": y, "model": y + off, "site": site})
    found = evaltrack.compare(predictions=table, target="y", by="site", metric="r2", no_log=True)
    tiny, odd, *rest = found.to_dict()["segments"]
    assert not tiny["weak"] and tiny["models"]["model"]["low"] is None
    assert odd["elsewhere"] == pytest.approx(sum(s["models"]["model"]["value"] for s in rest) / 2)
    text = " ".join(str(found).split())
    assert "'2', its R²" in text and "on average in the other segments" in text
