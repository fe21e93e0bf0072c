"""What `predict` found out about a corpus: its analyses, as JSON, as a summary and as a page."""

from collections.abc import Iterator, Sequence
from typing import Any

from evaltrack._analyses.coding import BlankRows, LeftToModel, RowsToCode
from evaltrack._analyses.corpus import OfCorpus, for_terminal
from evaltrack._analyses.drift import CorpusDrift
from evaltrack._analyses.shares import ClassShares
from evaltrack._display.blocks import Code, aside
from evaltrack._display.wording import history_text
from evaltrack._predicting.coder import Coder
from evaltrack._report.methods import data, models
from evaltrack._report.methods.references import with_references
from evaltrack._report.page import render
from evaltrack._version import __version__
from evaltrack._warnings import Caution
from evaltrack._words import counted


class CorpusReport:
    """The analyses that `predict` was asked for, over which its outputs loop."""

    def __init__(self, coder: Coder, share_files: Sequence[str]) -> None:
        self.coder, options = coder, coder.options
        self.shares = ClassShares(coder, share_files) if options.shares else None
        self.left = LeftToModel(coder, options.min_accuracy) if options.min_accuracy else None
        self.to_code = RowsToCode(coder) if options.next or options.sample else None
        asked = filter(None, [self.shares, self.left, self.to_code])
        self.analyses: list[OfCorpus] = [BlankRows(coder), *asked, CorpusDrift(coder)]
        self.sheets = {key: own for each in self.analyses for key, own in each.sheets().items()}
        self.notices = list(dict.fromkeys(n for each in self.analyses for n in each.notices()))
        if self.sheets and coder.row_identities is None:
            message = (
                "These rows are no table, so a later study will not know them again. Mark those "
                "that a model chose with train_only."
            )
            self.notices.append(Caution.UNRECORDED_ROWS(message))

    def document(self) -> dict[str, Any]:
        keys = {key: value for each in self.analyses for key, value in each.document().items()}
        warnings = [notice.document() for notice in self.notices]
        return keys | {"row_history": self.coder.record.splits.rows.history, "warnings": warnings}

    def summary(self) -> str:
        paragraphs = [text for each in self.analyses for text in each.summary()]
        closing = [self._history()] * bool(self.shares or self.left) + list(map(str, self.notices))
        return "\n\n".join(filter(None, [*paragraphs, *map(for_terminal, closing)]))

    def html(self, source: str, command: str) -> str:
        """The page of the corpus named `source`, which `command` makes."""
        record = self.coder.record
        assert record.origin is not None
        paragraphs = [self._study(source), *(each.methods() for each in self.analyses)]
        paragraphs.append([f"The analysis was made with evaltrack {__version__}."])
        return render(
            "report.html",
            title=source,
            heading=f"{source}, coded by {record.name}",
            setting=self._history(),
            report=None,
            notices=self.notices,
            blocks=[block for each in self.analyses for block in each.section(None)],
            methods=with_references(paragraphs),
            ending=[aside(f"Made from the MLflow run {record.origin.run_id}, by:"), Code(command)],
        )

    def _history(self) -> str:
        counts = self.coder.record.splits.rows.history
        text = history_text(counts)
        if self.shares and counts["revised"]:
            text += " So do the shares, while `final` has the new labels."
        return text and f"In the model's study: {text}"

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
        if blank := int(self.coder.asked.is_blank.sum()):
            yield f"We left out {counted(blank, 'row')} of the corpus with nothing to read."
