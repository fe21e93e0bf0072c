"""A study as the workers get it, and the name of each of its fits."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import sklearn

from evaltrack._data.dataset import Dataset
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.encoding import encode
from evaltrack._models.model import Model
from evaltrack._splits.cuts import balanced_order
from evaltrack._splits.structure import Fold, Structure, random_stream
from evaltrack._splits.table import Splits
from evaltrack._user_code import LibraryFolders

INNER_FOLDS = 5
_CURVE_FOLDS = 10  # under leave-one-out

# "whole" is the last point of a curve whose folds are not the study's own.
FitKind = Literal["cv", "final", "whole", "curve", "active", "bootstrap", "out_of_bag"]


class Fit(NamedTuple):
    """The name of one fit of a study."""

    model: int
    purpose: FitKind
    number: int = 0  # the fold, or the replicate
    size: int = 0

    @property
    def key(self) -> str:
        return "-".join(map(str, self))

    @property
    def model_key(self) -> str:
        """Where the fitted model is kept, if it may be saved."""
        return self.key + ".model"


@dataclass(frozen=True)
class Search:
    """One training set's choice among a model's candidates."""

    chosen: int
    inner_scores: list[float]
    on_test: list[Predictions | None]  # each candidate's; None where it failed. Empty in a race.
    folds_run: list[int] | None = None  # by each candidate, in a race


@dataclass(frozen=True)
class FitResult:
    """What a fit leaves behind."""

    test: Predictions | None = None
    held_out: Predictions | None = None
    train: dict[str, float] | None = None
    on_training: Predictions | None = None
    points: tuple[tuple[float, ...], ...] = ()  # size, train, seen, test
    search: Search | None = None
    converged: bool = True
    threshold: float | None = None  # where it was tuned
    fell_short: bool = False  # of rows for its calibration or its threshold
    fit_seconds: float | None = None
    # These two are measured in a model's first fit alone.
    predict_seconds: float | None = None
    encoding_seconds: float = 0  # for a row: presets encode all the rows once, before any fit


@dataclass(frozen=True, eq=False)
class Study:
    """The data, splits, scoring and models of a study: all that a worker needs."""

    # First, so that it is unpickled before the models.
    library_folders: LibraryFolders = field(default_factory=LibraryFolders, kw_only=True)
    dataset: Dataset
    splits: Splits
    scoring: Scoring
    models: tuple[Model, ...]
    seed: int = 0
    curve_points: int = 0
    curve_step: int | None = None
    active_learning: bool = False
    bootstrap: int = 0
    sealed: bool = False
    keeps: FitKind | None = None  # the fits whose models may be saved
    out_of_bag: int = 0
    config: dict[str, Any] = field(default_factory=sklearn.get_config)  # the caller's

    @property
    def scores_held_out(self) -> bool:
        return bool(len(self.splits.held_out)) and not self.sealed

    @property
    def left_out_refits(self) -> int:
        """A sealed bootstrap is scored on left-out rows, unless they may lie in the past."""
        in_place_of_held_out = self.sealed and self.splits.rows.times is None
        return max(self.out_of_bag, self.bootstrap * in_place_of_held_out)

    def draw(self, number: int) -> np.ndarray:
        """A resample of the training rows. Any two runs that can be paired share it."""
        rng = random_stream(int(self.splits.places_fingerprint, 16), "bootstrap", number)
        return self.structure.resample(self.splits.training, rng)

    def training_rows(self, fit: Fit) -> np.ndarray:
        splits = self.splits
        if fit.purpose == "cv":
            return splits.train(splits.folds[fit.number])
        if fit.purpose == "final":
            return splits.training
        if fit.purpose in ("bootstrap", "out_of_bag"):
            return self.draw(fit.number)
        if fit.purpose == "curve":
            return np.sort(self.curve_order(fit.number)[: fit.size])
        return splits.train(self.curve_folds[fit.number])

    def left_out_of(self, number: int) -> np.ndarray:
        return np.setdiff1d(self.splits.testable, self.draw(number))

    @cached_property
    def structure(self) -> Structure:
        return Structure.of(self.splits.rows, self.splits.stratified)

    def score(self, predicted: Predictions | None, rows: np.ndarray) -> float:
        """By the ranking metric."""
        return (
            self.scoring.metric.value(Scored(self.splits.rows[rows], predicted))
            if predicted
            else np.nan
        )

    @property
    def encoded(self) -> Any:
        return self._encoding[0]

    @property
    def encoding_seconds(self) -> float:
        """For one row, without an embedding's encoder."""
        return self._encoding[1] / len(self.splits.rows)

    @cached_property
    def _encoding(self) -> tuple[Any, float]:
        embeddings = [model.embedding for model in self.models if model.embedding]
        vectors = {each.source.key: each.vectors for each in embeddings}
        start = time.perf_counter()
        return encode(self.dataset.table, self.dataset.kinds, vectors), time.perf_counter() - start

    @property
    def curve_base(self) -> FitKind:
        """The fit that is a learning curve's last point."""
        if not self.splits.design.scores_each_fold:
            return "whole"
        return "cv" if self.splits.folds else "final"

    @cached_property
    def curve_folds(self) -> tuple[Fold, ...]:
        splits = self.splits
        if not (self.curve_points or self.curve_step):
            return ()
        if self.curve_base == "whole":
            count = min(_CURVE_FOLDS, self.structure.most_folds(splits.training))
            rng = random_stream(self.seed, "curve")
            return tuple(self.structure.folds(splits.training, count, rng))
        if self.curve_base == "final" and self.scores_held_out:
            return (Fold(0, 0, splits.held_out, splits.training),)
        return splits.folds

    def curve_sizes(self, number: int) -> Any:
        """The sizes short of the whole training set. They are the same for every fold."""
        if self.curve_step:
            whole = self.splits.train_size(self.curve_folds[number])
            return range(self.curve_step, whole, self.curve_step)
        return self._geometric_sizes

    @cached_property
    def _geometric_sizes(self) -> list[int]:
        whole = min(map(self.splits.train_size, self.curve_folds))
        # Steps of three keep all the smaller fits together at half the cost of the last.
        classes = len(self.splits.rows.labels)
        least = max(10, 2 * classes, whole / 3.0 ** min(self.curve_points - 1, 20))
        sizes = np.geomspace(min(least, whole / 2), whole, self.curve_points).round().astype(int)
        return sorted({size for size in sizes[:-1].tolist() if 0 < size < whole})

    def curve_order(self, number: int) -> np.ndarray:
        """A curve fold's training rows, in the order in which they are added."""
        train = self.splits.train(self.curve_folds[number])
        classes = Structure.of(self.dataset.rows).classes[train]
        return train[balanced_order(classes, random_stream(self.seed, "curve", number + 1))]
