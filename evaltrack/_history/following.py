"""Which rows of an earlier study are in this data, whose labels and order may have changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import column_keys
from evaltrack._data.row_keys import places_among, recall, remember, unguarded
from evaltrack._data.rows import Rows
from evaltrack._data.same_rows import Keys
from evaltrack._digest import digest
from evaltrack._history.identities import DataIdentities, identities, occurrences
from evaltrack._record.record import DataFacts

_SAME_LABELS = 0.8  # of the rows that share an id, where their content cannot show it
_IN_PLACE = 0.9
_FEWEST_IN_ORDER = 50
_LAST_RUN = 128  # rows; see row_keys


class Followed(NamedTuple):
    """An earlier study's rows, as they are found in this data."""

    places: np.ndarray  # each row's position in the earlier study, or -1
    same_content: bool = True  # otherwise only their ids or places agree, and their labels
    by_id: bool | None = None  # whether the ids are that study's; None if nothing shows it


def remember_study(dataset: Dataset) -> None:
    key = _key(DataFacts.of(dataset, None), dataset.rows)
    remember(key, lambda: identities(dataset.table, dataset.kinds).hashes)


def _key(data: DataFacts, rows: Rows) -> str:
    return digest("identities", data.fingerprint, sorted(data.kinds.items()), rows.numbers)


class Follower:
    """A finder of earlier studies' rows in this data."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.identities = dataset, DataIdentities(dataset)

    def follow(self, then: Rows, data: DataFacts) -> Followed:
        """By their ids, where content or labels bear those out; else by content; else by place."""
        now, (content, places) = self.dataset.rows, self._by_content(then, data)
        if now.ids is not None and then.ids is not None:
            by_id = pd.Index(unguarded(then.ids)).get_indexer_for(unguarded(now.ids))
            if len(by_id) == len(now) and len(shared := np.flatnonzero(by_id >= 0)):
                is_alike = by_id[shared] == places[shared]
                if content is not None:
                    is_alike |= content.new[shared] == content.known[by_id[shared]]
                if is_alike.mean() >= 0.5:
                    return Followed(by_id, by_id=True)
                is_more = len(shared) > np.sum(places >= 0)
                if is_more and _labels_agree(now[shared], then[by_id[shared]]):
                    return Followed(by_id, same_content=False, by_id=True)
        if 2 * np.sum(places >= 0) >= len(then):
            return Followed(places, by_id=False)
        in_place = pd.Index(then.numbers).get_indexer(now.numbers)
        if _is_same_order(now, then, in_place):
            return Followed(in_place, same_content=False, by_id=False)
        return Followed(places)

    def _by_content(self, then: Rows, data: DataFacts) -> tuple[Keys | None, np.ndarray]:
        """By unchanged columns; else by this machine's hashes; else by stored keys."""
        now = self.dataset.rows
        if self._has_same_features(data):
            return None, pd.Index(then.numbers).get_indexer(now.numbers)
        ours, theirs = self.identities.by(data.kinds), recall(_key(data, then))
        if ours is not None and theirs is not None:
            content = Keys(ours.hashes, theirs)
            return content, _by_hashes(content, ours.is_long, now, then)
        if now.keys is None or then.keys is None:
            return None, np.full(len(now), -1)
        return Keys(now.keys[:, 0], then.keys[:, 0]), _by_keys(now, then)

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


def _is_same_order(now: Rows, then: Rows, places: np.ndarray) -> bool:
    """Whether the labels run alike, and not just because both files are sorted by them."""
    there = np.flatnonzero(places >= 0)
    if len(there) < max(_IN_PLACE * len(then), _FEWEST_IN_ORDER):
        return False
    ours, theirs = now[there], then[places[there]]
    return _labels_agree(ours, theirs) and not _labels_agree(ours[1:], theirs[:-1])


def _by_hashes(content: Keys, is_long: np.ndarray, now: Rows, then: Rows) -> np.ndarray:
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
