"""Package a model's final form, with what it must know to take raw rows."""

from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.drift import profile_of
from evaltrack._data.intake import Codes, Intake, OwnType
from evaltrack._data.labels import GAP_WORDS, MOST_CATEGORIES, KnownWords, distinct_words
from evaltrack._data.names import OBJECTS
from evaltrack._data.profile import Profile
from evaltrack._data.row_keys import remember_rows
from evaltrack._data.texts import TRUTH
from evaltrack._models.saved import SavedModel
from evaltrack._runners.model_fits import ModelFits
from evaltrack._splits.table import Splits


def final_model(model_fits: ModelFits) -> SavedModel:
    dataset, scoring, model = model_fits.study.dataset, model_fits.study.scoring, model_fits.model
    takes = "encoded" if model.encoded else _form(dataset)
    is_own = takes not in ("encoded", "typed") and bool(dataset.kinds)
    # `finalize` may have put the kinds in another order than the caller's columns.
    names = list(dataset.table if is_own else dataset.kinds)
    intake = _intake(dataset, names)
    remember_rows(dataset)
    # Lists may be tokens, whose places are no columns.
    is_lists = takes == "matrix" and isinstance(dataset.features, list)
    has_columns = bool(names) and OBJECTS not in names and not is_lists
    return SavedModel(
        model_fits.fitted_models(),
        dataset.rows.native_labels,
        intake,
        takes,
        scoring.costs if scoring.min_cost else None,
        model.offers("predict_proba"),
        _own_types(dataset, names) if is_own and takes != "objects" else {},
        _without_rows(dataset.features) if is_own else None,
        model.embedding.source.encoder if model.embedding else None,
        model_fits.of("final").threshold if model_fits.study.keeps == "final" else None,
        model.gives_scores,
        _profile(dataset, model_fits.study.splits, intake) if has_columns else None,
    )


def _profile(dataset: Dataset, splits: Splits, intake: Intake) -> Profile:
    """Of the study's rows, but for a test file, which may be of another population."""
    rows = np.flatnonzero(~(splits.is_held_out & splits.test_file))
    return profile_of(dataset, rows, splits.is_held_out[rows], intake.blank_means)


def _form(dataset: Dataset) -> str:
    features, names = dataset.features, list(dataset.kinds)
    if isinstance(features, pd.DataFrame):
        is_typed = features is dataset.table or features.equals(dataset.table[names])
        return "typed" if is_typed else "frame"
    if OBJECTS in names:
        return "objects"
    if len(names) == 1 and np.ndim(next(iter(features))) == 0:
        return "column"
    return "matrix" if dataset.all_columns else "part"


def _intake(dataset: Dataset, names: list[str]) -> Intake:
    kinds, table = {name: dataset.kinds[name] for name in names}, dataset.table
    categories, blank_means, codes = {}, {}, {}
    for name in names:
        if kinds[name] == "category" and name != OBJECTS:
            seen = distinct_words(table[name])
            codes[name] = Codes.of(seen)
            few = len(seen) <= MOST_CATEGORIES
            categories[name] = [word for word in seen if few or word.lower() in TRUTH]
            # Where a column had the word NA and no blanks, a blank is pandas' reading of it.
            if not set(seen).isdisjoint(GAP_WORDS) and table[name].notna().all():
                words = table[name][table[name].isin(GAP_WORDS)]
                blank_means[name] = str(words.mode().iloc[0])
    floats = [name for name in names if table[name].dtype.kind == "f"]
    by_number = any(isinstance(name, int) for name in getattr(dataset.features, "columns", ()))
    known = {name: KnownWords.of(words, table[name].hasnans) for name, words in categories.items()}
    return Intake(kinds, dataset.spelling, categories, blank_means, floats, by_number, codes, known)


def _own_types(dataset: Dataset, names: list[str]) -> dict[str, OwnType]:
    features = dataset.features
    table = pd.DataFrame(features, dtype=object if isinstance(features, list) else None)
    return {
        name: OwnType.of(own, dataset.kinds[name] == "category")
        for name, (_, own) in zip(names, table.items(), strict=True)
    }


def _without_rows(features: Any) -> Any:
    # Not a slice, which would keep the rows or their index alive in the pickle.
    if isinstance(features, pd.DataFrame):
        return pd.DataFrame(columns=features.columns)
    if isinstance(features, pd.Series):
        return pd.Series(name=features.name, dtype=object)
    return [] if isinstance(features, list) else np.empty(0, features.dtype)
