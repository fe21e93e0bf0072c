"""What a race spares, and what it costs in score: `racing.py DATA_FOLDER [SEED ...]`.

Each outer fold's full search is run once. The race is then replayed on the same trials, and both
choices are scored on that fold's test rows, which neither has seen.
"""

import dataclasses
import sys
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._runners.study import Fit, Study
from evaltrack._runners.tuning import Contest
from evaltrack._studies.prepare import prepare

TREE = "tree(max_depth=between(2, 20), min_samples_leaf=between(1, 100, log=True))"
LOGISTIC = "logistic(C=between(0.001, 100, log=True))"
CASES = [
    ("tabular/telco-churn.csv", TREE, {"target": "Churn"}),
    ("tabular/bank.csv", TREE, {"target": "y", "metric": "f1"}),
    ("tabular/titanic-train.csv", TREE, {"target": "Survived", "drop": ["Name", "Ticket"]}),
    ("arff/credit-g.arff", LOGISTIC, {"target": "class", "metric": "roc_auc"}),
    ("arff/soybean.arff", TREE, {"target": "class", "metric": "f1_macro"}),
    (
        "tabular/house-prices.csv",
        "ridge(alpha=between(0.01, 1000, log=True))",
        {"target": "SalePrice"},
    ),
    ("tabular/winequality-red.csv", TREE, {"target": "quality", "task": "regression"}),
    (
        "text/NYTimes.csv",
        "naive-bayes(alpha=between(0.001, 10, log=True))",
        {"target": "Topic.Code", "feature": ["Title"], "task": "classification"},
    ),
]


def both_ways(study: Study, fold: int) -> tuple[float, float, int]:
    """The test scores of the full search's choice and of the race's, and the race's fits."""
    fit = Fit(0, "cv", fold)
    full = Contest(study, fit)
    for number, choices in full.wanted().items():
        full.run(number, choices)
    race = Contest(dataclasses.replace(study, models=(study.models[0].racing(),)), fit)
    while wanted := race.wanted():
        race.tried.update({(n, c): full.tried[n, c] for n, own in wanted.items() for c in own})
    whole, test = full.outcome(), study.splits.folds[fold].test
    scores = [study.score(whole.on_test[each.chosen], test) for each in (whole, race.outcome())]
    return *scores, len(race.tried)


def main(folder: str, *seeds: str) -> None:
    warnings.simplefilter("ignore")
    print("| Data | Model | Metric | Full search | Race | Race − full (± its SE) | Inner fits |")
    print("|---|---|---|---|---|---|---|")
    for file, model, options in CASES:
        folds = []
        for seed in map(int, seeds or (1, 2)):
            settings = build(RunOptions, {**options, "seed": seed, "no_race": True, "held_out": 0})
            study = prepare(str(Path(folder, file)), None, model, settings, None).study
            folds += [both_ways(study, fold) for fold in range(len(study.splits.folds))]
        full, raced, fits = np.transpose(folds)
        error = np.std(raced - full, ddof=1) / np.sqrt(len(folds))
        cells = [Path(file).name, model.partition("(")[0], study.scoring.metric.name]
        cells += [f"{full.mean():.4g}", f"{raced.mean():.4g}"]
        cells += [f"{np.mean(raced - full):+.2g} ± {error:.1g}", f"{fits.mean():.0f}%"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
