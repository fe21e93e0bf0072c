"""`log_predictions` in a loop of the user's own, seeds, and folds that were logged as steps."""

import contextlib

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold
from support import QUICK, by_name, cli, codes, pair_of, runs

import evaltrack
from evaltrack import stats

ROWS = 150
Y = np.random.default_rng(0).integers(2, size=ROWS)
IDS = np.arange(ROWS) + 1000


def chances(skill, seed=0):
    noise = np.random.default_rng([seed, int(100 * skill)]).normal(size=ROWS)
    return 1 / (1 + np.exp(-skill * (2 * Y - 1) - noise))


def guesses(skill, seed=0):
    return (chances(skill, seed) > 0.5).astype(int)


def log(name, y_pred, rows=slice(None), params=None, y=Y, **keywords):
    keywords = {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in keywords.items()}
    with mlflow.start_run():
        mlflow.log_params(params or {})
        return evaltrack.log_predictions(y[rows], y_pred[rows], name=name, **keywords)


def compare(*names, **options):
    return evaltrack.compare(*names, no_log=True, **options).to_dict()


def score(document, name, metric="error_rate", part="held_out"):
    return by_name(document)[name][part][metric]["value"]


def test_runs_pair_by_id_take_any_metric_later_and_are_not_changed(tracking):
    order = np.random.default_rng(1).permutation(ROWS)
    log("good", guesses(1.5), ids=IDS, probabilities=chances(1.5), by={"half": IDS % 2})
    both = np.column_stack([1 - chances(0.3), chances(0.3)])
    log("poor", guesses(0.3).astype(bool), order, ids=IDS.astype(str), probabilities=both)
    before = [run.to_dictionary() for run in runs(tracking)]
    found = cli("compare", "--by", "half", "--json").json
    expected = stats.mcnemar(guesses(1.5) != Y, guesses(0.3) != Y)
    assert pair_of(found, "good", "poor")["p"] == pytest.approx(expected.p)
    assert score(found, "poor", "roc_auc") == pytest.approx(metrics.roc_auc_score(Y, chances(0.3)))
    assert score(found, "good", "log_loss") == pytest.approx(metrics.log_loss(Y, chances(1.5)))
    assert [each["rows"] for each in found["segments"]] == [75, 75]
    table = pd.DataFrame({"key": IDS, "half": IDS % 2})[::-1]
    assert compare(by="half", data=table, id="key")["segments"] == found["segments"]
    assert cli("gate", "good", "--against", "poor", "--guard", "recall").status == 0
    assert cli("gate", "poor", "--against", "good", "--metric", "roc_auc").status == 1
    assert [cli("gate", "good", "--against", x).status for x in ("frequency", "mean")] == [0, 2]
    assert [tracking.get_run(run["info"]["run_id"]).to_dictionary() for run in before] == before
    evaltrack.compare("good", "poor")
    listed = [r for r in runs(tracking, "standing") if " " not in r.data.tags["evaltrack.view"]]
    assert {r.info.run_name: r.data.metrics["held_out/error_rate"] for r in listed} == {
        name: score(found, name) for name in by_name(found)
    }


def test_folds_get_the_rows_test_however_they_were_logged(tracking):
    folds = np.arange(ROWS) % 3
    with mlflow.start_run():  # still open, as in a notebook
        for fold in range(3):
            evaltrack.log_predictions(
                Y[folds == fold], guesses(1.5)[folds == fold], name="a", fold=fold
            )
        evaltrack.log_predictions(Y, guesses(0.5), name="b", fold=folds)
        pair = pair_of(compare("a", "b"), "a", "b")
    expected = stats.rows_test(guesses(1.5) != Y, guesses(0.5) != Y, folds)
    assert (pair["p"], pair["low"]) == pytest.approx((expected.p, expected.low))


def test_repeats_with_folds_of_their_own_are_repeated_cross_validation(tracking):
    folds = np.array([np.random.default_rng(n).permutation(ROWS) % 3 for n in range(2)])
    for name, skill in (("a", 1.5), ("b", 0.5)):
        for n in range(2):
            log(name, guesses(skill, n), ids=IDS, fold=folds[n], repeat=n)
    wrong = [[guesses(skill, n) != Y for n in range(2)] for skill in (1.5, 0.5)]
    assert pair_of(compare(), "a", "b")["p"] == pytest.approx(stats.rows_test(*wrong, folds).p)
    log("c", guesses(1), ids=IDS, fold=folds[1], repeat=0)
    with pytest.raises(evaltrack.InputError, match="different folds"):
        compare("a", "c")
    assert "'c'" in compare()["warnings"][0]["message"]


def test_seeds_are_one_model_and_the_newest_of_each_counts(tracking):
    log("net", 1 - Y, repeat=0, params={"lr": 1})
    for seed in range(3):
        log("net", guesses(1, seed), repeat=seed, params={"lr": 1})
        log("other", guesses(0.9, seed), params={"seed": seed})
    found = compare(metric="f1", positive=1)
    values = [metrics.f1_score(Y, guesses(1, seed)) for seed in range(3)]
    assert list(by_name(found)["net"]["seeds"].values()) == pytest.approx(values)
    assert score(found, "net", "f1") == pytest.approx(np.mean(values))
    assert len(by_name(found)["other"]["seeds"]) == 3 and not codes(found)
    assert pair_of(found, "net", "other")["rows_needed"] is None
    with pytest.raises(evaltrack.InputError, match="several seeds"):
        compare(test="mcnemar")
    log("net", Y, repeat=1, params={"lr": 1})
    assert (
        codes(compare()) == {"mixed-seeds"} and cli("gate", "net", "--against", "other").status == 2
    )
    log("net", Y, repeat=0, params={"lr": 2})
    with pytest.raises(evaltrack.InputError, match="run again with another 'lr'"):
        compare()


def test_one_fit_is_taken_to_vary_as_the_others_seeds_do(tracking):
    for seed, skill in enumerate([0.2, 1, 2.5]):
        log("unsteady", guesses(skill), repeat=seed)
    log("lucky", guesses(2.6))
    assert pair_of(compare(), "lucky", "unsteady")["verdict"] == "undecided"


def test_imported_seeds_are_one_model(client):
    frame = pd.DataFrame({"x": chances(1), "y": Y})
    evaltrack.run("logistic", frame, target="y", held_out=0, **QUICK)
    lines = evaltrack.splits("logistic").query("role == 'test'")
    for seed, how in enumerate([{"repeat": 0}, {"repeat": 1}, {"param": {"seed": 2}}]):
        answers = lines.assign(predicted=guesses(0.5 + seed)[lines["row"]])
        last = evaltrack.import_predictions(answers, like="logistic", name="net", **how).to_dict()
    expected = np.mean([guesses(0.5 + seed) != Y for seed in range(3)])
    gate = evaltrack.gate("net", against="logistic").to_dict()
    for found in (last, compare("net", "logistic"), compare("logistic", against="net"), gate):
        assert score(found, "net", part="cv") == pytest.approx(expected)
        assert pair_of(found, "net", "logistic")["p"] == pytest.approx(gate["pairs"][0]["p"])


def test_numbers_and_ratings(tracking):
    y = np.arange(ROWS) % 5
    log("near", y + Y, y=y, groups=IDS // 5)
    log("far", y + 2 * Y, y=y)
    assert compare()["task"] == "classification"
    pair = pair_of(compare(metric="mae"), "near", "far")
    assert pair["p"] == pytest.approx(stats.rows_test(Y, 2 * Y, groups=IDS // 5).p)
    log("smooth", y + 0.1, y=y)
    assert score(compare(), "smooth", "rmse") == pytest.approx(0.1)


def test_probabilities_of_words_go_by_what_was_predicted(tracking):
    words = np.array(["spam", "ham"])
    log("a", words[guesses(1)], y=words[Y], probabilities=chances(1))  # of ham, the earlier one
    assert score(compare("a"), "a", "roc_auc") == pytest.approx(
        metrics.roc_auc_score(Y, chances(1))
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"rows": slice(None, None, -1)}, "Give `ids`"),
        ({"ids": IDS[::-1]}, "different `y_true` for"),
        ({"ids": IDS + ROWS}, "different rows"),
        ({"ids": IDS, "fold": IDS % 2}, "different folds"),
    ],
)
def test_runs_on_other_rows_are_not_paired(tracking, other, message):
    log("a", guesses(1), ids=IDS)
    log("b", guesses(1), **other)
    with pytest.raises(evaltrack.InputError, match=message):
        compare("a", "b")


def test_one_test_set_does_not_count_once_for_each_fold(tracking):
    for fold in range(2):
        log("a", guesses(1, fold), fold=fold)
        log("b", guesses(1, fold), fold=fold, ids=IDS)
    for name in "ab":
        with pytest.raises(evaltrack.InputError, match="`repeat` in place of `fold`"):
            compare(name)


def test_bad_calls_are_refused_and_lose_nothing(tracking):
    three = np.eye(3)[np.arange(ROWS) % 3]
    with mlflow.start_run(run_name="kept"):
        evaltrack.log_predictions(Y, guesses(0))
        evaltrack.log_predictions(Y, guesses(1))  # a later epoch
        for arguments, keywords, message in [
            ((Y[:50], Y[:50]), {}, "would be lost"),
            ((Y, Y[:-1]), {}, "each of the 150 rows"),
            ((Y, np.where(Y, np.nan, 0)), {}, "missing or infinite"),
            ((Y, np.array(["no", "yes"])[Y]), {}, "same labels"),
            ((Y, Y), {"ids": Y}, "`ids` repeats"),
            ((Y, Y), {"probabilities": np.column_stack([Y, 1 - Y])}, "contradict"),
            ((three.argmax(1), three.argmax(1)), {"probabilities": three[:, ::-1]}, "contradict"),
            ((pd.Series(Y), pd.Series(Y)[::-1]), {}, "different indexes"),
            ((Y,), {}, "as `y_pred`"),
        ]:
            with pytest.raises(evaltrack.InputError, match=message):
                evaltrack.log_predictions(*arguments, **keywords)
    assert score(compare(), "kept") == np.mean(guesses(1) != Y)


def test_a_gate_takes_no_earlier_run_for_one_that_failed(tracking):
    log("old", guesses(0))
    log("new", Y)
    tracking.set_terminated(log("new", Y), "FAILED")
    assert "marked as failed" in cli("gate", "new", "--against", "old").err
    assert "left-out" in codes(compare("new", "old"))
    with contextlib.suppress(MemoryError), mlflow.start_run(), mlflow.start_run(nested=True):
        evaltrack.log_predictions(Y, Y, name="new")
        mlflow.end_run()
        raise MemoryError
    assert "marked as failed" in cli("gate", "new", "--against", "old").err
    log("new", Y)
    assert cli("gate", "new", "--against", "old").status == 0
    with contextlib.suppress(MemoryError), mlflow.start_run(run_name="new"):
        raise MemoryError
    assert "is failed and has no results" in cli("gate", "new", "--against", "old").err


def test_the_evaluator_acts_only_when_it_is_named(tracking):
    frame = pd.DataFrame({"x": chances(1), "y": Y})
    model = LogisticRegression().fit(frame[["x"]], Y)
    uri = mlflow.sklearn.log_model(
        model, name="m", pip_requirements=[], serialization_format="cloudpickle"
    ).model_uri
    mlflow.end_run()
    with mlflow.start_run(run_name="unnamed") as unnamed:
        mlflow.models.evaluate(
            data=frame.assign(p=Y / 2), targets="y", predictions="p", model_type="regressor"
        )
    with mlflow.start_run(run_name="named"):
        mlflow.models.evaluate(
            uri,
            frame.assign(key=IDS),
            targets="y",
            model_type="classifier",
            evaluators="evaltrack",
            evaluator_config={"ids": "key"},
        )
    assert not [
        key for key in tracking.get_run(unnamed.info.run_id).data.tags if "evaltrack" in key
    ]
    expected = metrics.log_loss(Y, model.predict_proba(frame[["x"]]))
    assert score(compare(), "named", "log_loss") == pytest.approx(expected)


def test_logits_rank_as_their_probabilities_do(tracking):
    logits = np.column_stack([np.zeros(ROWS), np.log(chances(1) / (1 - chances(1)))])
    logits += 5 * np.random.default_rng(0).normal(size=(ROWS, 1))
    log("a", guesses(1), probabilities=logits)
    arrays = compare(predictions={"a": logits}, target=Y)
    for found in (compare("a"), arrays):
        assert score(found, "a", "roc_auc") == pytest.approx(metrics.roc_auc_score(Y, chances(1)))


def test_a_task_is_not_guessed_where_it_could_be_either(tracking):
    log("logits", 4 * chances(1) - 2)
    log("many", IDS, y=IDS)
    for name, message in (("logits", "logits as `probabilities`"), ("many", "classes, or amounts")):
        with pytest.raises(evaltrack.InputError, match=message):
            compare(name)
    assert score(compare("many", metric="accuracy"), "many", "accuracy") == 1


def test_repeated_folds_with_a_running_number_need_ids(tracking):
    with mlflow.start_run():
        for fold, (_, test) in enumerate(
            RepeatedKFold(n_splits=2, n_repeats=3, random_state=0).split(Y)
        ):
            evaltrack.log_predictions(Y[test], guesses(1)[test], name="a", fold=fold)
    with pytest.raises(evaltrack.InputError, match="look like repeats"):
        compare()


def test_a_script_that_is_run_again_replaces_all_its_seeds_and_folds(tracking):
    for seeds, count, y_pred in (([1, 2], 3, Y), ([3, 4], 2, guesses(0))):
        with mlflow.start_run():
            for seed in seeds:
                evaltrack.log_predictions(Y, y_pred, name="seeded", repeat=seed)
            for fold in range(count):
                evaltrack.log_predictions(
                    Y[fold::count], y_pred[fold::count], name="folded", fold=fold
                )
    expected = pytest.approx(np.mean(guesses(0) != Y))
    assert (
        score(compare("seeded"), "seeded")
        == score(compare("folded"), "folded", part="cv")
        == expected
    )


def test_a_gate_is_not_passed_by_leaving_out_the_hard_rows(tracking):
    log("old", guesses(1), ids=IDS)
    log("picky", guesses(0), guesses(0) == Y, ids=IDS)
    log("nearly", Y, slice(2, None), ids=IDS)
    assert "no result for" in str(evaltrack.gate("picky", against="old").to_dict()["gate"])
    assert not evaltrack.gate("picky", against="old")
    assert evaltrack.gate("picky", against="old", blank="skip") and evaltrack.gate(
        "nearly", against="old"
    )


def test_a_model_cannot_win_by_leaving_out_the_hard_rows(tracking):
    rng, y, ids = np.random.default_rng(0), np.tile(Y, 4), np.arange(4 * ROWS)
    ease = rng.normal(0.7, 1, len(y))
    old, new = (np.where(ease > rng.normal(size=len(y)), y, 1 - y) for _ in range(2))
    log("old", old, y=y, ids=ids)
    log("picky", new, new == y, y=y, ids=ids)
    log("halved", y, slice(None, None, 2), y=y, ids=ids)
    with pytest.raises(evaltrack.InputError, match="'picky' has no prediction for"):
        compare("picky", "old")
    assert pair_of(compare("picky", "old", blank="skip"), "picky", "old")["verdict"] == "a_better"
    assert pair_of(compare("halved", "old"), "halved", "old")["verdict"] == "a_better"


def test_a_gate_or_its_guard_is_not_passed_by_leaving_out_rare_positives(tracking):
    ids = np.arange(2000)
    y = (ids < 100).astype(int)
    log("old", ((ids >= 15) & (ids < 130)).astype(int), y=y, ids=ids)
    log("new", (ids < 50).astype(int), (ids < 50) | (ids >= 100), y=y, ids=ids)
    for demands in ({"metric": "f1"}, {"metric": "accuracy", "margin": 0.1, "guard": "recall"}):
        assert not evaltrack.gate("new", against="old", **demands)
        assert evaltrack.gate("new", against="old", **demands, blank="skip")


def test_seeds_that_each_lack_another_row_still_share_their_test_set(tracking):
    for seed in range(3):
        log("old", guesses(1, seed), ids=IDS, repeat=seed)
        log("new", guesses(2, seed), np.arange(ROWS) != seed, ids=IDS, repeat=seed)
    found = compare("new", "old")
    assert len(by_name(found)["new"]["seeds"]) == 3 and "missing-items" in codes(found)


def stepped(name, scores, key="accuracy", **params):
    with mlflow.start_run(run_name=name) as run:
        mlflow.log_params(params)
        for step, value in enumerate(scores):
            mlflow.log_metric(key, value, step=step)
    return run.info.run_id


def test_folds_as_steps_are_compared_and_gated_but_epochs_are_not(tracking):
    a, b = [0.91, 0.93, 0.90, 0.94, 0.92], [0.85, 0.84, 0.86, 0.85, 0.83]
    (
        stepped("a", a),
        stepped("b", b),
        stepped("curve", [0.7, 0.82, 0.85, 0.84, 0.86, 0.85, 0.84]),
        stepped("net", a, epochs=5),
    )
    (pair,) = compare("a", "b", foreign=True, metric="accuracy")["pairs"]
    assert pair["p"] == pytest.approx(stats.corrected_t(a, b).p)
    flags = ("--foreign", "--metric", "accuracy")
    assert [cli("gate", x, "--against", y, *flags).status for x, y in ("ab", "ba")] == [0, 1]
    for name in ("curve", "net"):
        assert "do not look like folds" in cli("compare", name, "b", *flags).err
    assert cli("compare", "curve", "b", *flags, "--test-ratio", "1/4", "--no-log").status == 0


def test_a_run_that_cannot_be_used_is_described(tracking):
    plain, folded = stepped("plain", [0.9]), stepped("folded", [0.9, 0.8])
    pd.DataFrame({"x": [1, 2], "y": [0, 1]}).to_csv("new.csv", index=False)
    for words in (
        ["compare", plain, folded],
        ["compare", "plain", "folded"],
        ["score", "new.csv", plain],
    ):
        error = cli(*words).err
        assert (
            "the metrics 'accuracy'" in error
            and "log_predictions" in error
            and "--foreign" not in error
        )
    assert "--foreign --metric accuracy" in cli("compare").err
    assert (
        "log_predictions" in cli("compare", plain, folded, "--foreign", "--metric", "accuracy").err
    )
