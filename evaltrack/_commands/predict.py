"""`predict`: label new rows with a run's saved model."""

from typing import Any

import numpy as np
import pandas as pd

from evaltrack._commands.asking import ask, require_saved
from evaltrack._commands.coding import Coder, asked_for, check_study
from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.sheet import Sheet
from evaltrack._data.drift import drift_notices
from evaltrack._data.rows import file_rows
from evaltrack._data.sources import source_name
from evaltrack._errors import examples
from evaltrack._messages import note
from evaltrack._options.predict import PredictOptions
from evaltrack._output import write_output
from evaltrack._record.parquet import SCORE
from evaltrack._report.corpus import corpus_summary
from evaltrack._tracking import tags
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import finder_for
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.saved_models import load_model


def predict_rows(reference: str, data: Any, options: PredictOptions) -> Sheet:
    with connected(locate(options.tracking_uri)) as tracker:
        run = finder_for(tracker, options.experiment).one(reference)
        require_saved(tracker, run)
        record = load_record(tracker, run)
        check_outputs(options, data, *record.inputs)
        check_study(record, options)
        note(f"Loading the saved model of {run}, which runs its code.")
        model = load_model(tracker, run)
    asked = ask(model, data, options, record)
    written, said, labels = asked.written, asked.said, record.splits.rows.labels
    added = {"predicted": model.labels[said.values] if labels else said.values}
    if said.scores is not None:
        added |= {SCORE + label: s for label, s in zip(labels, said.scores.T, strict=True)}
        if not said.probabilities:
            note("The scores are margins, not probabilities: the higher, the surer.")
    matches, form = asked.matches(record), run.tags[tags.SAVED]
    coding = Coder(record, form, written, said, matches, options).code()
    if coding.handover:
        added["confident"] = coding.handover.confident
    if warning := _about_empty_rows(asked.typed, options):
        coding.warn("empty-rows", warning)
    for notice in drift_notices(record.name, asked.drift):
        coding.warn(notice.code, notice.private or notice.message)
    seen = matches.seen(form == "all")
    if seen.any():
        added["seen"] = seen
        note(
            f"{seen.sum():,} of these {len(seen):,} rows trained the model, and are marked in "
            "`seen`. How often it gets those right says nothing of new rows."
        )
    prefix = ""
    while any(prefix + name in written for name in added):
        prefix += "new_"
    table = pd.concat([written, pd.DataFrame(added).add_prefix(prefix)], axis=1)
    places = file_rows(np.arange(len(table)), asked.empty_rows)
    table = table.set_axis(data.index if isinstance(data, pd.DataFrame | pd.Series) else places)
    if coding.next_rows is not None:
        table, coding.next_rows = table.take(coding.next_rows), places[coding.next_rows]
    elif asked.empty_rows:
        table = _with_empty_rows(table)
    facts = coding.document() | {"drift": [each.document() for each in asked.drift]}
    if asked_for(options):
        sheet = Sheet(table, facts, corpus_summary(coding))
    else:
        sheet = Sheet(table, facts)
        for notice in coding.notices:
            note(f"Warning ({notice.code}): {notice.message}")
    sheet.write(options.output)
    if options.report:
        from evaltrack._report.corpus_page import corpus_html

        write_output(options.report, corpus_html(coding, source_name(data)).encode())
        note(f"Wrote the report to {options.report}.")
    return sheet


def _about_empty_rows(features: Any, options: PredictOptions) -> str | None:
    if not isinstance(features, pd.DataFrame):
        return None
    if not (count := features.isna().all(axis=1).sum()):
        return None
    counted = ", and it counts in the shares" if options.shares else ""
    return (
        f"In {count:,} of these {len(features):,} rows, all that the model reads is empty "
        f"({examples(list(features))}). Its answer there is a blind guess{counted}. "
        "Fill those rows in, or take them out."
    )


def _with_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    """So that it lines up with the file."""
    # Beside a gap, pandas would make floats of whole numbers.
    whole = {name: object for name, kind in table.dtypes.items() if kind.kind in "biu"}
    return table.astype(whole).reindex(range(table.index[-1] + 1))
