"""Comparisons of every kind, from simulated predictions."""

import dataclasses

import numpy as np
import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Provenance
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._comparison.of_records import compare_records
from evaltrack._comparison.of_scores import compare_scores
from evaltrack._data.load import load_dataset
from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import built_in_metrics
from evaltrack._options.declare import build
from evaltrack._options.groups import VerdictOptions
from evaltrack._options.reading import DataOptions
from evaltrack._record.record import DataFacts, Origin, Record, Tuning
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits

AWKWARD = [
    "<script>alert(1)</script>",
    "$x^$",
    "[red]",
    "=1+1",
    "a/b",
    "O'Brien",
    "50%_&",
    "日本語",
    "\x1b[31m\x00bell\a",
    "a|b *c* `d` \\",
]
SKILLS = {"svm": 3.0, "forest": 2.0, "bayes": 1.5}


class Study:
    """Simulated models on shared splits. A model's skill is the strength of its signal."""

    def __init__(
        self,
        labels=("no", "yes"),
        rows=500,
        folds=5,
        held_out=0.2,
        metric=None,
        costs=None,
        **known,
    ):
        self.rng = np.random.default_rng(0)
        labels = tuple(labels)
        values = self.rng.normal(200, 50, rows)
        if labels:
            shares = 1 / np.arange(1, len(labels) + 1)
            values = self.rng.choice(len(labels), rows, p=shares / shares.sum()).astype(np.int32)
        is_held_out = np.arange(rows) >= rows * (1 - held_out)
        training = np.flatnonzero(~is_held_out)
        design = {0: "holdout", 1: "validation", len(training): "loo"}.get(folds, "k-fold")
        cuts = tuple(Fold(0, j, training[j :: max(folds, 2)]) for j in range(folds))
        known = Rows("y", labels, np.array(labels, object), values, np.arange(rows), **known)
        self.splits = Splits(DESIGNS[design], known, is_held_out, cuts)
        metric = metric or ("error_rate" if labels else "rmse")
        self.scoring = Scoring.of(
            known, built_in_metrics()[metric], 1 if len(labels) == 2 else None, costs
        )

    def predictions(self, positions, skill, scores=True):
        actual, classes = self.splits.rows.y_true[positions], len(self.splits.rows.labels)
        if not classes:
            noisy = actual + self.rng.normal(0, 50 / (skill or 1), len(actual))
            return Predictions(noisy if skill else np.full(len(actual), 200.0))
        if skill is None:
            return Predictions(np.zeros(len(actual), np.int32))
        odds = np.exp(self.rng.normal(size=(len(actual), classes)))
        odds[np.arange(len(actual)), actual] *= np.exp(skill)
        odds /= odds.sum(axis=1, keepdims=True)
        return Predictions(odds.argmax(axis=1).astype(np.int32), odds if scores else None, scores)

    def curve(self, skill):
        lines = [
            (0, fold.index, size, 0.8 * error, error / 5, error + self.rng.normal(0, 0.01))
            for fold in self.splits.folds[:10]
            for size in (20, 40, 80, 160, self.splits.train_size(fold) + fold.index % 2)
            for error in [1 / (2 + (skill or 0) * size**0.3)]
        ]
        columns = ["repeat", "fold", "size", "train", "seen", "test"]
        return pd.DataFrame(lines, columns=columns) if lines else None

    def record(self, name, skill, *, scores=True, refits=0, **changes):
        splits, held_out = self.splits, self.splits.held_out
        is_scored = len(held_out) and not changes.get("sealed")
        fields = {
            "cv": self.predictions(splits.tested, skill, scores) if splits.folds else None,
            "held_out": self.predictions(held_out, skill, scores) if is_scored else None,
            "bootstrap": tuple(self.predictions(held_out, skill, False) for _ in range(refits)),
            "train": pd.DataFrame({self.scoring.metric.name: [np.nan]}),
            "curve": self.curve(skill),
            "origin": Origin(self.rng.bytes(16).hex(), "ana", 0, "7", "5" * 32),
        }
        facts = DataFacts("bills", None, "", {}, {}, {})
        return Record(
            name=name,
            spec=name,
            config=name,
            baseline=not skill,
            splits=splits,
            scoring=self.scoring,
            data=facts,
            options={},
            **fields | changes,
        )

    def failed(self, name):
        failure = "ValueError: no <b>good</b>\nTraceback (most recent call last):"
        return self.record(name, 1, cv=None, held_out=None, curve=None, failure=failure)

    def baselines(self, **changes):
        if not self.splits.rows.labels:
            return [self.record("mean", None, **changes)]
        return [self.record("chance", 0, **changes), self.record("frequency", None, **changes)]

    def compare(self, skills=SKILLS, extra=(), against=None, **changes):
        records = [self.record(name, skill, **changes) for name, skill in skills.items()]
        records += [*extra, *self.baselines(**changes)]
        assessments = [Assessment(record) for record in records]
        reference = next((each for each in assessments if each.record.name == against), None)
        comparison = compare_records(assessments, VerdictOptions(), reference)
        provenance = Provenance(
            "bills",
            "5" * 32,
            "evaltrack run bills.csv --target y",
            experiment_id="7",
            report_file="report.html",
        )
        return dataclasses.replace(
            comparison,
            saved_models=() if changes.get("sealed") else tuple(skills)[:1],
            held_out_looks=None if changes.get("sealed") else len(skills),
            provenance=provenance,
        )


def tuning():
    candidates = {
        "values": ["C=0.1", "C=1", "C=10"],
        "score": [0.2, 0.1, np.nan],
        "times_chosen": [1, 4, 0],
        "final": [False, True, False],
    }
    return Tuning(pd.DataFrame(candidates), 1, pd.DataFrame())


def score_table(lines=10):
    noise = np.random.default_rng(0).normal(0, 0.01, (lines, 3))
    return pd.DataFrame(noise + np.array([0.8, 0.9, 0.7]), columns=["tree", "svm", "knn"])


def of_scores(table):
    return compare_scores(
        "scores.csv", table, built_in_metrics()["accuracy"], 1 / 9, VerdictOptions()
    )


def _everything():
    study = Study(costs=np.array([[0.0, 1], [50, 0]]), metric="cost")
    tuned = study.record("tuned", 3.5, refits=30, tuning=tuning(), active_curve=study.curve(6))
    return study.compare(extra=[tuned, study.failed("broken")], refits=30)


def _with(*makers, skills=SKILLS, **design):
    study = Study(**design)
    return study.compare(skills, extra=[make(study) for make in makers])


def _identical():
    study = Study()
    twin = study.record("twin", 30)
    return study.compare({}, extra=[twin, dataclasses.replace(twin, name="copy")])


def _finalized():
    """The second-best model was chosen, and the others are still sealed."""
    study = Study()
    comparison = study.compare({"svm": 3}, extra=[study.record("tuned", 2)], sealed=True)
    return dataclasses.replace(comparison, finalized="tuned", saved_models=("tuned",))


def _unanswered():
    """Answers that were made elsewhere, of which some are missing."""
    study = Study(("a", "b", "c"), folds=0, held_out=1)
    first = study.record("prompt-1", 3, scores=False, train=None)
    first.held_out.y_pred[:20] = -1
    return study.compare({"prompt-2": 1}, extra=[first], scores=False, train=None)


CASES = {
    "finalized": _finalized,
    "predictions": _unanswered,
    "binary": lambda: Study().compare(),
    "close": lambda: Study().compare({"svm": 2.0, "forest": 1.95, "bayes": 1.0}),
    "classes": lambda: Study([f"topic number {n}" for n in range(20)], 2000).compare(),
    "regression": lambda: Study(()).compare(),
    "everything": _everything,
    "awkward": lambda: Study(AWKWARD).compare({n: 4 - i / 4 for i, n in enumerate(AWKWARD)}),
    "one model": lambda: Study().compare({"svm": 2}),
    "useless": lambda: Study().compare({"noise": 0.01}),
    "baselines only": lambda: Study().compare({}),
    "all failed": lambda: _with(lambda s: s.failed("broken"), skills={}),
    "sealed": lambda: Study().compare(sealed=True),
    "against": lambda: Study().compare(against="bayes"),
    "against a baseline": lambda: Study().compare(against="chance"),
    "undefined": lambda: Study(metric="roc_auc").compare(scores=False),
    "holdout": lambda: Study(folds=0).compare(),
    "validation": lambda: Study(folds=1).compare(),
    "leave-one-out": lambda: Study(rows=60, folds=60, held_out=0, metric="f1").compare(),
    "imported": lambda: _with(
        lambda s: s.record("bert", 9, cv=None, curve=None, train=None), skills={"svm": 1}
    ),
    "identical": _identical,
    "scores": lambda: of_scores(score_table()),
    "constant scores": lambda: of_scores(pd.DataFrame({"a": [0.9] * 5, "b": [0.8] * 5})),
    "data sets": lambda: compare_datasets(
        score_table(12), built_in_metrics()["accuracy"], VerdictOptions()
    ),
}


def coded_study(folder, name="coded.csv", labels=("a", "b", "c")):
    """A comparison of simulated models on a real file, whose second row has no code."""
    study = Study(labels, rows=200, ids=np.array([f"k{n}" for n in range(200)], object))
    rows = study.splits.rows
    texts = [f"=confidential minutes of meeting {n} of the board" for n in range(200)]
    data = pd.DataFrame({"key": rows.ids, "text": texts, "y": rows.shown(rows.y_true)})
    data = pd.concat([data[:1], pd.DataFrame({"key": ["none"], "text": ["not coded"]}), data[1:]])
    data.to_csv(folder / name, index=False)
    options = {"target": "y", "id": "key", "text": ["text"]}
    dataset = load_dataset(folder / name, None, build(DataOptions, options))
    study.splits = dataclasses.replace(study.splits, rows=dataset.rows)
    facts = DataFacts.of(dataset, str(folder / name))
    records = [
        dataclasses.replace(study.record(model, skill, curve=None), data=facts, options=options)
        for model, skill in (("svm", 1.5), ("tree", 0.5))
    ]
    comparison = compare_records(list(map(Assessment, records)), VerdictOptions())
    return comparison, data.reset_index(drop=True)
