"""Find the runs that a user means."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from evaltrack._errors import InputError, examples, suggest
from evaltrack._messages import note
from evaltrack._record.formats import FORMAT
from evaltrack._record.record import without_seed
from evaltrack._tracking import tags
from evaltrack._tracking.fitted_keys import is_outside_store
from evaltrack._tracking.foreign import what_it_holds
from evaltrack._tracking.registry import is_model_uri, is_version, run_behind
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

_ID_PREFIX = re.compile(r"[0-9a-f]{3,32}")
_FEW = 20
_NAMESAKES = 5  # other configurations of a name that a note lists
SCORES_TITLE = "scores on "  # begins the name of a study that `score` made


def require_known_format(run: StoredRun) -> None:
    version = run.tags.get(tags.FORMAT)
    if version is None:
        raise InputError(f"The run {run} was not made by evaltrack.")
    if version not in map(str, range(1, FORMAT + 1)):
        raise InputError(
            f"The run {run} is in format {version}, from a newer evaltrack; this one reads "
            f"formats up to {FORMAT}. Upgrade evaltrack."
        )


def first_of_each(runs: Iterable[StoredRun], *keys: str) -> Iterator[StoredRun]:
    """The first run for each value of these tags. It takes no more runs than it must."""
    seen = set()
    for run in runs:
        if (values := tuple(run.tags.get(key, "") for key in keys)) not in seen:
            seen.add(values)
            yield run


def newest_of_each(runs: Iterable[StoredRun], *keys: str) -> list[StoredRun]:
    return list(first_of_each(runs, *keys))


class Finder:
    """A search for runs, in the experiments that were named or else in the newest study's."""

    def __init__(
        self,
        tracker: Tracker,
        experiment_ids: Sequence[str] = (),
        users: Sequence[str] = (),
        wanted_tags: Mapping[str, str] | None = None,
    ) -> None:
        self.tracker = tracker
        self.named_experiments = list(experiment_ids)
        self._users = users
        self._wanted_tags = dict(wanted_tags or {})
        self.is_narrowed = bool(users or wanted_tags)

    @cached_property
    def experiment_ids(self) -> list[str]:
        if self.named_experiments:
            return self.named_experiments
        studies = [self.newest_study]
        if _is_of_scores(self.newest_study):  # they are logged wherever their first model is
            wanted = {tags.KIND: "study", tags.COMPLETE: "true"}
            wanted[tags.USER] = self.newest_study.tags.get(tags.USER, "")
            earlier = self._search(self.tracker.experiment_ids(), wanted, page=_FEW)
            studies += itertools.islice(itertools.filterfalse(_is_of_scores, earlier), 1)
        ids = list(dict.fromkeys(study.experiment_id for study in studies))
        names = examples(map(self.tracker.experiment_name, ids))
        note(
            f"Using the newest study's experiment{' and the one before' * (len(ids) > 1)}, {names}."
        )
        return ids

    @cached_property
    def newest_study(self) -> StoredRun:
        study = self.newest_study_in(self.named_experiments or self.tracker.experiment_ids())
        if study is None:
            narrowed = self.named_experiments or self.is_narrowed
            raise InputError(
                f"There is no finished study in {self.tracker.address.shown}"
                + (" that matches --experiment, --user and --tag." if narrowed else ".")
                + " Start with `evaltrack run`."
            )
        return study

    @property
    def _has_study(self) -> bool:
        return bool(self.newest_study_in(self.named_experiments or self.tracker.experiment_ids()))

    def newest_study_in(self, experiment_ids: Sequence[str]) -> StoredRun | None:
        """The caller's, else anyone's. A model stands in for a study whose own run is gone."""
        for kind, user in itertools.product(
            ("study", "model"), ({tags.USER: self.tracker.user}, {})
        ):
            if not (user and self._users):
                wanted = {tags.KIND: kind, tags.COMPLETE: "true", **user}
                if run := next(self._search(experiment_ids, wanted, page=1), None):
                    return run
        return None

    def models(
        self, wanted: Mapping[str, str], condition: str | None = None, **how: int
    ) -> Iterator[StoredRun]:
        """Model runs in any state, newest first."""
        return self._search(self.experiment_ids, {tags.KIND: "model", **wanted}, condition, **how)

    def models_anywhere(self, wanted: Mapping[str, str]) -> Iterator[StoredRun]:
        """The same in every experiment, unless some were named."""
        return self.anywhere({tags.KIND: "model", **wanted})

    def anywhere(self, wanted: Mapping[str, str], page: int = 1000) -> Iterator[StoredRun]:
        """Runs of any kind, and of any maker."""
        among = self.named_experiments or self.tracker.experiment_ids()
        return self._search(among, wanted, page=page)

    def own_model(self, reference: str) -> StoredRun | None:
        """The newest of evaltrack's model runs that has this name or tag."""
        wanted = {tags.NAME_KEY: tags.name_key(reference)}
        if reference.startswith("tag:"):
            wanted = dict([reference.removeprefix("tag:").partition("=")[::2]])
        return next(self.anywhere({tags.KIND: "model", **wanted}, 1), None)

    def refuse_if_foreign(self, reference: str | None) -> None:
        """Say what someone else's run of this id or name holds; with None, the newest run."""
        run = self.by_id(reference) if reference else None
        named = {tags.RUN_NAME: reference} if reference else {}
        recent = itertools.islice(self.anywhere(named, _FEW), _FEW)
        run = run or next((r for r in recent if r.status == "FINISHED"), None)
        if run and not reference and tags.PARENT in run.tags:
            run = self.tracker.get(run.tags[tags.PARENT]) or run
        if run and tags.KIND not in run.tags:
            raise InputError(what_it_holds(self.tracker, run))

    def _search(
        self,
        experiment_ids: Sequence[str],
        wanted: Mapping[str, str],
        condition: str | None = None,
        page: int = 1000,
        deleted_too: int = False,
    ) -> Iterator[StoredRun]:
        wanted = {**self._wanted_tags, **wanted}
        if len(self._users) == 1:
            wanted[tags.USER] = self._users[0]
        runs = self.tracker.search(experiment_ids, wanted, condition, bool(deleted_too), page)
        return (r for r in runs if not self._users or r.tags.get(tags.USER) in self._users)

    def by_id(self, text: str) -> StoredRun | None:
        """Any kind of run in any experiment, by its id or a unique prefix of it."""
        if not _ID_PREFIX.fullmatch(text):
            return None
        if len(text) == 32:
            return self.tracker.get(text)
        everywhere, prefix = self.tracker.experiment_ids(True), f"attributes.run_id LIKE '{text}%'"
        runs = list(itertools.islice(self.tracker.search(everywhere, {}, prefix, True, 3), 3))
        if len(runs) > 1:
            raise InputError(f"{text} begins several run ids: {', '.join(map(str, runs))}.")
        return runs[0] if runs else None

    def uri_of(self, reference: str) -> str | None:
        """NAME@ALIAS and NAME/NUMBER are short for a URI, unless a study's model has that name."""
        if is_model_uri(reference):
            return reference
        if not is_version(reference) or reference.startswith("tag:") or is_outside_store(reference):
            return None
        among = self.named_experiments or self.tracker.experiment_ids()
        named = self.tracker.search(among, {tags.NAME_KEY: tags.name_key(reference)})
        return (
            None if any("model.uri" not in run.params for run in named) else f"models:/{reference}"
        )

    def _of_name(self, name: str) -> list[StoredRun]:
        """Scoring a model on new rows does not take its name from it."""
        runs, own, has_import = list[StoredRun](), list[StoredRun](), False
        for run in self.models({tags.NAME_KEY: tags.name_key(name)}, page=_FEW):
            (runs if tags.SCORED in run.tags else own).append(run)
            if tags.SCORED not in run.tags:
                has_import = has_import or run.is_import  # its seeds may lie further back
                if len(own) >= _FEW and not (has_import or run.defect):
                    return [*own, *self._other_configurations(name, own)]
        if own:
            return own
        # The scores are in another experiment than the model, whose name may have moved on.
        source = self.tracker.get(runs[0].tags[tags.SCORED]) if runs else None
        there = source and Finder(self.tracker, [source.experiment_id])
        is_elsewhere = source and source.experiment_id not in self.experiment_ids
        return (there._of_name(name) if there and is_elsewhere else []) or runs

    def _other_configurations(self, name: str, seen: list[StoredRun]) -> Iterator[StoredRun]:
        """The newest run of each further one, until there are more than a note lists."""
        wanted = {tags.NAME_KEY: tags.name_key(name), tags.COMPLETE: "true"}
        known = {run.tags[tags.CONFIG] for run in seen if not run.defect}
        while len(known) <= _NAMESAKES + 1:
            other = " AND ".join(f"tags.`{tags.CONFIG}` != '{each}'" for each in sorted(known))
            found = self.models(wanted, other, page=1)
            run = next((r for r in found if not (r.defect or tags.SCORED in r.tags)), None)
            if run is None:
                return
            known.add(run.tags[tags.CONFIG])
            yield run

    def candidates(self, reference: str) -> tuple[str, list[StoredRun]]:
        """How RUN was understood (`id`, `study`, `name` or `tag`), and its runs, newest first."""
        if uri := self.uri_of(reference):
            if (behind := run_behind(self.tracker, uri)) is None:
                raise InputError(
                    f"{reference} is not a model that evaltrack saved in this store, so no run "
                    "has its record."
                )
            return self._models_behind(behind)
        if reference.startswith("tag:"):
            key, separator, value = reference.removeprefix("tag:").partition("=")
            if not separator:
                raise InputError(f"Write {reference!r} as tag:KEY=VALUE.")
            if runs := list(self.models({key: value})):
                return "tag", runs
            raise InputError(f"No model run has the tag {key}={value}.")
        # A name wins over a short prefix that it happens to spell, such as `ada`.
        run = self.by_id(reference) if len(reference) >= 8 else None
        if run is None and not self.own_model(reference) and not self._has_study:
            self.refuse_if_foreign(reference)
        if run is None and (runs := self._of_name(reference)):
            return "name", runs
        if run := run or self.by_id(reference):
            return self._models_behind(run)
        self.refuse_if_foreign(reference)
        recent = list(itertools.islice(self.models({}, page=100), 100))
        if renamed := [run for run in recent if run.title == reference]:
            return "name", renamed
        names = dict.fromkeys(run.name for run in recent)
        raise InputError(
            f"There is no run {reference!r}. {suggest(reference, names) if names else ''}"
        )

    def _models_behind(self, run: StoredRun) -> tuple[str, list[StoredRun]]:
        if tags.FORMAT not in run.tags:
            raise InputError(what_it_holds(self.tracker, run))
        require_known_format(run)
        kind = run.tags[tags.KIND]
        if kind == "model":
            return "id", [run]
        if kind != "study":
            raise InputError(f"The run {run} is a {kind}. Name a model's or a study's run.")
        own = {tags.KIND: "model", tags.STUDY: run.id}
        runs = list(self.tracker.search([run.experiment_id], own, deleted_too=True))
        if not runs:
            raise InputError(f"The study {run} has no model runs.")
        best = run.tags.get(tags.BEST)
        return "study", sorted(runs, key=lambda r: (r.id != best, r.defect is not None))

    def several(self, reference: str) -> list[StoredRun]:
        """What RUN adds to a comparison. Runs with a defect are included, to be named."""
        how, runs = self.candidates(reference)
        if how in ("id", "study"):
            return runs
        sound = newest_of_each((r for r in runs if not r.defect), tags.CONFIG, tags.SPLITS)
        newer = list(itertools.takewhile(lambda run: run.defect, runs))
        if how == "tag":
            return [*newer, *sound]
        seeds = seeds_beside(sound[0], sound) if sound else []
        if others := [r for r in newest_of_each(sound, tags.CONFIG) if r not in seeds]:
            note(
                f"{reference!r} means its newest run, {sound[0].id[:8]}. Other "
                f"configurations share the name: {examples(r.id[:8] for r in others[:_NAMESAKES])}"
                + (" and more." if len(others) > _NAMESAKES else ".")
                + " If they are seeds of one model, import each with its --repeat."
                * (sound[0].is_import and len(seeds) == 1)
            )
        return [*newer[:1], *seeds]

    def seeds(self, reference: str, run: StoredRun) -> list[StoredRun]:
        """The run that RUN means and, if that is its name, its other seeds."""
        if reference != run.name or run.seed is None:
            return [run]
        named = self.tracker.search([run.experiment_id], {tags.NAME_KEY: tags.name_key(run.name)})
        return seeds_beside(run, (own for own in named if not own.defect))

    def one(self, reference: str) -> StoredRun:
        """The finished run that RUN means; of a study, its best model; of `score`, its source."""
        runs = self.several(reference)
        sound = sorted((run for run in runs if not run.defect), key=lambda run: run.is_baseline)
        if reference.startswith("tag:") and sound:
            study = self.tracker.get(sound[0].tags.get(tags.STUDY, ""))
            best = study.tags.get(tags.BEST) if study else None
            sound.sort(key=lambda run: run.id != best)
        run = require_sound(sound[0] if sound else runs[0])
        if tags.SCORED not in run.tags:
            return run
        version = run.tags.get(tags.VERSION)
        return self.one(f"models:/{version}" if version else run.tags[tags.SCORED])

    def latest(self, reference: str) -> StoredRun:
        """For a gate: an earlier run never stands in for one that failed or is unfinished."""
        how, runs = self.candidates(reference)
        if how in ("study", "tag"):
            study = runs[0].tags.get(tags.STUDY)
            own = [r for r in runs if r.tags.get(tags.STUDY) == study and not r.is_baseline]
            if how == "tag" and len(own) > 1:
                raise InputError(
                    f"{reference} means several models: {', '.join(map(str, own))}. Name one."
                )
            runs = sorted(own, key=lambda run: run.defect is None) or runs
        return require_sound(runs[0])


def seeds_beside(run: StoredRun, of_its_name: Iterable[StoredRun]) -> list[StoredRun]:
    """An import, and the newest of each other seed that has its splits and its parameters."""

    def settings(own: StoredRun) -> tuple[object, ...]:
        params = {k: v for k, v in without_seed(own.params).items() if not k.startswith("version.")}
        return own.is_import and own.seed is not None, own.tags.get(tags.SPLITS), params

    found = {run.seed: run}
    for other in of_its_name if settings(run)[0] else ():
        if settings(other) == settings(run):
            found.setdefault(other.seed, other)
    return list(found.values())


def _is_of_scores(study: StoredRun) -> bool:
    return study.title.startswith(SCORES_TITLE)


def require_sound(run: StoredRun) -> StoredRun:
    require_known_format(run)
    if run.defect:
        raise InputError(f"The run {run} cannot be used: it is marked as {run.defect}.")
    return run
