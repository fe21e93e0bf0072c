"""`splits`: a run's splits, for a training loop in any framework."""

import numpy as np
import pandas as pd

from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.sheet import Sheet
from evaltrack._errors import InputError
from evaltrack._options.commands import ExportOptions
from evaltrack._output import write_output
from evaltrack._splits.table import Splits
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import finder_for
from evaltrack._tracking.loader import load_record

_MOST_LINES = 100_000_000


def export_splits(reference: str, options: ExportOptions) -> Sheet:
    with connected(locate(options.tracking_uri)) as tracker:
        run = finder_for(tracker, options.experiment).one(reference)
        record = load_record(tracker, run)
    check_outputs(options, *record.inputs)
    table = split_lines(record.splits)
    if options.output:
        write_output(options.output, table.to_csv(index=False).encode())
    return Sheet(table)


def split_lines(splits: Splits) -> pd.DataFrame:
    """A line for each row in each fold; the held-out set counts as one more."""
    if len(splits.folds) * len(splits.training) > _MOST_LINES:
        raise InputError(f"These splits would take more than {_MOST_LINES:,} lines.")
    cuts = [(0, f.repeat, f.index, splits.train(f), f.test) for f in splits.folds]
    if len(splits.held_out):
        cuts.append((1, 0, 0, splits.training, splits.held_out))
    lines, numbers = [], splits.rows.file_rows
    for part, repeat, fold, train, test in cuts:
        rows = np.union1d(train, test)
        columns = np.broadcast_arrays(numbers[rows], part, repeat, fold, np.isin(rows, test))
        lines.append(np.column_stack(columns).astype(np.int32))
    row, part, repeat, fold, is_test = np.concatenate(lines).T
    return pd.DataFrame(
        {
            "row": row,
            "part": np.array(["cv", "held_out"], object)[part],
            "repeat": repeat,
            "fold": fold,
            "role": np.array(["train", "test"], object)[is_test],
        }
    )
