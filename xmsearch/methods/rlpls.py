"""Real-label partial least squares."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from xmsearch.core.constraints import COUNT, NONNEGATIVE, POSITIVE, AnyOf
from xmsearch.core.matcher import Matcher, Side, Training, by_side
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.counts import check_lowered
from xmsearch.solvers.classes import membership
from xmsearch.solvers.kernels import KERNELS, kernel_choices, streamed_kernel_bytes
from xmsearch.solvers.mixtures import class_mixture_distances
from xmsearch.solvers.pls import KERNEL_FORMS, KernelRegression, kernel_pls


class RLPLS(Matcher):
    """Two kernel PLS models regress the views on one label matrix L, and samples meet in its space (Eq. 3–6).

    Each class of ``label_view`` is a mixture of ``n_gaussians`` Gaussians. With d the squared Mahalanobis distance
    from a sample to a Gaussian and σ the standard deviation of all such distances (Eq. 7–10),

        L = ±exp(−d / (bandwidth × σ²)),    positive where the Gaussian belongs to the sample's class.

    A sample with several labels joins the mixture of each, and is positive for each.

    Parameters
    ----------
    n_components : int or None
        Latent components of each regression. ``None`` takes about two for each class, and at least 30.
    n_gaussians : int
        Gaussians in each class's mixture, at most one for every three of its samples.
    kernel : str
        ``rbf``, ``linear``, ``chi2``, ``hellinger``, or ``auto``, which is ``chi2`` for non-negative features.
    width : float
        The kernel's width, as a multiple of the mean training distance.
    kernel_form : str
        ``direct`` takes the kernel matrix as the features, as the paper's Eq. 2 does; ``dual`` is Rosipal and Trejo's
        kernel PLS.
    labels : str
        ``real``, or ``binary`` to keep the sign alone and fit no mixtures.
    bandwidth : float
        Widens the labels' decay. The paper's is 1.
    label_view : str
        The view that the mixtures model. The paper's is the text.
    label_dimensions : int or None
        The mixtures see at most this many principal components.
    n_components_x, n_components_y : int or None
        ``n_components`` for one view.
    kernel_x, kernel_y : str or None
        ``kernel`` for one view.
    width_x, width_y : float or None
        ``width`` for one view.
    sharpness : float
        Above 0, the embedding is the softmax of the predicted labels times this, so that samples are compared by the
        classes that they may have and not by those that they lack. The paper's is 0.
    rank : int or None
        Training rows in Nyström's approximation. ``None`` is exact up to 4096 rows, and takes 2000 of more.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.
    random_state : int
        Starts the mixtures.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = RLPLS().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    needs_labels = True
    multilabel = True
    adjustable: ClassVar[tuple[str, ...]] = ("sharpness", "n_components", "n_components_x", "n_components_y")
    citation = (
        "Cross-modal retrieval by real label partial least squares, ACM Multimedia 2016, doi:10.1145/2964284.2967216"
    )
    as_published: ClassVar = {
        "kernel": "rbf",
        "kernel_form": "direct",
        "labels": "real",
        "bandwidth": 1.0,
        "label_view": "y",
        "label_dimensions": None,
        "sharpness": 0.0,
        "measure": "cosine",
    }
    options: ClassVar = {
        "kernel": KERNELS,
        "kernel_x": (None, *KERNELS),
        "kernel_y": (None, *KERNELS),
        "kernel_form": KERNEL_FORMS,
        "labels": ("real", "binary"),
        "label_view": ("x", "y"),
    }
    constraints: ClassVar = {
        "n_components": AnyOf(COUNT, None),
        "n_gaussians": COUNT,
        "n_components_x": AnyOf(COUNT, None),
        "n_components_y": AnyOf(COUNT, None),
        "label_dimensions": AnyOf(COUNT, None),
        "rank": AnyOf(COUNT, None),
        "width": POSITIVE,
        "bandwidth": POSITIVE,
        "sharpness": NONNEGATIVE,
        "width_x": AnyOf(POSITIVE, None),
        "width_y": AnyOf(POSITIVE, None),
    }

    def __init__(
        self,
        *,
        n_components: int | None = None,
        n_gaussians: int = 5,
        kernel: str = "rbf",
        width: float = 0.5,
        kernel_form: str = "dual",
        labels: str = "real",
        bandwidth: float = 1.0,
        label_view: str = "y",
        label_dimensions: int | None = 32,
        n_components_x: int | None = None,
        n_components_y: int | None = None,
        kernel_x: str | None = None,
        kernel_y: str | None = None,
        width_x: float | None = None,
        width_y: float | None = None,
        sharpness: float = 0.0,
        rank: int | None = None,
        measure: str = "dot",
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.n_gaussians = n_gaussians
        self.kernel = kernel
        self.width = width
        self.kernel_form = kernel_form
        self.labels = labels
        self.bandwidth = bandwidth
        self.label_view = label_view
        self.label_dimensions = label_dimensions
        self.n_components_x = n_components_x
        self.n_components_y = n_components_y
        self.kernel_x = kernel_x
        self.kernel_y = kernel_y
        self.width_x = width_x
        self.width_y = width_y
        self.sharpness = sharpness
        self.rank = rank
        self.measure = measure
        self.random_state = random_state

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        targets = self._label_matrix(data)
        counts = {view: self._count(view, data.n_classes) for view in "xy"}
        self.models_ = {
            view: self._regress(rows, targets, view, counts[view]) for view, rows in (("x", data.X), ("y", data.Y))
        }
        self._work = data.n_classes, counts
        self._adjust()
        return self

    def _adjust(self) -> None:
        n_classes, trained = self._work
        self.n_components_, self.history_ = {}, {}
        for view, model in self.models_.items():
            count = self._count(view, n_classes)
            check_lowered(f"n_components_{view}", count, trained[view])
            self.n_components_[view] = min(count, len(model.components))
            self.history_[f"residual_{view}"] = model.components.residuals[:count]

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        predicted = self.models_[view].predict(rows, self.n_components_[view])
        return softmax(self.sharpness * predicted, axis=1) if self.sharpness else predicted

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        space: Space = {"kernel_form": Choice(KERNEL_FORMS), "sharpness": Choice((0.0, 4.0, 8.0))}
        for view, profile in (("x", data.x), ("y", data.y)):
            space[f"kernel_{view}"] = Choice(kernel_choices(profile))
            space[f"width_{view}"] = Range(0.1, 3.0, log=True)
            space[f"n_components_{view}"] = Range(5, max(80, _default_components(data.n_classes)), log=True)
        return space

    @property
    def deterministic(self) -> bool:
        return self.labels == "binary" or self.n_gaussians == 1

    def peak_bytes(self, data: DataProfile) -> int:
        n_targets = min(data.n_classes * self.n_gaussians, data.x.n_samples)
        return (
            streamed_kernel_bytes(data.x, self.rank)
            + streamed_kernel_bytes(data.y, self.rank)
            + 64 * data.x.n_samples * n_targets
        )

    def _label_matrix(self, data: Training) -> np.ndarray:
        members = membership(data.labels_x, data.n_classes)
        if self.labels == "binary":
            return np.where(members, 1.0, -1.0)
        rows = by_side(self.label_view, data.X, data.Y)
        distances, owners = class_mixture_distances(
            rows, data.labels_x, self.n_gaussians, self.label_dimensions, self.random_state
        )
        weights = distances / -(self.bandwidth * distances.var() or 1)
        np.exp(weights, out=weights)
        return np.negative(weights, out=weights, where=~members[:, owners])

    def _of_view(self, name: str, view: str) -> Any:
        return getattr(self, f"{name}_{view}") or getattr(self, name)

    def _count(self, view: str, n_classes: int) -> int:
        return self._of_view("n_components", view) or _default_components(n_classes)

    def _regress(self, rows: np.ndarray, targets: np.ndarray, view: str, count: int) -> KernelRegression:
        kind, width = self._of_view("kernel", view), self._of_view("width", view)
        return kernel_pls(rows, targets, count, kind=kind, width=width, form=self.kernel_form, rank=self.rank)


def _default_components(n_classes: int) -> int:
    """A component can set about one class apart, and a second pass over the classes refines it."""
    return max(30, n_classes + min(n_classes, 100))
