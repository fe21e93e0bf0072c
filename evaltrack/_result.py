"""What the Python API returns."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaltrack._commands.outputs import check_output

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from evaltrack._comparison.comparison import Comparison


class Result:
    """The outcome of a study or a comparison. It prints as a table and renders in a notebook."""

    def __init__(self, comparison: "Comparison") -> None:
        self._comparison = comparison.in_private()

    @property
    def run_id(self) -> str | None:
        """The study's or the comparison's run, if it was logged."""
        return self._comparison.provenance.run_id

    @property
    def passed(self) -> bool | None:
        """Whether the gate passed; None for a result that is not a gate's."""
        return self._comparison.gate.passed if self._comparison.gate else None

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """A line for each model, best first."""
        from evaltrack._report.tables import leaderboard_frame

        return leaderboard_frame(self._comparison)

    @property
    def pairs(self) -> "pd.DataFrame":
        """A line for each pair that was tested."""
        from evaltrack._report.tables import pairs_frame

        return pairs_frame(self._comparison)

    @property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures by name, drawn anew each time."""
        from evaltrack._report.figures.gallery import comparison_charts
        from evaltrack._report.leaderboard import Leaderboard

        charts = comparison_charts(Leaderboard(self._comparison))
        return {name: chart.as_figure() for name, chart in charts.items()}

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        from evaltrack._comparison.document import document

        return document(self._comparison)

    def save_report(self, file: str | os.PathLike[str]) -> None:
        """Write the self-contained HTML report."""
        from evaltrack._publishing.report_file import save_report

        inputs = (each for record in self._comparison.records for each in record.inputs)
        check_output("The report", Path(file), (), *inputs)
        save_report(self._comparison, os.fspath(file))

    def __bool__(self) -> bool:
        """False only for a gate that failed, so that `assert evaltrack.gate(…)` means it."""
        return self.passed is not False

    def __repr__(self) -> str:
        from evaltrack._report.terminal import summary_text

        return summary_text(self._comparison)

    def _repr_html_(self) -> str:
        from evaltrack._report.page import notebook_html

        return notebook_html(self._comparison)
