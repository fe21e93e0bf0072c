"""A gate on GenAI evaluations or logged predictions, which nothing stale or failed may pass."""

import dataclasses
import functools
from collections.abc import Sequence

from evaltrack._comparison.comparison import Comparison, Judged
from evaltrack._errors import InputError, examples
from evaltrack._external.members import Evaluations, Member, newest_members
from evaltrack._external.outside import Outside, defect_of
from evaltrack._options.groups import CompareOptions
from evaltrack._publishing.publish import located
from evaltrack._stored.gate import Demands, gated
from evaltrack._stored.newest_scores import judged
from evaltrack._tracking import tags
from evaltrack._tracking.logged import active_run_id
from evaltrack._warnings import Caution, only


def gate_outside(
    outside: Outside, references: Sequence[str], options: CompareOptions, demands: Demands
) -> Comparison:
    evaluations = outside.evaluations
    sides = [_side(evaluations, *each) for each in zip(references, outside.sides, strict=True)]
    if sides[0].name == sides[1].name:
        raise InputError(f"Both sides of the gate are the same model, {sides[0].name!r}.")
    for notice in only(outside.notices, Caution.MIXED_SEEDS):
        raise InputError(f"The gate cannot tell which runs to take. {notice.message}")
    options = evaluations.for_gate(options, demands.guard_names)
    compare = functools.partial(evaluations.compare, alone=True)
    found = gated(compare, options, demands, *sides)
    assert found.gate is not None
    if found.gate.passed and only(found.notices, Caution.SCORER_FAILED) and not options.blank:
        worst = gated(compare, dataclasses.replace(options, blank="wrong"), demands, *sides)
        if worst.gate and not worst.gate.passed:
            reason = (
                f"{worst.gate.reason} That counts the rows on which a scorer failed as the worst. "
                "It passes without them, as --blank skip would have it."
            )
            found = dataclasses.replace(worst, gate=dataclasses.replace(worst.gate, reason=reason))
    experiment_id = outside.runs[0].experiment_id
    return located(found.warned(*outside.notices), evaluations.tracker, experiment_id)


def _side(evaluations: Evaluations, reference: str, meant: list[Member]) -> Judged:
    if not meant:  # a baseline
        like = judged(reference, evaluations.members[0].run)
        return dataclasses.replace(like, name=reference, source="predictions", data="the same rows")
    kept = newest_members(meant)
    if len(names := list(dict.fromkeys(own.name for own in kept))) > 1:
        raise InputError(f"{reference} means several models: {examples(names)}. Name one.")
    for own in kept:
        # A loop that broke off has left out folds or seeds. The caller's own may still be open.
        is_open = own.parent and own.parent.status == "RUNNING" and active_run_id()
        for run in filter(None, [own.run, None if is_open else own.parent]):
            if defect := defect_of(run):
                raise InputError(f"The run {run} cannot be used: it is marked as {defect}.")
    if reference == kept[0].name:
        _require_newest(evaluations, kept[0])
    source, data = evaluations.source, evaluations.title
    return dataclasses.replace(
        judged(reference, kept[0].run), name=names[0], source=source, data=data
    )


def _require_newest(evaluations: Evaluations, member: Member) -> None:
    """Today's run may have crashed before it had any result, and yesterday's must not pass."""
    own = [run for run in (member.run, member.parent) if run]
    for title in {member.name, *(run.title for run in own if member.name in run.title)}:
        named = evaluations.tracker.search(
            [member.run.experiment_id], {tags.RUN_NAME: title}, page=5
        )
        for run in named:
            if run.started <= member.run.started:
                break
            is_other_model = title != member.name and not defect_of(run)
            if not (tags.KIND in run.tags or run.id == active_run_id() or is_other_model):
                raise InputError(
                    f"The newest run of {member.name!r}, {run.id[:8]}, is "
                    f"{defect_of(run) or 'finished'} and has no results, and an earlier one cannot "
                    f"stand in for it. Run it again, or give the id {member.batch[:8]}."
                )
