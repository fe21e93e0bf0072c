"""The options of `predict`."""

from dataclasses import dataclass

from evaltrack._options.commands import TrackerOptions, output_file
from evaltrack._options.reading import ReadOptions


@dataclass(frozen=True, kw_only=True)
class PredictOptions(ReadOptions, TrackerOptions):
    output: str | None = output_file("Write the rows and their labels here", ".csv", ".xlsx")
