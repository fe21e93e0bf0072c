"""Choose how to estimate a corpus's shares, from what its study knows of the coded rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evaltrack._corpus.checked import Checked
from evaltrack._corpus.coding import Coding, Part
from evaltrack._corpus.shares import ADJUSTED, STRAINED, Corpus, ShareEstimator, Shares
from evaltrack._data.rows import Segments
from evaltrack._errors import InputError, examples
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution

_UNLIKE = 3.0  # standard errors


def add_shares(
    coding: Coding,
    splits: Splits,
    checked: Checked,
    corpus: Corpus,
    segments: Sequence[Segments],
    same_population: bool,
) -> None:
    ways = _weightings(coding, splits, checked, corpus, same_population)
    looks_random = ways[0].strain <= STRAINED
    if same_population and not looks_random:
        coding.warn(
            Caution.DIFFERENT_POPULATION(
                "The model sees these rows otherwise than the coded ones, beyond what luck explains, "
                "so those seem to be no random sample of these. The shares are adjusted, and their "
                "intervals allow for both cases. If you agree, leave out --same-population."
            )
        )
    if not (same_population and looks_random):
        # A class may look otherwise in one year or party, which a random sample would show.
        as_random = ways if same_population or looks_random else []
        ways = [ShareEstimator(ways[0].rows, ways[0].checked, corpus), *as_random]

    def shares(positions: np.ndarray | None = None) -> Shares:
        first = ways[0].whole() if positions is None else ways[0].part(positions)
        others = [
            way.whole() if positions is None else way.part(positions)
            for way in ways[1:]
            if positions is None or way.sample_in(positions) is not None
        ]
        return replace(first, estimate=first.estimate.joined(*(o.estimate for o in others)))

    whole = coding.shares = shares()
    told, coding.checked = ways[0].told_apart, len(ways[0].checked)
    if whole.method == ADJUSTED and not told.any():
        raise InputError(
            f"On its coded rows, {coding.model!r} does not surely tell the classes apart, so "
            "its predictions say nothing of their shares. Code more rows, or try another "
            "model. If the coded rows were drawn at random from these, add --same-population."
        )
    coding.parts = [
        Part(each.by, name, shares(positions))
        for each in segments
        for code, name in enumerate(each.names)
        if len(positions := np.flatnonzero(each.codes == code))
    ]
    if ADJUSTED in {whole.method, *(p.shares.method for p in coding.parts)} and not told.all():
        weak = [label for label, is_told in zip(coding.labels, told, strict=True) if not is_told]
        coding.warn(
            Caution.WEAK_CLASS(
                f"The coded rows do not show that the model finds {examples(weak)}, so the "
                "adjusted share could be anything. The other intervals hold only if such rows are "
                "few. Code more of them, or merge classes."
            )
        )


def _random_rows(splits: Splits, checked: Checked) -> np.ndarray:
    """A test file may be of another population than the data, so it counts as `checked` does."""
    rows = splits.rows
    is_random = ~rows.train_only & (True if rows.is_blank is None else ~rows.is_blank)
    if splits.test_file:
        is_random &= np.isin(splits.is_held_out, splits.is_held_out[checked.places])
    return np.flatnonzero(is_random)


def _weightings(
    coding: Coding, splits: Splits, checked: Checked, corpus: Corpus, same_population: bool
) -> list[ShareEstimator]:
    """Weights may undo an uneven sample, or say what each row is worth. Only the first count here.

    The corpus shows which they are. Where it cannot, both ways are given, the likelier first.
    """
    sample = _random_rows(splits, checked)
    plain_rows, plain_checked = (
        replace(each, weights=None) for each in (splits.rows, checked.rows)
    )
    plain = ShareEstimator(plain_rows, replace(checked, rows=plain_checked), corpus, sample)
    if splits.rows.weights is None:
        return [plain]
    weighted = ShareEstimator(splits.rows, checked[checked.weights > 0], corpus, sample)
    if weighted.strain < _UNLIKE < plain.strain:
        coding.weights = "sampling"
        coding.warn(
            Caution.WEIGHTED_SAMPLE(
                "The coded rows look like these only with the study's weights, so those were taken as "
                "survey weights: how many rows of the corpus each coded row stands for."
            )
        )
        return [weighted]
    if same_population and weighted.strain < _UNLIKE:
        coding.weights = "either"
        return sorted([plain, weighted], key=lambda way: way.strain)
    coding.weights = "unused"
    return [plain]
