"""Supervised coupled dictionary learning with group structures."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import NONNEGATIVE, POSITIVE
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.core.training import Training
from xmsearch.methods.dictionary_base import ALPHAS, TranslatingMatcher, update_atoms
from xmsearch.solvers.coupling import Classes
from xmsearch.solvers.dictionary import Quadratic, fit_mapping, mapping_cost
from xmsearch.solvers.group_lasso import group_lasso, group_norms


class SliM2(TranslatingMatcher):
    """As SCDL, but a class switches an atom on or off for all its samples together:

        ‖X − AxDx‖² + ‖Y − AyDy‖² + λ Σ_class Σ_atom (‖Ax[class, atom]‖ + ‖Ay[class, atom]‖)
            + μ(‖Ay − AxWx‖² + ‖Ax − AyWy‖² + ν‖Wx‖² + ν‖Wy‖²)

    ν is ``ridge``, and λ is ``group_alpha`` times the root of the mean class size, as a group's norm grows by that.
    New rows have no class, and are coded by the plain lasso with ``alpha``.

    Parameters
    ----------
    n_atoms : int, float or None
        Atoms in each dictionary, at most one for each pair. A float is a share of the training samples. ``None`` takes
        two for each class, from 50 to 256.
    alpha : float
        The weight of the L1 norm when new rows are coded, and at the start.
    group_alpha : float
        The weight of the group penalty, before it is scaled to λ.
    mu : float
        μ, the weight of the coupling.
    ridge : float
        ν, the penalty on the maps.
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
    >>> model = SliM2(n_atoms=8).fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.3
    True
    """

    citation = (
        "Zhuang, Wang, Wu, Zhang and Lu, Supervised coupled dictionary learning with group structures for multi-modal"
        " retrieval, AAAI 2013"
    )
    caveat = "After Zhuang et al.: the objective is reconstructed from a summary of the paper, with our defaults."
    as_published: ClassVar = {**TranslatingMatcher.as_published, "matching": "synthesis"}
    constraints: ClassVar = {"alpha": POSITIVE, "group_alpha": POSITIVE, "ridge": POSITIVE, "mu": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        group_alpha: float = 0.02,
        mu: float = 0.01,
        ridge: float = 0.1,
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
        self.group_alpha = group_alpha
        self.mu = mu
        self.ridge = ridge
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
        classes = Classes.of(data.labels_x, data.n_classes)
        penalty = self.group_alpha * float(classes.counts.mean()) ** 0.5
        from_x = from_y = identity = np.eye(len(x.atoms))
        while True:
            for view, other, leaving, arriving in ((x, y, from_x, from_y), (y, x, from_y, from_x)):
                gram = self.mu * (leaving @ leaving.T + identity)
                term = Quadratic(gram, other.codes @ (self.mu * (leaving.T + arriving)).astype(np.float32))
                view.codes = group_lasso(*view.problem(term), penalty / 2, classes, start=view.codes)
            from_x, from_y = fit_mapping(x.codes, y.codes, self.ridge), fit_mapping(y.codes, x.codes, self.ridge)
            self.maps_ = [from_x, from_y]
            sparsity = penalty * sum(float(group_norms(view.codes, classes).sum()) for view in (x, y))
            coupling = mapping_cost(x.codes, y.codes, self.maps_, self.ridge)
            terms = update_atoms(x, y)
            self.atoms_ = [x.atoms, y.atoms]
            yield terms | {"sparsity": sparsity, "coupling": self.mu * coupling}

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {
            "group_alpha": ALPHAS,
            "mu": Range(1e-3, 1.0, log=True),
            "ridge": Range(0.01, 10.0, log=True),
        }
