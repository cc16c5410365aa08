"""Coupled sparse coding."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import POSITIVE
from xmsearch.core.training import Training
from xmsearch.methods.dictionary_base import TranslatingMatcher, update_atoms


class CoupledSparseCoding(TranslatingMatcher):
    """One code serves both views of a pair: ‖X − ADx‖² + ‖Y − ADy‖² + α‖A‖₁, with stacked atoms in the unit ball.

    Parameters
    ----------
    n_atoms : int, float or None
        Atoms in each dictionary, at most one for each pair. A float is a share of the training samples. ``None`` takes
        two for each class, from 50 to 256.
    alpha : float
        α, the weight of the codes' L1 norm.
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
    >>> model = CoupledSparseCoding(n_atoms=8).fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.3
    True
    """

    multilabel = True
    citation = "Yang, Wright, Huang and Ma, Image Super-Resolution via Sparse Representation, IEEE TIP, 2010"
    caveat = "The paper only synthesises; the matching rule is ours."
    constraints: ClassVar = {"alpha": POSITIVE}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        matching: str = "codes",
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
        self.matching = matching
        self.l2 = l2
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        joint = self._joint_start(data, self.alpha)
        self.maps_ = [np.eye(len(joint.atoms))] * 2
        while True:
            joint.update_codes()
            terms = update_atoms(joint)
            self.atoms_ = [half.copy() for half in np.hsplit(joint.atoms, [data.X.shape[1]])]
            yield terms
