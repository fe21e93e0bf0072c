"""A record as the files of a model run, and back. Only this module knows their keys.

- `predictions.parquet`: `row` (in the data as read, from 0, without its empty rows), `part`,
  `repeat`, `fold`, `actual`, `predicted`, and `score:<label>` where there are scores. Labels are
  exact text, and an answer that is no class is null. A class that a model never saw has the
  probability 0, or the margin −1,000,000.
- `splits.parquet`: `row`, `part`, `repeat`, `fold`, `role`. The `held_out` part lists every row,
  with its `target` and, where it has them, its `group` code, `time` rank, `ready` (with a gap, the
  first rank at which its label is known), `weight`, `id`, `key`, `key_in_any_order`, `blank` (it
  has no feature), `selection` (0 to 4: given, sampled, chosen, marked, screened) and `revised` (its
  label after a review; `target` is the earlier one). For each `--by` column, `segment:COL` is a
  position in that column's list of names, which the file's metadata has as JSON under
  `evaltrack.segments`. A fold with no `train` lines trains on all other rows outside the held-out
  set and the gap before it.
- `record.json`: The task, the labels in order, the positive label, the costs, the options, the
  column hashes, whether scores are probabilities or margins, the warnings, and the exact numbers
  behind the CSV files. See also Formats.
- `folds.csv`: Each fold's sizes and metrics.
- `fold_confusions.csv`: `repeat`, `fold`, `actual`, `predicted`, `count`.
- `confusion.csv`, `classes.csv`: The pooled matrix, with rows actual; each class's precision,
  recall and F.
- `learning_curve.csv`, `active_learning_curve.csv`: `repeat`, `fold`, `size`, `train`, `seen`,
  `test`.
- `tuning.csv`, `tuning_folds.csv`: Each candidate overall, and in each fold.

The saved model is an MLflow logged model, which `runs:/ID/model` loads. In a run of format 1 it is
the folder `model/`. The CSV files are for people: a label that a spreadsheet would run as a formula
has a leading `'`.

A prediction's `part` says what made it:

- `cv`: each fold's model, for its test rows.
- `held_out` and `held_out_ensemble`: the refit, and the vote of the fold models, for the held-out
  rows.
- `bootstrap`: each bootstrap refit, numbered in `fold`, for the held-out rows.
- `out_of_bag`: the same refits, for the training rows that their draws left out. It is there with
  `--out-of-bag`, or while sealed.
- `seed`: each seed of a system with items, numbered in `fold`.
- `training`: the refit, for its own training rows, with `--out-of-bag`.

Items are held-out rows with an `id`. Their score is `predicted`, and `actual` is 0.

**More keys of `record.json`.** An older run may lack any of these:

- `supplied_metric`: your own metric's source, fingerprint and direction, but not its code.
- `native_labels`: the labels as the data has them, so that numbers stay numbers.
- `has_times`: whether `splits.parquet` has `time`.
- `segments`: the `--by` columns.
- `empty_rows` and `drift`: the places of the file's empty rows; and on a run of `score`, its
  shifts.
- `row_history` and `splits.carried`: the count of each kind of row, and whether the held-out set is
  an earlier version's.
- `footprint`: its times and size.
- `seed`, `seeds` and `items`: an import's seed; a system's seeds; and of items, the kind of score
  and the counts.
- `order`: the scale of ordered classes.
- `check`: how `--checked` corrected the items' scores, which then mean nothing singly.
- `calibrated`: whether the study had `--calibrate`.
- `thresholds`: with `--decide tuned`, the `final` one and those of the `folds`.
- `tuning.searched`: for a model with ranges, each argument's value in each candidate.

Its `decide` is `null`, `min-cost`, `tuned` or a number.

**What each format added.**

- Format 6: ordered classes, and a judge's scores that people's have corrected.
- Format 5: scores of items, seeds, and logged predictions.
- Format 4: rows that only train, labels that changed after a review, and handouts.
- Format 3: a gap in time.
- Format 2: row weights; your own metric or a scorer; `--decide` with a number or `tuned`;
  `--calibrate`; `--positive` among more than two classes; `score` and `compare --predictions`.
"""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.profile import Shift
from evaltrack._digest import digest
from evaltrack._metrics.items import Check, ItemScore, item_score
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._metrics.table import built_in_metrics
from evaltrack._record import legacy, parquet
from evaltrack._record.record import (
    DataFacts,
    Footprint,
    Origin,
    Record,
    Searched,
    Tally,
    Thresholds,
    Tuning,
)
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.table import Splits
from evaltrack._warnings import Notice

FORMAT = 6  # the one that is written; all earlier ones are read
FACTS = "record.json"
SPLITS = "splits.parquet"
PREDICTIONS = "predictions.parquet"
_DATA_KEYS = ("name", "source", "fingerprint", "column_hashes", "kinds", "roles")


def record_files(record: Record) -> dict[str, bytes]:
    """Everything but the splits, which a study's models share."""
    facts = json.dumps(_facts(record), indent=1, ensure_ascii=False, allow_nan=False)
    return {FACTS: facts.encode(), PREDICTIONS: parquet.write_predictions(record)}


def _plain(table: pd.DataFrame | None) -> dict[str, list[Any]] | None:
    """A table as JSON holds it, to the last digit."""
    if table is None:
        return None
    cells = table.astype(object).where(table.notna(), None)
    return {str(name): column.tolist() for name, column in cells.items()}


def _table(columns: dict[str, list[Any]] | None) -> pd.DataFrame | None:
    if columns is None:
        return None
    return pd.DataFrame(
        {name: [np.nan if x is None else x for x in cells] for name, cells in columns.items()}
    )


def _facts(record: Record) -> dict[str, Any]:
    splits, scoring, tuning = record.splits, record.scoring, record.tuning
    predicted = (
        record.cv or record.held_out or next((each.predicted for each in record.left_out), None)
    )
    score_kind = None
    if predicted is not None and predicted.y_score is not None:
        score_kind = "probabilities" if predicted.probabilities else "margins"
    return {
        "format": FORMAT,
        "name": record.name,
        "spec": record.spec,
        "config": record.config,
        "baseline": record.baseline,
        "params": record.params,
        "task": splits.rows.task,
        "target": splits.rows.target,
        "labels": splits.rows.labels,
        "positive": None if scoring.positive is None else splits.rows.labels[scoring.positive],
        "metric": scoring.metric.name,
        "supplied_metric": _supplied(scoring.metric),
        "native_labels": splits.rows.native_labels.tolist(),
        "has_times": splits.rows.times is not None,
        "segments": [each.by for each in splits.rows.segments],
        "empty_rows": splits.rows.empty_rows,
        "row_history": splits.rows.history,
        "drift": [each.document() for each in record.drift],
        "costs": None if scoring.costs is None else scoring.costs.tolist(),
        "order": scoring.order,
        "decide": scoring.decision.option,
        "calibrated": scoring.calibrated,
        "thresholds": record.thresholds and dataclasses.asdict(record.thresholds),
        "footprint": dataclasses.asdict(record.footprint),
        "seed": record.seed,
        "seeds": record.seeds,
        "items": _items(record),
        "check": record.check and dataclasses.asdict(record.check),
        "scores": score_kind,
        "sealed": record.sealed,
        "splits": {
            "design": splits.design.name,
            "stratified": splits.stratified,
            "test_file": splits.test_file,
            "carried": splits.carried,
        },
        "options": record.options,
        "data": dict(zip(_DATA_KEYS, dataclasses.astuple(record.data), strict=True)),
        "warnings": [{"code": notice.code, "message": notice.message} for notice in record.notices],
        "train": _plain(record.train),
        "curve": _plain(record.curve),
        "active_curve": _plain(record.active_curve),
        "tuning": tuning
        and {
            "final": tuning.final,
            "candidates": _plain(tuning.candidates),
            "choices": _plain(tuning.choices),
            "searched": [dataclasses.asdict(each) for each in tuning.searched],
        },
    }


def _supplied(metric: Metric) -> dict[str, Any] | None:
    if not isinstance(metric, SuppliedMetric):
        return None
    known = {"source": metric.source, "definition": metric.definition}
    return known | {"higher_is_better": metric.higher_is_better, "sided": metric.about_positive}


def _items(record: Record) -> dict[str, Any] | None:
    metric = record.scoring.metric
    if not (record.tally and isinstance(metric, ItemScore)):
        return None
    kind = {"higher_is_better": metric.higher_is_better, "is_pass_fail": metric.is_pass_fail}
    tally = dataclasses.asdict(record.tally)
    return kind | {"absent": tally.pop("absent"), "tally": tally}  # 0.9.0 takes no more in `tally`


def _metric(name: str, supplied: dict[str, Any] | None) -> Metric:
    if supplied is None:
        return built_in_metrics()[name]
    return SuppliedMetric(
        *(name, name, supplied["higher_is_better"]),
        about_positive=supplied["sided"],
        source=supplied["source"],
        definition=supplied["definition"],
    )


def _tuning(facts: dict[str, Any]) -> Tuning:
    searched = tuple(Searched(**each) for each in facts["searched"])
    return Tuning(_table(facts["candidates"]), facts["final"], _table(facts["choices"]), searched)


class Decoder:
    """Reads one run's files, each only when it is needed. `fetch` finds a file by its name."""

    def __init__(self, fetch: Callable[[str], Path]) -> None:
        self._fetch = fetch
        facts = json.loads(fetch(FACTS).read_bytes())
        if facts["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"they are in format {facts['format']}, from a newer evaltrack")
        self._facts = facts = legacy.upgraded_facts(facts)
        self.labels: tuple[str, ...] = tuple(facts["labels"])
        self.options: dict[str, Any] = facts["options"]
        self.data = DataFacts(*(facts["data"][key] for key in _DATA_KEYS))

    @property
    def rows_key(self) -> str:
        """Runs that share it, and their splits' fingerprint, have the same file of splits."""
        keys = ("native_labels", "has_times", "segments", "empty_rows", "format", "row_history")
        added = [self._facts[key] for key in keys]
        # An earlier release that finalizes a run drops `segments` here, but keeps the options.
        return digest(self.data.fingerprint, self.data.roles, added, self.options.get("by"))

    def splits(self) -> Splits:
        how = self._facts["splits"]
        written = self._facts["native_labels"]
        native = np.array(written, object if written and isinstance(written[0], str) else None)
        rows, is_held_out, folds = parquet.read_splits(
            self._fetch(SPLITS), self._facts["target"], self.labels, native
        )
        rows = dataclasses.replace(
            rows, empty_rows=tuple(self._facts["empty_rows"]), are_items=bool(self._facts["items"])
        )
        flags = how["stratified"], how["test_file"], how["carried"]
        return Splits(DESIGNS[how["design"]], rows, is_held_out, folds, *flags)

    def record(self, splits: Splits, origin: Origin) -> Record:
        facts, tuning = self._facts, self._facts["tuning"]
        are_probabilities = facts["scores"] == "probabilities"
        parts = parquet.read_predictions(self._fetch(PREDICTIONS), splits, are_probabilities)
        once = {name: each[0].predicted for name, each in parts.items()}
        if seeds := [each.predicted for each in parts.get("seed", ())]:
            once["held_out"] = Predictions.over(seeds)
        check = facts["check"] and Check(**facts["check"])
        metric: Metric
        if items := facts["items"]:
            kind = items["higher_is_better"], items["is_pass_fail"]
            scores = [own.y_pred for own in seeds or [once["held_out"]]]
            metric = item_score(facts["metric"], *kind, scores, [check] if check else [])
        else:
            metric = _metric(facts["metric"], facts["supplied_metric"])
        scoring = Scoring.of(
            splits.rows,
            metric,
            None if facts["positive"] is None else self.labels.index(facts["positive"]),
            None if facts["costs"] is None else np.array(facts["costs"], float),
            facts["decide"],
            facts["calibrated"],
            tuple(facts["order"]),
        )
        return Record(
            name=facts["name"],
            spec=facts["spec"],
            config=facts["config"],
            baseline=facts["baseline"],
            splits=splits,
            scoring=scoring,
            data=self.data,
            options=self.options,
            params=facts["params"],
            notices=tuple(Notice(each["code"], each["message"]) for each in facts["warnings"]),
            cv=once.get("cv"),
            held_out=once.get("held_out"),
            held_out_ensemble=once.get("held_out_ensemble"),
            bootstrap=tuple(each.predicted for each in parts.get("bootstrap", ())),
            left_out=tuple(parts.get("out_of_bag", ())),
            on_training=once.get("training"),
            train=_table(facts["train"]),
            curve=_table(facts["curve"]),
            active_curve=_table(facts["active_curve"]),
            tuning=tuning and _tuning(tuning),
            thresholds=facts["thresholds"] and Thresholds(**facts["thresholds"]),
            footprint=Footprint(**facts["footprint"] or {}),
            seed=facts["seed"],
            seeds=tuple(facts["seeds"]),
            tally=items and Tally(**items["tally"], absent=items.get("absent", 0)),
            check=check,
            sealed=facts["sealed"],
            origin=origin,
            drift=tuple(Shift(**each) for each in facts["drift"]),
        )
