"""The sections of speed.py that watch start-up, growth and slow servers, mostly in one run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from measure import EVALTRACK, IMPORT_MLFLOW, LEAN, measure, median_seconds, report
from slow_server import relayed_server
from workloads import HERE, Bench, Study, saved, synthetic

import evaltrack


def floors(bench: Bench, folder: Path) -> None:
    for kind, table in bench.tables.items():
        study = Study.of(kind, table, folder)
        alone, floor = (study.way(name).seconds for name in ("alone", "floor"))
        lean = study.run(*LEAN).seconds
        report(f"{kind}: against scikit-learn alone", lean, alone, {"text": 1}.get(kind))
        report(f"{kind}: against the floor", lean, floor, None)


def flagship(*_: object) -> None:
    cost = measure(*EVALTRACK, "run", HERE.parent / "projects" / "reviews")
    report("the flagship example", cost.seconds, 30, 1)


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


def crowded(_: object, folder: Path) -> None:
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    names = ("logistic", "tree", "knn", "naive-bayes", "ridge")
    specs = [f"--model={name}" for name in names]
    measure(*EVALTRACK, "run", "sklearn:breast_cancer", *specs, *LEAN, folder=folder)
    alone = median_seconds(*EVALTRACK, "compare", *names, folder=folder)
    # Copies of that study under other names, all looking at the same held-out set.
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    experiment = client.get_experiment_by_name("breast_cancer").experiment_id
    originals = client.search_runs([experiment], "tags.`evaltrack.kind` != 'comparison'")
    own = ("evaltrack.name_key", "evaltrack.fingerprint.config", "evaltrack.attempt")
    for copy in range(2000 // len(originals) + 1):
        for run in originals:
            tags = {k: f"{v}{copy}" if k in own else v for k, v in run.data.tags.items()}
            run_id = client.create_run(experiment, run.info.start_time - 10**6, tags).info.run_id
            client.log_batch(run_id, [Metric(k, v, 0, 0) for k, v in run.data.metrics.items()])
            client.set_terminated(run_id)
    among = median_seconds(*EVALTRACK, "compare", *names, folder=folder)
    report("compare of five among 2,000 runs, against alone", among, alone, 1.5)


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


def listing(_: object, folder: Path) -> None:
    """Among 2,000 runs: one real study's 36, and copies of them."""
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    uri = f"sqlite:///{folder}/mlflow.db"
    models = ["logistic", "tree", "naive-bayes"]
    evaltrack.run(models, data="sklearn:wine", curve_points=0, jobs=1, tracking_uri=uri)
    client = MlflowClient(uri)
    runs = sorted(client.search_runs(["1"]), key=lambda run: "evaltrack.best" in run.data.tags)
    for _copy in range(2000 // len(runs)):
        ids: dict[str, str] = {}
        for run in runs:
            tags = {key: ids.get(value, value) for key, value in run.data.tags.items()}
            own = ids[run.info.run_id] = client.create_run("1", tags=tags).info.run_id
            metrics = [Metric(key, value, 0, 0) for key, value in run.data.metrics.items()]
            client.log_batch(own, metrics, [Param(*pair) for pair in run.data.params.items()])
    seconds = median_seconds(*EVALTRACK, "list", folder=folder)
    report("`list` among 2,000 runs", seconds, median_seconds(*IMPORT_MLFLOW), 2)
