"""`predictions.parquet` and `splits.parquet`, in both directions."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions
from evaltrack._record.record import Record
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits

SCORE = "score:"


def _bytes(tables: list[pa.Table]) -> bytes:
    buffer = io.BytesIO()
    table = pa.concat_tables(tables, promote_options="default")
    repetitive = [name for name in table.column_names if not name.startswith(SCORE)]
    pq.write_table(table, buffer, use_dictionary=repetitive)
    return buffer.getvalue()


def _shown(values: np.ndarray, rows: Rows) -> pa.Array:
    return pa.array(rows.labels).take(values) if rows.has_classes else pa.array(values)


def _codes(column: pa.ChunkedArray, labels: tuple[str, ...]) -> np.ndarray:
    if not labels:
        return np.asarray(column.to_numpy())
    return np.asarray(pc.index_in(column, pa.array(labels)).to_numpy())


def _lines(splits: Splits, rows: np.ndarray, part: str, repeat: Any, fold: Any) -> dict[str, Any]:
    return {
        "row": splits.rows.numbers[rows].astype(np.int64),
        "part": pa.repeat(part, len(rows)),
        "repeat": np.broadcast_to(repeat, len(rows)).astype(np.int32),
        "fold": np.broadcast_to(fold, len(rows)).astype(np.int32),
    }


def write_predictions(record: Record) -> bytes:
    splits, known = record.splits, record.splits.rows

    def parts() -> Iterator[tuple[Predictions | None, np.ndarray, str, Any, Any]]:
        yield record.cv, splits.tested, "cv", *splits.fold_numbers
        yield record.held_out, splits.held_out, "held_out", 0, 0
        yield record.held_out_ensemble, splits.held_out, "held_out_ensemble", 0, 0
        for number, replicate in enumerate(record.bootstrap):
            yield replicate, splits.held_out, "bootstrap", 0, number

    def table(predicted: Predictions, rows: np.ndarray, *place: Any) -> pa.Table:
        columns = _lines(splits, rows, *place)
        columns["actual"] = _shown(known.actual[rows], known)
        columns["predicted"] = _shown(predicted.values, known)
        if predicted.scores is not None:
            for label, scores in zip(known.labels, predicted.scores.T, strict=True):
                columns[SCORE + label] = scores
        return pa.table(columns)

    tables = [table(said, rows, *place) for said, rows, *place in parts() if said is not None]
    nothing = Predictions(known.actual[:0])
    return _bytes(tables or [table(nothing, splits.training[:0], "cv", 0, 0)])


def read_predictions(file: Path, splits: Splits, probabilities: bool) -> tuple[Any, ...]:
    """Those of the folds, the held-out set, the ensemble and the refits."""
    table = pq.ParquetFile(file).read()
    labels, size = splits.rows.labels, len(splits.held_out)

    def part(name: str, rows: np.ndarray) -> Predictions | None:
        lines = table.filter(pc.equal(table["part"], name))
        if not len(lines):
            return None
        copies = len(lines) // size if name == "bootstrap" else 1
        if not np.array_equal(lines["row"].to_numpy(), np.tile(splits.rows.numbers[rows], copies)):
            raise ValueError(f"its {name} predictions do not match its splits")
        names = [SCORE + label for label in labels]
        scores = None
        if names and names[0] in lines.column_names and not lines[names[0]].null_count:
            scores = np.column_stack([lines[name].to_numpy() for name in names])
        values = _codes(lines["predicted"], labels)
        return Predictions(values, scores, probabilities and scores is not None)

    refits = part("bootstrap", splits.held_out)
    return (
        part("cv", splits.tested),
        part("held_out", splits.held_out),
        part("held_out_ensemble", splits.held_out),
        tuple(refits[n : n + size] for n in range(0, len(refits.values), size)) if refits else (),
    )


def write_splits(splits: Splits) -> bytes:
    """A fold with no `train` lines trains on all other rows outside the held-out set."""
    everything = np.arange(len(splits.rows))
    columns = _lines(splits, everything, "held_out", 0, 0)
    columns["role"] = pa.array(["train", "test"]).take(splits.is_held_out.astype(np.int8))
    columns["target"] = _shown(splits.rows.actual, splits.rows)
    known = {"group": splits.rows.groups, "time": splits.rows.times, "weight": splits.rows.weights}
    columns |= {name: values for name, values in known.items() if values is not None}
    if splits.rows.ids is not None:
        columns["id"] = pa.array(splits.rows.ids, pa.string())
    tables = [pa.table(columns)]

    def add(rows: np.ndarray, role: str, repeat: Any, fold: Any) -> None:
        lines = _lines(splits, rows, "cv", repeat, fold)
        tables.append(pa.table({**lines, "role": pa.repeat(role, len(rows))}))

    add(splits.tested, "test", *splits.fold_numbers)
    for fold in splits.folds:
        if fold.listed_train is not None:
            add(fold.listed_train, "train", fold.repeat, fold.index)
    return _bytes(tables)


def read_splits(
    file: Path, target: str, labels: tuple[str, ...], native_labels: np.ndarray
) -> tuple[Rows, np.ndarray, tuple[Fold, ...]]:
    """The rows, whether each is held out, and the folds."""
    table = pq.ParquetFile(file).read()
    every_row = table.filter(pc.equal(table["part"], "held_out"))
    rows = every_row["row"].to_numpy()

    def by_fold(role: str) -> dict[tuple[int, int], np.ndarray]:
        lines = table.filter(pc.and_(pc.equal(table["part"], "cv"), pc.equal(table["role"], role)))
        repeat, fold = lines["repeat"].to_numpy(), lines["fold"].to_numpy()
        starts = np.flatnonzero(np.diff(repeat, prepend=-1) | np.diff(fold, prepend=-1))
        positions = np.split(np.searchsorted(rows, lines["row"].to_numpy()), starts)[1:]
        return {
            (int(repeat[start]), int(fold[start])): members
            for start, members in zip(starts, positions, strict=True)
        }

    def optional(name: str) -> np.ndarray | None:
        return every_row[name].to_numpy() if name in table.column_names else None

    actual, trains = _codes(every_row["target"], labels), by_fold("train")
    return (
        Rows(
            target,
            labels,
            native_labels,
            actual,
            rows,
            *map(optional, ("group", "time", "id", "weight")),
        ),
        pc.equal(every_row["role"], "test").to_numpy(),
        tuple(Fold(*key, test, trains.get(key)) for key, test in by_fold("test").items()),
    )
