"""The tables of `compare --items`: long, wide, or a file for each system."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from evaltrack import _limits
from evaltrack._comparison.of_records import model_named
from evaltrack._comparison.significance.table import find_test
from evaltrack._corpus.randomness import MOST_TESTED
from evaltrack._data.cells import in_pandas, is_text, spell
from evaltrack._data.columns import ColumnReader
from evaltrack._data.names import UNNAMED, find_column, fold_name
from evaltrack._data.numbers import without_missing
from evaltrack._data.sources import is_named, read_source, source_name
from evaltrack._data.target import ask_about
from evaltrack._data.texts import factorized, trimmed
from evaltrack._errors import InputError, examples
from evaltrack._external.items.checked import require_random_lines
from evaltrack._external.items.scores import SCORE_WORDS, ItemScores
from evaltrack._messages import note
from evaltrack._models.spec import check_name
from evaltrack._options.groups import CompareOptions
from evaltrack._options.recorded import absolute_source, named_source
from evaltrack._record.record import Record
from evaltrack._words import counted

# As lm-evaluation-harness writes its samples.
_HARNESS_ID, _HARNESS_HASH, _HARNESS_METRICS = "doc_id", "doc_hash", "metrics"
_NO_SYSTEMS = ("repeat", "repetition", "seed", "epoch", "trial", "sample", "run", "fold", "index")
_QUESTIONS = "(question)"
_SUMS = ("all", "total", "mean", "average", "overall")
_SHORTEST_SCALE = 5
_FEW = 20


@dataclass(frozen=True)
class _Table:
    score: str  # its name
    lines: pd.DataFrame  # those of `ItemScores`
    about: pd.DataFrame  # for each line, the columns that describe its item


def item_records(options: CompareOptions) -> list[Record]:
    """A record for each system."""
    items = read_items(options)
    records = items.records(options)
    items.require_rule_if_it_matters(options)
    model_named(options.against, [record.name for record in records])
    find_test(options.test).require_fit(records[0].splits, records[0].scoring.metric)
    return records


def read_items(options: CompareOptions) -> ItemScores:
    sources = [named_source(each) for each in options.items]
    if any(own is not None and not isinstance(own, str) for own in _roles(options).values()):
        raise InputError("With --items, --id, --group and --weight name columns of the table.")
    names: list[str | None] = [None] * len(sources)
    if options.system is None and (len(sources) > 1 or sources[0][0]):
        names = [*_system_names(sources)]
    tables = [
        _Reader(source, options).table(name)
        for name, (_, source) in zip(names, sources, strict=True)
    ]
    if len(scores := {own.score for own in tables}) > 1 and not (options.value or options.metric):
        raise InputError(f"The files hold different scores, {examples(sorted(scores))}.")
    lines = pd.concat([own.lines for own in tables], ignore_index=True)
    about = pd.concat([own.about for own in tables], ignore_index=True)
    people = lines.pop("people").to_numpy() if options.checked else None
    _check(lines, about, tables[0].score, options)
    if people is not None:
        _refuse_marks(
            pd.Series(people), str(options.checked), lambda _: str(options.checked), options
        )
    given = {role: own for role, own in _roles(options).items() if own and role != "id"}
    file = sources[0][1] if len(sources) == 1 and is_named(sources[0][1]) else None
    return ItemScores(
        "items" if file is None else source_name(file),
        tables[0].score,
        lines,
        dict(about.items()),
        given,
        options.by,
        file and absolute_source(file),
        questions=_QUESTIONS,
        people=people,
        has_seeds=any(word in fold_name(options.repeat) for word in ("seed", "randomstate")),
        is_table=True,
        has_failures=options.repeat is not None,  # or an item's other repeats would hide them
    )


def _roles(options: CompareOptions) -> dict[str, Any]:
    return {"id": options.id, "group": options.group, "weight": options.weight}


def _system_names(sources: Sequence[tuple[str | None, Any]]) -> list[str]:
    """The files' names, or their folders' where those say more."""
    if not all(name or is_named(source) for name, source in sources):
        raise InputError("Several tables need names: give a dict with a table for each system.")
    files = [Path(os.path.abspath(own)) for name, own in sources if not name]  # noqa: PTH100
    stems, folders = [source_name(own) for own in files], [own.parent.name for own in files]
    are_samples = all(stem.startswith("samples_") for stem in stems)
    by_folder = len(set(folders)) == len(files) > 1 and (
        are_samples or len(set(stems)) < len(files)
    )
    unnamed = iter(folders if by_folder else stems)
    names = [name.strip() if name else next(unnamed) for name, _ in sources]
    if len(set(names)) < len(names):
        raise InputError(f"The systems are called {examples(names)}. Give each as NAME=FILE.")
    return names


class _Reader:
    """One file or DataFrame."""

    def __init__(self, source: Any, options: CompareOptions) -> None:
        self.options, source = options, in_pandas(source)
        if isinstance(source, pd.DataFrame) and all(source.index.names):
            source = source.reset_index(allow_duplicates=True)
        self.cells = read_source(source, options, "the table")
        self.reader = ColumnReader(self.cells, options)
        self.is_harness = {_HARNESS_ID, _HARNESS_METRICS} <= self.cells.columns.keys()
        for line in self.cells.notes:
            note(line)

    def find(self, given: str) -> str:
        try:
            return find_column(given, self.cells.columns)
        except InputError as error:
            raise InputError(f"In {self.cells.source}: {error}") from None

    def words(self, given: str) -> pd.Series:
        return self.reader.read_as(self.find(given), "category").values.to_pandas()

    def table(self, system: str | None) -> _Table:
        options, source = self.options, self.cells.source
        if options.id is None and not self.is_harness:
            raise InputError(
                "Name the column that says which item a line is about, with --id: one of "
                f"{examples(self.cells.columns, 10)}."
            )
        given = {
            "system": options.system,
            "item": options.id or _HARNESS_ID,
            "repeat": options.repeat,
        }
        keys = {key: self.find(name) for key, name in given.items() if name}
        lines = pd.DataFrame({key: self.words(name) for key, name in keys.items()})
        described = [*filter(None, [options.group, options.weight]), *options.by]
        about = pd.DataFrame({name: self._described(name) for name in described}, lines.index)
        for name in self.cells.columns:
            if name == _HARNESS_HASH or (fold_name(name) == "question" and not self.is_harness):
                about[_QUESTIONS] = self.words(name)
                described.append(name)
        kept = self._wanted(lines, keys)
        if system is not None or options.system is not None:
            name = self.find(options.value or options.metric or self._only_score())
            lines = lines.assign(score=self.scores(name), **({"system": system} if system else {}))
            self._refuse_duplicates(lines[kept].drop(columns="score"))
            if options.checked:
                if (people := self.find(options.checked)) == name:
                    raise InputError("--value and --checked must be two different columns.")
                lines = lines.assign(people=self.scores(people))
                self._require_random(lines, np.flatnonzero(kept), [*keys.values(), name, people])
            return _Table(name, lines[kept], about[kept])
        if options.checked:
            raise InputError(
                "People score each system's answer, so --checked needs a long table, with --system "
                "and --value, or a file for each system."
            )
        if options.value is not None:
            raise InputError("--value needs --system, or an --items file for each system.")
        self._refuse_duplicates(lines[kept])
        if fold_name(last := lines["item"].iloc[-1]) in _SUMS:
            raise InputError(
                f"The last line of {source}, {last!r}, would count as an item. Remove it."
            )
        others = [*keys.values(), *described, *options.drop, *(key for key, _ in options.where)]
        systems = [own for own in self.cells.columns if own not in set(map(self.find, others))]
        if len(systems) > _limits.SYSTEMS:
            raise InputError(
                f"{source} has {len(systems):,} systems; the limit is {_limits.SYSTEMS}."
            )
        if not systems:
            raise InputError(f"{source} has no column left for a system's scores.")
        parts = [lines.assign(system=own, score=self._of_system(own))[kept] for own in systems]
        name = options.metric or "score"
        return _Table(name, pd.concat(parts), pd.concat([about[kept]] * len(parts)))

    def _require_random(self, lines: pd.DataFrame, kept: np.ndarray, used: list[str]) -> None:
        group, skipped = self.options.group, {*used, *map(self.find, self.options.drop)}
        units = pd.factorize(self.words(group) if group else lines["item"], use_na_sentinel=False)[
            0
        ]
        others = [name for name in self.cells.columns if name not in skipped]
        columns = {name: self.reader.infer(name).take(kept) for name in others[:MOST_TESTED]}
        own = lines.iloc[kept]
        require_random_lines(own["people"].notna().to_numpy(), own, columns, units[kept])

    def _described(self, given: str) -> pd.Series:
        """Numbers are read here, where the file's way of writing them is known."""
        column = self.reader.infer(self.find(given))
        is_code = given == self.options.group
        return self.words(given) if is_code else column.arrow().to_pandas()

    def _wanted(self, lines: pd.DataFrame, keys: dict[str, str]) -> np.ndarray:
        kept = np.ones(len(lines), bool)
        for name, value in self.options.where:
            if not (found := (words := self.words(name)) == value.strip()).any():
                raise InputError(
                    f"No line of {self.cells.source} has {name}={value}. It has "
                    f"{examples(words.dropna().unique())}."
                )
            kept &= found.to_numpy(bool)
        for key, name in keys.items():
            if len(empty := np.flatnonzero(lines[key].isna() & kept)):
                raise InputError(
                    f"{name!r} is empty in {counted(len(empty), 'line')} of {self.cells.source}, "
                    f"first in data row {empty[0] + 1:,}. Fill it in, or remove the line."
                )
        return kept

    def _only_score(self) -> str:
        names = list(self.cells.columns)
        if self.is_harness:
            listed = self.cells.columns[_HARNESS_METRICS][0].as_py()
            names = json.loads(listed) if str(listed).startswith('["') else names
        if len(names) != 1:
            raise InputError(f"Name the score's column with --value: one of {examples(names, 10)}.")
        return str(names[0])

    def scores(self, name: str) -> np.ndarray:
        """Numbers, or 1 and 0 for a pass and a fail; NaN where there is none."""
        if is_text(column := self.reader.written(name)):
            codes, words = factorized(pc.utf8_lower(without_missing(trimmed(column))))
            known = SCORE_WORDS | {"1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
            if len(words) <= _FEW and (unknown := set(spelled := words.to_pylist()) - known.keys()):
                if SCORE_WORDS.keys() & spelled:
                    raise InputError(
                        f"{name!r} holds passes and fails, but also {examples(sorted(unknown))}. "
                        "Correct that, or give it to --missing."
                    )
            elif len(words) <= _FEW:
                return np.array([*(known[word] for word in spelled), np.nan])[codes]
        read = self.reader.read_as(name, "number")
        if np.isinf(scores := np.asarray(read.values, float)).any():
            raise InputError(f"{name!r} holds an infinite score. Correct or empty that cell.")
        if read.note:
            note(read.note)
        return scores

    def _of_system(self, name: str) -> np.ndarray:
        advice = (
            "If it is no system, give it to --drop; for a long table, give --system and --value"
        )
        try:
            scores = self.scores(name)
        except InputError as error:
            raise InputError(f"{error} {advice}.") from None
        counts_lines = len(scores) > 3 and scores[0] in (0, 1) and (np.diff(scores) == 1).all()
        if counts_lines or fold_name(name) in (*_NO_SYSTEMS, *_SUMS) or name.startswith(UNNAMED):
            raise InputError(f"The column {name!r} would count as a system. {advice}.")
        return scores

    def _refuse_duplicates(self, keys: pd.DataFrame) -> None:
        if not (is_double := keys.duplicated()).any():
            return
        advice = "Remove them or, if they are repeats, number them in a column for --repeat."
        for name in self.cells.columns:  # one that tells them apart
            if len(pc.unique(self.cells.columns[name])) > _FEW:
                continue
            if not keys.assign(other=(words := self.words(name)[keys.index])).duplicated().any():
                advice = (
                    f"They differ in {name!r}. To choose one, give --where {name}={words.iloc[0]}. "
                    "If they are different items, give each an id of its own. If they are repeats, "
                    f"give --repeat {name}; if systems, --system {name} and --value."
                )
                break
        first = keys[is_double].iloc[0]
        raise InputError(
            f"{self.cells.source} has {counted(int(is_double.sum()), 'duplicate line')}, first for "
            f"{', '.join(f'{key} {value!r}' for key, value in first.items())}. {advice}"
        )


def _check(lines: pd.DataFrame, about: pd.DataFrame, score: str, options: CompareOptions) -> None:
    for name in lines["system"].unique()[: _limits.SYSTEMS]:
        check_name(name)
    if len(options.items) > 1 and lines.drop(columns="score").duplicated().any():
        raise InputError("Several of the files have lines for the same system and item.")
    if _QUESTIONS in about and (about[_QUESTIONS].groupby(lines["item"]).nunique() > 1).any():
        raise InputError(
            "The same id stands for different questions. To pair them by the question itself, "
            f"give its column as --id: `question`, or the harness's {_HARNESS_HASH}."
        )

    def column_with(mark: float) -> str:
        return str(
            options.value or options.metric or lines["system"][lines["score"] == mark].iloc[0]
        )

    _refuse_marks(lines["score"], score, column_with, options)


def _refuse_marks(
    scores: pd.Series, score: str, column_with: Callable[[float], str], options: CompareOptions
) -> None:
    counts = scores.value_counts().sort_index()
    if counts.empty:
        raise InputError(f"No line has a {score!r}.")
    # A code for an error, such as −1 or 999, lies alone at one end of the scale.
    for end, rest in ((0, counts.index[1:]), (-1, counts.index[:-1])):
        mark = counts.index[end]
        if len(rest) < 2 or mark % 1 or (len(rest) > _FEW and rest.max() - rest.min() > 1):
            continue
        reach = max(rest.max() - rest.min(), _SHORTEST_SCALE)
        if mark < 0 <= rest.min() or not rest.min() - reach <= mark <= rest.max() + 2 * reach:
            column = column_with(mark)
            ask_about(repr(score), column, str(spell(mark)), counts.iloc[end], options.not_missing)
