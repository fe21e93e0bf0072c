"""The study's rows as a random sample of the corpus that its model has coded."""

import numpy as np
import pandas as pd

from evaltrack._corpus.checked import Softmax, is_much_revised
from evaltrack._corpus.randomness import imbalance
from evaltrack._corpus.sampled import SampledCorpus
from evaltrack._data.columns import Column
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.order import scale_of_rows
from evaltrack._data.rows import NO_ANSWER, Segments
from evaltrack._data.segments import cut_column
from evaltrack._data.texts import factorized
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._predicting.coder import Coder

_MOST_LOST = 0.1  # of the coded sample
_FEW_CHANGED = 0.02  # of it, as copies of a text may be
_FEW_TRAINED = 0.01  # of the corpus


def sampled_corpus(coder: Coder) -> SampledCorpus:
    """The rows with something to read. A coded one is answered by a fit that it did not train."""
    record, options, rows = coder.record, coder.options, coder.record.splits.rows
    read = np.flatnonzero(~coder.asked.is_blank)
    checked = coder.checked("--regress", with_held_out=True, despite_review=True)
    places = coder.matches.places[read]
    among = pd.Index(checked.places).get_indexer(places)
    is_checked = among >= 0
    if is_checked.sum() < (1 - _MOST_LOST) * len(checked):
        raise InputError(
            f"--regress needs the coded rows to be a random sample of these, and only "
            f"{is_checked.sum():,} of the study's {len(checked):,} are among them. Give the whole "
            "corpus, with the coded rows in it."
        )

    typed, studied = coder.typed.classes[read][is_checked], rows[places[is_checked]]
    is_changed = (typed >= 0) & (typed != studied.y_true) & (typed != studied.latest)
    if is_changed.mean() > _FEW_CHANGED:
        raise InputError(
            f"In {is_changed.sum():,} of the study's rows, {rows.target!r} has another code here. "
            "--regress goes by the study's, so run that again with the new codes."
        )
    if np.any((coder.typed.classes[read] >= 0) & (places < 0)):
        note("--regress uses only the study's codes, and not the others in this file.")

    def column(given: str) -> tuple[str, Column]:
        name, own = coder.column(given)
        return name, own.take(read)

    predicted, own = coder.asked.predicted[read], checked[among[is_checked]]
    softmax = Softmax.fit(checked, predicted, balanced=False)
    codes, answers, chances = np.full(len(read), NO_ANSWER), predicted.y_pred, softmax.of(predicted)
    codes[is_checked], chances[is_checked] = own.rows.y_true, softmax.of(own.predicted)
    unseen = answers.copy()
    unseen[is_checked] = own.predicted.y_pred
    groups = None
    if group := options.group or _group_of_study(coder):
        name, cells = column(group)
        if cells.missing().any():
            raise InputError(f"{name!r} is empty in some rows, and each needs its group.")
        groups = factorized(cells.arrow())[0]
    described = [cut_column(*column(name)) for name in options.regress]
    if found := imbalance(
        is_checked, [*described, Segments("predicted", rows.labels, unseen)], groups
    ):
        raise InputError(
            f"--regress needs the coded rows to be a random sample of these, but {found}. Write "
            "the answers with --output, and have `estimate --sample` draw rows to check."
        )
    distrust = None
    if is_much_revised(record.splits) and not record.splits.is_held_out[checked.places].all():
        distrust = "A review changed the model's training labels, so its mistakes are unknown."
    elif np.mean((places >= 0) & ~is_checked) > _FEW_TRAINED:
        distrust = "Rows outside the random sample trained the model, which flatters it on them."
    elif not checked.same_scale:
        distrust = "The folds' models were not set as the saved one is."
    scale = record.scoring.order
    scale = scale_of_rows(rows, options.order, scale) if options.is_ordinal else scale
    return SampledCorpus(
        rows.target, rows.labels, scale, codes, answers, column, groups, chances, distrust
    )


def _group_of_study(coder: Coder) -> str | None:
    """Rows that were not independent there are not here."""
    if coder.record.splits.rows.groups is None:
        return None
    name = coder.record.data.roles.get("group", "")
    if not pair_columns([name], distinct_names(coder.asked.written.columns)):
        raise InputError("The study's rows had groups. Name their column here with --group.")
    return name
