"""The paragraphs in their order, with the software and the references."""

from evaltrack._display.leaderboard import Leaderboard
from evaltrack._report.methods import analysis, data, held_out, models
from evaltrack._report.methods.references import with_references
from evaltrack._report.report import Report
from evaltrack._version import current_versions
from evaltrack._words import listed

_TITLES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "mlflow": "MLflow"}


def methods_paragraph(report: Report) -> str:
    """The methods section. Blank lines part its paragraphs."""
    board, further = report.board, (text for each in report.analyses for text in each.methods())
    paragraphs = [
        data.sentences(board.comparison),
        models.sentences(board.comparison),
        held_out.sentences(board.comparison),
        [*analysis.sentences(board), *further, _software(board)],
    ]
    return with_references(paragraphs)


def _software(board: Leaderboard) -> str:
    now = current_versions()
    analysis = f"The analysis was made with evaltrack {now['evaltrack']}"
    if all(record.train is None for record in board.comparison.records):
        return f"{analysis}."
    versions: dict[str, list[str]] = {}
    for name, version in board.comparison.provenance.versions or sorted(now.items()):
        versions.setdefault(name, []).append(version)
    if versions.get("evaltrack") == [now["evaltrack"]]:
        del versions["evaltrack"]
    used = [f"{_TITLES.get(name, name)} {' or '.join(own)}" for name, own in versions.items()]
    used = [each + " (Pedregosa et al., 2011)" * each.startswith("scikit-learn") for each in used]
    return f"{analysis}, and the models were fitted with {listed(used, 20)}."
