"""Markdown: the summary that opens each run's page in MLflow, and the gate's for a pull request.

The UI fades a long summary from its third line on, where no link can be pressed. Links go first.
"""

import re
import shlex
from collections.abc import Iterable

from evaltrack._comparison.assessment import PARTS, Assessment
from evaltrack._comparison.comparison import Comparison
from evaltrack._display import numbers, pair_wording, tables, wording
from evaltrack._display.blocks import Table
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._display.numbers import Digits, number
from evaltrack._display.text import capitalised, markdown, short_names, shortened, visible
from evaltrack._display.wording import commonest_confusions
from evaltrack._errors import RunError
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._record.record import Record
from evaltrack._report import advice
from evaltrack._report.report import Report
from evaltrack._secrets import redact
from evaltrack._warnings import Notice
from evaltrack._words import counted, listed

_LONGEST = 4500  # some stores cut a tag at 5,000 characters, and people may add to it
_MOST_MODELS = 10
_MOST_COLUMNS = 30
_COMMAND_WIDTH = 72
_CUT = "*Cut short: the artifacts have the rest.*"


def _joined(blocks: Iterable[str | None]) -> str:
    """Whole blocks are left out, never parts of one, which could undo its escaping."""
    note, cut = "", False
    for block in filter(None, blocks):
        if len(note) + len(block) + len(_CUT) + 2 < _LONGEST:
            note += block + "\n\n"
        else:
            cut = True
    return note + _CUT if cut else note.rstrip()


def _warning_lines(notices: Iterable[Notice]) -> list[str]:
    return [f"**Warning ({markdown(n.code)}):** {markdown(n.message)}" for n in notices]


def _explanation(board: Leaderboard, match: PairView) -> str:
    return markdown(" ".join(pair_wording.explanation(board, match)))


def run_link(experiment_id: str | None, run_id: str | None, page: str = "") -> str | None:
    """Without the query, the UI changes to its pages for generative models."""
    if not (experiment_id and run_id):
        return None
    return f"#/experiments/{experiment_id}/runs/{run_id}{page}?workflowType=machine_learning"


def _code(text: str) -> str:
    """Unlike a fence, an indented block cannot be closed from inside."""
    return "\n".join(f"    {line}" for line in text.splitlines())


def _wrapped(command: str) -> str:
    """On several lines, which a shell joins again. The UI wraps no code."""
    options = [""]
    for word in shlex.split(command):
        if word.startswith("--"):
            options.append("")
        options[-1] += f" {shlex.quote(word)}"
    lines = [options[0].lstrip()]
    for option in options[1:]:
        if len(lines[-1] + option) > _COMMAND_WIDTH:
            lines.append(" ")
        lines[-1] += option
    return " \\\n".join(lines)


def _spaced(table: str) -> str:
    """The UI gives a table's cells no padding."""
    return re.sub(r"(?<!:--) \| ", "&emsp;&emsp; | ", table)


def _failures(board: Leaderboard) -> str:
    names = listed([board.name(entry) for entry in board.failed], 3) if board.failed else ""
    return names and f"**{counted(len(board.failed), 'model')} failed: {markdown(names)}.** "


def latest_verdict(comparison: Comparison, whose: str) -> str:
    """The verdict for the experiment's description, whose leaderboard may have other models."""
    board, provenance = Leaderboard(comparison), comparison.provenance
    link = run_link(provenance.experiment_id, provenance.run_id)
    names = listed([board.name(entry) for entry in comparison.models], 4) if board.models else ""
    return (
        f"[Latest verdict]({link}) ({whose}){names and f', on {markdown(names)}'}: "
        f"{_failures(board)}**{markdown(advice.headline(board)[0])}**"
    )


def unfinished_note(
    command: str | None, error: BaseException | None = None, view_link: str | None = None
) -> str:
    """The page of an unfinished study. `command` resumes it, unless Python gave it objects."""
    if error is None:
        follow = f"[The leaderboard]({view_link}) has its scores so far. " if view_link else ""
        state = f"**This study has not finished.** {follow}If it is no longer running, resume it"
    else:
        # Any other error's message may quote the data.
        why = str(error) if isinstance(error, RunError) else f"It raised {type(error).__name__}"
        if isinstance(error, KeyboardInterrupt):
            why = "It was interrupted, by Ctrl-C or a signal"
        why = markdown(shortened(redact(why), 400).rstrip("."))
        state = f"**This study stopped.** {why}. Its finished fits are kept. Resume it"
    if command is None:
        return f"{state} on the same machine: call `evaltrack.run` as before, with `resume=True`."
    return _joined([f"{state} on the same machine:", _code(redact(_wrapped(command)))])


def replaced_note() -> str:
    return "**This study stopped, and was later started afresh.** There is nothing to resume."


def study_note(report: Report, view_link: str | None = None) -> str:
    comparison, board, provenance = report.comparison, report.board, report.comparison.provenance
    shown = tables.shortlist(board, _MOST_MODELS)
    table = tables.leaderboard(board, shown)
    for line, entry in zip(table.lines, shown, strict=True):
        line[0] = board.name(entry)
    origins = [c.assessment.record.origin if c.assessment else None for c in shown]
    links = [
        run_link(origin.experiment_id if origin else provenance.experiment_id, c.run_id)
        for c, origin in zip(shown, origins, strict=True)
    ]
    hidden = len(comparison.entries) - len(shown)
    page = run_link(provenance.experiment_id, provenance.run_id, "/artifacts/report.html")
    ways = [
        f"[Full report]({page})" if page else "See report.html",
        view_link and f"[Leaderboard of the team's models]({view_link})",
        f"{counted(len(report.notices), 'warning')} below" * bool(report.notices),
    ]
    return _joined(
        [
            f"{' · '.join(filter(None, ways))}  \n"
            f"{_failures(board)}**{markdown(advice.headline(board)[0])}**",
            markdown(" ".join(report.conclusions())),
            _spaced(tables.as_markdown(table, links)),
            markdown(
                f"{tables.leaderboard_caption(board)}. {shortened(comparison.title, 80)}: "
                f"{wording.setting(board)}."
                + (f" The report lists {counted(hidden, 'more model')}." if hidden else "")
            ),
            _explanation(board, board.leading) if board.leading else None,
            *_warning_lines(report.notices),
            *(f"**{markdown(board.name(c))} failed:** {markdown(c.failure)}" for c in board.failed),
        ]
    )


def _scores(assessment: Assessment) -> str:
    record, metric = assessment.record, assessment.scoring.metric
    estimates = {part: e for part in PARTS if (e := assessment.estimate(part, metric))}
    digits = Digits.suiting(metric, next(iter(estimates.values()), None))
    scores = [
        f"{wording.part_title(part, record.splits)} **{digits(estimate.value)}**"
        + (
            f" ({why})"
            if (why := estimate.reason or digits.interval(estimate.low, estimate.high))
            else ""
        )
        for part, estimate in estimates.items()
    ]
    if (train := assessment.train_value(metric)) is not None:
        scores.append(f"on its own training rows {digits(train)}")
    return (
        f"{capitalised(markdown(wording.measure(metric)))}, with 95% intervals: "
        f"{'; '.join(scores)}."
    )


def standing_note(assessment: Assessment, comparison: Comparison) -> str:
    origin, provenance = assessment.record.origin, comparison.provenance
    verdict = run_link(provenance.experiment_id, provenance.run_id)
    links = f"The verdict is in [the comparison]({verdict}). " if verdict else ""
    if source := origin and run_link(origin.experiment_id, origin.run_id):
        seeds = ", with its other seeds" * bool(assessment.record.seeds)
        links += f"It was read from [this run]({source}){seeds}. "
    return _joined([links + _scores(assessment)])


def model_note(assessment: Assessment, saved: bool = False) -> str:
    record = assessment.record
    kind = "a baseline" if record.baseline else "a model"
    target = shortened(record.splits.rows.target, 80)
    data = f"'{target}' in {shortened(record.data.name, 80)}: {record.splits.describe()}"
    origin = record.origin
    study = run_link(origin.experiment_id, origin.study_id) if origin else None
    return _joined(
        [
            (f"The verdict is in [its study]({study}). " if study else "")
            + "**It is saved.** " * saved
            + _scores(assessment),
            f"**{markdown(shortened(record.name, 80))}** is {kind} for {markdown(data)}.",
            *(_use(record) if saved else ()),
            None if record.spec in (None, record.name) else f"Defined as {markdown(record.spec)}.",
            f"Tuned: {markdown(wording.tuned_values(record.tuning))}." if record.tuning else None,
            "The held-out set is sealed until `evaltrack finalize`." if record.sealed else None,
            None if record.baseline else _confusions(assessment.scored_rows),
            *_warning_lines(record.notices),
        ]
    )


def _use(record: Record) -> list[str]:
    columns = [f"{shortened(name, 40)} ({kind})" for name, kind in record.data.kinds.items()]
    run = record.origin.run_id[:8] if record.origin else "RUN"
    takes = f"{counted(len(columns), 'column')}: {listed(columns, _MOST_COLUMNS)}"
    return [
        markdown(f"It takes {takes if columns else 'rows in the form that it was fitted on'}."),
        _code(f"evaltrack predict {run} NEW.csv --output labelled.csv"),
    ]


def _confusions(scored: Scored | None) -> str | None:
    if scored is None or not scored.rows.has_classes:
        return None
    short = dict(zip(scored.rows.labels, short_names(scored.rows.labels, 30), strict=True))
    found = [
        f"'{short[y_true]}' taken for '{short.get(predicted, predicted)}' ({numbers.count(count)})"
        for y_true, predicted, count, _ in commonest_confusions(scored, 3)
    ]
    return markdown(f"Commonest mistakes: {', '.join(found)}.") if found else None


def failure_note(name: str, traceback: str) -> str:
    """The first line of `traceback` says what went wrong; of a long one the end is kept."""
    lines = [shortened(line, 300) for line in redact(traceback).strip().splitlines()] or [""]
    kept = "\n".join(lines[1:][-100:])[-3000:]
    block = _code(f"{lines[0]}\n{kept}")
    return _joined([f"**{markdown(shortened(name, 80))} failed.**", block])


def fold_note(title: str, scored: Scored, metric: Metric) -> str:
    score = f"{capitalised(wording.measure(metric))}: {number(metric.value(scored))}"
    return _joined(
        [
            f"**{markdown(shortened(title, 120))}**. {score} on {counted(len(scored), 'row')}.",
            _confusions(scored),
            "One fold is noisy: the parent run combines them all. The figures are in Artifacts.",
        ]
    )


def gate_summary(report: Report) -> str:
    comparison, gate = report.comparison, report.comparison.gate
    assert gate is not None
    board = report.board
    match = board.as_tested(comparison.pairs[0])
    table = tables.leaderboard(board, [match.one, match.other])
    lines = [
        [role, *line[:-1]]
        for role, line in zip(("candidate", "reference"), table.lines, strict=True)
    ]
    blocks = [
        f"### evaltrack gate: {'passed' if gate.passed else 'failed'}",
        markdown(gate.reason),
        markdown(f"{gate.candidate} {gate.against}"),
        tables.as_markdown(Table(["", *table.header[:-1]], lines)),
        markdown(
            f"{tables.leaderboard_caption(board)}. {visible(comparison.title)}: "
            f"{wording.setting(board)}."
        ),
        _explanation(board, match),
        *_warning_lines(report.notices),
    ]
    return _joined(blocks) + "\n"
