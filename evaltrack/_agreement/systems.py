"""Whether a system agrees with people as well as they agree with each other.

As in the alternative annotator test (Calderon, Reichart and Dror 2025), it takes a person's place
on the same rows. Both sides are alphas, or a constant would pass wherever one class is common.

A `--system` counts in none of the people's figures. On the rows that it and two people have coded,
alpha between it and a person is set against alpha between two people. Its `verdict`, under
`systems` in the JSON, goes by the 95% interval of that `difference`:

| `verdict` in `systems` | The 95% interval of the `difference` |
|---|---|
| `better` | Lies above 0 |
| `as_good` | Lies above minus `--margin`, which is 0.1 unless you give it |
| `worse` | Lies below 0, and reaches past the margin |
| `undecided` | Otherwise. Have more rows coded twice. |

A verdict takes 20 rows, and `as_good` usually some hundreds. With 300 rows, an equal system is
called `as_good` about 60% of the time beside two people, and 90% beside four. Several systems get
Holm's correction.

An answer that is no class agrees with nobody. An empty one is left out, and counted in `missing`.
The verdict is then only about the rows that the system answered.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaltrack._agreement.alpha import TAIL, Patterns
from evaltrack._agreement.codings import Codings
from evaltrack._data.codes import EMPTY
from evaltrack._data.rows import NO_ANSWER
from evaltrack._errors import InputError
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import divided
from evaltrack._words import counted
from evaltrack.stats._best import holm

FEWEST_ROWS = 20
Verdict = Literal["better", "as_good", "worse", "undecided"]


@dataclass(frozen=True)
class SystemVerdict:
    """A system beside the people, on the rows that it and two of them have coded."""

    name: str
    rows: int
    alpha: float  # between it and a person
    people: float  # between two people
    difference: Estimate
    verdict: Verdict


def patterns_with(codings: Codings, name: str) -> Patterns:
    """The rows that the system has answered. What is no class agrees with nobody."""
    answers, is_ordinal = codings.systems[name], codings.codebook.is_ordinal
    counts, answers = codings.counts[answers != EMPTY], answers[answers != EMPTY]
    classes = counts.shape[1]
    counts.resize((len(answers), classes + 1))
    middle = divided(counts @ np.arange(classes + 1), counts.sum(axis=1), 0)
    wrong = np.where(2 * middle < classes - 1, classes - 1, 0) if is_ordinal else classes
    patterns = Patterns.of(counts, is_ordinal, np.where(answers == NO_ANSWER, wrong, answers))
    if patterns.rows.sum() < FEWEST_ROWS or np.isnan(patterns.value(Patterns.alpha)):
        raise InputError(
            f"{name!r} has answered {counted(int(patterns.rows.sum()), 'row')} that two people "
            f"have coded. A verdict needs {FEWEST_ROWS}, of more than one class."
        )
    return patterns


def _lead(patterns: Patterns, weights: np.ndarray) -> np.ndarray:
    return np.asarray(patterns.alpha_with_system(weights) - patterns.alpha(weights))


def judge_systems(systems: Mapping[str, Patterns], margin: float) -> list[SystemVerdict]:
    """Each kind of verdict has Holm's correction over the systems."""
    leads, p = [], []
    for patterns in systems.values():
        value = patterns.value(_lead)
        # One imagined row in which only the system is off, and one in which only a person is.
        low, high = (patterns.with_row(second).resampled(_lead) for second in (np.inf, 1))
        ends = min(np.nanquantile(low, TAIL), value), max(np.nanquantile(high, 1 - TAIL), value)
        leads.append(Estimate(value, float(ends[0]), float(ends[1])))
        p.append([np.mean(low <= 0), np.mean(low <= -margin), np.mean(high >= 0)])
    is_shown = np.array([holm(column) < TAIL for column in np.array(p).T]).T
    verdicts: tuple[Verdict, ...] = ("better", "as_good", "worse", "undecided")
    return [
        SystemVerdict(
            name,
            int(patterns.rows.sum()),
            patterns.value(Patterns.alpha_with_system),
            patterns.value(Patterns.alpha),
            lead,
            verdicts[int(np.argmax([*shown, True]))],
        )
        for (name, patterns), lead, shown in zip(systems.items(), leads, is_shown, strict=True)
    ]
