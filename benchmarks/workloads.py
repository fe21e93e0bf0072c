"""The data and the studies that are timed."""

import sys
from dataclasses import dataclass
from pathlib import Path

import joblib
import models
import numpy as np
import pandas as pd
from measure import EVALTRACK, Cost, measure
from mlflow import MlflowClient
from sklearn.datasets import make_classification

import evaltrack
from evaltrack._cache import cache_folder

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Bench:
    """What every section is given."""

    tables: dict[str, pd.DataFrame]
    rounds: int
    scale: float

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))


def run_evaltrack(*arguments: object, **how: object) -> Cost:
    """With the cache that all runs share, which holds MLflow's empty database and no more."""
    return measure(*EVALTRACK, *arguments, EVALTRACK_CACHE_DIR=cache_folder(), **how)


@dataclass(frozen=True)
class Study:
    kind: str
    data: Path
    splits: Path

    @classmethod
    def of(cls, kind: str, table: pd.DataFrame, folder: Path) -> "Study":
        """Writes the table, and the splits that evaltrack makes of it, with its curves' sizes."""
        study = cls(kind, folder / f"{kind}{len(table)}.csv", folder / f"{kind}{len(table)}.splits")
        table.to_csv(study.data, index=False)
        store = {"tracking_uri": f"sqlite:///{folder}/splits.db"}
        quick = {"task": "classification", "save": "none", "jobs": 1}
        result = evaltrack.run("none", data=study.data, target="y", **quick, **store)
        cuts = [
            tuple(lines["row"][lines["role"] == role].to_numpy() for role in ("train", "test"))
            for _, lines in evaltrack.splits(result, **store).groupby(["part", "fold"])
        ]
        client = MlflowClient(store["tracking_uri"])
        run_id = result.to_dict()["models"][0]["run_id"]
        curve = pd.read_csv(client.download_artifacts(run_id, "learning_curve.csv", str(folder)))
        sizes = curve.query("fold == 0")["size"].tolist()[:-1]
        joblib.dump((cuts, sizes), study.splits)
        return study

    def way(self, name: str) -> Cost:
        return measure(sys.executable, HERE / "ways.py", name, self.kind, self.data, self.splits)

    def run(self, *flags: object, **how: object) -> Cost:
        specs = [
            f"--model={name}={HERE}/models.py:build(kind={self.kind!r}, name={name!r})"
            for name in models.NAMES[self.kind]
        ]
        return run_evaltrack("run", self.data, "--target", "y", *specs, *flags, **how)


def synthetic(rows: int, columns: int, classes: int = 2) -> pd.DataFrame:
    informative = max(columns // 2, int(np.log2(classes)) + 2)
    X, y = make_classification(
        rows, columns, n_informative=informative, n_classes=classes, random_state=0
    )
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y)


def saved(table: pd.DataFrame, file: Path) -> tuple[object, ...]:
    """The start of the command that studies it."""
    table.to_csv(file, index=False)
    return "run", file, "--target", "y"
