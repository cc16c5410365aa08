"""Mixing the class probabilities of several classifiers, with a share for each in each view."""

from collections.abc import Sequence

import numpy as np

from xmsearch.core.dataset import SIDES, Side
from xmsearch.core.sampling import fixed_sample
from xmsearch.evaluation.outputs import Outputs
from xmsearch.fitting.request import Material, Mixing
from xmsearch.models.mixture import mixed

MOST_MEMBERS = 4
"""More gained nothing on the suite, and each is one more training and one more model to store."""
_LEAST_SHARE = 0.05
_MOST_ROWS = 2000
"""Of a fold, in each view."""
_RIDGE = 1e-6


def mistakes(material: Material, outputs: Outputs, side: Side) -> np.ndarray:
    """By how much each probability of a fold's held-out rows misses the truth, as one vector."""
    rows = material.split.test.of(side)
    sample = fixed_sample(len(rows), _MOST_ROWS)
    truth = _indicator(material, material.dataset.view(side).labels[rows[sample]])
    return (outputs.embedded("test", side, side)[sample] - truth).ravel()


def best_shares(errors: dict[Side, np.ndarray]) -> dict[int, tuple[float, float]]:
    """The shares in each view with the least squared error, which is the Brier score.

    ``errors`` has a row of ``mistakes`` for each classifier. The result holds those that are worth keeping, by row.
    """
    products = {side: of_side @ of_side.T for side, of_side in errors.items()}
    kept = list(range(len(errors["x"])))
    while True:
        shares = np.column_stack([_on_simplex(products[side][np.ix_(kept, kept)]) for side in SIDES])
        largest = shares.max(axis=1)
        if len(kept) <= MOST_MEMBERS and largest.min() >= _LEAST_SHARE:
            break
        del kept[largest.argmin()]
    shares = shares.round(2)  # they are part of fits' keys, which must not hang on a machine's last digits
    shares /= shares.sum(axis=0)
    return {place: (x, y) for place, (x, y) in zip(kept, shares.tolist(), strict=True)}


def class_scales(material: Material, balance: float) -> np.ndarray:
    """What ``Posterior``'s ``balance`` multiplies each class's probability by."""
    counts = np.maximum(_indicator(material, _training_labels(material)).sum(axis=0), 1)
    return (counts / counts.sum()) ** (-balance / 2)


def mixed_outputs(material: Material, members: Sequence[Outputs], mixing: Mixing) -> Outputs:
    """For every set of rows that all the members have embedded."""
    scales, arrays = class_scales(material, mixing.balance), {}
    for name in sorted(set.intersection(*(set(member.arrays) for member in members))):
        shares = mixing.of(name.partition(".")[2])
        arrays[name] = mixed(shares, (member.arrays[name] for member in members), scales)
    return Outputs(arrays, has_gallery=material.split.gallery is not None)


def _on_simplex(products: np.ndarray) -> np.ndarray:
    """The non-negative w with sum 1 that minimises wᵀPw: it is the one with wᵀPw + (Σw − 1)² least, rescaled."""
    from scipy.optimize import nnls

    count = len(products)
    root = np.linalg.cholesky(products / (products.max() or 1) + _RIDGE * np.eye(count)).T
    weights, _ = nnls(np.vstack([root, np.ones(count)]), np.append(np.zeros(count), 1))
    return weights / weights.sum()


def _training_labels(material: Material) -> np.ndarray:
    dataset, split = material
    return np.concatenate([dataset.view(side).labels[split.train.of(side)] for side in SIDES])


def _indicator(material: Material, labels: np.ndarray) -> np.ndarray:
    """Rows × the classes that a classifier trained on this split has, in its order."""
    known = _training_labels(material)
    if known.ndim == 1:
        return labels[:, None] == np.unique(known)
    one_a_row = (np.count_nonzero(known, axis=1) == 1).all()  # then the classes are those that occur
    return labels[:, known.any(axis=0)] != 0 if one_a_row else labels != 0
