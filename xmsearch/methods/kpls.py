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

    ``kernel_form="dual"`` is Rosipal and Trejo's method; ``"direct"`` takes the kernel matrix as the features.
    """

    citation = "Rosipal and Trejo, JMLR 2001"
    as_published: ClassVar = {**PLS.as_published, "kernel": "rbf", "space": "output"}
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
