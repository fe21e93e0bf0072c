"""Which presets a study gets when it names no model, or names `default`."""

from collections.abc import Collection
from typing import Any

from evaltrack._data.blank_rows import is_mostly_text
from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.spec import DEFAULTS, parse_spec

_MANY_ROWS = 100_000
_MANY_COLUMNS = 1_000
_USUAL_CLASSES = 30
_MANY_CLASSES = 100
_LARGEST_FOREST = 300e6  # bytes


def with_defaults(
    named: list[tuple[str, Any]], dataset: Dataset, scoring: Scoring
) -> list[tuple[str, Any]]:
    """`default` becomes its presets, but for those whose names the study has already."""
    specs = [parse_spec(model) if isinstance(model, str) else None for _, model in named]
    names = [name or (spec and spec.name) for (name, _), spec in zip(named, specs, strict=True)]
    models = []
    for given, name, spec in zip(named, names, specs, strict=True):
        if spec is None or spec.head != DEFAULTS:
            models.append(given)
        elif name != DEFAULTS or spec.arguments:
            raise InputError(f"{DEFAULTS!r} takes no name or arguments. Give it as it is.")
        else:
            models += [("", p) for p in _default_presets(dataset, scoring, names) if p not in names]
    return models


def _too_costly(dataset: Dataset) -> dict[str, str]:
    """The presets of trees that do not suit the table's shape, and why."""
    rows, columns, classes = len(dataset), len(dataset.kinds), len(dataset.rows.labels)
    reasons = {}
    # 100 trees of up to a node for each row, and each node holds every class's share.
    forest_bytes = 100 * rows * (64 + 8 * classes)
    if rows > _MANY_ROWS:
        reasons["random-forest"] = f"it is slow and large on {rows:,} rows"
    elif classes > _USUAL_CLASSES and forest_bytes > _LARGEST_FOREST:
        reasons["random-forest"] = (
            f"with {classes:,} classes, each forest could take {forest_bytes / 1e9:,.1f} GB"
        )
    if classes > _MANY_CLASSES:
        reasons["boosting"] = f"with {classes:,} classes, each fit grows {100 * classes:,} trees"
    elif columns > max(_MANY_COLUMNS, rows):
        reasons["boosting"] = f"it is slow on {columns:,} columns, and there are only {rows:,} rows"
    return reasons


def _beside_linear(dataset: Dataset, named: Collection[Any]) -> list[str]:
    reasons = _too_costly(dataset)
    for preset, reason in reasons.items():
        if preset not in named:
            note(
                f"The default models leave out {preset}: {reason}. "
                f"To add it: --model {DEFAULTS} --model {preset}"
            )
    trees = [preset for preset in ("random-forest", "boosting") if preset not in reasons]
    return trees or (["knn"] if len(dataset) <= _MANY_ROWS else [])


def _default_presets(dataset: Dataset, scoring: Scoring, named: Collection[Any]) -> list[str]:
    kinds, mostly_text = dataset.kinds, is_mostly_text(dataset.table, dataset.kinds)
    if not mostly_text:
        return [
            "logistic" if dataset.rows.has_classes else "ridge",
            *_beside_linear(dataset, named),
        ]
    if not dataset.rows.has_classes:
        return ["ridge", "linear-svm"]
    presets = ["logistic"]
    needs_probabilities = (
        scoring.decision.needs_probabilities or scoring.metric.needs == "probabilities"
    )
    if scoring.calibrated or not needs_probabilities:
        presets.insert(0, "linear-svm")
    if kinds or dataset.table.min() >= 0:
        presets.append("naive-bayes")
    return presets
