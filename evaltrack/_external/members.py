"""What runs that evaltrack did not make have in common: names, seeds, and a way to compare.

Runs of one name that differ in their `repeat` are one model's seeds. A parameter `repeat`, `seed`,
`random_state` or `random_seed` stands in for it. The newest run of each seed counts. A name means
all the seeds, and an id its very run.

- One run, or one parent run, that holds several seeds or folds is taken as a whole: the newest
  replaces the earlier ones. To join two, give both ids to `compare`.
- Single runs are joined. If a parameter changed along the way, or only some seeds were run again,
  `compare` warns (`mixed-seeds`) and `gate` refuses. If both happened, `compare` refuses too.
- Imports whose other `--param`s differ are different models.
- Runs of one name without a seed are not joined: the newest counts.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from evaltrack._comparison.comparison import Comparison
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._options.groups import CompareOptions
from evaltrack._record.record import Origin, without_seed
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed


@dataclass(frozen=True, eq=False)
class Member:
    """What one run holds of one model: a GenAI evaluation, or one call of `log_predictions`."""

    name: str
    run: StoredRun
    seed: str | None = None
    fold: str | None = None
    key: str = ""  # of the logged predictions
    parent: StoredRun | None = None

    @property
    def batch(self) -> str:
        """What one execution of a script has in common."""
        return (self.parent or self.run).id

    @property
    def origin(self) -> Origin:
        return dataclasses.replace(self.run.origin, study_id=None)


@dataclass(frozen=True, eq=False)
class Evaluations:
    """Models whose results other runs hold. Those runs are only read."""

    tracker: Tracker
    members: Sequence[Member]  # newest first
    against: str | None = None  # the name of a member
    read: dict[tuple[str, str], Any] = field(default_factory=dict)

    source: ClassVar[str]  # as a gate's JSON calls it

    def compare(self, options: CompareOptions, alone: bool = False) -> Comparison:
        """With `alone`, a gate wants nothing but the one metric's pair."""
        raise NotImplementedError

    def require_pairable(self, options: CompareOptions) -> None:
        """Refuse what should not be compared unless it was asked for by name."""
        raise NotImplementedError

    def for_gate(self, options: CompareOptions, guards: Sequence[str]) -> CompareOptions:
        return options

    @property
    def title(self) -> str:
        return self.tracker.experiment_name(self.members[0].run.experiment_id)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(own.name for own in self.members))

    def only(self, names: Sequence[str]) -> Self:
        """It shares what has been read."""
        members = [own for own in self.members if own.name in names]
        return dataclasses.replace(self, members=members)

    def once(self, member: Member, read: Callable[..., Any], *arguments: Any) -> Any:
        if (key := (member.run.id, member.key)) not in self.read:
            self.read[key] = read(self.tracker, member.run, *arguments)
        return self.read[key]


def newest_members(members: Sequence[Member]) -> list[Member]:
    """Of each name, the newest for each seed and fold. They come newest first, and stay so.

    One run, or one parent, that holds several seeds or folds is whole: it is joined to no other.
    """
    kept: list[Member] = []
    for name in dict.fromkeys(own.name for own in members):
        own = [each for each in members if each.name == name]
        # Runs without a seed are no further seeds, but an earlier or a later attempt.
        own = [each for each in own if (each.seed is None) == (own[0].seed is None)]
        own = _of_whole_batches(own, lambda each: each.seed)
        parts = {(each.seed, each.fold is None) for each in own}  # a test set is apart from folds
        for part in parts:
            folds = [each for each in own if (each.seed, each.fold is None) == part]
            folds = _of_whole_batches(folds, lambda each: each.fold)
            kept += {each.fold: each for each in reversed(folds)}.values()
    return [each for each in members if each in kept]


def _of_whole_batches(members: list[Member], place: Callable[[Member], str | None]) -> list[Member]:
    places: dict[str, set[str | None]] = {}
    for each in members:
        places.setdefault(each.batch, set()).add(place(each))
    newest = members[0].batch
    alone = [batch for batch, own in places.items() if len(own) == 1]
    return [each for each in members if each.batch in (alone if newest in alone else [newest])]


def doubts(members: Sequence[Member], kept: Sequence[Member]) -> Iterator[Notice]:
    """Say what `newest_members` left out, and where it may have joined different models."""
    for name in dict.fromkeys(own.name for own in kept):
        own = [each for each in kept if each.name == name]
        if older := [each for each in members if each.name == name and each not in own]:
            runs = listed(list(dict.fromkeys(each.run.id[:8] for each in older)), 3)
            note(f"Left out, as {name!r} has newer runs: {runs}.")
        if len({each.batch for each in own}) > 1 and (why := _why_mixed(name, own, older)):
            yield Caution.MIXED_SEEDS(
                f"The runs of {name!r} count as one model, but {why}. If the model has changed, "
                "give it a new name, or delete the earlier runs."
            )


def _why_mixed(name: str, kept: list[Member], older: list[Member]) -> str | None:
    """A name may have been used again, for another model with other or fewer seeds or folds."""
    again = {(each.seed, each.fold) for each in older}
    redone = [each for each in kept if (each.seed, each.fold) in again]
    stale = [
        m for m in kept if redone and m not in redone and m.run.started < redone[0].run.started
    ]
    settings = list({each.batch: _settings(each) for each in kept}.values())
    keys = []
    for key in sorted({key for own in settings for key in own}):
        values = [own.get(key) for own in settings]
        # One that differs in every run, as a folder or a time does, says nothing.
        if 1 < len(list(itertools.groupby(values))) == len(set(values)) < len(values):
            keys.append(key)
    if stale and keys:
        raise InputError(
            f"{name!r} was run again with another {examples(keys)}, but not for every seed and "
            f"fold: {stale[0].run} is of the earlier model. Run the rest, delete the earlier runs, "
            "or give the newer ones' ids."
        )
    if stale:
        return f"only some were run again, and {stale[0].run} was not"
    return f"the earlier ones have another {examples(keys)}" if keys else None


def _settings(member: Member) -> dict[str, str]:
    params = (member.parent.params if member.parent else {}) | member.run.params
    return {
        key: value
        for key, value in without_seed(params).items()
        if not any(word in key.lower() for word in ("seed", "fold"))
    }
