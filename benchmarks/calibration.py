"""How often is a verdict false, and how often is a real gap found? Prints a Markdown table.

python benchmarks/calibration.py [--trials N] [--only TEXT] [--seed N]
"""

import argparse
import collections
import math
import sys
import time
import zlib
from dataclasses import astuple

import numpy as np
from calibration_trial import ALPHA, Cell, run_trial
from calibration_worlds import WEAKER

ERROR, F_RARE, RMSE = ("error_rate", "balanced"), ("f1", "10:1"), ("rmse", "number")
ERROR_RARE, F_EVEN, NOISE = ("error_rate", "10:1"), ("f1", "balanced"), ("error_rate", "no signal")
TASKS = {
    "5 folds": (ERROR, F_RARE, RMSE),
    "10 folds": (ERROR, ERROR_RARE, NOISE, F_EVEN, F_RARE, RMSE),
    "10×10 folds": (ERROR, F_RARE, RMSE),
    "30 groups, 5 folds": (ERROR, F_RARE, RMSE),
    "100 groups, 10 folds": (ERROR, RMSE),
    "time, 5 folds": (ERROR, F_RARE, RMSE),
    "leave-one-out": (ERROR, F_RARE, RMSE),
    "leave-one-group-out": (ERROR, RMSE),
    "validation": (ERROR, F_RARE, RMSE),
    "holdout": (ERROR, F_RARE, RMSE),
    "holdout, groups": (ERROR,),
    "holdout, time": (ERROR,),
    "refit bootstrap": (ERROR, F_RARE, RMSE),
}
CELLS = [
    Cell(design, learner, *task)
    for design, tasks in TASKS.items()
    for task in tasks
    for learner in ("stable", "unstable")
]
HEADER = (
    *("Design", "Learner", "Metric", "Target"),
    *("False: verdict", "corrected", "textbook"),
    *("Power: verdict", "corrected", "corrected, one repeat", "textbook"),
    "Missed",
)


def simulate(cell: Cell, trials: int, seed: int, gap: bool) -> dict[str, np.ndarray]:
    """For each rule, whether each trial found the better model; with no gap, any winner."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(astuple(cell)).encode()), gap])
    found: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(trials))
    for trial in range(trials):
        for rule, winner in run_trial(cell, rng, gap).items():
            found[rule][trial] = winner == 1 if gap else winner != 0
    return dict(found)


def with_error(outcomes: np.ndarray | None) -> str:
    if outcomes is None:
        return "–"
    return f"{100 * outcomes.mean():.1f} ± {100 * outcomes.std() / math.sqrt(len(outcomes)):.1f}"


def misses(false: dict[str, np.ndarray], power: dict[str, np.ndarray]) -> str:
    missed = ["**level**"] if false["verdict"].mean() > ALPHA else []
    if "one repeat" in power and (lead := power["verdict"] - power["one repeat"]).mean() < 0:
        missed.append(f"power ({with_error(lead)})")
    return ", ".join(missed)


def line(cell: Cell, trials: int, seed: int) -> list[str]:
    false = simulate(cell, trials, seed, gap=False)
    power = simulate(cell, trials, seed, gap=True) if cell.target in WEAKER else {}
    return [
        *astuple(cell),
        *(with_error(false.get(rule)) for rule in ("verdict", "corrected", "textbook")),
        *(with_error(power.get(r)) for r in ("verdict", "corrected", "one repeat", "textbook")),
        misses(false, power),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only", default="", help="only the cells whose names hold this text")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("|", " | ".join(HEADER), "|\n" + "|---" * len(HEADER) + "|")
    for cell in CELLS:
        if options.only in " ".join(astuple(cell)):
            print("|", " | ".join(line(cell, options.trials, options.seed)), "|", flush=True)
    print(f"{time.process_time():.0f} s of CPU time", file=sys.stderr)


if __name__ == "__main__":
    main()
