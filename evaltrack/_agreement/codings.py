"""Who gave which code to which row, from a long or a wide table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import chi2_contingency

from evaltrack import _limits
from evaltrack._data.codes import EMPTY, Codebook, CodedSheet, ask_about_code, respelt
from evaltrack._data.labels import label_stem, ordered_labels
from evaltrack._data.names import fold_name
from evaltrack._data.order import far_ends, numbers_of
from evaltrack._data.sheets import majority_columns
from evaltrack._errors import InputError, examples, suggest
from evaltrack._messages import note
from evaltrack._options.coding import AgreementOptions
from evaltrack._words import counted

_LONG = "For a table with a line for each code, give --id, --coder and --target."
_OF_LONG = ("coder", "annotator", "rater", "worker", "coderid", "annotatorid", "workerid")
_NO_CODERS = ("majority", "consensus", "final", "gold", "adjudicated", "agree", "confidence")
_NO_CODES = ("id", "note", "notes", "remark", "remarks", "comment", "comments")
_MANY_VALUES = 50
_COMMON = 0.1  # of a coder's codes


@dataclass(frozen=True, eq=False)
class Codings:
    """People's codes, a line for each, and each system's answer to each row."""

    name: str
    target: str
    about: pd.DataFrame  # a line for each row, with its other columns as they were written
    codebook: Codebook
    coders: tuple[str, ...]
    row: np.ndarray  # these three have an entry for each line
    coder: np.ndarray
    code: np.ndarray
    systems: dict[str, np.ndarray]
    said: dict[str, pd.Series]  # the same in the systems' own words
    ids: pd.Series  # or else the rows' places

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Rows by classes: how many people chose each."""
        shape = len(self.about), len(self.codebook.labels)
        return sparse.csr_array((np.ones(len(self.row), np.int64), (self.row, self.code)), shape)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many people coded each row."""
        return np.bincount(self.row, minlength=len(self.about))


def read_codings(data: Any, options: AgreementOptions) -> Codings:
    sheet = CodedSheet(data, options)
    is_long = len(options.coder) == 1 and options.target is not None
    target, about, lines, said = (_long if is_long else _wide)(sheet, options)
    coders = tuple(ordered_labels(lines["coder"].unique()))
    if len(coders) > _limits.CODERS:
        raise InputError(f"There are {len(coders):,} coders; the limit is {_limits.CODERS:,}.")
    pairs = int((sizes := np.bincount(lines["row"])) @ (sizes - 1)) // 2
    if pairs > _limits.CODE_PAIRS:
        raise InputError(
            f"There are {pairs:,} pairs of codes for one row; the limit is {_limits.CODE_PAIRS:,}."
        )
    if not pairs:
        raise InputError(
            "No row has codes from two people, so they cannot agree or differ. "
            + (
                "To set a system against one person, use `estimate`."
                if said
                else _LONG * (not is_long)
            )
        )
    codebook = Codebook.of(options, lines["word"], said.values())
    code = codebook.codes(lines["word"])
    lines = lines.assign(coder=pd.Index(coders).get_indexer(lines["coder"]), code=code)
    lines = _each_once(lines[code != EMPTY], about, coders).sort_values(["row", "coder"])
    if not is_long:
        _require_one_codebook(lines, coders, are_named=bool(options.coder))
    _refuse_own_marks(lines, codebook.labels, options)
    systems = {name: codebook.answers(name, own, code) for name, own in said.items()}
    row, coder, code = (lines[key].to_numpy() for key in ("row", "coder", "code"))
    ids = about[sheet.find(options.id)] if options.id else pd.Series(about.index)
    return Codings(
        sheet.name, target, about, codebook, coders, row, coder, code, systems, said, ids
    )


_Read = tuple[str, pd.DataFrame, pd.DataFrame, dict[str, pd.Series]]


def _long(sheet: CodedSheet, options: AgreementOptions) -> _Read:
    if options.id is None:
        raise InputError("Name the column that says which row a line is about, with --id.")
    key, coder, target = roles = [
        sheet.find(str(each)) for each in (options.id, options.coder[0], options.target)
    ]
    if len(set(roles)) < 3:
        raise InputError("--id, --coder and --target must be three different columns.")
    words = sheet.codes(target, is_machine=bool(options.system))
    ids, coders = sheet.keys(key), sheet.keys(coder, words.notna().to_numpy())
    _refuse_alike("coders", coders)
    rows = pd.factorize(ids)[0]
    lines = pd.DataFrame({"row": rows, "coder": coders, "word": words}).dropna()
    by_row = sheet.written.drop(columns=[coder, target]).groupby(rows)
    varies = (by_row.nunique() > 1).any() & (by_row.first().columns != key)
    about = by_row.first().loc[:, ~varies]
    about = about[[key, *(name for name in about if name != key)]]
    if varies.any():
        note(
            "Differing between the lines of a row, and so left out: "
            f"{examples(varies.index[varies])}."
        )
    said, names = {}, list(coders.dropna().unique())
    for given in options.system:
        if given in names:
            own = _each_once(lines[lines["coder"] == given].assign(coder=0), about, (given,))
            said[given] = own.set_index("row")["word"].reindex(about.index)
        elif given in about:
            said[given] = sheet.codes(given, is_machine=True).groupby(rows).first()
        else:
            raise InputError(f"--system names no coder: {given!r}. {suggest(given, names)}")
    return (
        target,
        about.drop(columns=list(said), errors="ignore"),
        lines[~lines["coder"].isin(list(said))],
        said,
    )


def _wide(sheet: CodedSheet, options: AgreementOptions) -> _Read:
    if majority_columns(sheet.names):
        raise InputError("This is a sheet of `agreement`. Give the table that it was made of.")
    if (count := len(options.coder or sheet.names)) > _limits.CODER_COLUMNS:
        raise InputError(
            f"There are {count:,} columns; the limit is {_limits.CODER_COLUMNS:,}. {_LONG}"
        )
    if options.target in sheet.names:
        raise InputError(
            f"In a wide table, --target names a new column, and there is a {options.target!r} "
            f"already. {_LONG}"
        )
    systems = list(dict.fromkeys(map(sheet.find, options.system)))
    others = {*systems, *map(sheet.find, filter(None, [options.id, *options.drop]))}
    named = [name for name in dict.fromkeys(map(sheet.find, options.coder)) if name not in others]
    if options.id is not None:
        sheet.ids(options.id, _LONG)
    coders = named or _coder_columns(sheet, [name for name in sheet.names if name not in others])
    words = pd.DataFrame({name: sheet.codes(name) for name in coders}, range(len(sheet)))
    lines = words.melt(var_name="coder", value_name="(word)", ignore_index=False).dropna()
    lines = lines.set_axis(["coder", "word"], axis=1).reset_index(names="row")
    about = sheet.written.drop(columns=[*coders, *systems])
    return (
        options.target or "majority",
        about,
        lines,
        {name: sheet.codes(name, is_machine=True) for name in systems},
    )


def _coder_columns(sheet: CodedSheet, names: list[str]) -> list[str]:
    """Without the ids and the texts, which can be no codes."""
    for name in names:
        if fold_name(name) in (*_OF_LONG, *_NO_CODERS):
            advice = _LONG if fold_name(name) in _OF_LONG else "Give it to --drop."
            raise InputError(
                f"The column {name!r} would count as a coder. {advice} If it is one, name each "
                "coder's column with --coder."
            )
    counts = {name: sheet.words(name).dropna().map(label_stem).value_counts() for name in names}
    columns_with = pd.Series([word for own in counts.values() for word in own.index]).value_counts()
    kept = []
    for name, own in counts.items():
        is_own = own[columns_with[own.index].to_numpy() == 1].sum() > own.sum() / 2
        is_varied = len(own) > own.sum() / 2 and (is_own or len(own) > _MANY_VALUES)
        column = sheet.column(name)
        counts_lines = (
            column.kind == "number" and len(own) > 5 and (np.diff(column.values) == 1).all()
        )
        if len(own) and not (is_varied or counts_lines or fold_name(name) in _NO_CODES):
            kept.append(name)
    if left_out := [name for name in names if name not in kept]:
        note(f"These columns hold no codes: {examples(left_out, 20)}.")
    return kept


def _require_one_codebook(lines: pd.DataFrame, coders: tuple[str, ...], are_named: bool) -> None:
    """A column that hardly has the others' codes is no coder, or spells them otherwise."""
    table = pd.crosstab(lines["coder"], lines["code"]).to_numpy()
    uses = table > 0
    is_shared = table @ (uses.sum(axis=0) > 1) >= table.sum(axis=1) / 2
    parts = sparse.csgraph.connected_components((uses @ uses.T) & is_shared & is_shared[:, None])[1]
    if len(odd := np.flatnonzero(parts != np.bincount(parts).argmax())):
        usual = coders[np.setdiff1d(range(len(coders)), odd)[0]]
        raise InputError(
            f"{examples(coders[n] for n in odd)} and {usual!r} "
            "hardly have the same codes. Give columns that are no coders to --drop, or name the "
            "coders' with --coder. If these are coders, spell the codes alike."
        )
    for number, name in enumerate(coders) if len(coders) <= _MANY_VALUES else ():
        is_own = lines["coder"] == number
        others = lines["code"][~is_own & lines["row"].isin(lines["row"][is_own])]
        if respelt(lines["code"][is_own].to_numpy(), others.to_numpy()):
            raise InputError(
                f"{name!r} has a common code that nobody else has, and lacks one that they have. "
                "Spell the codes alike or, if it is no coder, give it to --drop."
            )
    if not are_named:
        _refuse_strangers(lines, coders)


def _refuse_strangers(lines: pd.DataFrame, coders: tuple[str, ...]) -> None:
    """A column with a mix of values of its own, which say nothing of the others' codes."""
    if not 2 < len(coders) <= _MANY_VALUES:
        return
    table = lines.pivot(index="row", columns="coder", values="code")
    shares = table.apply(lambda own: own.value_counts(normalize=True)).fillna(0)
    for coder, own in table.items():
        mine, theirs = shares[coder], shares.drop(columns=coder)
        is_apart = (mine == 0) & (theirs.min(axis=1) > _COMMON)
        is_apart |= (mine > _COMMON) & (theirs.max(axis=1) == 0)
        if not is_apart.any() or own.count() < _MANY_VALUES:
            continue
        crossed = (pd.crosstab(own, table[other]) for other in theirs)
        if all(chi2_contingency(each).pvalue > 0.001 for each in crossed if each.size):
            raise InputError(
                f"The column {coders[coder]!r} has other values than the coders', and says nothing "
                "of their codes. Give it to --drop, or name each coder with --coder."
            )


def _refuse_own_marks(
    lines: pd.DataFrame, labels: tuple[str, ...], options: AgreementOptions
) -> None:
    """A far number that only one coder uses, as 99 for a row that they passed over."""
    numbers = numbers_of(labels) or []
    for far in far_ends(sorted(numbers)) if numbers else ():
        own = lines["coder"][lines["code"] == numbers.index(far)]
        if own.nunique() == 1 and len(own) > 2:
            ask_about_code(labels[numbers.index(far)], len(own), options)


def _refuse_alike(what: str, names: pd.Series) -> None:
    distinct = pd.Series(names.dropna().unique())
    if len(alike := distinct[distinct.str.casefold().duplicated(keep=False)]):
        raise InputError(f"Some {what} differ only in case: {examples(alike)}. Spell each one way.")


def _each_once(lines: pd.DataFrame, about: pd.DataFrame, coders: tuple[str, ...]) -> pd.DataFrame:
    distinct = lines.drop_duplicates(["row", "coder", "code" if "code" in lines else "word"])
    if len(twice := distinct[distinct.duplicated(["row", "coder"])]):
        coder, row = twice[["coder", "row"]].iloc[0]
        raise InputError(
            f"A coder has several codes for one row, {counted(len(twice), 'time')}: first "
            f"{coders[coder]!r} for {examples([about.iloc[row, 0]])}. "
            "Several labels are not supported. Keep one, or give each round a coder's name of its "
            "own."
        )
    if len(distinct) < len(lines):
        note(f"Left out: {counted(len(lines) - len(distinct), 'line')} that repeat another.")
    return distinct
