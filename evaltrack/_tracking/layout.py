"""What each kind of run holds: format 1, as docs/record.md describes it."""

import functools
import importlib.metadata
import math
import platform
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

import evaltrack
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.document import json_text
from evaltrack._data.names import fold_name
from evaltrack._digest import digest
from evaltrack._metrics.sample import Sample
from evaltrack._record import files
from evaltrack._record.assessment import Assessment
from evaltrack._record.record import DataFacts, Record
from evaltrack._report import artifacts, notes
from evaltrack._report.curves import by_size
from evaltrack._splits.table import Splits
from evaltrack._spreadsheet import csv_bytes
from evaltrack._tracking import tags
from evaltrack._tracking.writer import Content

MOST_FOLD_RUNS = 50
REPORT = "report.html"

Metrics = Iterator[tuple[str, float, int]]


def data_tags(data: DataFacts, splits: Splits) -> dict[str, str]:
    found = {
        tags.DATASET: data.name[:200],
        tags.DATA: data.fingerprint,
        tags.SPLITS: splits.fingerprint,
        tags.HELD_OUT: splits.held_out_fingerprint or "none",
    }
    if splits.ids is not None:
        columns = fold_name(data.roles.get("id", "")), fold_name(splits.target.name)
        found[tags.LINEAGE] = digest(columns)
    return found


def model_tags(name: str, config: str, baseline: bool) -> dict[str, str]:
    return {
        tags.KIND: "model",
        tags.NAME: name[:5000],
        tags.NAME_KEY: tags.name_key(name),
        tags.CONFIG: config,
        tags.BASELINE: str(baseline).lower(),
    }


def _defined(values: Mapping[str, float], prefix: str = "") -> Metrics:
    return ((prefix + key, float(x), 0) for key, x in values.items() if math.isfinite(x))


def _series(key: str, values: Any, steps: Any = None) -> Metrics:
    steps = range(len(values)) if steps is None else steps
    return ((key, float(x), int(n)) for x, n in zip(values, steps, strict=True) if math.isfinite(x))


def fold_content(
    title: str, sample: Sample, train: Mapping[str, float], curve: pd.DataFrame | None
) -> Content:
    content = Content(
        tags={tags.NOTE: notes.fold_note(title, sample)},
        metrics=[*_defined(sample.values()), *_defined(train, "train/")],
        files=artifacts.fold_figures(title, sample, curve),
    )
    if labels := sample.scoring.labels:
        content.files["confusion.csv"] = csv_bytes(
            files.confusion_table(sample.confusion(), labels)
        )
    if curve is not None:
        content.files[files.CURVE] = csv_bytes(curve)
    return content


def model_content(
    assessment: Assessment, baseline: Assessment | None, splits_file: bytes
) -> Content:
    record = assessment.record
    content = Content(
        tags={tags.NOTE: notes.model_note(assessment)},
        params=_model_params(record),
        metrics=list(_model_metrics(assessment)),
        files={
            files.SPLITS: splits_file,
            **artifacts.model_figures(assessment, baseline),
            **files.record_files(assessment),
        },
    )
    if record.held_out is not None and not record.baseline:
        content.tags[tags.LOOKED] = "true"
    return content


def failure_content(record: Record) -> Content:
    traceback = record.failure or ""
    return Content(
        tags={tags.NOTE: notes.failure_note(record.name, traceback)},
        params=_model_params(record),
        files={"traceback.txt": traceback.encode(errors="replace")},
    )


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("scikit-learn", "numpy", "pandas", "scipy", "mlflow")
    versions = {name: importlib.metadata.version(name) for name in packages}
    versions |= {"evaltrack": evaltrack.__version__, "python": platform.python_version()}
    return {f"version.{name}": version for name, version in versions.items()}


def _model_params(record: Record) -> dict[str, str]:
    params = {**record.params, "study.design": record.splits.describe(), **_versions()}
    if record.spec:
        params["model.spec"] = record.spec
    if record.tuning is not None:
        params["model.tuned"] = record.tuning.candidates["values"][record.tuning.final]
    return params


def _model_metrics(assessment: Assessment) -> Metrics:
    record, cv = assessment.record, assessment.cv
    metric, metrics = assessment.scoring.metric, assessment.scoring.metrics
    if cv is not None:
        yield from _defined({name: cv.value(each) for name, each in metrics.items()}, "cv/")
        if record.splits.design != "loo":
            yield from _series(f"by_fold/{metric.name}", cv.fold_values(metric))
    if record.train is not None:
        yield from _defined(record.train.mean().to_dict(), "train/")
    for part in ("held_out", "held_out_ensemble"):
        if (sample := getattr(assessment, part)) is not None:
            yield from _defined(sample.values(), f"{part}/")
    if assessment.bootstrap is not None:
        yield from _series(f"by_replicate/{metric.name}", assessment.bootstrap.replicates(metric))
    for curve, lines in ((record.curve, ("test", "train")), (record.active_curve, ("test",))):
        if curve is not None:
            means = by_size(curve).mean().round({"size": 0})
            for line in lines:
                name = line if curve is record.curve else "active"
                yield from _series(f"by_size/{name}/{metric.name}", means[line], means["size"])
    if record.tuning is not None:
        scores = record.tuning.candidates["score"]
        yield from _defined({metric.name: scores[record.tuning.final]}, "tuning/")
        yield from _series(f"tuning/by_candidate/{metric.name}", scores)


def comparison_content(comparison: Comparison, options: Mapping[str, Any]) -> Content:
    """For a study's run and a comparison's alike."""
    run_ids = [c.run_id for c in comparison.contestants if c.run_id]
    content = Content(
        tags={
            tags.NOTE: notes.study_note(comparison),
            tags.METRIC: comparison.metric.name,
            tags.COMPARED: ",".join(run_ids[:150]),
        },
        # `mlflow run` logs its own parameters under their plain names.
        params={f"study.{key}": str(value) for key, value in options.items()},
        files=artifacts.comparison_files(comparison),
    )
    content.files["comparison.json"] = json_text(comparison, every_metric=False).encode()
    if comparison.models and comparison.models[0].run_id:
        content.tags[tags.BEST] = comparison.models[0].run_id
    return content
