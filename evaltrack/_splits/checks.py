"""Warnings about splits that cannot do what they should."""

from collections.abc import Iterator

import numpy as np

from evaltrack._errors import examples
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


def check_splits(splits: Splits) -> Iterator[Notice]:
    training, held_out = splits.rows[splits.training], splits.held_out_rows
    needed = splits.folds_per_repeat if splits.has_fold_spread else 2
    if training.has_classes:
        counts = np.bincount(training.y_true, minlength=len(training.labels))
        if rare := training.shown(np.flatnonzero(counts < needed)).tolist():
            yield Caution.RARE_CLASS(
                f"{len(rare)} of {len(counts)} classes {'has' if len(rare) == 1 else 'have'} fewer "
                f"than {needed} training rows ({examples(rare)}), too few to be learnt and tested "
                "in every fold. Label more of them, merge them, or use fewer folds.",
            )
    if not splits.test_file:  # which is taken as it comes, and so can only be checked
        return
    if held_out.groups is not None and (
        shared := np.isin(np.unique(held_out.groups), np.asarray(training.groups)).sum()
    ):
        yield Caution.TEST_OVERLAP(
            f"{shared:,} groups appear in both the data and the test file. Unless the test "
            "file numbers its groups anew, the held-out score is flattering: remove them.",
        )
    if training.times is not None and (early := np.sum(held_out.times <= training.times.max())):
        yield Caution.TEST_OVERLAP(
            f"{early:,} test rows are no later than the last training row, so the held-out "
            "score is no forecast. Remove them from the test file.",
        )
