"""The kernel forms of CCA, mean CCA and cluster CCA: a feature map in front of the linear method."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, POSITIVE, AnyOf
from xmsearch.core.matcher import Side, Training, by_side
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.cca import CCA, CLUSTER_CCA, ClusterCCA, MeanCCA
from xmsearch.methods.subspace import WEIGHTING, Eigenproblem, component_range
from xmsearch.solvers.kernels import (
    KERNELS,
    KernelFeatures,
    KernelMap,
    kernel_choices,
    kernel_features,
    landmark_count,
    map_rows,
)

WIDTHS = Choice((0.5, 1.0, 2.0, 4.0))
"""A few values and not a range, so that trials share their decompositions."""


class KernelCCA(CCA):
    """CCA on φ(x) = Λ^(−½) Qᵀ k(x), where K = QΛQᵀ is the centred training kernel.

    That is the dual problem with the penalty κ aᵀK a.

    Parameters
    ----------
    n_components : int or float
        The most components to keep. A float is a share of the training samples.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    kernel_x, kernel_y : str
        Each view's kernel: ``rbf``, ``linear``, ``chi2``, ``hellinger`` or ``auto``.
    width_x, width_y : float
        Each kernel's width, as a multiple of the mean training distance.
    rank : int or None
        Training rows in Nyström's approximation. ``None`` is exact up to 4096 rows, and takes 2000 of more.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = KernelCCA().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    citation: ClassVar[str] = (
        "Hardoon, Szedmak and Shawe-Taylor, Canonical correlation analysis: an overview with application to learning "
        "methods, Neural Computation 2004"
    )
    as_published: ClassVar[Mapping[str, Any]] = {**CCA.as_published, "rank": None}
    options: ClassVar[Mapping[str, tuple[Any, ...]]] = {"kernel_x": KERNELS, "kernel_y": KERNELS}
    constraints: ClassVar = {"rank": AnyOf(COUNT, None), "width_x": POSITIVE, "width_y": POSITIVE}

    def __init__(
        self,
        *,
        n_components: int | float | None = 10,
        ridge: float = 1.0,
        kernel_x: str = "rbf",
        kernel_y: str = "rbf",
        width_x: float = 1.0,
        width_y: float = 1.0,
        rank: int | None = 512,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        super().__init__(n_components=n_components, ridge=ridge, weighting=weighting, measure=measure)
        self.kernel_x = kernel_x
        self.kernel_y = kernel_y
        self.width_x = width_x
        self.width_y = width_y
        self.rank = rank

    def _problem(self, data: Training) -> Eigenproblem:
        map_x, x = self._features(data.X, self.kernel_x, self.width_x)
        map_y, y = self._features(data.Y, self.kernel_y, self.width_y)
        self.maps_ = [map_x, map_y]
        return super()._problem(data._replace(X=x, Y=y))

    def _features(self, rows: np.ndarray, kernel: str, width: float) -> tuple[KernelFeatures | KernelMap, np.ndarray]:
        return kernel_features(rows, kernel, width, self.rank)

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        return by_side(view, *self.projections_).transform(map_rows(by_side(view, *self.maps_), rows))

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "n_components": component_range(data, by_class=not cls.needs_pairs, n_features=data.x.n_samples),
            "ridge": Range(3e-3, 30.0, log=True),
            "kernel_x": Choice(kernel_choices(data.x)),
            "kernel_y": Choice(kernel_choices(data.y)),
            "width_x": WIDTHS,
            "width_y": WIDTHS,
            "weighting": WEIGHTING,
        }

    def peak_bytes(self, data: DataProfile) -> int:
        views = (data.x, data.y)
        return 48 * sum(v.n_samples * (v.n_features + landmark_count(v.n_samples, self.rank)) for v in views)


class _KernelCCAOfClasses(KernelCCA):
    """Kernel CCA whose number of components follows the classes by default."""

    citation: ClassVar[str] = ""

    def __init__(
        self,
        *,
        n_components: int | float | None = None,
        ridge: float = 1.0,
        kernel_x: str = "rbf",
        kernel_y: str = "rbf",
        width_x: float = 1.0,
        width_y: float = 1.0,
        rank: int | None = 512,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        kernels: dict[str, Any] = {"kernel_x": kernel_x, "kernel_y": kernel_y, "width_x": width_x, "width_y": width_y}
        super().__init__(
            n_components=n_components, ridge=ridge, rank=rank, weighting=weighting, measure=measure, **kernels
        )


class KernelMeanCCA(_KernelCCAOfClasses, MeanCCA):
    """Mean CCA on the kernel's features.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    kernel_x, kernel_y : str
        Each view's kernel: ``rbf``, ``linear``, ``chi2``, ``hellinger`` or ``auto``.
    width_x, width_y : float
        Each kernel's width, as a multiple of the mean training distance.
    rank : int or None
        Training rows in Nyström's approximation. ``None`` is exact up to 4096 rows, and takes 2000 of more.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = KernelMeanCCA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    citation: ClassVar[str] = CLUSTER_CCA


class KernelClusterCCA(_KernelCCAOfClasses, ClusterCCA):
    """Cluster CCA on the kernel's features.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    kernel_x, kernel_y : str
        Each view's kernel: ``rbf``, ``linear``, ``chi2``, ``hellinger`` or ``auto``.
    width_x, width_y : float
        Each kernel's width, as a multiple of the mean training distance.
    rank : int or None
        Training rows in Nyström's approximation. ``None`` is exact up to 4096 rows, and takes 2000 of more.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = KernelClusterCCA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    citation: ClassVar[str] = CLUSTER_CCA
