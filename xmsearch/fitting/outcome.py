"""What a fit returns."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class Outcome:
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """By query side (``x``, ``y``, ``average``), then by metric. Empty if the fit failed."""
    traces: dict[str, list[float]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    """``prepare``, ``fit`` and ``score``. Work shared with an earlier fit on the same worker is not counted again."""
    detail: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For final runs, by query side: the fields of ``scoring.Scores`` but ``values``, as lists."""
    blocks: list[list[list[float]]] = field(default_factory=list)
    """For a validation fit, the means of blocks of independent queries: by scored step (or just one), then metric."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """The best of the values that were tried on this one training."""
    comparison: list[Any] = field(default_factory=list)
    """The measure and the hubness by which the outputs were scored."""
    spread: float = 0.0
    """The typical standard deviation of a query's scores, for a validation fit whose outputs are to be fused."""
    pruned: bool = False
    """Training was stopped for being behind other trials."""
    source: str = ""
    """The earlier fit whose kept outputs were scored, if nothing was trained."""
    curve: dict[str, list[float]] = field(default_factory=dict)
    """For a validation fit of a method that learns in steps: the scored ``steps``, from 1, and their ``values``."""
    output: str = ""
    """The end of what a custom method printed."""
    opened: dict[str, str] = field(default_factory=dict)
    """A digest of each file of the user's that a custom method read, by path."""
    deterministic: bool = False
    """Another seed would give the same result."""
    failure: Literal["", "error", "timeout", "crash"] = ""
    error: str = ""
    """The cause, in one line."""
    traceback: str = ""
    finished: float = 0.0
    """Seconds since the epoch."""
    model: dict[str, bytes] | None = None
    """The files of the saved model, where one was asked for."""
    outputs: bytes | None = None
    """The embeddings, where they are worth keeping."""
    model_error: str = ""
    """Why the model could not be saved. The scores stand."""

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values())
