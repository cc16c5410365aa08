"""The correlation-transfer SVM, as a scaling of the canonical variates, and reduced-kernel CCA."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.cca import CCA
from xmsearch.methods.kernel_cca import KernelCCA
from xmsearch.solvers.kernels import KernelMap, fit_kernel, pick_landmarks

YEH = (
    "Yeh, Huang and Wang, Heterogeneous domain adaptation and classification by exploiting the correlation subspace, "
    "IEEE TIP 2014"
)


class CTSVM(CCA):
    """CCA, then an SVM whose penalty ½ Σ_k (1 − ρ_k²) w_k² favours the well-correlated components.

    That is an ordinary linear SVM on z_k / √(1 − ρ_k²), so this embeds with that scaling and the metric
    ``svm_accuracy`` supplies the SVM.

    Parameters
    ----------
    n_components : int or float
        The most components to keep. A float is a share of the training samples.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = CTSVM().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    citation: ClassVar[str] = YEH
    caveat: ClassVar[str] = "After Yeh et al.: the penalty is a reconstruction, and the SVM is the one all methods get."
    as_published: ClassVar[Mapping[str, Any]] = {"weighting": 0.0, "measure": "euclidean"}

    def _directions(self, vectors: np.ndarray) -> np.ndarray:
        return super()._directions(vectors) / np.sqrt(1 - np.minimum(self.correlations_, 1 - 1e-6) ** 2)


class ReducedKernelCCA(KernelCCA):
    """CCA on each sample's kernel values against ``rank`` training rows.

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
        Training rows that every sample is compared with. They are the same draw for every seed.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = ReducedKernelCCA().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    citation: ClassVar[str] = YEH
    caveat: ClassVar[str] = "After Yeh et al.: the reduced kernel is a reconstruction."
    as_published: ClassVar[Mapping[str, Any]] = {**CTSVM.as_published, "kernel_x": "rbf", "kernel_y": "rbf"}

    def __init__(
        self,
        *,
        n_components: int | float | None = 10,
        ridge: float = 0.03,
        kernel_x: str = "rbf",
        kernel_y: str = "rbf",
        width_x: float = 1.0,
        width_y: float = 1.0,
        rank: int | None = 200,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        kernels: dict[str, Any] = {"kernel_x": kernel_x, "kernel_y": kernel_y, "width_x": width_x, "width_y": width_y}
        super().__init__(
            n_components=n_components, ridge=ridge, rank=rank, weighting=weighting, measure=measure, **kernels
        )

    def _features(self, rows: np.ndarray, kernel: str, width: float) -> tuple[KernelMap, np.ndarray]:
        return fit_kernel(rows, kernel, width, pick_landmarks(len(rows), self.rank))

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {"ridge": Range(1e-4, 1.0, log=True)}


class ReducedKernelCTSVM(ReducedKernelCCA, CTSVM):
    """Reduced-kernel CCA with the scaling of CTSVM.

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
        Training rows that every sample is compared with. They are the same draw for every seed.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = ReducedKernelCTSVM().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    caveat: ClassVar[str] = CTSVM.caveat
