"""Compare runs from a hand-written MLflow loop, by the scores of their folds.

`--foreign` finds each fold's score in child runs, by a parameter or tag such as `fold` (and
`repeat`) or by a name such as `fold 3`. Failing that, it reads the metric's steps. It takes them as
k folds unless you give `--test-ratio`.

Steps that look like epochs are refused. Those are six or more that rise or fall steadily, or begin
far from the rest; steps that do not simply count; and as many steps as a parameter such as
`epochs`. If they are folds, say so with `--test-ratio`. Seeds on one test set, or a few epochs, may
pass for folds when they are logged as steps.
"""

import dataclasses
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_scores import compare_scores
from evaltrack._errors import InputError, suggest
from evaltrack._external.score_tables import bare_metric
from evaltrack._options.groups import CompareOptions
from evaltrack._publishing.publish import located
from evaltrack._stored.gate import Demands, gated
from evaltrack._stored.newest_scores import judged
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.foreign import ONE_LINE, steps_of, what_it_holds
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._warnings import Caution, only
from evaltrack._words import listed

_FOLD_KEY = re.compile(r"(?:.*[._ ])?(?:fold|split)(?:[._ ]?(?:id|idx|index|no|num|number))?")
_REPEAT_KEY = re.compile(r"(?:.*[._ ])?(?:repeat|repetition|rep)")
_FOLD_IN_NAME = re.compile(r"(?:fold|split|cv)\W?_?(\d+)", re.IGNORECASE)
_FOLD_COUNT = re.compile(r"fold|splits?$|(^|[\W_])(cv|k)([\W_]|$)", re.IGNORECASE)
_OTHER_COUNT = re.compile(r"epoch|iter|step|round|estimators|seeds|trials", re.IGNORECASE)
_MOST_STEPS = 100
Scores = dict[tuple[int, int], float]  # by repeat and fold
_REPEAT_IN_NAME = re.compile(r"rep(?:eat)?\W?_?(\d+)", re.IGNORECASE)


def compare_foreign(
    finder: Finder, references: Sequence[str], options: CompareOptions
) -> tuple[Comparison, list[StoredRun]]:
    named = [*references, *filter(None, [options.against])]
    parents = find_parents(finder, named)
    if len(parents) < 2 or not options.metric:
        raise InputError("--foreign needs two RUNs or more, and the key of their --metric.")
    scores, left_out = fold_scores(finder, parents, options.metric, bool(options.test_ratio))
    folds = scores.index.get_level_values(1).nunique()
    if folds < 2:
        raise InputError("These runs have a single fold, which gives a test nothing to go on.")
    ratio = options.test_ratio or 1 / (folds - 1)
    run_ids = dict(zip(scores.columns, (run.id for run in parents), strict=True))
    against = None
    if options.against:
        wanted = find_parents(finder, [options.against])[0].id
        against = next(name for name, run_id in run_ids.items() if run_id == wanted)
    title = finder.tracker.experiment_name(parents[0].experiment_id)
    metric = bare_metric(options, scores)
    comparison = compare_scores(
        title,
        scores,
        metric,
        ratio,
        options,
        against,
        run_ids,
    )
    assumed = "" if options.test_ratio else f" They are taken as {folds}-fold; see --test-ratio."
    message = (
        "evaltrack cannot verify that these runs used the same folds. If they did not, or if these "
        f"are epochs or seeds, every p-value is wrong.{assumed}"
    )
    notices = [Caution.UNVERIFIED_FOLDS(message)]
    if left_out:
        notices.append(
            Caution.LEFT_OUT(f"Left out, as unfinished or failed: {listed(left_out, 5)}.")
        )
    return comparison.warned(*notices), parents


def gate_foreign(
    finder: Finder, reference: str, options: CompareOptions, demands: Demands
) -> Comparison:
    named, sides = (reference, str(options.against)), []
    for each in named:
        (run,) = find_parents(finder, [each])
        # An earlier run never stands in for one that failed or is unfinished.
        newest = next(finder.anywhere({tags.RUN_NAME: each}, 1), run)
        if not _finished(newest):
            raise InputError(f"The run {newest} cannot be used: it is failed or unfinished.")
        title = finder.tracker.experiment_name(run.experiment_id)
        sides.append(dataclasses.replace(judged(each, run), source="folds", data=title))

    def compare(own: CompareOptions) -> Comparison:
        comparison = compare_foreign(finder, [reference], own)[0]
        for notice in only(comparison.notices, Caution.UNDEFINED_METRIC):
            raise InputError(
                f"A gate needs every fold of both runs. {notice.message.partition('. ')[0]}."
            )
        return comparison

    return located(gated(compare, options, demands, *sides), finder.tracker, run.experiment_id)


def find_parents(finder: Finder, references: Sequence[str]) -> list[StoredRun]:
    """The runs with these ids, or else the newest finished run of each name."""
    tracker, parents = finder.tracker, {}
    for reference in references:
        everywhere = finder.named_experiments or tracker.experiment_ids()
        named = tracker.search(everywhere, {"mlflow.runName": reference}, page=100)
        run = finder.by_id(reference) if len(reference) >= 8 else None
        run = run or next(filter(_finished, named), None) or finder.by_id(reference)
        if run is None:
            raise InputError(f"There is no finished run {reference!r}.")
        if not _finished(run):
            raise InputError(f"The run {run} is deleted, failed or unfinished.")
        parents[run.id] = run
    return list(parents.values())


def fold_scores(
    finder: Finder, parents: Sequence[StoredRun], key: str, are_splits: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """A line for each (repeat, fold) and a column for each parent; and the children left out.

    `are_splits` is the user's word that a metric's steps are no training curve.
    """
    names, columns, left_out, stepped = Counter(run.name for run in parents), {}, [], []
    for parent in parents:
        children = list(finder.tracker.search([parent.experiment_id], {tags.PARENT: parent.id}))
        left_out += [str(child) for child in children if not _finished(child)]
        children = list(filter(_finished, children))
        logged = set(itertools.chain.from_iterable(child.metrics for child in children))
        if key in logged:
            scores = _of_children(parent, children, key)
        elif key in parent.metrics:
            scores = _of_steps(finder.tracker, parent, key)
            stepped.append((parent, scores))
        elif known := logged | parent.metrics.keys():
            raise InputError(f"No fold of {parent} has the metric {key!r}. {suggest(key, known)}")
        else:
            raise InputError(what_it_holds(finder.tracker, parent, is_foreign=True))
        name = parent.name
        columns[name if names[name] == 1 else f"{name} ({parent.id[:8]})"] = scores
    if not are_splits:
        _refuse_training_curves(stepped, key)
    _require_same_numbering(parents, list(columns.values()))
    # MLflow clips an infinite metric to the largest finite number.
    table = pd.DataFrame(columns).sort_index()
    return table.where(table.abs() < 1e308), left_out


def _of_children(parent: StoredRun, children: list[StoredRun], key: str) -> Scores:
    scores = {_place(child): child.metrics.get(key, math.nan) for child in children}
    if len(scores) < len(children):
        raise InputError(
            f"Several child runs of {parent} claim the same fold. Delete the extra "
            "ones, or give each a `repeat` parameter."
        )
    return scores


def _of_steps(tracker: Tracker, run: StoredRun, key: str) -> Scores:
    steps = steps_of(tracker, run, key)
    if len(steps) < 2:
        raise InputError(
            f"{key!r} has one value, not one for each fold. " + what_it_holds(tracker, run, True)
        )
    if len(dict(steps)) < len(steps):
        raise InputError(
            f"The run {run} has several values of {key!r} at one step, so they cannot be paired. "
            f"Log each fold's with `mlflow.log_metric({key!r}, score, step=fold)`."
        )
    return {(0, step): value for step, value in steps}


def _refuse_training_curves(runs: Sequence[tuple[StoredRun, Scores]], key: str) -> None:
    """Most metrics with steps are epochs on one validation set, or seeds on one test set."""

    for run, scores in runs:
        if sign := _unlike_folds(run, scores, key):
            raise InputError(
                f"The steps of {key!r} in {run} do not look like folds: {sign}. If they are, say "
                f"so with --test-ratio. If not, add {ONE_LINE} to the loop."
            )


def _unlike_folds(run: StoredRun, scores: Scores, key: str) -> str | None:
    steps, values = np.array([step for _, step in scores]), np.array([*scores.values()])
    counts = [name for name, value in run.params.items() if value == str(len(values))]
    if any(map(_FOLD_COUNT.search, [key, *counts])):
        return None
    if param := next(filter(_OTHER_COUNT.search, counts), None):
        return f"there are as many as its {param!r}"
    if any("epoch" in name.lower() for name in run.metrics):
        return "it logs epochs"
    if steps[-1] > min(2 * len(steps), _MOST_STEPS):
        return f"they go up to {steps[-1]:,}"
    # Folds would show either of these in under 1 of 100 runs, which five values are too few for.
    if len(values) > 5 and np.ptp(values):
        trend = abs(np.corrcoef(steps, pd.Series(values).rank())[0, 1])
        if trend > min(0.99, 2.58 / math.sqrt(len(values) - 1)):
            return "they rise or fall steadily"
        if abs(values[0] - values[1:].mean()) > 6 * values[1:].std(ddof=1) > 0:
            return "the first lies far from the rest"
    return None


def _require_same_numbering(parents: Sequence[StoredRun], columns: list[dict]) -> None:
    """A missing fold is tolerated; folds counted from 0 beside folds counted from 1 are not."""
    fullest = max(columns, key=len)
    for parent, scores in zip(parents, columns, strict=True):
        if not scores.keys() <= fullest.keys():
            raise InputError(
                f"The folds of {parent} are not numbered like those of the other runs "
                "(from 0 in one and from 1 in another?), so they cannot be paired."
            )


def _finished(run: StoredRun) -> bool:
    return run.status == "FINISHED" and not run.is_deleted


def _place(child: StoredRun) -> tuple[int, int]:
    logged = {**child.metrics, **child.tags, **child.params}

    def number(key_pattern: re.Pattern[str], name_pattern: re.Pattern[str]) -> int | None:
        for key in sorted(logged, key=len):
            if key_pattern.fullmatch(key.lower()) and re.fullmatch(r"\d+(\.0)?", str(logged[key])):
                return int(float(str(logged[key])))
        found = name_pattern.search(child.title)
        return int(found[1]) if found else None

    fold = number(_FOLD_KEY, _FOLD_IN_NAME)
    if fold is None:
        raise InputError(
            f"Cannot tell which fold the child run {child} is. Give each child a "
            "parameter or tag `fold`, or a name such as `fold 3`. If they are seeds on one test "
            f"set, their scores can name no winner: add {ONE_LINE}, with `repeat=seed`."
        )
    return number(_REPEAT_KEY, _REPEAT_IN_NAME) or 0, fold
