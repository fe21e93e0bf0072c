"""Which runs `compare` takes, and which it leaves out."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder, newest_of_each
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed

_NAMED = 5


@dataclass(frozen=True)
class ChosenRuns:
    """The runs that a comparison takes, with a warning of those left out."""

    runs: list[StoredRun]  # the first one sets the metric
    notices: list[Notice]


def _sound(runs: Sequence[StoredRun]) -> ChosenRuns:
    runs = list({run.id: run for run in runs}.values())
    faults = [f"{run} is {run.defect}" for run in runs if run.defect]
    notices = [Caution.LEFT_OUT(f"Left out: {listed(faults, _NAMED)}.")] if faults else []
    return ChosenRuns([run for run in runs if not run.defect], notices)


def named_runs(
    finder: Finder, references: Sequence[str], scores: Mapping[str, StoredRun] | None = None
) -> ChosenRuns:
    """The runs that the references mean. `scores` has those of `score` that some of them do."""
    meant = ([scores[r]] if scores and r in scores else finder.several(r) for r in references)
    selection = _sound([run for own in meant for run in _as_given(own)])
    if selection.notices and len(selection.runs) < min(2, len(references)):
        raise InputError(f"Too few runs remain to compare. {selection.notices[0].message}")
    models = [run for run in selection.runs if not run.is_baseline]
    return ChosenRuns(models + _baselines_for(models, selection.runs), selection.notices)


def _number(run: StoredRun) -> int:
    """Its place among its study's models, which settles ties."""
    number = run.tags.get(tags.KEY, "").rpartition("-")[2]
    return int(number) if number.isdigit() else 0


def _as_given(runs: list[StoredRun]) -> list[StoredRun]:
    return (
        sorted(runs, key=_number) if len({run.tags.get(tags.STUDY) for run in runs}) == 1 else runs
    )


def _baselines_for(models: list[StoredRun], runs: list[StoredRun]) -> list[StoredRun]:
    """Each once. Beside a model with a held-out score, one that has such a score too."""
    scored = any(tags.LOOKED in model.tags for model in models)
    baselines = [run for run in runs if run.is_baseline]
    baselines.sort(
        key=lambda run: scored != any(key.startswith("held_out/") for key in run.metrics)
    )
    return newest_of_each(baselines, tags.CONFIG, tags.SPLITS)


def runs_on_splits(finder: Finder, anchor: StoredRun) -> ChosenRuns:
    """The newest finished run of each configuration, on the splits of `anchor`."""
    splits = anchor.tags[tags.SPLITS]
    found = _sound(list(finder.models({tags.SPLITS: splits}, deleted_too=True)))
    if not found.runs:
        details = "".join(f" {notice.message}" for notice in found.notices)
        raise InputError(f"No finished run is left on the splits of {anchor}.{details}")
    # A model that was finalized stays so, though a later sealed study has it too.
    models = [run for run in found.runs if not run.is_baseline]
    finalized = {run.tags[tags.CONFIG] for run in models if tags.FINALIZED in run.tags}
    runs = newest_of_each(
        (r for r in models if tags.LOOKED in r.tags or r.tags[tags.CONFIG] not in finalized),
        tags.CONFIG,
    )
    runs += _baselines_for(runs, found.runs)
    taken = {run.id for run in runs}
    if older := [str(r) for r in found.runs if r.id not in taken and not r.is_baseline]:
        note(f"Left out, as earlier runs of the same configurations: {listed(older, _NAMED)}.")
    elsewhere = f"tags.`{tags.SPLITS}` != '{splits}'"
    unpaired = finder.models({tags.BASELINE: "false"}, elsewhere, page=_NAMED + 1)
    if others := [str(run) for run in itertools.islice(unpaired, _NAMED + 1)]:
        more = " and more" if len(others) > _NAMED else ""
        note(f"Left out, as their splits differ: {', '.join(others[:_NAMED])}{more}.")
    attempt = anchor.tags[tags.ATTEMPT]
    began = {run.tags[tags.ATTEMPT]: run.started for run in runs} | {attempt: 0}
    runs.sort(key=lambda run: (began[run.tags[tags.ATTEMPT]], _number(run)))
    return ChosenRuns(runs, found.notices)


def spans_datasets(finder: Finder) -> bool:
    """Whether several experiments were named, and each holds a data set of its own."""
    studies = [finder.newest_study_in([each]) for each in finder.named_experiments]
    return len(studies) > 1 and all(
        len({study.tags[key] for study in studies if study}) == len(studies)
        for key in (tags.DATA, tags.SPLITS)
    )


def by_dataset(runs: Sequence[StoredRun]) -> list[list[StoredRun]]:
    """Each data set's newest run of each name, on the splits that were used last."""
    groups = collections.defaultdict(list)
    for run in sorted(runs, key=lambda run: -run.started):
        if not run.is_baseline:
            groups[run.tags[tags.DATA]].append(run)
    return [
        newest_of_each(
            (r for r in group if r.tags[tags.SPLITS] == group[0].tags[tags.SPLITS]),
            tags.NAME,
        )
        for group in groups.values()
    ]


def is_grid(runs: Sequence[StoredRun]) -> bool:
    """Whether the runs are the same two or more models, once on each of several data sets."""
    groups, models = by_dataset(runs), [run for run in runs if not run.is_baseline]
    names = {frozenset(run.name for run in group) for group in groups}
    distinct_splits = len({group[0].tags[tags.SPLITS] for group in groups}) == len(groups)
    complete = len(names) == 1 and sum(map(len, groups)) == len(models)
    return complete and distinct_splits and len(groups) > 1 and len(groups[0]) > 1


def runs_of_datasets(finder: Finder, references: Sequence[str]) -> ChosenRuns:
    """Every run that a name could mean, since it has one on each data set."""
    if not references:
        return _sound(list(finder.models({tags.BASELINE: "false"}, deleted_too=True)))
    return _sound([run for reference in references for run in finder.candidates(reference)[1]])
