"""Tuning over ranges and distributions."""

import collections

import numpy as np
import pytest
from own_estimators import cuts, finished, fold_scores
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from support import QUICK, artifact, by_name, cli

import evaltrack
from evaltrack._data.load import load_dataset
from evaltrack._errors import InputError
from evaltrack._metrics.losses import ERROR_RATE
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.model import build_models
from evaltrack._models.ranges import Space, values_of
from evaltrack._models.spec import between, parse_spec, tune
from evaltrack._options.reading import DataOptions

X, y = load_breast_cancer(return_X_y=True)
DATA = load_dataset(X, y, DataOptions())


def drawn(count=20, seed=0, **arguments):
    settings = [values_of(each) for each in Space(arguments, "m").settings(count, seed)]
    return {key: [each[key] for each in settings] for key in arguments}


def built(model, seed=0, draws=5):
    return build_models(model, DATA, Scoring.of(DATA.rows, ERROR_RATE), seed, draws)[0]


@pytest.mark.parametrize(
    ("given", "reference"),
    [
        (between(0.01, 100, log=True), stats.loguniform(0.01, 100)),
        (between(-1, 1.0), stats.uniform(-1, 2)),
        (between(0.99999, 0.999999), stats.uniform(0.99999, 0.000009)),
        (stats.norm(3, 2), stats.norm(3, 2)),
        (tune(stats.loguniform(1e-9, 1)), stats.loguniform(1e-9, 1)),
        (parse_spec("tree(a=tune(scipy.stats.beta(2, b=5)))").arguments["a"], stats.beta(2, 5)),
    ],
)
def test_each_twentieth_of_a_range_has_one_candidate(given, reference):
    values = drawn(a=given, b=between(0.0, 1))["a"]
    assert np.abs(reference.cdf(values) * 20 - np.arange(20) - 0.5).max() <= 0.55
    assert values == drawn(a=given, b=between(0.0, 1))["a"]
    assert values != drawn(seed=1, a=given, b=between(0.0, 1))["a"]


def test_whole_ends_give_whole_numbers_and_none_twice():
    assert drawn(a=between(2, 6))["a"] == drawn(a=stats.randint(2, 7))["a"] == [2, 3, 4, 5, 6]
    for given in (between(1, 100, log=True), between(1, 21), stats.randint(1, 100)):
        values = drawn(a=given)["a"]
        assert {type(value) for value in values} == {int}
        assert 18 <= len(set(values)) == len(values) <= 20 and 1 <= min(values) < max(values) <= 100


def test_lists_mix_with_ranges():
    values = drawn(21, a=between(0.0, 1), b=tune("x", "y", "z"))
    assert collections.Counter(values["b"]) == {"x": 7, "y": 7, "z": 7}
    assert drawn(a=tune(None, between(2, 4)))["a"] == [None, 2, 3, 4]
    values = drawn(a=tune(None, between(0.0, 1)))["a"]
    assert values.count(None) == 1 and len(values) > 15
    assert drawn(2, a=tune(3, 1, 2), b=tune(0, 1))["a"] == [3, 3, 1, 1, 2, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda high: f"tree(ccp_alpha=between(0.001, {high}), criterion=tune('gini', 'entropy'))",
        lambda high: f"tree(ccp_alpha=loguniform(0.001, {high}))",
        lambda high: DecisionTreeClassifier(ccp_alpha=between(0.001, high)),
        lambda high: DecisionTreeClassifier(ccp_alpha=tune(0, stats.uniform(0, high))),
    ],
)
def test_the_fingerprint_follows_the_range_and_not_the_seed(make):
    one, other = built(make(0.1)), built(make(0.1), seed=1)
    assert one.config == other.config
    assert [c.values for c in one.candidates] != [c.values for c in other.candidates]
    assert len({one.config, built(make(0.2)).config, built(make(0.1), draws=6).config}) == 3


def test_a_grid_does_not_depend_on_the_count():
    grid = "tree(max_depth=tune(1, 2, 3))"
    assert built(grid, draws=2).config == built(grid, draws=50).config


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ("between(3, 1)", "lower end first"),
        ("between(0, 1, log=True)", "above 0"),
        ("between(1)", "write a range as"),
        ("between('a', 2)", "finite numbers"),
        ("between(1, 2, log='no')", "True or False"),
        ("betwen(1, 2)", "use tune, between"),
        ("loguniform(0, 1)", "gives no numbers"),
        ("uniform('a')", "gives no numbers"),
        ("loguniform(1)", "does not take"),
        ("tune(1, 2, 3, 4, 5, between(6, 99))", "--candidates must be 6"),
    ],
)
def test_a_bad_range(value, fix):
    with pytest.raises(InputError, match=fix):
        built(f"tree(max_depth={value})")


@pytest.mark.slow
@pytest.mark.draws
def test_a_sealed_search_is_scored_drawn_and_rebuilt(client):
    model = DecisionTreeClassifier(min_samples_leaf=between(1, 99), splitter=tune("best", "random"))
    options = QUICK | {"folds": 2, "candidates": 4, "seed": 3, "sealed": True, "no_race": True}
    tree = finished(evaltrack.run({"tree": model}, X, y, **options))["tree"]
    *folds, (train, test) = cuts("tree")

    def reference(values):
        leaf, splitter = (part.partition("=")[2].strip("'") for part in values.split(", "))
        return DecisionTreeClassifier(min_samples_leaf=int(leaf), splitter=splitter, random_state=3)

    assert len(tree["tuning"]) == 4
    for each in tree["tuning"]:
        accuracy = cross_val_score(reference(each["values"]), X, y, cv=folds)
        assert each["score"] == pytest.approx(1 - accuracy.mean())
    choices = artifact(client, tree["run_id"], "tuning_folds.csv")
    assert fold_scores(client, tree, "error_rate") == pytest.approx(
        choices["score"][choices["chosen"]].tolist()
    )
    done = by_name(evaltrack.finalize("tree", X, y, model=model, jobs=1).to_dict())["tree"]
    final = reference(next(each["values"] for each in tree["tuning"] if each["final"]))
    expected = final.fit(X[train], y[train]).score(X[test], y[test])
    assert done["held_out"]["accuracy"]["value"] == pytest.approx(expected)
    along, listed = evaltrack.compare(no_log=True).figures["tuning-1-tree"].axes
    assert (along.get_xlabel(), listed.get_xlabel()) == ("min_samples_leaf", "splitter")
    points = sorted(tuple(point) for line in along.lines for point in line.get_xydata())
    assert points == [(reference(c["values"]).min_samples_leaf, c["score"]) for c in tree["tuning"]]


@pytest.mark.slow
def test_a_study_file_has_ranges_and_decisions(client, tmp_path):
    (tmp_path / "study.toml").write_text(
        'data = "sklearn:breast_cancer"\nmodel = ["m=logistic(C=loguniform(0.01, 1))"]\n'
        "candidates = 2\ndecide = 0.3\ncalibrate = true\nfolds = 0\ncurve-points = 0\njobs = 1\n"
        'save = "none"\n'
    )
    model = by_name(cli("run", "study.toml", "--json").json)["m"]
    predicted = artifact(client, model["run_id"], "predictions.parquet")
    assert len(model["tuning"]) == 2
    assert ((predicted["score:malignant"] >= 0.3) == (predicted["predicted"] == "malignant")).all()
