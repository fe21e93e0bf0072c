"""The options of `review`."""

from dataclasses import dataclass
from typing import Any

from evaltrack._options import values
from evaltrack._options.commands import TrackerOptions, output_file
from evaltrack._options.declare import option
from evaltrack._options.reading import DATA


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(TrackerOptions):
    data: Any = option(
        DATA,
        "DATA",
        "Where the data is now (default: where it was).",
        values.text_or_object,
        names_file=True,
    )
    test_data: Any = option(
        DATA, "FILE", "Where the test data is now.", values.text_or_object, names_file=True
    )
    output: str | None = output_file("Write the rows here, most doubtful first", ".csv", ".xlsx")
