"""How often the check of new rows names a column of real tables, unchanged and changed.

    python benchmarks/drift.py titanic.csv:Survived telco.csv:Churn --trials 300

Each trial draws a study's rows and a batch of others. FILE:TARGET:GROUP draws whole groups.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from evaltrack._data.drift import find_drift, profile_of
from evaltrack._data.load import load_dataset
from evaltrack._options.reading import DataOptions

BATCHES = (1, 20, 100, 1000)


def changed(table: pd.DataFrame, kinds: dict, rng: np.random.Generator):
    """What is done, to which column, and the new cells."""
    few = [n for n in kinds if kinds[n] == "category" and 1 < table[n].nunique() <= 10]
    amounts = [n for n in kinds if kinds[n] == "number" and table[n].nunique() > 10]
    if few:
        name = rng.choice(few)
        commonest = table[name].mode()[0]
        yield "commonest category respelt", name, table[name].replace(commonest, "respelt")
    if amounts:
        name = rng.choice(amounts)
        yield "numbers times 1,000", name, table[name] * 1000
        yield "numbers up by half an SD", name, table[name] + table[name].std() / 2
        yield "a fifth emptied", name, table[name].mask(rng.random(len(table)) < 0.2)
        yield "all emptied", name, table[name] * np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    found: dict[tuple, Counter] = {}
    for given in options.tables:
        file, target, *group = given.split(":")
        reading = DataOptions(target=target, group=next(iter(group), None), task="classification")
        try:
            data = load_dataset(file, None, reading)
        except ValueError:
            data = load_dataset(file, None, replace(reading, task="regression"))
        units = np.arange(len(data)) if data.rows.groups is None else data.rows.groups
        rng = np.random.default_rng(options.seed)
        for _ in range(options.trials):
            place = rng.permutation(units.max() + 1)[units]
            order = np.argsort(place, kind="stable")
            size = min(rng.choice([300, 1000, 3000]), len(data) // 2)
            old, rest = (
                order[place[order] < place[order[size]]],
                order[place[order] >= place[order[size]]],
            )
            profile = profile_of(data, old, place[old] < place[old].max() / 5, {})
            for rows in BATCHES:
                batch = data.table.iloc[rest[:rows]]
                cases = [
                    ("unchanged", None, None),
                    *(changed(batch, data.kinds, rng) if rows == 100 else ()),
                ]
                for what, name, cells in cases:
                    table = batch if name is None else batch.assign(**{name: cells})
                    refused = {each.column for each in profile.changes(table, data.spelling)}
                    named = refused | {each.column for each in find_drift(profile, table)}
                    key = (what, data.name, rows) if name is None else (what, "all", rows)
                    hits = [name in each if name else bool(each) for each in (refused, named)]
                    found.setdefault(key, Counter()).update(
                        trials=1, refused=hits[0], named=hits[1]
                    )
    for (what, name, rows), counts in sorted(found.items()):
        refused, named = (counts[key] / counts["trials"] for key in ("refused", "named"))
        print(f"{what:28}{name:16}{rows:6} rows  refused {refused:6.1%}  named {named:6.1%}")


if __name__ == "__main__":
    main()
