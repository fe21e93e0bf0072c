"""Do the intervals hold the truth, is a winner the better model, and is a real gap found?

python benchmarks/calibration.py CELLS.csv [--data FOLDER] [--wages FILE] [--only TEXT]

Writes a line for each pair, model and best set of each cell, then prints the tables of
docs/calibration.md.
"""

import argparse
import dataclasses
import sys
import zlib
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from calibration_findings import figures
from calibration_tables import ROWS, TABLES, fit_study, study_findings
from calibration_trial import DESIGNS, Cell, run_trial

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
    *cells("5 folds", "stable", ERROR, rows=3000),
    *cells("5 folds", "baseline", ("error_rate", "10:1"), ERROR, ("rmse", "skewed number")),
    *cells("5 folds, weights", "unstable", ERROR),
    *cells("5 folds, 5 models", BOTH, ERROR),
    *cells("5 folds, 15 models", "stable", AUC, RMSE),
    *cells("5 folds, 60 models", "stable", ERROR),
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
    *cells("holdout", "stable", ERROR, F_RARE, RMSE, AUC),
    *cells("holdout, groups", "stable", ERROR, RMSE),
    *cells("holdout, time", "stable", ERROR, RMSE),
    *cells("scores of 5×3 folds", BOTH, ERROR),
    *cells("scores of 10×5 folds", "unstable", ERROR),
]
_CELL = ["data", "design", "metric", "rows", "kind", "of"]
_FAMILIES = {
    "scores": "Tables of repeated scores",
    "×": "Repeated folds",
    "holdout, ": "Holdout, groups or time",
    "group": "Groups",
    "time": "Folds in time order",
    "5 folds": "5 folds",
}


def simulated(cell: Cell, trials: int, seed: int) -> pd.DataFrame:
    """Each cell has its own random stream. Many models take long, and get fewer trials."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(dataclasses.astuple(cell)).encode())])
    count = max(2, trials // (1 + DESIGNS[cell.design].models // 15))
    lines = pd.DataFrame([line for _ in range(count) for line in run_trial(cell, rng)])
    lines["of"] = lines["of"].where(lines["kind"] == "best", "")  # they are exchangeable
    data = f"simulated: {cell.learner}, {cell.target}"
    return _summed(lines.assign(data=data, design=cell.design, metric=cell.metric, rows=cell.rows))


def real(name: str, path: Path, trials: int, seed: int, cache: Path | None) -> pd.DataFrame:
    fit = joblib.Memory(cache, verbose=0).cache(fit_study)
    lines = [x for n in range(trials) for x in study_findings(name, fit(name, path, seed, n))]
    return _summed(pd.DataFrame(lines).assign(data=name, rows=ROWS))


def _summed(lines: pd.DataFrame) -> pd.DataFrame:
    cells = lines.groupby(_CELL, sort=False)
    print(*lines.iloc[0][_CELL[:3]], sep=", ", file=sys.stderr)
    return pd.DataFrame([dict(zip(_CELL, key, strict=True)) | figures(own) for key, own in cells])


def table(cells: pd.DataFrame) -> str:
    """The mean of each design's cells, and in brackets the worst."""

    def both(values: pd.Series, worst: str) -> str:
        return f"{values.mean():.1f} ({values.agg(worst):.1f})" if values.notna().any() else "–"

    def family(design: str) -> str:
        return next((own for part, own in _FAMILIES.items() if part in design), design.capitalize())

    lines = [
        "| Design | Pairs | Miss | Wrong winner | Wrong refit | Power | Corrected t's | Coverage "
        "| Best stays |",
        "|---" * 9 + "|",
    ]
    for name, own in cells.groupby(cells["design"].map(family), sort=False):
        shown = [
            *(name, str(own["miss"].count())),
            *(both(own[key], "max") for key in ("miss", "wrong_winner", "wrong_refit")),
            *(f"{own[key].mean():.0f}".replace("nan", "–") for key in ("power", "t_power")),
            *(both(own[key], "min") for key in ("coverage", "best_stays")),
        ]
        lines.append(f"| {' | '.join(shown)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="where to write the cells")
    parser.add_argument("--data", type=Path, help="the real tables' folder; see calibration_tables")
    parser.add_argument("--wages", type=Path, help="CPS1988 of R's package AER, as a CSV file")
    parser.add_argument("--trials", type=int, default=1000, help="of each simulated cell")
    parser.add_argument("--real-trials", type=int, default=300)
    parser.add_argument("--only", default="", help="only the cells whose names hold this text")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the real learners' fits")
    options = parser.parse_args()
    paths = {name: options.data and options.data / own.file for name, own in TABLES.items()}
    work = [
        joblib.delayed(real)(name, path, options.real_trials, options.seed, options.cache)
        for name, path in (paths | {"wages": options.wages}).items()
        if path and options.only in f"real {name}"
    ] + [
        joblib.delayed(simulated)(cell, options.trials, options.seed)
        for cell in CELLS
        if options.only in " ".join(map(str, ["simulated", *dataclasses.astuple(cell)]))
    ]
    cells = pd.concat(joblib.Parallel(options.jobs)(work))
    cells.to_csv(options.csv, index=False, float_format="%g")
    for _, own in cells.groupby(cells["data"].str.startswith("simulated")):
        print(table(own), end="\n\n")


if __name__ == "__main__":
    main()
