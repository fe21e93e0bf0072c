"""The models that could be best, and what each costs, as a reader gets them."""

import time

import numpy as np
import pytest
from report_cases import Study
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import QUICK, by_name

import evaltrack
from evaltrack._comparison.of_records import assessed, compare_records
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._options.groups import VerdictOptions
from evaltrack._record.record import Footprint
from evaltrack._report import advice
from evaltrack._report.report import Report


def field(*times):
    """Three models with the same predictions, and so in this order; and a far worse one."""
    study = Study()
    same = study.record("a", 2.0)
    records = [
        study.record(name, 2.0, cv=same.cv, footprint=Footprint(*own, 1000))
        for name, own in zip("abc", times, strict=True)
    ]
    records += [study.record("weak", 0.5, footprint=Footprint(0.001, 0.001)), *study.baselines()]
    return compare_records(assessed(records, study.scoring, VerdictOptions()), VerdictOptions())


@pytest.mark.parametrize(
    ("times", "ending"),
    [
        ([(9, 0.01), (0.5, 0.01), (0.3, 0.01)], "scores best, or b, which fits 18 times faster."),
        ([(9, 0.01), (2, 0.01), (0.3, 0.01)], "scores best, or c, which fits 30 times faster."),
        ([(1, 5), (1, 5), (1, 0.1)], "scores best, or c, which predicts 50 times faster."),
        ([(0.3, 0.01), (0.4, 0.01), (9, 0.01)], "scores best and fits 30 times faster than c."),
        ([(9, 0.01), (0.1, 5), (8, 0.01)], "Use a, which scores best."),  # but slow to ask
        ([(0.05, 0.01), (0.001, 0.01), (0.05, 0.01)], "Use a, which scores best."),  # unnoticed
        ([(None, None)] * 3, "Use a, which scores best."),
    ],
)
def test_the_headline_gives_the_set_and_names_a_far_cheaper_model(times, ending):
    headline = advice.headline(Leaderboard(field(*times)))[0]
    choice, _, sureness = headline.partition(" The choice hardly matters: ")
    assert sureness == "3 models could be best (a, b and c), and 1 is ruled out."
    assert choice.endswith(ending)


@pytest.mark.draws
def test_the_report_says_what_the_cheaper_model_saves_and_risks():
    report = Report(field((9, 0.01), (0.5, 0.01), (0.3, 0.01)))
    assert report.conclusions()[-1] == (
        "b fits in 0.50 s, against 9.0 s for a, and its error rate may be up to 0.007 worse."
    )
    (axes,) = report.figures()["score-against-time"].axes
    assert sorted(line.get_xdata()[0] for line in axes.lines) == [0.001, 0.3, 0.5, 9]
    kept = {name: own["could_be_best"] for name, own in by_name(report.document(False)).items()}
    assert kept == dict.fromkeys("abc", True) | {"weak": False, "frequency": None, "chance": None}


def slow_features(X):
    time.sleep(0.05)
    return X


def test_each_model_is_charged_for_the_features_that_it_shares(client):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 2)), np.arange(60) % 2
    models = {
        f"C={C}": make_pipeline(FunctionTransformer(slow_features), LogisticRegression(C=C))
        for C in (1, 2)
    }
    result = evaltrack.run(models, X, y, **QUICK | {"save": "best"})
    again = by_name(evaltrack.compare(no_log=True).to_dict())
    for name in models:
        model = by_name(result.to_dict())[name]
        run = client.get_run(model["run_id"]).data
        assert min(model["fit_seconds"], model["predict_seconds"]) >= 0.05
        for key in ("fit_seconds", "predict_seconds", "saved_bytes"):
            assert model[key] == run.metrics[key] == again[name][key] > 0
        assert run.tags["evaltrack.could_be_best_in_study"] == "true"
    assert sorted(result.leaderboard.query("could_be_best")["model"]) == [*models]
