"""Run a request, print its result, and turn its outcome into an exit status."""

import contextlib
import gc
import io
import json
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from evaltrack._cli.parser import COMMANDS, Request, parse
from evaltrack._cli.signals import stopping_on_signals
from evaltrack._commands import dispatch
from evaltrack._commands.outage import NOT_UPLOADED
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.declare import build
from evaltrack._tracking.address import Launcher
from evaltrack._words import counted

if TYPE_CHECKING:
    from evaltrack._comparison.comparison import Comparison

GATE_FAILED, BAD_INPUT, FAILED = 1, 2, 3


def main() -> NoReturn:
    as_program(lambda: execute(sys.argv[1:]))


def as_program(work: Callable[[], int]) -> NoReturn:
    """Own the process: its signals, its streams and its exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Workers and compiled libraries write to the descriptor, so the results get their own.
        encoding, results = sys.stdout.encoding, os.dup(sys.stdout.fileno())
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        sys.stdout = os.fdopen(results, "w", encoding=encoding, errors="backslashreplace")
    gc.set_threshold(20_000, 25)  # imports make a million objects that live for good
    status = FAILED  # if not even the error can be printed
    with stopping_on_signals(), contextlib.suppress(Exception):
        status = work()
    gc.freeze()
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    return guarded(lambda: perform(parse(arguments)))


def guarded(work: Callable[[], int]) -> int:
    try:
        return work()
    except InputError as error:
        note(f"Error: {error}")
        return BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (RunError, OSError) as error:
        note(f"Error: {error}")
        return FAILED
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Python would exit with 1, as if a gate had failed
        if isinstance(error, SystemExit) and error.code in (None, 0, BAD_INPUT):
            raise  # from --help, or the parser
        note(
            f"{traceback.format_exc()}Error: evaltrack did not expect this {type(error).__name__}."
        )
        return FAILED


def perform(request: Request, launcher: Launcher | None = None) -> int:
    results = sys.stdout
    # Whatever a library or a user's code prints must stay out of the results.
    with contextlib.redirect_stdout(sys.stderr):
        if request.command in ("predict", "review", "splits", "register", "list", "ui"):
            _perform_plain(request, results, launcher)
            return 0
        comparison = _compare(request, launcher).in_private()
        _print(comparison, request.as_json, results)
    return _status(comparison)


def _compare(request: Request, launcher: Launcher | None) -> "Comparison":
    name, operand = request.command, request.operands[0]
    if name == "run":
        return dispatch.run(operand, request.options, launcher)
    options = build(COMMANDS[name].options, request.options)
    if name == "compare":
        return dispatch.compare(operand, options, launcher)
    if name == "score":
        return dispatch.score(operand, request.operands[1], options, launcher)
    return getattr(dispatch, "import_predictions" if name == "import" else name)(operand, options)


def _perform_plain(request: Request, results: TextIO, launcher: Launcher | None) -> None:
    options = build(COMMANDS[request.command].options, request.options)

    def show(text: str, **content: Any) -> None:
        print(json.dumps(content) if request.as_json else text, file=results, flush=True)

    if request.command == "list":
        from evaltrack._report.study_list import study_table

        studies = dispatch.list_studies(options, launcher)
        show(study_table(studies), studies=studies)
        return
    if request.command == "register":
        made = dispatch.register(request.operands[0], options, launcher=launcher)
        state = "is now" if made["created"] else "was already"
        alias = f", with the alias {made['alias']}" if made["alias"] else ""
        show(f"{made['model']!r} ({made['run_id'][:8]}) {state} {made['uri']}{alias}.", **made)
        return
    if request.command == "ui":
        from evaltrack._commands.ui import open_ui

        with contextlib.suppress(KeyboardInterrupt):  # the usual way to end it
            open_ui(options, lambda link: show(link, url=link))
        return
    if not (options.output or getattr(options, "needs_no_output", False)):
        raise InputError(f"`{request.command}` needs --output FILE.")
    sheet = getattr(dispatch, request.command)(*request.operands, options)
    rows = len(sheet.table)
    wrote = f"Wrote {counted(rows, 'row')} to {options.output}." if options.output else ""
    show(f"{sheet.summary}\n{wrote}".strip("\n"), output=options.output, rows=rows, **sheet.facts)


def _print(comparison: "Comparison", as_json: bool, results: TextIO) -> None:
    if as_json:
        from evaltrack._comparison.document import json_text

        print(json_text(comparison), file=results, flush=True)
        return
    from rich.console import Console

    from evaltrack._report.terminal import print_summary

    print_summary(comparison, Console(file=results))


def _status(comparison: "Comparison") -> int:
    faults = [f"The model {c.name!r} failed: {c.failure}" for c in comparison.entries if c.failure]
    faults += [notice.message for notice in comparison.notices if notice.code == NOT_UPLOADED]
    for fault in faults:
        note(f"Error: {fault}")
    return (
        FAILED if faults else GATE_FAILED if comparison.gate and not comparison.gate.passed else 0
    )
