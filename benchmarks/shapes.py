"""What tables of awkward shapes cost: python benchmarks/shapes.py [--only NAME] [-- OPTIONS]

Each study is a whole process on a fresh store. The tables are made up, from a fixed seed.
"""

import argparse
import json
import resource
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import EVALTRACK, measure


def many_classes(rows: int) -> pd.DataFrame:
    """Six rows to a class, and three numbers that tell a little of it."""
    rng = np.random.default_rng(0)
    classes = np.arange(rows) % (rows // 6)
    numbers = rng.normal(size=(rows // 6, 3))[classes] + rng.normal(size=(rows, 3)) / 4
    return pd.DataFrame(numbers.round(3)).add_prefix("x").assign(y=[f"c{n}" for n in classes])


def wide(values: list[object]) -> pd.DataFrame:
    """100 rows of 5,000 columns with these three values. Two of the columns matter."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(100, 5000))
    target = np.where(codes[:, 0] + codes[:, 1] + rng.normal(size=100) > 2, "yes", "no")
    return pd.DataFrame(np.array(values)[codes]).add_prefix("x").assign(y=target)


def cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def report_study(name: str, table: pd.DataFrame, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        table.to_csv(folder / "data.csv", index=False)
        before = cpu_of_children()
        command = ["run", "data.csv", "--target", "y", "--json", *options]
        cost = measure(*EVALTRACK, *command, folder=folder)
        cpu = cpu_of_children() - before
        saved = sum(file.stat().st_size for file in folder.rglob("model.pkl"))
    models = [model["name"] for model in json.loads(cost.output)["models"] if not model["baseline"]]
    print(
        f"| {name}, {len(table):,} × {table.shape[1] - 1:,} | {', '.join(models)} "
        f"| {cost.seconds:.1f} s | {cpu:.1f} s "
        f"| {cost.megabytes:,.0f} MB | {saved / 1e6:,.1f} MB |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=["classes", "categories", "numbers"])
    parser.add_argument("--rows", type=int, default=3000, help="of the table of many classes")
    parser.add_argument("options", nargs="*", help="for `evaltrack run`, after --")
    given = parser.parse_args()
    tables = {
        "classes": many_classes(given.rows),
        "categories": wide(["low", "middle", "high"]),
        "numbers": wide([0, 1, 2]),
    }
    print("| Table | Models | Time | CPU time | Peak memory | Saved model |\n" + "|---" * 6 + "|")
    for name in given.only or tables:
        report_study(name, tables[name], given.options)


if __name__ == "__main__":
    main()
