"""A tuned study against scikit-learn's nested search of the same 20 candidates."""

import sys
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from measure import EVALTRACK, alternating, measure, report
from sklearn.pipeline import Pipeline

import evaltrack
from evaltrack import between, tune

HERE = Path(__file__).resolve().parent
TARGETS = {"text": 0.25, "table": 0.5}
RANGES = {
    "text": {
        "columntransformer__tfidfvectorizer__min_df": tune(1, 2),
        "linearsvc__C": between(0.01, 10, log=True),
    },
    "table": {
        "histgradientboostingclassifier__learning_rate": between(0.02, 0.3, log=True),
        "histgradientboostingclassifier__max_leaf_nodes": between(4, 32, log=True),
        "histgradientboostingclassifier__min_samples_leaf": between(5, 100, log=True),
    },
}


def plain(kind: str) -> Pipeline:
    import models

    return models.build(kind, {"text": "svm", "table": "boosting"}[kind])


def ranged(kind: str) -> Pipeline:
    return plain(kind).set_params(**RANGES[kind])


def same_candidates(kind: str) -> list[dict]:
    from evaltrack._models.ranges import Space

    settings = Space(ranged(kind).get_params(), kind).settings(20, seed=0)
    return [{key: [choice.value] for key, choice in each.items()} for each in settings]


def compare(kind: str, table: pd.DataFrame, folder: Path, rounds: int) -> None:
    data, task = folder / f"{kind}.csv", folder / f"{kind}.task"
    table.to_csv(data, index=False)
    store = {"tracking_uri": f"sqlite:///{folder}/{kind}.db"}
    lean = {"task": "classification", "curve_points": 0, "save": "none", **store}
    raced = evaltrack.run({"raced": ranged(kind)}, data=data, target="y", sealed=True, **lean)
    lines = evaltrack.splits("raced", **store).query("part == 'cv'")
    folds = [
        tuple(own["row"][own["role"] == role].to_numpy() for role in ("train", "test"))
        for _, own in lines.groupby("fold")
    ]
    joblib.dump(
        (plain(kind), same_candidates(kind), table.drop(columns="y"), table["y"], folds), task
    )
    ours = (*EVALTRACK, "run", data, "--target=y", "--task=classification", "--curve-points=0")
    ours += ("--save=none", f"--model=raced={HERE}/tuned.py:ranged(kind={kind!r})")
    ways = {
        "evaltrack": partial(measure, *ours),
        "scikit-learn": partial(measure, sys.executable, HERE / "nested_search.py", task),
    }
    seconds = [cost.seconds for cost in alternating(ways, rounds).values()]
    report(f"{kind}, tuned: against the nested search", *seconds, TARGETS[kind])

    predicted = lines.query("role == 'test'").assign(
        predicted=np.concatenate(joblib.load(f"{task}.predicted"))
    )
    evaltrack.import_predictions(predicted, like="raced", name="nested", **store)
    both = evaltrack.compare("raced", "nested", **store).to_dict()
    errors = {each["name"]: round(each["cv"]["error_rate"]["value"], 4) for each in both["models"]}
    tuning = next(each["tuning"] for each in raced.to_dict()["models"] if each["tuning"])
    fits = sum(candidate["inner_fits"] for candidate in tuning)
    print(f"Errors {errors}, verdict {both['pairs'][0]['verdict']}; {fits} of 1,000 inner fits.")


def tuned(tables: dict[str, pd.DataFrame], folder: Path, rounds: int = 3) -> None:
    for kind, table in tables.items():
        compare(kind, table, folder, rounds)
