import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, mean_absolute_error
from support import QUICK, artifact, by_name, cli

import evaltrack

ORDER = ["low", "mid", "high", "top"]


def rated(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows)
    steps = np.digitize(size + rng.normal(0, 0.6, rows), [-0.7, 0, 0.7])
    return pd.DataFrame({"size": size, "tone": np.array(ORDER)[steps]})


@pytest.mark.parametrize("scale", [ORDER, ["low", "unused", *ORDER[1:]]])
def test_the_metrics_equal_scikit_learns(scale):
    table = rated().assign(guess=rated(seed=1)["tone"], size=lambda own: own["size"].abs())
    result = evaltrack.compare(
        predictions=table, target="tone", weight="size", order=scale, no_log=True
    )
    ours = by_name(result.to_dict())["guess"]["held_out"]
    steps, weights = [table[name].map(scale.index) for name in ("tone", "guess")], table["size"]
    kappa = cohen_kappa_score(
        *steps, labels=range(len(scale)), weights="quadratic", sample_weight=weights
    )
    assert ours["weighted_kappa"]["value"] == pytest.approx(kappa)
    assert ours["mae"]["value"] == pytest.approx(mean_absolute_error(*steps, sample_weight=weights))


def test_numbers_go_by_value_and_no_answer_is_the_furthest_off():
    table = pd.DataFrame({"y": [2, 9, 10, 10, 9, 2], "a": [10, 9, 9, "what?", 9, 2]})
    result = evaltrack.compare(
        predictions=table, target="y", ordinal=True, metric="mae", no_log=True
    )
    assert by_name(result.to_dict())["a"]["held_out"]["mae"]["value"] == pytest.approx(5 / 6)


@pytest.mark.slow
@pytest.mark.draws
def test_compare_orders_old_runs_and_a_study_keeps_its_order(client):
    rated().to_csv("rated.csv", index=False)
    options = QUICK | {"data": "rated.csv", "target": "tone", "folds": 2}
    evaltrack.run("logistic", **options, experiment="old")
    assert "--ordinal" in cli("compare", "--metric", "weighted_kappa").err
    assert "--order" in cli("compare", "--ordinal").err
    later = evaltrack.compare(order=",".join(ORDER), metric="mae", no_log=True)
    confusion = next(own for name, own in later.figures.items() if "confusion" in name)
    words = [text.get_text() for text in confusion.texts]
    assert list(dict.fromkeys(word for word in words if word in ORDER)) == ORDER

    study = evaltrack.run(
        "logistic", **options, order=ORDER, metric="mae", sealed=True, experiment="new"
    )
    ours = by_name(study.to_dict())["logistic"]
    assert ours["cv"]["mae"] == by_name(later.to_dict())["logistic"]["cv"]["mae"]
    assert list(artifact(client, ours["run_id"], "confusion.csv"))[1:] == ORDER
    assert evaltrack.gate("logistic", against="best-constant")


@pytest.mark.slow
def test_a_saved_model_is_scored_on_its_studys_scale(client):
    table = rated().assign(tone=lambda own: own["tone"].map(ORDER.index))
    options = QUICK | {"ordinal": True, "metric": "mae", "save": "all"}
    study = evaltrack.run("logistic", table, target="tone", **options)
    new = rated(seed=1).assign(tone=lambda own: own["tone"].map(ORDER.index)).query("tone != 1")
    off = (evaltrack.predict(study, new)["predicted"] - new["tone"]).abs().mean()
    scored = evaltrack.score(new, study, no_log=True).leaderboard.set_index("model")
    assert scored["held_out"]["logistic"] == pytest.approx(off)


@pytest.mark.parametrize("order", [None, "1,2,3,4,5"])
def test_a_stray_answer_moves_no_other_systems_score(order):
    y = np.arange(100) % 5 + 1
    table = pd.DataFrame(
        {"y": y, "a": np.where(y == 3, 4, y), "b": np.where(np.arange(100) == 2, 3.5, y)}
    )
    result = evaltrack.compare(
        predictions=table, target="y", ordinal=True, order=order, metric="mae", no_log=True
    )
    assert result.leaderboard["held_out"][:2].tolist() == pytest.approx([0.02, 0.2])
