"""The built-in metrics. Their names are known without importing numpy."""

import functools
import importlib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from evaltrack._errors import InputError, suggest
from evaltrack._user_code import is_function_spec

if TYPE_CHECKING:
    from evaltrack._metrics.metric import Metric

# A metric stands in its module under its name in capitals.
_MODULES = {
    **dict.fromkeys(["error_rate", "accuracy"], "losses"),
    **dict.fromkeys(
        ["balanced_accuracy", "precision", "recall", "f1", "precision_macro"], "counts"
    ),
    **dict.fromkeys(["recall_macro", "f1_macro", "f1_weighted", "kappa", "mcc"], "counts"),
    "weighted_kappa": "ordinal",
    **dict.fromkeys(["roc_auc", "average_precision"], "ranking"),
    **dict.fromkeys(["log_loss", "brier", "cost", "mse", "rmse", "mae"], "losses"),
    **dict.fromkeys(["r2", "correlation"], "losses"),
}
# How scikit-learn's scorer names begin, with or without `neg_`.
_SCORER_NAME = re.compile(
    r"neg|jaccard|(f1|precision|recall|roc|d2|top|v|max|mean|median|root|brier|rand|positive)_"
    r"|(adjusted|normalized|mutual|explained|matthews|fowlkes|homogeneity|completeness)_"
)


@functools.cache
def built_in_metrics() -> "dict[str, Metric]":
    return {
        name: getattr(importlib.import_module(f"{__package__}.{module}"), name.upper())
        for name, module in _MODULES.items()
    }


def metric_key(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def check_metric(given: object) -> None:
    """Refuse at once a name that can be neither a built-in metric's nor a scorer's."""
    if isinstance(given, str) and not is_function_spec(given):
        key = metric_key(given)
        if key not in _MODULES and not _SCORER_NAME.match(key):
            raise no_such_metric(given)


def no_such_metric(name: str, scorers: Iterable[str] = ()) -> InputError:
    return InputError(
        f"There is no metric {name!r}. {suggest(metric_key(name), [*_MODULES, *scorers])} "
        "scikit-learn's scorer names work too, and so does your own function, as FILE.py:NAME."
    )
