"""Which of several models' logged predictions are about the same rows, folds and seeds.

RUN is a model's name, a run's id or its parent's, or `tag:KEY=VALUE`. With no RUN, in an experiment
that has no study, `compare` takes the newest model and all that pair with it. A run counts once it
has finished, or while it is your own active one.

The calls of `log_predictions` may be in one run or in many.

- With `ids`, models are compared on the rows that all have (`missing-items`). Rows whose `y_true`
  or fold differs are refused. In the report, find a row by its `id`, not its number.
- Without `ids`, only `y_true` can be checked. Other rows with the same labels go unnoticed, and so
  may folds that overlap.
- Repeats that have splits of their own need `ids`, and count as repeated cross-validation. Each
  fold is taken to have trained on all the other rows.
- Whole numbers are classes if there are at most 20, or five rows for each; with more, it asks.
  `--task` or a metric such as `mae` settles it. Fractions between 0 and 1 for a `y_true` of 0 and 1
  are probabilities.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaltrack._data.labels import ordered_labels
from evaltrack._errors import InputError, examples
from evaltrack._external.omissions import are_hard
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted, listed

# What one row's prediction is known by. `round` is the repeat, if repeats had splits of their own.
PLACE = ["round", "fold", "row"]
_USUAL_FOLDS = 10
_NEARLY_ALL = 0.9
_IDS = "Give `ids` to `log_predictions`"


@dataclass(frozen=True, eq=False)
class Aligned:
    """Lines in one order, for each model and each of its seeds."""

    places: pd.DataFrame  # `fold` is empty for a held-out row
    lines: dict[str, dict[str, pd.DataFrame]]
    missing: dict[str, int]  # predictions that another model has
    notices: list[Notice]
    choosy: list[str]  # the models that lack rows on which the others do worse


def aligned(models: Mapping[str, pd.DataFrame]) -> Aligned:
    """Each model's lines have `seed`, `fold` (both empty for none), `actual`, and perhaps `id`."""
    has_ids = all("id" in own and own["id"].notna().all() for own in models.values())
    fits = {name: _by_seed(name, own, has_ids) for name, own in models.items()}
    every = [(name, own) for name, seeds in fits.items() for own in seeds.values()]
    if not has_ids:
        _require_same_order(every)
    shared = every[0][1].index
    for _, own in every[1:]:
        shared = shared[shared.isin(own.index)]
    _require_same_folds(every, shared)
    if shared.get_level_values("row").nunique() < 2:
        raise InputError(
            f"The predictions of {examples(fits)} are for different rows, so they cannot be paired."
        )
    if has_ids:  # the order of the lines must change nothing
        shared = shared.sort_values()
    lines = {n: {seed: own.loc[shared] for seed, own in seeds.items()} for n, seeds in fits.items()}
    _require_same_truth(lines)
    anyone = len(pd.concat([own[PLACE] for _, own in every], ignore_index=True).drop_duplicates())
    missing = {name: anyone - min(map(len, seeds.values())) for name, seeds in fits.items()}
    notices = list(_left_out(missing, len(shared), anyone))
    if not has_ids:
        notices += _unless_new_rows(*every[0])
        _refuse_hidden_repeats(*every[0])
    choosy = [name for name in fits if missing[name] and _lacks_hard_rows(name, every)]
    return Aligned(shared.to_frame(index=False), lines, missing, notices, choosy)


def _by_seed(name: str, lines: pd.DataFrame, has_ids: bool) -> dict[str, pd.DataFrame]:
    if lines["fold"].nunique() == 1:  # one fold is a test set
        lines = lines.assign(fold="")
    position = lines.groupby(["seed", "fold"]).cumcount().astype(str)
    lines = lines.assign(round="", row=lines["id"] if has_ids else lines["fold"] + ":" + position)
    if lines.duplicated(["seed", "fold", "row"]).any():
        raise InputError(f"Several calls have logged the same rows and fold for {name!r}.")
    on_folds = lines["fold"] != ""
    if has_ids and _is_split_anew(lines[on_folds] if on_folds.any() else lines):
        if on_folds.any() and not on_folds.all():
            raise InputError(
                f"The repeats of {name!r} have folds of their own, and also rows without a fold. "
                "Log those under another name."
            )
        lines = lines.assign(round=lines["seed"], seed="", fold=lines["fold"].replace("", "0"))
    elif not on_folds.all() and lines["row"][~on_folds].isin(lines["row"][on_folds]).any():
        raise InputError(f"{name!r} has logged the same rows both with a `fold` and without one.")
    return {str(seed): own.set_index(PLACE, drop=False) for seed, own in lines.groupby("seed")}


def _is_split_anew(lines: pd.DataFrame) -> bool:
    """Whether the repeats tested different rows or folds. Each may simply be incomplete."""
    every = len(lines.drop_duplicates(["fold", "row"]))
    return bool(_NEARLY_ALL * every > lines["seed"].value_counts().max())


def _require_same_order(every: Sequence[tuple[str, pd.DataFrame]]) -> None:
    known: dict[str, tuple[str, list[object]]] = {}
    for name, lines in every:
        for fold, own in lines["actual"].groupby(level="fold"):
            first, truth = known.setdefault(str(fold), (name, own.tolist()))
            if truth != own.tolist():
                who = f"The repeats of {name!r}" if first == name else f"{first!r} and {name!r}"
                raise InputError(
                    f"{who} have different `y_true`: other rows, or the same in another order. "
                    f"{_IDS}, so that the rows can be matched."
                )


def _require_same_folds(every: Sequence[tuple[str, pd.DataFrame]], shared: pd.Index) -> None:
    """A row or a fold may be missing, but no row may lie in another fold."""
    first, ours = every[0]
    for name, theirs in every[1:]:
        in_both = [
            own[
                own["row"].isin(other["row"])
                & own.index.droplevel("row").isin(other.index.droplevel("row"))
            ].index
            for own, other in ((ours, theirs), (theirs, ours))
        ]
        has_rows = ours["row"].isin(theirs["row"]).any()
        if len(in_both[0].symmetric_difference(in_both[1])) or (has_rows and not len(in_both[0])):
            raise InputError(
                f"{first!r} and {name!r} tested the same rows in different folds or repeats, so "
                "they cannot be paired. Give every model the same splits."
            )


def _require_same_truth(lines: Mapping[str, Mapping[str, pd.DataFrame]]) -> None:
    first, truth = next((n, own["actual"]) for n, seeds in lines.items() for own in seeds.values())
    truth = truth.groupby(level="row").transform("first")
    for name, seeds in lines.items():
        for own in seeds.values():
            differs = (own["actual"] != truth).to_numpy()
            if truth.dtype == own["actual"].dtype == float and (truth % 1).any():
                differs = ~np.isclose(own["actual"], truth, rtol=1e-6, atol=0)  # as float32
            if differs.any():
                rows = own["row"][differs].unique()
                who = f"The calls for {name!r}" if first == name else f"{first!r} and {name!r}"
                raise InputError(
                    f"{who} have different `y_true` for {counted(len(rows), 'id')} "
                    f"({examples(rows, 3)}), so the labels or the rows are not the same."
                )


def _lacks_hard_rows(name: str, every: Sequence[tuple[str, pd.DataFrame]]) -> bool:
    others = [own for of, own in every if of != name]
    if not others:
        return False
    theirs = pd.concat(others)
    actual, predicted = theirs["actual"], theirs["predicted"]
    losses = (actual - predicted).abs() if actual.dtype == float else actual != predicted
    lacking = np.mean([~theirs.index.isin(own.index) for of, own in every if of == name], axis=0)
    by_row = pd.DataFrame({"lacking": lacking, "loss": losses}).groupby(level="row").mean()
    return are_hard(by_row["lacking"].to_numpy(), by_row["loss"].to_numpy())


def _left_out(missing: Mapping[str, int], shared: int, anyone: int) -> Iterator[Notice]:
    if anyone > shared:
        whose = listed([f"{count:,} of {name!r}" for name, count in missing.items() if count], 4)
        yield Caution.MISSING_ITEMS(
            f"The models are compared on the {shared:,} predictions that all have, and "
            f"{anyone - shared:,} are left out. Missing: {whose}."
        )


def _unless_new_rows(name: str, lines: pd.DataFrame) -> Iterator[Notice]:
    """Each fold's model may have been scored on one test set, whose rows would count many times."""
    by_fold = lines["actual"][lines["fold"] != ""].groupby(level="fold")
    truths = [tuple(own) for _, own in by_fold]
    if len(truths) < 2 or len(set(truths)) > 1 or len(truths[0]) < 2:
        return
    message = (
        f"Every fold of {name!r} has the same `y_true`. If those are the same rows, log them with "
        f"`repeat` in place of `fold`. If not: {_IDS}."
    )
    # Stratified folds of sorted data look like that too.
    if (pd.Series(truths[0]) != pd.Series(truths[0]).shift()).sum() > len(set(truths[0])):
        raise InputError(message)
    yield Caution.UNVERIFIED_FOLDS(message)


def _refuse_hidden_repeats(name: str, lines: pd.DataFrame) -> None:
    """Repeated folds with a running number. Each repeat then has exactly the same labels."""
    by_fold = dict(iter(lines["actual"].groupby(level="fold")))
    folds = [Counter(by_fold[key]) for key in ordered_labels(by_fold.keys() - {""})]
    are_many, is_rich = len(folds) > _USUAL_FOLDS, lines["actual"].nunique() > _USUAL_FOLDS
    if len(folds) == len(lines) or (not are_many and all(own == folds[0] for own in folds)):
        return  # as single rows, or stratified folds, are anyway
    # Two halves of a few classes may be alike by chance.
    for repeats in range(2 if are_many or is_rich else 3, len(folds) // 2 + 1):
        size = len(folds) // repeats
        blocks = [sum(folds[n * size : (n + 1) * size], Counter()) for n in range(repeats)]
        if size * repeats == len(folds) and all(own == blocks[0] for own in blocks):
            raise InputError(
                f"The {len(folds)} folds of {name!r} look like repeats of the same rows, which "
                f"would count as new ones. {_IDS}."
            )
