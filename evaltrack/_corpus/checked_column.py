"""The table of `estimate`: a machine's code for every row, and people's for a random sample."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from evaltrack._corpus.checked import Checked
from evaltrack._corpus.randomness import PLAINLY, imbalance
from evaltrack._corpus.sampled import SampledCorpus
from evaltrack._corpus.shares import MOST_CLASSES, Corpus, SampleEstimator, Survey
from evaltrack._data.codes import Codebook, CodedSheet
from evaltrack._data.columns import Column
from evaltrack._data.labels import plain_labels
from evaltrack._data.names import fold_name, pair_columns
from evaltrack._data.rows import NO_ANSWER, Rows, Segments, file_rows
from evaltrack._data.segments import BLANK, cut_column, parts_of
from evaltrack._data.sheets import SYSTEM, added_columns, majority_columns
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.coding import EstimateOptions
from evaltrack._words import counted

FEWEST_CHECKED = 10
_MOST_TESTED = 200  # columns
_STRETCHES = 20
_DRAW_ANEW = "Draw a sample with --sample N, under a --target of another name."


class CheckedColumn:
    """The two columns, as words. They are read as classes only once that is needed."""

    def __init__(self, data: Any, options: EstimateOptions) -> None:
        self.sheet = sheet = CodedSheet(data, options)
        self.options = options
        given, target = str(options.predicted), str(options.target)
        self.predicted = SYSTEM + given if SYSTEM + given in sheet.names else sheet.find(given)
        is_new = (options.sample or options.codes) and not pair_columns([target], sheet.names)
        self.target = target if is_new else sheet.find(target)
        if self.target == self.predicted:
            raise InputError("--target and --predicted must be two different columns.")
        self.said = sheet.codes(self.predicted)
        words = pd.Series(None, self.said.index, object) if is_new else sheet.codes(self.target)
        self.words = self._with_other_files(words)
        self.is_checked = self.words.notna().to_numpy()
        self.groups = pd.factorize(sheet.keys(options.group))[0] if options.group else None

    def _with_other_files(self, words: pd.Series) -> pd.Series:
        key = self.options.id
        ids = pd.Index(self.sheet.ids(key) if key else [])
        for source in self.options.codes:
            other = CodedSheet(source, self.options)
            where, new = other.cells.source, other.codes(other.find(self.target))
            new = new.set_axis(other.ids(str(key))).dropna()
            if (places := ids.get_indexer(new.index)).min(initial=0) < 0:
                raise InputError(
                    f"{where} has rows that {self.sheet.cells.source} lacks: "
                    f"{examples(new.index[places < 0], 3)}."
                )
            known = words.to_numpy()[places]
            if len(odd := new.index[pd.notna(known) & (known != new.to_numpy())]):
                raise InputError(
                    f"{where} has other codes for {examples(odd, 3)} than were given before. To "
                    "settle several people's codes, use `agreement`."
                )
            words = words.copy()
            words.iloc[places] = new.to_numpy()
        return words

    @cached_property
    def corpus(self) -> SampledCorpus:
        count = int(self.is_checked.sum())
        if count < FEWEST_CHECKED:
            raise InputError(
                f"{self.target!r} has a code in {counted(count, 'row')}, and it takes "
                f"{FEWEST_CHECKED} at the very least. To draw rows for people to code, give "
                "--sample 200 --output FILE."
            )
        codebook = Codebook.of(self.sheet, self.target, self.words, [self.said])
        labels, codes = codebook.labels, codebook.codes(self.words)
        if not 1 < len(labels) <= MOST_CLASSES:
            raise InputError(
                f"The codes have {counted(len(labels), 'class')}; it takes 2 to {MOST_CLASSES}."
            )
        answers = codebook.answers(self.predicted, self.said, codes[self.is_checked])
        scale = labels if codebook.is_ordinal else ()
        corpus = SampledCorpus(
            self.target, labels, scale, codes, answers, self._column, self.groups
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
        return Survey(SampleEstimator(checked.rows, checked, corpus, checked.places))

    def drawn(self, count: int) -> pd.DataFrame:
        """Uncoded rows in random order, with none of the machine's answers."""
        if self.is_checked.all():
            raise InputError(
                "--sample has nothing to choose from: all these rows are coded already."
            )
        if self.is_checked.sum() >= FEWEST_CHECKED:  # more rows would not mend a skewed sample
            _ = self.corpus
        order = np.random.default_rng([self.options.seed, len(self.sheet)]).permutation(
            len(self.sheet)
        )
        hidden = [self.predicted, self.target, *self._own_columns, *self._dropped]
        table = self.sheet.written.drop(columns=hidden, errors="ignore")
        if self.options.id is None and "row" not in table:
            table.insert(
                0, "row", file_rows(np.arange(len(table)), self.sheet.cells.empty_rows) + 1
            )
        return table.assign(**{self.target: None}).iloc[order[~self.is_checked[order]][:count]]

    @property
    def _dropped(self) -> list[str]:
        return list(map(self.sheet.find, self.options.drop))

    @property
    def _own_columns(self) -> list[str]:
        """Those that `predict` or `agreement` added."""
        labels = tuple(self.said.dropna().unique())
        return [*added_columns(self.sheet.names, labels), *majority_columns(self.sheet.names)]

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
        columns = [self._answers(corpus), *self._descriptions(needed)]
        if found := imbalance(checked, columns, self.groups):
            hint = " If that column only records the checking, give it to --drop."
            raise InputError(
                f"The {checked.sum():,} coded rows are no random sample: {found}. {_DRAW_ANEW}"
                + hint * (found.column not in needed)
            )
        if self.are_bunched and self._order_matters(corpus):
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
        names = [name for name in self.sheet.names if name not in known][:_MOST_TESTED]
        return {name: self.sheet.column(name) for name in names}

    def _descriptions(self, needed: set[str]) -> list[Segments]:
        """The columns that say something of the rows, and not just that they were checked."""
        found = [cut_column(name, self.sheet.column(name)) for name in needed - {self.predicted}]
        for name, column in self._others.items():
            if name in needed or column.kind == "text" or self._numbers_rows(name):
                continue
            own = cut_column(name, column)
            inside, outside = own.codes[self.is_checked], np.unique(own.codes[~self.is_checked])
            is_mark = len(outside) == 1 and outside[0] not in inside
            if not (is_mark or column.missing()[~self.is_checked].all()):
                found.append(own)
        return found

    def _numbers_rows(self, name: str) -> bool:
        column = self._others[name]
        is_whole = column.kind == "number" and column.values.dtype.kind == "i"
        is_id = fold_name(name) == fold_name(self.options.id)
        return bool(is_whole and (is_id or len(np.unique(column.values)) == len(self.sheet)))

    @cached_property
    def are_bunched(self) -> bool:
        """Whether the coded rows stand together, and no numbering shows that they were moved."""
        places = [Column("number", np.arange(len(self.sheet)))]
        places += [own for name, own in self._others.items() if self._numbers_rows(name)]
        return all(imbalance(self.is_checked, [cut_column("", own)], self.groups) for own in places)

    def _order_matters(self, corpus: SampledCorpus) -> bool:
        answers = self._answers(corpus).codes
        stretches = np.arange(len(answers)) * _STRETCHES // len(answers)
        return bool(stats.chi2_contingency(pd.crosstab(stretches, answers)).pvalue < PLAINLY)
