"""What becomes of a study's fits when it cannot go on, and what its user is told."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evaltrack._errors import InputError, RunError
from evaltrack._messages import note

if TYPE_CHECKING:
    from evaltrack._runners.journal import Journal

WAY_ON = "The finished fits are kept: to go on, run the same command again with --resume."


class NotStarted(RunError):
    """The tracker cannot take the study, which was found before any fit."""


@contextlib.contextmanager
def kept_on_failure(journal: "Journal", resumed: bool) -> Iterator[None]:
    try:
        yield
    except (InputError, NotStarted):
        if not resumed:
            journal.discard()
        raise
    except KeyboardInterrupt:
        note(f"Stopped. {WAY_ON}")
        raise
    except RunError as error:
        raise RunError(f"{error} {WAY_ON}") from error
    except OSError as error:
        place = error.filename or journal.folder
        raise RunError(f"Cannot write to {place}: {error.strerror}. {WAY_ON}") from error
    finally:
        journal.release()
