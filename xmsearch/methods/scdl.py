"""Semi-coupled dictionary learning."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import FRACTION, NONNEGATIVE, POSITIVE
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.core.training import Training
from xmsearch.methods.dictionary_base import TranslatingMatcher, update_atoms
from xmsearch.solvers.dictionary import fit_mapping, mapping_cost, prediction_term


class SCDL(TranslatingMatcher):
    """A linear map each way relates the codes of a pair:

        ‖X − AxDx‖² + ‖Y − AyDy‖² + α(‖Ax‖₁ + ‖Ay‖₁) + μ(‖Ay − AxWx‖² + ‖Ax − AyWy‖² + ν‖Wx‖² + ν‖Wy‖²)

    ν is ``ridge``. As in the authors' release, a view's codes heed only the map that leaves that view, and each
    iteration moves the maps the fraction ``rate`` of the way to their optimum.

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
    matching : str
        ``codes`` compares a translated code with the gallery's; ``synthesis`` decodes it and compares features.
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
    >>> model = SCDL(n_atoms=8).fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    multilabel = True
    citation = (
        "Wang, Zhang, Liang and Pan, Semi-coupled dictionary learning with applications to image super-resolution and"
        " photo-sketch synthesis, CVPR 2012"
    )
    caveat = "The paper only synthesises; the matching rule is ours."
    constraints: ClassVar = {"alpha": POSITIVE, "ridge": POSITIVE, "mu": NONNEGATIVE, "rate": FRACTION}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        mu: float = 0.01,
        ridge: float = 1.0,
        rate: float = 0.5,
        matching: str = "synthesis",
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
        self.matching = matching
        self.l2 = l2
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        x, y = self._paired_start(data, self.alpha)
        from_x = from_y = np.eye(len(x.atoms))
        while True:
            x.update_codes(prediction_term(from_x, y.codes, self.mu))
            y.update_codes(prediction_term(from_y, x.codes, self.mu))
            from_x = from_x + self.rate * (fit_mapping(x.codes, y.codes, self.ridge) - from_x)
            from_y = from_y + self.rate * (fit_mapping(y.codes, x.codes, self.ridge) - from_y)
            self.maps_ = [from_x, from_y]
            coupling = mapping_cost(x.codes, y.codes, self.maps_, self.ridge)
            terms = update_atoms(x, y)
            self.atoms_ = [x.atoms, y.atoms]
            yield terms | {"coupling": self.mu * coupling}

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {
            "mu": Range(1e-3, 1.0, log=True),
            "ridge": Range(0.01, 10.0, log=True),
            "rate": Range(0.05, 1.0, log=True),
        }
