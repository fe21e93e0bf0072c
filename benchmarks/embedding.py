"""Does `embedding` beat the word counts? python benchmarks/embedding.py NYTimes.csv USCongress.csv

Each file is shuffled and cut into samples of 1,000 rows. The preset's settings were chosen on the
first, so only the next two are measured. Each study has the default splits, metric and test.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import EVALTRACK, measure

ROWS = 1000
COLUMNS = [("Title", "Topic.Code"), ("text", "major")]  # each file's text and target
WORD_COUNTS = ["linear-svm", "logistic", "naive-bayes", "ridge"]


def study(sample: pd.DataFrame, spec: str) -> dict:
    text, target = sample.columns
    models = [f"--model={model}" for model in (*WORD_COUNTS, f"embedding={spec}")]
    with tempfile.TemporaryDirectory() as folder:
        sample.to_csv(file := Path(folder, "sample.csv"), index=False)
        options = ["--target", target, "--text", text, "--task", "classification", "--json"]
        options += ["--curve-points", "0", "--save", "none", "--jobs", "1"]
        return json.loads(measure(*EVALTRACK, "run", file, *models, *options).output)


def row(document: dict) -> str:
    models = {model["name"]: model for model in document["models"]}
    errors = {name: models[name]["cv"]["error_rate"]["value"] for name in models}
    rival = min(WORD_COUNTS, key=errors.__getitem__)
    pair = next(p for p in document["pairs"] if {p["a"], p["b"]} == {"embedding", rival})
    verdicts = {f"{side}_better": f"{pair[side]} is better" for side in "ab"}
    return (
        f"{rival} {errors[rival]:.3f} | {errors['embedding']:.3f} "
        f"| {verdicts.get(pair['verdict'], pair['verdict'])}, Holm's p = {pair['p_holm']:.1g}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, type=Path)
    parser.add_argument("--spec", default="embedding")
    given = parser.parse_args()
    print("| File | Sample | Best word counts | `embedding` | Verdict |\n" + "|---" * 5 + "|")
    for file, columns in zip(given.files, COLUMNS, strict=True):
        table = pd.read_csv(file)[list(columns)]
        order = np.random.default_rng(0).permutation(len(table))
        for number in (1, 2):
            sample = table.iloc[order[number * ROWS : (number + 1) * ROWS]]
            print(f"| {file.name} | {number + 1} | {row(study(sample, given.spec))} |", flush=True)


if __name__ == "__main__":
    main()
