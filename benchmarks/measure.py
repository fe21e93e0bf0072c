"""Time a whole process, and watch the memory of all its descendants."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

EVALTRACK = (sys.executable, "-m", "evaltrack")
IMPORT_MLFLOW = (sys.executable, "-c", "import mlflow")
LEAN = ("--curve-points", 0, "--save", "none")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of the resident memory, summed over all processes
    driver_cpu: float  # seconds, of the first process alone
    output: str


def measure(
    *command: object, folder: Path | None = None, status: int = 0, **variables: object
) -> Cost:
    """With no `folder` it runs in an empty one, and so on a fresh store.

    `variables` are for its environment. Unless they name a cache, that is empty too.
    """
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as out:
        settings = {"MLFLOW_DISABLE_TELEMETRY": "true", "EVALTRACK_CACHE_DIR": f"{empty}/cache"}
        settings |= {name: str(value) for name, value in variables.items()}
        peak = cpu = 0.0
        with tempfile.TemporaryFile("w+") as err:
            start = time.perf_counter()
            process = psutil.Popen(
                list(map(str, command)),
                cwd=folder or empty,
                env=os.environ | settings,
                stdout=out,
                stderr=err,
            )
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                    cpu = sum(process.cpu_times()[:2])
                with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                    process.wait(0.25)
            seconds = time.perf_counter() - start
            if process.returncode != status:
                err.seek(0)
                raise SystemExit(f"{command} failed:\n{err.read()[-3000:]}")
        out.seek(0)
        return Cost(seconds, peak / 1e6, cpu, out.read())


def median_seconds(*command: object, times: int = 3, **how: object) -> float:
    return sorted(measure(*command, **how).seconds for _ in range(times))[times // 2]


def report(
    what: str, measured: float, reference: float, most: float | None, unit: str = "s"
) -> None:
    ratio = measured / reference
    target = "none" if most is None else f"{most:.3g}: {'met' if ratio <= most else 'MISSED'}"
    shown = [
        f"{value:,.{0 if value > 99 else 1 if value > 1 else 2}f} {unit}"
        for value in (measured, reference)
    ]
    print(f"| {what} | {shown[0]} | {shown[1]} | {ratio:.2f} | {target} |", flush=True)


def alternating(ways: Mapping[str, Callable[[], Cost]], rounds: int = 3) -> dict[str, Cost]:
    """Each way's median cost, with its last output. They take turns, to share the machine's drift.

    A way is a function that calls `measure`, such as `partial(measure, *command)`.
    """
    costs: dict[str, list[Cost]] = {name: [] for name in ways}
    for turn in range(1, rounds + 1):
        for name, way in ways.items():
            costs[name].append(cost := way())
            print(
                f"  {name}, {turn} of {rounds}: {cost.seconds:.1f} s", file=sys.stderr, flush=True
            )
    return {
        name: Cost(
            median(cost.seconds for cost in each),
            median(cost.megabytes for cost in each),
            median(cost.driver_cpu for cost in each),
            each[-1].output,
        )
        for name, each in costs.items()
    }
