from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import QUICK, ROOT, cli, codes

import evaltrack

COLUMNS = {"target": "code", "predicted": "llm"}
FLAGS = ["--target", "code", "--predicted", "llm"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus(seed=0, rows=2000, checked=300):
    """The party has no effect on the truth, but the machine says yes too often for one."""
    rng = np.random.default_rng(seed)
    party, age = rng.choice(["left", "right"], rows), rng.normal(size=rows).round(3)
    truth = rng.random(rows) < expit(age - 0.5)
    llm = truth | (rng.random(rows) < np.where(party == "right", 0.3, 0.03))
    table = pd.DataFrame({"id": range(rows), "party": party, "age": age, "llm": llm * 1})
    return table.assign(code=np.where(rng.permutation(rows) < checked, truth, np.nan)), truth


def found(table, **options):
    return evaltrack.estimate(table, **COLUMNS | options).to_dict()


def covers(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


@pytest.mark.slow
def test_intervals_cover_where_the_machines_mistakes_depend_on_the_predictor():
    held = []
    for seed in range(24):
        table, truth = corpus(seed)
        result = found(table, regress=["party", "age"], link="logistic", by="party")
        party, right = result["regression"]["party=right"], result["segments"][1]["shares"]["1"]
        share = truth[table["party"] == "right"].mean()
        held.append(
            [covers(party, 0), covers(result["regression"]["age"], 1), covers(right, share)]
        )
        assert not covers(party["uncorrected"], 0) and right["counted"] > share + 0.1
        for term in result["regression"].values():
            alone = term["checked_only"]
            assert term["high"] - term["low"] <= alone["high"] - alone["low"]
    assert np.mean(held, axis=0).min() >= 0.875


@pytest.mark.slow
@pytest.mark.parametrize("link", ["linear", "logistic"])
def test_the_estimates_agree_with_the_reference_packages(link):
    import ppi_py
    import statsmodels.api as sm

    table, _ = corpus(rows=10_000, checked=1000)
    table["site"] = table["id"] // 20
    x = sm.add_constant(np.column_stack([table["party"] == "right", table["age"]]))
    y, said = table["code"].to_numpy(), table["llm"].to_numpy(float)
    known, model = np.isfinite(y), sm.OLS if link == "linear" else sm.Logit
    theirs = ppi_py.ppi_ols_pointestimate if link == "linear" else ppi_py.ppi_logistic_pointestimate
    powered = theirs(x[known], y[known], said[known], x[~known], said[~known])
    quiet = {} if link == "linear" else {"disp": 0}
    alone = model(y[known], x[known]).fit(cov_type="HC2", **quiet)
    plain = model(said, x).fit(cov_type="cluster", cov_kwds={"groups": table["site"]}, **quiet)
    terms, clustered = (
        found(table, regress=["party", "age"], link=link, group=group)["regression"].values()
        for group in (None, "site")
    )
    for n, (term, grouped) in enumerate(zip(terms, clustered, strict=True)):
        assert term["value"] == pytest.approx(powered[n], abs=(term["high"] - term["low"]) / 10)
        for own, fit in ((term["checked_only"], alone), (grouped["uncorrected"], plain)):
            assert own["value"] == pytest.approx(fit.params[n])
            usual = model(fit.model.endog, fit.model.exog).fit(**quiet)
            width = max(np.ptp(each.conf_int()[n]) for each in (fit, usual))
            assert own["high"] - own["low"] == pytest.approx(width, rel=0.02)


def test_a_few_rows_that_happen_to_agree_make_no_effect():
    table, _ = corpus()
    table["small"] = table.index.isin([*table.index[table["code"] == 0][:4], *range(20)])
    table["small"] &= table["code"] != 1
    term = found(
        table.assign(llm=np.random.default_rng(0).permutation(table["llm"])), regress="small"
    )
    assert term["regression"]["small=True"]["p"] > 0.05


def test_a_machines_slips_neither_stretch_the_scale_nor_stop_the_estimate():
    table, _ = corpus()
    table[["llm", "code"]] = table[["llm", "code"]].add(table["id"] % 3, axis=0)
    clean, uncoded = found(table, ordinal=True), table.index[table["code"].isna()]
    table["llm"] = table["llm"].astype(object)
    table.loc[uncoded[:4], "llm"] = [1.5, 10, "1, 2", -9]
    slipped = found(table, ordinal=True)
    assert slipped["mae"] == clean["mae"] and slipped["shares"].keys() == clean["shares"].keys()


def test_a_predictors_unit_and_origin_change_nothing():
    table, _ = corpus()
    plain, moved = (
        found(own, regress="age", link="logistic")["regression"]["age"]
        for own in (table, table.assign(age=table["age"] * 1000 + 2e6))
    )
    assert [moved[key] * 1000 for key in ("value", "low")] == pytest.approx(
        [plain["value"], plain["low"]]
    )


def test_a_part_with_few_coded_rows_assumes_nothing_of_the_machine():
    table, _ = corpus()
    table["desk"] = np.where(table.index < 60, "small", "large")
    table.loc[
        table["code"].isna().iloc[::-1].cumsum().between(1, 9) & table["code"].isna(), "desk"
    ] = "unseen"
    _, small, unseen = found(table, by="desk")["segments"]
    assert small["method"] == "sample"
    assert small["shares"]["1"]["value"] == pytest.approx(table["code"][:60].mean())
    assert [unseen["shares"]["1"][key] for key in ("value", "low", "high")] == [None, 0, 1]


def test_answers_that_are_empty_or_no_class_are_wrong_but_stay_in_the_shares():
    table, truth = corpus(rows=4000, checked=1000)
    table["llm"] = table["llm"].astype(object).mask(truth & (table.index % 2 == 0))
    table.loc[::50, "llm"] = "I cannot say"
    result, known = found(table), table.dropna(subset="code")
    assert result["accuracy"]["value"] == (known["llm"] == known["code"]).mean()
    assert covers(result["shares"]["1"], truth.mean()) and codes(result) == {"invalid-answers"}


def test_from_a_drawn_sheet_to_the_estimates():
    table, truth = corpus()
    telling = {"llm_reason": "it sounds so", "copy": table["llm"]}
    table.drop(columns="code").assign(**telling).to_csv("all.csv", index=False)
    asked, files = ["estimate", "all.csv", *FLAGS, "--id", "id"], []
    for file in ("first.xlsx", "second.xlsx"):
        assert cli(*asked, *files, "--sample", 100, "--output", file).status == 0
        sheet = pd.read_excel(file, engine="calamine")
        assert list(sheet) == ["id", "party", "age", "code"] and sheet["code"].isna().all()
        sheet.assign(code=truth[sheet["id"]]).to_excel(file, index=False)
        files += ["--codes", file]
    result = cli(*asked, *files, "--json").json
    assert result["coded"] == 200 and covers(result["shares"]["1"], truth.mean())
    table.drop(columns="code").assign(id=table["id"].to_numpy()[::-1]).to_csv(
        "all.csv", index=False
    )
    assert "numbered anew" in cli(*asked, *files).err
    table.drop(columns="code").to_csv("all.csv", index=False)
    sheet.assign(code=pd.Series(truth[sheet["id"]]).mask(sheet.index % 5 == 0)).to_csv(
        "gaps.csv", index=False
    )
    assert "between the coded ones" in cli(*asked, "--codes", "gaps.csv").err
    assert "overwrite" in cli(*asked, *files, "--sample", 5, "--output", file).err


def test_a_column_that_was_corrected_in_place_leaves_the_coded_rows_to_stand_alone():
    table, truth = corpus()
    errs = np.random.default_rng(1).random(len(table)) < 0.25  # in ways that cancel out
    machine = np.where(errs, table["party"] == "right", truth)
    table["llm"] = table["code"].fillna(pd.Series(machine * 1)).astype(int)
    result = found(table, by="party", regress="party")
    assert result["method"] == "sample" and "never-wrong" in codes(result)
    assert covers(result["shares"]["1"], truth.mean())
    right = result["segments"][1]["shares"]["1"]
    assert covers(right, truth[table["party"] == "right"].mean())
    assert right["counted"] > right["high"]
    assert covers(result["regression"]["party=right"], 0)


def keeping(rows):
    return lambda table, truth: table.assign(code=np.where(rows(table), truth, np.nan))


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (keeping(lambda t: t.groupby("llm").cumcount() < 80 + 170 * t["llm"]), "", "'llm' is"),
        (keeping(lambda t: (t["party"] == "left") & (t["id"] % 4 == 0)), "", "'party' is"),
        (keeping(lambda t: t["age"].abs() < 0.1), "", "'age' is"),
        (keeping(lambda t: t["party"] == "left"), "--drop age", "no random sample"),
        (lambda t, y: t.assign(law=np.where(t["code"].isna(), "a", "b")), "", "'law' is"),
        (lambda t, y: t.assign(llm=t["llm"].replace(0, "no")), "", "never says '0'"),
        (lambda t, y: t.fillna(99), "", "--missing 99"),
        (
            lambda t, y: t.assign(age=t["age"].mask(t.index % 20 == 0, -99)),
            "--regress age",
            "--missing",
        ),
        (keeping(lambda t: t["id"] < 5), "", "--sample"),
        (lambda t, y: t.assign(code=np.where(t["llm"] != y, y, np.nan)), "", "only corrections"),
        (lambda t, y: t.assign(llm=t["llm"].map({0: "no", 1: "yes"})), "", "Spell them alike"),
        (
            lambda t, y: t.assign(twice=2 * t["age"]),
            "--regress age --regress twice",
            "follows from",
        ),
        (lambda t, y: t.assign(rare=t["id"] == t["code"].idxmax()), "--regress rare", "needs 3"),
        (lambda t, y: t, "--regress party --group party", "1 group"),
        (lambda t, y: t, "--regress llm", "holds the codes"),
        (lambda t, y: t.assign(same=y), "--regress same --link logistic", "infinite"),
        (lambda t, y: t.replace({"llm": {1: 2}, "code": {1: 2}}), "--regress age", "--positive"),
    ],
)
def test_what_would_give_wrong_estimates_is_refused(change, flags, cause):
    change(*corpus()).to_csv("all.csv", index=False)
    done = cli("estimate", "all.csv", *FLAGS, *flags.split())
    assert done.status == 2 and cause in done.err


def test_coded_rows_at_the_top_are_a_sample_only_if_the_order_says_nothing():
    table, truth = corpus()
    top = table.assign(code=np.where(table.index < 300, truth, np.nan))
    assert codes(found(top)) == {"bunched-sample"}
    assert not codes(found(table.sort_values("code")))
    in_waves = pd.concat([top[:300], top[300:].sort_values("llm")]).drop(columns="id")
    with pytest.raises(evaltrack.InputError, match="stand together"):
        found(in_waves)


def test_whole_groups_may_be_the_sample():
    table, truth = corpus(rows=4000)
    table["speech"] = table["id"] // 20
    table["party"] = table.groupby("speech")["party"].transform("first")
    table["code"] = np.where(table["speech"] % 8 == 3, truth, np.nan)
    assert covers(found(table, group="speech")["shares"]["1"], truth.mean())


@pytest.mark.draws
def test_the_example_goes_from_double_coding_to_a_regression():
    data, order = f"{ROOT}/projects/coding/data.py:headlines", "negative,neutral,positive"
    first = evaltrack.agreement(
        data,
        coder=["first", "second"],
        system="machine",
        target="tone",
        order=order,
        output="m.csv",
    )
    assert first.to_dict()["systems"][0]["verdict"] == "as_good"
    second = evaltrack.estimate(
        "m.csv", target="tone", predicted="machine", order=order, by="outlet", regress="outlet"
    )
    term = second.to_dict()["regression"]["outlet=tabloid"]
    assert covers(term, 0) and term["uncorrected"]["high"] < 0
    second.save_report("page.html")
    assert "Egami, N." in Path("page.html").read_text() and "term-1" in second.figures
    assert f"In {first.to_dict()['ties']} coded rows people tied" in Path("page.html").read_text()


@pytest.mark.slow
def test_after_a_review_a_regression_has_every_random_row_with_its_first_code(client):
    table, _ = corpus(rows=1500)
    table["clue"] = table.pop("llm") + np.random.default_rng(0).normal(0, 0.2, len(table))
    table.to_csv("coded.csv", index=False)
    options = QUICK | {"target": "code", "id": "id", "feature": "clue", "save": "all"}
    study = evaltrack.run("logistic", data="coded.csv", **options)
    doubted = table["id"].isin(evaltrack.review(study, output="review.csv")["id"][:20].astype(int))
    table.assign(code=table["code"].mask(doubted, 1 - table["code"])).to_csv(
        "coded.csv", index=False
    )
    study = evaltrack.run("logistic", data="coded.csv", **options)
    found = evaltrack.predict(study, "coded.csv", regress="party").attrs
    means = table.groupby("party")["code"].mean()
    assert found["outcome"]["coded"] == 300
    assert found["regression"]["party=right"]["value"] == pytest.approx(means.diff().iloc[1])


@pytest.mark.slow
def test_predict_regresses_too_and_its_sheet_is_no_checked_column(client):
    table, truth = corpus(rows=1500)
    table["clue"] = table.pop("llm") + np.random.default_rng(0).normal(0, 0.2, len(table))
    table.dropna().to_csv("coded.csv", index=False)
    options = QUICK | {"target": "code", "id": "id", "feature": "clue", "save": "all"}
    study = evaltrack.run("logistic", data="coded.csv", **options)
    sheet = evaltrack.predict(study, table, regress="party", shares=True, same_population=True)
    term = sheet.attrs["regression"]["party=right"]
    assert covers(term, 0) and not covers(term["uncorrected"], 0)
    assert term["high"] - term["low"] < 0.9 * (
        term["checked_only"]["high"] - term["checked_only"]["low"]
    )
    assert covers(sheet.attrs["shares"]["1"], truth.mean())
    with pytest.raises(evaltrack.InputError, match="whole corpus"):
        evaltrack.predict(study, table[table["code"].isna()], regress="party")
    for column in ("predicted", "final"):
        with pytest.raises(evaltrack.InputError, match="not independent"):
            found(sheet, predicted=column)
    evaltrack.compare(predictions=sheet[["code", "predicted"]], target="code")
    assert "evaltrack estimate" in cli("predict", "predicted", "coded.csv", "--shares").err
