"""What a missing answer in a table of `--predictions` may do to a score."""

import dataclasses

import numpy as np
import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._data.rows import NO_ANSWER
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._record.record import Record
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted


def asked_of_all(blank: pd.DataFrame) -> np.ndarray:
    asked = np.flatnonzero(~blank.any(axis=1))
    if len(asked) < 2:
        raise InputError(
            f"--blank skip leaves {counted(len(asked), 'row')} that every system has answered. "
            f"Give some of {examples(blank.columns[blank.any()])} to --drop."
        )
    return asked


def skipped_notice(blank: pd.DataFrame, left: int) -> Notice:
    return Caution.SKIPPED_ROWS(
        f"{len(blank) - left:,} of the {len(blank):,} rows have no answer from "
        f"{examples(blank.columns[blank.any()])}, and are left out. Every system is scored on the "
        f"{left:,} that remain.",
    )


def require_rule_if_it_matters(records: list[Record], blank: pd.DataFrame) -> None:
    """It does if skipping moves a score by its margin of error, or by half and past another."""
    metric = records[0].scoring.metric
    as_wrong, skipped, margins = np.zeros((3, len(records)))
    for n, record in enumerate(records):
        assessment, answered = Assessment(record), np.flatnonzero(~blank[record.name])
        whole, scored = assessment.estimate("held_out", metric), assessment.held_out
        assert whole is not None and scored is not None
        as_wrong[n], margins[n] = whole.value, np.nan_to_num((whole.high - whole.low) / 2)
        skipped[n] = metric.on_some(scored, answered) if blank[record.name].any() else whole.value
    passes = (np.sign(as_wrong[:, None] - as_wrong) != np.sign(skipped[:, None] - skipped)).any(1)
    if (np.abs(skipped - as_wrong) > margins / (1 + passes)).any():
        name = blank.sum().idxmax()
        raise InputError(
            f"{name!r} has no answer in {blank[name].sum():,} of the {len(blank):,} rows, and the "
            "result depends on what that means. If it was asked and gave none, give --blank wrong. "
            "If it was not asked, give --blank skip, which leaves those rows out for all."
        )


def require_no_stand_in(record: Record) -> None:
    """For no answer, the user's metric gets a number that is no class. It must not mind which."""
    rows, said, metric = record.splits.rows, record.held_out, record.scoring.metric
    assert said is not None
    is_open = said.values == NO_ANSWER
    if (
        not (isinstance(metric, SuppliedMetric) and is_open.any())
        or rows.native_labels.dtype.kind not in "if"
    ):
        return
    far = np.append(rows.native_labels, rows.native_labels.max() + 1000)
    other = dataclasses.replace(rows, labels=(*rows.labels, str(far[-1])), native_labels=far)
    answers = Predictions(np.where(is_open, len(rows.labels), said.values))
    values = metric.value(Scored(rows, said)), metric.value(Scored(other, answers))
    if not np.isclose(*values, equal_nan=True):
        raise InputError(
            f"{metric.name} measures how far off an answer is, and {record.name!r} has no number "
            f"in {counted(int(is_open.sum()), 'row')}. Fill them in, or leave them empty and give "
            "--blank skip."
        )
