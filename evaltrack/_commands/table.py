"""The commands, in the order of `--help`."""

from typing import Any

from evaltrack._commands.agreement import Agreement
from evaltrack._commands.browse import ListStudies, Ui
from evaltrack._commands.command import Command
from evaltrack._commands.compare import Compare
from evaltrack._commands.estimate import Estimate
from evaltrack._commands.frameworks import ExportSplits, Import
from evaltrack._commands.gate import Gate
from evaltrack._commands.models import Finalize, Register
from evaltrack._commands.predict import Predict
from evaltrack._commands.review import Review
from evaltrack._commands.run import Run
from evaltrack._commands.score import Score

_ALL: tuple[type[Command[Any]], ...] = (
    *(Run, Compare, Finalize, Predict, Review, Score, Gate),
    *(Agreement, Estimate, ExportSplits, Import, Register, ListStudies, Ui),
)
COMMANDS = {command.word: command for command in _ALL}
