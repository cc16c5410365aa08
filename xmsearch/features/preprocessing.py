"""What is done to a view's features before a method sees them. It is learned from the training rows alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import ViewProfile
from xmsearch.solvers.principal import Projection, column_means, count_components, principal_axes

if TYPE_CHECKING:
    from xmsearch.features.encoders import Encoder
    from xmsearch.features.sparse import Reduction

SWITCHES = ("sqrt", "tfidf", "unit", "standardize")
OPTIONS = ("encoder", *SWITCHES, "pca")


def check_options(options: Mapping[str, Any]) -> None:
    """Raise ``InputError`` for a preprocessing option that no data could be fitted with."""
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(unknown("key", name, OPTIONS))
        if name in SWITCHES and not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be true or false, not {value!r}")
    encoder, pca = options.get("encoder"), options.get("pca")
    if not isinstance(encoder, str | None):
        raise InputError(f"encoder must be the name of one of the view's encoders, not {encoder!r}")
    is_count = isinstance(pca, int | np.integer) and not isinstance(pca, bool) and pca >= 1
    is_share = isinstance(pca, float) and 0 < pca <= 1
    if not (pca is None or is_count or is_share):
        raise InputError(f"pca must be a whole number of components or a fraction up to 1, not {pca!r}")


def is_sparse(rows: Any) -> bool:
    """Whether this is one of SciPy's sparse matrices, told without importing SciPy."""
    return hasattr(rows, "tocsr")


def inverse_frequencies(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """TF-IDF's weight for features that are non-zero in so many of the rows, smoothed as in scikit-learn."""
    return np.log((1 + n_rows) / (1 + counts)) + 1


@dataclass(eq=False)
class Preprocessor:
    """A view's preprocessing. The steps run in the order ``sqrt``, ``tfidf``, ``unit``, ``standardize``, ``pca``.

    Sparse training rows stay sparse until the last step, which for them is always a truncated SVD.

    >>> preprocessor = Preprocessor(sqrt=True, unit=True)
    >>> preprocessor.fit_transform(np.array([[9.0, 16.0], [0.0, 4.0]]))
    array([[0.6, 0.8],
           [0. , 1. ]])
    """

    sqrt: bool = False
    """Take the signed square root of each value."""
    unit: bool = False
    """Scale each row to length 1."""
    standardize: bool = False
    """Give each feature mean 0 and variance 1. A feature that is constant in training is only centred."""
    pca: int | float | None = None
    """Keep this many principal components (at most the rank) or, if a ``float``, this share of the variance."""
    tfidf: bool = False
    """Weigh each feature by how rarely it is non-zero in training, then scale each row to length 1."""
    encoder: str | None = None
    """For texts or images, which of the view's encoders makes the rows that the steps start from."""

    encoder_: "Encoder | None" = None
    reduction_: "Reduction | None" = None
    """Every step, where the training rows were sparse."""
    idf_: np.ndarray | None = None
    mean_: np.ndarray | None = None
    scale_: np.ndarray | None = None
    projection_: Projection | None = None
    n_features_: int | None = None

    def check(self) -> None:
        """Raise ``InputError`` for an option that no data could be fitted with."""
        check_options({name: getattr(self, name) for name in OPTIONS})

    def fit_transform(self, rows: Any) -> np.ndarray:
        """Learn from these training rows, and return them after the steps."""
        self.check()
        self.reduction_ = self.idf_ = self.mean_ = self.scale_ = self.projection_ = None
        rows = _matrix(rows)
        self.n_features_ = rows.shape[1]
        if self.tfidf and (rows.data if is_sparse(rows) else rows).min(initial=0) < 0:
            raise InputError("tfidf weighs counts, but the view has negative values")
        if is_sparse(rows):
            from xmsearch.features.sparse import reduce

            self.reduction_, reduced = reduce(rows, {name: bool(getattr(self, name)) for name in SWITCHES}, self.pca)
            return reduced
        if self.tfidf:
            self.idf_ = inverse_frequencies(np.count_nonzero(rows, axis=0), len(rows))
        rows = self._each_row(rows)
        if self.standardize:
            self.mean_ = column_means(rows)
            rows = rows - self.mean_
            deviations = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
            self.scale_ = np.where(deviations > 1e-12 * np.abs(self.mean_), deviations, 1)
            rows /= self.scale_
        if self.pca is None:
            return rows
        projection, variances = principal_axes(rows)
        self.projection_ = projection.leading(count_components(variances, self.pca))
        return self.projection_.transform(rows)

    def transform(self, rows: Any) -> np.ndarray:
        """Other rows, dense or sparse, after what was learned."""
        if self.n_features_ is None and (self.tfidf or self.standardize or self.pca is not None):
            raise InputError("this Preprocessor is not fitted yet")
        rows = _matrix(rows)
        if self.n_features_ not in (None, rows.shape[1]):
            raise InputError(f"the view was fitted with {self.n_features_} features, not {rows.shape[1]}")
        if self.reduction_ is not None:
            return self.reduction_.transform(rows)
        rows = self._each_row(rows.toarray() if is_sparse(rows) else rows)
        if self.mean_ is not None:
            rows = rows - self.mean_
            rows /= self.scale_
        return rows if self.projection_ is None else self.projection_.transform(rows)

    def profile(self, rows: Any) -> ViewProfile:
        """What a method would get from these training rows. Only a share of the variance needs the decomposition."""
        self.check()
        n, d = rows.shape
        if isinstance(self.pca, float):
            return ViewProfile(n, replace(self).fit_transform(rows).shape[1], False, reduced=True)
        if is_sparse(rows):
            from xmsearch.features.sparse import COMPONENTS

            used = len(np.unique(rows.tocsr().indices))
            return ViewProfile(n, max(1, min(int(self.pca or COMPONENTS), used, n - 1)), False, reduced=True)
        if self.pca is not None:
            return ViewProfile(n, max(1, min(int(self.pca), d, n - 1)), False, reduced=True)
        return ViewProfile(n, d, not self.standardize and bool(rows.min() >= 0))

    def _each_row(self, rows: np.ndarray) -> np.ndarray:
        """The steps that keep zeros at zero."""
        if self.sqrt:
            rows = np.sqrt(rows) if rows.min() >= 0 else np.copysign(np.sqrt(np.abs(rows)), rows)
        if self.idf_ is not None:
            rows = rows * self.idf_
        return unit_rows(rows) if self.unit or self.tfidf else rows


def _matrix(rows: Any) -> Any:
    rows = rows.tocsr() if is_sparse(rows) else np.asarray(rows)
    if rows.ndim != 2 or 0 in rows.shape:
        raise InputError(f"expected a matrix with a sample in each row, but the shape is {rows.shape}")
    return rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float64)
