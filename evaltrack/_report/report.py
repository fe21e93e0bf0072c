"""A comparison with its analyses: what the terminal, the page, the JSON and the run show."""

import dataclasses
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from evaltrack._analyses.analysis import OfModels
from evaltrack._analyses.best import BestSet
from evaltrack._analyses.datasets import Datasets
from evaltrack._analyses.details import ModelDetails, ScoreQuality
from evaltrack._analyses.drift import Drift
from evaltrack._analyses.forecast import MoreData
from evaltrack._analyses.items import DifferingItems, OtherScorers
from evaltrack._analyses.judge import CheckedJudge
from evaltrack._analyses.labels import LabelsToCheck
from evaltrack._analyses.mistakes import Disagreement, Mistakes
from evaltrack._analyses.pairs import Pairs
from evaltrack._analyses.seeds import Seeds
from evaltrack._analyses.segments import BySegment
from evaltrack._analyses.standings import Standings
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.document import model_document
from evaltrack._display import tables
from evaltrack._display.latex import as_latex
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.text import markdown
from evaltrack._report import advice
from evaltrack._report.strict import strict
from evaltrack._spreadsheet import csv_bytes
from evaltrack._warnings import Notice, by_weight

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In the order of the page.
ANALYSES: tuple[type[OfModels], ...] = (
    Drift,
    Standings,
    BestSet,
    Pairs,
    Seeds,
    CheckedJudge,
    OtherScorers,
    Datasets,
    BySegment,
    MoreData,
    ModelDetails,
    Mistakes,
    LabelsToCheck,
    Disagreement,
    DifferingItems,
    ScoreQuality,
)
Own = TypeVar("Own", bound=OfModels)


class Report:
    """A comparison with its analyses, over which its outputs loop."""

    def __init__(self, comparison: Comparison, analyses: Sequence[OfModels] = ()) -> None:
        self.comparison, self.board = comparison, Leaderboard(comparison)
        self.analyses = analyses or [kind(self.board) for kind in ANALYSES]

    def in_private(self) -> "Report":
        """The same for the user alone: its warnings and failures may quote the data."""
        return Report(self.comparison.in_private(), self.analyses)

    def analysis(self, kind: type[Own]) -> Own:
        return next(each for each in self.analyses if isinstance(each, kind))

    @cached_property
    def notices(self) -> list[Notice]:
        own = (notice for each in self.analyses for notice in each.notices())
        return by_weight([*own, *self.comparison.notices])

    def conclusions(self) -> list[str]:
        """The sentences that follow the headline."""
        further = (sentence for each in self.analyses for sentence in each.conclusions())
        return [*advice.conclusions(self.board), *further]

    def figures(self) -> "dict[str, Figure]":
        return {name: own for each in self.analyses for name, own in each.figures().items()}

    def json(self, every_metric: bool = True) -> str:
        return json.dumps(self.document(every_metric), indent=1, allow_nan=False)

    def document(self, every_metric: bool = True) -> dict[str, Any]:
        """The JSON document. Its keys are a promise."""
        comparison, splits = self.comparison, self.comparison.splits
        entries, metric = comparison.entries, comparison.metric
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # bootstraps free the GIL
            models = list(pool.map(lambda c: model_document(c, metric, every_metric), entries))
        for other in comparison.beside if comparison.has_items else ():
            for model in models:
                own = model_document(other.entry(model["name"]), other.metric, False)
                model["held_out"] |= own["held_out"]
        content: dict[str, Any] = {
            "experiment": comparison.provenance.experiment,
            "run_id": comparison.provenance.run_id,
            "task": splits and splits.rows.task,
            "metric": metric.name,
            "rows": splits and {"used": len(splits.rows), "held_out": len(splits.held_out)},
            "row_history": splits and splits.rows.history,
            "finalized": comparison.finalized,
            "held_out_looks": comparison.held_out_looks,
            "models": models,
            "reused": comparison.provenance.reused,
        }
        for analysis in self.analyses:
            content |= analysis.document()
            for model, entry in zip(models, entries, strict=True):
                model |= analysis.about_model(entry)
        content["warnings"] = [notice.document() for notice in self.notices]
        if comparison.gate:
            content["gate"] = dataclasses.asdict(comparison.gate)
        return dict(strict(content))

    def files(self) -> dict[str, bytes]:
        """The tables and figures that its run keeps, by their paths among the artifacts."""
        table = tables.whole_leaderboard(self.board)
        text = f"{tables.as_markdown(table)}\n\n{markdown(table.caption)}\n"
        files = {
            "leaderboard.csv": csv_bytes(tables.leaderboard_frame(self.comparison)),
            "leaderboard.md": text.encode(),
            "leaderboard.tex": as_latex(table).encode(),
        }
        for each in self.analyses:
            files |= {name: csv_bytes(own) for name, own in each.files().items()}
            files |= {f"figures/{name}.svg": own.svg for name, own in each.pictures.items()}
        return files
