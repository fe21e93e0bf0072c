"""The public functions. Their keyword arguments are the command line's options."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, cast

from evaltrack import _keywords as keywords
from evaltrack._commands.agreement import Agreement
from evaltrack._commands.browse import ListStudies
from evaltrack._commands.command import Command, Outcome, Reply
from evaltrack._commands.compare import Compare
from evaltrack._commands.estimate import Estimate
from evaltrack._commands.frameworks import ExportSplits, Import
from evaltrack._commands.gate import Gate
from evaltrack._commands.keywords import in_keywords
from evaltrack._commands.models import Finalize, Register
from evaltrack._commands.predict import Predict
from evaltrack._commands.review import Review
from evaltrack._commands.run import Run
from evaltrack._commands.score import Score
from evaltrack._errors import EvaltrackError, InputError, RunError
from evaltrack._messages import note
from evaltrack._models.spec import between, tune
from evaltrack._options.declare import declarations
from evaltrack._result import Findings, Result

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "EvaltrackError",
    "Findings",
    "InputError",
    "Result",
    "RunError",
    "agreement",
    "between",
    "compare",
    "estimate",
    "features",
    "finalize",
    "gate",
    "import_predictions",
    "list_studies",
    "log_predictions",
    "predict",
    "register",
    "review",
    "run",
    "score",
    "splits",
    "tune",
]

Function = TypeVar("Function", bound=Callable[..., Any])
Reference = str | Result  # names a run


def _calls(command: type[Command[Any]]) -> Callable[[Function], Function]:
    """Give the function the command's options in its help, and keywords in its errors."""

    def decorate(own: Function) -> Function:
        @functools.wraps(own)
        def function(*given: Any, **options: Any) -> Any:
            try:
                return own(
                    *map(_in_pandas, given), **{k: _in_pandas(v) for k, v in options.items()}
                )
            except EvaltrackError as error:
                error.args = (in_keywords(str(error), command),)
                raise

        declared, signature = declarations(command), inspect.signature(own)
        *named, _ = signature.parameters.values()
        added = [name for name in declared if name not in signature.parameters]
        named += [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in added]
        vars(function)["__signature__"] = signature.replace(parameters=named)  # for notebooks
        listed = "".join(f"{n}\n    {in_keywords(declared[n].help, command)}\n" for n in added)
        others = f"Other Parameters\n----------------\n{listed}\nReturns\n"
        function.__doc__ = (inspect.getdoc(own) or "").replace("Returns\n", others, 1)
        return cast(Function, function)

    return decorate


@_calls(Run)
def run(
    models: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    **options: Unpack[keywords.Run],
) -> Result:
    """Run the protocol, log it to MLflow, and compare the models.

    Parameters
    ----------
    models
        Estimators, or specs such as "logistic(C=10)": one, a list, or a dict by name. The default
        is a few good presets.
    X, y
        What scikit-learn's `cross_validate` takes. A `target` column of X can stand for y.
    data
        In place of X: a file, "sklearn:NAME", or a study file.
    **options
        Those of `evaltrack run`, such as `folds`, `metric` and `group`.

    Returns
    -------
    Result
        The study's leaderboard and verdicts.

    Examples
    --------
    >>> study = evaltrack.run(["logistic", "tree"], data="sklearn:wine", folds=3)
    >>> study.leaderboard["model"][0]
    'logistic'
    """
    if "model" in options:
        if models is not None:
            raise InputError("Give the models once: as the first argument, or as model.")
        models = options.pop("model")
    if (data := _one_data(X, data)) is None:
        raise InputError("There is no data. Call run(models, X, y), or run(data=FILE, target=COL).")
    return Result(_execute(Run, options, data=data, y=y, models=models, from_python=True))


@_calls(Compare)
def compare(*runs: Reference | Sequence[Reference], **options: Unpack[keywords.Compare]) -> Result:
    """Compare runs from the tracker, or a table of `items`, `predictions` or `scores`.

    Parameters
    ----------
    *runs
        Each an id, a model's name, "tag:KEY=VALUE", a Result, or a list of those. With none, it
        takes every configuration on the splits of your newest study.
    **options
        Those of `evaltrack compare`, such as `metric`, `against` and `by`. `predictions` may be a
        dict with each system's answers or probabilities, and `target` the true values. `items`
        may be a DataFrame, or a dict with one for each system.

    Returns
    -------
    Result
        The leaderboard, and a verdict on each pair.

    Examples
    --------
    >>> evaltrack.compare("logistic", "tree", metric="f1_macro").pairs[["a", "b"]].values[0]
    array(['logistic', 'tree'], dtype=object)
    """
    return Result(_execute(Compare, options, runs=_references(runs)))


@_calls(Gate)
def gate(run: Reference, **options: Unpack[keywords.Gate]) -> Result:
    """Test whether a run is surely better than another, or surely not much worse.

    Parameters
    ----------
    run
        The candidate: an id, a model's name, a model's URI, or a Result.
    **options
        Those of `evaltrack gate`. `against` is the run to beat, and `margin` what it may lose by.

    Returns
    -------
    Result
        It is false if the gate failed.

    Examples
    --------
    >>> evaltrack.gate("logistic", against="frequency").passed
    True
    """
    return Result(_execute(Gate, options, run=_reference(run)))


@_calls(Finalize)
def finalize(
    run: Reference, X: Any = None, y: Any = None, **options: Unpack[keywords.Finalize]
) -> Result:
    """Refit a sealed run, score it on the held-out set, and save its model.

    Parameters
    ----------
    run
        An id, a model's name, or a Result, which means its best model.
    X, y
        The study's data, if it had that in memory.
    **options
        Those of `evaltrack finalize`. Give again what else the study had in memory: the `model`, a
        `metric` function, and any role, such as `group`, that was an array.

    Returns
    -------
    Result
        The study's comparison, now with that model's held-out score.

    Examples
    --------
    >>> sealed = evaltrack.run("knn", data="sklearn:wine", folds=3, sealed=True)
    >>> evaltrack.finalize(sealed).to_dict()["finalized"]
    'knn'
    """
    return Result(_with_data(Finalize, run, X, y, options, from_python=True))


@_calls(Register)
def register(
    run: Reference, X: Any = None, y: Any = None, **options: Unpack[keywords.Register]
) -> str:
    """Make a run's model a version in MLflow's model registry.

    Parameters
    ----------
    run
        An id, a model's name, or a Result, which means its best model.
    X, y
        As for `finalize`. Only a refit needs them: for `train_on="all"`, or an unsaved model.
    **options
        Those of `evaltrack register`. `name` is the registered model.

    Returns
    -------
    str
        The version's URI.

    Examples
    --------
    >>> evaltrack.register("logistic", name="wine", alias="champion")
    'models:/wine/1'
    """
    return str(_with_data(Register, run, X, y, options, from_python=True).facts["uri"])


@_calls(ListStudies)
def list_studies(**options: Unpack[keywords.ListStudies]) -> "pd.DataFrame":
    """List the studies in the tracker. `evaltrack.list` is the same function.

    The columns, which are also the keys of `evaltrack list --json`, are these:

    - `run_id`, `experiment`, `started` (in UTC), `user`, `data` and `design` describe the study.
    - `best` and `best_run_id` name its best model.
    - `metric`, `part` and `score` give that model's score on `cv` or, without folds, on `held_out`.
    - `sealed` says that the best model is not yet scored on the sealed rows.
    - `unfinished` says that the study is running, or was stopped.
    - `registered` has the URIs of its models' versions and aliases. It is null if the registry
      cannot be read.

    Parameters
    ----------
    **options
        `tracking_uri`, `experiment` and `limit`.

    Returns
    -------
    DataFrame
        A line for each study, newest first.

    Examples
    --------
    >>> evaltrack.list_studies()["data"][0]
    'wine'
    """
    studies = _execute(ListStudies, options).facts["studies"]
    import pandas as pd

    from evaltrack._tracking.studies import COLUMNS

    return pd.DataFrame(studies, columns=COLUMNS)


@_calls(Predict)
def predict(run: Reference, data: Any, **options: Unpack[keywords.Predict]) -> "pd.DataFrame":
    """Label new rows with a run's saved model. Loading the model runs its code.

    Parameters
    ----------
    run
        An id, a model's name, a model's URI, or a Result, which means its best model.
    data
        The rows: a file, a DataFrame, or whatever X was in the study.
    **options
        Those of `evaltrack predict`, such as `shares`, `min_accuracy` and `next`.

    Returns
    -------
    DataFrame
        The rows, with their index, `predicted` and the scores. Its `attrs` has the JSON's keys.

    Examples
    --------
    >>> len(evaltrack.predict("logistic", "sklearn:wine")["predicted"])
    178
    """
    reply = _execute(Predict, options, run=_reference(run), data=data)
    if reply.summary:
        note(reply.summary)
    return _frame(reply)


@_calls(Agreement)
def agreement(data: Any, **options: Unpack[keywords.Agreement]) -> Findings:
    """Measure how well coders agree, and whether a model could be one of them.

    Parameters
    ----------
    data
        A file or a DataFrame, with a column for each coder or a line for each code.
    **options
        Those of `evaltrack agreement`. A long table needs `id`, `coder` and `target`.

    Returns
    -------
    Findings
        Krippendorff's alpha, the pairs and the classes. Its `table` has the majority codes.

    Examples
    --------
    >>> import pandas as pd
    >>> codes = pd.DataFrame({"first": [1, 1, 2, 3, 3], "second": [1, 2, 2, 3, 3]})
    >>> round(evaltrack.agreement(codes).to_dict()["alpha"]["value"], 3)
    0.727
    """
    return Findings(_execute(Agreement, options, data=data), [data])


@_calls(Estimate)
def estimate(data: Any, **options: Unpack[keywords.Estimate]) -> Findings:
    """Get shares and regressions from a machine's codes, corrected by a checked sample.

    Parameters
    ----------
    data
        A file or a DataFrame. Its `predicted` column is full, and its `target` is filled in for a
        random sample.
    **options
        Those of `evaltrack estimate`, such as `by`, `regress` and `sample`.

    Returns
    -------
    Findings
        The column's accuracy, the shares and the regression; or the `table` of `sample`.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"llm": list("aab") * 200, "tone": ["a", None, "b", None, None] * 120})
    >>> evaltrack.estimate(rows, target="tone", predicted="llm").to_dict()["coded"]
    240
    """
    return Findings(_execute(Estimate, options, data=data), [data])


@_calls(Review)
def review(
    run: Reference, X: Any = None, y: Any = None, **options: Unpack[keywords.Review]
) -> "pd.DataFrame":
    """List a study's cross-validated rows, with the most doubtful label first.

    Parameters
    ----------
    run
        An id, a model's name, or a Result. All the models of its study have a say.
    X, y
        The study's data, if it had that in memory.
    **options
        Those of `evaltrack review`, and any role, such as `group`, that was an array.

    Returns
    -------
    DataFrame
        The rows, with X's index, the label that the models suggest and the doubt.

    Examples
    --------
    >>> bool(evaltrack.review("logistic")["doubt"].is_monotonic_decreasing)
    True
    """
    return _frame(_with_data(Review, run, X, y, options))


@_calls(Score)
def score(
    data: Any,
    *models: Reference | Sequence[Reference] | Mapping[str, Reference],
    y: Any = None,
    **options: Unpack[keywords.Score],
) -> Result:
    """Score fitted models on newly labelled rows. Loading a model runs its code.

    Parameters
    ----------
    data
        A file or a table with the `target`, or the X that goes with `y`.
    *models
        Each a run, any MLflow model URI, a list of those, or a dict by name.
    y
        The true labels, if `data` lacks them.
    **options
        Those of `evaltrack score`, such as `target`, `metric` and `by`.

    Returns
    -------
    Result
        The leaderboard on the rows that trained none of the models.

    Examples
    --------
    >>> evaltrack.score("sklearn:wine", "logistic").to_dict()["rows"]["used"]
    36
    """
    named = [
        [f"{name}={_reference(own)}" for name, own in each.items()]
        if isinstance(each, Mapping)
        else each
        for each in models
    ]
    return Result(_execute(Score, options, data=data, models=_references(named), y=y))


@_calls(ExportSplits)
def splits(run: Reference, **options: Unpack[keywords.ExportSplits]) -> "pd.DataFrame":
    """Export a run's splits, for a training loop in any framework.

    Parameters
    ----------
    run
        An id, a model's name, or a Result.
    **options
        Those of `evaltrack splits`.

    Returns
    -------
    DataFrame
        A line for each row in each fold. The held-out set counts as one more fold.

    Examples
    --------
    >>> list(evaltrack.splits("logistic"))
    ['row', 'part', 'repeat', 'fold', 'role']
    """
    return _frame(_execute(ExportSplits, options, run=_reference(run)))


@_calls(Import)
def import_predictions(predictions: Any, **options: Unpack[keywords.Import]) -> Result:
    """Record predictions that were made elsewhere, and compare them with the runs on their splits.

    Parameters
    ----------
    predictions
        A file or a DataFrame: the `test` lines of `splits`, with `predicted` added.
    **options
        Those of `evaltrack import`. `like` is the run that has the splits, and `name` the model's.

    Returns
    -------
    Result
        The comparison with the other runs on those splits.

    Examples
    --------
    >>> lines = evaltrack.splits("logistic").query("role == 'test'").assign(predicted="class_1")
    >>> result = evaltrack.import_predictions(lines, like="logistic", name="mine")
    >>> "mine" in set(result.leaderboard["model"])
    True
    """
    return Result(_execute(Import, options, file=predictions))


def log_predictions(
    y_true: Any,
    y_pred: Any = None,
    *,
    name: str | None = None,
    ids: Any = None,
    probabilities: Any = None,
    fold: Any = None,
    repeat: int | str | None = None,
    groups: Any = None,
    by: Any = None,
) -> str:
    """Write test predictions into the active MLflow run, for `compare` and `gate` to pair.

    Parameters
    ----------
    y_true, y_pred
        Each test row's true and predicted class or number.
    name
        The model's. The default is the run's name.
    ids
        A key for each row. Without it, the runs must have the same rows in the same order.
    probabilities
        A column for each class in sorted order, a DataFrame with the classes as its columns, or
        of two classes the later one's alone. A table of logits goes through the softmax.
    fold
        The fold that these rows are, or each row's. The run's parameter `fold` stands in. Rows
        without a fold are a test set.
    repeat
        The seed. Runs of one name with different repeats are one model.
    groups
        A label for each row, where rows are not independent.
    by
        A DataFrame or a dict of further columns, for `compare --by`. They are uploaded. You can
        also give them later, as `compare --by COL --data FILE --id COL`.

    Returns
    -------
    str
        The run's id.

    Examples
    --------
    >>> import mlflow
    >>> with mlflow.start_run():
    ...     run_id = evaltrack.log_predictions([0, 1, 1, 0], [0, 1, 0, 0], name="net", repeat=1)
    """
    from evaltrack._external.logged.arrays import log_arrays

    about = {"ids": ids, "fold": fold, "repeat": repeat, "groups": groups, "by": by}
    return log_arrays(y_true, y_pred, name=name, probabilities=probabilities, **about)


def features(*, dense: bool = False) -> Any:
    """The presets' features as a scikit-learn transformer, to begin a pipeline of your own.

    Parameters
    ----------
    dense
        Reduce any text to 100 components, where the matrix would otherwise be sparse.

    Returns
    -------
    transformer
        It turns numbers, categories, dates and text, with their gaps, into a matrix.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> svm = make_pipeline(evaltrack.features(), SVC())
    """
    from evaltrack._models.table_features import TableFeatures

    return TableFeatures(dense)


def _execute(
    command: type[Command[Outcome]], options: Mapping[str, Any], **operands: Any
) -> Outcome:
    runs = [key for key in ("against", "like", "splits_from") if options.get(key) is not None]
    options = {**options, **{key: _reference(options[key]) for key in runs}}
    return command.of(options, **operands).execute()


def _with_data(
    command: type[Command[Outcome]],
    run: Reference,
    X: Any,
    y: Any,
    given: Mapping[str, Any],
    **more: Any,
) -> Outcome:
    """Execute a command that needs again what the study had in memory."""
    options = {**given, "data": _one_data(X, given.get("data"))}
    arrays = {"y": y, **{key: options.pop(key, None) for key in keywords.Arrays.__annotations__}}
    return _execute(command, options, run=_reference(run), arrays=arrays, **more)


def _frame(reply: Reply) -> "pd.DataFrame":
    reply.table.attrs = reply.facts
    return reply.table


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


def _reference(run: Any) -> str:
    reference = run.run_id if isinstance(run, Result) else run
    if not isinstance(reference, str):
        raise InputError(
            f"A run is named by its id or name, or by a logged Result, not {run!r:.60}."
        )
    return reference


def _references(runs: Sequence[Any]) -> list[str]:
    listed = [one for item in runs for one in (item if isinstance(item, list | tuple) else [item])]
    return [_reference(one) for one in listed]
