"""Several columns of codes, from people and from machines, read as one set of classes."""

import dataclasses
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from evaltrack import _limits
from evaltrack._data.cells import spell
from evaltrack._data.columns import Column, ColumnReader
from evaltrack._data.labels import label_number, match_label, ordered_labels, word_stem
from evaltrack._data.names import find_column
from evaltrack._data.numbers import MISSING
from evaltrack._data.order import listed_classes, numbers_of, scale_of
from evaltrack._data.rows import NO_ANSWER
from evaltrack._data.side_tables import as_written
from evaltrack._data.sources import read_source, source_name
from evaltrack._data.target import is_no_label, marks_in, several_labels
from evaltrack._data.texts import Marks, any_match, canonical_text
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._options.coding import CodeOptions
from evaltrack._words import counted

EMPTY = -2  # among codes, beside NO_ANSWER for one that is no class
_SLIPS = 0.05  # of a machine's answers
_FEWEST_OF_A_CLASS = 10
_TRUTHS = {"True": "1", "False": "0"}
_LONGEST_CLASS, _MOST_UNSEEN = 40, 50  # of those that only a machine gave


class CodedSheet:
    """A file or a DataFrame, whose columns are read as they are asked for."""

    def __init__(self, data: Any, options: CodeOptions) -> None:
        if isinstance(data, pd.DataFrame) and all(data.index.names):
            data = data.reset_index(allow_duplicates=True)
        self.name, self.options = source_name(data), options
        self.cells = read_source(data, options)
        self._reader = ColumnReader(self.cells, options)
        for line in self.cells.notes:
            note(line)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    @cached_property
    def written(self) -> pd.DataFrame:
        return as_written(self.cells)

    def find(self, given: str) -> str:
        return find_column(given, self.names)

    def column(self, given: str) -> Column:
        return self._reader.infer(self.find(given))

    def keys(self, given: str, among: np.ndarray | bool = True) -> pd.Series:
        """A column of names, such as ids or coders. It must be filled in `among` those rows."""
        self._reader.unmarked.add(name := self.find(given))
        keys = self._reader.read_as(name, "category").values.to_pandas().astype(object)
        if len(empty := np.flatnonzero(keys.isna() & among)):
            raise InputError(
                f"{name!r} is empty in {counted(len(empty), 'line')} of {self.cells.source}, first "
                f"in data row {empty[0] + 1:,}. Fill it in."
            )
        return keys

    def ids(self, given: str, advice: str = "Give each row an id of its own.") -> pd.Series:
        if len(twice := (ids := self.keys(given))[ids.duplicated()].unique()):
            raise InputError(
                f"In {self.cells.source}, several lines have the {given} {examples(twice, 3)}. "
                f"{advice}"
            )
        return ids

    def words(self, name: str) -> pd.Series:
        """The cells as canonical text, with one spelling for each number."""
        reader, column = self._reader, self._reader.infer(name)
        real = Marks(name, self.options.not_missing).found_in(self.cells.columns[name])
        is_plain = name not in reader.units and name not in self.cells.codes
        if column.kind != "number" or not is_plain or column.missing()[real].any():
            column = reader.read_as(name, "category")
        return canonical_text(column.arrow()).to_pandas().astype(object)

    def codes(self, name: str, is_machine: bool = False) -> pd.Series:
        """`words`, of a column that must hold one code in a cell. A machine may slip."""
        found, cells = (
            several_labels(self._reader, name),
            canonical_text(self._reader.written(name)),
        )
        if any_match(cells, r"^\[.+,.+\]$"):
            found = "has lists of labels.", ""
        if (
            is_machine
            and found
            and pc.mean(pc.match_substring_regex(cells, "[,;|]")).as_py() < _SLIPS
        ):
            return self._reader.read_as(name, "category").values.to_pandas().astype(object)
        if found:
            raise InputError(
                f"The column {name!r} {found[0]} Several labels in a cell are not supported: keep "
                f"one for each row, or make a column of yes and no for each label.{found[1]}"
            )
        return self.words(name)


@dataclass(frozen=True)
class Codebook:
    """The classes, in their order, and the class of each word that was written."""

    labels: tuple[str, ...]
    is_ordinal: bool
    unseen: tuple[str, ...]  # the classes that only a machine gave
    _codes: dict[str, int] = dataclasses.field(repr=False)

    @classmethod
    def of(
        cls, options: CodeOptions, people: pd.Series, machines: Iterable[pd.Series]
    ) -> "Codebook":
        by_people = Counter(people.value_counts().to_dict())
        by_machine = sum(
            (Counter(own.value_counts().to_dict()) for own in machines), Counter[str]()
        )
        for count, limit, whose in (
            (len(by_people), _limits.CLASSES, "People"),
            (len(by_machine), _limits.DISTINCT_ANSWERS, "Machines"),
        ):
            if count > limit:
                raise InputError(f"{whose} gave {count:,} different codes; the limit is {limit:,}.")
        blank = {word for word in by_machine if word.lower() in MISSING and word not in by_people}
        spelt = _spellings(by_people, [w for w in by_machine if w not in blank], options)
        known, others = Counter[str](), Counter[str]()
        for word, label in spelt.items():
            known[label] += by_people[word]
            others[label] += by_machine[word]
        known = +known
        for mark in marks_in(known):
            ask_about_code(mark, known[mark], options)
        new = [label for label in +others if label not in known]
        if options.is_ordinal:
            labels = scale_of(ordered_labels(known), options.order, new)
        else:
            labels = tuple(ordered_labels([*known, *_unseen_classes(known, new, others)]))
        unseen = () if options.order else tuple(label for label in labels if label not in known)
        places = {label: code for code, label in enumerate(labels)}
        codes = {word: places.get(label, NO_ANSWER) for word, label in spelt.items()}
        return cls(labels, options.is_ordinal, unseen, codes)

    def codes(self, words: pd.Series) -> np.ndarray:
        places, distinct = pd.factorize(words)
        return np.array([*(self._codes.get(word, EMPTY) for word in distinct), EMPTY])[places]

    def answers(self, name: str, words: pd.Series, coded: np.ndarray) -> np.ndarray:
        """A machine's codes. `coded` has people's."""
        if not np.isin(answers := self.codes(words), coded).any():
            theirs = examples(self.labels[code] for code in np.unique(coded))
            raise InputError(
                f"{name!r} has none of the people's codes ({theirs}), but "
                f"{examples(words.dropna().unique(), 3) or 'nothing'}. Spell them alike."
            )
        if lacking := respelt(answers[answers != EMPTY], coded):
            own = words[(answers != EMPTY) & ~np.isin(answers, coded)].value_counts().index
            raise InputError(
                f"{name!r} never says {examples(self.labels[code] for code in lacking)}, and often "
                f"{examples(own, 3)}, which people never do. Spell the codes alike."
            )
        return answers


def respelt(ours: np.ndarray, theirs: np.ndarray) -> list[int]:
    """Their common codes that ours lack, if ours have as common ones that theirs lack."""

    def only_in(one: np.ndarray, other: np.ndarray) -> list[int]:
        codes, counts = np.unique(one[~np.isin(one, other)], return_counts=True)
        return list(codes[counts >= max(_FEWEST_OF_A_CLASS, len(one) / 10)])

    return only_in(theirs, ours) if only_in(ours, theirs) else []


def ask_about_code(code: str, count: int, options: CodeOptions) -> None:
    """Refuse one that may mean "not coded", unless the options say that it is a class."""
    real = [*options.not_missing, *(listed_classes(options.order) if options.order else ())]
    if match_label(code, [each.rpartition("=")[2] for each in real]) is None:
        raise InputError(
            f"People gave the code {code!r} {counted(count, 'time')}. If that means that they gave "
            f"none, give --missing {shlex.quote(code)}. If it is a class, give --not-missing "
            f"{shlex.quote(code)}."
        )


def _spellings(people: Counter[str], others: list[str], options: CodeOptions) -> dict[str, str]:
    """The label that each word stands for. People's commonest spelling wins."""
    words = list(dict.fromkeys([*sorted(people, key=lambda w: (-people[w], w)), *sorted(others)]))
    truths = _TRUTHS if {"0", "1"} & set(words) else {}

    def plain(word: str) -> str:
        number = label_number(word.replace("−", "-"))
        is_short = number is not None and len(word) < 16
        return str(spell(float(number or 0))) if is_short else truths.get(word, word)

    alike = defaultdict[str, dict[str, None]](dict)
    for word in words:
        alike[word_stem(plain(word))][plain(word)] = None
    first = {label: next(iter(group)) for group in alike.values() for label in group}
    classes = set(map(plain, people))
    groups = [examples(own) for own in alike.values() if len(own) > 1 and own.keys() & classes]
    if groups and not options.merge_labels:
        raise InputError(
            f"Some codes differ only in case or punctuation: {'; '.join(groups[:5])}. If they are "
            "the same, give --merge-labels. If not, rename them."
        )
    if groups:
        note(f"Merged codes, each into the first: {'; '.join(groups[:5])}.")
    return {word: first[plain(word)] for word in words}


def _unseen_classes(known: Counter[str], new: list[str], said: Counter[str]) -> list[str]:
    """A machine's answers that may be classes too, though no person happened to give them."""
    are_numbers = numbers_of(list(known)) is not None
    found = [
        word
        for word in new
        if said[word] > 1
        and (numbers_of([word]) if are_numbers else len(word) <= _LONGEST_CLASS)
        and not (is_no_label(word, known) or re.search("[,;:|]", word))
    ]
    return found if len(found) <= _MOST_UNSEEN else []
