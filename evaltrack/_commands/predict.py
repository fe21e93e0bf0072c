"""`predict`: label new rows with a run's saved model."""

from typing import Any

import numpy as np
import pandas as pd

from evaltrack._commands.asking import Asked, ask, require_saved
from evaltrack._commands.coding import Coder, asked_for, check_study
from evaltrack._commands.corpus_files import share_files, write_corpus_files
from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.past import record_handout
from evaltrack._commands.sheet import Sheet
from evaltrack._corpus.coding import Coding
from evaltrack._data.drift import drift_notices
from evaltrack._data.rows import file_rows
from evaltrack._data.sheets import added_columns
from evaltrack._messages import note
from evaltrack._options.predict import PredictOptions
from evaltrack._record.parquet import SCORE
from evaltrack._report.corpus import corpus_summary
from evaltrack._tracking import tags
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import finder_for
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.saved_models import load_model


def predict_rows(reference: str, data: Any, options: PredictOptions) -> Sheet:
    address = locate(options.tracking_uri)
    with connected(address) as tracker:
        run = finder_for(tracker, options.experiment).one(reference)
        require_saved(tracker, run)
        record = load_record(tracker, run)
        check_outputs(options, data, *record.inputs)
        files = share_files(options, data, *record.inputs)
        check_study(record, options)
        note(f"Loading the saved model of {run}, which runs its code.")
        model = load_model(tracker, run)
    asked = ask(model, data, options, record)
    coder = Coder(record, run.tags[tags.SAVED], asked, options)
    coding = coder.code()
    for notice in drift_notices(record.name, asked.drift):
        coding.warn(notice.in_private())
    if handouts := list(coder.handouts(coding, run.id)):
        with connected(address) as tracker:
            for handout in handouts:
                record_handout(tracker, run, handout)
    table = _table(data, asked, _answers(coder, coding, model.labels), coding)
    facts = coding.document() | {"drift": [each.document() for each in asked.drift]}
    if asked_for(options):
        sheet = Sheet(table, facts, corpus_summary(coding, files))
    else:
        sheet = Sheet(table, facts)
        for notice in coding.notices:
            note(str(notice))
    sheet.write(options.output)
    write_corpus_files(coding, files, record, data, options, address)
    return sheet


def _answers(coder: Coder, coding: Coding, native_labels: np.ndarray) -> pd.DataFrame:
    """The columns that the rows gain."""
    said, rows, written = coder.asked.said, coder.record.splits.rows, coder.asked.written
    if coder.options.sample:  # people must code these blind
        return pd.DataFrame(index=written.index)
    added = {"predicted": native_labels[said.values] if rows.has_classes else said.values}
    if said.scores is not None:
        added |= {SCORE + label: s for label, s in zip(rows.labels, said.scores.T, strict=True)}
        if not said.probabilities:
            note("The scores are margins, not probabilities: the higher, the surer.")
    answers = pd.DataFrame(added)
    if (is_blank := coder.asked.is_blank).any():
        answers = _with_room_for_gaps(answers).mask(pd.Series(is_blank), axis=0)
    if coding.handover:
        answers["confident"] = coding.handover.confident
    if not coder.options.next and (seen := coder.matches.seen(coder.form == "all")).any():
        answers["seen"] = seen
        note(
            f"{seen.sum():,} of these {len(seen):,} rows trained the model, and are marked in "
            "`seen`. How often it gets those right says nothing of new rows."
        )
    if rows.has_classes and not coder.options.next:
        codes = pd.Series(coder.known.codes, dtype=object)
        if asked_for(coder.options) or 0 < coder.known.is_coded.mean() < 1:
            final = codes.where(codes.notna(), answers["predicted"])
            answers["final"] = final if final.isna().any() else final.infer_objects()
    prefix = ""
    while any(prefix + name in written for name in answers):
        prefix += "new_"
    return answers.add_prefix(prefix)


def _table(data: Any, asked: Asked, answers: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    table = pd.concat([asked.written, answers], axis=1)
    if coding.is_random:  # the file may be an earlier sheet
        table = table.drop(columns=added_columns(table.columns, coding.labels))
    places = file_rows(np.arange(len(table)), asked.empty_rows)
    table = table.set_axis(data.index if isinstance(data, pd.DataFrame | pd.Series) else places)
    if coding.to_code is not None:
        coding.to_code_in_file = places[coding.to_code]
        return table.take(coding.to_code)
    if asked.empty_rows:  # so that it lines up with the file
        return _with_room_for_gaps(table).reindex(range(table.index[-1] + 1))
    return table


def _with_room_for_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """Beside a gap, pandas would make floats of whole numbers."""
    return table.astype({name: object for name, kind in table.dtypes.items() if kind.kind in "biu"})
