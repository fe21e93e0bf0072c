"""The sections of speed.py whose figures are ratios of medians, from runs that take turns."""

from functools import partial
from pathlib import Path

import numpy as np
from measure import IMPORT_MLFLOW, LEAN, alternating, measure, report
from workloads import HERE, Bench, Study, run_evaltrack, saved, synthetic

_IMPORT = {"import mlflow": partial(measure, *IMPORT_MLFLOW)}


def studies(bench: Bench, folder: Path) -> None:
    for kind, table in bench.tables.items():
        study = Study.of(kind, table, folder)
        ways = {"loop": partial(study.way, "loop"), "lean": partial(study.run, *LEAN)}
        loop, lean = (cost.seconds for cost in alternating(ways, bench.rounds).values())
        most = {"text": 0.29, "table": 0.57}[kind]
        report(f"{kind}, no curves or saved model: against the hand-written loop", lean, loop, most)
        ways = {"floor": partial(study.way, "default-floor"), "defaults": study.run}
        floor, usual = (cost.seconds for cost in alternating(ways, bench.rounds).values())
        report(f"{kind}, the defaults: against their floor", usual, floor, 1.25)


def reuse(bench: Bench, folder: Path) -> None:
    again = partial(Study.of("table", bench.tables["table"], folder).run, "--reuse", folder=folder)
    again()  # the first finds nothing to take
    costs = alternating({"reuse": again} | _IMPORT, bench.rounds).values()
    report("the same study with --reuse: against `import mlflow`", *(c.seconds for c in costs), 2.5)


def comparing(bench: Bench, folder: Path) -> None:
    rows = bench.scaled(100_000)
    # Each of these gives other probabilities, and none takes long to fit.
    spec = "--model=sklearn.naive_bayes:GaussianNB(var_smoothing={:.2g})"
    specs = map(spec.format, np.geomspace(1e-3, 3, 20))
    run_evaltrack(*saved(synthetic(rows, 8, 10), folder / "ten.csv"), *specs, *LEAN, folder=folder)
    compare = partial(run_evaltrack, "compare", "--metric", "f1_macro", "--json", folder=folder)
    ours, reference = alternating({"compare": compare} | _IMPORT, bench.rounds).values()
    what = f"compare --json of 20 models on {rows:,} rows in ten classes"
    report(f"{what}: against `import mlflow`", ours.seconds, reference.seconds, 4)
    report("its memory", ours.megabytes, 1000, 1, "MB")


def flagship(bench: Bench, _: Path) -> None:
    example = partial(run_evaltrack, "run", HERE.parent / "projects" / "reviews")
    costs = alternating({"example": example} | _IMPORT, bench.rounds).values()
    report("the README's example: against `import mlflow`", *(c.seconds for c in costs), 3.5)


def extras(bench: Bench, folder: Path) -> None:
    rows, random = bench.scaled(1_000_000), np.random.default_rng(0)
    weights, regions = random.uniform(0.5, 2, rows).round(3), random.choice(list("ABCDE"), rows)
    table = synthetic(rows, 20).assign(w=weights, region=regions)
    start = (*saved(table, folder / "million.csv"), "--model", "naive-bayes", *LEAN)
    run = partial(run_evaltrack, *start, "--drop", "region")  # so all fit the same features
    own = ("--metric", f"{HERE}/own_metric.py:mistakes", "--lower-is-better")
    ways = {
        "plain": partial(run, "--drop", "w"),
        "weights": partial(run, "--weight", "w"),
        "five segments": partial(run, "--drop", "w", "--by", "region"),
        "a user's metric": partial(run, "--drop", "w", *own),
    }
    costs = alternating(ways, bench.rounds)
    plain = costs.pop("plain").seconds
    for name, cost in costs.items():
        report(f"{rows:,} rows with {name}: against the study without", cost.seconds, plain, 1.3)
