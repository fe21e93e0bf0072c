"""How well `review` finds labels that were swapped at random, beside cleanlab.

    pip install cleanlab
    python benchmarks/review.py USCongress.csv NYTimes.csv spam.csv --cache FOLDER

The rule was chosen on seeds below 10.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score
from studies import read, study

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.doubts import DOUBTFUL, find_doubts

SWAPPED = 0.1
METHODS = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
COLUMNS = {
    "USCongress.csv": ("major", "text"),
    "NYTimes.csv": ("Topic.Code", "Title"),
    "spam.csv": ("v1", "v2"),
}


def noisy_study(file: Path, seed: int, cache: Path) -> tuple[list, np.ndarray]:
    """The default models' records, and whether each row of the file has a swapped label."""
    target, text = COLUMNS[file.name]
    table, rng = read(file)[[text, target]], np.random.default_rng(seed)
    codes, labels = pd.factorize(table[target])
    swapped = rng.permutation(len(table)) < SWAPPED * len(table)
    codes = (codes + swapped * rng.integers(1, len(labels), len(table))) % len(labels)
    table[target] = np.asarray(labels)[codes]
    options = {"target": target, "task": "classification", "curve_points": 0, "seed": seed}
    return study(cache / f"{file.stem}-{seed}.pickle", table, **options), swapped


def measure(file: Path, seed: int, cache: Path) -> dict:
    records, swapped = noisy_study(file, seed, cache)
    splits = records[0].splits
    found = find_doubts(splits, [record.cv for record in records])
    is_swapped = swapped[splits.rows.numbers[found.positions]]
    rows = splits.tested_rows
    theirs = {  # by its best method, chosen with hindsight
        record: max(
            average_precision_score(
                swapped[rows.numbers],
                -get_label_quality_scores(rows.y_true, record.cv.y_score, method=method),
            )
            for method in METHODS
        )
        for record in records
        if record.cv.probabilities
    }
    best = min(theirs, key=lambda record: Assessment(record).cv.value(record.scoring.metric))
    return {
        "data": file.name,
        "seed": seed,
        "review": average_precision_score(is_swapped, found.doubt),
        "cleanlab": theirs[best],
        "its model": best.name,
        "on any model": max(theirs.values()),
        "swapped": is_swapped.sum(),
        "doubtful": found.doubtful,
        "of those swapped": is_swapped[found.doubt > DOUBTFUL].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 105))
    given = parser.parse_args()
    table = pd.DataFrame(
        [measure(f, seed, given.cache) for f in given.files for seed in given.seeds]
    )
    print(table.round(4).to_string(index=False))
    table["ahead"] = table["review"] >= table["cleanlab"]
    means = table.drop(columns="seed").groupby("data", sort=False).mean(numeric_only=True)
    means.loc["mean"] = means.mean()
    print(means.round(4).to_string())


if __name__ == "__main__":
    main()
