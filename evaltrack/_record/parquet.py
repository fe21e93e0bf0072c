"""`predictions.parquet` and `splits.parquet`, in both directions."""

import io
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evaltrack._data.rows import NO_ANSWER, Rows, Segments
from evaltrack._metrics.predictions import Predictions
from evaltrack._record.record import LeftOut, Record
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits

SCORE = "score:"
_SEGMENT, _SEGMENT_NAMES = "segment:", b"evaltrack.segments"
_KEYS = ("key", "key_in_any_order")


def _bytes(tables: list[pa.Table], metadata: dict[bytes, str] | None = None) -> bytes:
    buffer = io.BytesIO()
    table = pa.concat_tables(tables, promote_options="default")
    repetitive = [name for name in table.column_names if not name.startswith((SCORE, *_KEYS))]
    pq.write_table(table.replace_schema_metadata(metadata), buffer, use_dictionary=repetitive)
    return buffer.getvalue()


def _shown(values: np.ndarray, rows: Rows) -> pa.Array:
    return (
        pa.array(rows.labels).take(pa.array(values, mask=values == NO_ANSWER))
        if rows.has_classes
        else pa.array(values)
    )


def _codes(column: pa.ChunkedArray, labels: tuple[str, ...]) -> np.ndarray:
    if not labels:
        return np.asarray(column.to_numpy())
    return np.asarray(pc.index_in(column, pa.array(labels)).fill_null(NO_ANSWER).to_numpy())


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
        for number, own in enumerate(record.held_out.seeds if record.held_out else ()):
            yield own, splits.held_out, "seed", 0, number
        for number, replicate in enumerate(record.bootstrap):
            yield replicate, splits.held_out, "bootstrap", 0, number
        for number, (rows, predicted) in enumerate(record.left_out):
            yield predicted, rows, "out_of_bag", 0, number
        yield record.on_training, splits.training, "training", 0, 0

    def table(predicted: Predictions, rows: np.ndarray, *place: Any) -> pa.Table:
        columns = _lines(splits, rows, *place)
        columns["actual"] = _shown(known.y_true[rows], known)
        columns["predicted"] = _shown(predicted.y_pred, known)
        if predicted.y_score is not None:
            for label, scores in zip(known.labels, predicted.y_score.T, strict=True):
                columns[SCORE + label] = scores
        return pa.table(columns)

    tables = [
        table(predicted, rows, *place)
        for predicted, rows, *place in parts()
        if predicted is not None
    ]
    nothing = Predictions(known.y_true[:0])
    return _bytes(tables or [table(nothing, splits.training[:0], "cv", 0, 0)])


def read_predictions(file: Path, splits: Splits, probabilities: bool) -> dict[str, list[LeftOut]]:
    """Each part's rows and their predictions: once, or for each refit."""
    table, known = pq.ParquetFile(file).read(), splits.rows
    expected = {"cv": splits.tested, "training": splits.training, "out_of_bag": None}
    names = [SCORE + label for label in known.labels]
    parts: dict[str, list[LeftOut]] = {}
    for part in pc.unique(table["part"]).to_pylist():
        lines, scores = table.filter(pc.equal(table["part"], part)), None
        if names and names[0] in lines.column_names and not lines[names[0]].null_count:
            scores = np.column_stack([lines[name].to_numpy() for name in names])
        predicted = Predictions(
            _codes(lines["predicted"], known.labels), scores, probabilities and scores is not None
        )
        numbers, wanted = lines["row"].to_numpy(), expected.get(part, splits.held_out)
        changes: Any = [] if part == "cv" else np.flatnonzero(np.diff(lines["fold"].to_numpy())) + 1
        parts[part] = []
        for start, end in itertools.pairwise([0, *changes, len(lines)]):
            rows = (
                np.searchsorted(known.numbers[:-1], numbers[start:end])
                if wanted is None
                else wanted
            )
            if not np.array_equal(known.numbers[rows], numbers[start:end]):
                raise ValueError(f"its {part} predictions do not match its splits")
            parts[part].append(LeftOut(rows, predicted[start:end]))
    return parts


def write_splits(splits: Splits) -> bytes:
    """A fold with no `train` lines trains on all other rows outside the held-out set."""
    everything = np.arange(len(splits.rows))
    columns = _lines(splits, everything, "held_out", 0, 0)
    columns["role"] = pa.array(["train", "test"]).take(splits.is_held_out.astype(np.int8))
    columns["target"] = _shown(splits.rows.y_true, splits.rows)
    known = {"group": splits.rows.groups, "time": splits.rows.times, "weight": splits.rows.weights}
    known |= {"ready": splits.rows.ready, "selection": splits.rows.selection}
    known["blank"] = splits.rows.is_blank
    if splits.rows.revised is not None:
        columns["revised"] = _shown(splits.rows.revised, splits.rows)
    columns |= {name: values for name, values in known.items() if values is not None}
    if splits.rows.keys is not None:
        columns |= dict(zip(_KEYS, splits.rows.keys.T, strict=True))
    if splits.rows.ids is not None:
        columns["id"] = pa.array(splits.rows.ids, pa.string())
    columns |= {_SEGMENT + each.by: each.codes for each in splits.rows.segments}
    tables = [pa.table(columns)]

    def add(rows: np.ndarray, role: str, repeat: Any, fold: Any) -> None:
        lines = _lines(splits, rows, "cv", repeat, fold)
        tables.append(pa.table({**lines, "role": pa.repeat(role, len(rows))}))

    add(splits.tested, "test", *splits.fold_numbers)
    for fold in splits.folds:
        if fold.listed_train is not None:
            add(fold.listed_train, "train", fold.repeat, fold.index)
    names = {each.by: each.names for each in splits.rows.segments}
    return _bytes(tables, {_SEGMENT_NAMES: json.dumps(names)} if names else None)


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

    keys = (
        np.column_stack([every_row[name] for name in _KEYS])
        if _KEYS[0] in table.column_names
        else None
    )
    names = json.loads((table.schema.metadata or {}).get(_SEGMENT_NAMES, "{}"))
    segments = tuple(
        Segments(by, tuple(own), every_row[_SEGMENT + by].to_numpy()) for by, own in names.items()
    )
    y_true, trains = _codes(every_row["target"], labels), by_fold("train")
    return (
        Rows(
            target,
            labels,
            native_labels,
            y_true,
            rows,
            groups=optional("group"),
            times=optional("time"),
            ids=optional("id"),
            weights=optional("weight"),
            keys=keys,
            segments=segments,
            ready=optional("ready"),
            selection=optional("selection"),
            is_blank=optional("blank"),
            revised=_codes(every_row["revised"], labels)
            if "revised" in table.column_names
            else None,
        ),
        pc.equal(every_row["role"], "test").to_numpy(),
        tuple(Fold(*key, test, trains.get(key)) for key, test in by_fold("test").items()),
    )
