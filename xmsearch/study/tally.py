"""How far a study has come, and how long the rest will take."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Tally:
    """One data set × method, counted in fits."""

    expected: int
    """A guess, since pruning decides. It becomes exact at the end."""
    asked: int = 0
    settled: int = 0
    fitted: int = 0
    """Of those settled, the ones that had to be trained."""
    failed: int = 0
    seconds: float = 0.0
    best: float | None = None
    """The best validation score so far, over all splits."""
    done: bool = False

    @property
    def planned(self) -> int:
        return self.settled if self.done else max(self.expected, self.asked, self.settled + 1)

    def finish(self) -> None:
        self.done = True


def seconds_left(tallies: Iterable[tuple[str, Tally]], cores: int, driver_seconds: float) -> float | None:
    """Each method's remaining fits at its own pace so far, or at the study's if it has not started.

    ``driver_seconds`` went on proposing the fits so far. More cores do not speed that up.
    """
    study, methods = Tally(0), dict[str, Tally]()
    for method, tally in tallies:
        for total in (study, methods.setdefault(method, Tally(0))):
            total.expected += tally.planned - tally.settled
            total.fitted += tally.fitted
            total.seconds += tally.seconds
    if study.fitted < 2 * cores:
        return None
    paces = [(total, total if total.fitted else study) for total in methods.values()]
    of_workers = sum(total.expected * pace.seconds / pace.fitted for total, pace in paces)
    of_driver = study.expected * driver_seconds / study.fitted
    return max(of_driver, (of_workers + of_driver) / cores)
