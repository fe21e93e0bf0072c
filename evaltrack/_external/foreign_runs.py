"""Compare runs from a hand-written MLflow loop, by their per-fold metrics."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_scores import compare_scores
from evaltrack._errors import InputError, suggest
from evaltrack._external.score_tables import bare_metric
from evaltrack._options.groups import CompareOptions
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._warnings import Caution
from evaltrack._words import listed

_FOLD_KEY = re.compile(r"(?:.*[._ ])?(?:fold|split)(?:[._ ]?(?:id|idx|index|no|num|number))?")
_REPEAT_KEY = re.compile(r"(?:.*[._ ])?(?:repeat|repetition|rep)")
_FOLD_IN_NAME = re.compile(r"(?:fold|split|cv)\W?_?(\d+)", re.IGNORECASE)
_REPEAT_IN_NAME = re.compile(r"rep(?:eat)?\W?_?(\d+)", re.IGNORECASE)


def compare_foreign(
    finder: Finder, references: Sequence[str], options: CompareOptions
) -> tuple[Comparison, list[StoredRun]]:
    named = [*references, *filter(None, [options.against])]
    parents = find_parents(finder, named)
    if len(parents) < 2 or not options.metric:
        raise InputError("--foreign needs two RUNs or more, and the key of their --metric.")
    scores, left_out = fold_scores(finder, parents, options.metric)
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
        "evaltrack cannot verify that these runs used the same folds. If they did not, the pairing "
        f"and every p-value are wrong.{assumed}"
    )
    notices = [Caution.UNVERIFIED_FOLDS(message)]
    if left_out:
        notices.append(
            Caution.LEFT_OUT(f"Left out, as unfinished or failed: {listed(left_out, 5)}.")
        )
    return comparison.warned(*notices), parents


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
    finder: Finder, parents: Sequence[StoredRun], key: str
) -> tuple[pd.DataFrame, list[str]]:
    """A line for each (repeat, fold) and a column for each parent; and the children left out."""
    names, columns, left_out = Counter(run.name for run in parents), {}, []
    for parent in parents:
        own = {tags.PARENT: parent.id}
        children = list(finder.tracker.search([parent.experiment_id], own))
        left_out += [str(child) for child in children if not _finished(child)]
        children = list(filter(_finished, children))
        if not children:
            raise InputError(f"The run {parent} has no finished child runs to pair by fold.")
        logged = set(itertools.chain.from_iterable(child.metrics for child in children))
        if key not in logged:
            raise InputError(f"No fold of {parent} has the metric {key!r}. {suggest(key, logged)}")
        scores = {_place(child): child.metrics.get(key, math.nan) for child in children}
        if len(scores) < len(children):
            raise InputError(
                f"Several child runs of {parent} claim the same fold. Delete the extra "
                "ones, or give each a `repeat` parameter."
            )
        name = parent.name
        columns[name if names[name] == 1 else f"{name} ({parent.id[:8]})"] = scores
    _require_same_numbering(parents, list(columns.values()))
    # MLflow clips an infinite metric to the largest finite number.
    table = pd.DataFrame(columns).sort_index()
    return table.where(table.abs() < 1e308), left_out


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
            "parameter or tag `fold`, or a name such as `fold 3`."
        )
    return number(_REPEAT_KEY, _REPEAT_IN_NAME) or 0, fold
