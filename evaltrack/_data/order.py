"""The order of classes that have one, from the lowest to the highest."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from evaltrack._data.labels import label_number, label_stem, match_label
from evaltrack._errors import InputError, examples


def numbers_of(labels: Sequence[str]) -> list[Decimal] | None:
    """None unless every one is a number."""
    numbers = [label_number(label.replace("−", "-")) for label in labels]
    return None if None in numbers else [number for number in numbers if number is not None]


def listed_classes(given: Sequence[str]) -> list[str]:
    """The names in --order: a list with commas, or one for each flag."""
    return [name.strip() for name in (given[0].split(",") if len(given) == 1 else given)]


def scale_of(labels: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    """Every step of the scale. It has the `labels` as they are spelt, and may have more."""
    if not given:
        return _by_number(labels)
    by_stem = {label_stem(label): label for label in labels}
    scale = tuple(
        by_stem.get(label_stem(name), name)
        if (code := match_label(name, labels)) is None
        else labels[code]
        for name in listed_classes(given)
    )
    if len(set(scale)) < len(scale) or "" in scale:
        raise InputError(f"--order must name each class once, and has {examples(scale, 20)}.")
    if absent := [label for label in labels if label not in scale]:
        raise InputError(
            f"The order ({examples(scale, 20)}) lacks {examples(absent)}. List every class in "
            "--order, from the lowest. Give one that is off the scale to --missing."
        )
    return scale


def grown_scale(labels: Sequence[str], scale: tuple[str, ...]) -> tuple[str, ...]:
    """A study's scale, for other rows. One that goes by number takes in new numbers."""
    new = [label for label in labels if match_label(label, scale) is None]
    if new and (numbers := numbers_of(scale)) and numbers == sorted(numbers) and numbers_of(new):
        scale = _by_number([*scale, *new])
    return scale_of(labels, scale)


def steps_of(labels: Sequence[str], scale: Sequence[str]) -> np.ndarray:
    """Each class's place on the scale."""
    return np.array([scale.index(label) for label in labels])


def _by_number(labels: Sequence[str]) -> tuple[str, ...]:
    if (numbers := numbers_of(labels)) is None:
        if len(labels) <= 2:  # either way round, they are one step apart
            return tuple(labels)
        raise InputError(
            f"The classes {examples(labels, 20)} are not all numbers, so list them from the lowest "
            "to the highest, as in --order low,medium,high."
        )
    numbers, scale = map(list, zip(*sorted(zip(numbers, labels, strict=True)), strict=True))
    for end, rest in ((0, numbers[1:]), (-1, numbers[:-1])):
        if len(rest) > 2 and abs(numbers[end] - rest[end]) >= rest[-1] - rest[0]:
            raise InputError(
                f"The class {scale[end]} lies far from the others. If it means that there is no "
                "code, give it to --missing. If it is on the scale, list every step in --order."
            )
    return tuple(scale)
