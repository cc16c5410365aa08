"""What is written to a tracking store, and what a way of writing to one must offer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

KEY, ORIGIN, CURRENT, VERSION = "xmsearch.key", "xmsearch.origin", "xmsearch.current", "xmsearch.version"
WINNER = "xmsearch.winner"
NAME, PARENT = "mlflow.runName", "mlflow.parentRunId"
EMPTY = "empty"
"""The version of a run that only stands as a parent, until its scores are known."""


class Point(NamedTuple):
    name: str
    value: float
    step: int


@dataclass
class RunContent:
    """What one MLflow run should hold. Times are in seconds since the epoch."""

    tags: dict[str, str]
    started: float
    ended: float
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """Metrics that have a value at each of some rising steps."""
    files: dict[str, bytes] = field(default_factory=dict)
    status: str = "FINISHED"

    def points(self) -> Iterator[Point]:
        for name, value in self.metrics.items():
            yield Point(name, value, 0)
        for name, curve in self.curves.items():
            for step, value in curve:
                yield Point(name, value, step)


@dataclass
class StoredRun:
    run_id: str
    tags: dict[str, str]
    status: str
    deleted: bool = False

    @property
    def complete(self) -> bool:
        return self.status in ("FINISHED", "FAILED")


class Backend(Protocol):
    """One experiment in a tracking store. Opening it creates the experiment, or restores a deleted one."""

    def experiment_tags(self) -> dict[str, str]: ...

    def tag_experiment(self, tags: dict[str, str | None]) -> None:
        """``None`` removes a tag."""

    def runs(self, origin: str) -> list[StoredRun]:
        """Those of one origin, deleted ones too."""

    def prepare(self, n_runs: int) -> int:
        """Get ready to write so many runs. Returns how many to pass to ``write`` at a time."""

    def write(self, runs: list[tuple[StoredRun | None, RunContent]]) -> list[str]:
        """Store each content, in place of the run beside it if there is one. Returns the runs' ids."""

    def set_tags(self, tags: dict[str, dict[str, str]]) -> None:
        """By run id."""

    def mark_killed(self, run_ids: list[str]) -> None: ...

    def set_deleted(self, run_ids: list[str], deleted: bool) -> None: ...

    def close(self) -> None: ...
