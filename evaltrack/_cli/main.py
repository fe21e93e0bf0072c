"""Execute a command, print its result, and turn its outcome into an exit status."""

import contextlib
import gc
import io
import json
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from evaltrack._cli.parser import parse
from evaltrack._cli.signals import stopping_on_signals
from evaltrack._commands.browse import Ui
from evaltrack._commands.command import Command, Reply
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.declare import declarations
from evaltrack._tracking.store import Launcher
from evaltrack._warnings import Caution, only

if TYPE_CHECKING:
    from evaltrack._report.report import Report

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
    gc.set_threshold(1_500_000, 1)  # imports make a million objects that live for good
    status = FAILED  # if not even the error can be printed
    with stopping_on_signals(), contextlib.suppress(Exception):
        status = work()
    gc.freeze()
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    return guarded(lambda: perform(*parse(arguments)))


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


def perform(
    kind: type[Command[Any]], given: dict[str, Any], launcher: Launcher | None = None
) -> int:
    """Execute the command with these operands and options, and print its outcome."""
    as_json, results = given.pop("json", False), sys.stdout

    def show(reply: Reply) -> None:
        print(json.dumps(reply.document()) if as_json else reply, file=results, flush=True)

    operands = {name: given.pop(name) for name in declarations(kind, "operand")}
    # Whatever a library or a user's code prints must stay out of the results.
    with contextlib.redirect_stdout(sys.stderr):
        command = kind.of(given, **operands, **({"show": show} if kind is Ui else {}))
        if command.lacks_output:
            raise InputError(f"`{command.word}` needs --output FILE.")
        outcome = command.execute(launcher)
        if isinstance(outcome, Reply):
            show(outcome)
        elif outcome is not None:
            return _show_report(outcome.in_private(), as_json, results)
    return 0


def _show_report(report: "Report", as_json: bool, results: TextIO) -> int:
    if as_json:
        print(report.json(), file=results, flush=True)
    else:
        from rich.console import Console

        from evaltrack._report.terminal import print_summary

        print_summary(report, Console(file=results))
    comparison = report.comparison
    faults = [f"The model {c.name!r} failed: {c.failure}" for c in comparison.entries if c.failure]
    faults += [notice.message for notice in only(comparison.notices, Caution.NOT_UPLOADED)]
    for fault in faults:
        note(f"Error: {fault}")
    if faults:
        return FAILED
    return GATE_FAILED if comparison.gate and not comparison.gate.passed else 0
