"""The sheet that `estimate --sample` hands out, and the codes that come back in it."""

import dataclasses
import re

import numpy as np
import pandas as pd

from evaltrack._data.codes import CodedSheet
from evaltrack._data.labels import label_stem
from evaltrack._data.names import pair_columns
from evaltrack._data.rows import file_rows
from evaltrack._data.sheets import SYSTEM, added_columns, majority_columns
from evaltrack._errors import InputError, examples
from evaltrack._options.coding import EstimateOptions

_AGREEING = 0.9
_FEW_SKIPPED = 0.05


def blind_table(sheet: CodedSheet, predicted: str, hidden: list[str]) -> pd.DataFrame:
    """The rows, without the columns that are named after the machine's or hold its classes."""
    said = sheet.words(predicted)
    own = re.compile(rf"(?i)(?<![^\W_]){re.escape(predicted.removeprefix(SYSTEM))}(?![^\W_])")
    key = sheet.options.id and sheet.find(sheet.options.id)
    telling = [
        name
        for name in sheet.names
        if name != key and (own.search(name) or (sheet.words(name) == said).mean() > 0.5)
    ]
    added = [
        *added_columns(sheet.names, tuple(said.dropna().unique())),
        *majority_columns(sheet.names),
    ]
    table = sheet.written.drop(columns=[*telling, *added, *hidden], errors="ignore")
    if not key and "row" not in table:
        table.insert(0, "row", file_rows(np.arange(len(table)), sheet.cells.empty_rows) + 1)
    return table


def with_returned_sheets(
    corpus: CodedSheet, target: str, words: pd.Series, options: EstimateOptions
) -> tuple[pd.Series, int]:
    """The codes, with those of --codes; and how many rows of those sheets people passed over."""
    ids, words, skipped = pd.Index(corpus.ids(options.id) if options.id else []), words.copy(), 0
    plain = dataclasses.replace(options, sheet=None, header_row=None, no_header=False)
    for source in options.codes:
        sheet = CodedSheet(source, plain)
        where, new = sheet.cells.source, sheet.codes(sheet.find(target))
        keys, coded = sheet.ids(str(options.id)), np.flatnonzero(new.notna())
        if (places := ids.get_indexer(keys[coded])).min(initial=0) < 0:
            lacking = examples(keys[coded][places < 0], 3)
            raise InputError(f"{where} has rows that {corpus.cells.source} lacks: {lacking}.")
        _require_same_rows(corpus, places, sheet, coded, [target, str(options.id)])
        known, given = words.to_numpy()[places], new.to_numpy()[coded]
        if len(odd := keys[coded][pd.notna(known) & (known != given)]):
            raise InputError(
                f"{where} has other codes for {examples(odd, 3)} than were given before. To "
                "settle several people's codes, use `agreement`."
            )
        words.iloc[places] = given
        skipped += _skipped(where, coded) if len(sheet) < len(corpus) else 0
    return words, skipped


def _require_same_rows(
    corpus: CodedSheet, places: np.ndarray, sheet: CodedSheet, coded: np.ndarray, roles: list[str]
) -> None:
    """One column that agrees is enough, since a spreadsheet may have rewritten the others."""
    names = [name for name in sheet.names if name not in map(sheet.find, roles)]
    differing = []
    for name, there in pair_columns(names, corpus.names).items() if len(coded) else ():
        ours, theirs = (
            own.words(column).fillna("").iloc[rows].map(label_stem).to_numpy()
            for own, column, rows in ((sheet, name, coded), (corpus, there, places))
        )
        if np.mean(ours == np.roll(ours, 1)) < _AGREEING:  # otherwise any rows would agree
            if np.mean(ours == theirs) >= _AGREEING:
                return
            differing.append(name)
    if differing:
        raise InputError(
            f"{sheet.cells.source} and {corpus.cells.source} differ in {examples(differing)} under "
            "the same ids. If the rows were numbered anew, give the corpus as it was. If they are "
            "the same rows, delete those columns from the sheet."
        )


def _skipped(where: str, coded: np.ndarray) -> int:
    """The empty cells above the last code."""
    count = int(coded.max(initial=-1)) + 1 - len(coded)
    if count > _FEW_SKIPPED * len(coded):
        raise InputError(
            f"In {where}, {count:,} rows between the coded ones are empty. If they were the hard "
            "ones, the rest are no random sample. Code them, if need be as a class such as "
            "'unclear'. If they were left for no such reason, delete them from the sheet."
        )
    return count
