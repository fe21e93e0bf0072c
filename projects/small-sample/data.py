"""Sixty of Fisher's (1936) irises, of the two species that are hard to tell apart."""

import pandas as pd
from sklearn.datasets import load_iris


def irises() -> pd.DataFrame:
    iris = load_iris(as_frame=True)
    table = iris.data.assign(species=iris.target_names[iris.target])
    return table[table["species"] != "setosa"].groupby("species").head(30)
