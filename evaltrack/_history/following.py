"""Which rows of an earlier study are in this data, whose labels and order may have changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import column_keys
from evaltrack._data.remembered import recall, remember
from evaltrack._data.row_keys import places_among, unguarded
from evaltrack._data.rows import Rows
from evaltrack._data.same_rows import Keys
from evaltrack._digest import digest
from evaltrack._history.identities import DataIdentities, identities, occurrences
from evaltrack._record.record import DataFacts

_SAME_LABELS = 0.8  # of the rows that share an id, where their content cannot show it
_IN_PLACE = 0.9
_LAST_RUN = 128  # rows; see row_keys


class Followed(NamedTuple):
    places: np.ndarray  # each row's position in the earlier study, or -1
    same_content: bool = True  # otherwise only their ids and labels agree


def remember_study(dataset: Dataset) -> None:
    key = _key(DataFacts.of(dataset, None), dataset.rows)
    remember(key, lambda: identities(dataset.table, dataset.kinds).hashes)


def _key(data: DataFacts, rows: Rows) -> str:
    return digest("identities", data.fingerprint, sorted(data.kinds.items()), rows.numbers)


class Follower:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.identities = dataset, DataIdentities(dataset)

    def follow(self, then: Rows, data: DataFacts) -> Followed:
        """By unchanged columns; else by ids; else by this machine's hashes; else by stored keys."""
        now = self.dataset.rows
        if self._has_same_features(data):
            return Followed(pd.Index(then.numbers).get_indexer(now.numbers))
        ours, theirs = self.identities.by(data.kinds), recall(_key(data, then))
        if ours is not None and theirs is not None:
            content = Keys(ours.hashes, theirs)
            places = _by_content(content, ours.is_long, now, then)
        elif now.keys is not None and then.keys is not None:
            content, places = Keys(now.keys[:, 0], then.keys[:, 0]), _by_keys(now, then)
        else:
            content, places = None, np.full(len(now), -1)
        if now.ids is None or then.ids is None:
            return Followed(places)
        by_id = pd.Index(unguarded(then.ids)).get_indexer_for(unguarded(now.ids))
        if not len(shared := np.flatnonzero(by_id >= 0)) or len(by_id) > len(now):
            return Followed(places)
        is_alike = by_id[shared] == places[shared]
        if content is not None:
            is_alike |= content.new[shared] == content.known[by_id[shared]]
        if is_alike.mean() >= 0.5:
            return Followed(by_id)
        if len(shared) > np.sum(places >= 0) and _labels_agree(now[shared], then[by_id[shared]]):
            return Followed(by_id, same_content=False)
        return Followed(places)

    def _has_same_features(self, data: DataFacts) -> bool:
        ours, theirs = self.dataset.column_hashes, data.column_hashes
        keys = column_keys(list(data.kinds)) or ["(matrix)"]
        return all(key in ours and ours[key] == theirs.get(key) for key in keys)


def _labels_agree(now: Rows, then: Rows) -> bool:
    """Any two data sets may number their rows alike, and have mostly one class."""
    ours, theirs = now.shown(now.latest), then.shown(then.latest)
    by_chance = (pd.Series(ours).value_counts() * pd.Series(theirs).value_counts()).sum()
    by_chance /= len(ours) ** 2
    return bool(np.mean(ours == theirs) >= max(_SAME_LABELS, (1 + by_chance) / 2))


def _by_content(content: Keys, is_long: np.ndarray, now: Rows, then: Rows) -> np.ndarray:
    """Copies pair by their place in the file, then by their label, then in their order."""
    places = np.array(pd.Index(then.numbers).get_indexer(now.numbers))
    places[content.new != content.known[places]] = -1
    if np.sum(places >= 0) < _IN_PLACE * len(then):
        places[:] = -1
    # Two samples of a table of few values share rows by chance.
    is_related = (places >= 0).any() or content.overlap(np.arange(len(now)), np.arange(len(then)))
    labels = (pd.util.hash_array(each.shown(each.latest)) for each in (now, then))
    for keys in (Keys(*(own ^ label for own, label in zip(content, labels, strict=True))), content):
        new = np.flatnonzero((places < 0) & (is_long | is_related))
        free = np.setdiff1d(np.arange(len(then)), places)
        if len(new) and len(free):
            found = occurrences(keys.known[free]).get_indexer(occurrences(keys.new[new]))
            places[new] = np.append(free, -1)[found]
    return places


def _by_keys(now: Rows, then: Rows) -> np.ndarray:
    """Added rows change the last run of keys, but rows that follow on from known ones are known."""
    assert now.keys is not None and then.keys is not None
    places = places_among(now.keys, then.keys)
    last = np.arange(max(0, len(then) - _LAST_RUN), len(then))
    in_place = np.sum(places == np.arange(len(now)))
    if len(now) > len(then) and in_place > _IN_PLACE * last[0]:
        last = last[(places[last] < 0) & ~np.isin(last, places)]
        places[last] = last
    return places
