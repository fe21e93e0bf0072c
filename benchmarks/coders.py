"""How often `agreement`, `estimate`, `predict --regress` and `compare --checked` are wrong.

    python benchmarks/coders.py FOLDER [--part alpha] [--trials 400] [--seed 27]

FOLDER has coders/crowdcodings.csv, coders/manual_coding.csv, coders/sentences_ml.csv,
text/USCongress.csv and items/mbpp-plus.csv. Each table is the population: trials draw its rows
with replacement, and the whole of it gives the truth.
"""

import argparse
import contextlib
import io
import itertools
import tempfile
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import statsmodels.api as sm
from joblib import Parallel, delayed
from mlflow import MlflowClient
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import evaltrack


def repeated(trial, options, *arguments):
    """The mean of what the trials give, and the share of them that evaltrack refused."""

    def one(number):
        with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(evaltrack.InputError):
            return trial(np.random.default_rng([options.seed, number]), *arguments)

    found = Parallel(-1)(delayed(one)(number) for number in range(options.trials))
    answered = pd.DataFrame([each for each in found if each])
    return answered.astype(float).mean().to_dict() | {"refused": 1 - len(answered) / len(found)}


def covers(found, truth):
    return found["low"] <= truth <= found["high"]


def wide(file):
    lines = pd.read_csv(file)
    lines["place"] = lines.groupby("id").cumcount()
    return lines.pivot(index="id", columns="place", values="value").dropna(thresh=2).to_numpy()


def alpha_trial(rng, codes, rows, ordinal, truth):
    sample = pd.DataFrame(codes[rng.integers(len(codes), size=rows)]).dropna(axis=1, how="all")
    found = evaltrack.agreement(sample, coder=list(sample), ordinal=ordinal).to_dict()
    return {"covers": covers(found["alpha"], truth)}


def alpha(options):
    crowd = wide(options.folder / "coders/crowdcodings.csv")
    students = wide(options.folder / "coders/manual_coding.csv")
    tables = {"crowd": crowd, "two of the crowd": crowd[:, :2], "students": students}
    for (name, codes), ordinal in itertools.product(tables.items(), (False, True)):
        level = "ordinal" if ordinal else "nominal"
        truth = krippendorff.alpha(np.tile(codes, (50, 1)).T, level_of_measurement=level)
        for rows in (30, 100, 300):
            cell = {"data": name, "level": level, "rows": rows}
            yield cell | repeated(alpha_trial, options, codes, rows, ordinal, truth)


def system_trial(rng, crowd, people, rows, ordinal, noise):
    """The system is one more of the crowd, who guesses on a share of the rows."""
    codes = rng.permuted(crowd[rng.integers(len(crowd), size=rows)], axis=1)[:, : people + 1]
    codes[:, 0] = np.where(rng.random(rows) < noise, rng.choice(crowd.ravel(), rows), codes[:, 0])
    sample = pd.DataFrame(codes)
    found = evaltrack.agreement(sample, coder=list(sample), system="0", ordinal=ordinal).to_dict()
    verdict = found["systems"][0]["verdict"]
    verdicts = {each: verdict == each for each in ("better", "as_good", "worse")}
    return verdicts | {"stands_out": found["stands_out"] is not None}


def systems(options):
    crowd = wide(options.folder / "coders/crowdcodings.csv")
    for ordinal, people, rows, gap in itertools.product((False, True), (2, 4), (50, 300), (0, 0.1)):
        level = "ordinal" if ordinal else "nominal"
        noise = gap / krippendorff.alpha(crowd.T, level_of_measurement=level)
        cell = {"level": level, "people": people, "rows": rows, "gap": gap}
        yield cell | repeated(system_trial, options, crowd, people, rows, ordinal, noise)


def corpora(folder):
    """Each with `text`, `code`, the predictors `side` and `size`, and a class to regress."""
    news = pd.read_csv(folder / "coders/sentences_ml.csv").dropna(subset=["headline", "value"])
    bills = pd.read_csv(folder / "text/USCongress.csv")
    columns = ["text", "code", "side"]
    news = news[["headline", "value", "medtype"]].set_axis(columns, axis=1)
    bills = bills[["text", "major", "h_or_sen"]].set_axis(columns, axis=1)
    for name, table, positive in (("headlines", news, -1), ("bills", bills, 3)):
        table = table.reset_index(drop=True).astype({"code": int})
        side = (table["side"] == table["side"].mode()[0]).astype(int)
        yield name, table.assign(side=side, size=table["text"].str.split().str.len()), positive


def true_terms(table, positive, link):
    x, y = sm.add_constant(table[["side", "size"]]), (table["code"] == positive).astype(float)
    return (
        sm.OLS(y, x).fit() if link == "linear" else sm.Logit(y, x).fit(disp=0)
    ).params.to_numpy()


def term_findings(terms, truth):
    own = list(terms.values())
    widths = [[e["high"] - e["low"] for e in (t, t["checked_only"])] for t in own]
    return {
        **{name: covers(term, value) for name, term, value in zip(terms, own, truth, strict=True)},
        "uncorrected side": covers(terms["side"]["uncorrected"], truth[1]),
        "width": max(ours / alone for ours, alone in widths),
    }


def estimate_trial(rng, table, checked, positive, link, truth):
    corpus = table.iloc[rng.integers(len(table), size=3000)].reset_index(drop=True)
    hidden = corpus.assign(code=corpus["code"].where(rng.permutation(len(corpus)) < checked))
    asked = {"regress": ["side", "size"], "positive": positive, "link": link, "by": "side"}
    found = evaltrack.estimate(hidden, target="code", predicted="machine", **asked).to_dict()

    def shares_cover(part, codes):
        return np.mean([covers(s, (codes == int(c)).mean()) for c, s in part["shares"].items()])

    parts = (
        shares_cover(p, corpus["code"][corpus["side"] == int(p["value"])])
        for p in found["segments"]
    )
    shares = {"shares": shares_cover(found, corpus["code"]), "by side": np.mean(list(parts))}
    return term_findings(found["regression"], truth) | shares


def estimate(options):
    for name, table, positive in corpora(options.folder):
        rng, model = np.random.default_rng(0), make_pipeline(TfidfVectorizer(), LinearSVC())
        svm = cross_val_predict(model, table["text"], table["code"], cv=5)
        is_slanted = rng.random(len(table)) < 0.15 * table["side"]
        machines = {
            "slanted SVM": np.where(is_slanted, positive, svm),
            "slanted, else right": np.where(is_slanted, positive, table["code"]),
            "guessing": rng.permutation(svm),
        }
        for (kind, answers), link, checked in itertools.product(
            machines.items(), ("linear", "logistic"), (150, 500)
        ):
            own, truth = (
                table.drop(columns="text").assign(machine=answers),
                true_terms(table, positive, link),
            )
            cell = {"data": name, "machine": kind, "link": link, "checked": checked}
            yield cell | repeated(estimate_trial, options, own, checked, positive, link, truth)


def predict_trial(rng, table, model, positive, truth, empty):
    """Without replacement, since a text's copies would be easy. That leaves a little less luck."""
    corpus = table.sample(2500, random_state=rng).reset_index(names="id")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("mlflow.db").write_bytes(empty)
        store = {"tracking_uri": f"sqlite:///{folder}/mlflow.db"}
        quick = {"folds": 5, "curve_points": 0, "jobs": 1, "feature": "text", "id": "id"}
        study = evaltrack.run(model, corpus.head(500), target="code", **quick, **store)
        asked = {"regress": ["side", "size"], "positive": positive}
        found = evaltrack.predict(study, corpus.drop(columns="code"), **asked, **store).attrs
    return term_findings(found["regression"], truth)


def predict(options):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        MlflowClient(f"sqlite:///{folder}/mlflow.db").search_experiments()
        empty = Path("mlflow.db").read_bytes()  # MLflow takes seconds to make one
    for (name, table, positive), model in itertools.product(corpora(options.folder), ["logistic"]):
        truth = true_terms(table, positive, "linear")
        cell = {"data": name, "model": model}
        yield cell | repeated(predict_trial, options, table, model, positive, truth, empty)


def judge_trial(rng, passed, checked, favour, same_items, is_equal):
    """Two real systems. To make them equal, each item's two results are dealt at random."""
    people = passed[rng.integers(len(passed), size=1000)]
    people, truth = rng.permuted(people, axis=1) if is_equal else people, passed.mean(axis=0)
    wrong = rng.random(people.shape) < np.where(people, 0.02, [0.02 + favour, 0.02])
    order = [rng.permutation(len(people)) for _ in range(2)]
    is_checked = np.column_stack([order[0], order[not same_items]]) < checked
    columns = {"judge": people ^ wrong, "people": np.where(is_checked, people, np.nan)}
    tables = {
        name: pd.DataFrame({key: own[:, n] for key, own in columns.items()}).reset_index(names="id")
        for n, name in enumerate("ab")
    }
    ours, plain = (
        evaltrack.compare(items=tables, id="id", value="judge", checked=by, no_log=True)
        for by in ("people", None)
    )
    means = ours.leaderboard.set_index("model").loc[["a", "b"]]
    truth = [truth.mean()] * 2 if is_equal else truth
    return {
        "winner": "better" in ours.pairs["verdict"][0],
        "uncorrected winner": "better" in plain.pairs["verdict"][0],
        "covers": ((means["held_out_low"] <= truth) & (truth <= means["held_out_high"])).mean(),
    }


def judge(options):
    lines = pd.read_csv(options.folder / "items/mbpp-plus.csv")
    table = lines.pivot(index=lines.columns[1], columns=lines.columns[0], values="passed")
    passed = table[table.mean().sort_values().index[[-25, -1]]].to_numpy(bool)
    for is_equal, checked, favour, same in itertools.product(
        (True, False), (20, 50, 200), (0.1, 0.3), (True, False)
    ):
        cell = {"equal": is_equal, "checked": checked, "favour": favour, "same items": same}
        if is_equal or (same and favour > 0.1):
            yield cell | repeated(judge_trial, options, passed, checked, favour, same, is_equal)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (alpha, systems, estimate, predict, judge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seed", type=int, default=27)
    given = parser.parse_args()
    for part in given.part or parts:
        cells = pd.DataFrame(parts[part](given))
        print(part, cells.round(3).to_string(index=False), sep="\n", flush=True)
        print(cells.select_dtypes(float).agg(["min", "mean", "max"]).round(3), flush=True)
