"""Column names: matched whatever their letter case or spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from evaltrack._errors import InputError, examples, suggest

OBJECTS = "(objects)"  # the one column of rows that are no table
UNNAMED = "Unnamed: "  # and its position: a column whose header is blank


def fold_name(name: object) -> str:
    """The same for `Total Charges`, `total_charges` and `TotalCharges`."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", str(name)).casefold())


def find_column(given: object, names: Iterable[str]) -> str:
    """The one name that `given` means."""
    names = list(names)
    if str(given) in names:
        return str(given)
    folded = fold_name(given)
    matches = [name for name in names if fold_name(name) == folded]
    if len(matches) > 1:
        raise InputError(f"{str(given)!r} could mean {examples(matches)}. Spell it exactly.")
    if not matches:
        raise InputError(
            f"There is no column {examples([str(given)])}. {suggest(str(given), names)}"
        )
    return matches[0]


def column_keys(names: Sequence[str]) -> list[str]:
    """Folded names. Columns that only case or spacing tells apart (x and X) keep their spelling."""
    folded = [fold_name(name) for name in names]
    counts = Counter(folded)
    return [
        key if counts[key] == 1 else f"{key} {name}"
        for key, name in zip(folded, names, strict=True)
    ]


def pair_columns(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """The name in another table of each of `wanted` that it has."""
    by_key = dict(zip(column_keys(names), names, strict=True))
    exact = set(names)
    return {
        name: name if name in exact else by_key[key]
        for name, key in zip(wanted, column_keys(wanted), strict=True)
        if name in exact or key in by_key
    }


def distinct_names(header: Iterable[object]) -> list[str]:
    """Tidy names. Blank and repeated ones are named as pandas does, so fingerprints agree."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        base = " ".join(unicodedata.normalize("NFC", str(cell)).split()) or f"{UNNAMED}{position}"
        name = base
        while name in names:
            repeats[base] += 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)
