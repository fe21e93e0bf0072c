"""The presets: an estimator with good defaults for the data, behind features built for it.

Presets and importable classes get these features:

- **Number.** Standardised. A missing value becomes the training mean, and is flagged.
- **Category.** One-hot. A value that training did not see is all zeros. In a dense matrix only the
  commonest 100 to 2,000 values get their own column.
- **Date.** Days since 1970, and the position in the year, the week and the day.
- **Text.** Sublinear TF-IDF of words, their first five letters, and pairs of words. Chinese,
  Japanese and Thai count by character. With over 200 rows a term must occur twice.

Text stays sparse. An estimator that needs dense input gets 100 components of a truncated SVD
instead, and one that takes nothing negative gets its numbers in bins.

The estimators are scikit-learn's. Each run logs the settings that it used, and these differ from
the defaults:

- `logistic` is `LogisticRegression`. `C` is 30 for text alone, and 3 for text beside other columns.
- `linear-svm` is `LinearSVC`, or `LinearSVR` with squared loss.
- `naive-bayes` is `GaussianNB` for numbers alone, `ComplementNB` for text in many classes, and else
  `MultinomialNB`, with smoothing of its own.
- `tree` is `DecisionTreeClassifier` or its regressor.
- `random-forest` is `RandomForestClassifier` or its regressor. For regression a split sees half of
  the features, or with text their square root.
- `boosting` is `HistGradientBoostingClassifier` or its regressor. It has smaller leaves for small
  samples, no early stopping, and an L2 of 1 for classes.
- `knn` is `KNeighborsClassifier` or its regressor.
- `ridge` is `RidgeClassifier` or `Ridge`.

The default models leave out one that does not suit a table's shape, and say so. Name it to get it
anyway.

- `random-forest` is left out over 100,000 rows, where it is slow and large. It is also left out
  over 30 classes if a forest could pass 300 MB, reckoned as 800 bytes × rows × (classes + 8),
  because each node holds every class's share.
- `boosting` is left out over 100 classes, because it grows 100 trees for each. It is also left out
  with over 1,000 columns and more columns than rows, because each split examines every column.

Where both are left out, a table of up to 100,000 rows gets `knn`.
"""

import inspect
from collections.abc import Collection
from typing import Any

from sklearn.pipeline import Pipeline

from evaltrack._data.dataset import Dataset
from evaltrack._data.profile import is_mostly_text
from evaltrack._errors import InputError, suggest
from evaltrack._messages import note
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.embedding.preset import ENCODER_ARGUMENTS
from evaltrack._models.estimators import tags_of
from evaltrack._models.features import Features, VectorFeatures
from evaltrack._models.spec import DEFAULTS, EMBEDDING, parse_spec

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
_MANY_ROWS = 100_000
_MANY_COLUMNS = 1_000
_USUAL_CLASSES = 30
_MANY_CLASSES = 100
_LARGEST_FOREST = 300e6  # bytes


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


def with_defaults(
    named: list[tuple[str, Any]], dataset: Dataset, scoring: Scoring
) -> list[tuple[str, Any]]:
    """The models with `default` replaced by its presets, but for names that are taken."""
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
