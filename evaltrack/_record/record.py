"""Everything that is kept about one model on one set of splits.

Every run has the tags `evaltrack.format` and `evaltrack.kind`. A run counts only when it is
`FINISHED` and has `evaltrack.complete`, which are written last. These are the kinds:

- A `study` is at the top level; under `mlflow run` it is the launcher's run. It holds the options
  as `study.*`, `comparison.json` for the ranking metric, and the report and figures.
  `evaltrack.best` names the best model's run. `import`, `score`, `compare --predictions` and
  `compare --items` make one too.
- A `model` is at the top level, and `evaltrack.study` names its study. A failed one is `FAILED`,
  with `traceback.txt`.
- A `fold` is under its model, with `evaltrack.repeat` and `evaltrack.fold` from 0. It holds `M` and
  `train/M` for each metric, `confusion.*` and `learning_curve.*`. Baselines, reused models,
  leave-one-out and designs of over 50 folds have no fold runs.
- A `handout` is under a model, and says which rows `predict` or `review` handed out.
- A `comparison` is at the top level, and holds what `compare` found. `evaltrack.compared` lists the
  runs that it read.
- A `standing` is under a comparison of other tools' runs, and holds one model's scores for the
  leaderboard.
- An `abandoned` run is one that an interrupted study left over, and that its user may not delete.

**Other tags**, each after `evaltrack.`:

- `name`, `baseline`, `dataset`, `metric`: The model's name, whether it is a baseline, the data's
  name, and the ranking metric.
- `tally`: On a study that has `looks.json.gz`: the held-out set whose looks that file lists.
  Without the file they are counted anew.
- `could_be_best_in_study`: Whether it could be best among its own study's models, if that had
  several.
- `view`: The key of the leaderboard that lists the run.
- `score`, `held_out_score`, `columns`: The leaderboard's cells, for people to read: the rounded
  scores with their intervals, and which columns the model is given.
- `model`, `saved`: The saved model's URI, and its form: `refit`, `ensemble`, or `all` for
  `--train-on all`.
- `repeat`: On an import, its seed.
- `looked`, `finalized`: That the model has been scored on the held-out rows; when `finalize` did
  so, in nanoseconds.
- `scored`, `version`, `seen`: On a run of `score`: the run whose model it scored, its registered
  version, and the share of the given rows that its study had.
- `lineage`, `features`: Hashes of column names, by which other versions of the data are found.
- `carried`, `purpose`: That the held-out set is an earlier version's; a handout's `next`, `sample`,
  `remaining`, `confident` or `review`.
- `recipe`, `reused_from`: What `--reuse` goes by, and the run whose record this one repeats.
- `attempt`, `key`, `identity`, `name_key`: What `--resume` and searches by name go by.

**A model's parameters.**

- `model.spec`, `model.tuned`: The spec as given, and the final tuned values.
- `model.definition`, `model.features`: The final estimator as code, without its defaults; the kind
  of features that were built for it.
- **Other `model.*`.** The estimator's settings; on a run of `score`, `model.uri`.
- `decide.refit_threshold`: The refit's threshold, with `--decide tuned`.
- `study.design`, `version.*`: The splits in words, and the versions of Python and the libraries.

**A model's metrics.**

- `cv/M`, `held_out/M`, `held_out_ensemble/M`: Every metric that is defined.
- `cv/M_low`, `cv/M_high`, and the same for the other two: The ranking metric's 95% interval.
- `fit_seconds`, `predict_seconds`, `saved_bytes`: What it costs.
- `train/M`: Resubstitution: the mean over the folds of the score on their own training rows.
- `by_fold/M`, `by_replicate/M`: The ranking metric, with the fold or the bootstrap replicate as the
  step.
- `by_size/test/M`, `by_size/train/M`, `by_size/active/M`: The mean learning curves, with the
  training size as the step.
- `tuning/M`, `tuning/by_candidate/M`: The final candidate's score, and each candidate's.

**Fingerprints** are tags, `evaltrack.fingerprint.NAME`. They hash values, and not files or dtypes.

- `data` covers every cell.
- `splits` covers the targets in row order, each row's place, the ratios of any weights, and any
  labels from after a review. The stored table is the truth, not the seed.
- `held_out` covers the held-out rows and their targets.
- `config` covers the model's definition, its feature and weight columns, what it is tuned for, its
  racing, decision rule and calibration, but not its name or the seed. Your own code counts by its
  bytecode, so comments do not change it, and another version of Python does. An estimator that you
  build counts with all its parameters, so a library that changes its defaults changes it too.
"""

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
    absent: int = 0  # repeats of the compared items that have no line in its table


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
    def is_ensemble(self) -> bool:
        """Whether it is saved as its folds' vote, and that has a held-out score."""
        return self.options.get("final") == "ensemble" and bool(self.held_out_ensemble)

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
