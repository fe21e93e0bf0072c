"""The public functions. Their keyword arguments are the command line's options."""

import functools
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from evaltrack._commands import dispatch
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._options import commands, production
from evaltrack._options.declare import build, declarations
from evaltrack._options.predict import PredictOptions
from evaltrack._options.review import ReviewOptions
from evaltrack._options.score import ScoreOptions
from evaltrack._result import Result

if TYPE_CHECKING:
    import pandas as pd

Function = TypeVar("Function", bound=Callable[..., Any])


def _takes(options_class: Any) -> Callable[[Function], Function]:
    """List the options in the docstring, and take the tables of other libraries as pandas'."""

    def document(own: Function) -> Function:
        @functools.wraps(own)
        def function(*given: Any, **options: Any) -> Any:
            return own(*map(_in_pandas, given), **{k: _in_pandas(v) for k, v in options.items()})

        lines = [f"{name}: {each.help}" for name, each in declarations(options_class).items()]
        listed = textwrap.indent("\n".join(lines), " " * 8)
        function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n\n    Options:\n{listed}\n"
        return cast(Function, function)

    return document


def _in_pandas(value: Any) -> Any:
    if type(value) is tuple and len(value) == 2:  # test data, as X and y
        return tuple(map(_in_pandas, value))
    if not hasattr(value, "to_pandas"):  # and pandas need not be imported yet
        return value
    from evaltrack._data.cells import in_pandas

    return in_pandas(value)


def _one_data(X: Any, data: Any) -> Any:
    if X is not None and data is not None:
        raise InputError("Give the data once: as X, or as data.")
    return data if X is None else X


@_takes(commands.RunOptions)
def run(
    models: Any = None, X: Any = None, y: Any = None, *, data: Any = None, **options: Any
) -> Result:
    """Run the protocol, log it to MLflow, and compare the models.

    `models` holds estimators or specs such as "logistic(C=10)": one, a list, or a dict by name.
    By default they are a few good presets. X is whatever scikit-learn's `cross_validate`
    takes, with `y` or a `target` column. In its place, `data` names a file or a study file.
    """
    if "model" in options:
        if models is not None:
            raise InputError("Give the models once: as the first argument, or as model.")
        models = options.pop("model")
    if (data := _one_data(X, data)) is None:
        raise InputError("There is no data. Call run(models, X, y), or run(data=FILE, target=COL).")
    return Result(dispatch.run(data, _with_references(options), in_memory=(y, models)))


@_takes(commands.CompareOptions)
def compare(*runs: Any, **options: Any) -> Result:
    """Compare runs from the tracker, a table of `scores`, or one of `predictions`.

    Each of `runs` is an id, a model's name, "tag:KEY=VALUE", a Result, or a list of those.
    With none, it takes every configuration on the splits of your newest study.
    """
    return Result(dispatch.compare(_references(runs), _options(commands.CompareOptions, options)))


@_takes(commands.GateOptions)
def gate(run: Any, **options: Any) -> Result:
    """Test `run` against another. The result's `passed` says whether it is surely better."""
    return Result(dispatch.gate(_reference(run), _options(commands.GateOptions, options)))


@_takes(commands.FinalizeOptions)
def finalize(run: Any, X: Any = None, y: Any = None, **options: Any) -> Result:
    """Refit a sealed run and score the held-out set.

    What the study was given in memory is needed again: X, y, the `model`, a `metric` function, and
    any `id`, `group`, `time`, `weight`, `train_only` or `baseline_by` that was an array.
    """
    in_memory = _take_arrays(X, y, options)
    checked = build(commands.FinalizeOptions, options)
    return Result(dispatch.finalize(_reference(run), checked, in_memory))


@_takes(production.RegisterOptions)
def register(run: Any, X: Any = None, y: Any = None, **options: Any) -> str:
    """Make the run's model a version of `name`, and return its URI, such as "models:/churn/3".

    A refit, for `train_on="all"` or a model that was not saved, needs what `finalize` needs.
    """
    in_memory = _take_arrays(X, y, options)
    checked = build(production.RegisterOptions, options)
    return str(dispatch.register(_reference(run), checked, in_memory)["uri"])


@_takes(production.ListOptions)
def list_studies(**options: Any) -> "pd.DataFrame":
    """A line for each study, newest first."""
    studies = dispatch.list_studies(build(production.ListOptions, options))
    import pandas as pd

    from evaltrack._tracking.studies import COLUMNS

    return pd.DataFrame(studies, columns=COLUMNS)


@_takes(PredictOptions)
def predict(run: Any, data: Any, **options: Any) -> "pd.DataFrame":
    """The rows of `data` with `predicted` and the scores. Loading the saved model runs its code.

    What `shares`, `min_accuracy` and `next` find is in the table's `attrs`, as in the JSON.
    """
    sheet = dispatch.predict(_reference(run), data, build(PredictOptions, options))
    if sheet.summary:
        note(sheet.summary)
    return sheet.frame()


@_takes(ReviewOptions)
def review(run: Any, X: Any = None, y: Any = None, **options: Any) -> "pd.DataFrame":
    """The cross-validated rows of the run's study, with the most doubtful label first.

    What the study was given in memory is needed again: X, y, and any role that was an array.
    """
    in_memory = _take_arrays(X, y, options)
    return dispatch.review(_reference(run), build(ReviewOptions, options), in_memory).frame()


@_takes(ScoreOptions)
def score(data: Any, *models: Any, y: Any = None, **options: Any) -> Result:
    """Score fitted models on newly labelled rows. Loading a model runs its code.

    Each of `models` is a run, any MLflow model URI, a list of those, or a dict by name. `data`
    is a file or a table with the `target`, or the X that goes with `y`.
    """
    checked = _options(ScoreOptions, options)
    named = [
        [f"{name}={_reference(own)}" for name, own in each.items()]
        if isinstance(each, dict)
        else each
        for each in models
    ]
    return Result(dispatch.score(data, _references(tuple(named)), checked, y=y))


@_takes(commands.ExportOptions)
def splits(run: Any, **options: Any) -> "pd.DataFrame":
    """A run's splits: `row`, `part`, `repeat`, `fold` and `role`, for each row in each fold."""
    return dispatch.splits(_reference(run), build(commands.ExportOptions, options)).frame()


@_takes(commands.ImportOptions)
def import_predictions(predictions: Any, **options: Any) -> Result:
    """Record predictions made elsewhere: the `test` lines of `splits`, with `predicted` added."""
    return Result(
        dispatch.import_predictions(predictions, _options(commands.ImportOptions, options))
    )


def features(*, dense: bool = False) -> Any:
    """The presets' features as a scikit-learn transformer, to begin a pipeline of your own.

    It turns numbers, categories, dates and text, with their gaps, into a matrix. That is sparse
    where there is text, unless `dense`, which reduces the text to 100 components.
    """
    from evaltrack._models.table_features import TableFeatures

    return TableFeatures(dense)


def _take_arrays(X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Moves X into `options`, and out of them what the study had in memory."""
    options["data"] = _one_data(X, options.get("data"))
    roles = ("id", "group", "time", "weight", "baseline_by", "train_only")
    return {"y": y, **{key: options.pop(key, None) for key in roles}}


def _reference(run: Any) -> str:
    reference = run.run_id if isinstance(run, Result) else run
    if not isinstance(reference, str):
        raise InputError(
            f"A run is named by its id or name, or by a logged Result, not {run!r:.60}."
        )
    return reference


def _references(runs: tuple[Any, ...]) -> list[str]:
    listed = [one for item in runs for one in (item if isinstance(item, list | tuple) else [item])]
    return [_reference(one) for one in listed]


def _with_references(options: dict[str, Any]) -> dict[str, Any]:
    named = [key for key in ("against", "like", "splits_from") if options.get(key) is not None]
    return options | {key: _reference(options[key]) for key in named}


def _options(options_class: Any, given: dict[str, Any]) -> Any:
    return build(options_class, _with_references(given))
