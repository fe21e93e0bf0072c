"""Whether the numbers of a coding study hold, whatever its researcher did on the way.

python benchmarks/coding_study.py sentences_ml.csv USCongress.csv NYTimes.csv spam.csv [--tuning]

Each seed plays a random sequence of commands through the public functions, in a store of its own,
with the labels held back. The docstring of evaltrack/_history gives the results on seeds that
played no part in the methods. Use --tuning while you change those.
"""

import argparse
import contextlib
import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import evaltrack

TUNING, FINAL = range(12), range(500, 530)
STEPS, SLIPS, FRESH, RARE = 3, 0.05, 0.2, 0.02
# The text, the label, the column whose groups are compared, and the accuracy to ask for.
DATA = {
    "sentences_ml": ("headline", "value", lambda table: table["medtype"], 0.55),
    "USCongress": ("text", "major", lambda table: table["h_or_sen"], 0.8),
    "NYTimes": ("Title", "Topic.Code", lambda table: "y" + table["Date"].str[-2:], 0.6),
    "spam": ("v2", "v1", lambda table: table["v2"].str.len().gt(100).map(str), 0.93),
}
Line = dict[str, Any]


class Researcher:
    """`code` is what the coders would write, with their slips. `right` is the published label."""

    def __init__(self, file: Path, seed: int) -> None:
        text, label, groups, self.accuracy = DATA[file.stem]
        self.rng = rng = np.random.default_rng([seed, len(file.stem)])
        read = pd.read_csv(file, encoding="latin-1").dropna(subset=[text, label])
        table = pd.DataFrame({"text": read[text], "part": groups(read), "right": read[label]})
        table = (
            table.sample(frac=1, random_state=rng).reset_index(drop=True).reset_index(names="id")
        )
        slip = rng.choice(table["right"], len(table))
        table["code"] = table["right"].mask(rng.random(len(table)) < SLIPS, slip)
        self.fresh, self.corpus = table[: int(FRESH * len(table))], table[int(FRESH * len(table)) :]
        self.coded = self.corpus.sample(rng.choice([500, 900]), random_state=rng)
        self.id, self.model = rng.choice([None, "id"]), str(rng.choice(["linear-svm", "logistic"]))

    def run(self, **options: Any) -> None:
        data = self.coded[["text", "code", *filter(None, [self.id])]]
        options = {"folds": 5, "curve_points": 0, "jobs": 1, "text": "text"} | options
        self.study = evaltrack.run(
            self.model, data, target="code", task="classification", id=self.id, **options
        )

    def predict(self, **options: Any) -> pd.DataFrame:
        return evaltrack.predict(self.study, self.corpus[["id", "text", "part"]], **options)

    def add(self, sheet: pd.DataFrame) -> None:
        self.coded = pd.concat([self.coded, self.corpus.loc[sheet.index]])
        if self.rng.random() < 0.5:
            self.coded = self.coded.sample(frac=1, random_state=self.rng)

    def step(self, name: str) -> None:
        count = int(self.rng.choice([200, 500]))
        if name in ("next", "sample"):
            self.add(self.predict(**{name: count}))
        elif name == "remaining":
            sheet = self.predict(min_accuracy=self.accuracy)
            left = sheet[~sheet["confident"] & ~sheet.index.isin(self.coded.index)]
            self.add(left.head(count))
        else:
            data = self.coded[["text", "code", *filter(None, [self.id])]]
            top = evaltrack.review(self.study, data).head(100)
            codes = top["suggested"] if name == "blind review" else self.coded["right"][top.index]
            self.coded = self.coded.copy()
            self.coded.loc[top.index, "code"] = codes

    @property
    def true_error(self) -> float:
        answers = evaltrack.predict(self.study, self.fresh[["text"]])["predicted"]
        return float(np.mean(answers != self.fresh["code"]))

    def published(self) -> Iterator[Line]:
        (model,) = (each for each in self.study.to_dict()["models"] if not each["baseline"])
        score = model["held_out"]["error_rate"]
        yield {"what": "score", "holds": score["low"] <= self.true_error <= score["high"]}
        for way, is_random in (("adjusted", False), ("same population", True)):
            with contextlib.suppress(evaltrack.InputError):  # the model is too weak for the first
                facts = self.predict(shares=True, by="part", same_population=is_random).attrs
                yield from self._judged(facts["shares"], self.corpus, way, None)
                for part in facts["segments"]:
                    rows = self.corpus[self.corpus["part"] == part["value"]]
                    yield from self._judged(part["shares"], rows, way, "shares by group")
        sheet = self.predict(min_accuracy=self.accuracy)
        if (confident := sheet["confident"]).any():
            is_right = (sheet["predicted"] == self.corpus["code"])[confident]
            yield {"what": "min-accuracy", "holds": is_right.mean() >= self.accuracy}

    def _judged(self, shares: Line, rows: pd.DataFrame, way: str, what: Any) -> Iterator[Line]:
        truths = rows["code"].astype(str).value_counts(normalize=True)
        for label, share in shares.items():
            truth = truths.get(label, 0)
            holds = share["low"] - 1e-9 <= truth <= share["high"] + 1e-9
            line = {"way": way, "holds": holds, "width": share["high"] - share["low"]}
            yield line | {"what": what or "shares"}
            if what is None and truth < RARE:
                yield line | {"what": "rare shares"}


def sequence(researcher: Researcher) -> Iterator[Line]:
    names = ["next", "sample", "remaining", "right review", "blind review"]
    for name in ["nothing", *researcher.rng.choice(names, STEPS, p=[0.3, 0.2, 0.1, 0.15, 0.25])]:
        if name != "nothing":
            researcher.step(name)
        researcher.run()
        yield from ({"after": name, "way": ""} | line for line in researcher.published())


def worth_of_next(researcher: Researcher) -> Iterator[Line]:
    """Nothing is held out, so that both kinds of row train alike."""
    quick, first, errors = {"held_out": 0, "folds": 2}, researcher.coded, {}
    researcher.run(**quick)
    errors["before"] = researcher.true_error
    for name, sheet in [(each, researcher.predict(**{each: 500})) for each in ("sample", "next")]:
        researcher.coded = first
        researcher.add(sheet)
        researcher.run(**quick)
        errors[name] = researcher.true_error
    yield errors | {"gain": errors["sample"] - errors["next"]}


def trial(play: Any, file: Path, seed: int) -> list[Line]:
    researcher = Researcher(file, seed)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        return [{"data": file.stem, "seed": seed} | line for line in play(researcher)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    cases = [
        (file, seed) for seed in (TUNING if options.tuning else FINAL) for file in options.files
    ]

    def played(play: Any) -> pd.DataFrame:
        trials = Parallel(-1)(delayed(trial)(play, *case) for case in cases)
        return pd.DataFrame(line for lines in trials for line in lines)

    lines = played(sequence)
    print(lines.groupby(["what", "way"])["holds"].agg(["mean", "size"]).round(3), end="\n\n")
    for values, by in (("holds", "data"), ("holds", "after"), ("width", "data")):
        how = "mean" if values == "holds" else "median"
        print(lines.pivot_table(values, ["what", "way"], by, how).round(3), end="\n\n")
    gains = played(worth_of_next).drop(columns="seed").groupby("data")
    print(gains.mean().assign(standard_error=gains["gain"].sem()).round(4), flush=True)


if __name__ == "__main__":
    main()
