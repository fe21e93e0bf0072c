"""`gate`: is the candidate surely better than the reference, or surely not much worse?"""

import dataclasses
import math

from evaltrack._commands.of_runs import METRIC_NOT_LOADED, METRIC_REVERSED, compare_runs
from evaltrack._commands.selection import Selection
from evaltrack._comparison.comparison import Comparison, Gate
from evaltrack._errors import InputError
from evaltrack._options.commands import GateOptions
from evaltrack._output import write_output
from evaltrack._publishing.publish import located
from evaltrack._report.notes import gate_summary
from evaltrack._report.numbers import level
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import finder_for


def check_gate(reference: str, options: GateOptions) -> Comparison:
    with connected(locate(options.tracking_uri)) as tracker:
        finder = finder_for(tracker, options.experiment)
        candidate, against = finder.latest(reference), finder.latest(str(options.against))
        if candidate.id == against.id:
            raise InputError(f"Both sides of the gate are the same run, {against}.")
        comparison = compare_runs(tracker, Selection([against, candidate], []), options, against)
        comparison = located(comparison, tracker, candidate.experiment_id)
    for notice in comparison.notices:  # a gate on another metric would pass the wrong model
        if notice.code in (METRIC_NOT_LOADED, METRIC_REVERSED):
            raise InputError(f"The gate needs the metric of {against}. {notice.message}")
    metric, evidence = comparison.metric, comparison.pairs[0].findings.decisive
    if evidence is None or math.isnan(evidence.low):
        sealed = any(record.sealed for record in comparison.records)
        raise InputError(
            f"{candidate} and {against} have no part on which {metric.name} can "
            f"be tested for both, so the gate cannot pass.{' Finalize the sealed one.' * sealed}"
        )
    least, most = sorted(metric.sign * bound for bound in (evidence.low, evidence.high))
    passed = least > -options.margin
    reason = (
        f"The improvement in {metric.title} is between {least:.3g} and {most:.3g} "
        f"({level(options.alpha)} interval), and must lie above {-options.margin or 0:g}."
    )
    if options.summary:
        write_output(options.summary, gate_summary(comparison, passed, reason).encode())
    return dataclasses.replace(comparison, gate=Gate(passed, reason))
