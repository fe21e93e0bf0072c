"""A corpus with a machine's codes and a sample of people's, and the terms to regress on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack import _limits
from evaltrack._data.columns import Column
from evaltrack._data.labels import label_stem, match_label, ordered_labels
from evaltrack._data.order import numbers_of, steps_of
from evaltrack._data.target import ask_about, marks_in, value_counts
from evaltrack._data.texts import factorized
from evaltrack._errors import InputError, examples, suggest
from evaltrack._words import counted

_YES_OR_NO = {("0", "1"), ("false", "true"), ("no", "yes")}
_FEWEST_OF_A_VALUE = 3
_DAYS_A_YEAR = 365.2425


@dataclass(frozen=True, eq=False)
class SampledCorpus:
    """Every array has an entry for each row. A code below 0 is none."""

    target: str
    labels: tuple[str, ...]
    scale: tuple[str, ...]  # of ordered classes
    codes: np.ndarray  # people's
    answers: np.ndarray  # the machine's
    column: Callable[[str], tuple[str, Column]]  # by what the user calls it: its name and cells
    groups: np.ndarray | None = None
    chances: np.ndarray | None = None  # rows by classes, where the machine has more than answers
    distrust: str | None = None  # why its answers on the sample do not stand for the others


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is regressed: a number for each class."""

    name: str
    values: np.ndarray

    @classmethod
    def of(cls, corpus: SampledCorpus, positive: str | None, is_logistic: bool) -> "Outcome":
        labels, target = corpus.labels, corpus.target
        coded = np.bincount(corpus.codes[corpus.codes >= 0], minlength=len(labels))
        two = np.flatnonzero(coded) if np.count_nonzero(coded) == 2 else None
        if positive is not None:
            if (code := match_label(positive, labels)) is None:
                raise InputError(
                    f"--positive {positive!r} is not a class. {suggest(positive, labels)}"
                )
        elif corpus.scale and not is_logistic:
            numbers = numbers_of(corpus.scale)
            steps = steps_of(labels, corpus.scale)
            if numbers and numbers == sorted(numbers):
                return cls(target, np.array(numbers, float)[steps])
            return cls(f"{target}, in steps above {corpus.scale[0]}", steps.astype(float))
        elif two is not None and tuple(labels[c].lower() for c in two) in _YES_OR_NO:
            code = two[1]
        else:
            ordered = " or, if they are ordered, give --ordinal" * (not is_logistic)
            raise InputError(
                f"--regress needs an outcome. Name one of {examples(labels)} with "
                f"--positive{ordered}."
            )
        return cls(f"whether {target} is {labels[code]}", np.eye(len(labels))[code])

    @property
    def step(self) -> float:
        return float(np.diff(np.unique(self.values)).min())


@dataclass(frozen=True, eq=False)
class Terms:
    """The columns of a regression. A category has one for each value but its first."""

    names: list[str]
    table: np.ndarray  # for the rows that have every column
    rows: np.ndarray
    notes: list[str]  # on how the terms are to be read

    @classmethod
    def of(cls, corpus: SampledCorpus, given: Sequence[str], real: Sequence[str]) -> "Terms":
        """`real` is --not-missing."""
        columns = dict(map(corpus.column, given))
        for name, column in columns.items():
            counts = value_counts(column) if column.kind != "date" else Counter[str]()
            for mark in marks_in(counts) if len(counts) > 1 else ():
                ask_about(f"The column {name!r}", name, mark, counts[mark], real)
        rows = np.flatnonzero(~np.any([own.missing() for own in columns.values()], axis=0))
        if not (is_checked := corpus.codes[rows] >= 0).any():
            raise InputError(f"No coded row has a value in {examples(columns)}.")
        units = (rows if corpus.groups is None else corpus.groups[rows])[is_checked]
        terms = {"(intercept)" if "intercept" in columns else "intercept": np.ones(len(rows))}
        notes: list[str] = []
        for name, column in columns.items():
            own, first, note = _terms(name, column.take(rows))
            base = {f"{name}={first}": 1 - sum(own.values())} if first and len(own) > 1 else {}
            for term, values in (own | base).items():
                _require_enough(
                    term, np.asarray(values)[is_checked], units, corpus.groups is not None
                )
            terms |= own
            notes += filter(None, [note])
            _require_few(len(terms), name)
        table = np.column_stack(list(terms.values()))
        _require_independent(list(terms), table[is_checked])
        return cls(list(terms), table, rows, notes)


def _terms(name: str, column: Column) -> tuple[dict[str, np.ndarray], str | None, str | None]:
    """With a category's first value, and how the terms are to be read."""
    if column.ambiguity:
        raise InputError(column.ambiguity)
    if column.kind == "date":
        days = (column.values - (first := column.values.min())) / np.timedelta64(1, "D")
        return {name: days / _DAYS_A_YEAR}, None, f"{name} is in years since {str(first)[:10]}."
    if column.kind == "number":
        if not np.isfinite(values := column.values.astype(float)).all():
            raise InputError(f"{name!r} has an infinite value. Correct or empty that cell.")
        return {name: values}, None, None
    codes, distinct = factorized(column.values)
    _require_few(len(distinct), name)
    words = distinct.to_pylist()
    stems = Counter(map(label_stem, words))
    if alike := [word for word in words if stems[label_stem(word)] > 1]:
        raise InputError(
            f"In {name!r}, {examples(alike)} differ only in case or punctuation. Spell them alike."
        )
    base, *others = ordered_labels(words)
    if not others:
        raise InputError(f"{name!r} is {base!r} in every row, so nothing can be regressed on it.")
    terms = {f"{name}={word}": (codes == words.index(word)).astype(float) for word in others}
    return terms, base, f"The terms of {name} are differences from {base}."


def _require_few(count: int, name: str) -> None:
    if count > _limits.TERMS:
        raise InputError(f"With {name!r} there are {count:,} terms; the limit is {_limits.TERMS}.")


def _require_enough(term: str, values: np.ndarray, units: np.ndarray, has_groups: bool) -> None:
    distinct, counts = np.unique(values, return_counts=True)
    usual = distinct[counts.argmax()]
    count = len(np.unique(units[values != usual]))
    if len(distinct) == 2:
        count = min(count, len(np.unique(units[values == usual])))
    if count < _FEWEST_OF_A_VALUE:
        raise InputError(
            f"Among the coded rows, {term!r} rests on "
            f"{counted(count, 'group' if has_groups else 'row')}, and needs {_FEWEST_OF_A_VALUE}. "
            "Merge rare values, leave that column out, or code more rows."
        )


def _require_independent(names: list[str], table: np.ndarray) -> None:
    if len(table) < 2 * len(names):
        raise InputError(f"{counted(len(table), 'coded row')} are too few for {len(names)} terms.")
    centred = table[:, 1:] - table[:, 1:].mean(axis=0)
    left = np.abs(np.diag(np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")))
    if len(lost := np.flatnonzero(left < 1e-5)):
        raise InputError(
            f"Among the coded rows, the term {names[lost[0] + 1]!r} follows from the others. Leave "
            "one of those columns out, or merge a value that no coded row has."
        )
