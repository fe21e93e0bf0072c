"""Of the models that could be best, one that takes far less time than the best-scoring."""

from dataclasses import dataclass

from evaltrack._comparison.comparison import Entry
from evaltrack._display.leaderboard import Leaderboard

# Less than this is within what a busy machine does to a timing, or too little to wait for.
_FAR_FASTER = 3  # times
_NOTICED = 0.1  # seconds


@dataclass(frozen=True)
class Saving:
    """`model` is far quicker than `than` in at least one way, and far slower in none."""

    model: Entry
    than: Entry
    ratios: dict[str, float]  # by "fits" and "predicts"

    @property
    def phrase(self) -> str:
        """Such as `fits 12 times faster`."""
        ways = (f"{verb} {float(f'{ratio:.2g}'):,g}" for verb, ratio in self.ratios.items())
        return f"{' times and '.join(ways)} times faster"


def cheapest(board: Leaderboard) -> Saving | None:
    """The best-scoring of those far cheaper than the leader; else the leader over a dearer one."""
    if len(board.contenders) < 2 or board.best not in board.contenders:
        return None
    best, *others = board.contenders
    cheaper = [saving for other in others if (saving := _saving(other, best))]
    for saving in cheaper:
        if not any(_saving(each.model, saving.model) for each in cheaper):
            return saving
    return next(filter(None, (_saving(best, other) for other in others)), None)


def _saving(model: Entry, than: Entry) -> Saving | None:
    ratios = _far_faster(model, than)
    return Saving(model, than, ratios) if ratios and not _far_faster(than, model) else None


def _far_faster(model: Entry, than: Entry) -> dict[str, float]:
    ours, theirs = model.footprint, than.footprint
    times = {
        "fits": (ours.fit_seconds, theirs.fit_seconds),
        "predicts": (ours.predict_seconds, theirs.predict_seconds),
    }
    return {
        verb: slow / quick
        for verb, (quick, slow) in times.items()
        if quick and slow and slow >= max(_FAR_FASTER * quick, quick + _NOTICED)
    }
