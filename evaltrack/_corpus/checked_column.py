"""The table of `estimate`: a machine's code for every row, and people's for a random sample.

`estimate` takes at least 10 coded rows, and up to 200 classes. An answer that is empty, or no
class, counts as wrong, and its row stays in the shares. Beside `shares`, `segments`, `differences`
and `regression`, its JSON has:

- `accuracy`, `kappa`, and if ordered `weighted_kappa` and `mae`: The column's `value`, `low` and
  `high`, on the `coded` rows.
- `classes`: Its `precision`, `recall` and `f1` for each `label`.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._corpus.checked import Checked
from evaltrack._corpus.checking import blind_table, with_returned_sheets
from evaltrack._corpus.randomness import (
    MOST_TESTED,
    NEVER_WRONG,
    are_bunched,
    changes_along,
    descriptions,
    imbalance,
    numbers_rows,
)
from evaltrack._corpus.sampled import SampledCorpus
from evaltrack._corpus.shares import MOST_CLASSES, Corpus, SampleEstimator, Survey
from evaltrack._data.codes import Codebook, CodedSheet, ask_about_code
from evaltrack._data.columns import Column
from evaltrack._data.labels import plain_labels
from evaltrack._data.names import pair_columns
from evaltrack._data.rows import NO_ANSWER, Rows, Segments
from evaltrack._data.segments import BLANK, cut_column, parts_of
from evaltrack._data.sheets import SYSTEM, added_columns, majority_columns
from evaltrack._errors import InputError
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.coding import EstimateOptions
from evaltrack._words import counted

FEWEST_CHECKED = 10
_AS_IF_COPIED = "The machine is never wrong, as if one column had been copied from the other."
_DRAW_ANEW = "Draw a sample with --sample N, under a --target of another name."


class CheckedColumn:
    """The two columns, as words. They are read as classes only once that is needed."""

    def __init__(self, data: Any, options: EstimateOptions) -> None:
        self.sheet = sheet = CodedSheet(data, options)
        self.options = options
        given, target = str(options.predicted), str(options.target)
        self.predicted = SYSTEM + given if SYSTEM + given in sheet.names else sheet.find(given)
        self.machine = self.predicted.removeprefix(SYSTEM)  # as the results call it
        is_new = (options.sample or options.codes) and not pair_columns([target], sheet.names)
        self.target = target if is_new else sheet.find(target)
        if self.target == self.predicted:
            raise InputError("--target and --predicted must be two different columns.")
        self.said = sheet.codes(self.predicted, is_machine=True)
        words = pd.Series(None, self.said.index, object) if is_new else sheet.codes(self.target)
        self.words, self.skipped = with_returned_sheets(sheet, self.target, words, options)
        self.is_checked = self.words.notna().to_numpy()
        self.groups = pd.factorize(sheet.keys(options.group))[0] if options.group else None

    @cached_property
    def codebook(self) -> Codebook:
        return Codebook.of(self.options, self.words, [self.said])

    @cached_property
    def corpus(self) -> SampledCorpus:
        count = int(self.is_checked.sum())
        if count < FEWEST_CHECKED:
            raise InputError(
                f"{self.target!r} has a code in {counted(count, 'row')}, and it takes "
                f"{FEWEST_CHECKED} at the very least. To draw rows for people to code, give "
                "--sample 200 --output FILE."
            )
        codebook = self.codebook
        labels, codes = codebook.labels, codebook.codes(self.words)
        if not 1 < len(labels) <= MOST_CLASSES:
            raise InputError(
                f"The codes have {counted(len(labels), 'class')}; it takes 2 to {MOST_CLASSES}."
            )
        answers = codebook.answers(self.predicted, self.said, codes[self.is_checked])
        usual = int(np.bincount(codes[self.is_checked]).argmax())
        if usual not in answers and (filled := int(np.sum(codes == usual))) > len(codes) / 2:
            ask_about_code(labels[usual], filled, self.options)
        scale = labels if codebook.is_ordinal else ()
        # A column that was corrected in place looks perfect on the sample, and is not elsewhere.
        is_perfect = count >= NEVER_WRONG and (codes == answers)[self.is_checked].all()
        distrust = _AS_IF_COPIED if is_perfect else None
        corpus = SampledCorpus(
            self.target, labels, scale, codes, answers, self._column, self.groups, distrust=distrust
        )
        self._refuse_own_sheet(labels)
        self._require_random(corpus)
        return corpus

    def _column(self, given: str) -> tuple[str, Column]:
        if (name := self.sheet.find(given)) in (self.target, self.predicted):
            raise InputError(f"{name!r} holds the codes, so --by and --regress cannot take it.")
        return name, self.sheet.column(name)

    def segments(self, given: str) -> Segments:
        return parts_of(*self._column(given))

    @cached_property
    def checked(self) -> Checked:
        corpus, numbers = self.corpus, np.flatnonzero(self.is_checked)
        groups = None if self.groups is None else pd.factorize(self.groups[numbers])[0]
        labels, y_true = corpus.labels, corpus.codes[numbers]
        rows = Rows(self.target, labels, plain_labels(labels), y_true, numbers, groups)
        return Checked(rows, self._predictions[numbers], np.arange(len(numbers)))

    @property
    def _predictions(self) -> Predictions:
        return Predictions(self.corpus.answers.clip(NO_ANSWER))

    def survey(self) -> Survey:
        checked, places = self.checked, np.where(self.is_checked, self.is_checked.cumsum() - 1, -1)
        corpus = Corpus(self._predictions, places)
        estimator = SampleEstimator(checked.rows, checked, corpus, checked.places)
        estimator.uses_machine = not self.corpus.distrust
        return Survey(estimator)

    @cached_property
    def ties(self) -> int:
        """The coded rows that a sheet of `agreement` marks as tied."""
        if "tie" not in majority_columns(self.sheet.names):
            return 0
        return int((self.sheet.words("tie") == "True")[self.is_checked].sum())

    @property
    def _dropped(self) -> list[str]:
        return list(map(self.sheet.find, self.options.drop))

    def drawn(self, count: int) -> pd.DataFrame:
        if self.is_checked.all():
            raise InputError(
                "--sample has nothing to choose from: all these rows are coded already."
            )
        if self.is_checked.sum() >= FEWEST_CHECKED:  # more rows would not mend a skewed sample
            _ = self.corpus
        rng = np.random.default_rng([self.options.seed, len(self.sheet)])
        order = rng.permutation(len(self.sheet))
        table = blind_table(self.sheet, self.predicted, [self.target, *self._dropped])
        return table.assign(**{self.target: None}).iloc[order[~self.is_checked[order]][:count]]

    def _refuse_own_sheet(self, labels: tuple[str, ...]) -> None:
        """The model of `predict` has learnt the coded rows, so it is too often right on those."""
        names = {name.removeprefix("new_"): name for name in self.sheet.names}
        if not {"predicted", "seen"} <= names.keys() and not added_columns(names, labels):
            return
        is_seen = (
            "seen" in names and (self.sheet.words(names["seen"]) == "True")[self.is_checked].any()
        )
        is_final = names.get("final") in (self.target, self.predicted)
        if is_final or (is_seen and self.predicted == names.get("predicted")):
            raise InputError(
                "This is a sheet of `predict`, in which the model's answers and people's codes are "
                "not independent. Give the corpus to `predict --shares`, which allows for that."
            )

    def _require_random(self, corpus: SampledCorpus) -> None:
        checked = self.is_checked
        if not (corpus.codes == corpus.answers)[checked].any():
            raise InputError(
                f"{self.target!r} never agrees with {self.predicted!r}. If it holds only "
                "corrections, fill it in for every row that was checked."
            )
        if checked.all():
            return
        asked = [*self.options.by, *self.options.regress]
        needed = {self.predicted, *(self._column(name)[0] for name in asked)}
        columns = [cut_column(name, self.sheet.column(name)) for name in needed - {self.predicted}]
        others = {name: own for name, own in self._others.items() if name not in needed}
        columns += [answers := self._answers(corpus), *descriptions(others, checked)]
        if found := imbalance(checked, columns, self.groups):
            hint = " If that column only records the checking, give it to --drop."
            raise InputError(
                f"The {checked.sum():,} coded rows are no random sample: {found}. {_DRAW_ANEW}"
                + " Or remove such rows, if nobody can code them." * (found.value == BLANK)
                + hint * (found.column not in needed)
            )
        if self.are_bunched and changes_along(answers.codes):
            raise InputError(
                f"The {checked.sum():,} coded rows are no random sample: they stand together, and "
                f"{self.predicted!r} changes along the file. If you drew them at random and then "
                f"moved them, put the rows back in their order. {_DRAW_ANEW}"
            )

    def _answers(self, corpus: SampledCorpus) -> Segments:
        codes = np.where(corpus.answers < 0, len(corpus.labels), corpus.answers)
        return Segments(self.predicted, (*corpus.labels, BLANK), codes)

    @cached_property
    def _others(self) -> dict[str, Column]:
        known = {self.target, self.predicted, *self._dropped, *majority_columns(self.sheet.names)}
        names = [name for name in self.sheet.names if name not in known]
        return {name: self.sheet.column(name) for name in names[:MOST_TESTED]}

    @cached_property
    def are_bunched(self) -> bool:
        places = (own.values for own in self._others.values() if numbers_rows(own))
        return are_bunched(self.is_checked, places, self.groups)
