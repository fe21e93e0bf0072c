"""What the Python API returns."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaltrack._commands.command import Reply
from evaltrack._errors import InputError
from evaltrack._publishing.outputs import check_folder, check_output

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from evaltrack._report.report import Report
    from evaltrack._report.table import TableReport


class Result:
    """The outcome of a study or a comparison. It prints as a summary and renders in a notebook.

    Attributes
    ----------
    leaderboard, pairs : DataFrame
        A line for each model, best first; and one for each pair that was tested.
    figures : dict of matplotlib figures
        The report's figures by name.
    run_id : str or None
        The run in which it is logged.
    passed : bool or None
        Whether a gate passed.

    Examples
    --------
    >>> result = evaltrack.compare("logistic", "tree")
    >>> result.to_dict()["metric"]
    'error_rate'
    >>> result.save_report("report.html")
    """

    def __init__(self, report: "Report") -> None:
        self._public, self._report = report, report.in_private()
        self._comparison = self._report.comparison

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
        """A line for each model, best first, with `could_be_best` and what the model costs."""
        from evaltrack._display.tables import leaderboard_frame

        return leaderboard_frame(self._comparison)

    @property
    def pairs(self) -> "pd.DataFrame":
        """A line for each pair that was tested."""
        from evaltrack._display.tables import pairs_frame

        return pairs_frame(self._comparison)

    @property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures by name, drawn anew each time."""
        return self._report.figures()

    def to_dict(self) -> dict[str, Any]:
        """The JSON document that `--json` prints."""
        return self._report.document()

    def save_report(self, file: str | os.PathLike[str]) -> None:
        """Write the self-contained HTML report to `file`."""
        from evaltrack._publishing.report_file import save_report

        check_output("The report", Path(file), (), *self._inputs)
        save_report(self._report, os.fspath(file))

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write the report's figures, tables, methods and references to `folder`, for a paper."""
        _export(self._public, folder, self._inputs)

    @property
    def _inputs(self) -> list[Any]:
        return [each for record in self._comparison.records for each in record.inputs]

    def __bool__(self) -> bool:
        """False only for a gate that failed, so that `assert evaltrack.gate(…)` means it."""
        return self.passed is None or bool(self.passed)

    def __repr__(self) -> str:
        from evaltrack._report.terminal import summary_text

        return summary_text(self._report)

    def _repr_html_(self) -> str:
        from evaltrack._report.page import notebook_html

        return notebook_html(self._report)


class Findings:
    """The outcome of `agreement` or `estimate`. It prints as a summary.

    Attributes
    ----------
    table : DataFrame or None
        What `output` would hold: each row with its majority code, or the rows of `sample`.
    figures : dict of matplotlib figures
        The report's figures by name.

    Examples
    --------
    >>> import pandas as pd
    >>> codes = pd.DataFrame({"first": list("aabbb"), "second": list("aabba")})
    >>> evaltrack.agreement(codes).table["tie"].tolist()
    [False, False, False, False, True]
    """

    def __init__(self, reply: Reply, inputs: Sequence[Any]) -> None:
        self._reply, self._inputs, self.table = reply, inputs, reply.table

    @property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures by name, drawn anew each time."""
        return self._reply.report.figures() if self._reply.report else {}

    def to_dict(self) -> dict[str, Any]:
        """The JSON document that `--json` prints."""
        return self._reply.document()

    def save_report(self, file: str | os.PathLike[str]) -> None:
        """Write the self-contained HTML report to `file`."""
        check_output("The report", Path(file), (), *self._inputs)
        self._report.save(os.fspath(file))

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write the report's figures, tables, methods and references to `folder`, for a paper."""
        _export(self._report, folder, self._inputs)

    @property
    def _report(self) -> "TableReport":
        if self._reply.report is None:
            raise InputError("Rows that were only drawn have no report.")
        return self._reply.report

    def __repr__(self) -> str:
        return str(self._reply)


def _export(
    report: "Report | TableReport", folder: str | os.PathLike[str], inputs: Sequence[Any]
) -> None:
    from evaltrack._report.export import export

    check_folder("The export", Path(folder), *inputs)
    export(report, os.fspath(folder))
