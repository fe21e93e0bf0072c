"""Which model to use, what to report and what to do next, in plain text."""

import math
import shlex
from typing import Literal

from evaltrack._comparison.comparison import Entry
from evaltrack._display import numbers, pair_wording, wording
from evaltrack._display.cheapest import Saving, cheapest
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._display.numbers import duration
from evaltrack._display.quote import Quote, awaits_finalizing
from evaltrack._display.text import visible
from evaltrack._record.record import TIMED_ROWS
from evaltrack._words import listed

Tone = Literal["clear", "open", "bad"]
_MOST_NAMED = 5


def headline(board: Leaderboard) -> tuple[str, Tone]:
    """Which model to use, and how sure that is."""
    best, against = board.best, board.against_baseline
    if gate := board.comparison.gate:
        new, old = (visible(side.reference) for side in (gate.candidate, gate.against))
        if gate.passed:
            return f"The gate passed: {new} may replace {old}.", "clear"
        return f"The gate failed: keep {old}, and not {new}.", "bad"
    if best is None:
        return _no_winner(board)
    if board.comparison.has_only_seeds:
        return (
            f"{board.name(best)} has the best mean, but seeds' scores alone name no winner.",
            "open",
        )
    if chosen := board.finalized:
        tone: Tone = "open" if any(m.outcome == "worse" for m in board.rivals) else "clear"
        if against and against.outcome != "better":
            tone = "bad"
        return f"{board.name(chosen)} was finalized.", tone
    name, leads = board.name(best), "ranks best" if board.comparison.datasets else "scores best"

    def others(*outcomes: str) -> str:
        return listed([board.name(m.other) for m in board.rivals if m.outcome in outcomes])

    if ahead := others("worse"):
        return f"{name} ranks first, but loses the paired test to {ahead}.", "open"
    if against and (against.outcome != "better" or against.pair.negligible):
        verb = {"undecided": "does not clearly beat", "better": "barely beats"}
        subject = f"The best model, {name}," if len(board.models) > 1 else name
        is_close = against.outcome in verb and not _is_behind(board, against)
        beats = verb[against.outcome] if is_close else "does not beat"
        return f"{subject} {beats} {board.doing(against.other)}.", "bad"

    if board.has_field and len(board.contenders) > 1:
        return _could_be_best(board, best, leads)
    if board.has_field and not any(m.pair.negligible for m in board.rivals):
        return f"Use {name}: it {leads}, and {_ruled_out(board)}.", "clear"
    if not board.has_field and (close := others("undecided", "untested")):
        return f"Use {name}: it {leads}, but may be no better than {close}.", "open"
    if not board.has_field and (same := others("equivalent")):
        return f"Use {name}: it {leads}, but is practically the same as {same}.", "clear"
    if len(board.models) == 1 and against:
        return f"Use {name}: it is the only model with a score.", "clear"
    if len(board.models) == 1:
        return f"{name} is the only model with a score.", "open"
    if not board.rivals:
        return f"{name} {leads}, but was not tested against the other models.", "open"
    if slight := [board.name(m.other) for m in board.rivals if m.pair.negligible]:
        return f"Use {name}, though it beats {listed(slight)} by too little to matter.", "clear"
    return f"Use {name}: it is better than {others('better')}.", "clear"


def _is_behind(board: Leaderboard, match: PairView) -> bool:
    evidence = match.pair.findings.decisive
    return evidence is not None and board.lead(match, evidence) < 0


def _could_be_best(board: Leaderboard, best: Entry, leads: str) -> tuple[str, Tone]:
    name, saving = board.name(best), cheapest(board)
    names = listed([board.name(model) for model in board.contenders], _MOST_NAMED)
    advice = f"Use {name}, which {leads}"
    if saving and saving.model is best:
        advice += f" and {saving.phrase} than {board.name(saving.than)}"
    elif saving:
        advice += f", or {board.name(saving.model)}, which {saving.phrase}"
    close = [match for match in board.rivals if match.other in board.contenders]
    are_alike = bool(close) and all(match.outcome == "equivalent" for match in close)
    field = f"{len(board.contenders)} models could be best ({names}), and {_ruled_out(board)}"
    if are_alike:
        return f"{advice}. The choice hardly matters: {field}.", "clear"
    return f"{advice}. There is no sure winner: {field}.", "open"


def _ruled_out(board: Leaderboard) -> str:
    count = len(board.models) - len(board.contenders)
    if len(board.contenders) == 1:
        return f"the other {count} models are ruled out"
    return f"{count or 'none'} {'is' if count < 2 else 'are'} ruled out"


def _cheaper(board: Leaderboard) -> str | None:
    """What the cheaper model saves, and the most that it may give up."""
    if not (saving := _worth_saving(board)):
        return None
    name, than = board.name(saving.model), board.name(saving.than)
    if saving.model is board.best:
        return None if board.has_field else f"{name} also {saving.phrase} than {than}."
    ours, theirs = saving.model.footprint, saving.than.footprint
    verb, quick, slow = "fits", ours.fit_seconds, theirs.fit_seconds
    if verb not in saving.ratios:
        verb = f"predicts {TIMED_ROWS:,} rows"
        quick, slow = ours.predict_seconds, theirs.predict_seconds
    sentence = f"{name} {verb} in {duration(quick)}, against {duration(slow)} for {than}"
    match = board.match(saving.than, saving.model)
    if match and (evidence := match.pair.findings.decisive) and math.isfinite(evidence.low):
        most = max(board.metric.sign * end for end in match.difference(evidence)[1:])
        sentence += (
            f", and its {visible(board.metric.title)} may be up to {board.digits(most)} worse"
        )
    return f"{sentence}." if board.has_field else f"The cheaper choice: {sentence}."


def _worth_saving(board: Leaderboard) -> Saving | None:
    """None once a model is chosen, or where none is of use."""
    against = board.against_baseline
    return None if board.finalized or (against and against.outcome != "better") else cheapest(board)


def _no_winner(board: Leaderboard) -> tuple[str, Tone]:
    for model in board.comparison.models:
        if awaits_finalizing(board, model) and not board.estimate(model, "cv"):
            return (
                f"{board.name(model)} is sealed and has no folds: finalize it for a score.",
                "open",
            )
        estimate = board.estimate(model) or board.estimate(model, "held_out")
        reason = f": {estimate.reason}" if estimate and estimate.reason else ""
        return (
            f"No model can be ranked, as {visible(board.metric.title)} is undefined{reason}.",
            "bad",
        )
    if board.failed:
        return "No model finished, so there is none to use.", "bad"
    if board.baseline is None:
        return "Only baselines were run, and none has a score on this metric.", "open"
    score = board.digits.estimate(board.estimate(board.baseline))
    doing = board.doing(board.baseline)
    return f"Only baselines were run. The one to beat is {doing}, at {score}.", "open"


def conclusions(board: Leaderboard) -> list[str]:
    """What follows the headline: the number to quote, the baseline, and what they rest on."""
    if board.chosen is None:
        return []
    quote = Quote.of(board)
    sentences = [
        _number_to_quote(board, board.chosen, quote),
        _new_rule(board, board.chosen),
        _ranked_higher(board),
        _baseline(board, quote),
        _others_beat_baseline(board),
        # Pairs are tested on the refits, whose scores the table does not show beside an ensemble's.
        None if board.is_ensemble else pair_wording.held_out_against_folds(board),
        _cheaper(board),
        _friedman(board),
        board.comparison.splits and wording.history_text(board.comparison.splits.rows.history),
    ]
    return [sentence for sentence in sentences if sentence]


def _number_to_quote(board: Leaderboard, model: Entry, quote: Quote | None) -> str | None:
    if awaits_finalizing(board, model):
        return "The held-out set is sealed: finalize the model to get the number to quote."
    if quote is None:
        return None
    sentence = f"To quote: {board.name(model)} {quote.predicate}."
    if quote.is_optimistic and not board.finalized:
        noun = quote.splits.rows.noun
        sentence += f" That is optimistic, since the same {noun}s chose the winner."
    return sentence


def _new_rule(board: Leaderboard, model: Entry) -> str | None:
    if not (model.assessment and model.assessment.has_new_rule):
        return None
    return (
        f"These scores hold only with the rule of --decide, which {board.name(model)} does not "
        "apply itself. For a model that does, run its study again with that option."
    )


def _ranked_higher(board: Leaderboard) -> str | None:
    chosen = board.finalized
    if chosen is None or chosen is board.best:
        return None
    ahead = listed([board.name(model) for model in board.models[: board.models.index(chosen)]])
    part = wording.part_title(board.ranked_on, board.comparison.splits)
    return f"It was not the best by {part} score: {ahead} had ranked higher."


def _baseline(board: Leaderboard, quote: Quote | None) -> str | None:
    match, strongest = board.against_baseline, board.baseline
    if strongest is None:
        comparison = board.comparison
        could_be = comparison.splits and not (comparison.has_items or comparison.gate)
        return (
            "No baseline is among these runs, so a fixed answer may do as well."
            if could_be
            else None
        )
    if match is None:
        return f"It was not tested against {board.doing(strongest)}."
    baseline = board.doing(match.other)
    if quote and (theirs := quote.of_other(match.other)) and theirs.defined:
        folds = f" on the {wording.part_title('cv', quote.splits)} score"
        baseline += f" ({quote.beside(theirs.value)})" if _held_out_agrees(board, match) else folds
    it = "It" if quote else board.name(match.one)  # the headline may have named several
    if match.outcome == "better":
        if match.pair.negligible:
            return f"{it} beats {baseline} by too little to matter."
        return f"{it} clearly beats {baseline}."
    if board.metric.caution:  # a constant can win on this metric
        return f"{visible(board.metric.title).capitalize()} alone cannot show if it is of use."
    if match.outcome == "worse":
        return f"{it} is worse than {baseline}. Do not use it."
    if match.outcome == "equivalent":
        return f"{it} is practically the same as {baseline}. Do not rely on it."
    if _is_behind(board, match):
        baseline = board.doing(match.other)  # its held-out score may say otherwise
        return f"{it} ranks below {baseline}, though that may be luck. Do not rely on it."
    whose = "Its difference" if quote else f"The difference of {it}"
    return f"{whose} from {baseline} may be luck. Do not rely on it yet."


def _others_beat_baseline(board: Leaderboard) -> str | None:
    """A model with a smaller lead may have a surer one."""
    if (ours := board.against_baseline) is None or ours.outcome != "undecided":
        return None
    matches = (board.match(model, ours.other) for model in board.models)
    sure = [board.name(own.one) for own in matches if own and own.outcome == "better"]
    return f"The baseline is clearly beaten by {listed(sure, _MOST_NAMED)}." if sure else None


def _held_out_agrees(board: Leaderboard, match: PairView) -> bool:
    """Whether those rows alone would give the verdict, so that their scores may stand beside it."""
    if (
        held_out := match.pair.findings.held_out
    ) is None or held_out is match.pair.findings.decisive:
        return True
    if not held_out.p < board.comparison.alpha:
        return match.pair.winner is None
    is_ahead = board.lead(match, held_out) > 0
    return match.outcome == ("better" if is_ahead else "worse")


def _friedman(board: Leaderboard) -> str | None:
    ranks = board.comparison.datasets
    if ranks is None or math.isnan(ranks.chi2):
        return None
    alpha = board.comparison.alpha
    finding = "the ranks differ" if ranks.p < alpha else "no sign that the ranks differ"
    p = numbers.p_equals(ranks.p, alpha)
    return f"Friedman's test: {finding} (χ² = {ranks.chi2:.2f}, {p})."


def next_commands(board: Leaderboard) -> list[tuple[str, str]]:
    """What can be done with the winner: a label and a command for each."""
    provenance, commands = board.comparison.provenance, []
    best = board.chosen or next(iter(board.comparison.models), None)
    if best and best.assessment and best.assessment.has_new_rule:
        return []  # these commands would use it without the rule
    if best and best.run_id and best.assessment and awaits_finalizing(board, best):
        commands.append(("Finalize", f"evaltrack finalize {best.run_id[:8]}{_own_metric(best)}"))
    if best and best.run_id and best.name in board.comparison.saved_models:
        run = best.run_id[:8]
        commands.append(("Predict", f"evaltrack predict {run} NEW.csv --output labelled.csv"))
    cheap = saving.model if (saving := _worth_saving(board)) else None
    if cheap and cheap is not best and cheap.run_id and commands:
        if cheap.name in board.comparison.saved_models:
            command = f"evaltrack predict {cheap.run_id[:8]} NEW.csv --output labelled.csv"
        else:
            command = f"evaltrack finalize {cheap.run_id[:8]}{_own_metric(cheap)}"
        commands.append(("Cheaper", command))
    return [(label, command + provenance.store_flags) for label, command in commands]


def _own_metric(model: Entry) -> str:
    """The flag for a metric whose code a record does not keep."""
    option = model.assessment.record.scoring.metric.option if model.assessment else None
    return f" --metric {shlex.quote(option)}" if option and ":" in option else ""
