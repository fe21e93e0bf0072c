import pytest
from sklearn.datasets import load_wine


@pytest.fixture
def wine(client):
    """wine.csv in the working folder, with a `key` for each row and words for its classes."""
    table = load_wine(as_frame=True).frame.iloc[:, [0, 6, 9, 12, 13]].copy()
    table["target"] = table["target"].map({0: "barolo", 1: "grignolino", 2: "barbera"})
    table.insert(0, "key", [f"w{n}" for n in range(len(table))])
    table.to_csv("wine.csv", index=False)
    return table


@pytest.fixture
def study(wine):
    """Run a quick study of wine.csv, and get its JSON."""
    from support import QUICK

    import evaltrack

    def run(models, data="wine.csv", **options):
        defaults = QUICK | {"target": "target", "drop": "key", "folds": 2, "experiment": "wine"}
        return evaltrack.run(models, data=data, **defaults | options).to_dict()

    return run
