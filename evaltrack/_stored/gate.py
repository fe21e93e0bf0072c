"""A gate: is the candidate surely better than the reference, or surely not much worse?"""

import dataclasses
import math
from collections.abc import Sequence

from evaltrack._comparison.comparison import Comparison, GateVerdict
from evaltrack._data.labels import match_label
from evaltrack._display.numbers import level
from evaltrack._errors import InputError
from evaltrack._metrics.scoring import metric_flags
from evaltrack._options.groups import PairingOptions
from evaltrack._publishing.publish import located
from evaltrack._stored.newest_scores import judged, newest_scores
from evaltrack._stored.of_runs import compare_runs
from evaltrack._stored.selection import ChosenRuns
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder, require_sound
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._warnings import Caution, only

# Of the rows. New data may repeat a few old rows; with more, it is most likely the wrong file.
_MORE_THAN_COPIES = 0.1


def judge_gate(
    finder: Finder, reference: str, options: PairingOptions, margin: float
) -> Comparison:
    """The comparison of RUN with --against, which has the gate's verdict."""
    tracker, named = finder.tracker, (reference, str(options.against))
    candidate, against = _runs(finder, named)
    options = _by_its_study(tracker, against, options)
    comparison = compare_runs(tracker, ChosenRuns([against, candidate], []), options, against)
    comparison = located(comparison, tracker, candidate.experiment_id)
    for run in (candidate, against):
        _require_new_rows(run, comparison)
    # A gate on another metric would pass the wrong model.
    for notice in only(comparison.notices, Caution.METRIC_NOT_LOADED, Caution.METRIC_REVERSED):
        raise InputError(f"The gate needs the metric of {against}. {notice.message}")
    metric, evidence = comparison.metric, comparison.pairs[0].findings.decisive
    if evidence is None or math.isnan(evidence.low):
        sealed = any(record.sealed for record in comparison.records)
        raise InputError(
            f"{candidate} and {against} have no part on which {metric.name} can "
            f"be tested for both, so the gate cannot pass.{' Finalize the sealed one.' * sealed}"
        )
    if not evidence.can_decide:
        raise InputError(
            f"{candidate} and {against} have one fit each, which may be lucky, so the gate cannot "
            "pass. Run them with --folds 2 or more, give both a held-out score, or `score` them."
        )
    least, most = sorted(metric.sign * bound for bound in (evidence.low, evidence.high))
    passed = least > -margin
    reason = (
        f"The improvement in {metric.title} is between {least:.3g} and {most:.3g} "
        f"({level(options.alpha)} interval), and must lie above {-margin or 0:g}."
    )
    gate = GateVerdict(passed, reason, *map(judged, named, (candidate, against)))
    return dataclasses.replace(comparison, gate=gate)


def _runs(finder: Finder, references: Sequence[str]) -> tuple[StoredRun, StoredRun]:
    scores = newest_scores(finder, references, strict=True)
    candidate, against = (
        require_sound(scores[each]) if each in scores else finder.latest(each)
        for each in references
    )
    if against.is_baseline and references[1] not in scores:  # `score` makes baselines too
        against = newest_scores(finder, references[1:], candidate).get(references[1], against)
    if candidate.id == against.id:
        raise InputError(f"Both sides of the gate are the same run, {against}.")
    return candidate, require_sound(against)


def _by_its_study(tracker: Tracker, against: StoredRun, options: PairingOptions) -> PairingOptions:
    """`score` takes its metric from its first model, and their order must not decide a gate."""
    source = tracker.get(against.tags[tags.SCORED]) if tags.SCORED in against.tags else None
    if source is None or options.metric is not None:
        return options
    scored, then = (load_record(tracker, run) for run in (against, source))
    if "metric" in scored.options:
        return options
    if (metric := then.scoring.metric.loaded()) is None:
        flags = metric_flags(then.scoring.metric)
        raise InputError(f"The gate needs the metric of {against}. Give {flags}.")
    positive = options.positive or scored.options.get("positive")
    if positive is None and then.scoring.positive is not None:
        positive = then.splits.rows.labels[then.scoring.positive]
    is_known = positive is not None and match_label(positive, scored.splits.rows.labels) is not None
    return dataclasses.replace(
        options, metric=metric, positive=positive if is_known else options.positive
    )


def _require_new_rows(run: StoredRun, comparison: Comparison) -> None:
    """`score` leaves out the rows that trained a model. A stored run without the tag kept them."""
    (record,) = (r for r in comparison.records if r.origin and r.origin.run_id == run.id)
    has_seen = only(record.notices, Caution.SEEN_ROWS)
    if has_seen and float(run.tags.get(tags.SEEN, 1)) >= _MORE_THAN_COPIES:
        raise InputError(
            f"{run} was last scored on {record.data.name}, which holds rows that trained it, so "
            "the gate cannot go by that. Score both models on new rows (`predict` marks the others "
            "as `seen`), or give the ids of their studies' runs."
        )
