"""The tests that can decide, by their name for --test."""

from evaltrack._comparison.significance.classic import (
    CorrectedTTest,
    FiveByTwo,
    McNemarTest,
    PairedTTest,
)
from evaltrack._comparison.significance.deciding import DecidingTest, IntervalTest
from evaltrack._comparison.significance.fold import FoldTest
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._errors import InputError, suggest

_DEFAULT = RowsTest()
TESTS: dict[str, DecidingTest] = {
    test.option: test
    for test in (_DEFAULT, FoldTest(), CorrectedTTest(), PairedTTest(), McNemarTest(), FiveByTwo())
}


def find_test(name: str | None) -> DecidingTest:
    key = (name or _DEFAULT.option).strip().lower().replace("_", "-").replace("×", "x")
    if key not in TESTS:
        raise InputError(f"There is no test {name!r}. {suggest(key, TESTS)}")
    return TESTS[key]


def intervals_for(test: DecidingTest) -> IntervalTest:
    return test if isinstance(test, IntervalTest) else _DEFAULT
