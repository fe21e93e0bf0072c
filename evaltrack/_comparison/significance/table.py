"""The tests that can decide, by their name for --test."""

from evaltrack._comparison.significance.classic import (
    CorrectedTTest,
    FiveByTwo,
    McNemarTest,
    PairedTTest,
)
from evaltrack._comparison.significance.deciding import DecidingTest
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._errors import InputError, suggest

_DEFAULT = RowsTest()
TESTS: dict[str, DecidingTest] = {
    test.option: test
    for test in (_DEFAULT, CorrectedTTest(), PairedTTest(), McNemarTest(), FiveByTwo())
}


def find_test(name: str | None) -> DecidingTest:
    key = (name or _DEFAULT.option).strip().lower().replace("_", "-").replace("×", "x")
    if key == "fold":
        raise InputError("--test fold is gone. Leave out --test, or give --test corrected-t.")
    if key not in TESTS:
        raise InputError(f"There is no test {name!r}. {suggest(key, TESTS)}")
    return TESTS[key]
