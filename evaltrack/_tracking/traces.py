"""The rows of a run of `mlflow.genai.evaluate`: one trace each, with its scorers' feedback."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mlflow.entities import Expectation, Feedback

from evaltrack import _limits
from evaltrack._digest import digest
from evaltrack._errors import InputError
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.ui import USUAL_ADDRESS

_REQUEST, _OF_A_SCORER = "mlflow.eval.requestId", "mlflow.trace.sourceScorer"
_SESSION = "mlflow.trace.session"
_RUN, _DEFINITION = "mlflow.assessment.sourceRunId", "mlflow.assessment.scorerDigest"
_PAGE = 500


@dataclass(frozen=True)
class Answer:
    """What a system said to one question, as the scorers saw it."""

    trace_id: str
    request_id: str | None
    inputs: Any
    tags: dict[str, str]
    session: str | None
    expected: dict[str, str]  # a hash of each expectation
    values: dict[str, list[Any]]  # by scorer
    by_machine: dict[str, list[Any]]  # the same as it was before people overrode it
    by_people: dict[str, list[Any]]
    judges: dict[str, str]  # by scorer: what it was, where this run gave the feedback
    errors: set[str]  # the names, and the `judges`, of the scorers that failed
    has_crashed: bool

    @property
    def question(self) -> str:
        return json.dumps(self.inputs, sort_keys=True, default=str, ensure_ascii=False)


def read_answers(tracker: Tracker, run: StoredRun) -> list[Answer]:
    def traces() -> Iterator[Any]:
        where, token = {"locations": [run.experiment_id], "run_id": run.id}, None
        for _ in range(_limits.TRACES // _PAGE):
            page = tracker.client.search_traces(**where, max_results=_PAGE, page_token=token)
            yield from page
            if not (token := page.token):
                return
        raise too_many

    too_many = InputError(f"The run {run} has over {_limits.TRACES:,} traces, which is the limit.")
    if rows_given(tracker, run) > _limits.TRACES:
        raise too_many
    answers = (_answer(own, run.id) for own in traces() if _OF_A_SCORER not in own.info.tags)
    return [own for own in answers if own.request_id or own.values or own.errors]


def rows_given(tracker: Tracker, run: StoredRun) -> int:
    """How many rows the run was given, or 0. One on which `predict_fn` failed may have no trace."""
    inputs = tracker.client.get_run(run.id).inputs.dataset_inputs
    with contextlib.suppress(ValueError, TypeError, KeyError):
        (profile,) = (json.loads(own.dataset.profile) for own in inputs)
        return int(profile.get("num_rows") or profile["num_records"])
    return 0


def _answer(trace: Any, run_id: str) -> Answer:
    own, by_hand, by_machine, by_people = (defaultdict[str, list[Any]](list) for _ in range(4))
    judges, errors, expected = dict[str, str](), set[str](), {}
    for each in trace.info.assessments:
        facts = each.metadata or {}
        # A trace may have been scored by several runs, and people may have added to that.
        run = each.run_id or facts.get(_RUN)
        if run not in (None, run_id):
            continue
        if isinstance(each, Feedback) and each.error is None and each.value is not None:
            if not (each.overrides or each.source.source_type == "HUMAN"):
                by_machine[each.name].append(each.value)
            elif each.valid is not False:
                by_people[each.name].append(each.value)
        if each.valid is False:
            continue
        if isinstance(each, Expectation):
            expected[each.name] = digest(json.dumps(each.value, sort_keys=True, default=str))
        elif isinstance(each, Feedback):
            is_own = run == run_id and not each.overrides
            judge = facts.get(_DEFINITION) or f"{each.source.source_type}:{each.source.source_id}"
            if each.error is not None:
                errors |= {each.name, facts.get(_DEFINITION, each.name)}
            elif each.value is not None:
                (own if is_own else by_hand)[each.name].append(each.value)
                judges |= {each.name: judge} if is_own else {}
    root = next((span for span in trace.data.spans if span.parent_id is None), None)
    return Answer(
        trace.info.trace_id,
        trace.info.tags.get(_REQUEST),
        root and root.inputs,
        trace.info.tags,
        trace.info.trace_metadata.get(_SESSION),
        expected,
        by_hand | own,
        by_machine,
        by_people,
        judges,
        errors,
        trace.info.state.name == "ERROR",
    )


def trace_page(tracker: Tracker, run: StoredRun) -> str:
    """With a trace's id after it, its address. A database's is where `evaltrack ui` serves it."""
    base = tracker.address.shown if tracker.address.is_server else USUAL_ADDRESS
    return f"{base}/#/experiments/{run.experiment_id}/traces?selectedEvaluationId="
