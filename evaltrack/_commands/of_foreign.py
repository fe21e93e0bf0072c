"""Compare runs from a hand-written MLflow loop, by their per-fold metrics."""

from collections.abc import Sequence

from evaltrack._commands.scores import bare_metric
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_scores import compare_scores
from evaltrack._comparison.significance.deciding import ScoreDesign
from evaltrack._errors import InputError
from evaltrack._options.commands import CompareOptions
from evaltrack._tracking import foreign
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._warnings import Caution
from evaltrack._words import listed


def compare_foreign(
    finder: Finder, references: Sequence[str], options: CompareOptions
) -> tuple[Comparison, list[StoredRun]]:
    named = [*references, *filter(None, [options.against])]
    parents = foreign.find_parents(finder, named)
    if len(parents) < 2 or not options.metric:
        raise InputError("--foreign needs two RUNs or more, and the key of their --metric.")
    scores, left_out = foreign.fold_scores(finder, parents, options.metric)
    folds = scores.index.get_level_values(1).nunique()
    if folds < 2:
        raise InputError("These runs have a single fold, which gives a test nothing to go on.")
    ratio = options.test_ratio or 1 / (folds - 1)
    run_ids = dict(zip(scores.columns, (run.id for run in parents), strict=True))
    against = None
    if options.against:
        wanted = foreign.find_parents(finder, [options.against])[0].id
        against = next(name for name, run_id in run_ids.items() if run_id == wanted)
    title = finder.tracker.experiment_name(parents[0].experiment_id)
    metric = bare_metric(options, scores)
    comparison = compare_scores(
        title,
        scores,
        metric,
        ScoreDesign(ratio, scores.index.get_level_values(0).nunique()),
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
