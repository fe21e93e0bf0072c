"""The summary that ends a command: one screen, with the verdict in plain words."""

import io
import shlex
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from evaltrack._comparison.comparison import GateVerdict
from evaltrack._display import pair_wording, tables, wording
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.quote import Quote
from evaltrack._display.text import capitalised, short_names, shortened, visible
from evaltrack._report import advice
from evaltrack._report.report import Report
from evaltrack._words import counted, listed

_MOST_MODELS = 8
_MOST_LISTED = 3
_WIDEST = 100
_MARK = "*"
_TONES = {"clear": "bold green", "open": "bold yellow", "bad": "bold red"}
_IN_ASCII = str.maketrans({"−": "-", "±": "+/-", "…": "~", "²": "2", "χ": "chi", "×": "x"})


def summary_text(report: Report) -> str:
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=80, color_system=None, force_terminal=False, force_jupyter=False
    )
    print_summary(report, console)
    return buffer.getvalue().rstrip("\n")


def print_summary(report: Report, console: Console) -> None:
    board, width = report.board, min(console.width, _WIDEST)

    def wrapped(paragraphs: Iterator[Text]) -> Iterator[Text]:
        for paragraph in paragraphs:
            for line in paragraph.wrap(console, width):
                line.rstrip()
                yield line

    blocks = [
        [*wrapped(_title(board)), *wrapped(_verdict(report))],
        [*wrapped(_caption(board)), *_leaderboard(board, width)],
        list(wrapped(_statistics(board, width))),
        [*wrapped(_cautions(report)), *_where_next(report)],
        list(_gate(report.comparison.gate)),
    ]
    summary = Text("\n\n").join(Text("\n").join(block) for block in blocks if block)
    if not console.encoding.startswith("utf"):
        plain = summary.plain.translate(_IN_ASCII).encode(console.encoding, "backslashreplace")
        summary = Text(plain.decode(console.encoding))
    # Not wrapped again, so that links and commands can be copied whole.
    console.print(summary, soft_wrap=True)


def _gate(gate: GateVerdict | None) -> Iterator[Text]:
    if gate:
        yield from (Text(visible(str(each))) for each in (gate.candidate, gate.against, gate))


def _title(board: Leaderboard) -> Iterator[Text]:
    title = shortened(board.comparison.title, 60)
    yield Text.assemble((title, "bold"), f": {wording.purpose(board)}.")


def _caption(board: Leaderboard) -> Iterator[Text]:
    mark = f" {_MARK} is the number to quote." * bool(Quote.of(board))
    yield Text(f"{capitalised(wording.setting(board))}. {tables.leaderboard_caption(board)}.{mark}")


def _leaderboard(board: Leaderboard, width: int) -> Iterator[Text]:
    shown = tables.shortlist(board, _MOST_MODELS)
    table = tables.leaderboard(board, shown)
    lines = [table.header, *table.lines]
    row, column = table.marked or (None, None)
    if _widths(lines)[0] + len(_MARK) > _room_for_names(lines, width) and len(table.header) > 3:
        for line in table.lines:  # whole names matter more than the second column's intervals
            line[2] = line[2].partition(" (")[0]
    if row is not None and column is not None:
        table.lines[row][column] += _MARK
    widths = _widths(lines)
    names = short_names([line[0] for line in lines], max(17, _room_for_names(lines, width)))
    widths[0] = max(map(cell_len, names))
    styles = ["underline", *("red" if c.failure else "dim" if c.baseline else "" for c in shown)]
    for number, (name, line, style) in enumerate(zip(names, lines, styles, strict=True), -1):
        cells = [
            Text(cell + " " * (size - cell_len(cell)), "bold" * ((number, n) == (row, column)))
            for n, (cell, size) in enumerate(zip([name, *line[1:]], widths, strict=True))
        ]
        text = Text("  ", style).join(cells)
        text.rstrip()
        yield text
    if hidden := len(board.comparison.entries) - len(shown):
        yield Text(f"… and {counted(hidden, 'more model')}, in the report and in --json", "dim")


def _widths(lines: list[list[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*lines, strict=True)]


def _room_for_names(lines: list[list[str]], width: int) -> int:
    return width - sum(size + 2 for size in _widths(lines)[1:])


def _verdict(report: Report) -> Iterator[Text]:
    headline, tone = advice.headline(report.board)
    yield Text(headline, _TONES[tone])
    yield from map(Text, report.conclusions())
    yield from (Text(text) for each in report.analyses for text in each.summary())


def _statistics(board: Leaderboard, width: int) -> Iterator[Text]:
    details = []
    if board.leading:
        difference, *details = pair_wording.explanation(board, board.leading, brief=True)
        yield Text(difference)
    details += filter(None, [wording.out_of_bag(board), wording.looks(board)])
    lines: list[str] = []
    for sentence in details:  # whole sentences to a line, so that no number loses its name
        roomy = [n for n, line in enumerate(lines) if cell_len(f"{line} {sentence}") <= width]
        if roomy:
            lines[roomy[-1]] += f" {sentence}"
        else:
            lines.append(sentence)
    yield from (Text(line, "dim") for line in lines)
    if reused := wording.reused(board):
        yield Text(reused)


def _cautions(report: Report) -> Iterator[Text]:
    board, failed, notices = report.board, report.board.failed, report.notices
    for model in failed[:_MOST_LISTED]:
        failure = shortened(model.failure, 200)
        yield Text.assemble((f"{board.name(model)} failed: ", "red"), failure)
    if rest := [board.name(model) for model in failed[_MOST_LISTED:]]:
        yield Text(f"Also failed: {listed(rest, 6)}.", "red")
    for notice in notices[:_MOST_LISTED]:
        yield Text.assemble(
            (f"Warning ({visible(notice.code)}): ", "yellow"), visible(notice.message)
        )
    if codes := [visible(notice.code) for notice in notices[_MOST_LISTED:]]:
        more = f"{counted(len(codes), 'more warning')}, in the report and in --json: "
        yield Text.assemble((more, "yellow"), ", ".join(dict.fromkeys(codes)))


def _where_next(report: Report) -> Iterator[Text]:
    provenance, places = report.comparison.provenance, []
    if provenance.report_file:
        places.append(("Report", provenance.report_file))
    if provenance.ui_url:
        places.append(("Browse", provenance.ui_url))
    elif provenance.experiment:
        experiment = f" --experiment {shlex.quote(provenance.experiment)}"
        places.append(("Browse", f"evaltrack ui{experiment}{provenance.store_flags}"))
    places += advice.next_commands(report.board)
    for label, place in [*places, *(own for each in report.analyses for own in each.commands())]:
        yield Text.assemble((f"{label + ':':<9} ", "bold"), (visible(place), "cyan"))
