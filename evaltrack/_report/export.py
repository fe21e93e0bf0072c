"""A report taken apart for a paper: its figures, its tables and its methods, a file for each."""

import csv
import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from evaltrack._display import tables
from evaltrack._display.blocks import Block, Group, Heading, Table
from evaltrack._display.latex import as_latex
from evaltrack._display.text import slug
from evaltrack._errors import RunError, examples
from evaltrack._messages import note
from evaltrack._output import EXPORT_FILES, file_hash, write_output
from evaltrack._report.methods.section import methods_of
from evaltrack._report.report import Report
from evaltrack._report.table import TableReport
from evaltrack._spreadsheet import csv_bytes
from evaltrack._words import counted

_CONTENTS, _COLUMNS = "contents.csv", ["file", "caption", "sha256"]
_NEGATIVE = re.compile(r"^−(?=[\d.,]+%?$)")
_PLUS = re.compile(r"\+(?=[\d.]+( to |$))")  # with which a spreadsheet's formula may begin
_DETAILS = re.compile(r"[,.:] |\(| of [\d,]+ rows?$")  # which stay out of a file's name


class Part(NamedTuple):
    """One file of an export."""

    path: str
    caption: str
    content: bytes


def export(report: Report | TableReport, name: str) -> None:
    """Write the folder. Like the tracker's copy of the report, it shows no feature's value."""
    folder = Path(name)
    parts = [*_figures(report), *_tables(report, slug(folder.resolve().name)), *_texts(report)]
    lines = [(*part[:2], hashlib.sha256(part.content).hexdigest()) for part in parts]
    listing = pd.DataFrame(lines, columns=_COLUMNS)
    try:
        removed, changed = (own - {part.path for part in parts} for own in _clear(folder))
        for each in {(folder / part.path).parent for part in parts}:
            each.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RunError(f"Cannot write in {name}: {error.strerror}.") from None
    for part in parts:
        write_output(folder / part.path, part.content)
    write_output(folder / _CONTENTS, csv_bytes(listing))
    if removed:
        note(
            f"Removed {counted(len(removed), 'file')} of an earlier export from {name}. To keep "
            "several analyses, give each a folder of its own."
        )
    if changed:
        note(
            f"An earlier export's {examples(sorted(changed))} may hold your changes, and are left "
            "there."
        )
    note(f"Wrote {len(parts):,} files for a paper to {name}. {_CONTENTS} lists them.")


def _clear(folder: Path) -> tuple[set[str], set[str]]:
    """Remove an earlier export, or a paper could take a figure of last week's models.

    It returns the files that it removed, and those that stay because someone has changed them.
    """
    index = folder / _CONTENTS
    lines = index.read_text("utf-8-sig", "replace").splitlines() if index.is_file() else []
    if lines[:1] != [",".join(_COLUMNS)]:  # a list of the user's own must remove nothing
        return set(), set()
    hashes = {line["file"]: line["sha256"] for line in csv.DictReader(lines)}
    removed, changed = set(), set()
    for file in [file for pattern in EXPORT_FILES for file in folder.glob(pattern)]:
        if (path := file.relative_to(folder).as_posix()) in hashes and file.is_file():
            if file_hash(file) == hashes[path]:
                file.unlink()
                removed.add(path)
            else:
                changed.add(path)
    return removed, changed


def _figures(report: Report | TableReport) -> Iterator[Part]:
    from evaltrack._figures.printed import printed

    undrawn = set[str]()
    for analysis in report.analyses:
        for name, chart in analysis.figures().items():
            files, lacking = printed(chart)
            undrawn |= lacking
            for ending, content in files.items():
                yield Part(f"figures/{name}{ending}", chart.description, content)
    if undrawn:
        note(f"No installed font has {examples(sorted(undrawn))}, so figures show them as boxes.")


def _tables(report: Report | TableReport, folder: str) -> Iterator[Part]:
    """Their labels have the `folder`, since one paper may take several exports."""
    blocks = [block for analysis in report.analyses for block in analysis.section(None)]
    named, taken = list(_named(blocks)), set[str]()
    if isinstance(report, Report):
        named.insert(0, ("leaderboard", tables.whole_leaderboard(report.board)))
    for wanted, table in named:
        names = itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2)))
        taken.add(name := next(each for each in names if each not in taken))
        lines = [[*line[: table.names], *map(_plain, line[table.names :])] for line in table.lines]
        sheet = csv_bytes(pd.DataFrame(lines, columns=table.header))
        caption = " ".join(filter(None, [table.caption, table.note]))
        yield Part(f"tables/{name}.csv", caption, sheet)
        yield Part(f"tables/{name}.tex", caption, as_latex(table, f"tab:{folder}:{name}").encode())


def _plain(cell: str) -> str:
    """Numbers with signs that a spreadsheet reads."""
    return _NEGATIVE.sub("-", _PLUS.sub("", cell) if _PLUS.match(cell) else cell)


def _named(blocks: Iterable[Block], heading: str = "") -> Iterator[tuple[str, Table]]:
    """Each table, with the nearest heading in its file's name and before its caption."""
    for block in blocks:
        if isinstance(block, Heading):
            heading = block.text
        elif isinstance(block, Group):
            yield from _named(block.blocks, block.summary or heading)
        elif isinstance(block, Table) and block.lines:
            words = (slug(_DETAILS.split(text)[0]) for text in (heading, block.caption))
            caption = " ".join(
                filter(None, [heading + "." * (heading[-1:] not in ("", "?")), block.caption])
            )
            table = (block.whole() if block.whole else block).shown(caption, names=block.names)
            yield "-".join(filter(None, words)) or "table", table.noted(block.note)


def _texts(report: Report | TableReport) -> Iterator[Part]:
    if isinstance(report, Report):
        methods, numbers = methods_of(report), report.document(every_metric=False)
    else:
        methods, numbers = report.methods(), report.document()
    yield Part("methods.txt", "The methods, with their references", f"{methods.text}\n".encode())
    yield Part("methods.tex", "The methods, citing references.bib", methods.latex.encode())
    yield Part("references.bib", "The works that the methods cite", methods.bibtex.encode())
    warnings = "\n\n".join(map(str, report.notices)) or "There are no warnings."
    yield Part("warnings.txt", "What to know before you publish", f"{warnings}\n".encode())
    yield Part("results.json", "The numbers, unrounded", json.dumps(numbers, indent=1).encode())
