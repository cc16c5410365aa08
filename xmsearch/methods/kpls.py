"""Kernel partial least squares between the two views."""

from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import COUNT, POSITIVE, AnyOf
from xmsearch.core.matcher import by_side
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.pls import PLS
from xmsearch.solvers.kernels import KERNELS, kernel_choices, streamed_kernel_bytes
from xmsearch.solvers.pls import KERNEL_FORMS, KernelRegression, kernel_pls


class KernelPLS(PLS):
    """``PLS`` with a kernel on the input view. The output view stays linear.

    Parameters
    ----------
    n_components : int
        Latent components. Fewer are fitted if only rounding error is left.
    kernel : str
        ``rbf``, ``linear``, ``chi2``, ``hellinger``, or ``auto``, which is ``chi2`` for non-negative features.
    width : float
        The kernel's width, as a multiple of the mean training distance.
    kernel_form : str
        ``dual`` is Rosipal and Trejo's kernel PLS; ``direct`` takes the kernel matrix as the features.
    rank : int or None
        Training rows in Nyström's approximation. ``None`` is exact up to 4096 rows, and takes 2000 of more.
    output : str
        The view that is predicted, ``x`` or ``y``.
    space : str
        ``output`` or ``latent``: where the views are compared.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = KernelPLS().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.5
    True
    """

    citation = (
        "Rosipal and Trejo, Kernel partial least squares regression in reproducing kernel Hilbert space, JMLR 2001"
    )
    as_published: ClassVar = {**PLS.as_published, "kernel": "rbf", "kernel_form": "dual", "space": "output"}
    options: ClassVar = {**PLS.options, "kernel": KERNELS, "kernel_form": KERNEL_FORMS}
    constraints: ClassVar = {"width": POSITIVE, "rank": AnyOf(COUNT, None)}

    def __init__(
        self,
        *,
        n_components: int = 20,
        kernel: str = "rbf",
        width: float = 1.0,
        kernel_form: str = "dual",
        rank: int | None = None,
        output: str = "y",
        space: str = "output",
        measure: str = "cosine",
    ) -> None:
        super().__init__(n_components=n_components, output=output, space=space, measure=measure)
        self.kernel = kernel
        self.width = width
        self.kernel_form = kernel_form
        self.rank = rank

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        kernels = max(kernel_choices(data.x), kernel_choices(data.y), key=len)  # either view may be the input
        return super().search_space(data) | {
            "kernel": Choice(kernels),
            "width": Range(0.1, 10.0, log=True),
            "kernel_form": Choice(KERNEL_FORMS),
        }

    def peak_bytes(self, data: DataProfile) -> int:
        return super().peak_bytes(data) + streamed_kernel_bytes(by_side(self.output, data.y, data.x), self.rank)

    def _regress(self, inputs: np.ndarray, outputs: np.ndarray) -> KernelRegression:
        return kernel_pls(
            inputs,
            outputs,
            self.n_components,
            kind=self.kernel,
            width=self.width,
            form=self.kernel_form,
            rank=self.rank,
        )
