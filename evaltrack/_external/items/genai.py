"""Runs of `mlflow.genai.evaluate` as systems with scores for items.

A system is named by its run, and an item is one distinct `inputs`. Two evaluations in one run count
as repeats. Turns of one session are a group without being named.

The scorer that ranks by default is one called `correctness` or `accuracy`, or else the first that
passes or fails. A gate asks for `--metric` unless the scorer has one of those two names.

For two runs, the means and McNemar's exact p equal those of `mlflow.genai.compare_evaluations`.
There are two exceptions. A question that a run was asked several times counts once, by its mean,
where MLflow drops it. And a person's feedback counts only where it overrides the scorer's, or is
the only one.

With no RUN, in an experiment that has no study, `compare` takes the newest run and those of the
newest 50 that share half their questions with it. It names the rest. `--tag` and `--user` narrow
the choice.

A scorer's settings are its fields. A global or a closure that it reads cannot be seen.
"""

import dataclasses
import math
import numbers
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._comparison.comparison import Comparison
from evaltrack._data.cells import spell
from evaltrack._data.labels import label_number
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples, suggest
from evaltrack._external.items.scores import SCORE_WORDS, ItemScores
from evaltrack._external.members import Evaluations, Member
from evaltrack._external.untrained import compared
from evaltrack._messages import note
from evaltrack._metrics.items import is_higher_better
from evaltrack._options.groups import CompareOptions
from evaltrack._record.record import Record, Traces
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.traces import Answer, read_answers, rows_given, trace_page
from evaltrack._tracking.tracker import Tracker
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted
from evaltrack.stats._classic import is_zero_one

_MAIN_SCORER = re.compile(r"(is_|answer_)?(correct(ness)?|accuracy|exact_match)", re.IGNORECASE)
_SESSION = "session"


def _number(value: Any) -> float | None:
    if isinstance(value, numbers.Real):
        return float(value)
    number = label_number(word := str(value).strip().lower())
    return SCORE_WORDS.get(word) if number is None else float(number)


def _score(values: Sequence[Any]) -> float:
    """The mean of a row's feedback; NaN if none of it is a number, a pass or a fail."""
    known = [_number(own) for own in values]
    finite = [own for own in known if own is not None and math.isfinite(own)]
    return sum(finite) / len(finite) if finite else math.nan


@dataclass(frozen=True, eq=False)
class _Run:
    member: Member
    answers: list[Answer]
    lost: int  # rows that have no trace

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """Of each scorer that gave any."""
        names = sorted({name for own in self.answers for name in own.values})
        found = {
            n: np.array([_score(own.values.get(n, ())) for own in self.answers]) for n in names
        }
        return {name: own for name, own in found.items() if np.isfinite(own).any()}

    def lines(self, way: str, scorer: str, checked: str | None) -> pd.DataFrame:
        judge, people = self._checked(scorer, checked) if checked else (self.scores[scorer], np.nan)
        place = {"system": self.member.name, "repeat": self.member.seed or ""}
        return pd.DataFrame({"item": self.ids[way], "score": judge, "people": people, **place})

    def _checked(self, scorer: str, feedback: str) -> tuple[np.ndarray, np.ndarray]:
        """The judge's own scores, and people's. Under one name, their sources tell them apart."""
        of_people = (own.by_people if scorer == feedback else own.values for own in self.answers)
        people = np.array([_score(own.get(feedback, ())) for own in of_people])
        if np.isnan(people).all():
            names = {name for own in self.answers for name in own.by_people}
            raise InputError(
                f"The run {self.member.run} has no score from people called {feedback!r}. "
                + (suggest(feedback, sorted(names)) if names else "Each run needs some.")
            )
        return np.array([_score(own.by_machine.get(scorer, ())) for own in self.answers]), people

    def judges(self, scorer: str) -> set[str]:
        return {own.judges[scorer] for own in self.answers if scorer in own.judges}

    def was_asked(self, scorer: str) -> np.ndarray:
        """For each row: whether it has a score, or should have one. A scorer may pass one over."""
        its_own = {scorer, *self.judges(scorer)}
        return np.array(
            [scorer in a.values or a.has_crashed or bool(its_own & a.errors) for a in self.answers]
        )

    @cached_property
    def ids(self) -> dict[str, list[str]]:
        """Two ways to know each row's item."""
        return {
            "inputs": [
                own.trace_id
                if own.inputs is None
                else digest(own.question.encode(errors="replace"))[:12]
                for own in self.answers
            ],
            "request": [own.request_id or own.trace_id for own in self.answers],
        }

    def column(self, name: str) -> list[str | None]:
        def cell(own: Answer) -> Any:
            inputs = own.inputs if isinstance(own.inputs, dict) else {}
            return own.tags.get(name, inputs.get(name, own.session if name == _SESSION else None))

        return [spell(cell(own)) for own in self.answers]


def _pairing(runs: Sequence[_Run]) -> tuple[str, int]:
    """The way to know the items by which the runs share most, and how many."""
    shared = {way: len(set.intersection(*(set(r.ids[way]) for r in runs))) for way in runs[0].ids}
    return max(shared.items(), key=lambda each: each[1])


class GenAI(Evaluations):
    """Each run is a system, and each of its distinct inputs an item."""

    source = "evaluation"

    @cached_property
    def _runs(self) -> list[_Run]:
        def read(tracker: Tracker, run: StoredRun) -> tuple[list[Answer], int]:
            return (answers := read_answers(tracker, run)), rows_given(tracker, run) - len(answers)

        return [_Run(own, *self.once(own, read)) for own in self.members]

    def ranking_scorer(self, options: CompareOptions, but: Sequence[str] = ()) -> str:
        runs = self._runs
        for run in runs:
            if not run.scores:
                what = (
                    "no feedback that is a number, a pass or a fail" if run.answers else "no traces"
                )
                raise InputError(f"The run {run.member.run} has {what}.")
        if options.metric is not None:
            for run in runs:
                if options.metric not in run.scores:
                    raise InputError(
                        f"The run {run.member.run} has no number, pass or fail of "
                        f"{options.metric!r}. " + suggest(str(options.metric), run.scores)
                    )
            return str(options.metric)
        if not self._scorers:
            raise InputError("These runs have no scorer in common.")
        return min(
            self._scorers,
            key=lambda name: (
                name in but or self._is_only_by_people(name, options),
                not _MAIN_SCORER.fullmatch(name),
                not all(is_zero_one(np.nan_to_num(run.scores[name])) for run in runs),
                not is_higher_better(name, False),
            ),
        )

    def _is_only_by_people(self, name: str, options: CompareOptions) -> bool:
        answers = self._runs[0].answers
        return name == options.checked and not all(name in own.by_machine for own in answers)

    @property
    def _scorers(self) -> list[str]:
        return [n for n in self._runs[0].scores if all(n in run.scores for run in self._runs)]

    def for_gate(self, options: CompareOptions, guards: Sequence[str]) -> CompareOptions:
        scorer, others = (
            self.ranking_scorer(options, guards),
            set(self._scorers) - {*guards, options.checked},
        )
        if options.metric is None and len(others) > 1 and not _MAIN_SCORER.fullmatch(scorer):
            raise InputError(
                f"Name the scorer that decides, with --metric: {examples(sorted(others))}."
            )
        return dataclasses.replace(options, metric=scorer)

    def require_pairable(self, options: CompareOptions) -> None:
        self._items(self.ranking_scorer(options), options)
        sizes = [len(set(run.ids[_pairing(self._runs)[0]])) for run in self._runs]
        if (shared := _pairing(self._runs)[1]) < max(sizes) / 2:
            raise InputError(f"They share only {shared:,} of {max(sizes):,} questions.")

    def compare(self, options: CompareOptions, alone: bool = False) -> Comparison:
        if options.data is not None or options.id is not None:
            raise InputError("Of GenAI runs, --by names a tag or an input, with no --data or --id.")
        scorer = self.ranking_scorer(options)
        if options.metric is None and len({*self._scorers} - {options.checked}) > 1:
            note(f"Ranking by {scorer!r}, of {examples(self._scorers)}. See --metric.")
        items, notices = self._items(scorer, options)
        records = self._with_runs(items.records(options))
        if not alone:
            items.require_rule_if_it_matters(options)
        comparison = compared(records, options, self.against, "").warned(*notices)
        others = () if alone else (n for n in self._scorers if n not in (scorer, options.checked))
        return self._with_others(comparison, others, dataclasses.replace(options, checked=None))

    def _with_others(self, main: Comparison, scorers: Any, options: CompareOptions) -> Comparison:
        beside, notices = [], []
        for scorer in scorers:
            try:
                items, _ = self._items(scorer, dataclasses.replace(options, by=()))
                higher = is_higher_better(scorer, items.is_pass_fail)
                own = dataclasses.replace(
                    options, higher_is_better=higher is not False, lower_is_better=higher is False
                )
                own = dataclasses.replace(own, rope=None, test=None)
                found = compared(items.records(own), own, self.against, "")
            except InputError as refusal:
                notices.append(Caution.LEFT_OUT(f"The scorer {scorer!r} is not shown. {refusal}"))
                continue
            notices += [each for each in found.notices if each.code == Caution.SCORER_FAILED.code]
            # Without a direction there is no better and no worse.
            beside.append(found if higher is not None else dataclasses.replace(found, pairs=()))
        return dataclasses.replace(main, beside=tuple(beside), notices=(*main.notices, *notices))

    def _items(self, scorer: str, options: CompareOptions) -> tuple[ItemScores, list[Notice]]:
        runs, (way, shared) = self._runs, _pairing(self._runs)
        if shared < 2:
            raise InputError(
                f"The runs {examples(run.member.run.name for run in runs)} share "
                f"{counted(shared, 'question')}, so they cannot be paired. Evaluate them on the "
                "same `inputs`, with what differs between them in `predict_fn`."
            )
        notices = list(self._differences(scorer, way, options))
        lines = pd.concat(run.lines(way, scorer, options.checked) for run in runs).reset_index(
            drop=True
        )
        group = options.group or (_SESSION if self._has_sessions else None)
        about = {name: self._column(name) for name in filter(None, [group, *options.by])}
        if group and options.group is None:  # each run has sessions of its own
            about[group] = (
                about[group].groupby(lines["item"]).transform("first").fillna(lines["item"])
            )
        # A row that a scorer passes over in only some runs is one that it failed on.
        asked = np.concatenate([run.was_asked(scorer) for run in runs])
        asked = lines["item"].isin(lines["item"][asked]).to_numpy()
        lines = pd.concat([lines[asked], *self._lost(lines, way)]).reset_index(drop=True)
        return ItemScores(
            self.title,
            scorer,
            lines,
            {n: own[asked].reset_index(drop=True).reindex(lines.index) for n, own in about.items()},
            {"group": group} if group else {},
            options.by,
            people=lines["people"].to_numpy(float),
            has_seeds=True,
            has_failures=True,
        ), notices

    def _lost(self, lines: pd.DataFrame, way: str) -> Iterator[pd.DataFrame]:
        """A line with no score for each item that a run was given, but has no trace of."""
        for run in self._runs:
            if 0 < len(lacking := sorted(set(lines["item"]) - set(run.ids[way]))) <= run.lost:
                place = {"system": run.member.name, "repeat": run.member.seed or ""}
                yield pd.DataFrame({"item": lacking, "score": math.nan, **place})

    @property
    def _has_sessions(self) -> bool:
        """Whether the rows are turns of conversations, which are not independent."""
        sessions = [own.session for own in self._runs[0].answers if own.session]
        return 1 < len(set(sessions)) < len(sessions)

    def _column(self, name: Any) -> pd.Series:
        if not isinstance(name, str):
            raise InputError("Of GenAI runs, --group names a tag or an input.")
        cells = pd.Series([cell for run in self._runs for cell in run.column(name)], dtype=object)
        if cells.isna().all():
            first = self._runs[0].answers[0]
            known = [*first.tags, *(first.inputs if isinstance(first.inputs, dict) else ())]
            known = [own for own in known if not own.startswith("mlflow.")]
            raise InputError(f"No trace has a tag or an input {name!r}. {suggest(name, known)}")
        return cells

    def _differences(self, scorer: str, way: str, options: CompareOptions) -> Iterator[Notice]:
        """What keeps the runs' scores from meaning the same. It is refused unless vouched for."""
        first, *others = self._runs
        for run in others:
            both = f"{first.member.run} and {run.member.run}"
            ours, theirs = first.judges(scorer), run.judges(scorer)
            if ours and theirs and ours != theirs:
                message = (
                    f"{both} had different judges for {scorer!r}: its code or settings changed."
                )
                if not options.same_judge:
                    raise InputError(
                        f"{message} Score both with one judge or, if they mean the same, give "
                        "--same-judge."
                    )
                yield Caution.OTHER_JUDGE(message)
            known = dict(zip(first.ids[way], first.answers, strict=True))
            pairs = [
                (known[key], own)
                for key, own in zip(run.ids[way], run.answers, strict=True)
                if key in known
            ]
            if count := sum(a.question != b.question for a, b in pairs):
                yield Caution.OTHER_JUDGE(
                    f"{both} are paired by their request ids, and {count:,} rows have other inputs."
                )
            if count := len(_changed_expectations(first, run, way)):
                message = f"{both} expect different answers to {counted(count, 'question')}."
                if not options.same_rows:
                    raise InputError(
                        f"{message} Evaluate both on the same data or, if that does not matter "
                        f"for {scorer!r}, give --same-rows."
                    )
                yield Caution.OTHER_JUDGE(message)

    def _with_runs(self, records: list[Record]) -> list[Record]:
        way, ids = _pairing(self._runs)[0], np.asarray(records[0].splits.rows.ids)
        newest = {run.member.name: run for run in reversed(self._runs)}

        def placed(record: Record) -> Record:
            run = newest[record.name]
            by_id = dict(zip(run.ids[way], run.answers, strict=True))
            answers = [by_id.get(key) for key in ids]
            traces = Traces(
                np.array([own.trace_id if own else "" for own in answers], object),
                np.array([own.question if own else "" for own in answers], object),
                trace_page(self.tracker, run.member.run),
            )
            return dataclasses.replace(record, origin=run.member.origin, traces=traces)

        return list(map(placed, records))


def _changed_expectations(one: _Run, other: _Run, way: str) -> set[str]:
    def of(run: _Run) -> dict[tuple[str, str], set[str]]:
        found: dict[tuple[str, str], set[str]] = {}
        for item, answer in zip(run.ids[way], run.answers, strict=True):
            for name, value in answer.expected.items():
                found.setdefault((item, name), set()).add(value)
        return found

    ours, theirs = of(one), of(other)
    return {key[0] for key in ours.keys() & theirs.keys() if ours[key] != theirs[key]}
