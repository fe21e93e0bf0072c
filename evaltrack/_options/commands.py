"""The options of each command."""

from dataclasses import dataclass, fields
from typing import Any

from evaltrack import _limits
from evaltrack._errors import InputError
from evaltrack._options import values
from evaltrack._options.declare import option, switch
from evaltrack._options.reading import DataOptions, ReadOptions

TRACKING = "Tracking"
MODELS = "Models"
SCORING = "Scoring"
SPLITS = "Splits"
EXTRAS = "Curves and bootstrap"
FINAL = "The final model"
WORK = "Where the fits run"
CHOICE = "Which runs"
VERDICT = "The verdict"
PREDICTIONS = "Predictions that already exist"
SEGMENTS = "Segments"
OUTPUT = "Output"

DEFAULT_HELD_OUT = 0.2
DEFAULT_FOLDS = 10
DEFAULT_CURVE_POINTS = 5
DEFAULT_CANDIDATES = 20


def tag_pairs(help: str, group: str = TRACKING) -> Any:
    return option(group, "KEY=VALUE", help, values.key_value, ())


def as_in_run(name: str, group: str = PREDICTIONS) -> Any:
    field = next(field for field in fields(DataOptions) if field.name == name)
    own = field.metadata["option"]
    return option(group, own.metavar, own.help, own.convert, field.default)


def allow_changes() -> Any:
    return switch("Data", "Answer even if a column cannot mean what it meant in training.")


def _metric(help: str) -> Any:
    return option(SCORING, "M", help, values.text_or_object)


def output_file(help: str, *endings: str) -> Any:
    help += f": {' or '.join(endings)}." if endings else "."
    return option(OUTPUT, "FILE", help, names_file=True, endings=endings)


@dataclass(frozen=True, kw_only=True)
class StoreOptions:
    tracking_uri: str | None = option(
        TRACKING, "URI", "The MLflow store (default: MLFLOW_TRACKING_URI, else ./mlflow.db)."
    )


@dataclass(frozen=True, kw_only=True)
class TrackerOptions(StoreOptions):
    experiment: str | None = option(
        TRACKING,
        "NAME",
        "The experiment (default: MLFLOW_EXPERIMENT_NAME; else `run` names it after the data, "
        "and other commands take the newest study's).",
    )


@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    metric: Any = _metric(
        "The metric that ranks, tunes and is tested: a name, scikit-learn's name for a scorer, or "
        "FILE.py:NAME (default: error_rate or rmse)."
    )
    lower_is_better: bool = switch(
        SCORING,
        "Your own metric is a loss, or the scores of --scores or --foreign are. Needed only where "
        "evaltrack cannot tell.",
    )
    higher_is_better: bool = switch(SCORING, "The opposite of --lower-is-better.")
    positive: str | None = option(
        SCORING,
        "LABEL",
        "The class that precision, recall and f1 are about (default: the rarer of two).",
    )
    costs: Any = option(
        SCORING,
        "FILE",
        "A cost matrix, rows actual and columns predicted. Adds the metric `cost`.",
        values.text_or_object,
        names_file=True,
    )
    decide: Any = option(
        SCORING,
        "RULE",
        "A probability such as 0.3: predict the positive class from there on. tuned (in `run`): "
        "choose that threshold for the metric, on inner folds. min-cost: predict the class of "
        "least expected cost.",
        values.decision,
    )

    def __post_init__(self) -> None:
        if self.lower_is_better and self.higher_is_better:
            raise InputError("Give --lower-is-better or --higher-is-better, not both.")

    @property
    def direction(self) -> bool | None:
        """Whether higher is better, if the user has said."""
        return self.higher_is_better if self.higher_is_better or self.lower_is_better else None


@dataclass(frozen=True, kw_only=True)
class VerdictOptions:
    alpha: float = option(VERDICT, "A", "The test level (default: 0.05).", values.test_level, 0.05)
    test: str | None = option(
        VERDICT,
        "TEST",
        "The test that decides: rows (default), fold, corrected-t, paired-t, mcnemar or 5x2cv.",
    )
    rope: float | None = option(
        VERDICT, "X", "The largest difference that does not matter.", values.non_negative
    )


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
class WorkOptions:
    jobs: int | None = option(WORK, "N", "Worker processes (default: all cores).", values.jobs)
    dask: str | None = option(WORK, "ADDRESS", "Run the fits on this Dask scheduler.")


@dataclass(frozen=True, kw_only=True)
class RunOptions(
    WorkOptions, TrackerOptions, VerdictOptions, ScoringOptions, SplitOptions, DataOptions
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
    report: str | None = output_file("Also write the HTML report here", ".html", ".htm")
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


@dataclass(frozen=True, kw_only=True)
class PairingOptions(VerdictOptions, ScoringOptions):
    against: str | None = option(CHOICE, "RUN", "Compare with this run only.")
    same_rows: bool = switch(CHOICE, "Pair runs whose data differs: the rows are the same ones.")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ReadOptions, StoreOptions, PairingOptions):
    experiment: tuple[str, ...] = option(
        CHOICE, "NAME", "Runs of this experiment (default: the newest study's).", default=()
    )
    user: tuple[str, ...] = option(CHOICE, "NAME", "Runs of this user.", default=())
    tag: tuple[tuple[str, str], ...] = tag_pairs("Runs with this tag.", CHOICE)
    datasets: bool = switch(CHOICE, "Rank models of the same name over several data sets.")
    foreign: bool = switch(
        CHOICE, "The RUNs were not made by evaltrack: pair their child runs by fold."
    )
    scores: Any = option(
        CHOICE,
        "FILE",
        "Compare a table of scores, with no tracker: optional columns `dataset` and `split`, "
        "then a column per model.",
        values.text_or_object,
        names_file=True,
    )
    predictions: Any = option(
        PREDICTIONS,
        "FILE",
        "Compare answers that already exist: a table with the --target and a column per system.",
        values.text_or_object,
        names_file=True,
    )
    target: str | None = as_in_run("target")
    drop: tuple[str, ...] = as_in_run("drop")
    id: Any = as_in_run("id")
    group: Any = as_in_run("group")
    weight: Any = as_in_run("weight")
    task: str | None = as_in_run("task")
    merge_labels: bool = as_in_run("merge_labels")
    not_missing: tuple[str, ...] = as_in_run("not_missing")
    blank: str | None = option(
        PREDICTIONS,
        "RULE",
        "What an empty answer means. wrong: the system gave none. skip: it was not asked, so that "
        "row is left out for all.",
        values.one_of("wrong", "skip"),
    )
    by: tuple[str, ...] = as_in_run("by", SEGMENTS)
    data: Any = option(
        SEGMENTS,
        "FILE",
        "The runs' data, for a --by that they did not record (default: where it was).",
        values.text_or_object,
        names_file=True,
    )
    test_ratio: float | None = option(
        VERDICT, "X", "Test rows ÷ training rows, for --scores and --foreign.", values.ratio
    )
    report: str | None = output_file("Also write the HTML report here", ".html", ".htm")
    no_log: bool = switch(OUTPUT, "Do not record the comparison as a run.")


@dataclass(frozen=True, kw_only=True)
class GateOptions(TrackerOptions, PairingOptions):
    margin: float = option(
        VERDICT, "X", "Pass if RUN is surely no more than X worse.", values.non_negative, 0.0
    )
    summary: str | None = output_file("Write a Markdown summary here")


@dataclass(frozen=True, kw_only=True)
class FinalizeOptions(WorkOptions, TrackerOptions):
    data: Any = option(
        "Data",
        "DATA",
        "Where the data is now (default: where it was).",
        values.text_or_object,
        names_file=True,
    )
    test_data: Any = option(
        "Data", "FILE", "Where the test data is now.", values.text_or_object, names_file=True
    )
    model: Any = option(MODELS, "SPEC", "Where the model's code is now.", values.text_or_object)
    metric: Any = _metric("The study's own metric, as FILE.py:NAME.")
    train_on: str = option(
        FINAL,
        "ROWS",
        "What the saved model is fitted on: training (default), or all the labelled rows.",
        values.one_of("training", "all"),
        "training",
    )


@dataclass(frozen=True, kw_only=True)
class ExportOptions(TrackerOptions):
    output: str | None = output_file("Write the splits here", ".csv")


@dataclass(frozen=True, kw_only=True)
class ImportOptions(ReadOptions, TrackerOptions):
    like: str | None = option(MODELS, "RUN", "The run on whose splits the predictions were made.")
    name: str | None = option(MODELS, "NAME", "The model's name.")
    param: tuple[tuple[str, str], ...] = tag_pairs("A parameter of the model.", MODELS)
    tag: tuple[tuple[str, str], ...] = tag_pairs("Tag the runs.")


@dataclass(frozen=True, kw_only=True)
class UiOptions(TrackerOptions):
    port: int | None = option(
        "Server", "N", "The port (default: 5000, or a free one).", values.whole(1, 65535)
    )
    no_browser: bool = switch("Server", "Only print the link.")
