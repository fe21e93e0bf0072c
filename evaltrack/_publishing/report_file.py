"""The report as a file of the user's own, which unlike the tracker's copy may show their data."""

from pathlib import Path

from evaltrack._comparison.comparison import Comparison


def save_report(comparison: Comparison, file: str | None) -> Comparison:
    if file is None:
        return comparison
    from evaltrack._report.artifacts import comparison_files

    comparison = comparison.placed(report_file=file)
    Path(file).write_bytes(comparison_files(comparison)["report.html"])
    return comparison
