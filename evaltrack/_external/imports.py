"""Splits as lines for another framework, and the predictions that come back on them.

`splits` writes `row`, `part` (`cv` or `held_out`), `repeat`, `fold` and `role` (`train` or `test`).

`import` reads the `test` lines, with `predicted` and optionally a `score:<label>` for each class.
Of two classes, one score will do. Scores count as probabilities if they sum to 1. It takes either
part or both, each complete. `part`, `repeat` and `fold` may be left out where the row alone settles
them. If there is a column `actual`, it is checked against the study's targets.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.labels import match_label
from evaltrack._data.names import fold_name
from evaltrack._data.side_tables import read_table
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import ROUNDED_SUM, Predictions
from evaltrack._metrics.scoring import choose_scoring
from evaltrack._options.groups import PairingOptions, ScoringOptions
from evaltrack._options.reading import ReadOptions
from evaltrack._publishing.publish import write_comparison, write_records
from evaltrack._record.parquet import SCORE
from evaltrack._record.record import Record
from evaltrack._report.report import Report
from evaltrack._splits.table import Splits
from evaltrack._stored.of_runs import compare_runs
from evaltrack._stored.selection import runs_on_splits
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.store import Store
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.writer import Writer
from evaltrack._warnings import Caution, only

_ABOUT_THE_DATA = (
    Caution.MISSING_TARGET,
    Caution.SIMILAR_LABELS,
    Caution.RARE_CLASS,
    Caution.DUPLICATE_ROWS,
)
TEXT_COLUMNS = ("part", "role")
LABEL_COLUMNS = ("predicted", "actual")
_MOST_LINES = 100_000_000
_PLACE = ("repeat", "fold", "row")


def imported_record(
    source: Any,
    like: Record,
    options: ReadOptions,
    name: str,
    params: Sequence[tuple[str, str]],
    seed: str | None = None,
) -> Record:
    """The predictions in `source`, which were made on the splits of `like`."""
    as_text = (
        *TEXT_COLUMNS,
        *(LABEL_COLUMNS if like.splits.rows.has_classes else ()),
    )
    parts = _parts(read_table(source, options, as_text=as_text).frame, like.splits)
    # Nothing else is known of the model, so other predictions count as another configuration.
    predicted = [digest(part, each.y_pred, each.y_score) for part, each in parts.items()]
    return Record(
        name=name,
        config=digest("import", name, sorted(params), predicted, *filter(None, [seed])),
        seed=seed,
        splits=like.splits,
        scoring=choose_scoring(like.splits.rows, ScoringOptions(), like.scoring),
        data=like.data,
        options={key: value for key, value in like.options.items() if key != "model"},
        params=dict(params),
        notices=tuple(only(like.notices, *_ABOUT_THE_DATA)),
        cv=parts.get("cv"),
        held_out=parts.get("held_out"),
    )


def _parts(table: pd.DataFrame, splits: Splits) -> dict[str, Predictions]:
    """By part. A part whose `predicted` cells are all empty was not made, and is left out."""
    known = (*_PLACE, *TEXT_COLUMNS, *LABEL_COLUMNS)
    table = table.rename(columns=lambda name: fold_name(name) if fold_name(name) in known else name)
    if lacking := [name for name in ("row", "predicted") if name not in table]:
        raise InputError(
            f"The predictions lack the column {examples(lacking)}. Start from the file that "
            "`evaltrack splits` writes, and add `predicted` to its `test` lines."
        )
    if "role" in table:
        table = table[_one_of(table["role"], ("train", "test")) == "test"]
    if "part" in table:
        part = _one_of(table["part"], ("cv", "held_out"))
    else:
        part = np.where(table["row"].isin(splits.rows.file_rows[splits.held_out]), "held_out", "cv")
    parts = {}
    for name, positions in (("cv", splits.tested), ("held_out", splits.held_out)):
        lines = table[part == name]
        if lines["predicted"].notna().any():
            expected = pd.DataFrame({"row": splits.rows.file_rows[positions]})
            if name == "cv" and len(positions):
                expected["repeat"], expected["fold"] = splits.fold_numbers
            lines = _aligned(lines, expected, name)
            _check_actual(lines, splits, positions)
            parts[name] = _predictions(lines, splits.rows.labels)
    if not parts:
        raise InputError("No `test` line has a value in `predicted`.")
    if len({(p.y_score is None, p.probabilities) for p in parts.values()}) > 1:
        raise InputError(
            "The two parts need the same kind of scores: probabilities, margins or none."
        )
    return parts


def _one_of(column: pd.Series, allowed: tuple[str, str]) -> np.ndarray:
    values = column.astype(object).fillna("").str.lower().str.replace("-", "_").to_numpy()
    if len(odd := column[~np.isin(values, allowed)].astype(object).fillna("").unique()):
        raise InputError(f"`{column.name}` must be {' or '.join(allowed)}, not {examples(odd)}.")
    return np.asarray(values)


def _aligned(lines: pd.DataFrame, expected: pd.DataFrame, part: str) -> pd.DataFrame:
    """The lines in the record's order, each test row exactly once."""
    keys = [key for key in _PLACE if key in expected and key in lines]
    if expected.duplicated(keys).any():
        raise InputError("These splits test a row more than once, so give `repeat` and `fold`.")
    numbers = lines[keys].apply(pd.to_numeric, errors="coerce")
    if (odd := (numbers % 1 != 0).to_numpy()).any():
        found = examples(pd.unique(lines[keys].to_numpy(object)[odd]))
        raise InputError(f"{', '.join(keys)} must be whole numbers on every line, not {found}.")
    given, wanted = (
        pd.MultiIndex.from_frame(t[keys].astype(np.int64)) for t in (numbers, expected)
    )
    faults = {
        "are not test rows of these splits": given.difference(wanted),
        "are given more than once": given[given.duplicated()].unique(),
        "are missing": wanted.difference(given[lines["predicted"].notna().to_numpy()]),
    }
    found_faults = [
        f"{len(places):,} {fault} ({_places(places, keys)})"
        for fault, places in faults.items()
        if len(places)
    ]
    if found_faults:
        raise InputError(
            f"The rows of the {part} part do not match the splits: {'; '.join(found_faults)}. "
            "Rows, repeats and folds count from 0, as `evaltrack splits` writes them."
        )
    return lines.iloc[given.get_indexer(wanted)].set_axis(expected["row"].to_numpy())


def _places(places: pd.MultiIndex, keys: list[str]) -> str:
    def text(place: tuple[Any, ...]) -> str:
        return " ".join(f"{k} {n}" for k, n in zip(keys, place, strict=True) if k != "repeat" or n)

    return ", ".join(map(text, places[:3])) + (", …" if len(places) > 3 else "")


def _values(column: pd.Series, labels: tuple[str, ...]) -> np.ndarray:
    """`column` is indexed by the rows of the data."""
    if not labels:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
        if not np.isfinite(numbers).all():
            odd = column[~np.isfinite(numbers)].astype(object).fillna("")
            raise InputError(
                f"`{column.name}` needs a finite number on every line, not "
                f"{examples(odd.unique())} (row {examples(odd.index.unique())})."
            )
        return np.asarray(numbers)
    codes = {cell: match_label(cell, labels) for cell in column.unique()}
    if unknown := [cell for cell, code in codes.items() if code is None]:
        raise InputError(
            f"`{column.name}` holds labels that the data does not have: {examples(unknown)}. "
            f"The classes are {examples(labels, 10)}."
        )
    return np.asarray(column.map(codes), np.int32)


def _check_actual(lines: pd.DataFrame, splits: Splits, positions: np.ndarray) -> None:
    if "actual" not in lines or lines["actual"].isna().any():
        return
    theirs = _values(lines["actual"], splits.rows.labels)
    wrong = ~np.isclose(theirs, splits.rows.y_true[positions], rtol=1e-4)
    if wrong.any():
        raise InputError(
            f"`actual` differs from the study's targets on {wrong.sum():,} rows "
            f"({examples(lines.index[wrong])}), so the rows are numbered differently."
        )


def _scored_label(name: str, labels: tuple[str, ...]) -> str:
    """Like any column's name, `score:yes` may come back as `SCORE:YES`."""
    given = name[len(SCORE) :]
    alike = [label for label in labels if fold_name(label) == fold_name(given)]
    return alike[0] if len(alike) == 1 else given


def _predictions(lines: pd.DataFrame, labels: tuple[str, ...]) -> Predictions:
    values = _values(lines["predicted"], labels)
    names = [n for n in lines if n.lower().startswith(SCORE) and lines[n].notna().any()]
    if not names:
        return Predictions(values)
    if not labels:
        raise InputError("`score:` columns are for classes, and this target holds numbers.")
    codes = _values(pd.Series([_scored_label(name, labels) for name in names], name=SCORE), labels)
    scores = np.empty((len(lines), len(labels)))
    scores[:, codes] = np.column_stack([_values(lines[name], ()) for name in names])
    if len(labels) == 2 and len(codes) == 1:
        own = scores[:, codes[0]]
        scores[:, 1 - codes[0]] = 1 - own if ((own >= 0) & (own <= 1)).all() else -own
    elif sorted(codes) != list(range(len(labels))):
        lacking = [SCORE + label for code, label in enumerate(labels) if code not in codes]
        raise InputError(
            f"Scores need exactly one column for each class. Missing: {examples(lacking)}."
        )
    sums_to_one = np.abs(scores.sum(axis=1) - 1).max() <= ROUNDED_SUM
    return Predictions(values, scores, bool(sums_to_one and scores.min() >= 0))


def split_lines(splits: Splits) -> pd.DataFrame:
    """A line for each row in each fold; the held-out set counts as one more."""
    if len(splits.folds) * len(splits.training) > _MOST_LINES:
        raise InputError(f"These splits would take more than {_MOST_LINES:,} lines.")
    cuts = [(0, f.repeat, f.index, splits.train(f), f.test) for f in splits.folds]
    if len(splits.held_out):
        cuts.append((1, 0, 0, splits.training, splits.held_out))
    lines, numbers = [], splits.rows.file_rows
    for part, repeat, fold, train, test in cuts:
        rows = np.union1d(train, test)
        columns = np.broadcast_arrays(numbers[rows], part, repeat, fold, np.isin(rows, test))
        lines.append(np.column_stack(columns).astype(np.int32))
    row, part, repeat, fold, is_test = np.concatenate(lines).T
    return pd.DataFrame(
        {
            "row": row,
            "part": np.array(["cv", "held_out"], object)[part],
            "repeat": repeat,
            "fold": fold,
            "role": np.array(["train", "test"], object)[is_test],
        }
    )


def log_import(
    store: Store, record: Record, like: StoredRun, own_tags: Mapping[str, str]
) -> Report:
    """Log the record, and compare it with all that are on the splits of `like`."""
    tracker, home = store.tracker, like.experiment_id
    experiment_id = tracker.experiment_for_writing(store.experiment) if store.experiment else home
    with Writer(tracker, experiment_id, own_tags) as writer:
        write_records(writer, f"import of {record.name}", [record])
        run = writer.run("model-0")
        assert run is not None
        selection = runs_on_splits(Finder(tracker, list({experiment_id, home})), run)
        comparison = compare_runs(tracker, selection, PairingOptions(), strict=False)
        return write_comparison(writer, "study", comparison, {"like": like.id})
