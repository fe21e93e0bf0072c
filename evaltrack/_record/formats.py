"""A record as the files of a model run, and back. Only this module knows their keys."""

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
    return kind | {"tally": dataclasses.asdict(record.tally)}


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
            tally=items and Tally(**items["tally"]),
            check=check,
            sealed=facts["sealed"],
            origin=origin,
            drift=tuple(Shift(**each) for each in facts["drift"]),
        )
