"""The paragraphs in their order, with the software and the references."""

from evaltrack._display.leaderboard import Leaderboard
from evaltrack._report.methods import analysis, data, held_out, models
from evaltrack._report.methods.references import Methods
from evaltrack._report.report import Report
from evaltrack._version import current_versions
from evaltrack._words import listed

_TITLES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "mlflow": "MLflow"}


def methods_of(report: Report) -> Methods:
    board, further = report.board, (text for each in report.analyses for text in each.methods())
    paragraphs = [
        data.sentences(board.comparison),
        models.sentences(board.comparison),
        held_out.sentences(board.comparison),
        [*analysis.sentences(board), *further, _software(board)],
    ]
    return Methods(paragraphs)


def _software(board: Leaderboard) -> str:
    now = current_versions()
    analysis = f"The analysis was made with evaltrack {now['evaltrack']}"
    records = board.comparison.records
    are_fitted = any(record.train is not None for record in records)
    if not (are_fitted or any("model.uri" in record.params for record in records)):
        return f"{analysis}."
    versions: dict[str, list[str]] = {}
    for name, version in board.comparison.provenance.versions or sorted(now.items()):
        versions.setdefault(name, []).append(version)
    if versions.get("evaltrack") == [now["evaltrack"]]:
        del versions["evaltrack"]
    used = [f"{_TITLES.get(name, name)} {' or '.join(own)}" for name, own in versions.items()]
    used = [each + " (Pedregosa et al., 2011)" * each.startswith("scikit-learn") for each in used]
    verb = "fitted" if are_fitted else "applied"
    return f"{analysis}, and the models were {verb} with {listed(used, 20)}."
