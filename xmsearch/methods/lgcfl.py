"""Local group based consistent feature learning, reconstructed from the paper's ingredients."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE, POSITIVE
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.subspace import SubspaceMatcher
from xmsearch.solvers.classes import membership
from xmsearch.solvers.principal import Projection, column_means


class LGCFL(SubspaceMatcher):
    """Regress each view onto the class indicators H, with ε-dragging and group sparsity. It needs no pairs.

        min Σ_views [ ‖XW + b − H − (2H − 1) ⊙ M‖² / n + λ Σ_g ‖W_g‖ ] + η ‖Ex Wx − Ey Wy‖² / C,    M ≥ 0

    λ is ``sparsity``, η is ``coupling``, E holds the means of the C classes that both views have, and a group g is
    ``group_size`` adjacent features. X is centred, with a mean variance of 1. The embedding is XW.

    Parameters
    ----------
    sparsity : float
        λ, the weight of the group penalty.
    coupling : float
        η, the weight of the gap between the views' class means.
    group_size : int
        Adjacent features in a group.
    max_iter : int
        The number of iterations.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = LGCFL().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    needs_pairs: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True
    converges: ClassVar[bool] = True
    citation: ClassVar[str] = (
        "Kang, Xiang, Liao, Xu and Pan, Learning consistent feature representation for cross-modal multimedia "
        "retrieval, IEEE TMM 2015"
    )
    caveat: ClassVar[str] = "LGCFL-style: the objective is a reconstruction from the paper's abstract."
    as_published: ClassVar[Mapping[str, Any]] = {"measure": "cosine"}
    constraints: ClassVar = {"group_size": COUNT, "max_iter": COUNT, "sparsity": POSITIVE, "coupling": NONNEGATIVE}

    def __init__(
        self,
        *,
        sparsity: float = 0.02,
        coupling: float = 0.3,
        group_size: int = 1,
        max_iter: int = 5,
        measure: str = "dot",
    ) -> None:
        self.sparsity = sparsity
        self.coupling = coupling
        self.group_size = group_size
        self.max_iter = max_iter
        self.measure = measure

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[dict[str, float]]:
        data = self.check_training(X, Y, labels, labels_y)
        members = [membership(of, data.n_classes) for of in (data.labels_x, data.labels_y)]
        common = np.flatnonzero(members[0].any(axis=0) & members[1].any(axis=0))
        x, y = (_View(rows, of, common, self) for rows, of in zip((data.X, data.Y), members, strict=True))
        for _ in range(self.max_iter):
            x.update(y.anchors @ y.weights)
            y.update(x.anchors @ x.weights)
            self.projections_ = [Projection(view.mean, view.weights / view.scale) for view in (x, y)]
            gap = np.square(x.anchors @ x.weights - y.anchors @ y.weights).sum()
            yield {"objective": float(x.cost + y.cost + gap)}

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "sparsity": Range(3e-3, 0.06, log=True),
            "coupling": Range(1e-2, 10.0, log=True),
            "max_iter": Range(2, 15, log=True),
        }


class _View:
    """One view's half of the problem, solved by reweighted least squares."""

    def __init__(self, rows: np.ndarray, members: np.ndarray, common: np.ndarray, method: LGCFL) -> None:
        n, d = rows.shape
        self.mean = column_means(rows)
        rows = rows - self.mean
        self.scale = np.linalg.norm(rows) / np.sqrt(n * d) or 1.0
        rows /= self.scale
        means = (members[:, common] / members[:, common].sum(axis=0)).T @ rows
        self.anchors = means * np.sqrt(method.coupling / max(len(common), 1))
        self.weights = np.zeros((d, members.shape[1]))
        self.cost = np.inf
        self._design = np.vstack([rows / np.sqrt(n), self.anchors])
        self._gram = self._design.T @ self._design if d <= len(self._design) else None
        self._members, self._targets = members, members.astype(np.float64)
        self._sparsity = method.sparsity
        self._groups = np.arange(d) // method.group_size
        self._ridges = np.full(d, float(method.sparsity))

    def update(self, partner: np.ndarray) -> None:
        """One step in W and b, then in M, given the other view's ``anchors @ weights``."""
        n = len(self._targets)
        self.weights = self._solve(np.vstack([self._targets / np.sqrt(n), partner]))
        outputs = self._design[:n] @ self.weights * np.sqrt(n) + self._targets.mean(axis=0)
        self._targets = np.where(self._members, np.maximum(outputs, 1), np.minimum(outputs, 0))
        norms = np.sqrt(np.bincount(self._groups, np.square(self.weights).sum(axis=1)) + 1e-12)
        self._ridges = self._sparsity / (2 * norms[self._groups])
        self.cost = np.square(outputs - self._targets).sum() / n + self._sparsity * norms.sum()

    def _solve(self, targets: np.ndarray) -> np.ndarray:
        if self._gram is not None:
            return np.linalg.solve(self._gram + np.diag(self._ridges), self._design.T @ targets)
        scaled = self._design / self._ridges
        return scaled.T @ np.linalg.solve(scaled @ self._design.T + np.eye(len(scaled)), targets)
