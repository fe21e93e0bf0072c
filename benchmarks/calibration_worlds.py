"""Simulated data, and learners that make every fit of a design in one pass."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

ROWS = 300
FEATURES = 5  # for each of the two models
GROUPS = {"few groups": 30, "many groups": 100}
# The length of a model's signal, in standard deviations of the noise.
SIGNALS = {"balanced": 1.4, "10:1": 2.0, "no signal": 0.0, "number": 1.0}
WEAKER = {"balanced": 0.55, "10:1": 0.55, "number": 0.7}  # the share of it that a worse model has


@dataclass(frozen=True)
class World:
    target: np.ndarray
    halves: tuple[np.ndarray, np.ndarray]  # the features that each model sees
    groups: np.ndarray | None
    times: np.ndarray | None


def draw_world(rng: np.random.Generator, target: str, dependence: str | None, gap: bool) -> World:
    """Without a gap the halves are exchangeable, so the two models are exactly as good."""
    groups = None
    if count := GROUPS.get(dependence):
        extra = rng.choice(count, ROWS - count, p=rng.dirichlet(np.full(count, 4)))
        groups = np.concatenate([np.arange(count), extra])

    def noise(columns: int) -> np.ndarray:
        own = rng.normal(size=(ROWS, columns))
        if groups is not None:
            return np.sqrt(0.5) * (own + rng.normal(size=(count, columns))[groups])
        return lfilter([0.6], [1, -0.8], own, axis=0) if dependence == "time" else own

    latent = noise(1)[:, 0]
    y = latent
    if target != "number":
        y = (latent > np.quantile(latent, 10 / 11 if target == "10:1" else 0.5)).astype(np.int32)
    shift = SIGNALS[target] / np.sqrt(FEATURES) * y[:, None]
    halves = noise(FEATURES) + shift, noise(FEATURES) + shift * (WEAKER[target] if gap else 1)
    return World(y, halves, groups, np.arange(ROWS) if dependence == "time" else None)


# `copies[f, i]` is how often fit f trains on row i. Fit `fits[q]` predicts row `rows[q]`.


def nearest_neighbour(
    x: np.ndarray, y: np.ndarray, copies: np.ndarray, fits: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    distances = cdist(x, x, "sqeuclidean").astype(np.float32)
    barred = np.where(copies > 0, 0, np.inf).astype(np.float32)
    return y[(distances[rows] + barred[fits]).argmin(axis=1)]


def nearest_mean(
    x: np.ndarray, y: np.ndarray, copies: np.ndarray, fits: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    distances = []
    for label in (0, 1):
        members = copies * (y == label)
        sizes = members.sum(axis=1)
        means = members @ x / np.maximum(sizes, 1)[:, None]
        distance = ((x[rows] - means[fits]) ** 2).sum(axis=1)
        distances.append(np.where(sizes[fits] > 0, distance, np.inf))
    return np.argmin(distances, axis=0).astype(np.int32)


def least_squares(
    x: np.ndarray, y: np.ndarray, copies: np.ndarray, fits: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    x = np.column_stack([x, np.ones(len(x))])
    width = x.shape[1]
    gram = copies @ (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    moments = copies @ (x * y[:, None])
    slopes = np.linalg.solve(gram.reshape(-1, width, width), moments[:, :, None])[:, :, 0]
    return (x[rows] * slopes[fits]).sum(axis=1)
