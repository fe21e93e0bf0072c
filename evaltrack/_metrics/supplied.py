"""A metric that the user supplies: a function, a scikit-learn scorer, or a scorer's name.

- A **function**, given as `FILE.py:NAME` or in Python as `metric=`, is called with two arrays,
  `(actual, predicted)`. The labels are as the data has them.
- A **`make_scorer` object**, given in the same two ways, gets what it asks for: labels,
  probabilities or margins. If evaltrack cannot tell which way is better, it goes by the scorer.
- A **scorer's name**, such as `jaccard_macro` or `neg_median_absolute_error`, goes by the scorer's
  direction. A loss is shown with its natural sign, and without `neg_`.

It is logged under its function's name, or as `custom` for a lambda, and its folds are pooled.

- **Code that a run names for its metric is never imported**, so give `--metric FILE.py:NAME` again.
  Without it, `compare` falls back on the default metric (`metric-not-loaded`), and `gate` and a
  refit refuse. A scorer's name needs no repeating.
- To learn which way is better, evaltrack scores the true labels, and then shuffled, wrong and
  constant ones. If the truth comes out neither highest nor lowest, or ties with its own shuffle, as
  for a signed bias or under a quota, it asks for `--higher-is-better` or `--lower-is-better`. A
  flag that contradicts the truth is refused.
- Weights reach an argument named `sample_weight`, `weights` or `weight`, scaled to a mean of 1. A
  function with none counts all rows alike (`unweighted-metric`).
- If your metric raises an error or returns anything but one finite number, it is undefined there,
  and no fit is lost.
"""

import dataclasses
import inspect
import math
import re
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._definition import Definition
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._metrics import scorers
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.table import no_such_metric
from evaltrack._user_code import absolute_spec, is_function_spec, load_object

_MOST_CONSTANTS = 10
_WEIGHTS = ("sample_weight", "weights", "weight")
_ONE_AT_A_TIME = threading.RLock()  # neither users' code nor warning filters are thread-safe

# From the rows, their weights if they have any, and the positive class.
Measure = Callable[[Scored, np.ndarray | None, int | None], Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class SuppliedMetric(Metric):
    """A user's function or a scikit-learn scorer as a metric.

    As a record describes it, it has no `measure`: code that a run names is not imported.
    """

    source: str | None  # what --metric takes; None for a Python object
    definition: str
    measure: Measure | None = None
    pooled: bool = True
    is_undirected: bool = False  # nothing shows which way is better, so it must not rank

    def value(self, scored: Scored) -> float:
        return self._outcome(scored)[0]

    def on_some(self, scored: Scored, positions: np.ndarray | slice) -> float:
        """It is called hundreds of times, so only what `measure` reads is copied."""
        rows, predicted = scored.rows, scored.predicted
        y_true = rows.y_true[positions]
        weights = None if rows.weights is None else rows.weights[positions]
        unread = np.broadcast_to(0, len(y_true))
        rows = Rows(rows.target, rows.labels, rows.native_labels, y_true, unread, weights=weights)
        predicted = predicted if self.needs else Predictions(predicted.y_pred)
        return self.value(Scored(rows, predicted[positions]))

    def why_undefined(self, scored: Scored) -> str:
        return self._outcome(scored)[1] or f"{self.name} gives no number on some of the rows"

    def _outcome(self, scored: Scored) -> tuple[float, str | None]:
        return scored.once((self, "value"), lambda: self._called(scored))

    def _called(self, scored: Scored) -> tuple[float, str | None]:
        if self.measure is None or self.lacking(scored):
            return math.nan, super().why_undefined(scored)
        try:
            with _ONE_AT_A_TIME, warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                weights = scored.rows.relative_weights if self.takes_weights else None
                given = self.measure(scored, weights, self.positive)
        except (Exception, SystemExit) as error:
            return math.nan, f"{self.name} raised {type(error).__name__}: {examples([error])}"
        is_number = np.ndim(given) == 0 and np.asarray(given).dtype.kind in "biuf"
        if is_number and math.isfinite(given):
            if self.is_undirected:
                return math.nan, f"{self.name} needs --higher-is-better or --lower-is-better"
            return float(given), None
        return math.nan, f"{self.name} returned {examples([given])}, and not one finite number"

    def adapted(self, rows: Rows, positive: int | None, costs: np.ndarray | None) -> Self:
        positive = positive if len(rows.labels) == 2 else None
        # It may put a price on each answer. Trying every constant takes a call for each.
        worth_trying = 0 < len(rows.labels) <= _MOST_CONSTANTS and not self.needs
        return dataclasses.replace(
            super().adapted(rows, positive, costs), favours_a_constant=worth_trying
        )

    @property
    def is_scorer(self) -> bool:
        return isinstance(self.measure, scorers.Scorer)

    @property
    def is_own_code(self) -> bool:
        """Otherwise it is a scorer that scikit-learn names."""
        return self.source is None or ":" in self.source

    def is_same_code(self, other: Metric) -> bool:
        is_supplied = isinstance(other, SuppliedMetric)
        return (
            is_supplied
            and dataclasses.replace(self, higher_is_better=other.higher_is_better).key == other.key
        )

    @property
    def option(self) -> str | None:
        return self.source

    @property
    def key(self) -> str:
        return digest(self.name, self.definition, self.higher_is_better)

    def loaded(self) -> Metric | None:
        if self.measure is not None:
            return self
        return None if self.is_own_code else named_scorer(str(self.source))


def named_scorer(name: str) -> Metric:
    """A loss is found with or without its `neg_`."""
    from sklearn.metrics import get_scorer, get_scorer_names

    source = next((each for each in (name, f"neg_{name}") if each in get_scorer_names()), None)
    if source is None:
        raise no_such_metric(name, get_scorer_names())
    metric = _of_scorer(scorers.Scorer(get_scorer(source), coded=True), source, source)
    shown = source.removeprefix("neg_")
    return dataclasses.replace(metric, name=shown, title=shown, about_positive=True)


def supplied_metric(given: Any) -> SuppliedMetric:
    """The metric of FILE.py:NAME, or of what that names. A function's direction is yet unknown."""
    source = absolute_spec(given) if isinstance(given, str) and is_function_spec(given) else None
    function = load_object(given) if source else given
    definition = Definition(function).fingerprint
    if scorers.is_scorer(function):
        return _of_scorer(scorers.Scorer(function), source, definition)
    inner = getattr(function, "func", function)  # of a functools.partial
    name = _checked_name(getattr(inner, "__name__", type(inner).__name__))
    weights_as = _weights_argument(function, name)

    def measure(scored: Scored, weights: np.ndarray | None, positive: int | None) -> Any:
        sides = map(scored.rows.native, (scored.y_true, scored.y_pred))
        return function(*sides, **({} if weights is None else {str(weights_as): weights}))

    how: dict[str, Any] = {
        "source": source,
        "definition": definition,
        "takes_weights": weights_as is not None,
    }
    return SuppliedMetric(name, name, True, measure=measure, **how)


def _of_scorer(scorer: scorers.Scorer, source: str | None, definition: str) -> SuppliedMetric:
    name = _checked_name(scorer.name)
    return SuppliedMetric(
        *(name, name, scorer.higher_is_better),
        task="classification" if scorer.needs else None,
        needs=scorer.needs,
        source=source,
        definition=definition,
        measure=scorer,
        takes_weights=scorer.takes_weights(),
    )


def _checked_name(name: str) -> str:
    """As an MLflow metric's key can hold it. A lambda has none."""
    name = name.rpartition(".")[2]
    return "custom" if name == "<lambda>" else re.sub(r"\W", "_", name)[:100]


def _weights_argument(function: Any, name: str) -> str | None:
    if not callable(function):
        raise InputError(f"A metric is a name, a function or a scorer, not {examples([function])}.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # some compiled functions have none
        return None
    weights_as = next((key for key in _WEIGHTS if key in signature.parameters), None)
    try:
        signature.bind(None, None)
    except TypeError as error:
        raise InputError(
            f"The metric {name} must take (actual, predicted), and any other argument needs a "
            f"default ({error}). To get probabilities, wrap it in scikit-learn's make_scorer."
        ) from None
    return weights_as
