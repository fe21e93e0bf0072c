"""Make a run's model a version in MLflow's registry."""

from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.groups import RefitOptions
from evaltrack._publishing.card import model_card, version_tags
from evaltrack._publishing.models import save_model
from evaltrack._record.record import Record
from evaltrack._studies.refit import refitted, study_again, workers_for_refit
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.versions import (
    add_version,
    ready_model,
    renew_version,
    show_version,
    source_of,
    version_of,
)
from evaltrack._tracking.writer import Writer


def register_model(
    tracker: Tracker,
    run: StoredRun,
    record: Record,
    options: RefitOptions,
    form: str,
    *,
    name: str,
    alias: str | None,
) -> tuple[int, bool]:
    """The number of the version that holds this form of the model, and whether it is new."""

    def described() -> tuple[dict[str, str], str]:
        about = run, record, form, _tuned_threshold(tracker, run, record, form)
        return version_tags(*about), model_card(*about)

    # Asked before any refit, so that a registry that is down or closed costs no fit.
    if earlier := version_of(tracker, name, run, form):
        source = source_of(tracker, run, form) or {}  # its logged model gains the new scores too
        number = renew_version(tracker, earlier, *described(), alias)
    else:
        source = source_of(tracker, run, form) or _refit(tracker, run, record, options, form)
        number = add_version(tracker, name, run, source, *described(), alias)
    show_version(tracker, source, name, number)
    return number, not earlier


def form_to_register(run: StoredRun, record: Record, train_on: str | None, by_uri: bool) -> str:
    """The form of the model: refit, ensemble or all."""
    if record.baseline or record.train is None:
        raise InputError(f"{run} is a baseline or holds only predictions, so it has no model.")
    if train_on == "all" and record.sealed:
        raise InputError(
            f"The held-out rows of {run} are sealed, and --train-on all would train on them. "
            "Score them first, with `evaltrack finalize`."
        )
    if train_on is None and (by_uri or tags.VERSION in run.tags):
        return run.tags[tags.SAVED]  # the very model that was named
    return "all" if train_on == "all" else str(record.options.get("final", "refit"))


def _tuned_threshold(tracker: Tracker, run: StoredRun, record: Record, form: str) -> float | None:
    """A refit on all rows learns its own."""
    if record.thresholds is None or form == "ensemble":
        return None
    if (model := ready_model(tracker, run, form)) and tags.THRESHOLD in model.tags:
        return float(model.tags[tags.THRESHOLD])
    return record.thresholds.final if form == "refit" else None


def _refit(
    tracker: Tracker, run: StoredRun, record: Record, options: RefitOptions, form: str
) -> dict[str, str]:
    study = study_again(record, options)
    with workers_for_refit(study, record, options) as workers:
        note(f"Refitting {run} on {'all the labelled' if form == 'all' else 'its training'} rows.")
        model = refitted(study, workers, form == "all")
    with Writer(tracker, run.experiment_id) as writer:
        writer.reopen(run.id, run)
        notice = save_model(writer, run.id, record.name, model, study.models[-1].packages, form)
    if notice or (source := source_of(tracker, run, form)) is None:
        raise RunError(notice.message if notice else f"The model of {run} was not saved.")
    return source
