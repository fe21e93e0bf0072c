"""Simulated data, and learners that make every fit of a design in one pass."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.signal import lfilter

FEATURES = 5  # for each model


@dataclass(frozen=True)
class Target:
    signal: float  # its length, in standard deviations of the noise
    cuts: tuple[float, ...] = (0.5,)  # the quantiles between classes; none for a number


TARGETS = {
    "balanced": Target(1.4),
    "10:1": Target(2.0, cuts=(10 / 11,)),
    "no signal": Target(0.0),
    "weak signal": Target(0.4),
    "near perfect": Target(4.6),
    "twins": Target(1.4),
    "five classes": Target(1.6, (0.2, 0.4, 0.6, 0.8)),
    "number": Target(1.0, ()),
    "skewed number": Target(1.0, ()),
}


@dataclass(frozen=True)
class World:
    y: np.ndarray
    x: np.ndarray  # model, row, feature
    classes: int
    groups: np.ndarray | None = None


def draw_groups(rng: np.random.Generator, rows: int, count: int) -> np.ndarray:
    extra = rng.choice(count, rows - count, p=rng.dirichlet(np.full(count, 4)))
    return np.concatenate([np.arange(count), extra])


def draw_world(
    rng: np.random.Generator,
    name: str,
    rows: int,
    models: int,
    groups: np.ndarray | None,
    in_time: bool,
) -> World:
    """The models see exchangeable features, so their learners are exactly as good."""
    target = TARGETS[name]

    def noise(models: int, columns: int) -> np.ndarray:
        own = rng.normal(size=(models, rows, columns))
        if groups is not None:
            shared = rng.normal(size=(models, groups.max() + 1, columns))
            return np.sqrt(0.5) * (own + shared[:, groups])
        if not in_time:
            return own
        own[:, 0] /= 0.6  # start in the stationary state
        return lfilter([0.6], [1, -0.8], own, axis=1)

    y = noise(1, 1).ravel()
    if target.cuts:
        y = np.searchsorted(special.ndtri(target.cuts), y).astype(np.int32)
    elif name == "skewed number":
        y = np.exp(0.75 * y)
    strength, x = target.signal, noise(models, FEATURES)
    if name == "twins":  # they differ only in two useless features
        x[:, :, :3] = x[0, :, :3] + strength / np.sqrt(3) * y[:, None]
    elif name == "five classes":
        x += strength * np.eye(5)[y]
    else:
        x += strength / np.sqrt(FEATURES) * y[:, None]
    return World(y, x, len(target.cuts) + 1 if target.cuts else 0, groups)


@dataclass(frozen=True)
class Plan:
    """Fit f trains `copies[f, i]` times on row i. Fit `fits[q]` predicts row `rows[q]`.

    The rows past those of `copies` are the pool, which no fit trains on.
    """

    copies: np.ndarray
    fits: np.ndarray
    rows: np.ndarray


# It answers with numbers, with classes, or for two classes with the log odds of class 1.
Learner = Callable[[np.random.Generator, np.ndarray, World, Plan], np.ndarray]


def _class_means(x: np.ndarray, world: World, copies: np.ndarray) -> np.ndarray:
    """By class, fit and feature. A class that a fit never saw lies far away."""
    x, y = x[: copies.shape[1]], world.y[: copies.shape[1]]
    members = copies * (y == np.arange(world.classes)[:, None, None])
    sizes = members.sum(axis=2, keepdims=True)
    return np.where(sizes > 0, members @ x / np.maximum(sizes, 1), 10)


def stable(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """The nearest class mean, or least squares."""
    if world.classes:
        means = _class_means(x, world, plan.copies)
        near = np.einsum("cqf,qf->cq", means[:, plan.fits], x[plan.rows])
        near -= (means**2).sum(axis=2)[:, plan.fits] / 2
        return near[1] - near[0] if world.classes == 2 else near.argmax(axis=0)
    x = np.column_stack([x, np.ones(len(x))])
    seen, y = x[: plan.copies.shape[1]], world.y[: plan.copies.shape[1]]
    gram = plan.copies @ (seen[:, :, None] * seen[:, None, :]).reshape(len(seen), -1)
    moments = plan.copies @ (seen * y[:, None])
    slopes = np.linalg.solve(gram.reshape(*moments.shape, -1), moments[:, :, None])[:, :, 0]
    return np.einsum("qf,qf->q", slopes[plan.fits], x[plan.rows])


def unstable(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """One nearest neighbour."""
    x, nearest = x.astype(np.float32), plan.rows.copy()
    for fit, copies in enumerate(plan.copies):
        seen, asked = np.flatnonzero(copies), plan.fits == fit
        distances = x[plan.rows[asked]] @ (-2 * x[seen].T)
        distances += (x[seen] ** 2).sum(axis=1)
        nearest[asked] = seen[distances.argmin(axis=1)]
    return 2.0 * world.y[nearest] - 1 if world.classes == 2 else world.y[nearest]


def erratic(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """Each fit's threshold is off by its own amount, like a badly converged network's.

    Each row of the pool draws that luck anew, so that the folds' truth is the mean over it.
    """
    luck = rng.normal(size=len(plan.copies))[plan.fits]
    is_averaged = (plan.rows >= plan.copies.shape[1]) & (plan.fits < len(plan.copies) - 1)
    luck[is_averaged] = rng.normal(size=is_averaged.sum())
    return stable(rng, x, world, plan) + 1.5 * luck


def one_feature(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    return stable(rng, x[:, :1], world, plan)


def tuned(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """The nearest class mean on the best 1, 2 or 5 features. An inner split of each fit chooses."""

    def candidates(copies: np.ndarray) -> np.ndarray:
        means = _class_means(x, world, copies)
        slopes = means[1] - means[0]
        ranks = (-np.abs(slopes)).argsort(axis=1).argsort(axis=1)
        slopes = slopes * (ranks < np.array([1, 2, 5])[:, None, None])
        return slopes @ x.T - (slopes * means.mean(axis=0)).sum(axis=2, keepdims=True)

    inner = plan.copies * (rng.random(plan.copies.shape) < 1 / 3)
    is_wrong = (candidates(plan.copies - inner) > 0) != world.y
    errors = (is_wrong[:, :, : inner.shape[1]] * inner).sum(axis=2)
    return candidates(plan.copies)[errors.argmin(axis=0)[plan.fits], plan.fits, plan.rows]


def baseline(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """The training rows' class shares, or their mean."""
    mean = plan.copies @ world.y[: plan.copies.shape[1]] / plan.copies.sum(axis=1)
    return (special.logit(mean.clip(1e-3, 1 - 1e-3)) if world.classes else mean)[plan.fits]


LEARNERS: dict[str, Learner] = {
    "stable": stable,
    "unstable": unstable,
    "erratic": erratic,
    "one feature": one_feature,
    "tuned": tuned,
    "baseline": baseline,
}
