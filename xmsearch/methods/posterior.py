"""Ranking by the probability that two samples are of the same class."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, FRACTION, AnyOf, Number
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, Side
from xmsearch.core.memo import shared
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.solvers.classes import membership
from xmsearch.solvers.forest import Forest, fit_forest
from xmsearch.solvers.kernels import HISTOGRAM_KERNELS, resolve_kernel, streamed_kernel_bytes
from xmsearch.solvers.stacking import Stack, fit_stack

MAX_CLASSES = 1000
_KERNEL_POWER, _FOREST_POWER, _SMOOTHING = 0.75, 0.33, 0.005  # above 1 in sum, since a forest is underconfident


class Posterior(Matcher):
    """Each view gets a calibrated classifier of its own, and a pair scores Σ_c p(c|x) p(c|y) / π_c^balance.

    The embedding is the posterior p(c|·), over π_c^(balance / 2), where π_c is the class's share of the training set.

    The classifiers weigh their kernels by leave-one-out, so there is no width or ridge to search.

    No pairs are needed. Classes that are not in the training set cannot be matched.

    With several labels a sample, each class has a probability of its own, and the score is the expected number of
    labels in common.

    Parameters
    ----------
    kernel : str
        The distance that is used beside the Euclidean one: ``chi2``, ``hellinger``, none (``rbf``), or ``auto``, which
        is ``chi2`` for non-negative features.
    balance : float
        From 0 to 1. Average precision counts a hit in a small class for more, so above 0 it can raise MAP.
    guidance : float
        For pairs: the view that classifies worse learns its labels mixed with this share of what the other view says.
        It does nothing if ``labels_y`` is given.
    n_trees : int
        Pool the view that classifies worse with a forest of so many trees.
    rank : int or None
        Training rows in Nyström's approximation. ``None`` is exact up to 4096 rows, and takes 2000 of more.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.
    random_state : int or None
        Seeds the forest.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = Posterior().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    needs_pairs = False
    needs_labels = True
    multilabel = True
    needs_seen_classes = True
    adjustable: ClassVar[tuple[str, ...]] = ("balance",)
    citation = (
        "xmsearch's own; after Rasiwasia et al., A new approach to cross-modal multimedia retrieval, ACM Multimedia "
        "2010, and Wolpert, Stacked generalization, Neural Networks 1992"
    )
    options: ClassVar = {"kernel": ("auto", "rbf", *HISTOGRAM_KERNELS)}
    constraints: ClassVar = {
        "rank": AnyOf(COUNT, None),
        "balance": FRACTION,
        "guidance": FRACTION,
        "n_trees": Number(0, whole=True),
    }

    def __init__(
        self,
        *,
        kernel: str = "auto",
        balance: float = 0.0,
        guidance: float = 0.0,
        n_trees: int = 0,
        rank: int | None = None,
        measure: str = "dot",
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.balance = balance
        self.guidance = guidance
        self.n_trees = n_trees
        self.rank = rank
        self.measure = measure
        self.random_state = random_state

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        if data.n_classes > MAX_CLASSES:
            raise InputError(f"Posterior takes at most {MAX_CLASSES} classes, but the labels have {data.n_classes}")
        views = {"x": (data.X, data.labels_x), "y": (data.Y, data.labels_y)}

        def classifier(view: str, *soft_labels: np.ndarray) -> Stack:
            rows, classes = views[view]
            return fit_stack(rows, classes, data.n_classes, self._distances(rows), self.rank, *soft_labels)

        stacks = self.classifiers_ = {view: classifier(view) for view in views}
        strong, weak = sorted(stacks, key=lambda view: stacks[view].softmax.log_losses[-1])
        rows, classes = views[weak]
        if self.guidance and labels_y is None:
            advice = stacks[strong].training_probabilities(views[strong][0])
            soft_labels = (1 - self.guidance) * membership(classes, data.n_classes) + self.guidance * advice
            stacks[weak] = classifier(weak, soft_labels)
        self.forests_ = {}
        if self.n_trees:
            self.forests_[weak] = fit_forest(rows, classes, data.n_classes, self.n_trees, self.random_state)
        counts = sum(membership(labels, data.n_classes).sum(axis=0) for labels in (data.labels_x, data.labels_y))
        counts = np.maximum(counts, 1)  # a column of a label matrix may be empty
        self.priors_ = counts / counts.sum()
        self.history_ = {f"log_loss_{view}": stack.softmax.log_losses for view, stack in self.classifiers_.items()}
        self._work = ()
        return self

    def _adjust(self) -> None:
        """Only ``embed`` reads ``balance``."""

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        chances = _probabilities(self.classifiers_[view], self.forests_.get(view), rows)
        return chances / self.priors_ ** (self.balance / 2)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        space: Space = {"balance": Range(0.0, 1.0, step=0.5), "n_trees": Choice((0, 300))}
        if data.x.n_samples == data.y.n_samples:  # otherwise the rows are no pairs
            space["guidance"] = Choice((0.0, 0.5))
        return space

    @property
    def deterministic(self) -> bool:
        return not self.n_trees

    def peak_bytes(self, data: DataProfile) -> int:
        scores = 200 * data.n_classes * max(data.x.n_samples, data.y.n_samples)
        return (
            streamed_kernel_bytes(data.x, self.rank)
            + streamed_kernel_bytes(data.y, self.rank)
            + scores
            + 600 * data.n_classes**2
        )

    def _distances(self, rows: np.ndarray) -> tuple[str, ...]:
        kind = resolve_kernel(self.kernel, rows)
        return ("rbf",) if kind == "rbf" else (kind, "rbf")


@shared
def _probabilities(stack: Stack, forest: Forest | None, rows: np.ndarray) -> np.ndarray:
    chances = stack.probabilities(rows)
    if forest is None:
        return chances
    votes = forest.probabilities(rows)
    pooled = _pool(chances, votes)
    if stack.softmax.multilabel:
        return pooled / (pooled + _pool(1 - chances, 1 - votes))
    return pooled / pooled.sum(axis=1, keepdims=True)


def _pool(chances: np.ndarray, votes: np.ndarray) -> np.ndarray:
    return chances**_KERNEL_POWER * (votes + _SMOOTHING) ** _FOREST_POWER
