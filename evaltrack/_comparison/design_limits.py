"""Warnings on verdicts from the designs that miss their error rate in docs/calibration.md."""

from collections.abc import Iterator, Sequence

from evaltrack._comparison.verdict import Pair
from evaltrack._errors import Notice
from evaltrack._splits.table import Splits

_DECIDED = ("a_better", "b_better")


def design_limits(pairs: Sequence[Pair], splits: Splits, timed: bool) -> Iterator[Notice]:
    """`pairs` are those between models. Only a winner can be a false one."""
    tests = {
        (pair.findings.decisive.test, pair.findings.on)
        for pair in pairs
        if pair.findings.decisive and pair.verdict in _DECIDED
    }
    if not tests:
        return
    if timed and tests != {("fold", "folds")}:
        yield Notice(
            "row-test",
            "A verdict rests on a row test, which takes rows as independent. Rows that are close "
            "in time seldom are, and then equal models are told apart far more often than it "
            "claims. Confirm with --folds 5.",
        )
    elif any(_misses_training_variation(test, on, splits) for test, on in tests):
        yield Notice(
            "row-test",
            "A verdict rests on a row test, which compares these fitted models and ignores "
            "training variation: unstable learners win by luck more often than it claims. "
            "Confirm with --folds 10.",
        )
    elif splits.groups is not None:
        yield Notice(
            "grouped-folds",
            "On grouped rows, unstable learners win by luck somewhat more often than the test "
            "claims. Distrust a p just below the level.",
        )
    # A splitter such as ShuffleSplit tests rows again within what counts as one repeat.
    if len(splits.tested) > 1.5 * splits.repeats * len(splits.first_tests):
        yield repeated_splits(len(splits.folds))


def _misses_training_variation(test: str, on: str | None, splits: Splits) -> bool:
    if test != "mcnemar":
        return on == "held-out rows"
    # Being exact, it has a margin to spare, until the tested rows rival the training rows.
    if on == "held-out rows":
        return len(splits.held_out) > len(splits.training) / 2
    return splits.design != "validation" or splits.test_ratio > 1 / 2


def repeated_splits(count: int) -> Notice:
    return Notice(
        "repeated-splits",
        f"These {count} splits test each row several times. On such repeats the corrected t-test "
        "finds differences between equal unstable learners more often than it claims. Distrust "
        "a p just below the level.",
    )
