"""The sections of speed.py on what grows: a store, evaluations, tables of items, and corpora."""

import contextlib
import shutil
import sqlite3
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import IMPORT_MLFLOW, alternating, measure, report
from workloads import Bench, run_evaltrack, saved, synthetic

_IMPORT = {"import mlflow": partial(measure, *IMPORT_MLFLOW)}
_SMALL = (
    "run",
    "sklearn:wine",
    "--model=logistic",
    "--model=tree",
    "--folds=3",
    "--curve-points=0",
)
_OF_RUNS = ("runs", "tags", "params", "metrics", "latest_metrics")
_OWN_TAGS = "'evaltrack.attempt', 'evaltrack.study', 'evaltrack.best', 'mlflow.parentRunId'"
# A leaderboard lists each baseline once.
_UNLIST = """UPDATE tags SET value = value || ' (repeated)'
WHERE key = 'evaltrack.view' AND run_uuid IN
(SELECT run_uuid FROM tags WHERE key = 'evaltrack.baseline' AND value = 'true'
AND run_uuid LIKE '%00000___')"""


def _copied(database: sqlite3.Connection, table: str, copies: int, changed: dict[str, str]) -> None:
    """Each line again for each n from 1, with some columns given by SQL."""
    names = [line[1] for line in database.execute(f"PRAGMA table_info({table})")]
    columns = ", ".join(changed.get(name, f'"{name}"') for name in names)
    numbers = f"WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT n + 1 FROM c WHERE n < {copies})"
    database.execute(f"{numbers} INSERT INTO {table} SELECT {columns} FROM c, {table}")


def _other(column: str) -> str:
    """An id for copy n."""
    return f"substr({column}, 1, length({column}) - 8) || printf('%08x', n)"


def fill_store(folder: Path, studies: int) -> None:
    """Copies of its one study, an hour apart. Running them all would take hours."""
    earlier = {name: f"{name} - n * 3600000" for name in ("start_time", "end_time")}
    with contextlib.closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        for table in _OF_RUNS:
            value = f"CASE WHEN key IN ({_OWN_TAGS}) THEN {_other('value')} ELSE value END"
            own = {"run_uuid": _other("run_uuid"), **earlier}
            _copied(
                database, table, studies - 1, own | ({"value": value} if table == "tags" else {})
            )
        database.execute(_UNLIST)
        ids = {name: _other(name) for name in ("input_uuid", "destination_id")}
        _copied(database, "inputs", studies - 1, ids)


def store(bench: Bench, folder: Path) -> None:
    """Each of the empty store's runs has a store of its own, with one study for --reuse."""
    full, count = folder / "full", bench.scaled(1000)
    full.mkdir()
    run_evaltrack(*_SMALL, folder=full)
    shutil.copy(full / "mlflow.db", folder / "one.db")
    fill_store(full, count)
    first = run_evaltrack(*_SMALL, folder=full).seconds
    print(
        f"The first study after the copying, which reads them all: {first:.1f} s", file=sys.stderr
    )

    def in_empty(*command: object):
        shutil.copy(folder / "one.db", folder / "mlflow.db")
        return run_evaltrack(*command, folder=folder)

    commands = {
        "a small study": (_SMALL, 1.2),
        "with --reuse": ((*_SMALL, "--reuse"), 1.2),
        "with --reuse and one more model": (None, 1.2),
        "list --limit 20": (("list", "--limit", 20), 1.3),
    }
    neighbours = iter(range(1, 1000))
    for name, (command, most) in commands.items():

        def words(command=command):
            return command or (*_SMALL, "--reuse", f"--model=knn(n_neighbors={next(neighbours)})")

        ways = {
            "full": lambda: run_evaltrack(*words(), folder=full),
            "empty": lambda: in_empty(*words()),
        }
        costs = alternating(ways, bench.rounds).values()
        report(f"{name}, among {count:,} studies: against one", *(c.seconds for c in costs), most)


_EVALUATE = """
import os, sys, mlflow
os.environ["MLFLOW_GENAI_EVAL_PREDICT_RATE_LIMIT"] = "0"
@mlflow.genai.scorer
def correctness(outputs, expectations):
    return outputs == expectations["answer"]
mlflow.set_experiment("prompts")
data = [{"inputs": {"question": f"What is {n} + {n}?"}, "expectations": {"answer": str(2 * n)},
         "outputs": str(2 * n + (n % 5 == 0))} for n in range(int(sys.argv[1]))]
with mlflow.start_run(run_name="prompt-0") as run:
    mlflow.genai.evaluate(data=data, scorers=[correctness])
open("run.txt", "w").write(run.info.run_id)
"""


def genai(bench: Bench, folder: Path) -> None:
    """One real evaluation, and nine copies of it."""
    count, started = bench.scaled(1000), time.monotonic()
    measure(sys.executable, "-c", _EVALUATE, count, folder=folder)
    print(f"Evaluated in {time.monotonic() - started:.0f} s", file=sys.stderr)
    first = (folder / "run.txt").read_text()
    ids = [first, *(f"{first[:-8]}{n:08x}" for n in range(1, 10))]
    with contextlib.closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        keys = ("run_uuid", "request_id", "trace_id", "assessment_id", "association_id", "run_id")
        own = {key: _other(key) for key in (*keys, "source_id", "destination_id")}
        for name in ("value", "assessment_metadata"):
            own[name] = f"replace({name}, '{first}', {_other(repr(first))})"
            own[name] = f"replace({own[name]}, 'prompt-0', 'prompt-' || n)"
        for table in (
            *("runs", "tags", "trace_info", "trace_tags", "trace_request_metadata", "spans"),
            *("assessments", "entity_associations"),
        ):
            named = {"name": "'prompt-' || n"} if table == "runs" else {}
            kept = {"source_id": "source_id"} if table == "assessments" else {}
            _copied(database, table, 9, own | named | kept)
    theirs = (
        "import mlflow; mlflow.genai.compare_evaluations(baseline_run_id={!r}, "
        "candidate_run_id={!r})"
    )
    ways = {
        "MLflow": partial(measure, sys.executable, "-c", theirs.format(*ids), folder=folder),
        "two": partial(run_evaltrack, "compare", *ids[:2], "--no-log", folder=folder),
        "two, logged": partial(run_evaltrack, "compare", *ids[:2], folder=folder),
        "ten": partial(run_evaltrack, "compare", *ids, folder=folder),
    }
    reference, *ours = (cost.seconds for cost in alternating(ways, bench.rounds).values())
    for name, seconds, most in zip(list(ways)[1:], ours, (1, 1, 5), strict=True):
        report(
            f"GenAI runs of {count:,} traces, {name}: against MLflow's two",
            seconds,
            reference,
            most,
        )


def items(bench: Bench, folder: Path) -> None:
    rng, count = np.random.default_rng(0), bench.scaled(10_000)
    passed = rng.normal(size=count) + rng.normal(size=(60, count)) < np.linspace(0, 1, 60)[:, None]
    table = pd.DataFrame(passed.T * 1).add_prefix("system-").rename_axis("item").reset_index()
    table.melt("item", var_name="system").to_csv(folder / "items.csv", index=False)
    asked = ("--items", folder / "items.csv", "--system=system", "--id=item", "--value=value")
    ways = {
        "logged": partial(run_evaltrack, "compare", *asked),
        "--no-log": partial(run_evaltrack, "compare", *asked, "--no-log"),
    }
    *ours, reference = alternating(ways | _IMPORT, bench.rounds).values()
    for name, cost in zip(ways, ours, strict=True):
        what = f"60 systems on {count:,} items, {name}: against `import mlflow`"
        report(what, cost.seconds, reference.seconds, 3)
        report("its memory", cost.megabytes, 1000, 1, "MB")


def shares(bench: Bench, folder: Path) -> None:
    table = synthetic(bench.scaled(26_000), 24, 200)
    coded, corpus = table[: len(table) * 6 // 26], table[len(table) * 6 // 26 :]
    run = (*saved(coded, folder / "coded.csv"), "--model=naive-bayes", "--task=classification")
    run_evaltrack(*run, "--folds=3", "--curve-points=0", folder=folder)
    corpus.drop(columns="y").assign(year=corpus.index % 20).to_csv(folder / "all.csv", index=False)
    asked = ("predict", "naive-bayes", "all.csv", "--shares")
    ways = {
        "by": partial(run_evaltrack, *asked, "--by=year", folder=folder),
        "whole": partial(run_evaltrack, *asked, folder=folder),
    }
    costs = alternating(ways, bench.rounds).values()
    report("--shares of 200 classes, --by 20 values: against none", *(c.seconds for c in costs), 2)


def corpus(bench: Bench, folder: Path) -> None:
    """Once. The texts are the titles' first and second halves, joined at random."""
    text, count = bench.tables["text"], bench.scaled(1_000_000)
    run = (*saved(text, folder / "coded.csv"), "--model=logistic", "--folds=2", "--curve-points=0")
    run_evaltrack(*run, folder=folder)
    words, rng = text["text"].str.split(), np.random.default_rng(0)
    halves = [words.str[part].str.join(" ").to_numpy() for part in (slice(8), slice(-8, None))]
    texts = rng.choice(halves[0], count) + " " + rng.choice(halves[1], count)
    pd.DataFrame({"text": texts}).to_csv(folder / "all.csv", index=False)
    cost = run_evaltrack("predict", "logistic", "all.csv", "--output=out.csv", folder=folder)
    report(
        f"predict on {count:,} short texts ({cost.seconds:.0f} s)", cost.megabytes, 1500, 1, "MB"
    )
