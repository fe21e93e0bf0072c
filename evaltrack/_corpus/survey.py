"""Choose how to estimate a corpus's shares, from what its study knows of the coded rows."""

from dataclasses import replace
from typing import Literal

import numpy as np

from evaltrack._corpus.checked import Checked
from evaltrack._corpus.shares import STRAINED, Corpus, ShareEstimator, Shares
from evaltrack._splits.table import Splits

_UNLIKE = 3.0  # standard errors


class Survey:
    """The estimators that a corpus calls for, and what choosing them has shown."""

    def __init__(self, splits: Splits, checked: Checked, corpus: Corpus, is_sampled: bool) -> None:
        """`is_sampled` says that the coded rows were drawn at random from the corpus."""
        self.weights, ways = _weightings(splits, checked, corpus, is_sampled)
        self.looks_random = ways[0].strain <= STRAINED
        if not (is_sampled and self.looks_random):
            # A class may look otherwise in one year or party, which a random sample would show.
            as_random = ways if is_sampled or self.looks_random else []
            ways = [ShareEstimator(ways[0].rows, ways[0].checked, corpus), *as_random]
        self.main, *self._others = ways

    def shares(self, positions: np.ndarray | None = None) -> Shares:
        """Of the rows at `positions`, or of all. The interval holds under each estimator."""
        first = self.main.whole if positions is None else self.main.part(positions)
        others = [
            way.whole if positions is None else way.part(positions)
            for way in self._others
            if positions is None or way.sample_in(positions) is not None
        ]
        return replace(first, estimate=first.estimate.joined(*(o.estimate for o in others)))


def _random_rows(splits: Splits, checked: Checked) -> np.ndarray:
    """A test file may be of another population than the data, so it counts as `checked` does."""
    rows = splits.rows
    is_random = ~rows.train_only & (True if rows.is_blank is None else ~rows.is_blank)
    if splits.test_file:
        is_random &= np.isin(splits.is_held_out, splits.is_held_out[checked.places])
    return np.flatnonzero(is_random)


def _weightings(
    splits: Splits, checked: Checked, corpus: Corpus, is_sampled: bool
) -> tuple[Literal["sampling", "either", "unused"] | None, list[ShareEstimator]]:
    """How the study's weights are taken, and the estimators for that, the likelier first.

    Weights may undo an uneven sample, or say how much each row matters. Only the first count here.
    The corpus shows which they are. Where it cannot, both ways are given.
    """
    sample = _random_rows(splits, checked)
    plain_rows, plain_checked = (
        replace(each, weights=None) for each in (splits.rows, checked.rows)
    )
    plain = ShareEstimator(plain_rows, replace(checked, rows=plain_checked), corpus, sample)
    if splits.rows.weights is None:
        return None, [plain]
    weighted = ShareEstimator(splits.rows, checked[checked.weights > 0], corpus, sample)
    if weighted.strain < _UNLIKE < plain.strain:
        return "sampling", [weighted]
    if is_sampled and weighted.strain < _UNLIKE:
        return "either", sorted([plain, weighted], key=lambda way: way.strain)
    return "unused", [plain]
