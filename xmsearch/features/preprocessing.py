"""What is done to a view's features before a method sees them. It is learned from the training rows alone."""

from dataclasses import dataclass, replace

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import ViewProfile
from xmsearch.solvers.principal import Projection, column_means, count_components, principal_axes

OPTIONS = ("sqrt", "unit", "standardize", "pca")


@dataclass(eq=False)
class Preprocessor:
    """The steps that are switched on run in the order of these options."""

    sqrt: bool = False
    """Take the signed square root of each value."""
    unit: bool = False
    """Scale each row to length 1."""
    standardize: bool = False
    """Give each feature mean 0 and variance 1. A feature that is constant in training is only centred."""
    pca: int | float | None = None
    """Keep this many principal components (at most the rank) or, if a ``float``, this share of the variance."""

    mean_: np.ndarray | None = None
    scale_: np.ndarray | None = None
    projection_: Projection | None = None
    n_features_: int | None = None

    def check(self) -> None:
        """Raise ``InputError`` for an option that no data could be fitted with."""
        for name in ("sqrt", "unit", "standardize"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}")
        count = isinstance(self.pca, int | np.integer) and not isinstance(self.pca, bool) and self.pca >= 1
        share = isinstance(self.pca, float) and 0 < self.pca <= 1
        if not (self.pca is None or count or share):
            raise InputError(f"pca must be a whole number of components or a fraction up to 1, not {self.pca!r}")

    def fit_transform(self, rows: np.ndarray) -> np.ndarray:
        self.check()
        self.mean_ = self.scale_ = self.projection_ = None
        rows = self._each_row(rows)
        self.n_features_ = rows.shape[1]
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

    def transform(self, rows: np.ndarray) -> np.ndarray:
        if self.n_features_ is None and (self.standardize or self.pca is not None):
            raise InputError("this Preprocessor is not fitted yet")
        rows = self._each_row(rows)
        if self.n_features_ not in (None, rows.shape[1]):
            raise InputError(f"the view was fitted with {self.n_features_} features, not {rows.shape[1]}")
        if self.mean_ is not None:
            rows = rows - self.mean_
            rows /= self.scale_
        return rows if self.projection_ is None else self.projection_.transform(rows)

    def profile(self, rows: np.ndarray) -> ViewProfile:
        """What a method would get from these training rows. Only a share of the variance needs the decomposition."""
        self.check()
        n, d = rows.shape
        if isinstance(self.pca, float):
            d = replace(self).fit_transform(rows).shape[1]
        elif self.pca is not None:
            d = max(1, min(int(self.pca), d, n - 1))
        return ViewProfile(n, d, not self.standardize and self.pca is None and bool(rows.min() >= 0))

    def _each_row(self, rows: np.ndarray) -> np.ndarray:
        """The steps that learn nothing."""
        rows = np.asarray(rows)
        if rows.ndim != 2 or not rows.size:
            raise InputError(f"expected a matrix with a sample in each row, but the shape is {rows.shape}")
        if rows.dtype not in (np.float32, np.float64):
            rows = rows.astype(np.float64)
        if self.sqrt:
            rows = np.copysign(np.sqrt(np.abs(rows)), rows)
        return unit_rows(rows) if self.unit else rows
