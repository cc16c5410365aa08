"""scikit-learn's extremely randomised trees, kept as plain arrays so that a model needs no pickle."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from xmsearch.core.blocks import row_blocks
from xmsearch.core.memo import shared

_SPARSE = 0.02


@dataclass(frozen=True)
class Forest:
    """The nodes of all the trees, numbered through. A leaf is its own child."""

    roots: np.ndarray
    children: np.ndarray
    """Nodes × (left, right)."""
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray
    """Nodes × classes."""

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        blocks = row_blocks(len(rows), len(self.roots) * self.shares.shape[1])
        return np.concatenate([self.shares[self._leaves(rows[block])].mean(axis=1) for block in blocks])

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        rows, nodes = rows.astype(np.float32), np.tile(self.roots, (len(rows), 1))
        while True:
            right = np.take_along_axis(rows, self.features[nodes], axis=1) > self.thresholds[nodes]
            nodes, before = self.children[nodes, right.astype(int)], nodes
            if np.array_equal(nodes, before):
                return nodes


@shared
def fit_forest(rows: np.ndarray, labels: np.ndarray, n_classes: int, n_trees: int, seed: int | None) -> Forest:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    # scikit-learn takes a feature whose range is under 1e-7 to be constant. A power of two changes no digit.
    _, exponent = np.frexp(np.abs(rows).max())
    unit = 2.0 ** min(exponent, 0)
    rows = rows / unit
    mostly_zero = np.count_nonzero(rows) < _SPARSE * rows.size
    table = scipy.sparse.csc_array(rows) if mostly_zero else rows  # the same trees, several times sooner
    # Regression on the indicators of several labels splits as the Gini impurity does.
    kind = ExtraTreesRegressor if labels.ndim == 2 else ExtraTreesClassifier
    fitted = kind(n_trees, min_samples_leaf=2, max_features=0.15, random_state=seed).fit(table, labels)
    trees = [estimator.tree_ for estimator in fitted.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    local = np.column_stack([joined("children_left"), joined("children_right")])
    children = np.where(local < 0, np.arange(len(local))[:, None], local + roots.repeat(sizes)[:, None])
    shares = np.zeros((len(local), n_classes), np.float32)
    classes = slice(None) if labels.ndim == 2 else fitted.classes_
    shares[:, classes] = joined("value").reshape(len(local), -1)
    return Forest(roots, children, joined("feature").clip(min=0), joined("threshold") * unit, shares)
