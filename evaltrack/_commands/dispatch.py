"""Check a command's options, and only then import what it needs, which takes seconds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evaltrack._commands.conflicts import check_run_options, refuse_first
from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.study_file import with_study_file
from evaltrack._errors import InputError
from evaltrack._metrics.table import check_metric
from evaltrack._models.spec import check_name
from evaltrack._options import commands, production
from evaltrack._options.declare import declarations
from evaltrack._options.predict import PredictOptions
from evaltrack._options.recorded import recorded_options
from evaltrack._options.review import ReviewOptions
from evaltrack._options.score import ScoreOptions
from evaltrack._tracking.address import Launcher, locate
from evaltrack._tracking.connection import require_reachable
from evaltrack._tracking.tags import check_user_keys
from evaltrack._user_code import is_function_spec

if TYPE_CHECKING:
    from evaltrack._commands.sheet import Sheet
    from evaltrack._comparison.comparison import Comparison


def run(
    data: Any,
    flags: Mapping[str, Any],
    launcher: Launcher | None = None,
    in_memory: tuple[Any, Any] | None = None,
) -> "Comparison":
    """`data` may be a study file. `in_memory` holds a Python caller's y and models."""
    named, (data, options) = data, with_study_file(data, flags)
    check_run_options(options)
    check_outputs(options, named, data)
    from evaltrack._commands.run import run_study

    y, models = in_memory or (None, None)
    return run_study(data, y, models, options, launcher, from_python=in_memory is not None)


def finalize(
    reference: str, options: commands.FinalizeOptions, in_memory: dict[str, Any] | None = None
) -> "Comparison":
    from evaltrack._commands.finalize import finalize_run

    return finalize_run(reference, options, in_memory)


def compare(
    references: Sequence[str], o: commands.CompareOptions, launcher: Launcher | None = None
) -> "Comparison":
    is_table, has_answers = o.scores is not None, o.predictions is not None
    is_bare = is_table or o.foreign
    check_outputs(o)
    refuse_first(
        {
            "--predictions compares a table, so it takes no RUN, --scores, --foreign, --datasets "
            "or --user": has_answers and (references or is_bare or o.datasets or o.user),
            "--predictions is logged in one --experiment": has_answers and len(o.experiment) > 1,
            "--target, --drop, --id, --group, --weight, --task, --merge-labels, --not-missing and "
            "--blank go with --predictions": not has_answers
            and any(
                declarations(type(o))[name].group == commands.PREDICTIONS
                for name in recorded_options(o)
            ),
            "--scores compares a table, so it takes no RUN, --foreign, --user or --tag": (
                is_table and (references or o.foreign or o.user or o.tag)
            ),
            "--costs, --decide and --positive need predictions, which bare scores do not have": (
                is_bare and (o.costs is not None or o.decide or o.positive)
            ),
            "Your own metric needs predictions, which bare scores do not have": is_bare
            and (callable(o.metric) or is_function_spec(str(o.metric))),
            "--by needs predictions, which bare scores do not have": is_bare and o.by,
            "--data goes with --by, on recorded runs": o.data is not None
            and (has_answers or not o.by),
            "--test-ratio goes with --scores or --foreign": o.test_ratio and not is_bare,
            "--foreign compares runs on one data set, so it takes no --datasets": (
                o.foreign and o.datasets
            ),
        }
    )
    if is_table:
        from evaltrack._commands.scores import compare_table

        return compare_table(o)
    if not o.foreign:
        check_metric(o.metric)
    if has_answers:
        check_user_keys("--tag", o.tag)
        from evaltrack._commands.of_predictions import compare_predictions

        return compare_predictions(o, launcher)
    require_reachable(locate(o.tracking_uri, launcher.folder if launcher else None), False)
    from evaltrack._commands.compare import compare_tracked

    return compare_tracked(references, o, launcher)


def gate(reference: str, options: commands.GateOptions) -> "Comparison":
    if not options.against:
        raise InputError("A gate needs --against RUN, the run to beat.")
    check_metric(options.metric)
    check_outputs(options)
    from evaltrack._commands.gate import check_gate

    return check_gate(reference, options)


def predict(reference: str, data: Any, options: PredictOptions) -> "Sheet":
    refuse_first(
        {
            "--by and --same-population go with --shares": not options.shares
            and (options.by or options.same_population),
            "--report shows --shares or --min-accuracy, so it needs one of them": options.report
            and not (options.shares or options.min_accuracy),
            "--next and --sample are two sheets, which must stay apart. Write one at a time": (
                options.next and options.sample
            ),
            "--seed goes with --sample": options.seed and not options.sample,
        }
    )
    check_outputs(options, data)
    from evaltrack._commands.predict import predict_rows

    return predict_rows(reference, data, options)


def review(
    reference: str, options: ReviewOptions, in_memory: dict[str, Any] | None = None
) -> "Sheet":
    check_outputs(options)
    from evaltrack._commands.review import review_labels

    return review_labels(reference, options, in_memory)


def splits(reference: str, options: commands.ExportOptions) -> "Sheet":
    check_outputs(options)
    from evaltrack._commands.export import export_splits

    return export_splits(reference, options)


def import_predictions(source: Any, options: commands.ImportOptions) -> "Comparison":
    if not (options.like and options.name):
        raise InputError("An import needs --like RUN, whose splits it used, and a --name.")
    check_name(options.name)
    check_user_keys("--tag", options.tag)
    check_user_keys("--param", options.param)
    from evaltrack._commands import importing

    return importing.import_predictions(source, options)


def score(
    data: Any,
    references: Sequence[str],
    options: ScoreOptions,
    launcher: Launcher | None = None,
    y: Any = None,
) -> "Comparison":
    if not references:
        raise InputError("Name the models to score, as in: score DATA models:/churn@champion.")
    check_metric(options.metric)
    check_user_keys("--tag", options.tag)
    check_outputs(options, data)
    from evaltrack._commands.score import score_models

    return score_models(data, y, references, options, launcher)


def register(
    reference: str,
    options: production.RegisterOptions,
    in_memory: dict[str, Any] | None = None,
    launcher: Launcher | None = None,
) -> dict[str, Any]:
    if not options.name:
        raise InputError("`register` needs --name NAME, the registered model to add a version to.")
    require_reachable(locate(options.tracking_uri, launcher.folder if launcher else None), False)
    from evaltrack._commands.register import register_run

    return register_run(reference, options, in_memory, launcher)


def list_studies(
    options: production.ListOptions, launcher: Launcher | None = None
) -> list[dict[str, Any]]:
    require_reachable(locate(options.tracking_uri, launcher.folder if launcher else None), False)
    from evaltrack._commands.launched import store_and_finder
    from evaltrack._tracking.studies import study_lines

    with store_and_finder(options, launcher) as (tracker, finder):
        return study_lines(tracker, finder.named_experiments or tracker.experiment_ids())
