"""Save a final model with its run."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from evaltrack._models.saved import SavedModel
from evaltrack._publishing.card import logged_model_card
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.writer import Writer
from evaltrack._warnings import Caution, Notice


def save_model(
    writer: Writer, key: str, name: str, model: SavedModel, packages: Iterable[str], form: str
) -> Notice | None:
    """Log the model, or warn why not. `form` is refit, ensemble, or all for every labelled row."""
    from evaltrack._tracking.saved_models import write_model

    if not all(model.members):
        return Caution.NOT_SAVED(
            f"{name!r} cannot be pickled once fitted, so it is not saved. Let it hold no open "
            "file, lock or connection after `fit`, and no secret but as plain text.",
        )
    folder = Path(tempfile.mkdtemp(dir=writer.tracker.scratch), "model")
    write_model(model, packages, folder)
    _log(writer, key, folder, form)
    return None


def copy_model(writer: Writer, key: str, source: StoredRun, form: str) -> bool:
    """Whether that run had the model in this form. Its files are copied, and never loaded."""
    from evaltrack._tracking.saved_models import copied_files

    folder = copied_files(writer.tracker, source, form)
    if folder is not None:
        _log(writer, key, folder, form)
    return folder is not None


def _log(writer: Writer, key: str, folder: Path, form: str) -> None:
    from evaltrack._tracking.versions import log_model

    def job() -> None:
        if run := writer.run(key):
            about = logged_model_card(run, form)
            log_model(writer.tracker, run.id, folder, form, writer.attempt, about)
        shutil.rmtree(folder)

    writer.drain()  # the model is shown with its run's scores, so they come first
    writer.submit(job)
