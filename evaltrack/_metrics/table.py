"""One table of metrics: name, direction, range, and how folds combine."""

import math
from dataclasses import dataclass
from typing import Literal

from evaltrack._errors import InputError, suggest

# mean: a mean over rows. pooled: computed on the pooled folds. ranking: from the order of scores.
Form = Literal["mean", "pooled", "ranking"]
Need = Literal["classes", "two classes", "scores", "probabilities", "costs", "numbers"]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    higher_is_better: bool
    low: float = -math.inf
    high: float = math.inf
    form: Form = "mean"
    needs: Need = "classes"

    @property
    def sign(self) -> int:
        """Utility is `sign` times the metric, so that more is better."""
        return 1 if self.higher_is_better else -1

    @property
    def best(self) -> float:
        return self.high if self.higher_is_better else self.low

    def best_of(self, *values: float) -> float:
        return max(values) if self.higher_is_better else min(values)

    @property
    def on_unit_scale(self) -> bool:
        """Whether it is a share, or a score whose best value is 1."""
        return self.high == 1 and self.needs != "costs"


METRICS = {
    metric.name: metric
    for metric in (
        Metric("error_rate", "error rate", False, 0, 1),
        Metric("accuracy", "accuracy", True, 0, 1),
        Metric("balanced_accuracy", "balanced accuracy", True, 0, 1, "pooled"),
        Metric("precision", "precision", True, 0, 1, "pooled", "two classes"),
        Metric("recall", "recall", True, 0, 1, "pooled", "two classes"),
        Metric("f1", "F1", True, 0, 1, "pooled", "two classes"),
        Metric("precision_macro", "macro precision", True, 0, 1, "pooled"),
        Metric("recall_macro", "macro recall", True, 0, 1, "pooled"),
        Metric("f1_macro", "macro F1", True, 0, 1, "pooled"),
        Metric("f1_weighted", "weighted F1", True, 0, 1, "pooled"),
        Metric("kappa", "Cohen's kappa", True, -1, 1, "pooled"),
        Metric("mcc", "Matthews correlation", True, -1, 1, "pooled"),
        Metric("roc_auc", "ROC AUC", True, 0, 1, "ranking", "scores"),
        Metric("average_precision", "average precision", True, 0, 1, "ranking", "scores"),
        Metric("log_loss", "log loss", False, 0, needs="probabilities"),
        Metric("brier", "Brier score", False, 0, 2, needs="probabilities"),
        Metric("cost", "cost per row", False, needs="costs"),
        Metric("mse", "mean squared error", False, 0, needs="numbers"),
        Metric("rmse", "RMSE", False, 0, form="pooled", needs="numbers"),
        Metric("mae", "mean absolute error", False, 0, needs="numbers"),
        Metric("r2", "R²", True, high=1, form="pooled", needs="numbers"),
        Metric("correlation", "correlation", True, -1, 1, "pooled", "numbers"),
    )
}


def find_metric(name: str) -> Metric:
    key = name.strip().lower().replace("-", "_")
    if key not in METRICS:
        raise InputError(f"There is no metric {name!r}. {suggest(key, METRICS)}")
    return METRICS[key]
