"""The models of a study, built from specs or from Python objects.

A `file.py:function` returns an estimator, which is given the feature columns as they were read, in
the data's row order, and the labels as the data has them. Its scores count only if `fit` sets
`classes_`, which names their columns. The file may import its neighbours at its top or inside that
function, but not later, inside `fit`.

- **Pipelines, searches, ensembles, and any object with `fit` and `predict`.** A fresh copy is
  fitted on each training set. With `group`, any part whose `cv` is a group splitter gets the
  groups; under metadata routing, so does any part that requests them. A splitter inside another
  estimator needs routing if there are weights too.
- **XGBoost.** It takes any labels. It sees them as 0 to k − 1 in sorted order, so
  `scale_pos_weight` weighs the later of two. The steps around it see the labels themselves.
- **LightGBM, CatBoost.** As specs they are silent, write no files and use one thread, unless your
  arguments say otherwise. An object keeps its own settings. CatBoost's seed is its `random_seed`,
  not `seed`.
- **Imbalanced-learn.** Use its own pipeline, which resamples only training rows:
  `make_pipeline(evaltrack.features(), SMOTE(), model)`.
- `SVC(kernel="precomputed")` and other pairwise estimators: X is square, and its columns are split
  with its rows. `test_data`, and new rows for `predict`, have one column for each row of X.

A `random_state` of `None` is set to `--seed`. Where a model has several, the outermost gets
`--seed` and each other one a seed derived from it. The global generators are seeded for each fit,
so results do not depend on `--jobs`. Every call gets its own copy of the rows, which it may change.
`--seed` does not set CatBoost's seed: give it a `random_seed`.

A model fails, and the others go on, if a score is not finite, a predicted number is beyond ±1e70,
or its probabilities do not lie between 0 and 1 and sum to 1, within 0.001.

Your own code is part of a model's configuration, and travels with it to workers and into the saved
model. A library counts by its name. A library is what an installed distribution lists, wherever it
was installed, or what lies in the interpreter's own folders. An editable install is your own code.
"""

import functools
import importlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import OBJECTS, fold_name
from evaltrack._definition import Definition
from evaltrack._digest import digest
from evaltrack._errors import InputError
from evaltrack._metrics.scoring import Scoring
from evaltrack._models import presets
from evaltrack._models.credentials import held_secrets
from evaltrack._models.description import as_code, plain_parameters
from evaltrack._models.embedding.preset import ENCODER_ARGUMENTS, Embedding, Embeddings
from evaltrack._models.estimators import (
    fresh_copy,
    is_pairwise,
    parameters_of,
    parts_of,
    seeded,
    steps_of,
    tags_of,
)
from evaltrack._models.presets import with_defaults
from evaltrack._models.ranges import Setting, Space, values_of
from evaltrack._models.spec import (
    BASELINES,
    DEFAULTS,
    EMBEDDING,
    NO_MODEL,
    Spec,
    check_name,
    masked,
    parse_spec,
    secrets_of,
)
from evaltrack._models.table_features import TableFeatures
from evaltrack._options.study import DEFAULT_CANDIDATES
from evaltrack._secrets import MASK, in_environment, without
from evaltrack._user_code import load_function


@dataclass(frozen=True)
class Candidate:
    """One setting of a model's tuned values."""

    values: str
    estimator: Any
    step_keys: tuple[str, ...]  # equal where two pipelines agree up to and including that step
    pairwise: bool = False  # X has a column for each row, so its columns are split too
    setting: Setting = field(default_factory=dict)  # only where the model has a range


@dataclass(frozen=True)
class Model:
    """A model of a study, not yet fitted: its candidates, and what identifies it."""

    name: str
    spec: str | None
    config: str
    candidates: tuple[Candidate, ...] = ()  # none for a baseline
    encoded: bool = False  # it takes evaltrack's features, not the user's own columns
    params: dict[str, str] = field(default_factory=dict)
    packages: frozenset[str] = frozenset()
    final_choice: int | None = None  # the candidate, where an earlier run has settled it
    calibrated: bool = False
    raced: bool = False
    embedding: Embedding | None = None
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # each with its name

    @property
    def baseline(self) -> bool:
        return not self.candidates

    @property
    def is_built_in(self) -> bool:
        """Whether it is a baseline or a preset, which reads nothing but its rows."""
        return self.baseline or (self.spec is not None and parse_spec(self.spec).kind == "preset")

    @property
    def tuned(self) -> bool:
        return len(self.candidates) > 1

    def params_with(self, choice: int | None) -> dict[str, str]:
        """For a record, with that candidate as code: all that differs from the defaults."""
        params = dict(self.params)
        if choice is not None and self.candidates:
            whole = self.candidates[choice].estimator
            secrets = self.secrets | in_environment()
            params["definition"] = as_code(whole[-1] if self.encoded else whole, secrets)
            params |= {"features": whole[0].style} if self.encoded else {}
        return {f"model.{key}": value for key, value in params.items()}

    def racing(self) -> "Model":
        """A race may choose otherwise than a full search, so it is a configuration of its own."""
        return replace(self, config=digest(self.config, "race"), raced=True) if self.tuned else self

    @property
    def has_ranges(self) -> bool:
        return any(candidate.setting for candidate in self.candidates)

    @property
    def gives_scores(self) -> bool:
        """Of its own, before any calibration."""
        return self._has("predict_proba") or self._has("decision_function")

    def offers(self, method: str) -> bool:
        return (self.calibrated and method == "predict_proba") or self._has(method)

    def _has(self, method: str) -> bool:
        """One that shows no `predict` yet, such as a stack, shows its methods only once fitted."""
        estimators = (candidate.estimator for candidate in self.candidates)
        return all(hasattr(each, method) or not hasattr(each, "predict") for each in estimators)

    @property
    def already_fitted(self) -> bool:
        """Some part keeps what it learnt elsewhere, even in a fresh copy."""
        return any(
            type(part).__name__ == "FrozenEstimator"
            or any(re.fullmatch(r"[^_].*_", name) for name in getattr(part, "__dict__", ()))
            for candidate in self.candidates[:1]
            for part in parts_of(candidate.estimator)
        )


def build_models(
    given: Any,
    dataset: Dataset,
    scoring: Scoring,
    seed: int,
    draws: int = DEFAULT_CANDIDATES,
    afford: Callable[[int], None] = lambda _: None,
) -> list[Model]:
    """The study's models, from specs or estimators: one, a list, or a dict by name.

    A model with a range gets `draws` candidates. `afford` may refuse so many, before any is made.
    """
    if isinstance(given, Mapping):
        named = [(str(name), model) for name, model in given.items()]
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        named = [("", model) for model in listed or [DEFAULTS]]
    models, embeddings = [], Embeddings(dataset)
    for name, model in with_defaults(named, dataset, scoring):
        spec = parse_spec(model) if isinstance(model, str) else None
        if spec is None:
            last = _last_step(model)
            name = name or (last if isinstance(last, type) else type(last)).__name__
        elif spec.head in (NO_MODEL, *BASELINES):
            if (name or spec.name) != spec.head:
                raise InputError(f"{spec.head!r} takes no name or arguments. Give it as it is.")
            continue
        models.append(
            (spec, _model(name, spec, model, dataset, scoring, seed, draws, afford, embeddings))
        )
    _check_names([model.name for _, model in models])
    # Last, since encoding takes a while, and bad input should not wait for it.
    return [_embedded(model, spec, embeddings) for spec, model in models]


def _embedded(model: Model, spec: Spec | None, embeddings: Embeddings) -> Model:
    if spec is None or spec.head != EMBEDDING:
        return model
    embedding = embeddings.of(spec)
    return replace(
        model,
        spec=embedding.source.pinned(spec),
        config=digest(model.config, {"encoder": embedding.source.key}),
        params=model.params | embedding.source.params,
        packages=model.packages.union(embedding.source.encoder.packages),
        embedding=embedding,
    )


def _check_names(names: Sequence[str]) -> None:
    for name in names:
        check_name(name)
        if names.count(name) > 1:
            raise InputError(f"Two models are named {name!r}. Name them, as in --model NAME=SPEC.")


def _variants(
    name: str,
    arguments: dict[str, Any],
    build: Callable[[dict[str, Any]], Any],
    dataset: Dataset,
    pick: Callable[[Space], list[Setting]],
) -> tuple[list[tuple[Setting, Any]], list[object]]:
    """An estimator for each setting that is picked, and the ranges that they come from.

    Both a spec's arguments and the estimator that they build may be tuned.
    """
    outer = Space(arguments, name)
    variants, ranges = [], outer.ranges
    for setting in pick(outer):
        estimator = build(arguments | values_of(setting))
        _check_estimator(name, estimator, dataset)
        inner = Space(parameters_of(estimator), name)
        ranges += inner.ranges
        for more in pick(inner):
            fresh = fresh_copy(estimator)
            if more:
                fresh.set_params(**values_of(more))
            variants.append((setting | more, fresh))
    return variants, ranges


def _model(
    name: str,
    spec: Spec | None,
    given: Any,
    dataset: Dataset,
    scoring: Scoring,
    seed: int,
    draws: int,
    afford: Callable[[int], None],
    embeddings: Embeddings,
) -> Model:
    arguments = spec.arguments if spec else {}
    harmless = {*dataset.kinds, *dataset.rows.labels}
    secrets = secrets_of(spec, harmless) if spec else {}
    if MASK in secrets:
        raise InputError(f"{MASK!r} stands for a secret. Put the real {secrets[MASK]} back.")
    given_name, name = name, name or (masked(spec, secrets).name if spec else "")
    if spec and spec.head == EMBEDDING:  # an encoder counts by what it is, and not by its name
        arguments = {k: v for k, v in arguments.items() if k not in ENCODER_ARGUMENTS}
    build = _builder(spec, dataset, embeddings) if spec else lambda _: given
    variants = functools.partial(_variants, name, arguments, build, dataset)

    def pick(space: Space) -> list[Setting]:
        if space.ranges:
            afford(space.count(draws))
        return space.settings(draws, seed)

    estimators, ranges = variants(pick)
    by_name = spec is not None and spec.kind != "function"
    encoded = by_name and not any(is_pairwise(estimator[-1]) for _, estimator in estimators)
    if by_name and not encoded:  # features would spoil a kernel
        estimators = [(values, estimator[-1]) for values, estimator in estimators]
    if encoded and OBJECTS in dataset.kinds:
        raise InputError(
            f"The model {name!r} needs a table, and these rows are Python objects. Give a pipeline "
            "that starts with a step for them, such as DictVectorizer."
        )
    if spec is None or spec.kind != "preset":
        secrets = held_secrets((each for _, each in estimators), harmless) | secrets
    hidden = secrets | in_environment()
    if spec is not None:  # an argument may show as a secret only by what became of it
        spec = masked(spec, hidden)
        name = given_name or spec.name
    definition = Definition([estimator for _, estimator in estimators])
    # A preset's defaults follow the data, but as the data grows it stays one configuration.
    what = Definition([spec.head, sorted(arguments.items())]) if spec and by_name else definition
    if ranges:  # another seed draws other values, but it is the same model
        probes, ranges = variants(Space.probes)
        what = Definition(
            [
                [spec.head, sorted((arguments | values_of(setting)).items())]
                if spec and by_name
                else estimator
                for setting, estimator in probes
            ]
        )
    config = digest(
        what.fingerprint,
        sorted((fold_name(column), kind) for column, kind in dataset.kinds.items()),
        scoring.metric.fingerprint if len(estimators) > 1 else None,  # what it is tuned for
        scoring.costs if scoring.min_cost else scoring.rule,
        # The rest only where it applies, so that other models keep their fingerprints.
        *([] if dataset.rows.weights is None else [fold_name(dataset.roles["weight"])]),
        *[{"ranges": ranges, "draws": draws}] * bool(ranges),
        *[{"calibration": "sigmoid"}] * scoring.calibrated,
    )
    candidates = tuple(
        _candidate(setting, each, dataset, seed, bool(ranges), hidden)
        for setting, each in estimators
    )
    if any(candidate.pairwise for candidate in candidates):
        _require_square(name, dataset)
    return Model(
        name,
        spec.absolute if spec else None,
        config,
        candidates,
        encoded,
        plain_parameters(estimators[0][1], estimators[0][0], hidden),
        frozenset(definition.packages),
        calibrated=scoring.calibrated,
        secrets=secrets,
    )


def _builder(
    spec: Spec, dataset: Dataset, embeddings: Embeddings
) -> Callable[[dict[str, Any]], Any]:
    if spec.head == EMBEDDING:
        encoder = embeddings.source(spec).key
        return lambda arguments: presets.build_embedding(encoder, arguments, dataset)
    if spec.kind == "preset":
        return lambda arguments: presets.build_preset(spec.head, arguments, dataset)
    if spec.kind == "function":
        function = load_function(spec.head)
        return lambda arguments: function(**arguments)
    module, _, name = spec.head.partition(":")
    try:
        found = getattr(importlib.import_module(module), name)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import the model {spec.head}: {error}.") from error
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "predict")):
        raise InputError(f"{spec.head} is not an estimator class: it needs `fit` and `predict`.")
    return lambda arguments: presets.with_features(spec.head, found, arguments)


def _last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) and estimator.steps else estimator


def _check_estimator(name: str, estimator: Any, dataset: Dataset) -> None:
    if isinstance(estimator, type):
        raise InputError(f"The model {name!r} is a class. Give {estimator.__name__}() instead.")
    last = _last_step(estimator)
    # A stack, or a search among estimators, has `predict` only on its class until it is fitted.
    if not (hasattr(last, "fit") and (hasattr(last, "predict") or hasattr(type(last), "predict"))):
        raise InputError(
            f"The model {name!r} is no estimator: a {type(last).__name__} lacks `fit` or `predict`."
        )
    try:
        fresh_copy(estimator)
    except Exception as error:
        raise InputError(f"The model {name!r} cannot be copied for each fold: {error}") from error
    tags = tags_of(last)
    if tags and tags.estimator_type == ("regressor" if dataset.rows.has_classes else "classifier"):
        raise InputError(
            f"The model {name!r} is not made for {dataset.rows.task}. Choose another model, "
            "or set --task."
        )


def _require_square(name: str, dataset: Dataset) -> None:
    """Test data has a column for each row of the data too, and rows without a target count."""
    rows, shape = dataset.given_rows, np.shape(dataset.features)
    if len(shape) != 2 or shape[1] != rows:
        raise InputError(
            f"The model {name!r} takes a precomputed kernel or distances, so X must be square: "
            f"give it one column for each of its {rows:,} rows, in their order."
        )


def _candidate(
    setting: Setting,
    estimator: Any,
    dataset: Dataset,
    seed: int,
    has_ranges: bool,
    secrets: Collection[str],
) -> Candidate:
    estimator = seeded(estimator, seed)  # a copy: a tuned value may be the caller's own object
    for part in parts_of(estimator):
        if isinstance(part, TableFeatures) and not hasattr(part, "intake_"):
            part.set_params(kinds=dataset.kinds, spelling=dataset.spelling)
    fingerprints = [Definition(step).fingerprint for step in steps_of(estimator)[:-1]]
    keys = tuple(digest(fingerprints[: end + 1]) for end in range(len(fingerprints)))
    texts = {key: without(secrets, repr(value)) for key, value in values_of(setting).items()}
    shown = ", ".join(f"{key}={text}" for key, text in texts.items())
    # Listed values may be any objects, and only their names are needed from here on.
    plain = {k: c if c.drawn else c._replace(value=texts[k]) for k, c in setting.items()}
    return Candidate(shown, estimator, keys, is_pairwise(estimator), plain if has_ranges else {})
