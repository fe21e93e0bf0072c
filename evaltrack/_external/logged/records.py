"""The records of models whose predictions were logged by `log_predictions`."""

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack import _limits
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.lacking import with_lacking_rows
from evaltrack._comparison.seeds import joined_seeds
from evaltrack._data.cells import Cells, spell, to_column
from evaltrack._data.columns import ColumnReader
from evaltrack._data.labels import ordered_labels, plain_labels
from evaltrack._data.names import find_column
from evaltrack._data.rows import Rows, Segments
from evaltrack._data.segments import cut_column
from evaltrack._data.sources import read_source
from evaltrack._digest import digest
from evaltrack._display.numbers import percent
from evaltrack._errors import InputError, examples
from evaltrack._external.logged.alignment import Aligned, aligned
from evaltrack._external.members import Evaluations, Member
from evaltrack._external.untrained import compared
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import choose_scoring, find_metric
from evaltrack._models.baselines import baseline_configs
from evaltrack._options.groups import CompareOptions
from evaltrack._options.recorded import recorded_options
from evaltrack._record.logged import BY
from evaltrack._record.parquet import SCORE
from evaltrack._record.record import DataFacts, Record, Tally
from evaltrack._splits.designs import Given, Logged, LoggedRows
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits
from evaltrack._stored.of_runs import baseline_record
from evaltrack._tracking.logged import read_logged

_FEW_CLASSES = 20
_ROWS_A_CLASS = 5  # whole numbers that are rarer than this may be amounts


class LoggedPredictions(Evaluations):
    """Each name is a model, whose calls are its folds and its seeds."""

    source = "predictions"

    @cached_property
    def _aligned(self) -> Aligned:
        def lines(member: Member) -> pd.DataFrame:
            logged = self.once(member, read_logged, member.key)
            place = {"seed": member.seed or "", "probabilities": logged.are_probabilities}
            return logged.lines.assign(**place, fold=logged.lines.get("fold", member.fold or ""))

        in_order = sorted(self.members, key=lambda own: (len(own.fold or ""), own.fold or ""))
        parts = [(member.name, lines(member)) for member in in_order]
        if len({own["actual"].dtype == float for _, own in parts}) > 1:  # some calls have words
            for _, own in parts:
                own[["actual", "predicted"]] = own[["actual", "predicted"]].map(spell)
        return aligned(
            {
                name: pd.concat([own for of, own in parts if of == name], ignore_index=True)
                for name in self.names
            }
        )

    def require_pairable(self, options: CompareOptions) -> None:
        shared = self._aligned.places["row"].nunique()
        most = max(len(self.once(own, read_logged, own.key).lines) for own in self.members)
        if shared < most / 2 and len(self._aligned.places) < most / 2:
            raise InputError(f"They share only {shared:,} of {most:,} rows.")

    def compare(self, options: CompareOptions, alone: bool = False) -> Comparison:
        if options.group is not None or options.blank == "wrong":
            raise InputError(
                "--blank wrong and --group are not for logged predictions, which take `groups`."
            )
        if options.checked:
            raise InputError("--checked is for a judge's scores, and not for logged predictions.")
        records = self._records(options)
        like = records[0]
        for name, config in baseline_configs(like.splits.rows, like.scoring, None).items():
            is_wanted = not alone or name == self.against
            records += [baseline_record(like, name, config, like.scoring)] if is_wanted else []
        comparison = compared(records, options, self.against, "").warned(*self._aligned.notices)
        if not alone and not options.blank:  # a gate has a stricter rule
            self._refuse_choosy_winner(comparison)
        return comparison

    def _refuse_choosy_winner(self, comparison: Comparison) -> None:
        """Neither a win nor the first place may rest on rows that the model has left out."""
        for pair in comparison.pairs:
            name, found = pair.winner or comparison.models[0].name, pair.findings.decisive
            if found and name in self._aligned.choosy and name in (pair.a, pair.b):
                ends = (found.low, found.high) if pair.winner else (found.difference,)
                share, least = with_lacking_rows(comparison, name, min(map(abs, ends)))
                if not least > 0:
                    raise InputError(
                        f"{name!r} has no prediction for {percent(share)} of the rows, and the "
                        "other models find those hard. It may lead only because they are left "
                        "out. Log a prediction for each or, if it was not asked them, give "
                        "--blank skip."
                    )

    @cached_property
    def _lines(self) -> list[pd.DataFrame]:
        return [own for seeds in self._aligned.lines.values() for own in seeds.values()]

    def _records(self, options: CompareOptions) -> list[Record]:
        places = self._aligned.places
        row, keys = pd.factorize(places["row"])
        rows = self._rows(np.unique(row, return_index=True)[1], options)
        splits, tested, held_out = _splits(places, row, rows)
        fingerprint = digest("logged", keys.tolist(), rows.labels, rows.y_true, rows.groups)
        roles = {} if rows.groups is None else {"group": "groups"}
        like = Record(
            name="",
            config="",
            splits=splits,
            scoring=choose_scoring(rows, options),
            data=DataFacts(self.title, None, fingerprint, {}, {}, roles),
            options=recorded_options(options),
        )

        def record(name: str, lines: pd.DataFrame) -> Record:
            predicted = _predictions(lines, rows)
            return dataclasses.replace(
                like,
                name=name,
                config=digest("logged", name, predicted.y_pred),
                origin=next(own.origin for own in self.members if own.name == name),
                tally=Tally(len(lines), self._aligned.missing[name]),
                cv=predicted[tested] if len(tested) else None,
                held_out=predicted[held_out] if len(held_out) else None,
            )

        return [
            joined_seeds({seed: record(name, own) for seed, own in seeds.items()})
            for name, seeds in self._aligned.lines.items()
        ]

    def _rows(self, firsts: np.ndarray, options: CompareOptions) -> Rows:
        """`firsts` has each row's first line."""
        actual = self._lines[0]["actual"].iloc[firsts]
        labels = self._labels(options)
        y_true = _codes(actual, labels) if labels else actual.to_numpy(float)
        has_ids = all("id" in own and own["id"].notna().all() for own in self._lines)
        ids = self._lines[0]["id"].iloc[firsts].to_numpy(object) if has_ids else None
        groups = self._column("group", firsts)
        rows = Rows(
            *("y_true", labels, plain_labels(labels), y_true, np.arange(len(firsts))),
            groups=None if groups is None else pd.factorize(groups)[0],
            ids=ids,
        )
        segments = (self._segments(name, firsts, rows, options) for name in options.by)
        return dataclasses.replace(rows, segments=tuple(segments))

    def _labels(self, options: CompareOptions) -> tuple[str, ...]:
        """The classes; none for a regression. The metric that is asked for may tell which."""
        values = pd.concat([own[key] for own in self._lines for key in ("actual", "predicted")])
        distinct = pd.Series(values.unique())
        scored = {
            key.removeprefix(SCORE) for own in self._lines for key in own if key.startswith(SCORE)
        }
        are_numbers = values.dtype == float
        task = options.task or (options.metric and find_metric(options.metric).task)
        if task == "regression" and not are_numbers:
            raise InputError(
                f"These predictions are classes, {examples(distinct, 3)}, not numbers."
            )
        if are_numbers and not scored and task != "regression":
            truths = set(self._lines[0]["actual"])
            are_whole = not (distinct % 1).any()
            if task and not (are_whole or set(distinct) <= truths):
                raise InputError(
                    "These predictions are numbers, so that needs classes as `y_pred`."
                )
            if not task and not _are_classes(truths, distinct, len(self._lines[0])):
                return ()
        elif task == "regression":
            return ()
        if len(labels := scored | set(distinct.map(spell))) > _limits.CLASSES:
            raise InputError(
                f"There are {len(labels):,} classes; the limit is {_limits.CLASSES:,}."
            )
        return tuple(ordered_labels(labels))

    def _column(self, key: str, firsts: np.ndarray) -> pd.Series | None:
        """What any model has logged of the rows; all that have must cut them alike."""
        known = [
            own[key].iloc[firsts] for own in self._lines if key in own and own[key].notna().any()
        ]
        if len({digest(pd.factorize(own)[0]) for own in known}) > 1:
            raise InputError(
                f"The calls of `log_predictions` differ in `{key.replace('group', 'groups')}`."
            )
        if key == "group" and known and known[0].isna().any():
            raise InputError("Only some calls of `log_predictions` gave `groups`.")
        return known[0] if known else None

    def _segments(
        self, name: str, firsts: np.ndarray, rows: Rows, options: CompareOptions
    ) -> Segments:
        if options.data is not None:
            return _segments_in(options.data, name, rows, options)
        cells = self._column(BY + name, firsts)
        if cells is None and (name != "groups" or (cells := self._column("group", firsts)) is None):
            raise InputError(
                f"These runs have not logged {name!r}. Give a table that has it as --data, with "
                f"its --id, or give `log_predictions` the keyword by={{{name!r}: …}}."
            )
        return cut_column(
            name, ColumnReader(Cells("the runs", {name: to_column(cells)}), options).infer(name)
        )


def _are_classes(truths: set[float], values: pd.Series, rows: int) -> bool:
    """`values` are the distinct true and predicted numbers."""
    ask = "Give --task classification or --task regression."
    if (values % 1).any():
        if truths == {0, 1}:
            raise InputError(
                "`y_true` is 0 or 1, and some `y_pred` are neither classes nor probabilities. Log "
                "logits as `probabilities`, or give --task regression."
            )
        return False
    if len(values) > max(_FEW_CLASSES, rows / _ROWS_A_CLASS):
        raise InputError(
            f"Are the {len(values):,} different whole numbers classes, or amounts? {ask}"
        )
    if len(values) > _FEW_CLASSES:
        note(f"Taking the {len(values):,} whole numbers as classes. See --task.")
    return True


def _segments_in(data: Any, name: str, rows: Rows, options: CompareOptions) -> Segments:
    if rows.ids is None or not isinstance(options.id, str):
        raise InputError("--data is matched by id: it needs --id COL, and runs that logged `ids`.")
    reader = ColumnReader(cells := read_source(data, options), options)
    key, name = (find_column(own, cells.columns) for own in (options.id, name))
    ids = pd.Index(reader.read_as(key, "category").values.to_pandas())
    if not ids.is_unique or (places := ids.get_indexer(pd.Index(rows.ids))).min() < 0:
        raise InputError(f"{key!r} in {cells.source} must have each of the runs' ids, and once.")
    column = reader.infer(name)
    return cut_column(name, dataclasses.replace(column, values=column.values.take(places)))


def _codes(column: pd.Series, labels: tuple[str, ...]) -> np.ndarray:
    of_row, distinct = pd.factorize(column)
    return np.asarray(pd.Index(labels).get_indexer(list(map(spell, distinct)))[of_row], np.int32)


def _predictions(lines: pd.DataFrame, rows: Rows) -> Predictions:
    if not rows.has_classes:
        return Predictions(lines["predicted"].to_numpy(float))
    y_pred = _codes(lines["predicted"], rows.labels)
    scores = lines.reindex(columns=[SCORE + label for label in rows.labels]).to_numpy(float)
    if np.isnan(scores).all(axis=1).any() or lines["probabilities"].nunique() > 1:
        return Predictions(y_pred)
    are_probabilities = bool(lines["probabilities"].iloc[0])
    unknown = 0 if are_probabilities else np.nanmin(scores) - 1  # a class that a fit never saw
    return Predictions(y_pred, np.nan_to_num(scores, nan=unknown), are_probabilities)


def _splits(
    places: pd.DataFrame, row: np.ndarray, rows: Rows
) -> tuple[Splits, np.ndarray, np.ndarray]:
    """The splits, and which lines are those of `tested` and of `held_out`."""

    def in_order(lines: np.ndarray) -> np.ndarray:
        return np.asarray(lines[np.argsort(row[lines])])

    on_folds = places[places["fold"] != ""]
    by_fold = {
        key: in_order(own.index.to_numpy()) for key, own in on_folds.groupby(["round", "fold"])
    }
    rounds, names = (ordered_labels(set(on_folds[key])) for key in ("round", "fold"))
    lines = [by_fold[r, f] for r in rounds for f in names if (r, f) in by_fold]
    held_out = in_order(np.flatnonzero(places["fold"] == ""))
    if len(lines) == 1:  # what is left of a model that stopped after one fold
        raise InputError("The models have only one fold in common.")
    is_held_out = np.isin(np.arange(len(rows)), row[held_out])
    each_once = on_folds.groupby("round")["row"].agg(["size", "nunique"]) == (~is_held_out).sum()
    is_regular = len(lines) == len(rounds) * len(names) and each_once.all(axis=None)
    per_repeat = len(names) if is_regular else len(lines)
    folds = tuple(Fold(*divmod(n, per_repeat), row[own]) for n, own in enumerate(lines))
    if any(len(fold.test) == (~is_held_out).sum() for fold in folds):
        raise InputError(
            "The folds test the same rows. Log those with `repeat` in place of `fold`."
        )
    has_single_rows = is_regular and all(len(own) == 1 for own in lines)
    design = (LoggedRows() if has_single_rows else Logged()) if folds else Given()
    tested = np.concatenate([np.empty(0, np.intp), *lines])
    return Splits(design, rows, is_held_out, folds, stratified=False), tested, held_out
