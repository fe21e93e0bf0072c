"""Data that still has the models' answers in it, from a sheet of `predict` or `review`."""

import re

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError, examples

REVIEW_COLUMNS = ("row", "actual", "suggested", "doubt")
_ADDED = re.compile(r"(?:new_)*(predicted|final|confident|seen|score:(.+))", re.DOTALL)


def answer_columns(dataset: Dataset) -> list[str]:
    """The features that `predict` added, for this target. A model would learn to copy them."""
    target, names = dataset.rows.target, [*dataset.kinds, *dataset.unused, dataset.rows.target]
    if set(REVIEW_COLUMNS) <= set(names) and {"suggested", "doubt"} & {*dataset.kinds, target}:
        raise InputError(
            f"This is a sheet of `review`: {examples(REVIEW_COLUMNS)} and the columns after them "
            "give the labels away, and it lacks the held-out rows. Copy your corrections into the "
            "study's data, and run that."
        )
    added = {name: found for name in names if (found := _ADDED.fullmatch(name))}
    if not any(found[2] in dataset.rows.labels for found in added.values()):
        return []
    if target in added and "train_only" not in dataset.roles:
        raise InputError(
            f"{target!r} is a column that `predict` wrote, and holds a model's own answers. A "
            "score by those means nothing. Give the column of people's codes as --target."
        )
    return [name for name in added if name in dataset.kinds]
