"""From data and options to a study that is ready to run. Bad input ends here."""

import dataclasses
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sklearn

from evaltrack._comparison.significance.table import find_test
from evaltrack._data.dataset import Dataset, describe
from evaltrack._data.load import load_dataset
from evaltrack._data.sheets import answer_columns
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples, refuse_first
from evaltrack._messages import note
from evaltrack._metrics.scoring import Scoring, study_scoring
from evaltrack._models.baselines import baseline_configs
from evaltrack._models.credentials import variables_for
from evaltrack._models.model import Model, build_models
from evaltrack._options.declare import flag
from evaltrack._options.recorded import IN_MEMORY, absolute_source, recorded_options
from evaltrack._options.study import DEFAULT_CANDIDATES, DEFAULT_CURVE_POINTS, RunOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._runners.plan import count_fits, fits_of_a_candidate
from evaltrack._runners.recipes import recipes
from evaltrack._runners.study import FitKind, Study
from evaltrack._splits.clock import with_time
from evaltrack._splits.make import Placed, make_splits
from evaltrack._splits.reuse import reuse_splits
from evaltrack._splits.table import Splits
from evaltrack._tracking.lineage import lineage_tags
from evaltrack._tracking.local_store import may_know_past
from evaltrack._tracking.store import Store
from evaltrack._version import __version__
from evaltrack._words import counted, listed

# These count through the data, the splits or the models, however they were spelled.
_COUNTED_ELSEWHERE = ("model", "test_data", "costs", "splits_from", "max_fits")

_SETTINGS = ("transform_output", "enable_metadata_routing")


@dataclass(frozen=True)
class Prepared:
    """A study that is ready to run, with what its records will say of its options and data."""

    study: Study
    options: RunOptions
    recorded: dict[str, Any]
    data: DataFacts

    @cached_property
    def recipes(self) -> list[str | None]:
        return recipes(self.study, self.recorded)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that the results depend on, under the names by which a refusal calls them."""
        study = self.study
        options = {flag(k): v for k, v in self.recorded.items() if k not in _COUNTED_ELSEWHERE}
        return {
            "the data": study.dataset.fingerprint,
            **options,
            "the splits": study.splits.fingerprint,
            "the metric": study.scoring.metric.fingerprint,
            "the costs": digest(study.scoring.costs),
            **{f"the model {m.name!r}": m.config for m in study.models if not m.baseline},
            "the order of the models": digest([model.name for model in study.models]),
            "the order of the columns": digest(list(study.dataset.kinds)),
            "scikit-learn's configuration": digest([study.config.get(key) for key in _SETTINGS]),
            "the version of evaltrack": __version__,
            "the version of scikit-learn": sklearn.__version__,
        }

    def blank_record(self, model: Model) -> Record:
        study = self.study
        return Record(
            name=model.name,
            spec=model.spec,
            config=model.config,
            baseline=model.baseline,
            splits=study.splits,
            scoring=study.scoring,
            data=self.data,
            options=self.recorded,
            params=model.params_with(None),
            sealed=study.sealed,
        )


def prepare(
    data: Any, y: Any, models: Any, options: RunOptions, store: Store | None = None
) -> Prepared:
    """The study that the options ask for. Without a `store`, the data has no past."""
    dataset = load_dataset(data, y, options)
    if (answers := answer_columns(dataset)) and not options.feature:
        note(f"Leaving out the columns that evaltrack added: {examples(answers)}.")
        options = dataclasses.replace(options, drop=(*options.drop, *answers))
        dataset = load_dataset(data, y, options)
    if store and options.splits_from:
        earlier = _earlier_record(store, options, dataset)
        if inherited := _inherited_roles(earlier, options):
            for role, column in inherited.items():
                note(f"Taking {column!r} as --{role}, as that run did.")
            options = dataclasses.replace(options, **inherited)
            dataset = load_dataset(data, y, options)
        options = dataclasses.replace(options, gap=earlier.options.get("gap"))
        dataset = dataset if dataset.clock is None else with_time(dataset, options)
        dataset, _ = _with_past(dataset, options, store)
        splits = reuse_splits(earlier.splits, dataset, options.seed)
    else:
        if isinstance(options.folds, int):
            _require_few_enough(
                options.repeats * options.folds * (options.folds <= len(dataset)), options
            )
        dataset, sides = _with_past(with_time(dataset, options), options, store)
        splits = make_splits(dataset, options, sides)
    scoring = study_scoring(dataset.rows, options)
    find_test(options.test).require_fit(splits, scoring.metric)
    built = build_models(
        options.model if models is None else models,
        dataset,
        scoring,
        options.seed,
        options.candidates,
        lambda count: _require_few_enough(count * fits_of_a_candidate(splits), options),
    )
    if options.candidates != DEFAULT_CANDIDATES and not any(m.has_ranges for m in built):
        note("--candidates changes nothing here: no model has a range, such as between(2, 12).")
    built = _with_races(built, splits, options)
    _check_design(built, splits, scoring, options)
    keeps: FitKind = "cv" if options.final == "ensemble" else "final"
    study = Study(
        dataset,
        splits,
        scoring,
        (*built, *baseline_models(dataset, scoring)),
        options.seed,
        DEFAULT_CURVE_POINTS if options.curve_points is None else options.curve_points,
        options.curve_step,
        options.active_learning,
        options.bootstrap,
        options.sealed,
        None if options.save == "none" else keeps,
        options.out_of_bag,
    )
    _require_few_enough(count_fits(study), options)
    recorded = recorded_options(options)
    if built:
        recorded["model"] = [_as_option(model) for model in built]
    source = absolute_source(os.fspath(data)) if isinstance(data, str | os.PathLike) else None
    return Prepared(study, options, recorded, DataFacts.of(dataset, source))


def _with_past(
    dataset: Dataset, options: RunOptions, store: Store | None
) -> tuple[Dataset, Placed | None]:
    """With how its rows were labelled; and on which side earlier studies had them."""
    lineage = lineage_tags(DataFacts.of(dataset, None), dataset.rows)
    if not store or not may_know_past(store.address, dataset.fingerprint, lineage):
        return dataset, None
    from evaltrack._stored.past import Past

    past = Past(store.tracker, dataset)
    sides = None if options.splits_from or options.held_out == 0 else past.sides(options)
    return dataclasses.replace(dataset, rows=past.rows), sides


def _with_races(models: list[Model], splits: Splits, options: RunOptions) -> list[Model]:
    can_race = not (options.no_race or splits.design.tunes_on_test_rows)
    models = [m.racing() if can_race and (options.race or m.has_ranges) else m for m in models]
    if options.race and not any(model.raced for model in models):
        note("--race changes nothing here: no model is tuned on inner folds.")
    return models


def baseline_models(dataset: Dataset, scoring: Scoring) -> list[Model]:
    configs = baseline_configs(dataset.rows, scoring, dataset.roles.get("baseline_by"))
    return [Model(name, None, config) for name, config in configs.items()]


def _as_option(model: Model) -> str:
    return (
        str(model.spec) if model.spec == model.name else f"{model.name}={model.spec or IN_MEMORY}"
    )


def _earlier_record(store: Store, options: RunOptions, dataset: Dataset) -> Record:
    finder = store.finder_from(store.experiment or dataset.name)
    run, record = store.load(str(options.splits_from), finder)
    if not len(record.splits.training):
        raise InputError(f"{run} was only scored, so it has no splits. Name a run of a study.")
    return record


def _inherited_roles(earlier: Record, options: RunOptions) -> dict[str, Any]:
    """Columns that steered the earlier splits must not turn into features now."""
    return {
        role: column
        for role, column in earlier.data.roles.items()
        if role != "baseline_by"
        and getattr(options, role) is None
        and earlier.options.get(role) != IN_MEMORY
    }


def _require_few_enough(fits: int, options: RunOptions) -> None:
    if fits > options.max_fits:
        raise InputError(
            f"This study would start about {fits:,} fits, and the limit is {options.max_fits:,}. "
            "Ask for fewer folds, candidates, resamples or curve sizes, or raise --max-fits."
        )


def _check_design(models: list[Model], splits: Splits, scoring: Scoring, o: RunOptions) -> None:
    held_out, folds, needs = len(splits.held_out), len(splits.folds), scoring.metric.needs
    no_probabilities = [m.name for m in models if not m.offers("predict_proba")]
    no_scores = [m for m in models if not m.gives_scores]
    unscored = examples(model.name for model in no_scores)
    untunable = [m.name for m in models if m.tuned and m.name in no_probabilities]
    reasons = {
        "--bootstrap scores its refits on the held-out set, and there is none": (
            o.bootstrap and not held_out
        ),
        "--out-of-bag would train on the future, so it does not go with splits in time order": (
            o.out_of_bag and splits.rows.times is not None
        ),
        "--sealed keeps the held-out set untouched, and there is none": o.sealed and not held_out,
        "With --folds 0 only the held-out set can choose among models, so it cannot be --sealed": (
            o.sealed and not folds and len(models) > 1
        ),
        "With --folds 0 a curve is scored on the held-out set, so it cannot be --sealed": (
            o.sealed and not folds and (o.curve_points or o.curve_step or o.active_learning)
        ),
        "--final ensemble is the vote of the fold models, so it needs two folds or more": (
            o.final == "ensemble" and folds < 2
        ),
        "The folds' models may not learn the labels that a review has changed, so their vote "
        "would ignore your corrections. Leave out --final ensemble": (
            o.final == "ensemble" and splits.rows.revised is not None
        ),
        "--active-learning picks rows by the margin between classes, and regression has none": (
            o.active_learning and not splits.rows.has_classes
        ),
        f"--active-learning needs scores, and {unscored} gives none": o.active_learning
        and no_scores,
        f"{'--calibrate' if scoring.calibrated else '--decide tuned'} needs scores, and "
        f"{unscored} gives none": scoring.needs_inner_folds and no_scores,
        f"--decide {o.decide} needs probabilities, and {examples(no_probabilities)} gives none. "
        "Add --calibrate, or use a model such as logistic": (
            scoring.decision.needs_probabilities and no_probabilities
        ),
        f"{examples(untunable)} cannot be tuned by {scoring.metric.name}, as it gives no "
        "probabilities": needs == "probabilities" and untunable,
    }
    refuse_first(reasons)


def announce(study: Study) -> None:
    """Say what was read, and what will be done with it."""
    scoring = study.scoring
    for line in describe(study.dataset):
        note(line)
    labels = study.splits.rows.labels
    positive = "" if scoring.positive is None else f" Positive class: {labels[scoring.positive]}."
    note(f"Splits: {study.splits.describe()}. Metric: {scoring.metric.name}.{positive}")
    if study.splits.carried:
        why = " After a review, neither --seed nor --held-out moves them."
        why *= study.splits.rows.revised is not None
        note(f"The rows of this data's earlier version keep their side of the held-out set.{why}")
    if left_out := study.splits.in_gap:
        note(
            f"The gap leaves out the {counted(left_out, 'row')} before the held-out set."
            if study.splits.rows.ready is not None
            else f"Left out: {counted(left_out, 'train-only row')} of a held-out group or period."
        )
    for model in study.models:
        if variables := variables_for(model.secrets, model.config):
            note(
                f"The {listed(sorted(set(model.secrets.values())))} of {model.name!r} is taken for "
                "a secret, and is not uploaded. Once saved, the model reads it from the variable "
                f"{' and '.join(variables.values())}."
            )
    if study.sealed and study.bootstrap and study.left_out_refits < study.bootstrap:
        note("The bootstrap waits for `finalize`: with --time, no training row can score a refit.")
    if scoring.costs is not None and scoring.metric.costs is None:
        note("The costs are logged, but do not rank the models. For that, add --metric cost.")
