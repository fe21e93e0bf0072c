"""Which runs judge the models that are named: the newest `score` of them all, else their studies.

A name or a URI means one fitted model, and so only that model's scores. An id means its very run.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from evaltrack._comparison.comparison import Judged
from evaltrack._errors import EvaltrackError, InputError
from evaltrack._splits.designs import UNTRAINED
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.fitted_keys import identify, is_outside_store, key_of_saved
from evaltrack._tracking.registry import place_of
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._words import listed


@dataclass(frozen=True)
class _Named:
    reference: str
    scores: list[StoredRun]  # newest first
    version: str | None = None  # as NAME/NUMBER
    exact: StoredRun | None = None  # for an id, a study or a tag
    has_study: bool = True

    def with_version(self, run: StoredRun) -> StoredRun:
        """The same model may have been scored under another name."""
        return replace(run, tags=run.tags | {tags.VERSION: self.version}) if self.version else run

    def __str__(self) -> str:
        is_alias = self.version and not self.reference.endswith(self.version)
        return f"{self.reference} (now {self.version})" if is_alias else self.reference


def newest_scores(
    finder: Finder, references: Sequence[str], beside: StoredRun | None = None, strict: bool = False
) -> dict[str, StoredRun]:
    """The run of `score` for each reference that means one, on the rows of `beside` if given.

    With `strict`, it refuses where something else would stand in for the scores that are meant.
    """
    named = [_named(finder, reference) for reference in references]
    beside = beside or next((each.exact for each in named if each.exact), None)
    models = [each for each in named if not each.exact]
    for model in models if strict else ():
        if model.scores and (last := model.scores[0]).defect:
            raise InputError(
                f"The last `score` of {model}, on {last.tags.get(tags.DATASET)}, is marked as "
                f"{last.defect}, and earlier scores cannot stand in for it. Score it again, or "
                f"delete the run {last.id}."
            )
    by_rows = [{_rows(r): r for r in reversed(each.scores) if not r.defect} for each in models]
    newest_first = sorted((run for each in models for run in each.scores), key=lambda r: -r.started)
    in_common = (run for run in newest_first if all(_rows(run) in own for own in by_rows))
    rows = _rows(anchor) if (anchor := beside or next(in_common, None)) else None
    found = {
        model.reference: model.with_version(own[rows])
        for model, own in zip(models, by_rows, strict=True)
        if rows in own
    }
    unscored = [each for each in models if each.reference not in found]
    # A team that scores its versions on new rows would not want their old folds to decide.
    goes_by_scores = all(each.version for each in named) and any(
        each.scores or not each.reference.startswith("models:/") for each in named
    )
    if strict and unscored and (goes_by_scores or not all(each.has_study for each in unscored)):
        raise InputError(
            f"{listed(list(map(str, named)))} have not been scored on the same rows. The scores of "
            "a model that had the name before do not count. Run `evaltrack score` on both, or "
            "give the ids of their studies' runs."
        )
    return found


def judged(reference: str, run: StoredRun) -> Judged:
    """What the reference was taken to mean."""
    version = run.tags.get(tags.VERSION)
    is_scored = UNTRAINED in run.params.get("study.design", "")
    return Judged(
        reference,
        run.name,
        version and f"models:/{version}",
        run.id,
        "score" if is_scored else "study",
        run.tags.get(tags.DATASET, ""),
        datetime.fromtimestamp(run.started // 1000, UTC).isoformat(),
    )


def _rows(run: StoredRun) -> tuple[str | None, ...]:
    return run.tags.get(tags.DATA), run.tags.get(tags.SPLITS)


def _named(finder: Finder, reference: str) -> _Named:
    tracker = finder.tracker

    def scores(key: str) -> list[StoredRun]:
        return list(finder.models_anywhere({tags.CONFIG: key}))

    if uri := finder.uri_of(reference):
        key, run = identify(tracker, uri)
        return _Named(reference, scores(key), place_of(tracker, uri).version, has_study=bool(run))
    if is_outside_store(reference):
        return _Named(reference, scores(identify(tracker, reference)[0]), has_study=False)
    how, runs = finder.candidates(reference)
    if how != "name":
        return _Named(reference, [], exact=runs[0])
    if runs[0].is_baseline:
        return _Named(reference, [run for run in runs if not run.defect])
    if (source := runs[0].params.get("model.uri")) is None:
        return _Named(reference, scores(key_of_saved(runs[0])))
    key = runs[0].tags[tags.CONFIG]
    with contextlib.suppress(EvaltrackError):  # its folder may be on another machine
        key = identify(tracker, source)[0]
    return _Named(reference, scores(key), has_study=False)
