"""A final model as MLflow stores it. It carries its code, and runs without evaltrack."""

from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from evaltrack._data.cells import in_pandas
from evaltrack._data.intake import Intake, OwnType
from evaltrack._data.names import OBJECTS
from evaltrack._data.profile import Profile, refusal
from evaltrack._errors import InputError
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.answers import answer, certain, vote
from evaltrack._models.credentials import Credentials
from evaltrack._models.embedding.encoder import column_vectors
from evaltrack._models.encoding import Encoded, encode


@dataclass(eq=False, repr=False)
class SavedModel(BaseEstimator):
    """A fitted scikit-learn estimator that takes raw rows."""

    members: list[bytes]  # the steps of the refit, or of each fold model
    labels: np.ndarray
    intake: Intake
    # "encoded" or "typed" by evaltrack; else the caller's own "frame", one "column", a "matrix",
    # some columns of one ("part"), or "objects"
    takes: str
    costs: np.ndarray | None = None  # where they make the decisions
    probabilities: bool = False
    own_types: dict[str, OwnType] = field(default_factory=dict)
    empty: Any = None  # the caller's X, without its rows
    encoder: Any = None  # an Encoder, for `embedding`
    threshold: float | None = None  # the refit's, where it was tuned
    scores: bool = False  # whether it gives probabilities or margins
    profile: Profile | None = None
    allow_changes: bool = False
    _credentials: Credentials = field(default_factory=Credentials)
    _fitted: list[list[Any]] = field(default_factory=list)

    @property
    def kinds(self) -> dict[str, Any]:
        return self.intake.kinds

    @property
    def classes_(self) -> np.ndarray:
        if not len(self.labels):
            raise AttributeError("A regression has no classes_.")
        return np.sort(self.labels)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.takes not in ("encoded", "typed", "frame") or not self.kinds:
            raise AttributeError("Its rows had no named columns.")
        return np.array(list(self.empty.columns if self.takes == "frame" else self.kinds), object)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        # Doing nothing would let cross-validation score it on its own training rows.
        raise TypeError("A saved model cannot be fitted again. Run its study on the new rows.")

    def predict(self, X: Any, params: Any = None) -> Any:
        """Labels as the training data had them, or numbers; on request, with probabilities."""
        params = params or {}
        predicted = self.answer(X, params.get("allow_changes", False))
        values = self.labels[predicted.y_pred] if len(self.labels) else predicted.y_pred
        if not params.get("probabilities"):
            return values
        columns = zip(self.labels, _probabilities(predicted).T, strict=True)
        scores = {f"score:{label}": own for label, own in columns}
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return pd.DataFrame({"predicted": values, **scores}, index)

    @available_if(lambda self: len(self.labels) and self.probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        return _probabilities(self.answer(X))[:, np.argsort(self.labels)]

    @available_if(lambda self: len(self.labels) and self.scores and not self.probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        """Margins: of two classes the second's, and else a column for each of `classes_`."""
        if (scores := self.answer(X).y_score) is None:
            raise ValueError("This model gives no margins.")
        scores = scores[:, np.argsort(self.labels)]
        return np.asarray(scores[:, 1] if len(self.labels) == 2 else scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as scikit-learn has it."""
        metric = accuracy_score if len(self.labels) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"allow_changes": self.allow_changes}

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"SavedModel(allow_changes={self.allow_changes})"

    def __sklearn_clone__(self) -> "SavedModel":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if len(self.labels):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def answer(self, X: Any, allow_changes: bool = False) -> Predictions:
        X, is_ours = in_pandas(X), self.takes in ("encoded", "typed") and bool(self.kinds)
        profile = None if allow_changes or self.allow_changes else self.profile
        if (is_ours or profile) and not sparse.issparse(X):
            rows, spelling = self.intake.read(self.intake.columns(X))
            if profile and (changes := profile.changes(rows, spelling)):
                raise refusal(changes, "set the parameter allow_changes")
        if not is_ours or sparse.issparse(X):
            rows = self._as_given(X)
        count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
        rows = self._encoded(rows) if self.takes == "encoded" else rows
        with self._credentials.required():
            self._fitted = self._fitted or list(map(self._credentials.loads, self.members))
            predicted = vote(
                (self._ask(steps, rows, count) for steps in self._fitted), len(self.labels)
            )
        return predicted if self.costs is None else predicted.at_least_cost(self.costs)

    def _encoded(self, rows: Any) -> Encoded:
        if self.encoder is None:
            return encode(rows, self.kinds)
        vectors = column_vectors(rows, self.kinds, self.encoder.vectors)
        return encode(rows, self.kinds, {self.encoder.key: vectors})

    def _ask(self, steps: list[Any], rows: Any, count: int) -> Predictions:
        if isinstance(steps[0], int):
            return certain(steps[0], count, len(self.labels), self.probabilities)
        rows = rows.copy() if hasattr(rows, "copy") else rows
        for step in steps[:-1]:
            rows = step.transform(rows)
        return answer(steps[-1], rows, count, self.labels)

    def _as_given(self, X: Any) -> Any:
        """In the form of the caller's X."""
        if sparse.issparse(X):
            return X.tocsr()
        if not self.kinds:
            return sparse.csr_matrix(np.asarray(X))
        is_table = isinstance(X, pd.DataFrame | dict)
        if OBJECTS in self.kinds and is_table:
            raise ValueError("The model takes a list or an array of rows, as in training.")
        if self.takes in ("objects", "matrix") and not is_table:
            return self._contained(X)
        table = self.intake.columns(X)
        index, table = table.index, table.reset_index(drop=True)  # it may repeat a label
        columns = [own.restored(table[name], self.intake) for name, own in self.own_types.items()]
        table = pd.concat(columns, axis=1).set_axis(index)
        if self.takes == "frame":
            return table.set_axis(self.empty.columns, axis=1)
        if self.takes == "column":
            return self._contained(table.iloc[:, 0])
        is_list = isinstance(self.empty, list)
        return table.to_numpy(object).tolist() if is_list else self._contained(table.to_numpy())

    def _contained(self, rows: Any) -> Any:
        """In a list, a Series or an array, as the caller's X was."""
        if isinstance(self.empty, list):
            return list(rows)
        if isinstance(self.empty, pd.Series):
            return pd.Series(
                rows if isinstance(rows, pd.Series) else list(rows), name=self.empty.name
            )
        # Only these casts lose nothing that the training rows had.
        return np.asarray(rows, self.empty.dtype if self.empty.dtype.kind in "fO" else None)


def _probabilities(predicted: Predictions) -> np.ndarray:
    if predicted.y_proba is None:
        raise InputError("This model gives no probabilities.")
    return predicted.y_proba
