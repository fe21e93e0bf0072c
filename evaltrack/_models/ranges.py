"""The settings that a model is tuned among: a whole grid, or an even sample of its ranges.

Several `tune(…)` multiply. A range stands wherever `tune(…)` does, or inside one, in a spec and in
Python:

- `between(0.1, 0.9)`: Numbers from one end to the other.
- `between(2, 12)`: Whole numbers, because neither end has a decimal point.
- `between(0.01, 100, log=True)`: As many for each factor of ten.
- `loguniform(0.01, 100)`: A SciPy distribution's quantiles. A spec may name `uniform`,
  `loguniform`, `randint`, `norm`, `lognorm`, `expon`, `gamma` and `beta`; in Python any will do.

A model with a range gets `--candidates` settings (default 20), drawn from `--seed` as a Latin
hypercube: cut a range into 20 equally likely parts, and each has one candidate. Lists beside a
range do not multiply that number; their values share the candidates evenly. The seed is no part of
the model's configuration, but the ranges, the number and the racing are.

- With `--validation` the validation rows choose, nothing races, and their score is labelled
  optimistic. With `--folds 0`, five inner folds choose.
- Ties go to the candidate that is listed first, and among drawn ones to the lowest.
- No setting is tried twice, so a narrow range of whole numbers gives fewer candidates.
- If both the arguments of a `file.py:function` and the estimator that it returns are tuned, the two
  searches multiply.
- Candidates that agree on their first pipeline steps share those steps' fits in each fold, so a
  search over a classifier's settings builds its TF-IDF features once.
- One fold's search is usually one task. If that would leave over a fifth of the workers idle, as
  with one validation split or a large cluster, the candidates are dealt out as tasks of their own.
  The results are the same.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.stats import qmc

from evaltrack._errors import InputError, examples
from evaltrack._models.spec import NamedDistribution, between, tune

# Shares that are no round numbers, so that only a discrete range is whole at all of them.
_PROBES = np.arange(1, 22) / math.sqrt(485)
MOST_CANDIDATES = 10_000
_REDRAWS = 12


@dataclass(frozen=True)
class Range:
    """A range of a tuned value, known by its quantiles."""

    quantile: Callable[[Any], Any]
    whole: bool
    log: bool  # how it is best shown
    members: range | None = None  # all of its values, where they can be listed

    def at(self, share: float, leeway: float = 1e-4) -> float:
        """The quantile, in as few digits as stay within `leeway`: what is shown is what is used."""
        if self.whole:
            return int(self.quantile(share))
        leeway = min(leeway, share / 2, (1 - share) / 2)
        low, exact, high = map(float, self.quantile(share + leeway * np.array([-1, 0, 1])))
        rounded = (float(f"{exact:.{digits}g}") for digits in range(2, 17))
        return next((value for value in rounded if low <= value <= high), exact)

    @property
    def definition(self) -> list[object]:
        """The same for equal ranges, however they were written."""
        ends = self.members and [self.members.start, self.members.stop]
        return [self.whole, ends, *(f"{value:.9g}" for value in self.quantile(_PROBES))]


def range_of(value: Any) -> Range | None:
    """The range that the value stands for; None for an ordinary value."""
    if isinstance(value, between):
        return _between(value._low, value._high, value._log)
    if isinstance(value, NamedDistribution):
        try:
            value = getattr(stats, value.name)(*value.arguments, **value.keywords)
        except (TypeError, ValueError):
            raise InputError(f"scipy.stats.{value.name} does not take these arguments.") from None
    if isinstance(getattr(value, "dist", None), stats.rv_continuous | stats.rv_discrete):
        return _distribution(value.ppf, value.dist.name)
    if type(value).__module__.startswith("scipy.stats.") and hasattr(value, "icdf"):
        return _distribution(value.icdf, type(value).__name__)
    return None


def _between(low: float, high: float, log: bool) -> Range:
    whole = isinstance(low, int) and isinstance(high, int)
    start, end = float(low), float(high + whole)  # n stands for all from n up to n + 1

    def quantile(share: Any) -> Any:
        value = start ** (1 - share) * end**share if log else start + share * (end - start)
        return np.clip(np.floor(value) if whole else value, float(low), float(high))

    return Range(quantile, whole, log, range(int(low), int(high) + 1) if whole else None)


def _distribution(quantile: Callable[[Any], Any], name: str) -> Range:
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(quantile(_PROBES), float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != _PROBES.shape or not np.isfinite(values).all():
        raise InputError(f"The distribution {name} gives no numbers. Check its arguments.")
    whole = bool((values == values.round()).all() and np.abs(values).max() < 2**40)
    low, middle, high = values[0], np.median(values), values[-1]
    return Range(quantile, whole, log=bool(low > 0 and middle - low < (high - low) / 4))


class Choice(NamedTuple):
    """One argument's value in one setting."""

    value: Any
    drawn: bool = False  # from a range; otherwise it was listed
    log: bool = False


Setting = dict[str, Choice]
_Place = tuple[int, float | None]  # which of an argument's options, and where in it if a range


def values_of(setting: Setting) -> dict[str, Any]:
    return {key: choice.value for key, choice in setting.items()}


class Space:
    """The settings among which a model is tuned.

    Each tuned argument has a list of options, and each option is a value or a range.
    """

    def __init__(self, arguments: Mapping[str, Any], model: str) -> None:
        self._model = examples([model])
        self._options: dict[str, list[Any]] = {}
        for key, value in arguments.items():
            if isinstance(value, tune):
                self._options[key] = [range_of(each) or each for each in value._values]
            elif found := range_of(value):
                self._options[key] = [found]

    @property
    def ranges(self) -> list[object]:
        """Their definitions; none for a plain grid."""
        return [
            [key, number, option.definition]
            for key, options in self._options.items()
            for number, option in enumerate(options)
            if isinstance(option, Range)
        ]

    def count(self, draws: int) -> int:
        """How many settings there will be, at most."""
        return int(min(self._size(), draws))

    def settings(self, count: int, seed: int) -> list[Setting]:
        """One empty setting where nothing is tuned."""
        if not self.ranges or self._size() <= count:
            return self._grid()
        if (longest := self._longest) > count:
            raise InputError(
                f"The model {self._model} lists {longest:,} values beside a range, so "
                f"--candidates must be {longest:,} or more."
            )
        # Whole numbers and listed values repeat, so it may take more points to reach the count.
        size, places = count, self._drawn(count, seed)
        for _ in range(_REDRAWS):
            if len(places) == count:
                break
            size += count - len(places)
            if len(places) < len(more := self._drawn(size, seed)) <= count:
                places = more
        return [self._setting(each) for each in places]

    def probes(self) -> list[Setting]:
        """Settings that show every option, whatever the seed. They are for fingerprints."""
        if not self.ranges:
            return self._grid()
        return [
            self._setting(
                tuple(_place(each, (turn % len(each) + 0.5) / len(each)) for each in self._lists)
            )
            for turn in range(self._longest)
        ]

    @property
    def _lists(self) -> list[list[Any]]:
        return list(self._options.values())

    @property
    def _longest(self) -> int:
        return max(map(len, self._lists))

    def _size(self) -> float:
        return math.prod(sum(map(_size, options)) for options in self._lists)

    def _grid(self) -> list[Setting]:
        if (count := self._size()) > MOST_CANDIDATES:
            raise InputError(
                f"The model {self._model} has {count:,} combinations to tune, and the limit is "
                f"{MOST_CANDIDATES:,}, whatever --max-fits is. List fewer values."
            )
        return [self._setting(each) for each in itertools.product(*map(_every_place, self._lists))]

    def _drawn(self, size: int, seed: int) -> list[tuple[_Place, ...]]:
        """A Latin hypercube: cut any argument into `size` equal parts, and each has one point."""
        cube = qmc.LatinHypercube(len(self._lists), optimization="random-cd", seed=seed)
        columns = []
        for options, shares in zip(self._lists, cube.random(size).T, strict=True):
            # At equal steps: left to chance, points would clump, and skip one of a few values.
            shares = shares.min() + shares.argsort().argsort() / size
            columns.append([_place(options, share, 0.05 / size) for share in shares])
        return sorted(set(zip(*columns, strict=True)))

    def _setting(self, places: tuple[_Place, ...]) -> Setting:
        return {
            key: Choice(options[n]) if value is None else Choice(value, True, options[n].log)
            for (key, options), (n, value) in zip(self._options.items(), places, strict=True)
        }


def _size(option: Any) -> float:
    if not isinstance(option, Range):
        return 1
    return option.members.stop - option.members.start if option.members else math.inf


def _every_place(options: list[Any]) -> list[_Place]:
    return [
        (number, value)
        for number, option in enumerate(options)
        for value in (isinstance(option, Range) and option.members) or [None]
    ]


def _place(options: list[Any], share: float, leeway: float = 1e-4) -> _Place:
    """The options have equal parts of the shares from 0 to 1."""
    number, within = divmod(share * len(options), 1)
    option = options[int(number)]
    within = min(max(within, leeway), 1 - leeway)  # a distribution may have no ends
    return int(number), option.at(within, leeway) if isinstance(option, Range) else None
