"""Coupled dictionary and feature space learning."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import FRACTION, NONNEGATIVE, POSITIVE
from xmsearch.core.matcher import Side, Training, by_side
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.dictionary_base import DictionaryMatcher, update_atoms
from xmsearch.solvers.dictionary import fit_mapping, misfit, prediction_term


class CDL(DictionaryMatcher):
    """The codes of a pair meet in a shared space, Px = AxUx⁻¹ and Py = AyUy⁻¹:

        ‖X − AxDx‖² + ‖Y − AyDy‖² + α(‖Ax‖₁ + ‖Ay‖₁) + μ(‖Ax − PyUx‖² + ‖Ay − PxUy‖² + ν‖Ux‖² + ν‖Uy‖²)

    ν is ``ridge``. Each iteration moves Ux and Uy the fraction ``rate`` of the way to their optimum.

    Parameters
    ----------
    n_atoms : int, float or None
        Atoms in each dictionary, at most one for each pair. A float is a share of the training samples. ``None`` takes
        two for each class, from 50 to 256.
    alpha : float
        α, the weight of the codes' L1 norm.
    mu : float
        μ, the weight of the coupling.
    ridge : float
        ν, the penalty on the maps.
    rate : float
        The fraction of the way to their optimum that the maps move in an iteration.
    l2 : float
        The weight of the codes' squared norm, which makes them unique.
    standardise : bool or "auto"
        Give the features equal variance first. ``auto`` does so unless they are principal components. A study searches
        ``preprocess.standardize`` instead.
    max_iter : int
        The most iterations.
    tol : float
        Stop when the objective changes by less than this share of itself.
    solver : str
        For sparse coding: ``batched`` (which ``auto`` is), or ``spams`` if that is installed.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.
    random_state : int or None
        Picks the starting atoms.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = CDL(n_atoms=8).fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.5
    True
    """

    multilabel = True
    citation = (
        "Huang and Wang, Coupled dictionary and feature space learning with applications to cross-domain image "
        "synthesis and recognition, ICCV 2013"
    )
    as_published: ClassVar = {"l2": 1e-3, "standardise": False, "measure": "euclidean"}
    constraints: ClassVar = {"alpha": POSITIVE, "ridge": POSITIVE, "mu": NONNEGATIVE, "rate": FRACTION}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        mu: float = 0.01,
        ridge: float = 0.1,
        rate: float = 0.05,
        l2: float = 1e-3,
        standardise: bool | str = False,
        max_iter: int = 10,
        tol: float = 0.005,
        solver: str = "auto",
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.alpha = alpha
        self.mu = mu
        self.ridge = ridge
        self.rate = rate
        self.l2 = l2
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return self.encode(data, view) @ by_side(view, *self.transforms_)

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        x, y = self._paired_start(data, self.alpha)
        ux = uy = to_x = to_y = np.eye(len(x.atoms))
        while True:
            x.update_codes(prediction_term(to_x @ uy, y.codes, self.mu))
            y.update_codes(prediction_term(to_y @ ux, x.codes, self.mu))
            ux = ux + self.rate * (fit_mapping(y.codes @ to_y, x.codes, self.ridge) - ux)
            uy = uy + self.rate * (fit_mapping(x.codes @ to_x, y.codes, self.ridge) - uy)
            to_x, to_y = self.transforms_ = [_invert(ux), _invert(uy)]
            coupling = misfit(y.codes, to_y @ ux, x.codes) + misfit(x.codes, to_x @ uy, y.codes)
            coupling += self.ridge * float(np.square([ux, uy]).sum())
            terms = update_atoms(x, y)
            self.atoms_ = [x.atoms, y.atoms]
            yield terms | {"coupling": self.mu * coupling}

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {
            "mu": Range(1e-3, 1.0, log=True),
            "ridge": Range(0.01, 10.0, log=True),
            "rate": Range(0.01, 0.2, log=True),
        }


def _invert(matrix: np.ndarray) -> np.ndarray:
    """U⁻¹, damped because the rows of unused atoms shrink towards zero."""
    return fit_mapping(matrix, np.eye(len(matrix)), 1e-6)
