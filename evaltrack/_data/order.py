"""The order of classes that have one, from the lowest to the highest."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import compress, pairwise

import numpy as np

from evaltrack._data.labels import label_number, label_stem, match_label
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError, examples

_LONGEST_RATING = 10


def numbers_of(labels: Sequence[str]) -> list[Decimal] | None:
    """None unless every one is a number."""
    numbers = [label_number(label.replace("−", "-")) for label in labels]
    return None if None in numbers else [number for number in numbers if number is not None]


def listed_classes(given: Sequence[str]) -> list[str]:
    """The names in --order: a list with commas, or one for each flag."""
    return [name.strip() for name in (given[0].split(",") if len(given) == 1 else given)]


def scale_of(
    labels: Sequence[str], given: Sequence[str], answers: Sequence[str] = ()
) -> tuple[str, ...]:
    """Every step of the scale. It has the `labels` as they are spelt, and may have more.

    `answers` are further classes, which only a model gave. They never stretch it.
    """
    if not given:
        scale = _by_number(labels)
        return _by_number([*scale, *more], False) if (more := _fitting(scale, answers)) else scale
    needed, labels = labels, [*labels, *answers]
    by_stem = {label_stem(label): label for label in labels}
    scale = tuple(
        by_stem.get(label_stem(name), name)
        if (code := match_label(name, labels)) is None
        else labels[code]
        for name in listed_classes(given)
    )
    if len(set(scale)) < len(scale) or "" in scale:
        raise InputError(f"--order must name each class once, and has {examples(scale, 20)}.")
    if absent := [label for label in needed if label not in scale]:
        raise InputError(
            f"The order ({examples(scale, 20)}) lacks {examples(absent)}. List every class in "
            "--order, from the lowest. Give one that is off the scale to --missing."
        )
    return scale


def scale_of_rows(
    rows: Rows, given: Sequence[str], recorded: tuple[str, ...] = ()
) -> tuple[str, ...]:
    """Unless one is `given`, a study's stays. If that goes by number, it takes in new numbers."""
    occurs = np.isin(np.arange(len(rows.labels)), [rows.y_true, rows.latest])
    labels, answers = (list(compress(rows.labels, own)) for own in (occurs, ~occurs))
    new = [label for label in labels if match_label(label, recorded) is None]
    if new and (numbers := numbers_of(recorded)) and numbers == sorted(numbers) and numbers_of(new):
        recorded = _by_number([*recorded, *new])
    return scale_of(labels, given or recorded, answers)


def steps_of(labels: Sequence[str], scale: Sequence[str]) -> np.ndarray:
    """Each class's place on the scale; NaN if it has none."""
    return np.array([scale.index(label) if label in scale else np.nan for label in labels], float)


def far_ends(numbers: Sequence[Decimal]) -> list[Decimal]:
    """Of sorted numbers, an end as far from the others as those are wide, as 9 from 1 to 5."""
    ends = ((numbers[0], numbers[1:], 0), (numbers[-1], numbers[:-1], -1))
    return [
        end
        for end, rest, side in ends
        if len(rest) > 2 and abs(end - rest[side]) >= rest[-1] - rest[0]
    ]


def _fitting(scale: Sequence[str], answers: Sequence[str]) -> list[str]:
    """The numbers that are a step of the scale, which nobody happened to use. 3.5 is none."""
    if not (numbers := numbers_of(scale)) or len(numbers) < 2:
        return []
    low, high = numbers[0], numbers[-1]
    is_short = high - low <= _LONGEST_RATING and all(each % 1 == 0 for each in numbers)
    step = 1 if is_short else min(b - a for a, b in pairwise(numbers)) or 1
    given = {word: own[0] for word in answers if (own := numbers_of([word]))}
    return [w for w, n in given.items() if low - step <= n <= high + step and (n - low) % step == 0]


def _by_number(labels: Sequence[str], are_peoples: bool = True) -> tuple[str, ...]:
    if (numbers := numbers_of(labels)) is None:
        if len(labels) <= 2:  # either way round, they are one step apart
            return tuple(labels)
        raise InputError(
            f"The classes {examples(labels, 20)} are not all numbers, so list them from the lowest "
            "to the highest, as in --order low,medium,high."
        )
    numbers, scale = map(list, zip(*sorted(zip(numbers, labels, strict=True)), strict=True))
    for end in far_ends(numbers) if are_peoples else ():
        raise InputError(
            f"The class {end} lies far from the others. If it means that there is no code, give it "
            "to --missing. If it is on the scale, list every step in --order."
        )
    return tuple(scale)
