"""From DATA and its options to the labelled rows of a study."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data import roles as role_columns
from evaltrack._data import target as targets
from evaltrack._data.cells import is_text
from evaltrack._data.columns import Column, ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Dataset
from evaltrack._data.fingerprints import column_hash, sparse_hash
from evaltrack._data.labels import similar_categories
from evaltrack._data.names import column_keys
from evaltrack._data.profile import featureless
from evaltrack._data.roles import callers_features, choose_features, vet_features
from evaltrack._data.row_keys import row_keys
from evaltrack._data.rows import Rows, Segments
from evaltrack._data.segments import cut_column
from evaltrack._data.sources import is_named, is_sparse, source_name
from evaltrack._data.tables import PREDICT_HINT, InputTables
from evaltrack._data.target import (
    check_one_label_each,
    refuse_marks,
    refuse_placeholder,
    value_counts,
)
from evaltrack._data.texts import trimmed
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._options.declare import flag
from evaltrack._options.reading import DataOptions
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed


@dataclass(frozen=True)
class Use:
    """What the table is read for. By default, a new study."""

    answers: bool = False  # its columns hold predicted labels, and stay as they are written
    trains: bool = True  # otherwise its rows are only scored, and one class is enough
    classes: tuple[str, ...] = ()  # that the models which are to be scored have learnt
    # For data that a study has accepted: it gives the columns that the study read otherwise.
    recorded: Callable[[InputTables, dict[str, Column]], dict[str, Column]] | None = None


def load_dataset(data: Any, y: Any, options: DataOptions, use: Use | None = None) -> Dataset:
    try:
        return _load(data, y, options, use or Use())
    finally:
        pa.default_memory_pool().release_unused()


def _load(data: Any, y: Any, options: DataOptions, use: Use) -> Dataset:
    tables, answers = InputTables(data, y, options), use.answers
    name = tables.target
    roles = _find_roles(tables, options)
    chosen = _find_features(data, tables, roles, options)
    by = _find_segmenting(tables, options)
    tables.reader.unmarked |= {roles[role] for role in ("id", "group") if role in roles}

    # The target comes first, so that a wrong one is refused before the rest is read.
    notices = [] if use.recorded else check_one_label_each(tables.reader, name, options)
    whole_target = _read_target(tables, options)
    rows, unlabelled = _labelled_rows(tables, whole_target)
    notices += unlabelled
    test_rows = int(np.sum(rows >= tables.train_rows))
    labelled = whole_target.take(rows)
    if labelled.kind != "number" and not use.classes:
        targets.refuse_identifier(name, labelled)
    if not use.recorded:
        _refuse_marks(tables, labelled, test_rows, use.classes)

    reading = dataclasses.replace(options, text=tuple(chosen)) if answers else options
    columns = {name: whole_target} | _read_columns(tables, chosen, roles, reading)
    columns |= use.recorded(tables, columns) if use.recorded else {}
    # A caller's own estimator may know what to do with cells that evaltrack cannot read.
    marked = {*tables.reader.marked, *(tables.test.marked if tables.test else ())}
    own = _is_callers_own(data, tables.test_data) and marked.isdisjoint(chosen)
    features, unread = vet_features({each: columns[each].take(rows) for each in chosen}, not own)
    notices += unread
    notes = tables.notes + [note for used in (name, *chosen) if (note := columns[used].note)]
    if empty := [each for each, column in features.items() if column.missing().all()]:
        notes.append(f"Empty in every row: {examples(empty)}.")
    if options.missing:
        counts = [f"{n:,} of {each!r}" for each, n in tables.reader.marked.items()]
        notes.append(f"Cells that --missing has emptied: {listed(counts, 10) or 'none'}.")

    task = options.task or targets.infer_task(
        name,
        labelled,
        declared_number=tables.cells.declared.get(name) == "number"
        and name not in tables.cells.codes,
        has_text=not answers and any(column.kind == "text" for column in features.values()),
    )
    labels: tuple[str, ...]
    if task == "regression":
        labels, native_labels, y_true = (), np.empty(0), targets.number_target(name, labelled)
    else:
        if not use.classes:
            targets.refuse_identifier(name, labelled)
        labels, y_true, merged, alike = targets.class_target(
            name, labelled, test_rows, options.merge_labels
        )
        notes, notices = notes + merged, notices + alike
        if use.trains:
            notices += targets.check_classes(name, labels, y_true, len(rows) - test_rows)
        cells = tables.cells.columns[name]
        gave_strings = is_text(cells) and (not is_named(data) or name not in tables.names)
        native_labels = targets.native_labels(labels, cells, gave_strings)

    steering = role_columns.encode_roles(roles, columns, rows)
    segments = tuple(
        Segments(name, labels, y_true)
        if each == name and labels
        else _segments(each, columns[each].take(rows), is_code=each == roles.get("group"))
        for each in by
    )
    notes += [
        f"--by {each.by!r} makes only one segment: its values are all the same, or all rare."
        for each in segments
        if len(each.names) == 1
    ]
    hashes = dict(zip(column_keys(list(columns)), map(column_hash, columns.values()), strict=True))
    if is_sparse(data):
        everything = np.arange(len(whole_target.values))
        hashes["(matrix)"] = sparse_hash(callers_features(data, tables.test_data, (), everything))
        table = given = callers_features(data, tables.test_data, (), rows)
    else:
        table = to_frame(features)
        given = callers_features(data, tables.test_data, chosen, rows) if own else table
        if own and isinstance(given, pd.DataFrame) and given.equals(table):
            table = given
        elif not own and isinstance(data, pd.DataFrame) and not test_rows:
            given = table = table.set_axis(data.index[rows])
    kinds = {name: column.kind for name, column in features.items()}
    notices += similar_categories(table, kinds)
    keys = None
    if (
        not answers and kinds and len(rows) < len(whole_target.values)
    ):  # these may be labelled later
        keys = row_keys(
            to_frame({each: without_infinities(columns[each]) for each in chosen}), kinds
        )[rows]
    elif not answers:
        keys = row_keys(table, kinds)
    return Dataset(
        name=source_name(data),
        rows=Rows(
            name,
            labels,
            native_labels,
            y_true,
            rows,
            groups=steering.get("group"),
            times=steering.get("time"),
            ids=steering.get("id"),
            weights=steering.get("weight"),
            keys=keys,
            segments=segments,
            empty_rows=tables.empty_rows,
            selection=steering.get("train_only"),
            is_blank=is_blank if (is_blank := featureless(table)).any() else None,
        ),
        features=given,
        table=table,
        kinds=kinds,
        given_rows=tables.train_rows,
        test_rows=test_rows,
        keys=steering.get("baseline_by"),
        roles=roles,
        column_hashes=dict(sorted(hashes.items())),
        fingerprint=digest(hashes),
        notes=tuple(dict.fromkeys(notes)),
        notices=tuple(notices),
        spelling=tables.reader.spelling,
        all_columns=len(chosen) == len(tables.names),
        clock=columns[roles["time"]].values[rows] if "time" in roles else None,
        unused={each: own for each, own in columns.items() if each not in (name, *kinds)},
    )


def _find_segmenting(tables: InputTables, options: DataOptions) -> list[str]:
    if len(options.by) > len(tables.cells.columns) and len(options.by) >= tables.train_rows:
        raise InputError(
            "`by` takes names of columns. Put the values in X, and `drop` that column."
        )
    return list(dict.fromkeys(map(tables.find, options.by)))


def _segments(name: str, column: Column, is_code: bool) -> Segments:
    if column.ambiguity and not is_code:
        raise InputError(column.ambiguity)
    if is_code and column.kind == "number":
        column = Column("category", trimmed(column.arrow()))
    return cut_column(name, column)


def _find_roles(tables: InputTables, options: DataOptions) -> dict[str, str]:
    roles = {}
    for role in role_columns.ROLES:
        given = getattr(options, role)
        if given is not None:
            is_name = isinstance(given, str)
            roles[role] = tables.find(given) if is_name else tables.add_array(role, given)
            if roles[role] == tables.target:
                raise InputError(f"{tables.target!r} cannot be both --target and {flag(role)}.")
    return roles


def _find_features(
    data: Any, tables: InputTables, roles: dict[str, str], options: DataOptions
) -> list[str]:
    if not is_sparse(data):
        not_features = tables.cells.not_features
        return choose_features(tables.names, tables.target, roles, not_features, options)
    if options.feature or options.drop or options.text:
        raise InputError("A sparse matrix has no named columns for feature, drop or text.")
    return []


def _read_target(tables: InputTables, options: DataOptions) -> Column:
    name = tables.target
    column = targets.read_target(tables.reader, name, options)
    # Classes that are words only in the test data are better reported as unseen labels.
    is_amount = options.task == "regression" or (
        column.kind == "number" and len(np.unique(column.values)) > targets.MOST_INFERRED_CLASSES
    )
    column = tables.with_test_rows(name, column, needed=True, same_kind=is_amount)
    if column.kind != "number":
        return targets.canonical_labels(column, tables.train_rows)
    if np.isinf(column.values).any():
        row = np.isinf(column.values).argmax() + 1
        raise InputError(
            f"The target {name!r} is infinite in data row {row:,}. Correct or empty it."
        )
    return column


def _refuse_marks(
    tables: InputTables, target: Column, test_rows: int, classes: tuple[str, ...]
) -> None:
    name, real, places = tables.target, tables.options.not_missing, np.arange(len(target.values))
    counts = value_counts(target.take(places[: len(places) - test_rows]))
    refuse_marks(name, tables.cells.source, counts, real, classes)
    if tables.test and test_rows:
        source, tested = tables.test.cells.source, value_counts(target.take(places[-test_rows:]))
        are_classes = target.kind != "number" or len(counts) <= targets.MOST_INFERRED_CLASSES
        refuse_marks(name, source, tested, real, counts if are_classes else ())
        refuse_placeholder(name, source, tested, counts, real)


def _labelled_rows(tables: InputTables, target: Column) -> tuple[np.ndarray, list[Notice]]:
    missing = target.missing()
    name, split = tables.target, tables.train_rows
    if missing[:split].all():
        raise InputError(f"The target {name!r} is empty in every row.")
    if tables.test_rows and missing[split:].all():
        raise InputError(f"The target {name!r} is empty in all the test data. {PREDICT_HINT}")
    if not missing.any():
        return np.arange(len(missing)), []
    spelled = pc.unique(trimmed(tables.cells.columns[name].filter(missing[:split]))).drop_null()
    count = int(missing.sum())
    message = (
        f"{count:,} {'row has' if count == 1 else 'rows have'} no target"
        + (f" (empty, or {examples(spelled.to_pylist())})" if len(spelled) else "")
        + f" and {'was' if count == 1 else 'were'} left out. {PREDICT_HINT}"
    )
    return np.flatnonzero(~missing), [Caution.MISSING_TARGET(message)]


def _read_columns(
    tables: InputTables, features: list[str], roles: dict[str, str], options: DataOptions
) -> dict[str, Column]:
    """Every column but the target, since the fingerprint covers the unused ones too."""
    as_text = {tables.find(given) for given in options.text}
    needed = {*features, *roles.values()} - {roles.get("train_only")}
    typed = {*features, roles.get("time"), roles.get("weight")}

    def read(reader: ColumnReader, name: str) -> Column:
        if name == roles.get("time"):
            return role_columns.read_times(reader, name)
        if name == roles.get("weight"):
            return reader.read_as(name, "number")
        if name in as_text:
            return reader.read_as(name, "text")
        if name in (roles.get("id"), roles.get("group")):
            return role_columns.read_codes(reader, name)
        return reader.infer(name)

    columns = {name: read(reader, name) for name, reader in tables.extra.items()}
    for name in tables.names:
        if name != tables.target:
            column = read(tables.reader, name)
            columns[name] = tables.with_test_rows(name, column, name in needed, name in typed)
    return columns


def _is_callers_own(data: Any, test_data: Any) -> bool:
    """Whether X came from Python, with test data that can be stacked beneath it as it is."""
    if is_named(data) or is_named(test_data):
        return False
    return test_data is None or isinstance(data, pd.DataFrame) == isinstance(
        test_data, pd.DataFrame
    )
