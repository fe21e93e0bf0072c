"""The tags by which other versions of a study's data are found. Importing this module is quick."""

from evaltrack._data.names import fold_name
from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._record.record import DataFacts
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags


def data_tags(data: DataFacts, splits: Splits) -> dict[str, str]:
    found = {
        tags.DATASET: data.name[:200],
        tags.DATA: data.fingerprint,
        tags.SPLITS: splits.fingerprint,
        tags.HELD_OUT: splits.held_out_fingerprint or "none",
    }
    return (
        found | lineage_tags(data, splits.rows) | ({tags.CARRIED: "true"} if splits.carried else {})
    )


def lineage_tags(data: DataFacts, rows: Rows) -> dict[str, str]:
    found = {}
    if rows.ids is not None:
        found[tags.LINEAGE] = digest((fold_name(data.roles.get("id", "")), fold_name(rows.target)))
    if rows.keys is not None:
        # A text is recognised whichever columns stand beside it.
        columns = sorted(map(fold_name, data.kinds)) if "text" not in data.kinds.values() else []
        found[tags.FEATURES] = digest(fold_name(rows.target), columns)
    return found
