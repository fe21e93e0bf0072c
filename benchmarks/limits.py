"""The sections of speed.py that watch start-up, growth and slow servers, mostly in one run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from measure import EVALTRACK, IMPORT_MLFLOW, LEAN, measure, median_seconds, report
from slow_server import relayed_server
from workloads import Bench, Study, saved, synthetic


def floors(bench: Bench, folder: Path) -> None:
    for kind, table in bench.tables.items():
        study = Study.of(kind, table, folder)
        alone, floor = (study.way(name).seconds for name in ("alone", "floor"))
        lean = study.run(*LEAN).seconds
        report(f"{kind}: against scikit-learn alone", lean, alone, {"text": 1}.get(kind))
        report(f"{kind}: against the floor", lean, floor, None)


def tenfold(bench: Bench, folder: Path) -> None:
    for kind, table in bench.tables.items():
        own = []
        for copies in (1, 10):
            study = Study.of(kind, pd.concat([table] * copies), folder)
            ours, floor = study.run(*LEAN), study.way("full-floor")
            own.append((ours.seconds - floor.seconds, ours.megabytes - floor.megabytes))
        report(
            f"{kind}, ten times the rows: against the full floor", ours.seconds, floor.seconds, 1.25
        )
        for name, unit, small, large in zip(("time", "memory"), ("s", "MB"), *own, strict=True):
            report(
                f"{kind}: {name} above that floor, ten times against once", large, small, 10, unit
            )


def startup(*_: object) -> None:
    reference = median_seconds(*IMPORT_MLFLOW)
    report(
        "--help, against `import mlflow`",
        median_seconds(*EVALTRACK, "run", "--help"),
        reference,
        0.25,
    )
    error = median_seconds(*EVALTRACK, "run", "x.csv", "--metric", "nope", status=2)
    report("an error in the options", error, reference, 0.25)


def million(_: object, folder: Path) -> None:
    run = saved(synthetic(1_000_000, 20), folder / "million.csv")
    cost = measure(*EVALTRACK, *run, "--model", "logistic")
    report(f"a million rows by 20 columns ({cost.seconds:.0f} s)", cost.megabytes, 4000, 1, "MB")


def latency(bench: Bench, folder: Path) -> None:
    study = Study.of("table", bench.tables["table"], folder)
    with relayed_server(folder) as relay:
        store = ("--tracking-uri", relay.uri, "--experiment")
        measure(*EVALTRACK, "run", "sklearn:iris", "--model", "none", *store, "warm-up")
        near = study.run(*store, "near").seconds
        relay.delay = 0.05
        report("50 ms more for each request", study.run(*store, "far").seconds, near, 1.3)


def tasks(*_: object) -> None:
    """The driver's CPU time for a task on Dask."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run = (
            *EVALTRACK,
            "run",
            "sklearn:breast_cancer",
            "--model",
            "naive-bayes",
            "--save",
            "none",
        )
        run += ("--dask", cluster.scheduler_address)
        few = measure(*run, "--folds", 5, "--curve-step", 200).driver_cpu
        # 364 training rows in each of five folds; a task for the model and one for the baselines.
        many = measure(*run, "--folds", 5, "--curve-step", 1).driver_cpu
    print(f"Driver CPU for each task: {1000 * (many - few) / (2 * 5 * 362):.1f} ms")


def defaults(bench: Bench, folder: Path) -> None:
    bench.tables["text"].to_csv(folder / "text.csv", index=False)
    errors: dict[str, list[float]] = {}
    for seed in range(3):
        flags = ("--target", "y", "--seed", seed, "--json", *LEAN)
        for model in json.loads(measure(*EVALTRACK, "run", folder / "text.csv", *flags).output)[
            "models"
        ]:
            errors.setdefault(model["name"], []).append(model["cv"]["error_rate"]["value"])
    print("Mean error:", ", ".join(f"{name} {np.mean(each):.3f}" for name, each in errors.items()))
