"""Categories that a person would take for one, such as Rome, rome and `Rome.`."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pandas as pd

from evaltrack._data.labels import label_stem
from evaltrack._errors import Notice, examples

# A column of more is words or ids, where case is seldom a slip.
MOST_CATEGORIES = 1_000
_ALIKE = "differ only in case, width or trailing punctuation"


def distinct_words(column: pd.Series) -> list[str]:
    """In order of appearance. Dropping the gaps first would cost a wide table seconds."""
    return [word for word in column.unique().tolist() if isinstance(word, str)]


def similar_categories(table: pd.DataFrame, kinds: Mapping[str, str]) -> list[Notice]:
    found = {}
    for name, kind in kinds.items():
        if kind == "category" and len(seen := distinct_words(table[name])) <= MOST_CATEGORIES:
            found[name] = _groups(seen)
    if not any(found.values()):
        return []
    columns = f"see {examples(name for name in found if found[name])}"
    message, private = (
        f"Some categories {_ALIKE}, and count as separate ones: {which}. "
        "If they are the same, spell them alike."
        for which in (columns, _listed(found))
    )
    return [Notice("similar-categories", message, private)]


def unseen_look_alikes(table: pd.DataFrame, categories: dict[str, list[str]]) -> str | None:
    """A warning about new rows' categories that training saw only in another spelling."""
    found = {}
    for name, listed in categories.items():
        seen = set(listed)
        groups = _groups([*listed, *sorted(set(distinct_words(table[name])) - seen)])
        found[name] = [group for group in groups if group[0] in seen and group[-1] not in seen]
    if not any(found.values()):
        return None
    return (
        f"Warning: some categories are new to the model, but {_ALIKE} from the first one shown, "
        f"which it knows: {_listed(found)}. If they are the same, spell them alike."
    )


def _groups(words: Iterable[str]) -> list[list[str]]:
    by_stem = defaultdict(list)
    for word in words:
        by_stem[label_stem(unicodedata.normalize("NFKC", word))].append(word)
    return [group for group in by_stem.values() if len(group) > 1]


def _listed(found: dict[str, list[list[str]]]) -> str:
    parts = [f"{examples(group)} in {name!r}" for name in found for group in found[name]]
    return "; ".join(parts[:5]) + (f"; and {len(parts) - 5:,} more" if len(parts) > 5 else "")
