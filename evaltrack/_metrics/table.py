"""The built-in metrics. Their names are known without importing numpy."""

import functools
import importlib
from typing import TYPE_CHECKING

from evaltrack._errors import InputError, suggest

if TYPE_CHECKING:
    from evaltrack._metrics.metric import Metric

# A metric stands in its module under its name in capitals.
_MODULES = {
    **dict.fromkeys(["error_rate", "accuracy"], "losses"),
    **dict.fromkeys(
        ["balanced_accuracy", "precision", "recall", "f1", "precision_macro"], "counts"
    ),
    **dict.fromkeys(["recall_macro", "f1_macro", "f1_weighted", "kappa", "mcc"], "counts"),
    **dict.fromkeys(["roc_auc", "average_precision"], "ranking"),
    **dict.fromkeys(["log_loss", "brier", "cost", "mse", "rmse", "mae"], "losses"),
    **dict.fromkeys(["r2", "correlation"], "moments"),
}


@functools.cache
def built_in_metrics() -> "dict[str, Metric]":
    return {
        name: getattr(importlib.import_module(f"{__package__}.{module}"), name.upper())
        for name, module in _MODULES.items()
    }


def metric_key(name: str) -> str:
    key = name.strip().lower().replace("-", "_")
    if key not in _MODULES:
        raise InputError(f"There is no metric {name!r}. {suggest(key, _MODULES)}")
    return key
