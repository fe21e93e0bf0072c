"""Plain-text names for a study's parts, shared by the terminal, the notes and the page."""

from collections.abc import Mapping

import numpy as np

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._comparison.significance.evidence import Basis
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.numbers import number
from evaltrack._display.text import short_names, shortened, visible
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._record.record import Tuning
from evaltrack._splits.table import Splits
from evaltrack._words import counted, listed

NO_ANSWER = "(no answer)"
_FEW_RANDOM = 300  # rows; a fifth of them give a score to about ±12 points
_FEW_CLASSES = 3
_TRAIN_ONLY = {
    "chosen": "chosen by a model",
    "marked": "marked by --train-only",
    "screened": "that a review has sifted, or that cannot be traced",
}


def measure(metric: Metric) -> str:
    return f"{visible(metric.title)} ({'higher' if metric.higher_is_better else 'lower'} is better)"


def has_training(splits: Splits | None) -> bool:
    """Predictions that were made elsewhere have no training rows, so nothing is held out."""
    return splits is None or len(splits.training) > 0


def _scored(splits: Splits | None) -> str:
    return "mean" if splits and splits.rows.are_items else "scored rows"


def part_title(part: Part, splits: Splits | None) -> str:
    if part != "cv":
        return {
            "held_out": "held-out" if has_training(splits) else _scored(splits),
            "held_out_ensemble": "held-out, fold ensemble",
            "bootstrap": "refit bootstrap",
        }[part]
    return splits.design.score_title if splits else "mean"


def tested_rows(on: Basis, splits: Splits | None) -> str:
    return on.shown(splits)


def refit_rows(assessment: Assessment) -> str:
    return "left-out training rows" if assessment.refits_left_out else "held-out rows"


def scored_rows(assessment: Assessment) -> str:
    """What `assessment.scored_rows` holds."""
    splits = assessment.record.splits
    if assessment.record.cv is None:
        return tested_rows(Basis.HELD_OUT, splits)
    if splits.repeats > 1:
        return f"out-of-fold predictions of {splits.repeats} repeats"
    return splits.design.rows_title


def rows_once(splits: Splits, on_folds: bool) -> str:
    """The rows of a list in which each has one prediction."""
    if not on_folds:
        return tested_rows(Basis.HELD_OUT, splits)
    return splits.design.rows_title + " of the first repeat" * (splits.repeats > 1)


def answer_counts(scored: Scored) -> tuple[np.ndarray, tuple[str, ...]]:
    """The confusion matrix and its columns' names, with one more if answers are missing."""
    counts, labels, missing = scored.confusion(), scored.rows.labels, scored.unanswered()
    if not np.any(missing):
        return counts, labels
    return np.column_stack([counts, missing]), (*labels, NO_ANSWER)


def purpose(board: Leaderboard) -> str:
    """What is predicted, or else compared."""
    splits = board.comparison.splits
    if splits is None or splits.rows.are_items:
        models = counted(len(board.comparison.models), "model")
        return f"comparing {models} by {visible(board.metric.title)}"
    labels = short_names(splits.rows.labels, 24)
    if 0 < len(labels) <= _FEW_CLASSES:
        kind = " or ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
    else:
        kind = f"one of {len(labels):,} classes" if labels else "a number"
    return f"predicting '{shortened(splits.rows.target, 40)}' ({kind})"


def setting(board: Leaderboard) -> str:
    """The data and the design, without the data's name."""
    comparison, scoring = board.comparison, board.scoring
    splits = comparison.splits
    if comparison.datasets is not None:
        return f"{counted(len(comparison.entries), 'model')}, ranked on each data set"
    if splits is None:
        scores = comparison.entries[0].scores
        count = len(scores.folds) if scores and scores.folds is not None else 0
        if comparison.has_only_seeds:
            return f"scores of {counted(count, 'seed')}"
        return f"scores on {counted(count, 'split')}, test ratio {comparison.test_ratio:.3g}"
    labels, facts = splits.rows.labels, [counted(len(splits.rows), splits.rows.noun)]
    if splits.rows.are_items and splits.rows.groups is not None:
        facts[0] += f" in {counted(len(np.unique(splits.rows.groups)), 'group')}"
    if scoring and scoring.order:
        facts.append("ordered classes")
    if scoring and scoring.positive is not None:
        facts.append(f"positive class '{shortened(labels[scoring.positive], 30)}'")
    if splits.rows.weights is not None:
        facts.append(f"weighted by {shortened(comparison.records[0].data.roles['weight'], 30)}")
    phrases = {each.decision_phrase for each in comparison.deciders.values()}
    facts += filter(None, phrases) if len(phrases) < 2 else ["decision rules differ"]
    if splits.rows.are_items:
        return ", ".join(facts)
    is_table = all("predictions" in record.options for record in comparison.records)
    design = "predictions made elsewhere" if comparison.records and is_table else splits.describe()
    return ", ".join([*facts, design])


def tuned_values(tuning: Tuning) -> str:
    """The final values, and how stable the choice was."""
    candidates = tuning.candidates
    final, choices = candidates.iloc[tuning.final], int(candidates["times_chosen"].sum())
    values = shortened(final["values"], 120)
    if choices < 2:
        return f"{values} (best of {len(candidates):,} candidates)"
    return f"{values} (chosen in {int(final['times_chosen']):,} of {choices:,} folds)"


def tuning_caution(tuning: Tuning) -> str:
    """The caution under a figure of the candidates' scores."""
    raced = "They raced on inner folds, so the scores of those dropped early are rough. "
    return raced * tuning.raced + "These scores made the choice, so the best of them is optimistic."


def reused(board: Leaderboard) -> str | None:
    sources, models = board.comparison.provenance.reused, board.comparison.models
    taken = [f"{board.name(m)} (run {sources[m.name][:8]})" for m in models if m.name in sources]
    fitted = [board.name(model) for model in models if model.name not in sources]
    if not taken:
        return None
    return f"Reused: {listed(taken, 6)}. Fitted now: {listed(fitted or ['none'], 6)}."


def out_of_bag(board: Leaderboard) -> str | None:
    model = board.chosen
    if not (model and model.assessment and (found := model.assessment.out_of_bag)):
        return None
    subject = f"The .632+ {found.metric.title} of {board.name(model)}"
    return f"{subject}, from the training rows: {number(found.value)}."


def looks(board: Leaderboard) -> str | None:
    """Only where the held-out rows have scored more models than the reader sees."""
    count = board.comparison.held_out_looks or 0
    if count <= len(board.models):
        return None
    return f"The held-out rows have scored {count:,} models so far; the more, the less they prove."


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


def commonest_confusions(scored: Scored, most: int) -> list[tuple[str, str, float, float]]:
    """The actual and the predicted label, the count, and its share of the actual class."""
    counts, labels = answer_counts(scored)
    rows = counts.sum(axis=1)
    np.fill_diagonal(counts, 0)
    cells = np.argwhere(counts)
    cells = cells[np.argsort(-counts[counts > 0], kind="stable")[:most]]
    return [(labels[a], labels[p], counts[a, p], counts[a, p] / rows[a]) for a, p in cells]
