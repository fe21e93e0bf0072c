"""What runs that evaltrack did not make have in common: names, seeds, and a way to compare."""

import dataclasses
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


def newest_members(
    members: Sequence[Member], is_quiet: bool = False
) -> tuple[list[Member], list[Notice]]:
    """Of each name, the newest for each seed and fold. They come newest first."""
    kept: list[Member] = []
    notices: list[Notice] = []
    for name in dict.fromkeys(own.name for own in members):
        own = [each for each in members if each.name == name]
        # Runs without a seed are no further seeds, but an earlier or a later attempt.
        alike = [each for each in own if (each.seed is None) == (own[0].seed is None)]
        by_place = {(each.seed, each.fold): each for each in reversed(alike)}
        newest = [each for each in alike if by_place[each.seed, each.fold] is each]
        kept += newest
        if is_quiet:
            continue
        if older := [each for each in own if each not in newest]:
            runs = listed(list(dict.fromkeys(each.run.id[:8] for each in older)), 3)
            note(f"Left out, as {name!r} has newer runs: {runs}.")
        notices += _if_mixed(name, newest, [each for each in alike if each not in newest])
    return sorted(kept, key=lambda each: -each.run.started), notices


def _if_mixed(name: str, kept: list[Member], replaced: list[Member]) -> Iterator[Notice]:
    """A name may have been used again, for another model with fewer seeds or folds so far."""
    for new in kept:
        place = new.seed, new.fold
        old = next((each for each in replaced if (each.seed, each.fold) == place), None)
        if old is None:
            continue
        was, now = _settings(old), _settings(new)
        changed = {key: value for key, value in was.items() if now.get(key) != value}
        of_old_round = [
            each
            for each in kept
            if each.run.started < new.run.started
            and not any((r.seed, r.fold) == (each.seed, each.fold) for r in replaced)
        ]
        for each in of_old_round:
            if keys := [key for key, value in changed.items() if _settings(each).get(key) == value]:
                raise InputError(
                    f"{name!r} was run again with another {examples(keys)}, but not for every seed "
                    f"and fold: {each.run} is of the earlier model. Run the rest, delete the "
                    "earlier runs, or give the newer ones' ids."
                )
        if of_old_round:
            yield Caution.MIXED_SEEDS(
                f"Some seeds or folds of {name!r} were run again, and {of_old_round[0].run} was "
                "not. If the model changed in between, give it a new name."
            )
            return
    runs = list({each.run.id: _settings(each) for each in kept}.values())
    counts = {key: len({own.get(key) for own in runs}) for own in runs for key in own}
    # One that differs in every run, as a folder or a time does, says nothing.
    if keys := [key for key, count in counts.items() if 1 < count < len(runs)]:
        yield Caution.MIXED_SEEDS(
            f"The runs of {name!r} count as one model, but differ in {examples(keys)}. If those "
            "are different models, give each a name of its own."
        )


def _settings(member: Member) -> dict[str, str]:
    places = {member.seed, member.fold}
    return {
        key: value
        for key, value in without_seed(member.run.params).items()
        if not (value in places and any(word in key.lower() for word in ("seed", "fold", "rep")))
    }
