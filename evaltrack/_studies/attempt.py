"""An attempt at a study: its journal, which is new or resumed, and what a failure leaves of it."""

import contextlib
import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evaltrack._digest import digest
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.recorded import IN_MEMORY, command_line
from evaltrack._runners.journal import Journal
from evaltrack._studies.prepare import Prepared
from evaltrack._tracking import tags
from evaltrack._tracking.local_store import is_plainly_writable
from evaltrack._tracking.store import Store
from evaltrack._tracking.stored_run import StoredRun

_RECIPES = "recipes.json"
WAY_ON = "The finished fits are kept: to go on, run the same command again with --resume."


@dataclass(frozen=True)
class Attempt:
    """One go at a study, which may take several processes if it is resumed."""

    journal: Journal
    resumed: bool = False
    replaced: tuple[str, ...] = ()  # earlier attempts at the same study, now given up

    def unchanged(self, recipes: list[str | None]) -> list[str | None]:
        """None for those that have changed since its first fits, which then follow no recipe."""
        if not self.resumed:
            self.journal.put(_RECIPES, json.dumps(recipes).encode())
        if _RECIPES not in self.journal.kept():
            return [None] * len(recipes)
        first = json.loads(self.journal.get(_RECIPES))
        return [now if now == then else None for now, then in zip(recipes, first, strict=True)]


@dataclass(frozen=True)
class Destination:
    """The experiment in which a study is logged."""

    store: Store
    experiment: str
    must_check: bool  # before any fit, that it takes files; a plain local store needs no check

    @classmethod
    def of(cls, store: Store, prepared: Prepared) -> "Destination":
        experiment = store.experiment or prepared.data.name
        if store.launcher:
            experiment = store.tracker.experiment_name(store.launcher.experiment_id)
        store.address.check_experiment_name(experiment)
        if must_check := not is_plainly_writable(store.address, experiment):
            store.tracker.experiments()  # a refused login shows before a journal is made
            store.tracker.require_recent_server()
        return cls(store, experiment, must_check)

    def finished_study(self, prepared: Prepared) -> StoredRun | None:
        tracker = self.store.tracker
        wanted = {tags.IDENTITY: digest(prepared.identity), tags.COMPLETE: "true"}
        return next(tracker.search(tracker.experiments_named(self.experiment), wanted), None)

    def resuming_command(self, prepared: Prepared) -> str | None:
        """A command that works from any folder. None where the study was given Python objects."""
        if prepared.data.source is None or IN_MEMORY in str(prepared.recorded):
            return None
        address = self.store.address
        options = prepared.recorded | {"experiment": self.experiment, "resume": True}
        store = f" --tracking-uri {shlex.quote(address.shown)}" if address.file else address.flags
        return command_line(["run", prepared.data.source], options) + store


def begin_attempt(destination: Destination, prepared: Prepared) -> Attempt | StoredRun:
    """The attempt to work on, or the study's run where a resume finds nothing left to do."""
    place, identity = [destination.store.address.shown, destination.experiment], prepared.identity
    journals = list(Journal.abandoned(place))
    try:
        same = [journal for journal in journals if journal.manifest["identity"] == identity]
        if not prepared.options.resume:
            if same:
                note("Starting afresh. With --resume, the same study's finished fits are reused.")
            for journal in same:
                journal.discard()
            return Attempt(Journal.start(place, identity), False, tuple(j.attempt for j in same))
        if same:
            journals.remove(same[0])
            return Attempt(same[0], resumed=True)
        newest = journals[0].manifest if journals else None
        run = destination.finished_study(prepared)
        if run is not None and (newest is None or run.started > newest["started"]):
            return run
        if newest is not None:
            raise InputError(_refusal(newest["identity"], identity))
        note("There is no unfinished study to resume here, so this one starts from the beginning.")
        return Attempt(Journal.start(place, identity))
    finally:
        for journal in journals:
            journal.release()


def _refusal(then: dict[str, Any], now: dict[str, Any]) -> str:
    changed = [key for key in {**then, **now} if then.get(key) != now.get(key)]
    return (
        f"Cannot resume: this differs from the unfinished study in {', '.join(changed[:4])}."
        " Undo the change, or leave out --resume to start afresh."
    )


class NotStarted(RunError):
    """The tracker cannot take the study, which was found before any fit."""


@contextlib.contextmanager
def kept_on_failure(journal: Journal, resumed: bool) -> Iterator[None]:
    """If the study cannot go on, keep its fits, and tell the user how to resume."""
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
