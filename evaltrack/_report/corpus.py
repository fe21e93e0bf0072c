"""What `predict` found out about a corpus: its analyses, as JSON, as a summary and as a page."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evaltrack._analyses.coding import BlankRows, LeftToModel, RowsToCode
from evaltrack._analyses.drift import CorpusDrift
from evaltrack._analyses.predicted_shares import PredictedShares
from evaltrack._analyses.regression import CodeRegression
from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._display.numbers import share
from evaltrack._display.wording import history_text
from evaltrack._metrics.losses import ERROR_RATE
from evaltrack._predicting.coder import Coder
from evaltrack._predicting.sample import sampled_corpus
from evaltrack._report.methods import data, models
from evaltrack._report.table import TableReport
from evaltrack._warnings import Caution
from evaltrack._words import counted


class CorpusReport(TableReport):
    """The analyses that `predict` was asked for, of the corpus named `source`."""

    def __init__(self, coder: Coder, share_files: Sequence[str], source: str, command: str) -> None:
        self.coder, self.source, options, record = coder, source, coder.options, coder.record
        self.shares = PredictedShares(coder, share_files) if options.shares else None
        self.left = LeftToModel(coder, options.min_accuracy) if options.min_accuracy else None
        self.to_code = RowsToCode(coder) if options.next or options.sample else None
        regression = CodeRegression(sampled_corpus(coder), options) if options.regress else None
        asked = filter(None, [self.shares, regression, self.left, self.to_code])
        self._has_estimates = bool(self.shares or regression or self.left)
        analyses = [BlankRows(coder), *asked, CorpusDrift(coder)]
        super().__init__(f"{source}, coded by {record.name}", self._history(), analyses, command)
        own = filter(None, [self.left, self.to_code])
        self.sheets = {key: rows for each in own for key, rows in each.sheets().items()}
        if self.sheets and coder.row_identities is None:
            message = (
                "These rows are no table, so a later study will not know them again. Mark those "
                "that a model chose with train_only."
            )
            self.notices.append(Caution.UNRECORDED_ROWS(message))
        if record.origin:
            self.made_by = f"Made from the MLflow run {record.origin.run_id}, by:"

    def document(self) -> dict[str, Any]:
        return super().document() | {"row_history": self.coder.record.splits.rows.history}

    def paragraphs(self) -> list[Iterable[str]]:
        return [self._study(self.source), *super().paragraphs()]

    def _history(self) -> str:
        counts = self.coder.record.splits.rows.history
        text = history_text(counts)
        if self.shares and counts["revised"]:
            text += " So do the shares, while `final` has the new labels."
        return f"In the model's study: {text}" if text and self._has_estimates else ""

    def _study(self, source: str) -> Iterator[str]:
        record, rows = self.coder.record, self.coder.record.splits.rows
        yield (
            f"We coded the corpus ({source}) for {rows.target} ({len(rows.labels):,} classes) "
            f"with the model {record.name}, from a study of {len(rows):,} coded rows "
            f"({record.data.name})."
        )
        yield from data.history(record.splits)
        yield models.estimator(record)
        yield from data.features([record])
        yield from models.encodings([record])
        yield from data.design(record.splits, [record])
        part: Part = "held_out_ensemble" if self.coder.form == "ensemble" else "held_out"
        if rows.has_classes and (error := Assessment(record).estimate(part, ERROR_RATE)):
            yield (
                f"On the held-out rows, its error rate was {share(error.value)} (95% interval "
                f"{share(error.low)} to {share(error.high)})."
            )
        if blank := int(self.coder.asked.is_blank.sum()):
            yield f"We left out {counted(blank, 'row')} of the corpus with nothing to read."
