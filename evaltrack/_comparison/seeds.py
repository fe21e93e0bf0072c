"""Records of one name that differ in their seed are one model, trained several times."""

import dataclasses
from collections.abc import Mapping, Sequence

from evaltrack._data.labels import ordered_labels
from evaltrack._digest import digest
from evaltrack._metrics.predictions import Predictions
from evaltrack._record.record import Record, seed_among, without_seed


def seed_of(record: Record) -> str | None:
    """An import may also name it as a parameter."""
    is_import = record.train is None and not record.baseline
    return record.seed or (seed_among(record.params) if is_import else None)


def with_seeds_joined(records: Sequence[Record]) -> dict[Record, Record]:
    """For each of some pairable records, the model that it belongs to."""
    families: dict[object, list[Record]] = {}
    for record in records:
        is_alone = seed_of(record) is None
        key = record if is_alone else (record.name, digest(without_seed(record.params)))
        families.setdefault(key, []).append(record)
    models: dict[Record, Record] = {}
    for family in families.values():
        by_seed = {str(seed_of(own)): own for own in sorted(family, key=lambda r: r.started)}
        models |= dict.fromkeys(family, joined_seeds(by_seed))
    return models


def joined_seeds(by_seed: Mapping[str, Record]) -> Record:
    """One record for them all, under the newest one's run. It has the parts that they all have."""
    newest = max(by_seed.values(), key=lambda own: own.started)
    if len(by_seed) == 1:
        return newest
    seeds = tuple(ordered_labels(by_seed))

    def part(name: str) -> Predictions | None:
        own = [getattr(by_seed[seed], name) for seed in seeds]
        return None if None in own else Predictions.over(own)

    return dataclasses.replace(
        newest,
        config=digest([by_seed[seed].config for seed in seeds]),
        notices=tuple(dict.fromkeys(n for own in by_seed.values() for n in own.notices)),
        cv=part("cv"),
        held_out=part("held_out"),
        seed=None,
        seeds=seeds,
    )
