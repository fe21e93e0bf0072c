"""The report's further tables: other metrics, classes, mistakes, disagreements and data sets."""

from collections import Counter

import numpy as np

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import DatasetRanks, Disagreement
from evaltrack._data.profile import Shift
from evaltrack._metrics.counts import class_intervals, per_class
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._report import numbers, wording
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.mistakes import OwnCopy, row_table
from evaltrack._report.numbers import number, percent
from evaltrack._report.tables import Table, without_empty_columns
from evaltrack._words import listed

_MOST_ROWS = 10
_MOST_CLASSES = 5


def all_metrics(board: Leaderboard) -> Table | None:
    """Values only, and for the leading models: intervals would need a bootstrap for each."""
    shown = [*board.detailed]
    if board.baseline and board.baseline.assessment:
        shown.append((board.baseline, board.baseline.assessment))
    if not shown:
        return None

    def value(assessment: Assessment, metric: Metric) -> str:
        if board.ranked_on == "cv":
            return number(assessment.cv.value(metric)) if assessment.cv else ""
        return number(metric.value(assessment.held_out)) if assessment.held_out else ""

    lines = [
        [metric.title, "higher" if metric.higher_is_better else "lower"]
        + [value(assessment, metric) for _, assessment in shown]
        for metric in shown[0][1].scoring.metrics.values()
    ]
    header = ["metric", "better", *(board.name(entry) for entry, _ in shown)]
    return without_empty_columns(Table(header, lines))


def classes(assessment: Assessment) -> Table | None:
    """Worst F1 first, on the rows that rank; the held-out rows have columns of their own."""
    splits, ranking = assessment.record.splits, assessment.scored_rows
    if ranking is None:
        return None
    parts = {"": ranking}
    if assessment.cv and assessment.held_out:
        parts["held-out "] = assessment.held_out
    columns = {"class": list(splits.rows.labels)}
    for prefix, scored in parts.items():
        scores, limits = per_class(scored), class_intervals(scored)
        _, once = np.unique(scored.rows.numbers, return_index=True)
        sizes = np.bincount(scored.actual[once], minlength=len(splits.rows.labels))
        columns[f"{prefix}rows"] = [f"{size:,}" for size in sizes]
        for name, title in (("precision", "precision"), ("recall", "recall"), ("f1", "F1")):
            columns[prefix + title] = [
                numbers.Digits(3).with_interval(value, *ends).replace(" to ", "\N{EN DASH}")
                for value, ends in zip(scores[name], limits[name], strict=True)
            ]
    order = np.argsort(per_class(ranking)["f1"], kind="stable")
    return Table(list(columns), [[cells[code] for cells in columns.values()] for code in order])


def confusions(scored: Scored) -> Table:
    lines = [
        [actual, predicted, numbers.count(count), percent(share)]
        for actual, predicted, count, share in commonest_confusions(scored, 8)
    ]
    counted = "count" if scored.rows.weights is None else "weight"
    return Table(["actual", "taken for", counted, "of the class"], lines)


def drift(board: Leaderboard) -> Table:
    """Models of one study have the same shifts, which share a line."""
    models: dict[Shift, list[str]] = {}
    for name, shift in board.comparison.drift:
        models.setdefault(shift, []).append(name)
    lines = [[each.column, each.message, listed(names)] for each, names in models.items()]
    return Table(["column", "shift", "for"], lines)


def costs(board: Leaderboard) -> Table | None:
    scoring, splits = board.scoring, board.comparison.splits
    if scoring is None or scoring.costs is None or splits is None:
        return None
    labels = splits.rows.labels
    lines = [
        [label, *(f"{cost:,.10g}" for cost in line)]
        for label, line in zip(labels, scoring.costs, strict=True)
    ]
    return Table(["actual", *(f"taken for {label}" for label in labels)], lines)


def out_of_bag(board: Leaderboard) -> Table:
    lines = [
        [
            board.name(entry),
            found.metric.title,
            *map(number, (found.value, found.apparent, found.left_out)),
            f"{found.resamples:,}",
        ]
        for entry in board.comparison.entries
        if entry.assessment and (found := entry.assessment.out_of_bag)
    ]
    header = ["model", "metric", ".632+", "on fitted rows", "on left-out rows", "resamples"]
    return Table(header, lines)


def disputed_rows(found: Disagreement, own: OwnCopy | None) -> Table:
    rows = found.rows.head(_MOST_ROWS).rename(columns={"predicted_a": "A", "predicted_b": "B"})
    return row_table(rows, own)


def disputed_classes(found: Disagreement) -> Table | None:
    """The classes where each of the two leads by most."""
    if found.classes is None:
        return None
    lead = found.classes["only_a_right"] - found.classes["only_b_right"]
    ends = found.classes[lead > 0].head(_MOST_CLASSES), found.classes[lead < 0].tail(_MOST_CLASSES)
    lines = [
        [label, f"{rows:,}", f"{only_a:,}", f"{only_b:,}"]
        for end in ends
        for label, rows, only_a, only_b in end.itertuples(index=False)
    ]
    return Table(["class", "rows", "only A is right", "only B is right"], lines)


def dataset_scores(board: Leaderboard, ranks: DatasetRanks) -> Table:
    names = [board.name(board.comparison.entry(name)) for name in ranks.scores.columns]
    lines = [[str(name), *map(board.digits, line)] for name, line in ranks.scores.iterrows()]
    return Table(["data set", *names], lines)


def dataset_verdicts(ranks: DatasetRanks) -> Table:
    """For each pair, on how many data sets its own test gave each verdict."""
    place = {name: number for number, name in enumerate(ranks.mean_ranks)}
    tallies: dict[tuple[str, str], Counter[str]] = {}
    for pairs in ranks.pairs_by_dataset.values():
        for pair in pairs:
            if pair.a in place and pair.b in place:
                a, b = sorted((pair.a, pair.b), key=place.__getitem__)
                key = {a: "a", b: "b", None: pair.verdict}[pair.winner]
                tallies.setdefault((a, b), Counter())[key] += 1
    lines = [
        [a, b, *(str(tally[key]) for key in ("a", "b", "equivalent", "undecided"))]
        for (a, b), tally in sorted(tallies.items(), key=lambda item: [place[n] for n in item[0]])
    ]
    return Table(["A", "B", "A better", "B better", "equivalent", "undecided"], lines)


def commonest_confusions(scored: Scored, most: int) -> list[tuple[str, str, float, float]]:
    """The actual and the predicted label, the count, and its share of the actual class."""
    counts, labels = wording.answer_counts(scored)
    rows = counts.sum(axis=1)
    np.fill_diagonal(counts, 0)
    cells = np.argwhere(counts)
    cells = cells[np.argsort(-counts[counts > 0], kind="stable")[:most]]
    return [(labels[a], labels[p], counts[a, p], counts[a, p] / rows[a]) for a, p in cells]
