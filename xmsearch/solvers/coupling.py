"""GCDL's coupling of two views' codes (Eq. 11 and 15–25), from class sums: nothing here lists the N₁ × N₂ pairs."""

from typing import Any, NamedTuple

import numpy as np

from xmsearch.core.measures import unit_rows
from xmsearch.solvers.cca import class_indicator
from xmsearch.solvers.dictionary import Quadratic

SAME, DIFFERENT = 0.8, -0.5
"""The target correlations k of Eq. 10, as in the authors' release."""

_BLOCK = 192
"""Rows whose distances the neighbour search holds at once."""


class Classes(NamedTuple):
    """The classes of one view's samples."""

    labels: np.ndarray
    counts: np.ndarray
    indicator: Any

    @classmethod
    def of(cls, labels: np.ndarray, n_classes: int) -> "Classes":
        return cls(labels, np.bincount(labels, minlength=n_classes), class_indicator(labels, n_classes))

    def sums(self, rows: np.ndarray) -> np.ndarray:
        return self.indicator @ rows


class Directions(NamedTuple):
    """What the coupling needs of one view's transformed codes, each scaled to unit length."""

    sums: np.ndarray
    """Classes × components."""
    scatter: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, transform: np.ndarray, classes: Classes) -> "Directions":
        unit = unit_rows(codes @ transform.astype(codes.dtype))
        return cls(classes.sums(unit).astype(np.float64), (unit.T @ unit).astype(np.float64))

    def attraction(self) -> np.ndarray:
        """Σⱼ kᵢⱼ uⱼ for a sample i of each class."""
        return (SAME - DIFFERENT) * self.sums + DIFFERENT * self.sums.sum(axis=0)


def energy(x: Directions, y: Directions, of_x: Classes, of_y: Classes) -> float:
    """Σᵢⱼ (kᵢⱼ − ρᵢⱼ)², the last term of Eq. 11 without its weight."""
    same = int(of_x.counts @ of_y.counts)
    squares = SAME**2 * same + DIFFERENT**2 * (len(of_x.labels) * len(of_y.labels) - same)
    return float(squares - 2 * np.vdot(x.sums, y.attraction()) + np.vdot(x.scatter, y.scatter))


def code_term(transform: np.ndarray, classes: Classes, other: Directions, weight: float) -> Quadratic:
    """γPᵀP and γPᵀK of Eq. 16–18."""
    targets = (weight * other.attraction() @ transform.T).astype(np.float32)
    return Quadratic(transform @ (weight * other.scatter) @ transform.T, targets[classes.labels])


def partners(own: Classes, other: Classes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Match the j-th sample of each class with the other view's j-th, starting again where those run out.

    Returns the samples whose class the other view has, their partners, and whether each is a partner's first match.
    On paired data these are the pairs.
    """
    rank = np.empty(len(own.labels), np.intp)
    rank[np.argsort(own.labels, kind="stable")] = np.arange(len(rank))
    rank -= (own.counts.cumsum() - own.counts)[own.labels]
    samples = np.flatnonzero(other.counts[own.labels])
    labels, rank = own.labels[samples], rank[samples]
    places = (other.counts.cumsum() - other.counts)[labels] + rank % other.counts[labels]
    return samples, np.argsort(other.labels, kind="stable")[places], rank < other.counts[labels]


def rival_sums(points: np.ndarray, labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each point, the sum of ``values`` over its ``count`` nearest points of other classes."""
    order = np.argsort(labels, kind="stable")  # a block's own classes are then one run of columns
    points, labels, values = points[order], labels[order], values[order]
    # With one more column, a single product gives p·q − ½‖q‖², which is largest for the nearest q.
    queries = np.column_stack([points, np.ones_like(points[:, 0])])
    candidates = np.vstack([points.T, np.einsum("ij,ij->i", points, points) / -2])
    sums = np.zeros_like(values)
    for top in range(0, len(points), _BLOCK):
        block = slice(top, top + _BLOCK)
        closeness, own = queries[block] @ candidates, labels[block]
        run = slice(labels.searchsorted(own[0]), labels.searchsorted(own[-1], "right"))
        closeness[:, run][own[:, None] == labels[run]] = -np.inf
        rows = np.arange(len(own))
        for _ in range(min(count, len(points) - 1)):
            nearest = closeness.argmax(axis=1)
            sums[order[block]] += values[nearest] * np.isfinite(closeness[rows, nearest])[:, None]
            closeness[rows, nearest] = -np.inf
    return sums


def centroid_rivalry(x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes, count: int) -> np.ndarray:
    """Σ′xy of Eq. 23, over the classes that both views have."""
    both = np.flatnonzero(of_x.counts * of_y.counts)
    mean_x, mean_y = (of.sums(codes)[both] / of.counts[both, None] for codes, of in ((x, of_x), (y, of_y)))
    return mean_x.T @ rival_sums(mean_x, both, mean_y, count) + rival_sums(mean_y, both, mean_x, count).T @ mean_y


def sample_rivalry(x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes, count: int) -> np.ndarray:
    """Σ′xy of Eq. 24: each sample against the nearest rivals of its partner."""

    def half(own: np.ndarray, other: np.ndarray, of_own: Classes, of_other: Classes) -> np.ndarray:
        samples, matches, _ = partners(of_own, of_other)
        return own[samples].T @ rival_sums(other, of_other.labels, other, count)[matches]

    return half(x, y, of_x, of_y) + half(y, x, of_y, of_x).T
