"""Compare recorded runs on one set of splits."""

import dataclasses
from collections.abc import Sequence

from mlflow.entities import Run

from evaltrack._commands import selection as select
from evaltrack._commands.publish import local_report, place_of, with_provenance
from evaltrack._commands.selection import Selection
from evaltrack._comparison.comparison import Comparison, Provenance
from evaltrack._comparison.of_records import compare_records
from evaltrack._comparison.pairing import require_pairable
from evaltrack._errors import InputError, Notice, examples
from evaltrack._metrics.scoring import Scoring, choose_scoring
from evaltrack._models.baselines import BEST_CONSTANT, baseline_configs, best_constant_record
from evaltrack._options.commands import PairingOptions, VerdictOptions
from evaltrack._options.recorded import command_line
from evaltrack._record.assessment import Assessment
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.looks import find_looks
from evaltrack._tracking.tracker import Tracker


def compare_runs(
    tracker: Tracker,
    selection: Selection,
    options: PairingOptions,
    against: Run | None = None,
    strict: bool = True,
) -> Comparison:
    """Unless `strict`, runs that cannot be paired with the first are left out and named."""
    records = load_records(tracker, selection.runs)
    reference = records[selection.runs.index(against)] if against else None
    notices = list(selection.notices)
    if not strict:
        records = _pairable(records, reference, options, notices)
    notices += require_pairable(records, options.same_rows)
    scoring = scoring_of(records, options)
    records = _with_best_constant(records, scoring, reference, strict)
    comparison = compare_records([Assessment(r, scoring) for r in records], options, reference)
    looks = find_looks(tracker, records[0].data, records[0].splits)
    if looks is not None:
        notices += looks.notices((), selection.runs[0].data.tags[tags.ATTEMPT])
    saved = {run.info.run_id for run in selection.runs if tags.SAVED in run.data.tags}
    return dataclasses.replace(
        comparison,
        notices=(*comparison.notices, *notices),
        provenance=Provenance(
            saved_models=tuple(c.name for c in comparison.models if c.run_id in saved),
            held_out_looks=None if looks is None else looks.count(),
        ),
    )


def scoring_of(records: Sequence[Record], options: PairingOptions) -> Scoring:
    """What the options leave open is as the first run had it; costs, as any run had them."""
    costs = next((r.scoring.costs for r in records if r.scoring.costs is not None), None)
    recorded = dataclasses.replace(records[0].scoring, costs=costs)
    return choose_scoring(records[0].splits.target, options, recorded)


def _pairable(
    records: list[Record], needed: Record | None, options: PairingOptions, notices: list[Notice]
) -> list[Record]:
    kept: list[Record] = []
    refusals = []
    for record in records:
        try:
            require_pairable([*kept, record], options.same_rows)
            kept.append(record)
        except InputError as refusal:
            if record is needed:
                raise
            refusals += [] if record.baseline else [(record.name, refusal)]
    if refusals:
        message = f"Left out: {examples(name for name, _ in refusals)}. {refusals[0][1]}"
        notices.append(Notice("left-out", message))
    return kept


def _with_best_constant(
    records: list[Record], scoring: Scoring, needed: Record | None, named: bool
) -> list[Record]:
    """It depends on the metric and the costs, so it is made anew where they have changed."""
    config = baseline_configs(scoring, None).get(BEST_CONSTANT)
    records = [
        record
        for record in records
        if record is needed
        or not (record.baseline and record.name == BEST_CONSTANT)
        or record.config == config
    ]
    matters = (
        not named
        or scoring.metric.needs in ("costs", "two classes")
        or any(r.baseline for r in records)
    )
    if config is None or needed or not matters or any(r.config == config for r in records):
        return records
    return [*records, best_constant_record(records, scoring, config)]


def recall_study(tracker: Tracker, study: Run, options: VerdictOptions) -> Comparison:
    """A finished study's comparison, as its runs are now."""
    finder = Finder(tracker, [study.info.experiment_id])
    pairing = PairingOptions(alpha=options.alpha, rope=options.rope)
    comparison = compare_runs(tracker, select.named_runs(finder, [study.info.run_id]), pairing)
    first = next(c.assessment.record for c in comparison.contestants if c.assessment)
    place = dataclasses.replace(
        place_of(tracker, study.info.experiment_id),
        run_id=study.info.run_id,
        command=command_line(["run", first.data.source or "DATA"], first.options),
        report_file=local_report(tracker, study),
    )
    return with_provenance(comparison, place)
