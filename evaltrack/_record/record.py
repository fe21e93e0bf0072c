"""Everything that is kept about one model on one set of splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.profile import Shift
from evaltrack._metrics.items import Check
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._options.recorded import named_source
from evaltrack._splits.table import Splits
from evaltrack._warnings import Notice

INNER_FITS = "inner_fits"
TIMED_ROWS = 1000
_SEED_KEYS = ("repeat", "seed", "random_state", "random_seed")


@dataclass(frozen=True)
class DataFacts:
    """What is known of the data without having it."""

    name: str
    source: str | None  # None where it was given in memory
    fingerprint: str
    column_hashes: dict[str, str]
    kinds: dict[str, Kind]
    roles: dict[str, str]

    @classmethod
    def of(cls, dataset: Dataset, source: str | None) -> "DataFacts":
        return cls(
            dataset.name,
            source,
            dataset.fingerprint,
            dataset.column_hashes,
            dataset.kinds,
            dataset.roles,
        )

    def differing_columns(self, theirs: dict[str, str]) -> list[str]:
        """Those that have another hash in `theirs`, or that only one side has."""
        ours = self.column_hashes
        return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))


@dataclass(frozen=True)
class Origin:
    """The run that holds a record."""

    run_id: str
    user: str
    started: int  # milliseconds since 1970
    experiment_id: str
    study_id: str | None


@dataclass(frozen=True)
class Searched:
    """A tuned argument of a model that has ranges."""

    name: str
    values: list[float | str | None]  # for each candidate: drawn, the text of a listed one, or none
    log: bool


@dataclass(frozen=True)
class Tuning:
    """The outcome of a model's search.

    `candidates` has a line for each: `values` as text, `score`, `times_chosen`, `final`.
    """

    candidates: pd.DataFrame
    final: int
    choices: pd.DataFrame  # `repeat`, `fold`, `values`, `inner_score`, `score`, `chosen`
    searched: tuple[Searched, ...] = ()  # none for a plain grid

    def choice_of(self, fold: int) -> int:
        """The candidate that the fold at this position chose."""
        chosen = self.choices["chosen"].to_numpy(bool).reshape(-1, len(self.candidates))
        return int(chosen[fold].argmax())

    @property
    def raced(self) -> bool:
        """Then `score` is from the inner folds, and `inner_fits` counts those that each ran."""
        return INNER_FITS in self.candidates


@dataclass(frozen=True)
class Thresholds:
    """The thresholds that --decide tuned chose. None where a fit had too few rows."""

    final: float | None
    folds: list[float | None]


@dataclass(frozen=True)
class Footprint:
    """What a model takes to fit, to ask and to keep, features included. None where not known."""

    fit_seconds: float | None = None  # the mean over the folds, for values that are already tuned
    predict_seconds: float | None = None  # for TIMED_ROWS rows
    saved_bytes: int | None = None  # of the fitted model, as it would be saved


@dataclass(frozen=True)
class Tally:
    """How a system's scored items came to be those that are compared."""

    answers: int  # scores that went into them, repeats included
    missing: int = 0  # items that another system has a score for, and this one has not
    failed: int = 0  # of those, and of its repeats, the ones on which the scorer failed


@dataclass(frozen=True, eq=False)
class Traces:
    """For each item, MLflow's trace of a system's answer. They are read, and never stored."""

    ids: np.ndarray  # empty text where it has none
    questions: np.ndarray  # the user's own text
    page: str  # with an id after it, the trace's address


class LeftOut(NamedTuple):
    """What a refit on resampled training rows said of those that its draw left out."""

    rows: np.ndarray
    predicted: Predictions


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    """All that is kept about one model on one set of splits."""

    name: str
    spec: str | None = None  # None for a Python object, and for imported predictions
    config: str
    baseline: bool = False
    splits: Splits
    scoring: Scoring
    data: DataFacts
    options: dict[str, Any]  # those of the study that differ from the defaults
    params: dict[str, str] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    cv: Predictions | None = None  # follows `splits.tested`
    held_out: Predictions | None = None  # these three follow `splits.held_out`
    held_out_ensemble: Predictions | None = None
    bootstrap: tuple[Predictions, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    on_training: Predictions | None = None  # of the final fit; follows `splits.training`
    train: pd.DataFrame | None = None  # each metric on the fitted rows, a line for each fold
    curve: pd.DataFrame | None = None  # `repeat`, `fold`, `size`, `train`, `seen`, `test`
    active_curve: pd.DataFrame | None = None  # the same, where the model chose the rows
    tuning: Tuning | None = None
    thresholds: Thresholds | None = None
    footprint: Footprint = Footprint()
    sealed: bool = False
    failure: str | None = None  # the traceback, if the model failed
    private_failure: str | None = None  # the error's message, which is never stored
    origin: Origin | None = None
    drift: tuple[Shift, ...] = ()  # of the rows that `score` was given, from those of its study
    seed: str | None = None  # records of one name that differ in it are one model's trainings
    seeds: tuple[str, ...] = ()  # of such a model, whose predictions then have `seeds`
    tally: Tally | None = None  # of items, and of logged predictions
    check: Check | None = None  # then its scores are corrected ones, and mean nothing singly
    traces: Traces | None = None

    @property
    def state(self) -> str:
        return "sealed" if self.sealed else "scored"

    @property
    def started(self) -> int:
        """When its run began; 0 if it has none."""
        return self.origin.started if self.origin else 0

    @property
    def inputs(self) -> list[str | None]:
        """The files that its study read."""
        others = [self.options.get("test_data"), self.options.get("costs")]
        tables = (named_source(each)[1] for each in self.options.get("items", ()))
        return [self.data.source, *others, *tables]


def seed_among(settings: Mapping[str, str]) -> str | None:
    """The value of a parameter or tag that says which training of a model a run is."""
    return next((settings[key] for key in _SEED_KEYS if key in settings), None)


def without_seed(settings: Mapping[str, str]) -> dict[str, str]:
    return {key: settings[key] for key in sorted(settings) if key not in _SEED_KEYS}
