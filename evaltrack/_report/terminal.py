"""The summary that ends a command: one screen, with the verdict in plain words."""

import io
import shlex
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from evaltrack._comparison.comparison import Comparison
from evaltrack._report import advice, pair_wording, tables, wording
from evaltrack._report.standing import Standing
from evaltrack._report.text import columns, counted, listed, short_names, shortened, visible

_MOST_MODELS = 8
_MOST_LISTED = 3
_WIDEST = 100
_TONES = {"clear": "bold green", "open": "bold yellow", "bad": "bold red"}
_IN_ASCII = str.maketrans({"−": "-", "±": "+/-", "…": "~", "²": "2", "χ": "chi"})


def summary_text(comparison: Comparison) -> str:
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=80, color_system=None, force_terminal=False, force_jupyter=False
    )
    print_summary(comparison, console)
    return buffer.getvalue().rstrip("\n")


def print_summary(comparison: Comparison, console: Console) -> None:
    standing, width = Standing(comparison), min(console.width, _WIDEST)

    def wrapped(paragraphs: Iterator[Text]) -> Iterator[Text]:
        for paragraph in paragraphs:
            for line in paragraph.wrap(console, width):
                line.rstrip()
                yield line

    blocks = [
        [*wrapped(_title(standing)), *_leaderboard(standing, width)],
        list(wrapped(_verdict(standing))),
        list(wrapped(_statistics(standing, width))),
        [*wrapped(_cautions(standing)), *_where_next(standing)],
    ]
    summary = Text("\n\n").join(Text("\n").join(block) for block in blocks if block)
    if not console.encoding.startswith("utf"):
        plain = summary.plain.translate(_IN_ASCII).encode(console.encoding, "backslashreplace")
        summary = Text(plain.decode(console.encoding))
    # Not wrapped again, so that links and commands can be copied whole.
    console.print(summary, soft_wrap=True)


def _title(standing: Standing) -> Iterator[Text]:
    title = shortened(standing.comparison.title, 60)
    caption = tables.leaderboard_caption(standing)
    yield Text.assemble((title, "bold"), f": {wording.setting(standing)}. {caption}:")


def _leaderboard(standing: Standing, width: int) -> Iterator[Text]:
    shown = tables.shortlist(standing, _MOST_MODELS)
    table = tables.leaderboard(standing, shown)
    lines = [table.header, *table.lines]
    if _widths(lines)[0] > _room_for_names(lines, width) and len(table.header) > 3:
        for line in table.lines:  # whole names matter more than the second column's intervals
            line[2] = line[2].partition(" (")[0]
    widths = _widths(lines)
    names = short_names([line[0] for line in lines], _room_for_names(lines, width))
    widths[0] = max(map(columns, names))
    styles = ["underline"]
    styles += [
        "bold" if c is standing.best else "red" if c.failure else "dim" if c.baseline else ""
        for c in shown
    ]
    for name, line, style in zip(names, lines, styles, strict=True):
        cells = zip([name, *line[1:]], widths, strict=True)
        padded = (cell + " " * (size - columns(cell)) for cell, size in cells)
        yield Text("  ".join(padded).rstrip(), style)
    if hidden := len(standing.comparison.contestants) - len(shown):
        yield Text(f"… and {counted(hidden, 'more model')}, in the report and in --json", "dim")


def _widths(lines: list[list[str]]) -> list[int]:
    return [max(map(columns, column)) for column in zip(*lines, strict=True)]


def _room_for_names(lines: list[list[str]], width: int) -> int:
    return max(16, width - sum(size + 2 for size in _widths(lines)[1:]))


def _verdict(standing: Standing) -> Iterator[Text]:
    headline, tone = advice.headline(standing)
    yield Text(headline, _TONES[tone])
    yield from map(Text, advice.conclusions(standing))


def _statistics(standing: Standing, width: int) -> Iterator[Text]:
    details = []
    if standing.leading:
        difference, *details = pair_wording.explanation(standing, standing.leading)
        yield Text(difference)
    details += filter(None, [pair_wording.disagreement(standing), wording.looks(standing)])
    lines: list[str] = []
    for sentence in details:  # whole sentences to a line, so that no number loses its name
        roomy = [n for n, line in enumerate(lines) if columns(f"{line} {sentence}") <= width]
        if roomy:
            lines[roomy[-1]] += f" {sentence}"
        else:
            lines.append(sentence)
    yield from (Text(line, "dim") for line in lines)
    if tuned := wording.tunings(standing):
        yield Text(f"Final values for {listed(tuned, _MOST_LISTED)}.", "dim")


def _cautions(standing: Standing) -> Iterator[Text]:
    failed, notices = standing.failed, standing.comparison.notices
    for model in failed[:_MOST_LISTED]:
        failure = shortened(model.failure, 200)
        yield Text.assemble((f"{standing.name(model)} failed: ", "red"), failure)
    if rest := [standing.name(model) for model in failed[_MOST_LISTED:]]:
        yield Text(f"Also failed: {listed(rest, 6)}.", "red")
    for notice in notices[:_MOST_LISTED]:
        yield Text.assemble(
            (f"Warning ({visible(notice.code)}): ", "yellow"), visible(notice.message)
        )
    if codes := [visible(notice.code) for notice in notices[_MOST_LISTED:]]:
        more = f"{counted(len(codes), 'more warning')}, in the report and in --json: "
        yield Text.assemble((more, "yellow"), ", ".join(dict.fromkeys(codes)))


def _where_next(standing: Standing) -> Iterator[Text]:
    provenance, places = standing.comparison.provenance, []
    if provenance.report_file:
        places.append(("Report", provenance.report_file))
    if provenance.ui_url and provenance.experiment_id:
        from evaltrack._tracking.dashboard import runs_url

        places.append(("Browse", runs_url(provenance.ui_url, provenance.experiment_id)))
    elif provenance.experiment:
        experiment = f" --experiment {shlex.quote(provenance.experiment)}"
        if "--experiment" in provenance.store_flags:
            experiment = ""
        places.append(("Browse", f"evaltrack ui{experiment}{provenance.store_flags}"))
    for label, place in [*places, *advice.next_commands(standing)]:
        yield Text.assemble((f"{label + ':':<9} ", "bold"), (visible(place), "cyan"))
