"""Ask an MLflow model that evaltrack did not make: hand it rows, and read its answers.

Such a model gets the columns that its signature or its fit names, and otherwise all but the target
and `--drop`. A scikit-learn pipeline that was fitted on texts gets the one text column. A model in
a folder needs no store, with `--no-log`. Its answers are read like this:

- Labels or numbers are taken as they are, with the scores of the model's `predict_proba` or
  `decision_function`. Of a table, the column `predicted`, `prediction` or `label` is taken.
- A single probability is that of the class that its column names, as `p_0` does, or else of 1 or
  True. With other classes, name it with `--positive`. That class is predicted above 0.5, or by
  `--decide`.
- A probability for each class is read in the order of the model's `classes_` or its column names,
  or else as the classes 0, 1, 2…

Answers that cannot be the target's classes are refused, such as 0 and 1 for the classes 1 and 2. If
its answers depend on whether `NA` is a gap, `score` asks. A model that needs pandas' `category`
dtype needs a DataFrame.
"""

import contextlib
import re
import shlex
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import spell, to_column
from evaltrack._data.dataset import Dataset
from evaltrack._data.labels import GAP_WORDS, distinct_words, match_label
from evaltrack._data.names import distinct_names, fold_name, pair_columns
from evaltrack._data.rows import Rows
from evaltrack._data.texts import Marks
from evaltrack._errors import InputError, examples, suggest
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.answers import answer
from evaltrack._models.estimators import parts_of, tags_of
from evaltrack._options.groups import ScoreOptions

_PAIRS = (("0", "1"), ("False", "True"), ("-1", "1"))
_ROUNDING = 1e-3
_ANSWERS = ("predicted", "prediction", "predictions", "label")


def ask_foreign(
    model: Any,
    estimator: Any,
    name: str,
    dataset: Dataset,
    written: pd.DataFrame,
    options: ScoreOptions,
) -> tuple[Any, Any]:
    """The rows as it takes them, and its output. `estimator` is what MLflow's `model` wraps."""
    schema = model.metadata.get_input_schema()
    if _takes_texts(estimator):  # MLflow would hand it a table, whose names it would read
        rows = _texts(schema, name, dataset, written)
        return rows, estimator.predict(rows)
    return _predicted(model, _input(schema, estimator, name, dataset, written), name, options)


def _takes_texts(estimator: Any) -> bool:
    """Whether it has a vectorizer, and was not fitted on columns."""
    if estimator is None or hasattr(estimator, "n_features_in_"):
        return False
    takes = [tags.input_tags for part in parts_of(estimator) if (tags := tags_of(part))]
    return any(each.string and not each.two_d_array for each in takes)


def _texts(schema: Any, name: str, dataset: Dataset, written: pd.DataFrame) -> pd.Series:
    declared = schema.input_names() if schema is not None and schema.has_input_names() else []
    names = list(pair_columns(list(map(str, declared)), list(dataset.kinds)).values())
    names = names or [each for each, kind in dataset.kinds.items() if kind == "text"]
    if len(names := names or list(dataset.kinds)) != 1:
        raise InputError(
            f"{name!r} reads one column of text, which could be any of {examples(names)}. Give "
            "the others to --drop."
        )
    cells = written.iloc[:, distinct_names(written.columns).index(names[0])].astype(object)
    return _indexed(cells.map(lambda cell: spell(cell) or ""), dataset)


def _indexed(rows: Any, dataset: Dataset) -> Any:
    return rows.set_axis(dataset.features.index) if hasattr(dataset.features, "iloc") else rows


def _fitted_names(estimator: Any) -> list[Any]:
    """By scikit-learn's name for them, or that of XGBoost, CatBoost or LightGBM."""
    for attribute in ("feature_names_in_", "feature_names", "feature_names_", "feature_name"):
        names = getattr(estimator, attribute, None)
        if (names := names() if callable(names) else names) is not None:
            are_made_up = all(
                re.fullmatch(rf"(Column_|f)?{n}", str(own)) for n, own in enumerate(names)
            )
            return [] if are_made_up and attribute != "feature_names_in_" else list(names)
    return []


def _input(schema: Any, estimator: Any, name: str, dataset: Dataset, written: pd.DataFrame) -> Any:
    """The columns that its signature or its fit names, in their types; else all the features."""
    table = dataset.features
    if not isinstance(table, pd.DataFrame):
        return table
    if schema is not None and schema.is_tensor_spec():
        return table.to_numpy(schema.numpy_types()[0])
    types: dict[str, Any] = dict.fromkeys(_fitted_names(estimator))
    if schema is not None and schema.has_input_names():
        types = dict(zip(schema.input_names(), schema.input_types(), strict=True))
    if not types:
        return table
    written = written.set_axis(distinct_names(written.columns), axis=1)
    offered = [each for each in written.columns if each != dataset.rows.target]
    paired = pair_columns([str(each) for each in types], offered)
    if missing := [each for each in types if str(each) not in paired]:
        raise InputError(f"The data lacks columns that {name!r} needs: {examples(missing)}.")
    columns = {}
    for wanted, kind in types.items():
        own, kind_name = paired[str(wanted)], getattr(kind, "name", None)
        is_marked = Marks(own, dataset.spelling.missing).found_in(to_column(written[own]))
        cells = written[own].mask(written[own].isin([""]) | is_marked)
        is_words = kind_name == "string" or dataset.kinds.get(own) in ("category", "text")
        if kind_name == "boolean" and cells.dtype != bool:
            column = cells.astype(str).str.lower().map({"true": True, "false": False})
        elif kind_name in ("double", "float", "long", "integer"):
            column = table[own] if dataset.kinds.get(own) == "number" else pd.to_numeric(cells)
            is_lossless = kind_name in ("double", "float") or (column % 1 == 0).all()
            column = column.astype(kind.to_numpy()) if is_lossless else column
        else:
            column = cells if is_words or own not in table else table[own]
        columns[wanted] = column.reset_index(drop=True)
    return _indexed(pd.DataFrame(columns), dataset)


def _predicted(model: Any, rows: Any, name: str, options: ScoreOptions) -> tuple[Any, Any]:
    """The rows that it takes, and its answer. If pandas read its data, then NA was a gap there."""
    is_table = isinstance(rows, pd.DataFrame)
    found = {word for _, own in rows.items() for word in distinct_words(own)} if is_table else set()
    words = [each for each in GAP_WORDS if each in found and each not in options.not_missing]
    if not words:
        return rows, model.predict(rows)
    readings, gapped = [], rows.mask(rows.isin(words))
    for each in (rows, gapped):
        try:
            readings.append((each, model.predict(each)))
        except Exception:
            if each is gapped and not readings:
                raise
    if not np.array_equal(readings[0][1], readings[-1][1]):
        as_gaps, as_words = (
            " ".join(f"{flag} {shlex.quote(word)}" for word in words)
            for flag in ("--missing", "--not-missing")
        )
        raise InputError(
            f"The answers of {name!r} depend on whether {examples(words)} is a gap or a word. If "
            f"its data was read by pandas, give {as_gaps}. Otherwise give {as_words}."
        )
    return readings[0]


def foreign_answer(
    model: Any, name: str, dataset: Dataset, written: pd.DataFrame, options: ScoreOptions
) -> tuple[Predictions, list[Any]]:
    """What it says of the labelled rows, which `written` holds, and the classes that it knows."""
    estimator: Any = None
    with contextlib.suppress(NotImplementedError):
        estimator = model.get_raw_model()
    rows, output = ask_foreign(model, estimator, name, dataset, written, options)
    classes = list(getattr(estimator, "classes_", []))
    output = _answer_column(output)
    y_pred = np.asarray(output)
    if pd.isna(y_pred).any():
        raise InputError(f"{name!r} gives no answer for {pd.isna(y_pred).sum():,} rows.")
    if dataset.rows.has_classes and _are_probabilities(y_pred, dataset.rows):
        columns = [each for each in getattr(output, "columns", ()) if isinstance(each, str)]
        names = classes or [_class_named(each, dataset.rows) for each in columns]
        return _by_probabilities(
            y_pred.reshape(len(y_pred), -1), names, name, dataset.rows, options.positive
        )
    if y_pred.size != len(dataset):
        raise InputError(
            f"{name!r} answers {len(dataset):,} rows with an array of shape {y_pred.shape}. It "
            "must give one label or number for each row, or probabilities."
        )
    y_pred = y_pred.ravel()
    if not dataset.rows.has_classes:
        numbers = np.asarray(pd.to_numeric(y_pred, errors="coerce"), float)
        if not np.isfinite(numbers).all():
            raise InputError(
                f"The target holds numbers, and {name!r} answers {examples(y_pred[:3])}. "
                "See --task."
            )
        return Predictions(numbers), []
    if not classes or (pd.Index(classes).get_indexer(y_pred) < 0).any():
        classes, estimator = list(pd.unique(y_pred)), None
    _require_classes(classes, name, dataset.rows)
    codes = pd.Index(classes).get_indexer(y_pred)
    if hasattr(estimator, "predict_proba"):
        return Predictions(codes, np.asarray(estimator.predict_proba(rows), float), True), classes
    if hasattr(estimator, "decision_function"):
        return answer(estimator, rows, len(y_pred), np.array(classes, object)), classes
    return Predictions(codes), classes + _other_class(classes, dataset.rows)


def _answer_column(output: Any) -> Any:
    """Of a table with answers and more, such as how sure it is, the answers."""
    if isinstance(output, list) and output and isinstance(output[0], dict):
        output = pd.DataFrame(output)
    if isinstance(output, pd.DataFrame) and output.shape[1] > 1:
        return next((own for name, own in output.items() if fold_name(name) in _ANSWERS), output)
    return output


def _class_named(column: Any, rows: Rows) -> Any:
    """The class in a name such as p_1 or score:yes, or else the name."""
    known = _usual_pair(rows) or rows.labels
    endings = [
        each for each in known if re.fullmatch(rf"(.*[_:. ])?{re.escape(each)}", str(column))
    ]
    return max(endings, key=len, default=column)


def _other_class(classes: list[Any], rows: Rows) -> list[str]:
    """In a quiet week, neither the labels nor the answers may show the rare class."""
    if len(rows.labels) > 1 or len(classes) > 1 or match_label(classes[0], rows.labels) is None:
        return []
    return [each for each in _usual_pair(rows) or ["(other)"] if each not in rows.labels]


def _usual_pair(rows: Rows) -> list[str] | None:
    """The two classes in their usual order, if the labels are among those of such a pair."""
    return next((list(pair) for pair in _PAIRS if set(rows.labels) <= set(pair)), None)


def _are_probabilities(y_pred: np.ndarray, rows: Rows) -> bool:
    if y_pred.dtype.kind != "f" or y_pred.shape[:1] != (len(rows),) or y_pred.ndim > 2:
        return False
    if y_pred.min() < 0 or y_pred.max() > 1:
        return False
    if y_pred.size > len(rows):
        return bool(np.allclose(y_pred.sum(axis=1), 1, atol=_ROUNDING))
    return any(
        match_label(each, rows.labels) is None for each in np.unique(y_pred[y_pred % 1 != 0])
    )


def _by_probabilities(
    scores: np.ndarray, names: list[Any], name: str, rows: Rows, positive: str | None
) -> tuple[Predictions, list[Any]]:
    scores, pair = scores.astype(float), _usual_pair(rows)
    is_single = scores.shape[1] == 1
    scores = np.column_stack([1 - scores, scores]) if is_single else scores
    count, numbered = scores.shape[1], [str(n) for n in range(scores.shape[1])]
    known = pair or list(rows.labels)
    is_named = any(match_label(each, known) is not None for each in names)
    if is_named and is_single and len(names) == 1 and len(known) == 2:
        classes = [*(each for each in known if match_label(names[0], [each]) is None), *names]
    elif is_named and len(names) == count:
        classes = names
    elif not is_single and any(isinstance(each, str) for each in names):
        raise InputError(
            f"{name!r} gives probabilities for {examples(names)}, but the target {rows.target!r} "
            f"holds {examples(rows.labels)}. Check --target, or name them after those classes."
        )
    elif count == 2 and pair:
        classes = pair
    elif "0" in rows.labels and set(rows.labels) <= set(numbered):  # or it may count from 1
        classes = numbered
    elif count == 2 and len(rows.labels) <= 2:
        if positive is None:
            raise InputError(
                f"{name!r} answers with a probability, and does not say of which class. Name that "
                f"class with --positive: the target holds {examples(rows.labels)}."
            )
        others = [each for each in rows.labels if match_label(positive, [each]) is None]
        if len(others) > 1:
            raise InputError(f"--positive {positive!r} is not a class. {suggest(positive, others)}")
        classes = [*(others or ["(other)"]), positive]
    else:
        what = "one number between 0 and 1" if is_single else f"{count} unnamed probabilities"
        raise InputError(
            f"{name!r} answers with {what} for each row, but the target {rows.target!r} holds "
            f"{examples(rows.labels)}. Check --target, or let the model answer with those classes."
        )
    _require_classes(classes, name, rows)
    return Predictions(scores.argmax(axis=1), scores, True), classes


def _require_classes(classes: list[Any], name: str, rows: Rows) -> None:
    """Amounts are no classes. Nor are 0 to k − 1, where the target numbers its k otherwise."""
    unknown = [each for each in classes if match_label(each, rows.labels) is None]
    are_amounts = any(isinstance(each, float | np.floating) and each % 1 for each in unknown)
    numbered = [str(n) for n in range(len(rows.labels))]
    are_codes = len(classes) == len(numbered) > 1 and all(
        match_label(each, numbered) is not None for each in classes
    )
    if are_amounts or (unknown and are_codes):
        raise InputError(
            f"{name!r} answers {examples(sorted(classes))}, but the target {rows.target!r} holds "
            f"{examples(rows.labels)}. Check --target, and that the model gives its classes."
            + " For amounts, give --task regression."
            * are_amounts
        )
