"""How often is a verdict false, how often is a real gap found, and do the intervals cover?

python benchmarks/calibration.py CELLS.csv [--adult adult.data] [--trials N] [--only TEXT]

Writes a line for each cell as it finishes, then prints the table of docs/calibration.md.
"""

import argparse
import csv
import dataclasses
import math
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from calibration_trial import Cell, Trial, misses, run_trial, verdicts

ERROR, F_RARE, RMSE = ("error_rate", "balanced"), ("f1", "10:1"), ("rmse", "number")
AUC, LOSS_RARE = ("roc_auc", "balanced"), ("log_loss", "10:1")


def cells(design: str, learners: str, *tasks: tuple[str, str], rows: int = 300) -> list[Cell]:
    return [Cell(design, each, *task, rows) for task in tasks for each in learners.split(", ")]


BOTH = "stable, unstable"
CELLS = [
    *cells("5 folds", BOTH, ERROR, F_RARE, RMSE),
    *cells("5 folds", "stable", AUC, LOSS_RARE, ("average_precision", "10:1")),
    *cells("5 folds", "stable", ("f1_macro", "five classes"), ("median_error", "number")),
    *cells("5 folds", "stable", ("error_rate", "twins"), ("log_loss", "near perfect")),
    *cells("5 folds", "tuned, erratic", ERROR),
    *cells("5 folds", "one feature", ("error_rate", "weak signal")),
    *cells("5 folds", "stable", ERROR, F_RARE, rows=60),
    *cells("5 folds", "stable", ERROR, F_RARE, rows=3000),
    *cells("5 folds", "baseline", ("error_rate", "10:1"), ERROR, ("rmse", "skewed number")),
    *cells("5 folds, weights", "unstable", ERROR),
    *cells("5 folds, five models", "unstable", ERROR),
    *cells("10 folds", BOTH, ERROR, F_RARE, RMSE),
    *cells("10 folds", "stable", ("error_rate", "10:1")),
    *cells("10 folds", "stable", ("log_loss", "balanced"), ("roc_auc", "no signal")),
    *cells("10 folds", "erratic", ERROR),
    *cells("5×3 folds", BOTH, ERROR, RMSE),
    *cells("5×3 folds", "stable", F_RARE),
    *cells("5×3 folds", "erratic", ERROR),
    *cells("10×5 folds", BOTH, ERROR),
    *cells("2×5 folds", "unstable", ERROR),
    *cells("10 random splits", "unstable", ERROR),
    *cells("30 groups, 5 folds", "unstable", ERROR, RMSE),
    *cells("30 groups, 5 folds", "stable", ERROR, AUC),
    *cells("100 groups, 10 folds", "unstable", RMSE),
    *cells("time, 5 folds", BOTH, ERROR, F_RARE, RMSE),
    *cells("leave-one-out", "unstable", ERROR, rows=100),
    *cells("leave-one-out", "stable", RMSE, rows=100),
    *cells("leave-one-group-out", "unstable", RMSE),
    *cells("validation", "unstable, erratic", ERROR),
    *cells("validation", "stable", F_RARE),
    *cells("holdout", "stable", ERROR, F_RARE, RMSE),
    *cells("holdout, groups", "stable", ERROR, RMSE),
    *cells("holdout, time", "stable", ERROR, RMSE),
    *cells("scores of 5×3 folds", "unstable", ERROR),
    *cells("scores of 5×3 folds, unnumbered", "unstable", ERROR),
    *cells("refit bootstrap", "unstable", ERROR),
    *cells("5 folds", "full tree, naive Bayes, unconverged network", ("error_rate", "adult")),
    *cells("5 folds", "tree of depth 2", ("f1", "adult")),
    *cells("5 folds", "15 neighbours", ("roc_auc", "adult")),
    *cells("10 folds", "naive Bayes", ("error_rate", "adult")),
]
POWERS = {"rows": "power", "fold": "fold_power", "one repeat": "one_repeat_power"}
COLUMNS = (
    *(field.name for field in dataclasses.fields(Cell)),
    *("trials", "false_winners", "coverage", "width", "gap_trials", *POWERS.values()),
    *("false_equivalent", "gap_missed", "fold_gap_missed", "missed"),
)


def simulate(cell: Cell, trials: int, seed: int, adult: str) -> list[Trial]:
    """A quarter of the trials have a gap. Real models are slow: they get only that quarter."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(dataclasses.astuple(cell)).encode())])
    with_gap = math.ceil(trials / 4)
    has_gap = cell.target != "no signal"
    count = with_gap if cell.is_real else trials
    return [run_trial(cell, rng, has_gap and n < with_gap, adult) for n in range(count)]


def per_cent(outcomes: list[bool] | np.ndarray) -> float:
    return round(100 * float(np.mean(outcomes)), 2)


def truths(known: list[float], values: np.ndarray) -> np.ndarray:
    return np.array(known) if np.isfinite(known).any() else np.full(len(known), np.nanmean(values))


def of_one_model(trials: list[Trial]) -> dict[str, float]:
    """The width is relative to an interval of ±1.96 true standard deviations."""
    trials = [trial for trial in trials if trial.own.defined]
    value, low, high = np.array([(t.own.value, t.own.low, t.own.high) for t in trials]).T
    truth = truths([trial.own_truth for trial in trials], value)
    needed = 3.92 * np.std(value - truth)
    width = round(np.nanmean(high - low) / needed, 2) if needed else math.nan
    return {"coverage": per_cent((low <= truth) & (truth <= high)), "width": width}


def of_the_gap(trials: list[Trial]) -> dict[str, float]:
    trials = [trial for trial in trials if trial.gap and trial.gap["rows"].decisive]
    if not trials:
        return {}
    metric, gaps = trials[0].metric, np.array([t.gap["rows"].decisive.difference for t in trials])
    paired = list(zip(trials, truths([t.gap_truth for t in trials], gaps), strict=True))
    found: dict[str, float] = {"gap_trials": len(trials)}
    for test in trials[0].gap:
        found[POWERS[test]] = per_cent(
            [
                verdicts([t.gap[test]], metric)[0] == f"{'ba'[int(metric.sign * gap > 0)]}_better"
                for t, gap in paired
            ]
        )
    at_the_edge = [verdicts([t.gap["rows"]], metric, abs(gap))[0] for t, gap in paired]
    found["false_equivalent"] = per_cent([verdict == "equivalent" for verdict in at_the_edge])
    for test, column in (("rows", "gap_missed"), ("fold", "fold_gap_missed")):
        found[column] = per_cent([misses(t.gap[test], gap) for t, gap in paired])
    return found


def missed_targets(cell: Cell, found: dict[str, float]) -> str:
    def get(name: str) -> float:
        return found.get(name, math.nan)

    on_plain_folds = cell.design.startswith(("5 folds", "10 folds"))
    missed = {
        "level": get("false_winners") > 5.7,
        "power": on_plain_folds and get("power") < get("fold_power") - 2,
        "repeats": get("power") <= get("one_repeat_power"),
        "coverage": get("coverage") < 93,
        "width": get("width") > 1.5,
        "equivalent": get("false_equivalent") > 5,
    }
    return " ".join(name for name, is_missed in missed.items() if is_missed)


def measure(cell: Cell, trials: list[Trial]) -> dict[str, object]:
    found = {"trials": len(trials), **of_one_model(trials), **of_the_gap(trials)}
    if cell.is_real:  # no two real models are equal, so their true gap stands in for 0
        found["false_winners"] = found["gap_missed"]
    elif trials[0].false_winner is not None:
        found["false_winners"] = per_cent([trial.false_winner for trial in trials])
    return {**dataclasses.asdict(cell), **found, "missed": missed_targets(cell, found)}


def family(design: str, target: str) -> str:
    if target == "adult":
        return "Real models on adult"
    if design.startswith(("5 folds", "10 folds")):
        return design.partition(",")[0]
    names = {
        "scores": "Repeated `--scores`",
        "×": "Repeated folds",
        "holdout": "Holdout",
        "group": "Groups",
        "time": "Folds in time order",
    }
    return next((name for part, name in names.items() if part in design), design.capitalize())


def table(found: pd.DataFrame) -> str:
    """The worst cell of each design, but the mean of the power. Bold misses a target."""

    def shown(value: float, is_missed: bool, digits: int = 1) -> str:
        text = f"{value:.{digits}f}"
        return "–" if math.isnan(value) else f"**{text}**" if is_missed else text

    lines = [
        "| Design | Cells | False winners | Power | Fold test's | Ratio | False `equivalent` "
        "| Coverage | Width, mean | Width, most |",
        "|---" * 10 + "|",
    ]
    families = list(map(family, found.design, found.target))
    wanted = {"5 folds": 1.4, "10 folds": 1.4, "Repeated folds": 1.5, "Folds in time order": 2}
    for name, own in found.groupby(np.array(families), sort=False):
        level, equivalent = own.false_winners.max(), own.false_equivalent.max()
        power, fold_power = own.power.mean(), own.fold_power.mean()
        ratio = power / fold_power if fold_power else math.nan
        figures = (
            *(name, str(len(own)), shown(level, level > 5.7)),
            *(shown(power, False, 0), shown(fold_power, False, 0)),
            shown(ratio, ratio < wanted.get(name, 0), 2),
            shown(equivalent, equivalent > 5),
            shown(own.coverage.min(), own.coverage.min() < 93),
            *(shown(width, width > 1.5, 2) for width in (own.width.mean(), own.width.max())),
        )
        lines.append(f"| {' | '.join(figures)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="where to write the cells")
    parser.add_argument("--adult", default="", help="adult.data; without it, no real models")
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--only", default="", help="only the cells whose names hold this text")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    with options.csv.open("w", encoding="utf-8", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for cell in CELLS:
            name = " ".join(map(str, dataclasses.astuple(cell)))
            if options.only in name and (options.adult or not cell.is_real):
                trials = simulate(cell, options.trials, options.seed, options.adult)
                writer.writerow(measure(cell, trials))
                print(f"{time.process_time():6.1f} s of CPU time: {name}", file=sys.stderr)
    print(table(pd.read_csv(options.csv)))


if __name__ == "__main__":
    main()
