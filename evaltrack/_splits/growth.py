"""Where rows go that an earlier run did not have. Known rows keep their place."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaltrack._splits import by_group
from evaltrack._splits.structure import Structure

_UNPLACED = -2


@dataclass(frozen=True)
class Growth:
    before: np.ndarray  # each row's position in the earlier run, or -1
    structure: Structure
    rng: np.random.Generator

    def carried(self, earlier_places: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The places of `rows`. A new one joins the known rows of its time, or of its group."""
        periods, groups, before = self.structure.periods, self.structure.groups, self.before[rows]
        known = pd.Series(earlier_places[before]).where(before >= 0)
        if periods is not None:
            by_period = known.groupby(periods[rows]).max().ffill().bfill()
            known = known.fillna(pd.Series(by_period.loc[periods[rows]].to_numpy()))
        elif groups is not None:
            known = known.fillna(known.groupby(groups[rows]).transform("first"))
        return np.array(known.fillna(_UNPLACED), dtype=int)

    def set_aside(self, was_aside: np.ndarray, share: float, rows: np.ndarray) -> np.ndarray:
        places = self.carried(was_aside.astype(int), rows)
        new = rows[places == _UNPLACED]
        size = round(share * len(new))
        added = self.structure.set_aside(new, size, self.rng) if size else new[:0]
        return np.union1d(rows[places == 1], added)

    def dealt(self, earlier_folds: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
        places = self.carried(earlier_folds, rows)
        new, classes = places == _UNPLACED, self.structure.classes[rows]
        if new.any():
            taken = np.zeros((count, classes.max() + 1))
            np.add.at(taken, (places[~new], classes[~new]), 1)
            units = self.structure.units(rows)[new]
            places[new] = by_group.deal(units, classes[new], count, self.rng, taken=taken)
        return places
