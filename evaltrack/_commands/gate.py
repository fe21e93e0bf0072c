"""`gate`: is the candidate surely better than the reference, or surely not much worse?"""

import math
from dataclasses import dataclass
from pathlib import Path

from evaltrack._commands.of_runs import compare_runs
from evaltrack._commands.publish import place_of, with_provenance
from evaltrack._commands.selection import Selection
from evaltrack._comparison.comparison import Comparison
from evaltrack._errors import InputError
from evaltrack._options.commands import GateOptions
from evaltrack._report.notes import gate_summary
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import called, finder_for


@dataclass(frozen=True)
class Gate:
    comparison: Comparison
    passed: bool
    reason: str


def check_gate(reference: str, options: GateOptions) -> Gate:
    with connected(locate(options.tracking_uri)) as tracker:
        finder = finder_for(tracker, options.experiment)
        candidate, against = finder.latest(reference), finder.latest(str(options.against))
        if candidate.info.run_id == against.info.run_id:
            raise InputError(f"Both sides of the gate are the same run, {called(against)}.")
        comparison = compare_runs(tracker, Selection([against, candidate], []), options, against)
        comparison = with_provenance(comparison, place_of(tracker, candidate.info.experiment_id))
    metric, evidence = comparison.metric, comparison.pairs[0].findings.decisive
    if evidence is None or math.isnan(evidence.low):
        sealed = any(c.assessment and c.assessment.record.sealed for c in comparison.models)
        raise InputError(
            f"{called(candidate)} and {called(against)} have no part on which {metric.name} can "
            f"be tested for both, so the gate cannot pass.{' Finalize the sealed one.' * sealed}"
        )
    least, most = sorted(metric.sign * bound for bound in (evidence.low, evidence.high))
    passed = least > -options.margin
    reason = (
        f"The improvement in {metric.title} is between {least:.3g} and {most:.3g} "
        f"({1 - options.alpha:.0%} interval), and must lie above {-options.margin or 0:g}."
    )
    if options.summary:
        Path(options.summary).write_text(gate_summary(comparison, passed, reason), encoding="utf-8")
    return Gate(comparison, passed, reason)
