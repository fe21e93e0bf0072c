"""HTML: the self-contained report, and the fragment that a notebook shows."""

import functools
from typing import Any

import jinja2

from evaltrack._display import pair_wording, tables, wording
from evaltrack._display.blocks import Block, Code, Paragraph, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.text import capitalised, pieces, visible
from evaltrack._report import advice
from evaltrack._report.methods.section import methods_of
from evaltrack._report.report import Report

_MOST_IN_NOTEBOOK = 20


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
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def render(template: str, **context: Any) -> str:
    modules = {"advice": advice, "tables": tables, "wording": wording}
    return _templates().get_template(template).render(**modules, **context)


def notebook_html(report: Report) -> str:
    board = report.board
    leading = pair_wording.explanation(board, board.leading, brief=True) if board.leading else []
    return render(
        "notebook.html",
        report=report,
        shown=tables.shortlist(board, _MOST_IN_NOTEBOOK),
        remarks=filter(None, [" ".join(leading), wording.out_of_bag(board)]),
    )


def report_html(report: Report, own: OwnCopy | None = None) -> str:
    """The page. Without `own` it is the tracker's copy, which shows no feature's value."""
    provenance, ending = report.comparison.provenance, list[Block]()
    if provenance.run_id:
        where = f" in the MLflow experiment {provenance.experiment}" * bool(provenance.experiment)
        ending.append(aside(f"Recorded as run {provenance.run_id}{where}."))
    if provenance.command:
        ending += [Paragraph("To reproduce it:"), Code(provenance.command)]
    return render(
        "report.html",
        title=report.comparison.title,
        heading=report.comparison.title,
        setting=capitalised(wording.purpose(report.board)),
        report=report,
        notices=report.notices,
        blocks=[block for each in report.analyses for block in each.section(own)],
        methods=methods_of(report).text,
        ending=ending,
    )
