"""GCDL's coupling of two views' codes (Eq. 11 and 15–25), from class sums: nothing here lists the N₁ × N₂ pairs."""

from typing import Any, NamedTuple

import numpy as np

from xmsearch.core.measures import unit_rows
from xmsearch.solvers.cca import class_indicator
from xmsearch.solvers.classes import share_a_class
from xmsearch.solvers.dictionary import Quadratic

SAME, DIFFERENT = 0.8, -0.5
"""The target correlations k of Eq. 10, as in the authors' release. With several labels a sample, k moves from one to
the other with the cosine between the two rows of labels."""
_GAP = SAME - DIFFERENT

_BLOCK = 192
"""Rows whose distances the neighbour search holds at once."""
MAX_COMPARISONS = 2**26
MIN_QUERIES = 1024
"""Where all the points would take more than ``MAX_COMPARISONS``, a sample of them finds its neighbours."""


class Classes(NamedTuple):
    """The classes of one view's samples."""

    labels: np.ndarray
    counts: np.ndarray
    indicator: Any
    overlaps: Any
    """Classes × classes: the indicator times its transpose."""

    @classmethod
    def of(cls, labels: np.ndarray, n_classes: int) -> "Classes":
        indicator = class_indicator(labels, n_classes)
        return cls(labels, indicator @ np.ones(len(labels)), indicator, indicator.astype(float) @ indicator.T)

    def single_labels(self) -> np.ndarray:
        """One class for each sample: the first of several."""
        return self.labels if self.labels.ndim == 1 else self.labels.argmax(axis=1)

    def sums(self, rows: np.ndarray) -> np.ndarray:
        return self.indicator @ rows


class Directions(NamedTuple):
    """What the coupling needs of one view's transformed codes, each scaled to unit length."""

    sums: np.ndarray
    """Classes × components."""
    total: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, transform: np.ndarray, classes: Classes) -> "Directions":
        unit = unit_rows(codes @ transform.astype(codes.dtype))
        total = unit.sum(axis=0, dtype=np.float64)
        return cls(classes.sums(unit).astype(np.float64), total, (unit.T @ unit).astype(np.float64))


def energy(x: Directions, y: Directions, of_x: Classes, of_y: Classes) -> float:
    """Σᵢⱼ (kᵢⱼ − ρᵢⱼ)², the last term of Eq. 11 without its weight."""
    n_pairs = len(of_x.labels) * len(of_y.labels)
    likeness, squared_likeness = of_x.counts @ of_y.counts, of_x.overlaps.multiply(of_y.overlaps).sum()
    squares = DIFFERENT**2 * n_pairs + 2 * DIFFERENT * _GAP * likeness + _GAP**2 * squared_likeness
    products = _GAP * np.vdot(x.sums, y.sums) + DIFFERENT * x.total @ y.total
    return float(squares - 2 * products + np.vdot(x.scatter, y.scatter))


def code_term(transform: np.ndarray, classes: Classes, other: Directions, weight: float) -> Quadratic:
    """γPᵀP and γPᵀK of Eq. 16–18."""
    targets = classes.indicator.T @ (weight * _GAP * other.sums @ transform.T).astype(np.float32)
    targets += (weight * DIFFERENT * transform @ other.total).astype(np.float32)
    return Quadratic(transform @ (weight * other.scatter) @ transform.T, targets)


def partners(own: Classes, other: Classes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Match the j-th sample of each class with the other view's j-th, starting again where those run out.

    Returns the samples whose class the other view has, their partners, and whether each is a partner's first match.
    On paired data these are the pairs.
    """
    labels, others = own.single_labels(), other.single_labels()
    if not np.isin(labels, others).any():  # the views share only classes that are no sample's first
        common = np.argmax(own.counts * other.counts)
        labels, others = np.where(own.labels[:, common], 0, 1), np.where(other.labels[:, common], 0, 2)
    n_classes = max(labels.max(), others.max()) + 1
    counts, other_counts = np.bincount(labels, minlength=n_classes), np.bincount(others, minlength=n_classes)
    rank = np.empty(len(labels), np.intp)
    rank[np.argsort(labels, kind="stable")] = np.arange(len(rank))
    rank -= (counts.cumsum() - counts)[labels]
    samples = np.flatnonzero(other_counts[labels])
    labels, rank = labels[samples], rank[samples]
    places = (other_counts.cumsum() - other_counts)[labels] + rank % other_counts[labels]
    return samples, np.argsort(others, kind="stable")[places], rank < other_counts[labels]


def _sample_queries(n_queries: int, n_points: int) -> np.ndarray:
    """The queries that find their neighbours: all, or a fixed draw whose sum is then scaled up."""
    count = max(MIN_QUERIES, MAX_COMPARISONS // n_points)
    if count >= n_queries:
        return np.arange(n_queries)
    return np.random.default_rng(0).choice(n_queries, count, replace=False)


def rival_sums(
    points: np.ndarray, labels: np.ndarray, values: np.ndarray, count: int, queries: np.ndarray
) -> np.ndarray:
    """For each point numbered in ``queries``, the sum of ``values`` over its ``count`` nearest of other classes."""
    multilabel = labels.ndim == 2
    # Sorted by class, a block's own classes are one run of columns.
    order = np.arange(len(points)) if multilabel else np.argsort(labels, kind="stable")
    places = np.argsort(order)[queries]
    points, labels, values = points[order], labels[order], values[order]
    # With one more column, a single product gives p·q − ½‖q‖², which is largest for the nearest q.
    candidates = np.vstack([points.T, np.einsum("ij,ij->i", points, points) / -2])
    sums = np.zeros((len(queries), values.shape[1]), values.dtype)
    turns = np.argsort(places)
    for top in range(0, len(queries), _BLOCK):
        block = turns[top : top + _BLOCK]
        rows, asking, own = np.arange(len(block)), points[places[block]], labels[places[block]]
        closeness = np.column_stack([asking, np.ones_like(asking[:, 0])]) @ candidates
        run = slice(None) if multilabel else slice(labels.searchsorted(own[0]), labels.searchsorted(own[-1], "right"))
        closeness[:, run][share_a_class(own, labels[run])] = -np.inf
        closeness[rows, places[block]] = -np.inf  # a sample with no label is no rival of its own
        for _ in range(min(count, len(points) - 1)):
            nearest = closeness.argmax(axis=1)
            sums[block] += values[nearest] * np.isfinite(closeness[rows, nearest])[:, None]
            closeness[rows, nearest] = -np.inf
    return sums


def centroid_rivalry(x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes, count: int) -> np.ndarray:
    """Σ′xy of Eq. 23, over the classes that both views have."""
    both = np.flatnonzero(of_x.counts * of_y.counts)
    mean_x, mean_y = (of.sums(codes)[both] / of.counts[both, None] for codes, of in ((x, of_x), (y, of_y)))
    chosen = _sample_queries(len(both), len(both))
    from_x = mean_x[chosen].T @ rival_sums(mean_x, both, mean_y, count, chosen)
    from_y = rival_sums(mean_y, both, mean_x, count, chosen).T @ mean_y[chosen]
    return (from_x + from_y) * (len(both) / len(chosen))


def sample_rivalry(x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes, count: int) -> np.ndarray:
    """Σ′xy of Eq. 24: each sample against the nearest rivals of its partner."""

    def half(own: np.ndarray, other: np.ndarray, of_own: Classes, of_other: Classes) -> np.ndarray:
        samples, matches, _ = partners(of_own, of_other)
        chosen = _sample_queries(len(samples), len(other))
        rivals = rival_sums(other, of_other.labels, other, count, matches[chosen])
        return own[samples[chosen]].T @ rivals * (len(samples) / len(chosen))

    return half(x, y, of_x, of_y) + half(y, x, of_y, of_x).T
