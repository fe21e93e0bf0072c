"""Real data and real learners: scikit-learn's, on samples of UCI's adult.data."""

import functools
import warnings

import numpy as np
import pandas as pd
import sklearn
from calibration_worlds import Plan, World
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

REFERENCE = "logistic"  # each of the others is compared with it
MODELS = {
    REFERENCE: lambda seed: LogisticRegression(solver="liblinear", random_state=seed),
    "full tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "tree of depth 2": lambda seed: DecisionTreeClassifier(max_depth=2, random_state=seed),
    "15 neighbours": lambda seed: KNeighborsClassifier(15),
    "naive Bayes": lambda seed: GaussianNB(),
    "unconverged network": lambda seed: MLPClassifier(
        (8,), max_iter=5, learning_rate_init=0.02, random_state=seed
    ),
}


@functools.cache
def _population(path: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(path, header=None, skipinitialspace=True)
    x = pd.get_dummies(table[[0, 4, 5, 6, 7, 9, 10, 11, 12]]).to_numpy(float, copy=True)
    x[:, :5] = (x[:, :5] - x[:, :5].mean(axis=0)) / x[:, :5].std(axis=0)  # the numbers come first
    return x, (table[14] == ">50K").to_numpy(np.int32)


def draw_sample(rng: np.random.Generator, path: str, rows: int) -> World:
    x, y = _population(path)
    drawn = rng.integers(len(y), size=rows)
    return World(y[drawn], np.array([x[drawn]] * 2), 2)


def fit(name: str, rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings(action="ignore"):
        chances = [
            MODELS[name](int(rng.integers(2**31))).fit(x[train], world.y[train]).predict_proba(x)
            for train in plan.copies > 0
        ]
    return special.logit(np.array(chances)[plan.fits, plan.rows, 1].clip(1e-12, 1 - 1e-12))
