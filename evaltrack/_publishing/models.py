"""Save a final model with its run."""

from collections.abc import Iterable

from evaltrack._errors import Notice
from evaltrack._models.saved import SavedModel
from evaltrack._tracking import tags
from evaltrack._tracking.writer import Content, Writer


def save_model(
    writer: Writer, key: str, name: str, model: SavedModel, packages: Iterable[str], form: str
) -> Notice | None:
    """`form` is refit, ensemble, or all for a refit on every labelled row."""
    from evaltrack._tracking.saved_models import model_files

    if not all(model.members):
        return Notice(
            "not-saved",
            f"{name!r} cannot be pickled once fitted, so it is not saved. Let it hold no open "
            "file, lock or connection after `fit`.",
        )
    writer.write(key, Content({tags.SAVED: form}, files=model_files(model, packages)), status=None)
    return None
