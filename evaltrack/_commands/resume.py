"""Which journal a study works in: a new one, or that of the attempt that it continues."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sklearn

from evaltrack._commands.prepare import Prepared
from evaltrack._digest import digest
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._options.declare import flag
from evaltrack._options.recorded import IN_MEMORY, command_line
from evaltrack._runners.journal import Journal
from evaltrack._tracking.address import Address
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._version import __version__

# These count through the data, the splits or the models, however they were spelled.
_COUNTED_ELSEWHERE = ("model", "test_data", "costs", "splits_from", "max_fits")
_RECIPES = "recipes.json"
_SETTINGS = ("transform_output", "enable_metadata_routing")


@dataclass(frozen=True)
class Attempt:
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


def identity_of(prepared: Prepared) -> dict[str, Any]:
    """All that the results depend on, under the names by which a refusal calls them."""
    study = prepared.study
    options = {flag(k): v for k, v in prepared.recorded.items() if k not in _COUNTED_ELSEWHERE}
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


def resuming_command(prepared: Prepared, experiment: str, address: Address) -> str | None:
    """It works from any folder. None where the study was given objects in Python."""
    if prepared.data.source is None or IN_MEMORY in str(prepared.recorded):
        return None
    options = prepared.recorded | {"experiment": experiment, "resume": True}
    store = f" --tracking-uri {shlex.quote(address.shown)}" if address.file else address.flags
    return command_line(["run", prepared.data.source], options) + store


def begin_attempt(
    place: object, identity: dict[str, Any], resume: bool, finished: Callable[[], StoredRun | None]
) -> Attempt | StoredRun:
    """The attempt to work on, or the study's run where a resume finds nothing left to do."""
    journals = list(Journal.abandoned(place))
    try:
        same = [journal for journal in journals if journal.manifest["identity"] == identity]
        if not resume:
            if same:
                note("Starting afresh. With --resume, the same study's finished fits are reused.")
            for journal in same:
                journal.discard()
            return Attempt(Journal.start(place, identity), False, tuple(j.attempt for j in same))
        if same:
            journals.remove(same[0])
            return Attempt(same[0], resumed=True)
        newest = journals[0].manifest if journals else None
        run = finished()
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
