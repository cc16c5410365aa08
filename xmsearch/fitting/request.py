"""What a worker is asked to do."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from xmsearch.core.dataset import Dataset, Split
from xmsearch.evaluation.names import Metric
from xmsearch.evaluation.outputs import Comparison


class Material(NamedTuple):
    """The data of one fit. Each part crosses to a node once, however many fits use it."""

    dataset: Dataset
    split: Split


class Watch(NamedTuple):
    """Score the validation rows as a method's steps go by, and stop when there is no more to gain."""

    patience: int | None = None
    """Steps without a new best. By default as many as the best one took, and at least 10."""
    floor: tuple[float, ...] = ()
    """For each scored step, the merit that the best so far must have reached, or the trial is pruned."""


class Kept(NamedTuple):
    """What an earlier fit left in the ledger."""

    outputs: bytes
    model: dict[str, bytes]


class Member(NamedTuple):
    """One of the fits that a fusion or a mixture combines."""

    fit: str
    comparison: Comparison
    weight: float


class Mixing(NamedTuple):
    """How the members' class probabilities are mixed."""

    shares: tuple[tuple[float, float], ...]
    """Each member's, in views x and y."""
    balance: float
    """As in ``Posterior``."""
    measure: str

    def of(self, side: str) -> list[float]:
        return [x if side == "x" else y for x, y in self.shares]


@dataclass(frozen=True)
class Fit:
    """One training and one evaluation of it. Each has a key: a hash of all that it depends on."""

    key: str
    training_key: str
    """It leaves out the metrics and the comparison. Fits that agree in it can share their outputs."""
    split: str
    """A hash of its rows' content."""
    params: dict[str, Any]
    preprocess: dict[str, dict[str, Any]]
    seed: int
    comparison: Comparison
    metrics: tuple[Metric, ...]
    purpose: Literal["validation", "sweep", "final", "refit"]
    """A final fit is scored in detail. A refit has no rows left to be scored on."""
    keep_outputs: bool = False
    """Keep them whatever their size."""
    save_model: bool = False
    step: int | None = None
    """Stop training after this step."""
    watch: Watch | None = None
    tries: dict[str, list[Any]] = field(default_factory=dict)
    """Values to choose from on this one training, by parameter. The first of each is where the choice starts."""
    members: tuple[Member, ...] = ()
    """If there are any, nothing is trained: their scores are added up."""
    mixing: Mixing | None = None
    """Or, with this, their probabilities."""
    kept: tuple[Kept, ...] = ()
    """Attached on the way to the worker: each member's outputs, or those of an earlier fit of this training."""
