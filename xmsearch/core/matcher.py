"""What every matcher is: a scikit-learn estimator that scores one view's samples against the other's."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import Constraint, check
from xmsearch.core.dataset import Side
from xmsearch.core.deferred import deferred
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.measures import MEASURES, REAL_MEASURES, compare
from xmsearch.core.space import Choice, DataProfile, Space
from xmsearch.core.training import Training, check_labels, check_matrix

with deferred("scipy.stats", "pandas"):  # they are three quarters of scikit-learn's import, which every worker makes
    from sklearn.base import BaseEstimator


class Matcher(BaseEstimator):
    """The base class of every method.

    A subclass writes ``fit`` (or ``steps``, to learn in steps), and ``embed`` (or ``similarity``, if it has no shared
    space). Samples are rows. ``fit`` may leave convergence traces in ``history_``, as ``{name: [value, ...]}``.
    A method that draws random numbers takes a ``random_state`` parameter, which the study sets.

    Examples
    --------
    >>> class Regression(Matcher):
    ...     def fit(self, X, Y, labels=None):
    ...         self.map_ = np.linalg.lstsq(X, Y)[0]
    ...         return self
    ...
    ...     def embed(self, data, view):
    ...         return data @ self.map_ if view == "x" else data
    >>> X = np.random.default_rng(0).normal(size=(20, 3))
    >>> model = Regression().fit(X, -X)
    >>> model.score(X, -X)
    1.0
    >>> rows, scores = model.match(X[:3], -X, top=1)
    >>> rows.ravel().tolist()
    [0, 1, 2]
    """

    needs_pairs: ClassVar[bool] = True
    """Row i of one view must be the same object as row i of the other."""
    needs_labels: ClassVar[bool] = False
    """Classes are required; taking each pair as its own class will not do."""
    needs_seen_classes: ClassVar[bool] = False
    """Only classes that are in the training set can be matched."""
    multilabel: ClassVar[bool] = False
    """``fit`` accepts a samples × classes boolean matrix as labels (or ignores labels)."""

    converges: ClassVar[bool] = False
    """``steps`` ends by a rule of its own, so a study chooses the step only if it is given a ``patience``."""
    adjustable: ClassVar[tuple[str, ...]] = ()
    """The parameters that ``adjusted`` can change without training again."""

    citation: ClassVar[str] = ""
    caveat: ClassVar[str] = ""
    """Printed with the method's results, where it is a reconstruction of the paper's."""
    as_published: ClassVar[Mapping[str, Any]] = {}
    """The settings that switch off what we added to the paper's method."""
    options: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    """The valid values of parameters that name a variant. A study checks them before it starts."""
    constraints: ClassVar[Mapping[str, Constraint]] = {}
    """The valid values of numeric parameters, from ``core.constraints``. A class inherits those of its bases."""

    measure: str = "cosine"
    """How embeddings are compared. Make it a parameter of ``__init__`` to have it searched."""
    _work: Any = None
    """What a fit keeps only so that ``adjusted`` is cheap. It is not saved with the model."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        own = vars(cls).keys()
        if own & {"fit", "steps"} and "adjustable" not in own:
            cls.adjustable = ()  # a base's shortcut would skip whatever this class adds to training

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        """Learn from pairs and their ``labels``, or from unpaired views with ``labels`` and ``labels_y``."""
        self.history_: dict[str, list[float]] = {}
        arguments = (X, Y, labels) if labels_y is None else (X, Y, labels, labels_y)
        for values in self.steps(*arguments):
            self.record_step(values)
        return self

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[Any]:
        """Write this in place of ``fit`` to learn in steps. Yield ``{name: number}`` after each, ready to ``embed``."""
        raise NotImplementedError(f"{type(self).__name__} has neither fit nor steps")

    def record_step(self, values: Mapping[str, Any] | None) -> None:
        """Add what a step yielded to ``history_``."""
        for name, value in (values or {}).items():
            self.history_.setdefault(name, []).append(float(value))

    def adjusted(self, **params: Any) -> Self:
        """A copy of this fitted model, as a fit with these ``adjustable`` parameters would have left it.

        A count can always be lowered. Some methods can raise it too.
        """
        for name in params.keys() - {"measure", *self.can_adjust()}:
            raise InputError(unknown("adjustable parameter", name, self.can_adjust()))
        twin = copy.copy(self).set_params(**params)
        twin.check_params()
        if params.keys() <= {"measure"}:  # no fitted attribute depends on it
            return twin
        if self._work is None:
            raise InputError(f"this {type(self).__name__} is not fitted yet, or was loaded; fit it before adjusting it")
        twin._adjust()
        return twin

    def _adjust(self) -> None:
        """Derive the fitted attributes from ``_work`` and the parameters. Replace them: copies share their values."""
        raise NotImplementedError(f"{type(self).__name__} has no adjustable parameters")

    def can_adjust(self) -> tuple[str, ...]:
        """Those of ``adjustable`` that ``adjusted`` can change under this setting."""
        return self.adjustable

    def saved_state(self) -> dict[str, Any]:
        """The attributes that a saved model holds."""
        return {name: value for name, value in vars(self).items() if name != "_work"}

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        """Rows of view ``"x"`` or ``"y"`` in the shared space."""
        raise NotImplementedError(f"{type(self).__name__} has no shared space; use similarity()")

    def embed_for(self, data: ArrayLike, view: Side, query: Side) -> np.ndarray:
        """Rows of ``view`` in the space where queries from view ``query`` are compared with the gallery.

        Only methods whose space depends on the direction override this.
        """
        return self.embed(data, view)

    def similarity(self, X: ArrayLike, Y: ArrayLike, query: Side = "x") -> np.ndarray:
        """Queries × gallery, larger is closer. ``query`` says which of ``X`` and ``Y`` holds the queries."""
        x, y = self.embed_for(X, "x", query), self.embed_for(Y, "y", query)
        return compare(by_side(query, x, y), by_side(query, y, x), self.measure)

    def score(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> float:
        """Mean average precision, averaged over the two directions.

        Rows that share a class are relevant to each other. Without ``labels``, only a row's partner is.
        """
        from xmsearch.metrics import mean_average_precision

        x, y = check_matrix(X, "X"), check_matrix(Y, "Y")
        if labels is None and labels_y is not None:
            raise InputError("labels_y needs labels for X too")
        if labels_y is None and len(x) != len(y):
            raise InputError(f"X has {len(x)} rows and Y has {len(y)}: unpaired views need labels for each")
        of_x = np.arange(len(x)) if labels is None else check_labels(labels, len(x), "X")
        of_y = of_x if labels_y is None else check_labels(labels_y, len(y), "Y")
        forward = mean_average_precision(self.similarity(x, y, query="x"), of_x, of_y)
        backward = mean_average_precision(self.similarity(x, y, query="y"), of_y, of_x)
        return (forward + backward) / 2

    def match(
        self, queries: ArrayLike, gallery: ArrayLike, *, query: Side = "x", top: int = 10
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the row numbers of its ``top`` closest gallery rows and their scores, best first.

        ``query`` is the view of the queries, and the gallery is of the other.
        """
        from xmsearch.models.estimators import as_model

        return as_model(self).match(queries, gallery, query=query, top=top)

    def save(self, folder: str | Path) -> None:
        """Write the fitted model to a folder, which ``xmsearch.load_model`` and ``xmsearch match`` open."""
        from xmsearch.models.estimators import save_estimator

        save_estimator(self, Path(folder))

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        """What a study searches unless its file says otherwise. ``measure`` is added for every method."""
        return {}

    def unsuited(self, data: DataProfile) -> str:
        """Why this setting cannot be fitted on such data, or "" if it can. A study asks before any fit."""
        return ""

    def peak_bytes(self, data: DataProfile) -> int:
        """A generous guess at a fit's memory, by which Ray keeps fits from crowding a node."""
        return 48 * sum(view.n_samples * view.n_features for view in (data.x, data.y))

    @property
    def deterministic(self) -> bool:
        """Whether every seed gives the same model."""
        return not hasattr(self, "random_state")

    def check_params(self) -> None:
        """Raise ``InputError`` for settings that no data could be fitted with."""
        for name, valid in {"measure": MEASURES, **self.options}.items():
            if getattr(self, name) not in valid:
                raise InputError(unknown(name, getattr(self, name), map(str, valid)))
        constraints: dict[str, Constraint] = {}
        for base in reversed(type(self).__mro__):
            if issubclass(base, Matcher):
                constraints.update(vars(base).get("constraints", {}))
        for name, constraint in constraints.items():
            if hasattr(self, name):
                check(name, getattr(self, name), constraint)

    def check_training(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Training:
        """Check the arguments of ``fit`` against what the method needs."""
        self.check_params()
        name = type(self).__name__
        x, y = check_matrix(X, "X"), check_matrix(Y, "Y")
        self.n_features_ = [x.shape[1], y.shape[1]]
        if labels is None and (self.needs_labels or labels_y is not None):
            raise InputError(f"{name} needs class labels")
        if len(x) != len(y) and (self.needs_pairs or labels_y is None):
            advice = f"{name} needs pairs" if self.needs_pairs else "unpaired views need labels for each"
            raise InputError(f"X has {len(x)} rows and Y has {len(y)}: {advice}")
        of_x = np.arange(len(x)) if labels is None else check_labels(labels, len(x), "X")
        of_y = of_x if labels_y is None else check_labels(labels_y, len(y), "Y")
        if self.needs_pairs and not np.array_equal(of_x, of_y):
            raise InputError(f"{name} needs pairs, but the labels of X and Y differ")
        data = Training.of(x, y, of_x, of_y)
        if data.multilabel and not self.multilabel:
            raise InputError(f"{name} needs one class a sample, but the labels have {data.n_classes} columns")
        return data

    def check_rows(self, data: ArrayLike, view: Side) -> np.ndarray:
        """Check the arguments of ``embed`` against what ``check_training`` saw."""
        if not hasattr(self, "n_features_"):
            raise InputError(f"this {type(self).__name__} is not fitted yet")
        rows, expected = check_matrix(data, f"view {view}"), by_side(view, *self.n_features_)
        if rows.shape[1] != expected:
            raise InputError(f"view {view} was fitted with {expected} features, not {rows.shape[1]}")
        return rows


def by_side(view: str, of_x: Any, of_y: Any) -> Any:
    """Pick the value that belongs to a view."""
    if view not in ("x", "y"):
        raise InputError(f"the view must be 'x' or 'y', not {view!r}")
    return of_x if view == "x" else of_y


def overrides(method: type[Matcher], name: str) -> bool:
    return getattr(method, name) is not getattr(Matcher, name)


def full_space(method: type[Matcher], data: DataProfile) -> Space:
    """The method's own space, with the choice of similarity that all methods share."""
    shared: Space = {"measure": Choice(REAL_MEASURES)} if "measure" in method().get_params() else {}
    return shared | method.search_space(data)
