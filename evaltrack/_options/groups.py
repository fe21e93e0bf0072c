"""The sets of options that several commands share, or that the layers below them read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evaltrack._errors import InputError, refuse_first
from evaltrack._options import values
from evaltrack._options.declare import declarations, option, switch
from evaltrack._options.reading import DATA, DataOptions, ReadOptions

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
ITEMS = "Scores of items"
SEGMENTS = "Segments"
OUTPUT = "Output"
CORPUS = "Coding a corpus"
REGISTRY = "The registry"


def tag_pairs(help: str, group: str = TRACKING) -> Any:
    return option(group, "KEY=VALUE", help, values.key_value, ())


def as_in_run(name: str, group: str = PREDICTIONS) -> Any:
    own = declarations(DataOptions)[name]
    return option(group, own.metavar, own.help, own.convert, getattr(DataOptions, name))


def allow_changes() -> Any:
    return switch("Data", "Answer even if a column cannot mean what it meant in training.")


def _metric(help: str) -> Any:
    return option(SCORING, "M", help, values.text_or_object)


def output_file(help: str, *endings: str) -> Any:
    help += f": {' or '.join(endings)}." if endings else "."
    return option(OUTPUT, "FILE", help, names_file=True, endings=endings)


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    report: str | None = output_file("Also write the HTML report here", ".html", ".htm")
    export: str | None = option(
        OUTPUT,
        "FOLDER",
        "Write the report's figures (PDF, PNG), tables (CSV, LaTeX), methods and references "
        "(BibTeX) here, for a paper.",
        names_file=True,
        endings=(),
    )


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
class OrderOptions:
    ordinal: bool = switch(SCORING, "The classes are ordered: by number, or as --order lists them.")
    order: tuple[str, ...] = option(
        SCORING,
        "CLASSES",
        "The classes from the lowest to the highest, with commas or a flag for each.",
        default=(),
    )

    @property
    def is_ordinal(self) -> bool:
        return self.ordinal or bool(self.order)


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(OrderOptions):
    metric: Any = _metric(
        "The metric that ranks, tunes and is tested: a name, scikit-learn's name for a scorer, or "
        "FILE.py:NAME (default: error_rate or rmse). Of GenAI runs, a scorer's name."
    )
    lower_is_better: bool = switch(
        SCORING,
        "Your own metric is a loss, or scores that were made elsewhere are. Needed only where "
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
        "The test that decides: rows (default), corrected-t, paired-t, mcnemar or 5x2cv.",
    )
    rope: float | None = option(
        VERDICT, "X", "The largest difference that does not matter.", values.non_negative
    )


@dataclass(frozen=True, kw_only=True)
class WorkOptions:
    jobs: int | None = option(WORK, "N", "Worker processes (default: all cores).", values.jobs)
    dask: str | None = option(WORK, "ADDRESS", "Run the fits on this Dask scheduler.")
    from_python: bool = False  # then one job runs in the caller's process, for a debugger to follow


@dataclass(frozen=True, kw_only=True)
class PairingOptions(VerdictOptions, ScoringOptions):
    against: str | None = option(CHOICE, "RUN", "Compare with this run only.")
    same_rows: bool = switch(CHOICE, "Pair runs whose data differs: the rows are the same ones.")
    checked: str | None = option(
        ITEMS,
        "COL",
        "People's scores for some random items, which correct the judge's. Of GenAI runs, their "
        "feedback's name.",
    )


@dataclass(frozen=True, kw_only=True)
class OutsideOptions(PairingOptions):
    """How to pair what evaltrack did not fit. `compare` and `gate` share them."""

    foreign: bool = switch(
        CHOICE, "The RUNs hold only a score for each fold: in child runs, or as a metric's steps."
    )
    same_judge: bool = switch(CHOICE, "Pair GenAI runs whose scorer differs: it means the same.")
    group: Any = option(
        PREDICTIONS,
        "COL",
        "Rows or items that belong together. Of GenAI runs, a tag or an input.",
        values.text_or_object,
    )
    task: str | None = as_in_run("task")
    blank: str | None = option(
        PREDICTIONS,
        "RULE",
        "What an empty answer or a failed score means. wrong: it counts as the worst. skip: that "
        "row is left out for all.",
        values.one_of("wrong", "skip"),
    )
    test_ratio: float | None = option(
        VERDICT, "X", "Test rows ÷ training rows, for --scores and --foreign.", values.ratio
    )

    def check_foreign(self, is_table: bool = False) -> None:
        """Refuse what bare scores cannot have, and what only they can."""
        is_bare, lack = self.foreign or is_table, "predictions, which bare scores do not have"
        reasons = {
            f"--costs, --decide, --positive and --ordinal need {lack}": is_bare
            and (self.costs is not None or self.decide or self.positive or self.is_ordinal),
            f"Your own metric needs {lack}": is_bare
            and (callable(self.metric) or ".py:" in str(self.metric)),
            f"--group, --task and --blank need {lack}": is_bare and self._is_about_rows,
            f"--checked needs {lack}": is_bare and self.checked,
            "--test-ratio goes with --scores or --foreign": self.test_ratio and not is_bare,
        }
        refuse_first(reasons)

    def check_own_runs(self) -> None:
        refuse_first(
            {"--checked goes with --items or GenAI runs. Stored items keep theirs": self.checked}
        )
        if self._is_about_rows or self.same_judge:
            raise InputError(
                "These runs have recorded how their rows count. --group, --task, --blank and "
                "--same-judge go with --predictions or --items, or with other tools' runs."
            )

    @property
    def _is_about_rows(self) -> bool:
        return bool(self.group is not None or self.task or self.blank)


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ReadOptions, OutsideOptions):
    """How to read and compare runs, or a table of scores, of predictions or of items."""

    items: tuple[Any, ...] = option(
        ITEMS,
        "FILE",
        "Compare scores of single items: a long or a wide table, or [NAME=]FILE for each system.",
        values.text_or_object,
        (),
        names_file=True,
    )
    system: str | None = option(ITEMS, "COL", "In a long table, the column with the system's name.")
    value: str | None = option(ITEMS, "COL", "The column with the score, unless the table is wide.")
    repeat: str | None = option(
        ITEMS, "COL", "The column that tells apart a system's several scores of one item."
    )
    where: tuple[tuple[str, str], ...] = option(
        ITEMS, "COL=VALUE", "Read only the lines that have this value.", values.key_value, ()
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
    target: Any = option(
        PREDICTIONS,
        "COL",
        "The column with the truth. In Python, or an array.",
        values.text_or_object,
    )
    drop: tuple[str, ...] = as_in_run("drop")
    id: Any = as_in_run("id")
    weight: Any = as_in_run("weight")
    merge_labels: bool = as_in_run("merge_labels")
    not_missing: tuple[str, ...] = as_in_run("not_missing")
    by: tuple[str, ...] = as_in_run("by", SEGMENTS)
    data: Any = option(
        SEGMENTS,
        "FILE",
        "The runs' data, for a --by that they did not record (default: where it was).",
        values.text_or_object,
        names_file=True,
    )


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """Where the data of a recorded study is now."""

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
    # From a Python caller: `y`, and the roles that the study had as arrays.
    arrays: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RefitOptions(SourceOptions, WorkOptions, TrackerOptions):
    """What it takes to fit a recorded model again."""

    model: Any = option(MODELS, "SPEC", "Where the model's code is now.", values.text_or_object)
    metric: Any = _metric("The study's own metric, as FILE.py:NAME.")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ReadOptions, VerdictOptions, ScoringOptions):
    """How to read and judge the labelled rows on which fitted models are scored."""

    target: str | None = option(DATA, "COL", "The column with the truth (default: the model's).")
    drop: tuple[str, ...] = as_in_run("drop", DATA)
    id: Any = as_in_run("id", DATA)
    group: Any = as_in_run("group", DATA)
    time: Any = as_in_run("time", DATA)
    weight: Any = as_in_run("weight", DATA)
    train_only: Any = option(
        DATA,
        "COL",
        "Marks the rows that are no random ones, to be left out.",
        values.text_or_object,
    )
    by: tuple[str, ...] = as_in_run("by", DATA)
    task: str | None = as_in_run("task", DATA)
    merge_labels: bool = as_in_run("merge_labels", DATA)
    not_missing: tuple[str, ...] = as_in_run("not_missing", DATA)
    allow_changes: bool = allow_changes()
