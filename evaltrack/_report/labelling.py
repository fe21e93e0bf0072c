"""Which labels to check, and whether to label more, in words."""

from collections.abc import Mapping

from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.doubts import FLATTERS, Doubts, overview
from evaltrack._comparison.more_data import more_data
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.numbers import percent
from evaltrack._report.tables import Table
from evaltrack._report.text import visible
from evaltrack._words import counted, listed

# Below these, the summary is silent.
_LEAST_DOUBTFUL, _LEAST_SHARE = 10, 0.02
_MOST_FORECASTS = 10
_FEW_RANDOM = 300  # rows; a fifth of them give a score to about ±12 points
_TRAIN_ONLY = {
    "chosen": "chosen by a model",
    "marked": "marked by --train-only",
    "screened": "that a review has sifted, or that cannot be traced",
}


def history_text(history: Mapping[str, int]) -> str:
    """How many rows are of each kind; nothing where nothing is known of them."""
    random, revised = history["given"] + history["sampled"], history["revised"]
    reasons = [f"{history[key]:,} {why}" for key, why in _TRAIN_ONLY.items() if history[key]]
    sentences = []
    if reasons or history["sampled"]:
        drawn = f" ({history['sampled']:,} from --sample)" * bool(history["sampled"])
        only_train = f" These only train: {listed(reasons)}." if reasons else ""
        sentences.append(f"Taken as drawn at random: {counted(random, 'row')}{drawn}.{only_train}")
    if revised:
        sentences.append(
            f"Changed after a review: {counted(revised, 'label')}. Only the final fit "
            "learns those; the folds and all scores go by the labels from before."
        )
    if reasons and random < _FEW_RANDOM:
        sentences.append("For firmer figures, draw more rows with `predict --sample`.")
    return " ".join(sentences)


def summary_lines(board: Leaderboard) -> list[str]:
    """Only what is worth acting on."""
    lines = [_more_rows(board)]
    if found := _many_doubts(board):
        lines.append(_disputed(found))
    return [line for line in lines if line]


def summary_commands(board: Leaderboard) -> list[tuple[str, str]]:
    command = review_command(board) if _many_doubts(board) else None
    return [("Review", command)] if command else []


def review_command(board: Leaderboard) -> str | None:
    folded = (m for m in board.chosen_first if m.run_id and m.assessment and m.assessment.cv)
    if (model := next(folded, None)) is None:
        return None
    flags = board.comparison.provenance.store_flags
    return f"evaltrack review {str(model.run_id)[:8]} --output review.xlsx{flags}"


def labels_to_check(board: Leaderboard) -> list[str]:
    """The report's paragraphs; none without cross-validated rows."""
    if (found := overview(board.comparison)) is None:
        return []
    if not found.has_classes:
        text = "A value that all the models miss by far may be a slip in the data."
    elif found.doubtful:
        text = f"{_disputed(found)} Such a label may be wrong, or right for an unusual row."
    else:
        text = "The models clearly dispute no label. The list still has the least likely first."
    if found.is_sample:
        text += f" This part rests on a random {len(found.doubt):,} of the rows."
    return [text, FLATTERS.message]


def _many_doubts(board: Leaderboard) -> Doubts | None:
    found = overview(board.comparison)
    if found and (found.doubtful or 0) >= max(_LEAST_DOUBTFUL, _LEAST_SHARE * found.rows):
        return found
    return None


def _disputed(found: Doubts) -> str:
    count = found.doubtful or 0
    about = f"about {float(f'{count:.2g}'):,.0f}" if found.is_sample else f"{count:,}"
    share = percent(count / found.rows)
    return f"The models clearly dispute {about} of {found.rows:,} labels ({share})."


def _more_rows(board: Leaderboard) -> str | None:
    """Where even the worse end of the range is a gain."""
    model, metric = board.chosen, board.metric
    if model is None or not (steps := more_data(model.assessment).steps):
        return None
    now, step = board.estimate(model), steps[-1]
    if now is None or min(metric.sign * (end - now.value) for end in (step.low, step.high)) <= 0:
        return None
    return (
        f"More labels should help: {visible(metric.title)} about {board.digits(step.value)} "
        f"({board.digits.interval(step.low, step.high)}) with {step.times} times the rows."
    )


def forecast_table(board: Leaderboard) -> Table:
    header, lines = ["model", "now"], []
    for model in _forecast_models(board):
        if steps := more_data(model.assessment).steps:
            header[2:] = [f"{step.rows:,} training rows ({step.times}×)" for step in steps]
            now = board.estimate(model) or board.estimate(model, "held_out")
            ahead = (board.digits.with_interval(s.value, s.low, s.high) for s in steps)
            lines.append([board.name(model), board.digits(now.value if now else None), *ahead])
    return Table(header, lines)


def forecast_notes(board: Leaderboard) -> list[str]:
    """Why a model with a curve has no forecast, and what the others' assume."""
    by_reason: dict[str | None, list[str]] = {}
    for model in _forecast_models(board):
        by_reason.setdefault(more_data(model.assessment).reason, []).append(board.name(model))
    notes = []
    if by_reason.pop(None, None):
        notes.append(
            "The forecast extends each curve, for more rows of the same kind, labelled as well as "
            "these. Its range is a guide, and no confidence interval."
        )
        if board.comparison.splits and board.comparison.splits.rows.groups is not None:
            notes.append("The curves add rows of the same groups, so new groups may help more.")
    return notes + [
        f"There is no forecast for {listed(names)}: {reason}."
        for reason, names in by_reason.items()
    ]


def _forecast_models(board: Leaderboard) -> list[Entry]:
    curved = [
        m for m in board.chosen_first if m.assessment and m.assessment.record.curve is not None
    ]
    return curved[:_MOST_FORECASTS]
