"""From DATA and its options to the labelled rows of a study."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data import roles as role_columns
from evaltrack._data import target as targets
from evaltrack._data.cells import is_text
from evaltrack._data.columns import Column, ColumnReader, to_frame
from evaltrack._data.dataset import Dataset
from evaltrack._data.features import callers_features, choose_features, vet_features
from evaltrack._data.fingerprints import column_hash, sparse_hash
from evaltrack._data.names import column_keys
from evaltrack._data.samples import Samples
from evaltrack._data.sources import is_named, is_sparse, source_name
from evaltrack._data.texts import trimmed
from evaltrack._digest import digest
from evaltrack._errors import InputError, Notice, examples
from evaltrack._options.declare import flag
from evaltrack._options.reading import DataOptions


def load_dataset(data: Any, y: Any, options: DataOptions) -> Dataset:
    try:
        return _load(data, y, options)
    finally:
        pa.default_memory_pool().release_unused()


def _load(data: Any, y: Any, options: DataOptions) -> Dataset:
    samples = Samples(data, y, options)
    name = samples.target
    roles = _find_roles(samples, options)
    chosen = _find_features(data, samples, roles, options)

    # The target comes first, so that a wrong one is refused before the rest is read.
    whole_target = _read_target(samples, options)
    rows, notices = _labelled_rows(samples, whole_target)
    test_rows = int(np.sum(rows >= samples.train_rows))
    labelled = whole_target.take(rows)
    if labelled.kind != "number":
        targets.refuse_identifier(name, labelled)

    columns = {name: whole_target} | _read_columns(samples, chosen, roles, options)
    features, feature_notices = vet_features({name: columns[name].take(rows) for name in chosen})
    notices += feature_notices
    notes = samples.notes + [note for used in (name, *chosen) if (note := columns[used].note)]

    task = options.task or targets.infer_task(
        name,
        labelled,
        declared_number=samples.cells.declared.get(name) == "number",
        has_text=any(column.kind == "text" for column in features.values()),
    )
    if task == "regression":
        target, native_labels = targets.number_target(name, labelled), np.array([])
    else:
        target, merged, alike = targets.class_target(
            name, labelled, test_rows, options.merge_labels
        )
        notes, notices = notes + merged, notices + alike
        cells = samples.cells.columns[name]
        gave_strings = is_text(cells) and (not is_named(data) or name not in samples.names)
        native_labels = targets.native_labels(target, cells, gave_strings)

    steering = {role: columns[column].take(rows) for role, column in roles.items()}
    for role in ("id", "group", "time"):
        if role in roles:
            role_columns.require_filled(role, roles[role], steering[role], rows)
    hashes = dict(zip(column_keys(list(columns)), map(column_hash, columns.values()), strict=True))
    if is_sparse(data):
        everything = np.arange(len(whole_target.values))
        hashes["(matrix)"] = sparse_hash(callers_features(data, samples.test_data, (), everything))
        table = given = callers_features(data, samples.test_data, (), rows)
    else:
        table = given = to_frame(features)
        if _is_callers_own(data, samples.test_data):
            given = callers_features(data, samples.test_data, chosen, rows)
    return Dataset(
        name=source_name(data),
        target=target,
        native_labels=native_labels,
        features=given,
        table=table,
        kinds={name: column.kind for name, column in features.items()},
        rows=rows,
        test_rows=test_rows,
        ids=role_columns.unique_ids(roles["id"], steering["id"]) if "id" in roles else None,
        groups=role_columns.appearance_codes(steering["group"]) if "group" in roles else None,
        times=role_columns.time_ranks(steering["time"]) if "time" in roles else None,
        keys=role_columns.appearance_codes(steering["baseline_by"])
        if "baseline_by" in roles
        else None,
        roles=roles,
        column_hashes=dict(sorted(hashes.items())),
        fingerprint=digest(hashes),
        notes=tuple(notes),
        notices=tuple(notices),
    )


def _find_roles(samples: Samples, options: DataOptions) -> dict[str, str]:
    roles = {}
    for role in role_columns.ROLES:
        given = getattr(options, role)
        if given is not None:
            is_name = isinstance(given, str)
            roles[role] = samples.find(given) if is_name else samples.add_array(role, given)
            if roles[role] == samples.target:
                raise InputError(f"{samples.target!r} cannot be both --target and {flag(role)}.")
    return roles


def _find_features(
    data: Any, samples: Samples, roles: dict[str, str], options: DataOptions
) -> list[str]:
    if not is_sparse(data):
        not_features = samples.cells.not_features
        return choose_features(samples.names, samples.target, roles, not_features, options)
    if options.feature or options.drop or options.text:
        raise InputError("A sparse matrix has no named columns for feature, drop or text.")
    return []


def _read_target(samples: Samples, options: DataOptions) -> Column:
    name = samples.target
    column = targets.read_target(samples.reader, name, options.task)
    try:
        column = samples.with_test_rows(name, column, needed=True)
    except InputError:
        # Labels that are words only in the test data are better reported as labels.
        is_classes = column.values.dtype.kind == "i" if column.kind == "number" else False
        if options.task == "regression" or not is_classes or len(np.unique(column.values)) > 50:
            raise
        column = samples.with_test_rows(name, samples.reader.read_as(name, "category"), True)
    if column.kind == "number" and np.isinf(column.values).any():
        row = np.isinf(column.values).argmax() + 1
        raise InputError(
            f"The target {name!r} is infinite in data row {row:,}. Correct or empty it."
        )
    return column


def _labelled_rows(samples: Samples, target: Column) -> tuple[np.ndarray, list[Notice]]:
    missing = target.missing()
    name, split = samples.target, samples.train_rows
    if missing[:split].all():
        raise InputError(f"The target {name!r} is empty in every row.")
    if samples.test_rows and missing[split:].all():
        raise InputError(
            f"The target {name!r} is empty in every row of the test data. "
            "To label new rows, use `evaltrack predict RUN DATA --output FILE`."
        )
    if not missing.any():
        return np.arange(len(missing)), []
    spelled = pc.unique(trimmed(samples.cells.columns[name].filter(missing[:split]))).drop_null()
    count = int(missing.sum())
    message = (
        f"{count:,} {'row has' if count == 1 else 'rows have'} no target"
        + (f" (empty, or {examples(spelled.to_pylist())})" if len(spelled) else "")
        + f" and {'was' if count == 1 else 'were'} left out. "
        "To label such rows, use `evaltrack predict RUN DATA --output FILE`."
    )
    return np.flatnonzero(~missing), [Notice("missing-target", message)]


def _read_columns(
    samples: Samples, features: list[str], roles: dict[str, str], options: DataOptions
) -> dict[str, Column]:
    """Every column but the target, since the fingerprint covers the unused ones too."""
    as_text = {samples.find(given) for given in options.text}
    needed = {*features, *roles.values()}

    def read(reader: ColumnReader, name: str) -> Column:
        if name == roles.get("time"):
            return role_columns.read_times(reader, name)
        if name in as_text:
            return reader.read_as(name, "text")
        if name in (roles.get("id"), roles.get("group")):
            return role_columns.read_codes(reader, name)
        return reader.infer(name)

    columns = {name: read(reader, name) for name, reader in samples.extra.items()}
    for name in samples.names:
        if name != samples.target:
            columns[name] = samples.with_test_rows(name, read(samples.reader, name), name in needed)
    return columns


def _is_callers_own(data: Any, test_data: Any) -> bool:
    """Whether X came from Python, with test data that can be stacked beneath it as it is."""
    if is_named(data) or is_named(test_data):
        return False
    return test_data is None or isinstance(data, pd.DataFrame) == isinstance(
        test_data, pd.DataFrame
    )
