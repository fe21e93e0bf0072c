"""Find the GenAI evaluations or the logged predictions that RUN means, and which of them pair."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evaltrack._comparison.comparison import Comparison
from evaltrack._errors import InputError, suggest
from evaltrack._external.items.genai import GenAI
from evaltrack._external.logged.records import LoggedPredictions
from evaltrack._external.members import Evaluations, Member, doubts, newest_members
from evaltrack._messages import note
from evaltrack._models.spec import BASELINES
from evaltrack._options.groups import CompareOptions
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.logged import active_run_id, parts_of
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed

_GENAI, _LOGGED = {tags.RUN_TYPE: tags.GENAI}, {tags.LOGGED: "true"}
_MOST_RUNS = 50  # of GenAI, in a whole experiment: each one's traces must be read


def _members(tracker: Tracker, runs: Iterable[StoredRun]) -> list[Member]:
    found, parent_of = [], functools.cache(tracker.get)
    for run in sorted({run.id: run for run in runs}.values(), key=lambda run: -run.started):
        parent = parent_of(run.tags[tags.PARENT]) if tags.PARENT in run.tags else None
        seed, parts = run.seed or (parent.seed if parent else None), parts_of(run)
        for own in parts:
            fold = own.fold or run.params.get("fold")
            found.append(Member(own.name, run, own.repeat or seed, fold, own.key, parent))
        if run.is_genai and not parts:
            found.append(Member(run.title, run, seed, parent=parent))
    return found


def defect_of(run: StoredRun) -> str | None:
    """The caller's own run is still open, and what it has logged is whole."""
    if run.is_deleted or run.status == "FAILED":
        return run.defect
    return None if run.status == "FINISHED" or run.id == active_run_id() else "unfinished"


def _with_tags(finder: Finder, wanted: Mapping[str, str]) -> list[Member]:
    return _members(
        finder.tracker,
        (r for kind in (_GENAI, _LOGGED) for r in finder.anywhere({**wanted, **kind})),
    )


def _meant(finder: Finder, reference: str) -> list[Member]:
    """In any experiment, unless some were named. The id of a parent run means its children."""
    if reference.startswith("tag:"):
        key, _, value = reference.removeprefix("tag:").partition("=")
        return _with_tags(finder, {key: value})
    if len(reference) < 8 or (run := finder.by_id(reference)) is None:
        genai = finder.anywhere(_GENAI | {tags.RUN_NAME: reference})
        logged = finder.anywhere({tags.LOGGED_NAME + tags.name_key(reference): "true"})
        if found := [
            own for own in _members(finder.tracker, [*genai, *logged]) if own.name == reference
        ]:
            return found
        run = finder.by_id(reference) if not finder.own_model(reference) else None
    if run is None or tags.KIND in run.tags:
        return []
    return _members(
        finder.tracker, [run, *finder.tracker.search([run.experiment_id], {tags.PARENT: run.id})]
    )


@dataclasses.dataclass(frozen=True)
class Outside:
    """The runs that were found, with a warning of those left out."""

    evaluations: Evaluations
    notices: list[Notice]
    sides: tuple[list[Member], ...] = ()  # what each reference meant, unfinished runs included

    @property
    def runs(self) -> list[StoredRun]:
        return list({own.run.id: own.run for own in self.evaluations.members}.values())

    def compare(self, options: CompareOptions) -> Comparison:
        return self.evaluations.compare(options).warned(*self.notices)


def find_outside(
    finder: Finder, references: Sequence[str], options: CompareOptions
) -> Outside | None:
    """None if they are about evaltrack's own runs. Where a name means both, the newer counts."""
    if not references:
        return _whole_experiment(finder, options)
    found = [_meant(finder, each) for each in references]
    if not any(found):
        return None
    against, wide = options.against, Finder(finder.tracker, finder.named_experiments)
    if against is not None:
        references, found = [*references, against], [*found, _meant(wide, against)]
    own = [wide.own_model(each) for each in references]
    is_baseline = against in BASELINES and not found[-1]
    lacking = [r for r, meant in zip(references, found, strict=True) if not meant]
    lacking = lacking[: len(lacking) - is_baseline]
    newest = max(meant[0].run.started for meant in found if meant)
    if all(run for run, meant in zip(own, found, strict=True) if meant) and (
        lacking or any(run and run.started > newest for run in own)
    ):
        return None
    for reference in lacking:
        _refuse(wide, reference, next(meant[0] for meant in found if meant))
    home = next(meant[0].run.experiment_id for meant in found if meant)
    if not finder.named_experiments:
        found = [[m for m in meant if m.run.experiment_id == home] or meant for meant in found]
    return _chosen(finder, _told_apart(found), against if is_baseline else against and "")


def _refuse(finder: Finder, reference: str, other: Member) -> None:
    kind = "logged predictions" if other.key else "a GenAI evaluation"
    if finder.own_model(reference) or (tags.KIND in getattr(finder.by_id(reference), "tags", ())):
        raise InputError(
            f"{reference!r} is a model of evaltrack's, and {other.name!r} is {kind}, so they "
            "cannot be paired. To test a model on a study's rows, see `splits` and `import`."
        )
    finder.refuse_if_foreign(reference)
    names = dict.fromkeys(
        m.name for m in _with_tags(Finder(finder.tracker, [other.run.experiment_id]), {})
    )
    raise InputError(f"There is no run {reference!r}. {suggest(reference, names)}")


def _told_apart(found: list[list[Member]]) -> list[list[Member]]:
    """Two references may mean runs of one name, such as today's and yesterday's."""

    def places(meant: list[Member], name: str) -> dict[object, str]:
        return {(m.seed, m.fold): m.run.id for m in reversed(meant) if m.name == name}

    def named(member: Member, meant: list[Member]) -> Member:
        ours, all_ = places(meant, member.name), [places(each, member.name) for each in found]
        if all(theirs.get(place, run) == run for theirs in all_ for place, run in ours.items()):
            return member
        return dataclasses.replace(member, name=f"{member.name} ({meant[0].run.id[:8]})")

    return [[named(member, meant) for member in meant] for meant in found]


def _chosen(finder: Finder, found: list[list[Member]], against: str | None) -> Outside:
    """An empty `against` is the model that the last of `found` means."""
    faults = dict.fromkeys(
        f"{own.run} is {defect}"
        for meant in found
        for own in newest_members(meant)
        if (defect := defect_of(own.run))
    )
    notices = [Caution.LEFT_OUT(f"Left out: {listed(list(faults), 5)}.")] if faults else []
    every, mixed = dict[tuple[str, str], Member](), list[Notice]()
    for meant in found:
        kept = newest_members(sound := [own for own in meant if not defect_of(own.run)])
        every |= {(own.run.id, own.key): own for own in kept}
        mixed += doubts(sound, kept)
    members = sorted(every.values(), key=lambda own: -own.run.started)
    names = {own.name for own in members}
    if against == "":
        against = found[-1][0].name
    if (len(names) < min(2, len([*filter(None, found)])) and faults) or against not in (
        *names,
        *BASELINES,
        None,
    ):
        raise InputError(f"Too few runs remain to compare. {notices[0].message}")
    if not members:
        raise InputError(f"No run remains to compare. {notices[0].message}")
    if len({bool(own.key) for own in members}) > 1:
        raise InputError(
            "GenAI evaluations and logged predictions cannot be paired with each other."
        )
    kind = LoggedPredictions if members[0].key else GenAI
    return Outside(kind(finder.tracker, members, against), notices + mixed, tuple(found))


def _whole_experiment(finder: Finder, options: CompareOptions) -> Outside | None:
    """Where there is no study: the newest run, and all of its kind that pair with it."""
    if finder.newest_study_in(finder.named_experiments or finder.tracker.experiment_ids()):
        return None
    members = _with_tags(finder, {})
    if (newest := next((own for own in members if not defect_of(own.run)), None)) is None:
        finder.refuse_if_foreign(None)
        return None
    if not finder.named_experiments:
        members = [own for own in members if own.run.experiment_id == newest.run.experiment_id]
        name = finder.tracker.experiment_name(newest.run.experiment_id)
        note(f"Using the newest evaluation's experiment, {name!r}.")
    members = [own for own in members if bool(own.key) == bool(newest.key)]
    names = list(dict.fromkeys(own.name for own in members))
    if not newest.key and len(names) > _MOST_RUNS:
        note(
            f"Taking the newest {_MOST_RUNS} of {len(names):,} evaluations. Name others, or see "
            "--tag."
        )
        members = [own for own in members if own.name in names[:_MOST_RUNS]]
    found, against = [members], options.against
    if against is not None and against not in BASELINES:
        wide = Finder(finder.tracker, finder.named_experiments or [newest.run.experiment_id])
        if not (meant := _meant(wide, against)):
            _refuse(wide, against, newest)
        found, against = [[own for own in members if own.name != meant[0].name], meant], ""
    return _pairable(_chosen(finder, found, against), options)


def _pairable(outside: Outside, options: CompareOptions) -> Outside:
    """Those that pair with --against, or else with the newest that has any partner."""
    every = outside.evaluations
    names, refusals = every.names, dict[str, InputError]()

    def partners(anchor: str) -> Iterator[str]:
        for name in names:
            try:
                every.only([anchor, name]).require_pairable(options)
                yield name
            except InputError as refusal:
                refusals[name] = refusal

    for anchor in [every.against] if every.against in names else names:
        refusals.clear()
        if len(kept := list(partners(str(anchor)))) >= min(2, len(names)):
            break
    else:
        raise next(iter(refusals.values()))
    left_out = [
        Caution.LEFT_OUT(f"Left out, as it does not pair with {anchor!r}: {name!r}. {why}")
        for name, why in refusals.items()
    ]
    return Outside(every.only(kept), [*outside.notices, *left_out])
