"""How the folds' learning curves combine into one."""

from typing import Any

import numpy as np
import pandas as pd


def by_size(curve: pd.DataFrame) -> Any:
    """The points grouped by size. The folds' whole training sets, which differ, are one group."""
    is_last = ~curve.duplicated(["repeat", "fold"], keep="last")
    kept = curve[is_last | (curve["size"] < curve["size"][is_last].mean() - 0.5)]
    return kept.groupby(np.where(is_last[kept.index], np.inf, kept["size"]))
