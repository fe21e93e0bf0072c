"""The types of the public functions' options. docs/generate.py writes this file."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypedDict

from evaltrack._result import Result


class Arrays(TypedDict, total=False):
    id: Any
    group: Any
    time: Any
    weight: Any
    baseline_by: Any
    train_only: Any


class Split(TypedDict, total=False):
    held_out: float | str | None
    folds: Any
    validation: float | str | None
    repeats: int | None
    no_stratify: bool | None
    seed: int | None
    gap: str | float | timedelta | None
    splits_from: str | Result | None


class Read(TypedDict, total=False):
    no_header: bool | None
    header_row: int | None
    sheet: str | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy"] | None
    missing: str | float | Iterable[str | float] | None


class Scoring(TypedDict, total=False):
    ordinal: bool | None
    order: str | float | Iterable[str | float] | None
    metric: Any
    lower_is_better: bool | None
    higher_is_better: bool | None
    positive: str | float | None
    costs: Any
    decide: Any


class Verdict(TypedDict, total=False):
    alpha: float | None
    test: str | None
    rope: float | None


class Tracker(TypedDict, total=False):
    tracking_uri: str | PathLike[str] | None
    experiment: str | None


class Work(TypedDict, total=False):
    jobs: int | None
    dask: str | None


class Run(Split, Read, Scoring, Verdict, Tracker, Work, total=False):
    target: str | int | None
    feature: str | int | Iterable[str | int] | None
    drop: str | int | Iterable[str | int] | None
    text: str | int | Iterable[str | int] | None
    task: Literal["classification", "regression"] | None
    id: Any
    group: Any
    time: Any
    weight: Any
    train_only: Any
    baseline_by: Any
    by: str | int | Iterable[str | int] | None
    test_data: Any
    merge_labels: bool | None
    not_missing: str | float | Iterable[str | float] | None
    report: str | PathLike[str] | None
    export: str | None
    model: Any
    candidates: int | None
    race: bool | None
    no_race: bool | None
    calibrate: bool | None
    curve_points: int | None
    curve_step: int | None
    active_learning: bool | None
    bootstrap: int | None
    out_of_bag: int | None
    sealed: bool | None
    save: Literal["best", "all", "none"] | None
    final: Literal["refit", "ensemble"] | None
    tag: Mapping[str, object] | str | Iterable[str] | None
    resume: bool | None
    reuse: bool | None
    max_fits: int | None


class Compare(Read, Scoring, Verdict, total=False):
    against: str | Result | None
    same_rows: bool | None
    checked: str | int | None
    foreign: bool | None
    same_judge: bool | None
    group: Any
    task: Literal["classification", "regression"] | None
    blank: Literal["wrong", "skip"] | None
    test_ratio: float | str | None
    items: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    system: str | int | None
    value: str | int | None
    repeat: str | int | None
    where: Mapping[str, object] | str | Iterable[str] | None
    scores: Any
    predictions: Any
    target: Any
    drop: str | int | Iterable[str | int] | None
    id: Any
    weight: Any
    merge_labels: bool | None
    not_missing: str | float | Iterable[str | float] | None
    by: str | int | Iterable[str | int] | None
    data: Any
    tracking_uri: str | PathLike[str] | None
    report: str | PathLike[str] | None
    export: str | None
    experiment: str | Iterable[str] | None
    user: str | Iterable[str] | None
    tag: Mapping[str, object] | str | Iterable[str] | None
    datasets: bool | None
    no_log: bool | None


class Finalize(Tracker, Work, Arrays, total=False):
    data: Any
    test_data: Any
    model: Any
    metric: Any
    train_on: Literal["training", "all"] | None


class Predict(Read, Tracker, total=False):
    ordinal: bool | None
    order: str | float | Iterable[str | float] | None
    by: str | int | Iterable[str | int] | None
    not_missing: str | float | Iterable[str | float] | None
    sample: int | None
    seed: int | None
    regress: str | int | Iterable[str | int] | None
    positive: str | float | None
    link: Literal["linear", "logistic"] | None
    group: str | int | None
    allow_changes: bool | None
    shares: bool | None
    same_population: bool | None
    min_accuracy: float | None
    next: int | None
    report: str | PathLike[str] | None
    export: str | None
    output: str | PathLike[str] | None


class Review(Tracker, Arrays, total=False):
    data: Any
    test_data: Any
    output: str | PathLike[str] | None


class Score(Read, Scoring, Verdict, Tracker, total=False):
    target: str | int | None
    drop: str | int | Iterable[str | int] | None
    id: Any
    group: Any
    time: Any
    weight: Any
    train_only: Any
    by: str | int | Iterable[str | int] | None
    task: Literal["classification", "regression"] | None
    merge_labels: bool | None
    not_missing: str | float | Iterable[str | float] | None
    allow_changes: bool | None
    report: str | PathLike[str] | None
    export: str | None
    against: str | Result | None
    tag: Mapping[str, object] | str | Iterable[str] | None
    no_log: bool | None


class Gate(Scoring, Verdict, Tracker, total=False):
    against: str | Result | None
    same_rows: bool | None
    checked: str | int | None
    foreign: bool | None
    same_judge: bool | None
    group: Any
    task: Literal["classification", "regression"] | None
    blank: Literal["wrong", "skip"] | None
    test_ratio: float | str | None
    margin: float | None
    guard: str | Iterable[str] | None
    summary: str | PathLike[str] | None


class Agreement(Read, total=False):
    ordinal: bool | None
    order: str | float | Iterable[str | float] | None
    id: str | int | None
    drop: str | int | Iterable[str | int] | None
    merge_labels: bool | None
    not_missing: str | float | Iterable[str | float] | None
    target: str | int | None
    coder: str | int | Iterable[str | int] | None
    system: str | Iterable[str] | None
    margin: float | None
    report: str | PathLike[str] | None
    export: str | None
    output: str | PathLike[str] | None


class Estimate(Read, total=False):
    ordinal: bool | None
    order: str | float | Iterable[str | float] | None
    id: str | int | None
    drop: str | int | Iterable[str | int] | None
    merge_labels: bool | None
    not_missing: str | float | Iterable[str | float] | None
    by: str | int | Iterable[str | int] | None
    sample: int | None
    seed: int | None
    regress: str | int | Iterable[str | int] | None
    positive: str | float | None
    link: Literal["linear", "logistic"] | None
    group: str | int | None
    target: str | int | None
    predicted: str | int | None
    codes: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    report: str | PathLike[str] | None
    export: str | None
    output: str | PathLike[str] | None


class ExportSplits(Tracker, total=False):
    output: str | PathLike[str] | None


class Import(Read, Tracker, total=False):
    like: str | Result | None
    name: str | None
    repeat: str | None
    param: Mapping[str, object] | str | Iterable[str] | None
    tag: Mapping[str, object] | str | Iterable[str] | None


class Register(Tracker, Work, Arrays, total=False):
    data: Any
    test_data: Any
    model: Any
    metric: Any
    name: str | None
    alias: str | None
    train_on: Literal["training", "all"] | None


class ListStudies(Tracker, total=False):
    limit: int | None
