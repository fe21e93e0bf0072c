"""What the tests found about a pair of models, in plain text."""

import math

from evaltrack._comparison.assessment import Part
from evaltrack._comparison.significance.evidence import Basis, Evidence
from evaltrack._comparison.verdict import Pair
from evaltrack._display import numbers, wording
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._display.text import capitalised
from evaltrack._splits.table import Splits
from evaltrack.stats._result import PairedResult

_WITHIN_REACH = 5  # times the rows that there are: more is no advice to anybody
_LOOKS_SURE = 0.4  # a share of wins this far from a half


def outcome(match: PairView) -> str:
    """What `one` is, next to `other`, in a word or two."""
    return f"negligibly {match.outcome}" if match.pair.negligible else match.outcome


def explanation(board: Leaderboard, match: PairView, brief: bool = False) -> list[str]:
    """The statistics of one pair. The first sentence says which pair, and its verdict.

    The `brief` form is the summary's, and has no word that needs a glossary.
    """
    one, other = board.name(match.one), board.name(match.other)
    pair, alpha = match.pair, board.comparison.alpha
    evidence = pair.findings.decisive
    if evidence is None:
        return [f"{one} and {other} have no score in common, so they were not tested."]
    difference, low, high = match.difference(evidence)
    if evidence.on is Basis.SEEDS:
        return [f"{one} − {other} = {board.digits(difference)} on average, which cannot be tested."]
    interval = board.digits.interval(low, high)
    interval = interval and f" ({numbers.level(alpha)} interval {interval})"
    verdict = outcome(match)
    if match.outcome in ("better", "worse"):
        verdict = f"{one} is {verdict}"
    mean = ", on average" * (evidence.on is Basis.DATASETS)
    sentences = [
        f"{one} − {other} = {board.digits(difference)}{interval}{mean}: {verdict}.",
        _decision(board, match, evidence, brief),
        _own_statistics(match, evidence, alpha),
        _t_tests(match, alpha, brief),
        _unlike_the_table(board, match, evidence),
        _scope(board, match, evidence),
        None if brief and match.outcome != "equivalent" else _equivalence(match),
        _power(board, pair, brief),
    ]
    return [sentence for sentence in sentences if sentence]


def _decision(board: Leaderboard, match: PairView, evidence: Evidence, brief: bool) -> str:
    alpha, p_holm, test = board.comparison.alpha, match.pair.p_holm, evidence.test.title
    if not brief or evidence.on is Basis.HELD_OUT:
        test += f" on the {evidence.on.shown(board.comparison.splits)}"
    test, p = capitalised(test), numbers.p_equals(evidence.p, alpha)
    if math.isnan(evidence.p):
        return f"{test} gives no p: it needs differences that vary."
    allowing = "allowing for other pairs" + " (Holm)" * (not brief)
    if evidence.p < alpha <= p_holm:
        return f"{test}: {p} alone, but {numbers.p_value(p_holm, alpha)} {allowing}."
    if (adjusted := numbers.p_equals(p_holm, alpha)) == p:
        return f"{test}: {p}."
    return f"{test}: {adjusted}, {allowing}."


def held_out_against_folds(board: Leaderboard) -> str | None:
    """Why the choice stands, where the held-out scores beside it suggest another verdict."""
    for match in board.rivals:
        decisive, held_out = match.pair.findings.decisive, match.pair.findings.held_out
        if not (decisive and held_out) or decisive.on is Basis.HELD_OUT:
            continue
        one, other = board.name(match.one), board.name(match.other)
        lead = board.lead(match, held_out)
        scores = (board.estimate(each, "held_out") for each in (match.one, match.other))
        if lead < 0 and len({board.digits(each.value) for each in scores if each}) > 1:
            return f"{other} scores better {_only_held_out(board)}."
        if lead > 0 and held_out.p < board.comparison.alpha and match.outcome != "better":
            return f"{one} is well ahead of {other} {_only_held_out(board)}."
    return None


def _only_held_out(board: Leaderboard) -> str:
    splits = board.comparison.splits
    assert splits is not None
    return (
        f"on the {len(splits.held_out):,} held-out rows, but those test a single fit; the verdict "
        f"goes by {_tested_on_folds(splits)}"
    )


def _tested_on_folds(splits: Splits) -> str:
    rows = f"{len(splits.first_tests):,}"
    if len(splits.folds) == 1:
        return f"the {rows} validation rows"
    return f"{len(splits.folds):,} fits, tested on {rows} rows"


def wins_against_verdict(board: Leaderboard, match: PairView, wins: float) -> str | None:
    """Why a utility plot, in which `one` has this share of the wins, belies the verdict."""
    decisive, splits = match.pair.findings.decisive, board.comparison.splits
    looks_sure = {"better": wins < 0.5, "worse": wins > 0.5}
    if not (decisive and splits and looks_sure.get(match.outcome, abs(wins - 0.5) > _LOOKS_SURE)):
        return None
    winner = board.name(match.one if wins > 0.5 else match.other)
    if decisive.on is not Basis.HELD_OUT and match.pair.findings.held_out:
        why = f"the plot has only the {len(splits.held_out):,} held-out rows, and the verdict goes "
        why += f"by {_tested_on_folds(splits)}"
    elif match.outcome == "equivalent":
        why = "the gap is too small to matter"
    elif decisive.on is not Basis.HELD_OUT:
        why = "the verdict also allows for the luck of training, and for any other pairs"
    else:
        why = "a test asks for more than a share of wins, and allows for any other pairs and seeds"
    verdict = f"{board.name(match.one)} is {outcome(match)}" if match.pair.winner else match.outcome
    most = "most" if match.pair.winner else "nearly all"
    return f"Below, {winner} wins {most} resamples, yet the verdict is '{verdict}': {why}."


def statistics(match: PairView, evidence: Evidence, alpha: float) -> str:
    """The test's own. `x_p` is the p of `x`, and a t has the direction of the difference."""
    found, shown = evidence.statistics, []
    for key, value in found.items():
        if not key.endswith("_p"):
            name, value = (key, match.sign * value) if key == "t" else (key.upper(), value)
            p = f" ({numbers.p_equals(found[f'{key}_p'], alpha)})" if f"{key}_p" in found else ""
            shown.append(f"{name} = {numbers.statistic(value)}{p}")
    return ", ".join(shown)


def _own_statistics(match: PairView, evidence: Evidence, alpha: float) -> str | None:
    return f"Its {statistics(match, evidence, alpha)}." if evidence.statistics else None


def _t_tests(match: PairView, alpha: float, brief: bool) -> str | None:
    paired, corrected = match.pair.findings.paired_t, match.pair.findings.corrected_t
    if paired is None:
        return None
    text = f"Paired t = {t_result(paired, match.sign, alpha)}"
    if (decisive := match.pair.findings.decisive) and decisive.difference * paired.t < 0:
        text += ", on the folds' separate scores, whose mean leans the other way"
    if corrected and not brief:
        text += f"; corrected t = {t_result(corrected, match.sign, alpha)}"
    elif paired.p < alpha and not match.pair.winner:
        text += ", which finds too many differences, and does not decide"
    return f"{text}."


def _unlike_the_table(board: Leaderboard, match: PairView, evidence: Evidence) -> str | None:
    """A test may pool rows where the table averages folds, or skip a fold that one model lacks."""
    part: Part = "held_out" if evidence.on is Basis.HELD_OUT else "cv"
    one, other = board.estimate(match.one, part), board.estimate(match.other, part)
    if one is None or other is None:
        return None
    gap, tested = one.value - other.value, match.difference(evidence)[0]
    if math.isclose(gap, tested) or board.digits(gap) == board.digits(tested):
        return None
    return f"The table's scores differ by {board.digits(gap)}, as it weighs the folds otherwise."


def _scope(board: Leaderboard, match: PairView, evidence: Evidence) -> str | None:
    if any(c.assessment and c.assessment.record.seeds for c in (match.one, match.other)):
        return "This verdict allows for the luck of the seeds too."
    if board.comparison.has_items:
        return "This verdict is about further items of the same kind."
    if not wording.has_training(board.comparison.splits):
        return "This verdict is about the two fitted models that gave these answers."
    if evidence.on is Basis.HELD_OUT:
        return "This verdict is about the two fitted models, and ignores training variation."
    return evidence.test.limit(evidence.on)


def _equivalence(match: PairView) -> str | None:
    if not (match.chances and match.has_region):
        return None
    region, chance = numbers.region(match.pair.region), numbers.chance(match.chances[1])
    return f"Chance that the gap is too small to matter ({region}): {chance}."


def _power(board: Leaderboard, pair: Pair, brief: bool) -> str | None:
    splits, needed, sentences = board.comparison.splits, pair.rows_needed, []
    if math.isinf(pair.detectable):
        sentences.append("There is too little data to be sure of detecting any gap.")
    elif math.isfinite(pair.detectable) and not brief:
        sentences.append(f"This study could show a gap of {board.digits(pair.detectable)} or more.")
    if needed and splits and not (brief and needed > _WITHIN_REACH * len(splits.rows)):
        sentences.append(
            f"Telling these two apart would take about {needed:,} {splits.rows.noun}s."
        )
    return " ".join(sentences) or None


def t_result(test: PairedResult, sign: int, alpha: float) -> str:
    if math.isnan(test.t):
        return "undefined"
    return f"{numbers.statistic(sign * test.t)} ({numbers.p_equals(test.p, alpha)})"
