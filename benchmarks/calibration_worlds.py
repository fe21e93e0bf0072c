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
    weaker: float = 0.55  # the share of it that a worse model has
    cuts: tuple[float, ...] = (0.5,)  # the quantiles between classes; none for a number


TARGETS = {
    "balanced": Target(1.4),
    "10:1": Target(2.0, cuts=(10 / 11,)),
    "no signal": Target(0.0),
    "weak signal": Target(0.4),
    "near perfect": Target(4.6, 0.8),
    "twins": Target(1.4, 0.85),
    "five classes": Target(1.6, 0.8, (0.2, 0.4, 0.6, 0.8)),
    "number": Target(1.0, 0.7, ()),
    "skewed number": Target(1.0, 0.7, ()),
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
    handicaps: list[float],
    groups: np.ndarray | None,
    in_time: bool,
) -> World:
    """Models of one handicap see exchangeable features, so they are exactly as good."""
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
    strength = target.signal * (1 - np.array(handicaps) * (1 - target.weaker))[:, None, None]
    x = noise(len(handicaps), FEATURES)
    if name == "twins":  # they differ only in two useless features
        x[:, :, :3] = x[0, :, :3] + strength / np.sqrt(3) * y[:, None]
    elif name == "five classes":
        x += strength * np.eye(5)[y]
    else:
        x += strength / np.sqrt(FEATURES) * y[:, None]
    return World(y, x, len(target.cuts) + 1 if target.cuts else 0, groups)


@dataclass(frozen=True)
class Plan:
    """Fit f trains `copies[f, i]` times on row i. Fit `fits[q]` predicts row `rows[q]`."""

    copies: np.ndarray
    fits: np.ndarray
    rows: np.ndarray


# It answers with numbers, with classes, or for two classes with the log odds of class 1.
Learner = Callable[[np.random.Generator, np.ndarray, World, Plan], np.ndarray]


def _class_means(x: np.ndarray, world: World, copies: np.ndarray) -> np.ndarray:
    """By class, fit and feature. A class that a fit never saw lies far away."""
    members = copies * (world.y == np.arange(world.classes)[:, None, None])
    sizes = members.sum(axis=2, keepdims=True)
    return np.where(sizes > 0, members @ x / np.maximum(sizes, 1), 10)


def stable(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """The nearest class mean, or least squares."""
    if world.classes:
        means = _class_means(x, world, plan.copies)
        near = means @ x.T - (means**2).sum(axis=2, keepdims=True) / 2
        predicted = near[1] - near[0] if world.classes == 2 else near.argmax(axis=0)
        return predicted[plan.fits, plan.rows]
    x = np.column_stack([x, np.ones(len(x))])
    gram = plan.copies @ (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    moments = plan.copies @ (x * world.y[:, None])
    slopes = np.linalg.solve(gram.reshape(*moments.shape, -1), moments[:, :, None])[:, :, 0]
    return (slopes @ x.T)[plan.fits, plan.rows]


def unstable(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """One nearest neighbour."""
    used, unseen = np.flatnonzero(plan.copies.any(axis=0)), plan.copies[plan.fits, plan.rows] == 0
    x, nearest = x.astype(np.float32), plan.rows.copy()
    distances = x[plan.rows[unseen]] @ (-2 * x[used].T)
    lengths = np.where(plan.copies[:, used] > 0, (x[used] ** 2).sum(axis=1), np.float32("inf"))
    distances += lengths[plan.fits[unseen]]
    nearest[unseen] = used[distances.argmin(axis=1)]
    return 2.0 * world.y[nearest] - 1 if world.classes == 2 else world.y[nearest]


def erratic(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """Each fit's threshold is off by its own amount, like a badly converged network's."""
    return stable(rng, x, world, plan) + 1.5 * rng.normal(size=len(plan.copies))[plan.fits]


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
    errors = (((candidates(plan.copies - inner) > 0) != world.y) * inner).sum(axis=2)
    return candidates(plan.copies)[errors.argmin(axis=0)[plan.fits], plan.fits, plan.rows]


def baseline(rng: np.random.Generator, x: np.ndarray, world: World, plan: Plan) -> np.ndarray:
    """The training rows' class shares, or their mean."""
    mean = plan.copies @ world.y / plan.copies.sum(axis=1)
    return (special.logit(mean.clip(1e-3, 1 - 1e-3)) if world.classes else mean)[plan.fits]


LEARNERS: dict[str, Learner] = {
    "stable": stable,
    "unstable": unstable,
    "erratic": erratic,
    "one feature": one_feature,
    "tuned": tuned,
    "baseline": baseline,
}
