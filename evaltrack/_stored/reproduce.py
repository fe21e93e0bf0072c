"""The commands that give a comparison's numbers again in an empty store."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from evaltrack._comparison.comparison import Comparison
from evaltrack._errors import EvaltrackError, examples
from evaltrack._options.recorded import IN_MEMORY, command_line
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.tracker import Tracker
from evaltrack._user_code import is_function_spec

_OF_THE_STORE = ("tag", "experiment", "user")


def reproducing_commands(
    tracker: Tracker, comparison: Comparison, settings: Mapping[str, Any] | None = None
) -> str:
    """The commands, a line each. `settings` are those of `compare`, if that made it."""
    studies: dict[str | None, list[Record]] = {}
    for record in sorted(filter(_is_stored, comparison.records), key=lambda each: each.started):
        studies.setdefault(_study(record), []).append(record)
    # Any study makes the baselines again.
    studies = {
        key: own for key, own in studies.items() if not all(r.baseline for r in own)
    } or studies
    script = _Script(tracker, is_one_study=settings is None and len(studies) == 1)
    references = [script.add(records, comparison) for records in studies.values()]
    if settings is not None:
        options = {key: value for key, value in settings.items() if key not in _OF_THE_STORE}
        if "against" in options:
            options["against"] = next(
                r.name
                for r in comparison.records
                if r.origin and r.origin.run_id == options["against"]
            )
        if not any(entry.baseline and entry.run_id for entry in comparison.entries):
            names = [record.name for records in studies.values() for record in records]
            references = names if len(set(names)) == len(names) else references
        script.lines.append(command_line(["compare", *references], options | script.place))
    return "\n".join(script.lines)


def score_command(records: list[Record], options: Mapping[str, Any]) -> str:
    uris = {each.name: each.params["model.uri"] for each in records if "model.uri" in each.params}
    # A name with these signs cannot be given: it is the one that the model gets anyway.
    given = [uri if re.search(r"[=:/\\(]", name) else f"{name}={uri}" for name, uri in uris.items()]
    return command_line(["score", records[0].data.source or "DATA", *given], options)


def _is_stored(record: Record) -> bool:
    return record.origin is not None


def _ran_whole_ranges(record: Record) -> bool:
    return bool(record.tuning and record.tuning.searched and not record.tuning.raced)


def _study(record: Record) -> str | None:
    return record.origin.study_id if record.origin else None


class _Script:
    """The commands of some studies. Each gets a tag, since run ids would be other ones."""

    def __init__(self, tracker: Tracker, is_one_study: bool) -> None:
        self.tracker, self.is_one_study = tracker, is_one_study
        self.lines: list[str] = []
        self.place: dict[str, str] = {} if is_one_study else {"experiment": "repeated"}
        self._references: dict[str | None, str] = {}
        self._data: dict[str | None, str] = {}

    def add(self, records: list[Record], comparison: Comparison | None = None) -> str:
        """The study of these records. Without a `comparison`, only its splits are wanted."""
        first = records[0]
        study = _study(first)
        if study in self._references:
            return self._references[study]
        options = dict(first.options)
        if "splits_from" in options and (source := self._splits_source(first)):
            self.place = {"experiment": "repeated"}
            options["splits_from"] = self.add([source])
        tag = f"step={len(self._references) + 1}"
        self._references[study] = f"tag:{tag}"
        models = [record for record in records if not record.baseline] if comparison else []
        given = [text for text in options.get("model", ()) if any(_names(text, m) for m in models)]
        options |= {
            "model": given or ["none"],
            **({"tag": [tag], **self.place} if self.place else {}),
        }
        if not first.splits.design.tunes_on_test_rows and any(map(_ran_whole_ranges, models)):
            options["no_race"] = True  # a stored study may have run so without that flag
        self._note_data(first)
        if first.splits.has_past:
            self.lines.append("# Only in this store, which knows the earlier history of its rows:")
        if "predictions" in options or "items" in options:
            self.lines.append(command_line(["compare"], options | {"model": []}))
        elif not len(first.splits.training):
            self.lines.append(score_command(models, options | {"model": [], "against": []}))
        elif any(record.train is None for record in models):
            names = examples(model.name for model in models)
            self.lines.append(f"# Then import the predictions of {names}, with --tag {tag}.")
        else:
            self.lines.append(command_line(["run", first.data.source or "DATA"], options))
            self._finalize(models, comparison)
        return self._references[study]

    def _finalize(self, models: list[Record], comparison: Comparison | None) -> None:
        scored = [m for m in models if m.options.get("sealed") and not m.sealed]
        for model in sorted(
            scored, key=lambda m: bool(comparison and m.name == comparison.finalized)
        ):
            metric = model.options.get("metric", "")
            own = {"metric": metric} if is_function_spec(metric) else {}
            self.lines.append(command_line(["finalize", model.name], own | self.place))

    def _note_data(self, record: Record) -> None:
        source, fingerprint = record.data.source, record.data.fingerprint
        if self._data.setdefault(source, fingerprint) != fingerprint:
            self._data[source] = fingerprint
            self.lines.append("# The data had changed by now: give each command its version.")

    def _splits_source(self, record: Record) -> Record | None:
        """The run that --splits-from meant at the time."""
        finder = Finder(self.tracker, self.tracker.experiment_ids())
        with contextlib.suppress(EvaltrackError):
            runs = finder.candidates(record.options["splits_from"])[1]
            earlier = [run for run in runs if run.started < record.started and not run.defect]
            same = [run for run in earlier if run.tags[tags.SPLITS] == record.splits.fingerprint]
            for run in same or earlier:
                return load_record(self.tracker, run)
        return None


def _names(text: str, record: Record) -> bool:
    return text == record.spec == record.name or text == f"{record.name}={record.spec or IN_MEMORY}"
