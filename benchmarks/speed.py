"""The figures of docs/benchmarks.md. Each line is printed as soon as it is measured."""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

import growth
import limits
import pandas as pd
import targets
import tuned
from workloads import Bench

import evaltrack
from evaltrack._tracking.new_store import create_if_missing

_RATIOS = (targets.studies, targets.reuse, targets.comparing, targets.flagship, targets.extras)
_GROWTH = (growth.store, growth.genai, growth.items, growth.shares, growth.corpus)
_LIMITS = (
    *(limits.startup, limits.floors, limits.tenfold),
    *(limits.million, limits.latency, limits.tasks, limits.defaults),
)
SECTIONS = {
    "tuned": lambda bench, folder: tuned.tuned(bench.tables, folder, bench.rounds),
    **{section.__name__: section for section in (*_RATIOS, *_GROWTH, *_LIMITS)},
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="USCongress.csv")
    parser.add_argument("bank", help="bank.csv")
    parser.add_argument("sections", nargs="*", help=f"all, or some of: {', '.join(SECTIONS)}")
    parser.add_argument("--rounds", type=int, default=3, help="the runs behind each median")
    parser.add_argument("--scale", type=float, default=1, help="below 1, for a quick trial")
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}")
    return given


def main() -> None:
    given = arguments()
    compileall.compile_dir(Path(evaltrack.__file__).parent, quiet=1)
    tables = {
        "text": pd.read_csv(given.text)[["text", "major"]].rename(columns={"major": "y"}),
        "table": pd.read_csv(given.bank, sep=";"),
    }
    tables = {kind: table[: round(len(table) * given.scale)] for kind, table in tables.items()}
    bench = Bench(tables, given.rounds, given.scale)
    print("| What | evaltrack | Reference | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
            "EVALTRACK_CACHE_DIR": cache,
        }
        create_if_missing(Path(cache, "first.db"))  # as on a machine that has run a study before
        for name in given.sections or SECTIONS:
            with tempfile.TemporaryDirectory() as folder:
                SECTIONS[name](bench, Path(folder))


if __name__ == "__main__":
    main()
