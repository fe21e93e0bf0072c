"""What the tests found about a pair of models, in plain text."""

import math

from evaltrack._comparison.significance.evidence import Basis
from evaltrack._comparison.significance.t_tests import TStatistic
from evaltrack._report import numbers
from evaltrack._report.leaderboard import Leaderboard, PairView
from evaltrack._report.text import capitalised
from evaltrack._words import counted


def outcome(match: PairView) -> str:
    """What `one` is, next to `other`, in a word or two."""
    return f"negligibly {match.outcome}" if match.pair.negligible else match.outcome


def explanation(board: Leaderboard, match: PairView) -> list[str]:
    """The statistics of one pair. The first sentence says which pair, and its verdict."""
    one, other = board.name(match.one), board.name(match.other)
    pair, digits, alpha = match.pair, board.digits, board.comparison.alpha
    findings = pair.findings
    evidence = findings.decisive
    if evidence is None:
        return [f"{one} and {other} have no score in common, so they were not tested."]
    difference, low, high = match.difference(evidence)
    interval = digits.interval(low, high)
    interval = interval and f" ({numbers.level(alpha)} interval {interval})"
    verdict = outcome(match)
    if match.outcome in ("better", "worse"):
        verdict = f"{one} is {verdict}"
    test = capitalised(evidence.test.title)
    splits = board.comparison.splits
    on = "" if evidence.on is Basis.FOLDS else f" on the {evidence.on.shown(splits)}"
    holm = numbers.p_value(pair.p_holm, alpha)
    sentences = [
        f"{one} − {other} = {digits(difference)}{interval}: {verdict}.",
        f"{test}{on} decides: {numbers.p_equals(evidence.p, alpha)}, Holm-adjusted {holm}.",
    ]
    if evidence.p < alpha <= pair.p_holm:
        p = numbers.p_equals(evidence.p, alpha)
        sentences[1] = f"{test}{on} decides: {p} alone, but {holm} allowing for all pairs (Holm)."
    if math.isnan(evidence.p):
        sentences[1] = f"{test}{on} gives no p: it needs differences that vary."
    sentences += filter(None, [evidence.test.limit(evidence.on)])
    if findings.paired_t and findings.corrected_t:
        paired, corrected = (
            t_result(t, match.sign, alpha) for t in (findings.paired_t, findings.corrected_t)
        )
        sentences.append(f"Paired t = {paired}; corrected t = {corrected}.")
    if match.chances:
        region, chance = numbers.region(pair.region), numbers.chance(match.chances[1])
        sentences.append(f"Chance of practical equivalence ({region}): {chance}.")
    if math.isfinite(pair.detectable):
        needed = (
            f"; the one seen would need about {pair.rows_needed:,} rows" if pair.rows_needed else ""
        )
        sentences.append(f"Smallest detectable gap: {digits(pair.detectable)}{needed}.")
    return sentences


def t_result(test: TStatistic, sign: int, alpha: float) -> str:
    if math.isnan(test.t):
        return "undefined"
    return f"{numbers.statistic(sign * test.t)} ({numbers.p_equals(test.p, alpha)})"


def disagreement(board: Leaderboard) -> str | None:
    comparison = board.comparison
    found = comparison.disagreement
    if found is None:
        return None
    a, b = (board.name(comparison.entry(name)) for name in (found.a, found.b))
    if found.rows.empty:
        return f"{a} and {b} agree on every row."
    if found.classes is None:
        gap = (found.rows["predicted_a"] - found.rows["predicted_b"]).abs().max()
        return f"The predictions of {a} and {b} lie up to {numbers.number(gap)} apart."
    only_a, only_b = (found.classes[side].sum() for side in ("only_a_right", "only_b_right"))
    rows = counted(len(found.rows), "row")
    return f"Of {rows} in dispute, {a} gets {only_a:,} right and {b} {only_b:,}."
