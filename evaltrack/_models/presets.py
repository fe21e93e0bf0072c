"""The presets: an estimator with good defaults for the data, behind features built for it."""

import inspect
from typing import Any

from sklearn.pipeline import Pipeline

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError, suggest
from evaltrack._models.embedding.preset import ENCODER_ARGUMENTS
from evaltrack._models.estimators import tags_of
from evaltrack._models.features import Features
from evaltrack._models.spec import EMBEDDING
from evaltrack._models.vector_features import VectorFeatures

# Otherwise each fit takes every core, prints each round, and for CatBoost writes a folder here.
# Each default gives way to any of its other spellings.
_MANNERS: dict[str, dict[tuple[str, ...], Any]] = {
    "catboost": {
        ("thread_count",): 1,
        ("silent", "verbose", "logging_level"): True,
        ("allow_writing_files", "train_dir", "save_snapshot"): False,
    },
    "lightgbm": {("n_jobs", "num_threads"): 1, ("verbose", "verbosity"): -1},
}


def _has_text(dataset: Dataset) -> bool:
    return not dataset.kinds or "text" in dataset.kinds.values()


def _preset(name: str, dataset: Dataset) -> tuple[Any, dict[str, Any]]:
    """The class and its defaults. Each import is paid only by the study that needs it."""
    classes, text = dataset.rows.has_classes, _has_text(dataset)
    if name in ("logistic", "naive-bayes") and not classes:
        raise InputError(
            f"The model {name} predicts classes, and this target holds numbers. "
            "Use ridge, or --task classification."
        )
    if name in ("logistic", "ridge"):
        from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

        if name == "ridge":
            return RidgeClassifier if classes else Ridge, {}
        # Rows of TF-IDF have length 1, so they need far less shrinkage than scaled numbers.
        only_text = set(dataset.kinds.values()) <= {"text"}
        settings = {"C": 30, "tol": 5e-4} if only_text else {"C": 3} if text else {}
        return LogisticRegression, {"max_iter": 1000, **settings}
    if name == "linear-svm":
        from sklearn.svm import LinearSVC, LinearSVR

        if classes:
            return LinearSVC, {"max_iter": 5000}
        return LinearSVR, {"max_iter": 5000, "loss": "squared_epsilon_insensitive", "dual": False}
    if name == "naive-bayes":
        from sklearn.naive_bayes import ComplementNB, GaussianNB, MultinomialNB

        if text and len(dataset.rows.labels) > 2:
            return ComplementNB, {"alpha": 0.3}
        if set(dataset.kinds.values()) == {"number"}:
            return GaussianNB, {"var_smoothing": 1e-3}
        return MultinomialNB, {"alpha": 0.1 if text else 1.0}
    if name == "tree":
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        return DecisionTreeClassifier if classes else DecisionTreeRegressor, {}
    if name == "knn":
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

        return KNeighborsClassifier if classes else KNeighborsRegressor, {}
    from sklearn import ensemble

    if name == "random-forest":
        if classes:
            return ensemble.RandomForestClassifier, {}
        return ensemble.RandomForestRegressor, {"max_features": "sqrt" if text else 0.5}
    # scikit-learn's leaves of 20 rows cannot split a small sample at all, and its early stopping
    # refuses a class of one row.
    settings = {"min_samples_leaf": min(20, max(1, len(dataset) // 25)), "early_stopping": False}
    if classes:
        return ensemble.HistGradientBoostingClassifier, {**settings, "l2_regularization": 1.0}
    return ensemble.HistGradientBoostingRegressor, settings


def build_preset(name: str, arguments: dict[str, Any], dataset: Dataset) -> Pipeline:
    estimator_class, defaults = _preset(name, dataset)
    return with_features(name, estimator_class, defaults | arguments)


def build_embedding(encoder: str, arguments: dict[str, Any], dataset: Dataset) -> Pipeline:
    """`encoder` is its key, and the arguments are those of the linear model."""
    has_classes = dataset.rows.has_classes
    estimator_class, defaults = _preset("logistic" if has_classes else "ridge", dataset)
    pipeline = with_features(EMBEDDING, estimator_class, defaults | arguments)
    return pipeline.set_params(features=VectorFeatures(encoder=encoder))


def with_features(name: str, estimator_class: Any, arguments: dict[str, Any]) -> Pipeline:
    parameters = inspect.signature(estimator_class).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for key in arguments:
        if key not in parameters and not takes_any:
            known = [*parameters, *ENCODER_ARGUMENTS * (name == EMBEDDING)]
            raise InputError(f"The model {name} has no argument {key!r}. {suggest(key, known)}")
    manners = _MANNERS.get(estimator_class.__module__.partition(".")[0], {})
    defaults = {keys[0]: value for keys, value in manners.items() if not arguments.keys() & keys}
    try:
        estimator = estimator_class(**defaults, **arguments)
    except Exception as error:
        raise InputError(f"Cannot make the model {name}: {error}") from error
    return Pipeline([("features", Features(_style(estimator))), ("model", estimator)])


def _style(estimator: Any) -> str:
    if (tags := tags_of(estimator)) is None:
        return "any"
    accepts = tags.input_tags
    if accepts.positive_only:
        return "counts"
    return "any" if accepts.sparse else "dense"
