"""Package a model's final form, with what it must know to take raw rows."""

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._models.saved import MISSING_WORDS, SavedModel
from evaltrack._runners.outcomes import Outcomes


def final_model(outcomes: Outcomes) -> SavedModel:
    dataset, scoring, model = outcomes.study.dataset, outcomes.study.scoring, outcomes.model
    return SavedModel(
        outcomes.fitted_models(),
        dataset.native_labels if scoring.labels else np.empty(0),
        dataset.kinds,
        "encoded" if model.encoded else _form(dataset),
        scoring.costs if scoring.min_cost else None,
        _blank_meanings(dataset),
        model.offers("predict_proba"),
        list(getattr(dataset.features, "columns", ())),
    )


def _form(dataset: Dataset) -> str:
    features = dataset.features
    if isinstance(features, pd.DataFrame):
        return "typed" if features is dataset.table else "frame"
    is_texts = list(dataset.kinds.values()) == ["text"] and isinstance(next(iter(features)), str)
    return "texts" if is_texts else "matrix"


def _blank_meanings(dataset: Dataset) -> dict[str, str]:
    """Where a column had the word NA and no blanks, a blank is pandas' reading of that word."""
    meanings = {}
    for name, kind in dataset.kinds.items():
        if kind == "category" and dataset.table[name].notna().all():
            words = dataset.table[name][dataset.table[name].isin(MISSING_WORDS)]
            if len(words):
                meanings[name] = str(words.mode().iloc[0])
    return meanings
