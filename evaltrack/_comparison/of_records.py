"""Compare models from their recorded predictions. `run` and `compare` both end here."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.best import contenders
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._comparison.significance.table import find_test
from evaltrack._comparison.verdict import Findings, Pair, judge_family, weigh_predictions
from evaltrack._comparison.warnings import comparison_warnings
from evaltrack._data.rows import Segments
from evaltrack._errors import InputError, examples, suggest
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scoring import Scoring
from evaltrack._options.groups import VerdictOptions
from evaltrack._record.record import Record
from evaltrack._splits.table import Splits


def assessed(
    records: Sequence[Record], scoring: Scoring, options: VerdictOptions
) -> list[Assessment]:
    """Pairable records, all on the splits of the one that knows most of their rows."""
    splits = max(
        (record.splits for record in records),
        key=lambda each: (each.rows.groups is not None, each.rows.times is not None),
    )
    newest_last = sorted(records, key=lambda each: each.started)
    segments = {own.by: own for each in newest_last for own in each.splits.rows.segments}
    if len(segments) > len(splits.rows.segments):
        splits = segmented(splits, tuple(segments.values()))
    if seeded := [record.name for record in records if record.seeds]:
        scoring = scoring.over_seeds()
        if not isinstance(find_test(options.test), RowsTest):
            raise InputError(
                f"--test {options.test} takes one fit of each model, and {examples(seeded)} had "
                "several seeds. Leave out --test."
            )
    return [
        Assessment(dataclasses.replace(each, splits=splits), scoring, options.test)
        for each in records
    ]


def segmented(splits: Splits, segments: tuple[Segments, ...]) -> Splits:
    return dataclasses.replace(splits, rows=dataclasses.replace(splits.rows, segments=segments))


def compare_records(
    assessments: Sequence[Assessment], options: VerdictOptions, against: Assessment | None = None
) -> Comparison:
    """The records must be pairable, and judged by one scoring."""
    first = assessments[0]
    metric, splits = first.scoring.metric, first.record.splits
    first.test.require_fit(splits, metric)
    names = entry_names([assessment.record for assessment in assessments])
    entries = ranked([_entry(*named) for named in zip(names, assessments, strict=True)], metric)
    reference = next((c for c in entries if against and c.assessment is against), None)

    def weigh(a: Entry, b: Entry) -> Findings:
        assert a.assessment and b.assessment
        return weigh_predictions(a.assessment, b.assessment, metric, options.alpha)

    has_seeds = any(own.record.seeds for own in assessments)  # whose luck no rows would lessen
    rows = None if has_seeds else len(splits.rows)
    pairs = judge_all(entries, reference, weigh, metric, options, rows)
    repeated = len(splits.tested) > 1.5 * len(splits.first_tests)
    notices = first.test.warnings(repeated, on_folds=len(splits.folds) > 1)
    notices += comparison_warnings(entries, pairs, first.scoring, splits)
    notices += [notice for assessment in assessments for notice in assessment.record.notices]
    return Comparison(
        first.record.data.name,
        metric,
        options.alpha,
        entries,
        pairs,
        tuple(dict.fromkeys(notices)),
        splits,
        options.rope,
        could_be_best=contenders(entries, pairs, weigh, metric, options.alpha),
    )


def ranked_assessments(assessments: Sequence[Assessment]) -> list[Assessment]:
    entries = [_entry(each.record.name, each) for each in assessments]
    return [c.assessment for c in ranked(entries, assessments[0].scoring.metric) if c.assessment]


def _entry(name: str, assessment: Assessment) -> Entry:
    record = assessment.record
    run_id = record.origin.run_id if record.origin else None
    if record.failure:
        line, private = record.failure.splitlines()[0], record.private_failure
        return Entry(name, run_id, record.baseline, failure=line, private_failure=private)
    return Entry(name, run_id, record.baseline, assessment)


def entry_names(records: Sequence[Record]) -> list[str]:
    """Runs of one name are told apart by their users, or else by their ids."""
    same_name = collections.Counter(record.name for record in records)
    same_user = collections.Counter((r.name, r.origin.user) for r in records if r.origin)

    def name(record: Record) -> str:
        origin = record.origin
        if same_name[record.name] == 1 or origin is None:
            return record.name
        alone = same_user[record.name, origin.user] == 1
        return f"{record.name} ({origin.user if alone else origin.run_id[:8]})"

    return [name(record) for record in records]


def ranked(entries: Sequence[Entry], metric: Metric) -> tuple[Entry, ...]:
    """Best first. Held-out scores order only those without folds, and never break a tie."""
    on_folds = any(c.estimate("cv", metric) for c in entries if not c.baseline)
    on_folds = on_folds or all(c.baseline for c in entries)

    def place(entry: Entry) -> tuple[int, float, bool]:
        estimate = entry.estimate("cv", metric) if on_folds else None
        tier = 0 if estimate else 1
        estimate = estimate or entry.estimate("held_out", metric)
        if estimate is None or not estimate.defined:
            return 3 if entry.failure else 2, math.inf, entry.baseline
        return tier, float(f"{-metric.sign * estimate.value:.12g}"), entry.baseline

    order = sorted(entries, key=place)
    # Beneath the baselines, a model without folds would look worse than chance.
    folded = [n for n, c in enumerate(order) if place(c)[0] == 0 and not c.baseline]
    end = max(folded, default=len(order)) + 1
    return (*order[:end], *sorted(order[end:], key=lambda c: c.baseline or place(c)[0] != 1))


def judge_all(
    entries: Sequence[Entry],
    against: Entry | None,
    weigh: Callable[[Entry, Entry], Findings],
    metric: Metric,
    options: VerdictOptions,
    rows: int | None = None,
) -> tuple[Pair, ...]:
    """The models' pairs are one family for Holm, and the tests against baselines another."""
    finished = [c for c in entries if not c.failure]
    models = [c for c in finished if not c.baseline]
    baselines = [c for c in finished if c.baseline]
    families = [list(itertools.combinations(models, 2)), list(itertools.product(models, baselines))]
    if against is not None:
        families = [
            [(c, against) for c in side if c is not against] for side in (models, baselines)
        ]
    return tuple(
        pair
        for family in families
        for pair in judge_family(
            [(a.name, b.name, weigh(a, b)) for a, b in family],
            metric,
            options.alpha,
            options.rope,
            rows,
        )
    )


def model_named(name: str | None, names: list[str]) -> str | None:
    if name is not None and name not in names:
        raise InputError(f"--against names no model here: {name!r}. {suggest(name, names)}")
    return name
