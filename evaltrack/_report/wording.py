"""The verdict in words, shared by the terminal, the notes and the page. All is plain text."""

import math
from typing import Literal

from evaltrack._comparison.comparison import Contestant
from evaltrack._comparison.significance import TStatistic
from evaltrack._metrics.table import Metric
from evaltrack._record.assessment import Assessment, Part
from evaltrack._record.record import Tuning
from evaltrack._report import numbers
from evaltrack._report.standing import Match, Standing
from evaltrack._report.text import capitalised, counted, listed, shortened, visible
from evaltrack._splits.table import Splits

Tone = Literal["clear", "open", "bad"]

_TESTS = {
    "fold": "fold test",
    "corrected_t": "corrected t-test",
    "mcnemar": "McNemar's test",
    "bootstrap": "paired bootstrap",
    "wilcoxon": "Wilcoxon's test",
}
ROW_TEST_LIMIT = "A row test compares these fitted models, and ignores training variation."
WIDENED_ROW_TEST = "A row test cannot see training variation, so its variance is widened for it."


def name_of_test(test: str) -> str:
    return _TESTS.get(test, test)


def is_widened(test: str, on: str | None) -> bool:
    return test == "bootstrap" and on == "out-of-fold rows"


def direction(metric: Metric) -> str:
    return f"{'higher' if metric.higher_is_better else 'lower'} is better"


def measure(metric: Metric) -> str:
    return f"{visible(metric.title)} ({direction(metric)})"


def part_title(part: Part, splits: Splits | None) -> str:
    if part != "cv":
        return {
            "held_out": "held-out",
            "held_out_ensemble": "held-out, fold ensemble",
            "bootstrap": "refit bootstrap",
        }[part]
    if splits is None:
        return "mean"
    return "validation" if splits.design == "validation" else "cross-validated"


def scored_rows(assessment: Assessment) -> str:
    """What `assessment.scored_rows` holds."""
    splits = assessment.record.splits
    if assessment.record.cv is None:
        return "held-out rows"
    if splits.design == "validation":
        return "validation rows"
    return "out-of-fold " + (
        f"predictions of {splits.repeats} repeats" if splits.repeats > 1 else "rows"
    )


def tested_on(on: str | None, splits: Splits | None) -> str | None:
    is_validation = on == "out-of-fold rows" and splits and splits.design == "validation"
    return "validation rows" if is_validation else on


def setting(standing: Standing) -> str:
    """The data and the design, without the data's name."""
    comparison, scoring = standing.comparison, standing.scoring
    splits = comparison.splits
    if comparison.datasets is not None:
        return f"{counted(len(comparison.contestants), 'model')}, ranked on each data set"
    if splits is None:
        scores = comparison.contestants[0].scores
        count = len(scores.folds) if scores and scores.folds is not None else 0
        return f"scores on {counted(count, 'split')}, test ratio {comparison.test_ratio:.3g}"
    labels, facts = splits.target.labels, [counted(len(splits.rows), "row")]
    if scoring and scoring.positive is not None:
        facts.append(f"positive class '{shortened(labels[scoring.positive], 30)}'")
    elif labels:
        facts.append(counted(len(labels), "class"))
    if scoring and scoring.min_cost:
        facts.append("least-cost decisions")
    return ", ".join([*facts, splits.describe()])


def headline(standing: Standing) -> tuple[str, Tone]:
    """Which model to use, in one sentence."""
    best, against = standing.best, standing.against_baseline
    if best is None:
        return _no_winner(standing)
    name = standing.name(best)

    def others(*outcomes: str) -> str:
        return listed([standing.name(m.other) for m in standing.rivals if m.outcome in outcomes])

    if ahead := others("worse"):
        return f"{name} ranks first, but loses the paired test to {ahead}.", "open"
    if against and (against.outcome != "better" or against.pair.negligible):
        verb = {"undecided": "does not clearly beat", "better": "barely beats"}
        subject = f"The best model, {name}," if len(standing.models) > 1 else name
        beats = verb.get(against.outcome, "does not beat")
        return f"{subject} {beats} the baseline {standing.name(against.other)}.", "bad"

    if close := others("undecided", "untested"):
        return f"Use {name}: it scores best, but may be no better than {close}.", "open"
    if same := others("equivalent"):
        return f"Use {name}: it scores best, but is practically the same as {same}.", "clear"
    if len(standing.models) == 1:
        return f"Use {name}: it is the only model with a score.", "clear" if against else "open"
    if not standing.rivals:
        return f"{name} scores best, but was not tested against the other models.", "open"
    if len(standing.rivals) < len(standing.models) - 1:
        return f"{name} scores best and beats {others('better')}; the rest were not tested.", "open"
    if slight := [standing.name(m.other) for m in standing.rivals if m.pair.negligible]:
        return f"Use {name}, though it beats {listed(slight)} by too little to matter.", "clear"
    beaten = others("better") if len(standing.rivals) < 3 else "every other model"
    return f"Use {name}: it is better than {beaten}.", "clear"


def _no_winner(standing: Standing) -> tuple[str, Tone]:
    for model in standing.comparison.models:
        estimate = standing.estimate(model) or standing.estimate(model, "held_out")
        reason = f": {estimate.reason}" if estimate and estimate.reason else ""
        return (
            f"No model can be ranked, as {visible(standing.metric.title)} is undefined{reason}.",
            "bad",
        )
    if standing.failed:
        return "No model finished, so there is none to use.", "bad"
    if standing.baseline is None:
        return "Only baselines were run, and none has a score on this metric.", "open"
    score = standing.digits.estimate(standing.estimate(standing.baseline))
    name = standing.name(standing.baseline)
    return f"Only baselines were run. The one to beat is {name}, at {score}.", "open"


def conclusions(standing: Standing) -> list[str]:
    """What follows the headline: the baseline, and the figure to report."""
    if standing.best is None:
        return []
    sentences = [
        _baseline(standing),
        _figure_to_report(standing, standing.best),
        _friedman(standing),
    ]
    return [sentence for sentence in sentences if sentence]


def _baseline(standing: Standing) -> str | None:
    match, strongest = standing.against_baseline, standing.baseline
    if strongest is None:
        return None
    if match is None:
        return f"It was not tested against the strongest baseline, {standing.name(strongest)}."
    evidence = match.pair.findings.decisive
    assert evidence is not None
    gain = standing.metric.sign * match.difference(evidence)[0]
    gap = standing.digits(abs(gain))
    p = f"Holm {numbers.p_equals(match.pair.p_holm, standing.comparison.alpha)}"
    which = "the strongest baseline" if match.other is strongest else "the baseline"
    baseline = f"{which}, {standing.name(match.other)}"
    if match.outcome == "better":
        small = ", too little to matter" if match.pair.negligible else ""
        return f"It beats {baseline}, by {gap} ({p}){small}."
    if match.outcome == "worse":
        return f"It is worse than {baseline}, by {gap} ({p}). Do not use it."
    if match.outcome == "equivalent":
        return f"It is practically the same as {baseline}. Do not rely on it."
    place = f"{gap} {'ahead of' if gain > 0 else 'behind'}" if gain else "level with"
    return f"It is {place} {baseline}, which may be luck ({p}). Do not rely on it yet."


def _figure_to_report(standing: Standing, best: Contestant) -> str | None:
    if best.assessment is None:
        return None
    record, title = best.assessment.record, standing.metric.title
    part: Part = "held_out"
    if record.options.get("final") == "ensemble" and record.held_out_ensemble is not None:
        part, title = "held_out_ensemble", f"{title}, as the fold ensemble"
    estimate, optimistic = standing.estimate(best, part), standing.ranked_on == "held_out"
    if estimate is None and record.sealed:
        return "The held-out set is sealed: finalize the model to get the figure to report."
    kind = "held-out"
    if estimate is None or not estimate.defined:
        estimate, optimistic = standing.estimate(best), True
        kind, title = part_title(standing.ranked_on, record.splits), standing.metric.title
    assert estimate is not None
    figure = standing.digits(estimate.value)
    if interval := standing.digits.interval(estimate.low, estimate.high):
        figure += f" (95% interval {interval})"
    sentence = f"Report its {kind} {title}: {figure}."
    if optimistic and len(standing.models) > 1:
        sentence += " That is optimistic, since the same rows chose the winner."
    return sentence


def _friedman(standing: Standing) -> str | None:
    ranks = standing.comparison.datasets
    if ranks is None:
        return None
    critical = f"Mean ranks {ranks.critical_difference:.2f} or more apart differ by Nemenyi's test."
    if math.isnan(ranks.chi2):
        return critical
    alpha = standing.comparison.alpha
    finding = "the ranks differ" if ranks.p < alpha else "no sign that the ranks differ"
    p = numbers.p_equals(ranks.p, alpha)
    return f"Friedman's test: {finding} (χ² = {ranks.chi2:.2f}, {p}). {critical}"


def outcome(match: Match) -> str:
    """What `one` is, next to `other`, in a word or two."""
    return f"negligibly {match.outcome}" if match.pair.negligible else match.outcome


def explanation(standing: Standing, match: Match) -> list[str]:
    """The statistics of one pair. The first sentence says which pair, and its verdict."""
    one, other = standing.name(match.one), standing.name(match.other)
    pair, digits, alpha = match.pair, standing.digits, standing.comparison.alpha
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
    test = capitalised(name_of_test(evidence.test))
    on = (
        ""
        if findings.on == "folds"
        else f" on the {tested_on(findings.on, standing.comparison.splits)}"
    )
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
    if evidence.test in ("mcnemar", "bootstrap"):
        widened = is_widened(evidence.test, findings.on)
        sentences.append(WIDENED_ROW_TEST if widened else ROW_TEST_LIMIT)
    if findings.paired_t and findings.corrected_t:
        paired, corrected = (
            t_result(t, match.sign, alpha) for t in (findings.paired_t, findings.corrected_t)
        )
        sentences.append(f"Paired t = {paired}; corrected t = {corrected}.")
    if evidence.test != "wilcoxon":
        sentences.append(_region(standing, match))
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


def _region(standing: Standing, match: Match) -> str:
    region = numbers.region(match.pair.region)
    if match.chances is None:
        return f"Practical equivalence is {region}."
    return f"Chance of practical equivalence ({region}): {numbers.chance(match.chances[1])}."


def disagreement(standing: Standing) -> str | None:
    comparison = standing.comparison
    found = comparison.disagreement
    if found is None:
        return None
    a, b = (standing.name(comparison.contestant(name)) for name in (found.a, found.b))
    if found.rows.empty:
        return f"{a} and {b} agree on every row."
    if found.classes is None:
        gap = (found.rows["predicted_a"] - found.rows["predicted_b"]).abs().max()
        return f"The predictions of {a} and {b} lie up to {numbers.number(gap)} apart."
    only_a, only_b = (found.classes[side].sum() for side in ("only_a_right", "only_b_right"))
    rows = counted(len(found.rows), "row")
    return f"Of {rows} in dispute, {a} gets {only_a:,} right and {b} {only_b:,}."


def tuned_values(tuning: Tuning) -> str:
    """The final values, and how stable the choice was."""
    candidates = tuning.candidates
    final, choices = candidates.iloc[tuning.final], int(candidates["times_chosen"].sum())
    values = shortened(final["values"], 120)
    if choices < 2:
        return f"{values} (best of {len(candidates):,} candidates)"
    return f"{values} (chosen in {int(final['times_chosen']):,} of {choices:,} folds)"


def tunings(standing: Standing) -> list[str]:
    return [
        f"{standing.name(model)}: {tuned_values(model.assessment.record.tuning)}"
        for model in standing.comparison.models
        if model.assessment and model.assessment.record.tuning
    ]


def looks(standing: Standing) -> str | None:
    count = standing.comparison.provenance.held_out_looks
    if not count:
        return None
    return f"Held-out looks: {counted(count, 'configuration')}."


def next_commands(standing: Standing) -> list[tuple[str, str]]:
    """What can be done with the winner: a label and a command for each."""
    provenance, commands = standing.comparison.provenance, []
    best = standing.best
    if best and best.run_id and best.assessment and best.assessment.record.sealed:
        commands.append(("Finalize", f"evaltrack finalize {best.run_id[:8]}"))
    if best and best.run_id and best.name in provenance.saved_models:
        run = best.run_id[:8]
        commands.append(("Predict", f"evaltrack predict {run} NEW.csv --output labelled.csv"))
    return [(label, command + provenance.store_flags) for label, command in commands]
