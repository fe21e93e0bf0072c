"""HTML: the self-contained report, and the fragment that a notebook shows."""

import base64
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jinja2

from evaltrack._comparison.assessment import PARTS
from evaltrack._comparison.comparison import Comparison
from evaltrack._report import (
    advice,
    details,
    labelling,
    mistakes,
    pair_wording,
    segments,
    tables,
    wording,
)
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.methods.section import methods_paragraph
from evaltrack._report.text import pieces, visible

_MOST_PAIRS = 400
_MOST_IN_NOTEBOOK = 20


@dataclass(frozen=True)
class Picture:
    """A drawn figure, with its size in points."""

    svg: bytes
    description: str
    width: int
    height: int
    for_phone: "Picture | None" = None

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


@functools.cache
def _templates() -> jinja2.Environment:
    def printable(value: Any) -> Any:
        return visible(value) if type(value) is str else value

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evaltrack._report"),
        autoescape=True,
        finalize=printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["pieces"] = pieces
    return environment


def _render(template: str, board: Leaderboard, **context: Any) -> str:
    shared = {
        "comparison": board.comparison,
        "advice": advice,
        "pair_wording": pair_wording,
        "segments": segments,
        "wording": wording,
        "tables": tables,
    }
    return _templates().get_template(template).render(board=board, **shared, **context)


def notebook_html(comparison: Comparison) -> str:
    board = Leaderboard(comparison)
    return _render("notebook.html", board, shown=tables.shortlist(board, _MOST_IN_NOTEBOOK))


def report_html(
    board: Leaderboard, pictures: Mapping[str, Picture], own: mistakes.OwnCopy | None = None
) -> str:
    """Without `own` it is the tracker's copy, which shows no feature value."""
    comparison, best = board.comparison, board.chosen
    with_best = [m for other in comparison.entries if (m := board.match(best, other))]
    others = [
        pair for pair in comparison.pairs if best is None or best.name not in (pair.a, pair.b)
    ]
    return _render(
        "report.html",
        board,
        details=details,
        labelling=labelling,
        mistakes=mistakes,
        own=own,
        pictures=pictures,
        parts=PARTS,
        best_pairs=tables.pairs_table(board, with_best),
        other_pairs=tables.pairs_table(board, [*map(board.as_tested, others[:_MOST_PAIRS])]),
        other_count=len(others),
        methods=methods_paragraph(board),
    )
