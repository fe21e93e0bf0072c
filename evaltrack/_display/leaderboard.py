"""Who leads a comparison, and which of its pairs matter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.significance.evidence import Evidence
from evaltrack._comparison.verdict import Pair
from evaltrack._display.colours import BASELINE, NEUTRAL, PALETTE
from evaltrack._display.numbers import Digits
from evaltrack._display.text import short_names, slug
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.scoring import Scoring

Relation = Literal["better", "worse", "equivalent", "undecided", "untested"]
_LONGEST_NAME = 36
_MOST_DETAILED = 3


class Baseline(NamedTuple):
    """A baseline in everyday words: as a line of a table, and in a sentence."""

    name: str
    doing: str


BASELINES = {
    "chance": Baseline("random guess", "guessing at random"),
    "frequency": Baseline("commonest answer", "always giving the commonest answer"),
    "mean": Baseline("the average", "always predicting the average"),
    "best-constant": Baseline("best fixed answer", "always giving the best fixed answer"),
    "per-key": Baseline("lookup by key", "looking up what is usual for the row's key"),
}


@dataclass(frozen=True)
class PairView:
    """A pair as one of its two sees it, whichever way round it was tested."""

    one: Entry
    other: Entry
    pair: Pair

    @property
    def sign(self) -> int:
        """Turns the pair's a − b into one − other."""
        return 1 if self.pair.a == self.one.name else -1

    @property
    def outcome(self) -> Relation:
        verdict = self.pair.verdict
        if self.pair.findings.decisive is None:
            return "untested"
        if verdict == "equivalent" or verdict == "undecided":
            return verdict
        return "better" if (verdict == "a_better") == (self.sign > 0) else "worse"

    def difference(self, evidence: Evidence) -> tuple[float, float, float]:
        """one − other, and the ends of its interval."""
        low, high = (evidence.low, evidence.high)[:: self.sign]
        return self.sign * evidence.difference, self.sign * low, self.sign * high

    @property
    def has_region(self) -> bool:
        """The default region is a share of the distance from perfect, which may be nothing."""
        return self.pair.rope is not None and self.pair.region > 0

    @property
    def chances(self) -> tuple[float, ...] | None:
        """That `one` is better, that they are equivalent, and that `other` is better."""
        rope = self.pair.rope
        if rope is None:
            return None
        return (rope["a_better"], rope["equivalent"], rope["b_better"])[:: self.sign]


class Leaderboard:
    """A comparison as it is shown: its leading models and pairs, with their names and colours."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.metric = comparison.metric
        self.ranked_on = comparison.ranked_on
        names = [self.full_name(entry) for entry in comparison.entries]
        own = (entry.name for entry in comparison.entries)
        self._names = dict(zip(own, short_names(names, _LONGEST_NAME), strict=True))

    def full_name(self, entry: Entry) -> str:
        """Its own, or a baseline's in everyday words."""
        known = BASELINES.get(entry.name) if entry.baseline else None
        is_free = known and all(known.name != other.name for other in self.comparison.entries)
        return known.name if known and is_free else entry.name

    def doing(self, baseline: Entry) -> str:
        """What the baseline does, to end `It beats …`."""
        known = BASELINES.get(baseline.name)
        return known.doing if known else f"the baseline {self.name(baseline)}"

    def name(self, entry: Entry) -> str:
        """Short enough for a sentence or a figure, and safe to print."""
        return self._names[entry.name]

    def colour(self, entry: Entry) -> str:
        models = self.comparison.models
        if entry in models[: len(PALETTE)]:
            return PALETTE[models.index(entry)]
        return NEUTRAL if entry in models else BASELINE

    def file_name(self, entry: Entry) -> str:
        """The place in the leaderboard keeps apart names that differ only in unsafe characters."""
        place = self.comparison.entries.index(entry) + 1
        return f"{place}-{slug(entry.name)}".rstrip("-")

    def estimate(self, entry: Entry, part: Part | None = None) -> Estimate | None:
        return entry.estimate(part or self.ranked_on, self.metric)

    def _scored(self, entries: list[Entry]) -> list[Entry]:
        estimates = [self.estimate(c) or self.estimate(c, "held_out") for c in entries]
        return [c for c, e in zip(entries, estimates, strict=True) if e and e.defined]

    @cached_property
    def models(self) -> list[Entry]:
        """Those that have a score, best first."""
        return self._scored(self.comparison.models)

    @property
    def best(self) -> Entry | None:
        return next(iter(self.models), None)

    @cached_property
    def contenders(self) -> list[Entry]:
        """Those that could be best, best first."""
        return [c for c in self.models if self.comparison.could_be_best.get(c.name)]

    @property
    def has_field(self) -> bool:
        """Whether there are more models than one pair's verdict covers."""
        return len(self.models) > 2

    @property
    def finalized(self) -> Entry | None:
        return next((c for c in self.models if c.name == self.comparison.finalized), None)

    @property
    def chosen(self) -> Entry | None:
        """The model that the summary and the report lead with. A gate's is the one to use."""
        if gate := self.comparison.gate:
            pair = self.comparison.pairs[0]
            kept = (own for own in self.models if own.name == (pair.a if gate.passed else pair.b))
            return next(kept, self.best)
        return self.finalized or self.best

    @cached_property
    def baseline(self) -> Entry | None:
        """The strongest."""
        return next(iter(self._scored(self.comparison.baselines)), None)

    @property
    def detailed(self) -> list[tuple[Entry, Assessment]]:
        """The models that a report shows in full. Each model's own run has its figures."""
        return [(c, c.assessment) for c in self.chosen_first[:_MOST_DETAILED] if c.assessment]

    @property
    def is_ensemble(self) -> bool:
        """Whether the chosen model is saved as its folds' vote, whose held-out score counts."""
        own = self.chosen.assessment if self.chosen else None
        return own is not None and own.record.is_ensemble

    @property
    def held_out_part(self) -> Part:
        return "held_out_ensemble" if self.is_ensemble else "held_out"

    @property
    def chosen_first(self) -> list[Entry]:
        chosen = self.chosen
        return sorted(self.models, key=lambda model: model is not chosen)

    @property
    def failed(self) -> list[Entry]:
        return [c for c in self.comparison.entries if c.failure]

    @property
    def scoring(self) -> Scoring | None:
        scorings = (c.assessment.scoring for c in self.comparison.entries if c.assessment)
        return next(scorings, None)

    @cached_property
    def digits(self) -> Digits:
        first = self.best or self.baseline
        return Digits.suiting(self.metric, self.estimate(first) if first else None)

    def match(self, one: Entry | None, other: Entry | None) -> PairView | None:
        if one is None or other is None or (pair := self.comparison.pair(one, other)) is None:
            return None
        return PairView(one, other, pair)

    def lead(self, match: PairView, evidence: Evidence) -> float:
        """How much better `one` is than `other`, whichever way the metric runs."""
        return self.metric.sign * match.difference(evidence)[0]

    def as_tested(self, pair: Pair) -> PairView:
        return PairView(self.comparison.entry(pair.a), self.comparison.entry(pair.b), pair)

    @cached_property
    def rivals(self) -> list[PairView]:
        """The chosen model against each other one that it was tested against."""
        return [m for other in self.chosen_first[1:] if (m := self.match(self.chosen, other))]

    @cached_property
    def against_baseline(self) -> PairView | None:
        """The chosen model against the strongest baseline, or the one that --against named."""
        matches = (self.match(self.chosen, other) for other in self.comparison.baselines)
        return next((match for match in matches if match and match.outcome != "untested"), None)

    @property
    def leading(self) -> PairView | None:
        """The pair that the verdict turns on: the first unbeaten rival, else the runner-up."""
        unbeaten = [match for match in self.rivals if match.outcome != "better"]
        unbeaten.sort(key=lambda match: match.other not in self.contenders)
        return next(iter(unbeaten or self.rivals), self.against_baseline)
