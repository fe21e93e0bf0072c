"""The data, and how it was split."""

import string
from collections.abc import Iterator

from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._data.names import OBJECTS
from evaltrack._display.leaderboard import BASELINES
from evaltrack._options.values import DURATIONS
from evaltrack._record.record import Record
from evaltrack._splits.designs import Logged
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, only
from evaltrack._words import counted, listed

ALL = 50  # names past this many are counted
_ORIGINS = {
    "given": "were taken to be a random sample",
    "sampled": "were drawn at random from those that were then uncoded",
    "chosen": "were chosen by an earlier model, by how sure it was of them",
    "marked": "were marked as not drawn at random",
    "screened": "had been sifted in sight of the models' answers, or could not be traced",
}


def sentences(comparison: Comparison) -> Iterator[str]:
    yield _entries(comparison)
    splits, records = comparison.splits, comparison.records
    if splits is not None and splits.rows.are_items:
        yield from _items(splits, records)
    elif splits is not None and records:
        yield from _rows(comparison)
        yield from history(splits)
        yield from features(
            [each for each in records if each.train is not None and not each.baseline]
        )
        yield from design(splits, records)


def _entries(comparison: Comparison) -> str:
    groups = [
        f"{counted(len(group), noun)} ({listed([*map(_described, group)], ALL)})"
        for group, noun in ((comparison.models, "model"), (comparison.baselines, "baseline"))
        if group
    ]
    subject, splits = " and ".join(groups) or "no model", comparison.splits
    if comparison.datasets is not None:
        return f"We compared {subject} on {comparison.title}, by {comparison.metric.title}."
    if splits is None:
        over = "seeds" if comparison.has_only_seeds else "paired splits"
        return f"We compared {subject} by mean {comparison.metric.title} over {over}."
    if splits.rows.are_items:
        items = f"{len(splits.rows):,} items of {comparison.title}"
        return f"We compared {subject} on {items}, by their mean {comparison.metric.title}."
    task = f"{len(splits.rows.labels):,} classes" if splits.rows.has_classes else "a number"
    return (
        f"We evaluated {subject} on {comparison.title} ({len(splits.rows):,} rows), predicting "
        f"{splits.rows.target} ({task})."
    )


def _described(entry: Entry) -> str:
    return BASELINES[entry.name].doing if entry.baseline and entry.name in BASELINES else entry.name


def _items(splits: Splits, records: list[Record]) -> Iterator[str]:
    rows, roles = splits.rows, records[0].data.roles
    if any(own.tally and own.tally.answers > len(rows) for own in records):
        yield "Several scores of one item were averaged, and counted as one item (Miller, 2024)."
    if rows.groups is not None:
        yield f"The items fell into {rows.groups.max() + 1:,} groups ({roles['group']})."
    if rows.weights is not None:
        yield f"Items were weighted by {roles['weight']}."
    kinds = (Caution.MISSING_ITEMS, Caution.SCORER_FAILED)
    yield from (notice.message for notice in only(records[0].notices, *kinds))


def _rows(comparison: Comparison) -> Iterator[str]:
    newest = max(comparison.records, key=lambda each: each.started)
    for notice in only(newest.notices, Caution.MISSING_TARGET):
        count = notice.message.partition(" ")[0]
        yield f"{count} more row{'s' * (count != '1')} had no target, and took no part."
    if newest.options.get("merge_labels"):
        yield "Labels that differed only in letter case or trailing punctuation were merged."
    yield from (notice.message for notice in only(comparison.notices, Caution.SHARED_ROWS))


def features(records: list[Record]) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for record in records:
        users.setdefault(_columns(record), []).append(record.name)
    for columns, names in users.items():
        whose = "" if len(users) == 1 else f" of {listed(names, ALL)}"
        yield f"The features{whose} were {columns}."


def _columns(record: Record) -> str:
    kinds = record.data.kinds
    if not kinds or OBJECTS in kinds:
        return "given as Python objects" if kinds else "given as a sparse matrix"
    by_kind: dict[str, list[str]] = {}
    for name, kind in kinds.items():
        by_kind.setdefault(kind, []).append(name)
    return listed(
        [
            f"{counted(len(names), f'{kind} column')} ({listed(names, ALL)})"
            for kind, names in by_kind.items()
        ],
        ALL,
    )


def _span(gap: str) -> str:
    amount = gap.rstrip(string.ascii_lowercase)
    unit = DURATIONS.get(gap[len(amount) :], "")
    return f"{amount} {unit.removesuffix('s') if amount == '1' else unit}".strip()


def design(splits: Splits, records: list[Record]) -> Iterator[str]:
    held_out, roles = len(splits.held_out), records[0].data.roles
    is_logged = isinstance(splits.design, Logged)
    if not len(splits.training):
        yield "All rows were scored, and no model was fitted to them here."
    elif splits.test_file:
        yield f"A separate sample of {held_out:,} rows served as the held-out set."
    elif held_out and is_logged:
        yield f"{held_out:,} rows were logged as a test set, apart from the folds."
    elif held_out:
        how = "at random" if splits.rows.groups is None else "in whole groups, at random"
        plain_classes = splits.rows.has_classes and splits.rows.groups is None
        if plain_classes and (splits.stratified or splits.folds):
            how += ", stratified by class"
        timed = splits.rows.times is not None or any("time" in r.data.roles for r in records)
        rows = f"the latest {held_out:,} rows" if timed else f"{held_out:,} rows {how}"
        among = " from among the random ones" * bool(splits.rows.train_only.any())
        yield f"We first held out {rows}{',' * bool(among)}{among}."
        if splits.carried:
            yield "Rows of an earlier version of the data kept the side that they had there."
    if splits.folds:
        method = splits.design.method(splits)
        method += f", repeated {splits.repeats} times" if splits.repeats > 1 else ""
        kind = "random " * bool(splits.rows.train_only.any())
        rows = f"the {'other ' if held_out else ''}{len(splits.testable):,} {kind}rows"
        yield f"On {rows} we used {method}, with the same splits for every model."
    if splits.rows.ready is not None:
        gap = next((r.options["gap"] for r in records if "gap" in r.options), None)
        yield (
            f"A gap{f' of {_span(str(gap))}' if gap else ''} separated each test set from the rows "
            "that trained for it, in the inner folds too"
            + f"; it left out {counted(splits.in_gap, 'row')} before the held-out set"
            * bool(splits.in_gap)
            + "."
        )
    fitted = [each for each in records if each.train is not None]
    if fitted and all("splits_from" in each.options for each in fitted):
        yield "The splits were carried over from an earlier study."
    if splits.rows.groups is not None and len(splits.training) and not is_logged:
        within = "the training data's splits" if splits.test_file else "a split"
        group = f" ({roles['group']})" if "group" in roles else ""
        yield f"Rows of one group{group} were never on both sides of {within}."
    if splits.rows.weights is not None:
        fits = ", and in the fits of those estimators that take weights"
        yield f"Rows were weighted by {roles['weight']} in all scores{fits * bool(fitted)}."
    if seeds := sorted({each.options.get("seed", 0) for each in fitted}):
        yield f"The random seed was {' or '.join(map(str, seeds))}."


def history(splits: Splits) -> Iterator[str]:
    rows, counts = splits.rows, splits.rows.history
    if counts["given"] < len(rows):
        parts = [f"{counts[key]:,} {how}" for key, how in _ORIGINS.items() if counts[key]]
        yield f"Of these rows, {listed(parts, 5)}."
    if count := int(rows.train_only.sum()):
        yield (
            f"The {counted(count, 'row')} that {'was' if count == 1 else 'were'} not drawn at "
            "random only trained the models, and took no part in any score."
        )
    if splits.in_gap and rows.ready is None:
        yield f"Of those, {splits.in_gap:,} were left out, being of a held-out group or period."
    if revised := counts["revised"]:
        yield (
            f"After a review that showed the models' answers, {counted(revised, 'label')} "
            "had been changed. The final models were trained on the new labels. Cross-validation, "
            "and all scores and estimates, used those from before the review."
        )
