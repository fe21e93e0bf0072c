"""A gate: is the candidate surely better than the reference, or surely not much worse?

It tests one pair, on the metric of the `--against` model's study or the one that `score` was given.
It uses the folds if both models have them, and else the held-out rows. It passes if the interval of
the improvement lies above 0, or above −X with `--margin X`. Each `--guard` is tested at `--alpha`,
and a guard that the rows are too few to judge passes. The output says which version, data and date
each side stands for.

Models that are given by name or URI are judged by the newest rows on which `score` has scored them
all. Failing that, their studies' predictions decide. Scores stay with the fitted model: they do not
pass to the next one that gets its alias, name or folder. To choose the results yourself, give run
ids.

The gate refuses, with exit status 2:

- runs that are missing or cannot be paired;
- a name whose newest run failed or is unfinished, so that yesterday's run cannot pass today's
  build;
- two versions that have not been scored on the same rows, once either has been scored, or if either
  is written without `models:/`;
- scores from a file of which a tenth or more trained either model;
- a model that failed the last time that it was scored.

The JSON's `gate` has `passed`, `reason` and `guards`. Each guard has its `name`, `passed`, and its
improvement's `low` and `high`. The `candidate` and `against` each have the `reference` as given,
`name`, `version` (a URI), `run_id`, `data`, `date`, and a `source`: `score`, `study`, `evaluation`,
`predictions` or `folds`.
"""

import dataclasses
import math
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from evaltrack._comparison.comparison import Comparison, GateVerdict, Guard, Judged
from evaltrack._comparison.lacking import lost_to_others, with_lacking_rows
from evaltrack._data.labels import match_label
from evaltrack._display.numbers import level, percent
from evaltrack._display.wording import measure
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
Options = TypeVar("Options", bound=PairingOptions)


@dataclasses.dataclass(frozen=True)
class Demands:
    """What a gate asks, beyond a lead in the metric that ranks."""

    margin: float = 0
    guards: Sequence[str] = ()  # each a metric, perhaps with :higher or :lower after it
    may_skip: bool = False  # the rows that the candidate has no result for

    @property
    def directions(self) -> dict[str, str | None]:
        found = (
            re.fullmatch(r"(.*?)(?::(higher|lower))?", each, re.DOTALL) for each in self.guards
        )
        return {own[1]: own[2] for own in found if own}

    @property
    def guard_names(self) -> list[str]:
        return list(self.directions)


def judge_gate(
    finder: Finder, reference: str, options: PairingOptions, demands: Demands
) -> Comparison:
    """The comparison of RUN with --against, which has the gate's verdict."""
    tracker, named = finder.tracker, (reference, str(options.against))
    candidate, against = _runs(finder, named)
    runs = [*finder.seeds(named[1], against), *finder.seeds(named[0], candidate)]

    def compare(own: PairingOptions) -> Comparison:
        comparison = compare_runs(tracker, ChosenRuns(runs, []), own, against)
        if not comparison.pairs:
            raise InputError(f"Both sides of the gate are seeds of one model, {against.name!r}.")
        for run in (candidate, against):
            _require_new_rows(run, comparison)
        # A gate on another metric would pass the wrong model.
        for notice in only(comparison.notices, Caution.METRIC_NOT_LOADED, Caution.METRIC_REVERSED):
            raise InputError(f"The gate needs the metric of {against}. {notice.message}")
        return comparison

    options = _by_its_study(tracker, against, options)
    comparison = gated(compare, options, demands, *map(judged, named, (candidate, against)))
    return located(comparison, tracker, candidate.experiment_id)


def gated(
    compare: Callable[[Options], Comparison],
    options: Options,
    demands: Demands,
    candidate: Judged,
    against: Judged,
) -> Comparison:
    """The one pair that `compare` gives, with the verdict on it and on each guard."""
    sides = " and ".join(f"{own.name!r} ({own.run_id[:8]})" for own in (candidate, against))
    comparison = compare(options)
    least, most = _improvement(comparison, sides)
    reasons = [
        f"The improvement in {comparison.metric.title} is between {least:.3g} and {most:.3g} "
        f"({level(options.alpha)} interval), and must lie above {-demands.margin or 0:g}."
    ]
    if least > -demands.margin and not demands.may_skip:
        lacking, least = with_lacking_rows(comparison, comparison.pairs[0].a, least)
        if not least > -demands.margin:
            reasons.append(_unless_skipped(comparison, lacking))
    guards, beside = [], []
    for name, side in demands.directions.items():
        beside.append(own := _by_guard(compare, options, name, side))
        low, high = _improvement(own, sides)
        holds = own.pairs[0].verdict != "b_better"
        reasons.append(
            f"The guard {measure(own.metric)} is {'not ' * holds}surely worse: its improvement is "
            f"between {low:.3g} and {high:.3g}."
        )
        lacking, at_worst = with_lacking_rows(own, own.pairs[0].a, high)
        if holds and lacking and at_worst < 0 and not demands.may_skip:
            holds = False
            reasons.append(_unless_skipped(own, lacking))
        guards.append(Guard(own.metric.name, holds, low, high))
    passed = bool(least > -demands.margin) and all(guard.passed for guard in guards)
    notices = dict.fromkeys(n for own in (comparison, *beside) for n in own.notices)
    return dataclasses.replace(
        comparison,
        gate=GateVerdict(passed, " ".join(reasons), candidate, against, guards),
        beside=tuple(own for own in beside if own.metric.name != comparison.metric.name),
        notices=tuple(notices),
    )


def _unless_skipped(comparison: Comparison, lacking: float) -> str:
    alone = " If only a third system of its table lacked them, compare the two again alone."
    return (
        f"But the candidate has no result for {percent(lacking)} of the rows, and might not pass "
        "if it did badly on those. To leave them out, give --blank skip."
    ) + alone * bool(lost_to_others(comparison))


def _by_guard(
    compare: Callable[[Options], Comparison], options: Options, name: str, side: str | None
) -> Comparison:
    higher, lower = side == "higher", side == "lower"
    own = dataclasses.replace(options, metric=name, rope=None)
    if name != options.metric:  # people checked only the scorer that ranks
        own = dataclasses.replace(own, checked=None)
    try:
        return compare(dataclasses.replace(own, higher_is_better=higher, lower_is_better=lower))
    except InputError as error:
        message = re.sub(
            r"--(higher|lower)-is-better", lambda m: f"--guard {name}:{m[1]}", str(error)
        )
        raise InputError(message) from None


def _improvement(comparison: Comparison, sides: str) -> tuple[float, float]:
    """The ends of its interval."""
    metric, evidence = comparison.metric, comparison.pairs[0].findings.decisive
    if evidence is None or math.isnan(evidence.low):
        sealed = any(record.sealed for record in comparison.records)
        raise InputError(
            f"{sides} have no part on which {metric.name} can "
            f"be tested for both, so the gate cannot pass.{' Finalize the sealed one.' * sealed}"
        )
    if not evidence.can_decide:
        raise InputError(
            f"{sides} have one fit each, which may be lucky, so the gate cannot "
            "pass. Run them with --folds 2 or more, give both a held-out score, or `score` them."
        )
    least, most = sorted(metric.sign * bound for bound in (evidence.low, evidence.high))
    return least, most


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
    positive, order = positive if is_known else options.positive, then.scoring.order
    if options.order or scored.scoring.order:
        order = options.order
    return dataclasses.replace(options, metric=metric, positive=positive, order=order)


def _require_new_rows(run: StoredRun, comparison: Comparison) -> None:
    """`score` leaves out the rows that trained a model. A stored run without the tag kept them."""
    own = (r for r in comparison.records if r.origin and r.origin.run_id == run.id)
    record = next((r for r in own if only(r.notices, Caution.SEEN_ROWS)), None)
    if record and float(run.tags.get(tags.SEEN, 1)) >= _MORE_THAN_COPIES:
        raise InputError(
            f"{run} was last scored on {record.data.name}, which holds rows that trained it, so "
            "the gate cannot go by that. Score both models on new rows (`predict` marks the others "
            "as `seen`), or give the ids of their studies' runs."
        )
