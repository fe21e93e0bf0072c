"""Which presets a study gets when it names no model, or names `default`."""

from typing import Any

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.spec import DEFAULTS, parse_spec

_MANY_ROWS = 100_000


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
            models += [("", p) for p in default_presets(dataset, scoring) if p not in names]
    return models


def _is_mostly_text(dataset: Dataset) -> bool:
    """Whether a row has more words than other cells: a message, but not a passenger's name."""
    texts = [name for name, kind in dataset.kinds.items() if kind == "text"]
    words = sum(dataset.table[name][:1000].dropna().str.count(r"\S+").mean() for name in texts)
    return not dataset.kinds or words > len(dataset.kinds) - len(texts)


def default_presets(dataset: Dataset, scoring: Scoring) -> list[str]:
    kinds, mostly_text = dataset.kinds, _is_mostly_text(dataset)
    trees = ["boosting"] if len(dataset) > _MANY_ROWS else ["random-forest", "boosting"]
    if not dataset.rows.has_classes:
        return ["ridge", "linear-svm"] if mostly_text else ["ridge", *trees]
    if not mostly_text:
        return ["logistic", *trees]
    presets = ["logistic"]
    needs_probabilities = (
        scoring.decision.needs_probabilities or scoring.metric.needs == "probabilities"
    )
    if scoring.calibrated or not needs_probabilities:
        presets.insert(0, "linear-svm")
    if kinds or dataset.table.min() >= 0:
        presets.append("naive-bayes")
    return presets
