"""What was found out about one table, with no runs compared: as JSON, a summary and a page."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from evaltrack._analyses.analysis import Analysis
from evaltrack._analyses.corpus import for_terminal
from evaltrack._display.blocks import Code, aside
from evaltrack._messages import note
from evaltrack._output import write_output
from evaltrack._report.methods.references import Methods
from evaltrack._report.page import render
from evaltrack._report.strict import strict
from evaltrack._version import __version__
from evaltrack._warnings import by_weight

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TableReport:
    """Analyses, over which its outputs loop. `command` makes it again."""

    made_by = "Made by:"

    def __init__(
        self, heading: str, setting: str, analyses: Sequence[Analysis], command: str
    ) -> None:
        self.heading, self.setting, self.analyses, self.command = (
            heading,
            setting,
            analyses,
            command,
        )
        self.notices = by_weight(dict.fromkeys(n for each in analyses for n in each.notices()))

    def document(self) -> dict[str, Any]:
        keys = {key: value for each in self.analyses for key, value in each.document().items()}
        return dict(strict(keys | {"warnings": [notice.document() for notice in self.notices]}))

    def conclusions(self) -> list[str]:
        return [sentence for each in self.analyses for sentence in each.conclusions()]

    def summary(self) -> str:
        opening = map(for_terminal, [self.setting, *self.conclusions()])
        paragraphs = [text for each in self.analyses for text in each.summary()]
        closing = map(for_terminal, map(str, self.notices))
        return "\n\n".join(filter(None, [*opening, *paragraphs, *closing]))

    def figures(self) -> "dict[str, Figure]":
        return {name: own for each in self.analyses for name, own in each.figures().items()}

    def paragraphs(self) -> list[Iterable[str]]:
        """Those of the methods section."""
        return [each.methods() for each in self.analyses]

    def methods(self) -> Methods:
        software = [f"The analysis was made with evaltrack {__version__}."]
        return Methods([*self.paragraphs(), software])

    def html(self) -> str:
        return render(
            "report.html",
            title=self.heading,
            heading=self.heading,
            setting=self.setting,
            report=None,
            conclusions=self.conclusions(),
            notices=self.notices,
            blocks=[block for each in self.analyses for block in each.section(None)],
            methods=self.methods().text,
            ending=[aside(self.made_by), Code(self.command)],
        )

    def save(self, file: str | None) -> None:
        if file:
            write_output(file, self.html().encode())
            note(f"Wrote the report to {file}.")
