"""Numbers for sets of rows. They follow the order of first appearance, so they depend on no name."""

import numpy as np


def renumber(values: np.ndarray) -> np.ndarray:
    """0, 1, ... in order of first appearance.

    >>> renumber(np.array(["b", "a", "b"])).tolist()
    [0, 1, 0]
    """
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    number = np.empty(len(first), dtype=np.int64)
    number[np.argsort(first)] = np.arange(len(first))
    return number[inverse]


def first_rows(values: np.ndarray) -> np.ndarray:
    """Where each distinct value first appears, ascending."""
    return np.sort(np.unique(values, return_index=True)[1])


def combined(*columns: np.ndarray | None) -> np.ndarray:
    """A number for each set of rows that agree in every one of these columns. A column that is None is skipped."""
    first, *others = (renumber(column) for column in columns if column is not None)
    for numbers in others:
        first = renumber(first * len(first) + numbers)
    return first


def linked(*columns: np.ndarray | None) -> np.ndarray:
    """A number for each set of rows that any of these columns ties together, directly or through other rows.

    >>> linked(np.array([0, 0, 1, 2]), np.array([7, 8, 8, 9])).tolist()
    [0, 0, 0, 1]
    """
    first, *others = (renumber(column) for column in columns if column is not None)
    for numbers in others:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        size = len(first)
        links = coo_array((np.ones(size), (first, size + numbers)), shape=(2 * size, 2 * size))
        first = renumber(connected_components(links, directed=False)[1][first])
    return first


def ranks(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For sorted values, each one's place among its equals, from 0, and how many those are."""
    start = np.searchsorted(ordered, ordered)
    return np.arange(len(ordered)) - start, np.searchsorted(ordered, ordered, side="right") - start
