"""Scatter matrices of one view: what should be spread out, and what should be held together."""

import numpy as np

from xmsearch.core.measures import compare
from xmsearch.core.memo import shared
from xmsearch.solvers.cca import class_sums
from xmsearch.solvers.classes import class_members, share_a_class

BLOCK = 2**22
"""Distances computed at a time."""


def class_means(rows: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Classes × features; zeros for a class with no rows."""
    return class_sums(rows, labels, n_classes) / np.maximum(np.bincount(labels, minlength=n_classes), 1)[:, None]


def class_scatter(rows: np.ndarray, labels: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The between-class and within-class scatter of centred rows."""
    means = class_means(rows, labels, n_classes)[labels]
    residuals = rows - means
    return means.T @ means, residuals.T @ residuals


@shared
def intrinsic_scatter(rows: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """XᵀLX for the graph that joins each row to the ``k`` nearest of its class."""
    scatter = np.zeros((rows.shape[1],) * 2)
    for chosen in class_members(labels):
        if len(chosen) < 2:
            continue
        members = rows[chosen]
        members = members - members.mean(axis=0)
        if k >= len(members) - 1:
            scatter += len(members) * (members.T @ members)
            continue
        closeness = compare(members, members, "euclidean")
        np.fill_diagonal(closeness, -np.inf)
        joined = closeness >= np.partition(closeness, -k, axis=1)[:, [-k]]
        joined = joined | joined.T
        scatter += members.T @ (joined.sum(axis=1)[:, None] * members - joined @ members)
    return scatter


@shared
def penalty_scatter(rows: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """XᵀLX for the graph of the ``k`` closest ordered pairs of different classes, which is k/2 edges."""
    n, n_edges = len(rows), (k + 1) // 2
    best, pairs = np.empty(0, np.float32), np.empty((0, 2), int)
    step = max(1, min(BLOCK // n, 256))
    for start in range(0, n, step):
        closeness = compare(rows[start : start + step], rows[start:], "euclidean")
        rivals = np.triu(~share_a_class(labels[start : start + step], labels[start:]), 1)
        if len(best) == n_edges:
            rivals &= closeness > best.min()
        best = np.append(best, closeness[rivals])
        pairs = np.vstack([pairs, np.argwhere(rivals) + start])
        if len(best) > n_edges:
            keep = np.argpartition(best, -n_edges)[-n_edges:]
            best, pairs = best[keep], pairs[keep]
    gaps = rows[pairs[:, 0]] - rows[pairs[:, 1]]
    return gaps.T @ gaps
