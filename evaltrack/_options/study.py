"""The options of a study: its splits, its models, and what is fitted and saved."""

from dataclasses import dataclass
from typing import Any

from evaltrack import _limits
from evaltrack._options import values
from evaltrack._options.declare import option, switch
from evaltrack._options.groups import (
    EXTRAS,
    FINAL,
    MODELS,
    SPLITS,
    WORK,
    ReportOptions,
    ScoringOptions,
    TrackerOptions,
    VerdictOptions,
    WorkOptions,
    tag_pairs,
)
from evaltrack._options.reading import DataOptions

DEFAULT_HELD_OUT = 0.2
DEFAULT_FOLDS = 10
DEFAULT_CURVE_POINTS = 5
DEFAULT_CANDIDATES = 20


@dataclass(frozen=True, kw_only=True)
class SplitOptions:
    held_out: float | None = option(
        SPLITS,
        "X",
        f"A share, a row count, or 0 for none (default: {DEFAULT_HELD_OUT}).",
        values.share_or_count,
    )
    folds: Any = option(
        SPLITS,
        "K",
        f"A number, `loo`, or 0 for a plain holdout (default: {DEFAULT_FOLDS}).",
        values.folds,
    )
    validation: float | None = option(
        SPLITS,
        "X",
        "One validation split in place of the folds: a share of all rows, or a row count.",
        values.share_or_count,
    )
    repeats: int = option(SPLITS, "R", "Repeat the folds R times.", values.whole(1, 1000), 1)
    no_stratify: bool = switch(SPLITS, "Deal the folds with no regard to class.")
    seed: int = option(SPLITS, "N", "Seeds splits and models (default: 0).", values.whole(0), 0)
    gap: str | None = option(
        SPLITS,
        "X",
        "With --time, for labels that arrive late: train on no row within X before a test set. A "
        "duration such as 30d, or a number in the time column's units.",
        values.gap,
    )
    splits_from: str | None = option(SPLITS, "RUN", "Use exactly the splits of that run.")


@dataclass(frozen=True, kw_only=True)
class RunOptions(
    ReportOptions,
    WorkOptions,
    TrackerOptions,
    VerdictOptions,
    ScoringOptions,
    SplitOptions,
    DataOptions,
):
    model: tuple[str, ...] = option(
        MODELS,
        "[NAME=]SPEC",
        "A preset (logistic, linear-svm, naive-bayes, tree, random-forest, boosting, knn, ridge, "
        "embedding), a class (sklearn.svm:SVC) or file.py:function, with optional arguments: "
        "'tree(max_depth=tune(2, 4, 8))' or 'logistic(C=between(0.01, 100, log=True))'. `none` "
        "records only the splits and baselines. Default: a few good presets for the data, for "
        "which `default` stands beside other models.",
        default=(),
    )
    candidates: int = option(
        MODELS,
        "N",
        f"How many settings to draw for a model with a range (default: {DEFAULT_CANDIDATES}).",
        values.whole(2, 10_000),
        DEFAULT_CANDIDATES,
    )
    race: bool = switch(
        MODELS,
        "Drop a candidate once the inner folds show that it cannot win (the default for ranges).",
    )
    no_race: bool = switch(MODELS, "Try every candidate of a range on every fold.")
    calibrate: bool = switch(MODELS, "Calibrate each model's probabilities, on inner folds.")
    curve_points: int | None = option(
        EXTRAS,
        "N",
        f"Learning-curve sizes, geometric; 0 for no curve (default: {DEFAULT_CURVE_POINTS}).",
        values.whole(0, 1000),
    )
    curve_step: int | None = option(EXTRAS, "N", "Learning-curve sizes N, 2N, 3N…", values.whole(1))
    active_learning: bool = switch(EXTRAS, "Add a curve on which the model chooses its rows.")
    bootstrap: int = option(
        EXTRAS,
        "B",
        "Refit on B resamples of the training rows; score each on the held-out set or, while "
        "that is sealed, on the rows that its draw left out.",
        values.whole(0),
        0,
    )
    out_of_bag: int = option(
        EXTRAS,
        "B",
        "The .632+ estimate of the error, from B resamples of the training rows.",
        values.whole(0),
        0,
    )
    sealed: bool = switch(FINAL, "Do not touch the held-out set until `finalize`.")
    save: str = option(
        FINAL,
        "WHICH",
        "The final models to log: best (default), all or none.",
        values.one_of("best", "all", "none"),
        "best",
    )
    final: str = option(
        FINAL,
        "FORM",
        "The form to save: refit (default), or ensemble, the vote of the fold models.",
        values.one_of("refit", "ensemble"),
        "refit",
    )
    tag: tuple[tuple[str, str], ...] = tag_pairs("Tag the runs.")
    resume: bool = switch(WORK, "Continue the same study's unfinished runs.")
    reuse: bool = switch(
        WORK, "Take finished models from the tracker where nothing that they depend on has changed."
    )
    max_fits: int = option(
        WORK,
        "N",
        f"Refuse a study of more fits than this (default: {_limits.FITS:,}).",
        values.whole(1),
        _limits.FITS,
    )
