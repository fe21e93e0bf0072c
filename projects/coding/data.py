"""Made-up codes for the tone of 4,000 made-up headlines. No person or language model gave them.

Two simulated coders have coded a random 400. A simulated machine has coded them all, and takes
too many of the tabloid's for negative.
"""

import numpy as np
import pandas as pd

TONES = np.array(["negative", "neutral", "positive"])


def headlines(rows: int = 4000, checked: int = 400) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    outlet = rng.choice(["broadsheet", "tabloid"], rows)
    year = rng.integers(0, 5, rows)
    mood = 0.1 * year - 0.2 + rng.normal(size=rows)  # the outlets do not differ

    def reading(noise: float, slant: np.ndarray | float = 0) -> np.ndarray:
        return TONES[np.digitize(mood + slant + rng.normal(0, noise, rows), [-0.5, 0.5])]

    table = pd.DataFrame({"id": np.arange(1, rows + 1), "outlet": outlet, "year": year})
    table["machine"] = reading(0.25, -0.3 * (outlet == "tabloid"))
    is_checked = rng.permutation(rows) < checked
    for coder in ("first", "second"):
        table[coder] = np.where(is_checked, reading(0.35), None)
    return table
