"""Records of one name that differ in their seed are one model, trained several times.

The model's score is the mean over its seeds. Confusion matrices, curves and lists of rows are the
first seed's.

**The test.** The rows test takes each row's mean loss over the seeds, and gives a variance V on ν
degrees of freedom. For each model, S is the variance of its seeds' scores, divided by their number
s.

```text
se² = V + Sa + Sb
1/df = (V/ν + (Sa + Sb)/w) / se²       w = (Sa + Sb)² / (Sa²/(sa − 1) + Sb²/(sb − 1))
```

The sum is Clark's (1973), and w is Welch's. Welch's rule alone would be too sure of a few seeds
beside many rows, so the two parts' degrees of freedom are averaged, much as by Cochran and Cox
(1950). Seeds are not paired between models.

On a test set, a model with one fit cannot show its own luck, so it is taken to vary as its rival's
seeds do. On folds it shows that luck already. Baselines have none. `--test` cannot name another
test.

**How often it is wrong.** Figures are per cent: the mean of the cells, and in brackets the worst. A
false winner is one between equal configurations. A miss is an interval that lacks the true gap
between different learners.

| Seeds of each | False winners, by error rate | By F1 | Misses, by error rate | By F1 |
|---|---|---|---|---|
| 3 | 0.9 (2.7) | 1.0 (2.7) | 3.0 (8.0) | 7.6 (23.7) |
| 5 | 0.6 (2.7) | 1.1 (3.7) | 2.7 (5.3) | 5.3 (11.0) |
| 10 | 0.8 (3.3) | 1.1 (4.0) | 3.5 (6.7) | 4.0 (7.3) |
| 5 against one fit | 1.4 (5.3) | 2.0 (8.0) | – | – |

In a table of items, seeds in a column that is not called `seed` count only where they plainly
differ. False winners are then 5 to 7% on average, and up to 10%; against one fit, up to 14%.

`python benchmarks/seeds.py FOLDER` measures this, in 11 minutes on one core of a 2.6 GHz Xeon. A
small network, a stochastic linear model and a forest of five trees are each trained under 150
seeds, on 1,000 rows of Adult, telco churn and SMS spam. The other rows give the truth. Each of a
cell's 300 trials draws its seeds and 500 test rows, so the standard error at 5% is 1.3 points.
"""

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
