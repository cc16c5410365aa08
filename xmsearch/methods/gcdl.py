"""Generalized coupled dictionary learning."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE, POSITIVE
from xmsearch.core.matcher import Side, Training, by_side
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.counts import sample_count
from xmsearch.methods.dictionary_base import (
    ALPHAS,
    ALPHAS_FOR_UNSEEN,
    L2_FOR_UNSEEN,
    MAX_SEARCHED_ATOMS,
    DictionaryMatcher,
    atom_space,
    update_atoms,
)
from xmsearch.methods.subspace import WEIGHTING
from xmsearch.solvers.cca import Covariances, cluster_covariances, correlated_cca
from xmsearch.solvers.coupling import (
    Classes,
    Directions,
    centroid_rivalry,
    code_term,
    energy,
    partners,
    sample_rivalry,
)
from xmsearch.solvers.dictionary import Coder, Factorisation, joint_start
from xmsearch.solvers.scaling import row_space

MIN_RIDGE = 1e-4
"""Covers the rounding in covariances of float32 codes."""
COUPLING_RIDGE = 0.3
"""The ridge of transforms that only steer the codes, because ``refit`` will replace them."""


@dataclass
class _Step:
    """The state after an iteration, from which the model is made when it is first needed."""

    views: list[Factorisation]
    classes: list[Classes]
    bases: list[np.ndarray | None]
    """From the coordinates that a view is learned in to its features, where those differ."""
    moments: Covariances


class GCDL(DictionaryMatcher):
    """A dictionary for each view, and two transforms under which codes of the same class correlate (Eq. 11):

        ‖X − ΛxDx‖² + ‖Y − ΛyDy‖² + αx‖Λx‖₁ + αy‖Λy‖₁ + γ Σᵢⱼ (kᵢⱼ − cos(λxᵢTx, λyⱼTy))²

    The views need classes in common, not pairs. ``modification`` 1 also pushes apart the centroids of neighbouring
    classes (Eq. 23), and 2 neighbouring samples of different classes (Eq. 24).

    With several labels a sample, k moves from −0.5 to 0.8 with the cosine between two samples' rows of labels.

    Parameters
    ----------
    n_atoms : int, float or None
        Atoms in each dictionary, at most one for each pair. A float is a share of the training samples. ``None`` takes
        two for each class, from 70 to 256.
    alpha_x, alpha_y : float
        αx and αy, the weights of the codes' L1 norms. They are twice SPAMS's λ₁.
    gamma : float
        γ, the weight of the coupling. It is scaled so that it means the same for any number of samples.
    modification : int
        0 is cluster CCA's coupling; 1 and 2 are the paper's GCDL1 and GCDL2.
    eta : float
        η, the weight of a modification's repulsion. The paper's is 0.1.
    n_neighbors : int
        The neighbours that each centroid or sample repels.
    ridge : float
        Added to both covariances of the final transforms, as a multiple of their mean variance.
    l2 : float
        The weight of the codes' squared norm, which makes them unique. More of it steadies those of few samples.
    weighting : float
        Each final component is multiplied by its canonical correlation to this power. The paper's is 0.
    refit : bool
        Fit the final transforms to codes without the coupling term, such as new rows get. The paper does not.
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
    >>> model = GCDL(n_atoms=8).fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    needs_pairs = False
    multilabel = True
    least_atoms = 70
    adjustable: ClassVar[tuple[str, ...]] = ("ridge", "weighting")
    citation = "Mandal and Biswas, Generalized Coupled Dictionary Learning, IEEE Trans. Image Processing, 2016"
    options: ClassVar = {
        **DictionaryMatcher.options,
        "modification": (0, 1, 2),
        "refit": (True, False),
    }
    as_published: ClassVar = {
        "eta": 0.1,
        "l2": 1e-3,
        "weighting": 0.0,
        "refit": False,
        "standardise": False,
        "measure": "cosine",
    }
    constraints: ClassVar = {
        "n_neighbors": COUNT,
        "alpha_x": POSITIVE,
        "alpha_y": POSITIVE,
        "gamma": NONNEGATIVE,
        "eta": NONNEGATIVE,
        "ridge": NONNEGATIVE,
        "weighting": NONNEGATIVE,
    }

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha_x: float = 0.02,
        alpha_y: float = 0.02,
        gamma: float = 1e-3,
        modification: int = 1,
        eta: float = 0.03,
        n_neighbors: int = 1,
        ridge: float = 0.3,
        l2: float = 1e-3,
        weighting: float = 1.0,
        refit: bool = True,
        standardise: bool | str = False,
        max_iter: int = 10,
        tol: float = 0.005,
        solver: str = "auto",
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.alpha_x = alpha_x
        self.alpha_y = alpha_y
        self.gamma = gamma
        self.modification = modification
        self.eta = eta
        self.n_neighbors = n_neighbors
        self.ridge = ridge
        self.l2 = l2
        self.weighting = weighting
        self.refit = refit
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        codes = self.encode(data, view)
        return codes @ by_side(view, *self.transforms_)

    def can_adjust(self) -> tuple[str, ...]:
        return self.adjustable if self.refit else ("weighting",)

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        of_x, of_y = Classes.of(data.labels_x, data.n_classes), Classes.of(data.labels_y, data.n_classes)
        n_atoms = self._atom_count(min(len(data.X), len(data.Y)), data.n_classes)
        (basis_x, rows_x), (basis_y, rows_y) = (_narrowed(rows, n_atoms) for rows in self._scale(data))
        x, y = self._start(rows_x, rows_y, of_x, of_y, n_atoms)
        # As if each class were one sample in the other view, so that γ means the same at any size.
        weight = self.gamma * data.n_classes / (len(x.rows) * len(y.rows)) ** 0.5
        ridge = COUPLING_RIDGE if self.refit else self.ridge
        while True:
            moments = self._moments(x.codes, y.codes, of_x, of_y)
            to_x, to_y = _transforms(moments, ridge, weighting=0)
            x.update_codes(code_term(to_x, of_x, Directions.of(y.codes, to_y, of_y), weight))
            along_x = Directions.of(x.codes, to_x, of_x)
            y.update_codes(code_term(to_y, of_y, along_x, weight))
            coupling = weight * energy(along_x, Directions.of(y.codes, to_y, of_y), of_x, of_y)
            terms = update_atoms(x, y)
            self._work = _Step([copy.copy(x), copy.copy(y)], [of_x, of_y], [basis_x, basis_y], moments)
            yield terms | {"coupling": coupling}

    def _start(self, x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes, n_atoms: int) -> list[Factorisation]:
        """One dictionary for the stacked views, cut to equal counts in each class, then split between them."""
        self.coders_ = [Coder(alpha, self.l2, self.solver) for alpha in (self.alpha_x, self.alpha_y)]
        samples, matches, first = partners(of_x, of_y)
        coder = Coder((self.alpha_x + self.alpha_y) / 2, self.l2, self.solver)
        joint = joint_start(x[samples[first]], y[matches[first]], n_atoms, coder, self.random_state)
        halves = np.hsplit(joint.atoms, [x.shape[1]])
        return list(map(Factorisation, (x, y), map(unit_rows, halves), self.coders_))

    def _moments(self, x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes) -> Covariances:
        """The codes' covariances of Eq. 20–24."""
        moments = cluster_covariances(x, y, of_x.labels, of_y.labels, len(of_x.counts))
        if not self.modification:
            return moments
        rivalry = centroid_rivalry if self.modification == 1 else sample_rivalry
        repulsion = self.eta / (of_x.counts @ of_y.counts) * rivalry(x, y, of_x, of_y, self.n_neighbors)
        return moments._replace(xy=moments.xy - repulsion)

    def _settle(self) -> None:
        """Make the model of the last iteration. The iterations keep their own codes, so they go on undisturbed."""
        step = self._work
        if not isinstance(step, _Step):
            return
        pairs = zip(step.views, step.bases, strict=True)
        self.atoms_ = [view.atoms if basis is None else view.atoms @ basis for view, basis in pairs]
        if self.refit:
            x, y = (view.uncoupled_codes() for view in step.views)
            self._work = self._moments(x, y, *step.classes)
        else:
            self._work = step.moments
        self._adjust()

    def adjusted(self, **params: Any) -> Self:
        self._settle()  # once, for all the copies
        return super().adjusted(**params)

    def _adjust(self) -> None:
        self.transforms_ = _transforms(self._work, self.ridge, self.weighting)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        # With few items the default is an atom for each pair, and fewer gain nothing.
        few_items = data.unseen_classes and sample_count(data) <= min(2 * data.n_classes, MAX_SEARCHED_ATOMS)
        atoms = {} if few_items else atom_space(data)
        alphas = ALPHAS_FOR_UNSEEN if data.unseen_classes else ALPHAS
        # Eq. 23 and 24 divide by the number of same-class pairs, so larger classes need a larger η.
        class_size = max(1.0, min(data.x.n_samples, data.y.n_samples) / data.n_classes)
        return atoms | {
            "alpha_x": alphas,
            "alpha_y": alphas,
            "gamma": Range(1e-5, 0.04, log=True) if data.unseen_classes else Range(3e-4, 0.2, log=True),
            "l2": L2_FOR_UNSEEN if data.unseen_classes else Range(1e-3, 0.3, log=True),
            "ridge": Range(0.1, 100.0, log=True) if data.unseen_classes else Range(0.01, 3.0, log=True),
            "weighting": WEIGHTING,
            "eta": Range(0.003, 0.1 * class_size, log=True, when={"modification": (1, 2)}),
        }


def _narrowed(rows: np.ndarray, n_atoms: int) -> tuple[np.ndarray | None, np.ndarray]:
    """A basis and the rows in it, where that is quicker. Atoms are mixtures of the rows, so nothing is lost."""
    n_samples, n_features = rows.shape
    if n_features > 2 * n_samples and n_samples < 8 * n_atoms:
        return row_space(rows)
    return None, rows


def _transforms(moments: Covariances, ridge: float, weighting: float) -> list[np.ndarray]:
    """Tx and Ty (Eq. 19–25), scaled so that transformed codes have about the unit length that Eq. 14 assumes."""
    to_x, to_y, correlations = correlated_cca(moments, max(ridge, MIN_RIDGE))
    weights = correlations**weighting
    pairs = (to_x * weights, moments.xx), (to_y * weights, moments.yy)
    return [t / (np.sqrt(abs(np.vdot(t, within @ t))) or 1) for t, within in pairs]
