"""The outcome of a comparison: all that the terminal, the report and the JSON are made from."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._comparison.verdict import Pair
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scoring import Scoring
from evaltrack._record.record import Footprint, Record
from evaltrack._splits.table import Splits
from evaltrack._warnings import Notice


@dataclass(frozen=True, eq=False)
class Entry:
    """One line of the leaderboard. It has predictions, or bare scores, or it failed."""

    name: str  # unique in its comparison
    run_id: str | None = None
    baseline: bool = False
    assessment: Assessment | None = None
    scores: Estimate | None = None  # from --scores, --foreign, or several data sets
    failure: str | None = None  # one line
    private_failure: str | None = None  # the same with the error's message

    @property
    def footprint(self) -> Footprint:
        return self.assessment.record.footprint if self.assessment else Footprint()

    def estimate(self, part: Part, metric: Metric) -> Estimate | None:
        if self.assessment is not None:
            return self.assessment.estimate(part, metric)
        return self.scores if part == "cv" else None


@dataclass(frozen=True, eq=False)
class DatasetRanks:
    """The models' ranks over several data sets, after Demšar (2006)."""

    scores: pd.DataFrame  # data sets by models
    mean_ranks: dict[str, float]  # 1 is best
    chi2: float  # Friedman's, with its p; NaN for two models
    p: float
    critical_difference: float
    pairs_by_dataset: dict[str, list[Pair]] = field(default_factory=dict)  # where splits are known


@dataclass(frozen=True)
class Provenance:
    """Where the comparison is recorded, and how to make it again."""

    experiment: str | None = None
    run_id: str | None = None
    command: str | None = None  # reproduces it
    reused: dict[str, str] = field(default_factory=dict)  # by a model's name: the run it came from
    ui_url: str | None = None  # the experiment on a tracking server, free of credentials
    experiment_id: str | None = None
    report_file: str | None = None  # where report.html can be opened on this machine
    versions: tuple[tuple[str, str], ...] = ()  # that made its runs; empty for this process's
    store_flags: str = ""  # what later commands need to reach the same store: " --tracking-uri …"


@dataclass(frozen=True)
class Judged:
    """Which model a reference meant, and which of its results."""

    reference: str
    name: str
    version: str | None  # its URI in the registry
    run_id: str
    source: str  # "score", "study", "evaluation", "predictions" or "folds"
    data: str
    date: str  # ISO 8601, in UTC

    def __str__(self) -> str:
        model = self.version or self.name
        results = "scores" if self.source == "score" else self.source
        subject = "is" if model == self.reference else f"is {model},"
        return (
            f"{self.reference} {subject} judged by its {results}"
            f" on {self.data} of {self.date[:16].replace('T', ' ')} UTC (run {self.run_id[:8]})."
        )


@dataclass(frozen=True)
class Guard:
    """A further metric of a gate, with the interval of the candidate's improvement in it."""

    name: str
    passed: bool
    low: float
    high: float


@dataclass(frozen=True)
class GateVerdict:
    """Whether a gate passed, why, and on which runs."""

    passed: bool
    reason: str
    candidate: Judged
    against: Judged
    guards: list[Guard] = field(default_factory=list)

    def __str__(self) -> str:
        return f"The gate {'passed' if self.passed else 'failed'}. {self.reason}"


@dataclass(frozen=True, eq=False)
class Comparison:
    """The ranked models, the verdict on each pair, and what is known of how they came about."""

    title: str  # the data's name
    metric: Metric
    alpha: float
    entries: tuple[Entry, ...]  # best first; failed ones last
    pairs: tuple[Pair, ...]  # models' pairs, then those with baselines
    notices: tuple[Notice, ...] = ()
    splits: Splits | None = None  # None without predictions
    rope: float | None = None
    test_ratio: float = math.nan  # for bare scores
    datasets: DatasetRanks | None = None
    could_be_best: dict[str, bool] = field(default_factory=dict)  # of each model with a score
    saved_models: tuple[str, ...] = ()  # the names of the entries whose model is saved
    refitted_on_all: tuple[str, ...] = ()  # of those, the ones fitted on every labelled row
    held_out_looks: int | None = None
    finalized: str | None = None  # the sealed model that was last chosen, and then scored
    gate: GateVerdict | None = None
    beside: tuple["Comparison", ...] = ()  # of the same models, by other scorers or guards
    provenance: Provenance = field(default_factory=Provenance)

    def placed(self, **facts: Any) -> "Comparison":
        """With more known of its provenance."""
        return replace(self, provenance=replace(self.provenance, **facts))

    def in_private(self) -> "Comparison":
        """For the user alone: its warnings and failures may quote the data."""
        return replace(
            self,
            notices=tuple(n.in_private() for n in self.notices),
            entries=tuple(replace(c, failure=c.private_failure or c.failure) for c in self.entries),
        )

    def warned(self, *notices: Notice) -> "Comparison":
        return replace(self, notices=(*notices, *self.notices))

    @property
    def ranked_on(self) -> Part:
        """Cross-validation alone ranks. The held-out set does only where nobody has folds."""
        folded = any(c.estimate("cv", self.metric) for c in self.models or self.entries)
        return "cv" if folded else "held_out"

    @property
    def models(self) -> list[Entry]:
        """The finished entries that are not baselines, best first."""
        return [c for c in self.entries if not c.baseline and not c.failure]

    @property
    def baselines(self) -> list[Entry]:
        """Strongest first."""
        return [c for c in self.entries if c.baseline and not c.failure]

    @property
    def records(self) -> list[Record]:
        return [each.assessment.record for each in self.entries if each.assessment]

    @property
    def deciders(self) -> dict[str, Scoring]:
        """How each model came to its decisions: as recorded, unless a rule was applied since."""
        return {
            entry.name: own.record.scoring
            if own.scoring.rule is None
            else replace(own.scoring, calibrated=own.record.scoring.calibrated)
            for entry in self.models
            if (own := entry.assessment)
        }

    @property
    def has_only_seeds(self) -> bool:
        """Whether it is a table of seeds' scores, on which nothing was tested."""
        return self.splits is None and self.datasets is None and math.isnan(self.test_ratio)

    @property
    def has_items(self) -> bool:
        return self.splits is not None and self.splits.rows.are_items

    def entry(self, name: str) -> Entry:
        return next(c for c in self.entries if c.name == name)

    def pair(self, one: Entry, other: Entry) -> Pair | None:
        """Their pair, in whichever order it was tested."""
        return next((p for p in self.pairs if {p.a, p.b} == {one.name, other.name}), None)
