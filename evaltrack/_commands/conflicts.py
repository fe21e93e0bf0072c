"""Combinations of options that have no meaning, found before any data is read."""

from typing import Any

from evaltrack._errors import InputError
from evaltrack._metrics.table import check_metric
from evaltrack._models.spec import NO_MODEL, parse_spec
from evaltrack._options.commands import RunOptions
from evaltrack._options.values import MIN_COST
from evaltrack._tracking.tags import check_user_keys


def check_run_options(o: RunOptions) -> None:
    check_metric(o.metric)
    specs = [parse_spec(text) for text in o.model]
    check_user_keys("--tag", o.tag)
    repeats, timed = o.repeats > 1, o.time is not None
    splitting = o.held_out is not None or o.folds is not None or o.validation is not None
    is_splitter = not isinstance(o.folds, int | str | None)
    reasons = {
        "--model none records only the splits and baselines, so it takes no other model": (
            len(specs) > 1 and any(spec.head == NO_MODEL for spec in specs)
        ),
        "--splits-from gives the splits, so leave out --held-out, --folds, --validation, "
        "--repeats, --gap and --no-stratify": o.splits_from
        and (splitting or repeats or o.no_stratify or o.gap),
        "--gap is a span of time, so it needs --time": o.gap and not (timed or is_splitter),
        "--test-data is the held-out set, so leave out --held-out": (
            o.test_data is not None and o.held_out is not None
        ),
        "--validation takes the place of the folds, so leave out --folds": o.validation and o.folds,
        "--repeats repeats folds, and --validation is a single split": repeats and o.validation,
        "--repeats repeats folds, and --folds 0 has none": repeats and o.folds == 0,
        "Leave-one-out has no randomness, so --repeats would repeat the same fits": (
            repeats and o.folds == "loo"
        ),
        "Folds in time order have no randomness, so --repeats would repeat the same fits": (
            repeats and timed
        ),
        "A splitter makes its own folds, so leave out repeats and no_stratify": (
            is_splitter and (repeats or o.no_stratify)
        ),
        "Leave-one-out would train on the future. With --time, give a number of --folds": (
            timed and o.folds == "loo"
        ),
        "With --folds 0 and --held-out 0, nothing would be tested": (
            o.folds == 0 and o.held_out == 0 and not o.validation
        ),
        "--curve-step and --curve-points are two ways to choose the sizes. Give one": (
            o.curve_step and o.curve_points is not None
        ),
        "--active-learning draws a learning curve, so --curve-points must be 2 or more": (
            o.active_learning and o.curve_points in (0, 1)
        ),
        "--race and --no-race contradict each other. Give one": o.race and o.no_race,
        "--bootstrap needs two resamples or more; 100 is usual": o.bootstrap == 1,
        "--out-of-bag needs two resamples or more; 200 is usual": o.out_of_bag == 1,
        "--out-of-bag would train on the future, so it does not go with --time": (
            o.out_of_bag and timed
        ),
        "--decide min-cost needs a cost matrix: give --costs": (
            o.decide == MIN_COST and o.costs is None
        ),
        "With --dask the cluster decides how many workers there are, so leave out --jobs": (
            o.dask and o.jobs
        ),
    }
    refuse_first(reasons)


def refuse_first(reasons: dict[str, Any]) -> None:
    for reason, applies in reasons.items():
        if applies:
            raise InputError(f"{reason}.")
