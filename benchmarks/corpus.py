"""How well `predict --shares`, `--same-population` and `--min-accuracy` keep their word.

python benchmarks/corpus.py spam.csv USCongress.csv --cache FOLDER [--tuning]

Each seed draws a coded sample and fits its models, which the cache keeps. The docstrings of
estimators.py and handover.py in evaltrack/_corpus give the results on seeds that played no part in
the methods. Use --tuning while you change those.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from corpus_fits import fits, read

from evaltrack._corpus.checked import Checked
from evaltrack._corpus.handover import hand_over
from evaltrack._corpus.shares import STRAINED, Corpus, ShareEstimator, Shares
from evaltrack._data.row_keys import places_among
from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions, joined, sureness

TUNING, FINAL = range(9), range(200, 236)
SHIFTS, CORPUS_ROWS = (0.3, 1.0, 1.0), 1500  # Dirichlet concentrations of the new rows' shares
Line = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    checked: Checked  # every coded row, the cross-validated ones first
    in_folds: int
    predicted: Predictions  # this and `y_true` are of the rows that were not coded
    y_true: np.ndarray
    texts: np.ndarray
    coded_texts: np.ndarray
    rng: np.random.Generator

    def shares(self, which: np.ndarray, sample: bool = False, checked: Any = None) -> Shares:
        return self.estimator(which, sample, checked).whole

    def estimator(
        self, which: np.ndarray, sample: bool = False, checked: Any = None
    ) -> ShareEstimator:
        """Of these uncoded rows, among which a copy of a coded text is found as `predict` would."""
        texts, rows = self.texts[which], self.checked.rows
        places = places_among(np.c_[texts, texts], np.c_[self.coded_texts, self.coded_texts])
        corpus = Corpus(self.predicted[which], places, texts, self.coded_texts)
        drawn = self.checked.places if sample else None
        return ShareEstimator(rows, checked or self.checked, corpus, drawn)

    def shift(self, concentration: float, count: int = CORPUS_ROWS) -> np.ndarray:
        """Uncoded rows, drawn with replacement so that their class shares are random ones."""
        sizes = np.bincount(self.y_true)
        chances = (self.rng.dirichlet(np.full(len(sizes), concentration)) / sizes)[self.y_true]
        return self.rng.choice(len(chances), count, p=chances)

    def truth(self, which: np.ndarray) -> np.ndarray:
        return np.bincount(self.y_true[which], minlength=len(self.checked.rows.labels)) / len(which)

    @property
    def held_out(self) -> Checked:
        return replace(self.checked[np.arange(self.in_folds, len(self.checked))], growth=1.0)

    def shuffled(self) -> "Trial":
        """With a model that knows nothing."""
        own = self.checked.predicted[self.rng.permutation(len(self.checked))]
        predicted = self.predicted[self.rng.permutation(len(self.y_true))]
        return replace(self, checked=replace(self.checked, predicted=own), predicted=predicted)


def trials(file: Path, seed: int, cache: Path) -> Iterator[tuple[Line, Trial]]:
    (X, y), fitted = read(file), fits(file, seed, cache)
    coded, rest = np.concatenate([fitted["tested"], fitted["held_out"]]), fitted["rest"]
    labels, places, texts = np.unique(y), np.arange(len(coded)), pd.factorize(X.iloc[:, 0])[0]
    rows = Rows("y", tuple(map(str, labels)), labels, y[coded], places)
    for (model, form), (in_folds, held_out, predicted) in fitted["predicted"].items():
        checked = Checked(rows, joined([in_folds, held_out]), places, growth=1.25**0.8)
        rng, count = np.random.default_rng([seed, 1]), len(in_folds.y_pred)
        case = {"data": file.stem, "model": model, "form": form, "coded": len(coded), "seed": seed}
        yield case, Trial(checked, count, predicted, y[rest], texts[rest], texts[coded], rng)


def judged(shares: Shares, truth: np.ndarray, rival: np.ndarray) -> Line:
    value, low, high = shares.estimate
    covers = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    return {
        "covers": covers.mean(),
        "covers_largest": covers[truth.argmax()],
        "width": np.median(high - low),
        "error": np.abs(value - truth).mean(),
        "rival": np.abs(rival - truth).mean(),
    }


def shifted(trial: Trial) -> Iterator[Line]:
    """The rival is counting. A tuned model's scores are not used, only its classes."""
    ways = {
        "scores": trial,
        "classes only": replace(trial, checked=replace(trial.checked, same_scale=False)),
    }
    for concentration in SHIFTS:
        which = trial.shift(concentration)
        for way, each in ways.items():
            shares = each.shares(which)
            yield {"way": way} | judged(shares, trial.truth(which), shares.counted)
    for way, shares in {
        "holdout only": trial.shares(which, False, trial.held_out),
        "useless model": trial.shuffled().shares(which),
    }.items():
        yield {"way": way} | judged(shares, trial.truth(which), shares.counted)


def same_population(trial: Trial) -> Iterator[Line]:
    """The rival is the sample's own shares."""
    which = np.arange(len(trial.y_true))
    classes = replace(trial.checked, same_scale=False)
    for way, shares in {
        "scores": trial.shares(which, True),
        "classes only": trial.shares(which, True, classes),
        "holdout only": trial.shares(which, True, trial.held_out),
        "useless model": trial.shuffled().shares(which, True),
    }.items():
        line = judged(shares, trial.truth(which), shares.sample)
        yield {"way": way, "warned": shares.strain > STRAINED} | line


def min_accuracy(trial: Trial) -> Iterator[Line]:
    """`possible` is the most that could have been left to the model, knowing the answers."""
    right = trial.predicted.y_pred == trial.y_true
    running = np.cumsum(right[np.argsort(-sureness(trial.predicted))]) / np.arange(
        1, len(right) + 1
    )
    checked, uncoded = trial.checked[np.arange(trial.in_folds)], np.ones(len(right), bool)
    for target in (0.98, 0.99) if len(checked.rows.labels) == 2 else (0.8, 0.9, 0.95):
        confident = hand_over(checked, trial.predicted, uncoded, target).confident
        yield {
            "way": f"accuracy {target}",
            "holds": not confident.any() or right[confident].mean() >= target,
            "some": confident.any(),
            "left": confident.mean(),
            "possible": np.flatnonzero(np.append(True, running >= target))[-1] / len(right),
        }


def min_accuracy_shifted(trial: Trial) -> Iterator[Line]:
    """The same on rows with other class shares, for which nothing is promised."""
    checked = trial.checked[np.arange(trial.in_folds)]
    target, which = 0.95 if len(checked.rows.labels) == 2 else 0.8, trial.shift(1.0)
    confident = hand_over(
        checked, trial.predicted[which], np.ones(len(which), bool), target
    ).confident
    right = (trial.predicted.y_pred == trial.y_true)[which][confident]
    holds = right.sum() >= target * len(right)
    yield {"way": f"accuracy {target}", "holds": holds, "left": confident.mean()}


def small_parts(trial: Trial) -> Iterator[Line]:
    """Values of --by: 50 shifted rows; and a random tenth of a corpus that holds the sample."""
    which = trial.shift(1.0, 50)
    shares = trial.shares(which)
    yield {"way": "scores"} | judged(shares, trial.truth(which), shares.counted)
    checked, rows = trial.checked, trial.checked.rows
    places = np.append(checked.places, np.full(len(trial.y_true), -1))
    corpus = Corpus(joined([checked.predicted, trial.predicted]), places)
    part = np.flatnonzero(trial.rng.random(len(places)) < 0.1)
    shares = ShareEstimator(rows, checked, corpus, checked.places).part(part)
    truth = np.bincount(np.append(rows.y_true, trial.y_true)[part], minlength=len(rows.labels))
    rival = shares.counted if shares.sample is None else shares.sample
    yield {"way": "same population"} | judged(shares, truth / len(part), rival)


def hard_rows(trial: Trial) -> Iterator[Line]:
    """How often adjusted shares are refused. The model is not refitted on the rows that go."""
    hardest_first = np.argsort(sureness(trial.predicted), kind="stable")
    ways = [("all rows", hardest_first), *(("shifted", trial.shift(own)) for own in SHIFTS)]
    ways += [(f"less the hardest 1/{n}", hardest_first[len(hardest_first) // n :]) for n in (10, 4)]
    for way, which in ways:
        yield {"way": way, "refused": trial.estimator(which).lacks_hard_rows}


def near_miss(seed: int) -> Iterator[Line]:
    """The hardest case: every row is right with a chance just under the target, however sure."""
    rng, count = np.random.default_rng([seed, 2]), 2000
    places, labels = np.arange(count), np.arange(2)
    for _ in range(20):
        lead = rng.random(count)
        predicted = Predictions(np.zeros(count, int), np.c_[lead, -lead])
        rows = Rows("y", ("0", "1"), labels, (rng.random(count) > 0.899).astype(int), places)
        found = hand_over(Checked(rows, predicted, places), predicted, np.ones(count, bool), 0.9)
        yield {"holds": not found.confident.any()}


def grouped(seed: int) -> Iterator[Line]:
    """Made-up groups of 25 rows, each with a class mix, a lean and a clarity of its own."""
    rng, labels = np.random.default_rng([seed, 3]), np.arange(2)

    def draw(groups: int, share: float) -> tuple[Rows, Predictions]:
        group = np.repeat(np.arange(groups), 25)
        y = (rng.random(len(group)) < rng.beta(8 * share, 8 - 8 * share, groups)[group]).astype(int)
        clarity, lean = rng.normal([1, 0], 0.4, (groups, 2))[group].T
        margin = clarity * (2 * y - 1) + lean + rng.normal(size=len(y))
        predicted = Predictions((margin > 0).astype(int), np.c_[-margin, margin])
        return Rows("y", ("0", "1"), labels, y, np.arange(len(y)), group), predicted

    for groups in (10, 40) * 5:
        rows, predicted = draw(groups, 0.3)
        checked, line = Checked(rows, predicted, rows.numbers), {"groups": groups}
        for name, share, sample in (("adjusted", 0.7, None), ("powered", 0.3, rows.numbers)):
            new, predicted = draw(100, share)
            corpus = Corpus(predicted, np.full(len(new), -1))
            _, low, high = ShareEstimator(rows, checked, corpus, sample).whole.estimate
            line[f"{name}_covers"] = low[1] <= new.y_true.mean() <= high[1]
        confident = hand_over(checked, predicted, np.ones(len(new), bool), 0.9).confident
        right = (predicted.y_pred == new.y_true)[confident]
        yield line | {"holds": right.sum() >= 0.9 * len(right), "left": confident.mean()}


def show(title: str, lines: list[Line]) -> None:
    table = pd.DataFrame(lines).drop(columns="seed")
    first = table[table["way"] == "scores"] if "error" in table else table
    print(f"\n{title}")
    for part, by in ((table, ["way"]), (first, ["model", "form"]), (first, ["coded"])):
        groups = part.groupby(["data", *by], sort=False)
        means = groups.mean(numeric_only=True).drop(columns="coded", errors="ignore")
        if "error" in means:
            means["ratio"] = means["error"] / means["rival"]
        print(means.assign(trials=groups.size()).round(4).to_string(), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="MEASURE")
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    warnings.filterwarnings("ignore", "The least populated class")
    seeds = TUNING if options.tuning else FINAL
    measures = (shifted, same_population, small_parts, min_accuracy, min_accuracy_shifted)
    for measure in (*measures, hard_rows):
        if options.only and measure.__name__ not in options.only:
            continue
        lines = [
            case | line
            for file in options.files
            for seed in seeds
            for case, trial in trials(file, seed, options.cache)
            for line in measure(trial)
        ]
        show(f"{measure.__name__}: {measure.__doc__}", lines)
    in_groups = pd.DataFrame(line for seed in seeds for line in grouped(seed))
    print(f"grouped: {grouped.__doc__}\n{in_groups.groupby('groups').mean().round(3)}\n")
    holds = [line["holds"] for seed in seeds for line in near_miss(seed)]
    print(f"near_miss: no row was left to the model in {np.mean(holds):.3f} of {len(holds)} trials")


if __name__ == "__main__":
    main()
