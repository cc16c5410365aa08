"""What the nodes of a Ray session offer, as they come and go."""

import time

from xmsearch.core.errors import XmsearchError
from xmsearch.execution.head import node_resources
from xmsearch.execution.job import Resources

_SURVEY_EVERY = 1.0  # seconds, like the next two
_WAIT_FOR_FIRST_NODE = 8.0
_WAIT_FOR_REPLACEMENT = 300.0


class Capacity:
    def __init__(self, most: int | None, *, embedded: bool = False) -> None:
        """``most`` tasks run at once. No node can join an ``embedded`` session, so nothing waits for one."""
        self._most, self._embedded = most, embedded
        self._nodes: list[Resources] = []
        self._surveyed = -_SURVEY_EVERY
        self._deadlines: dict[Resources, float] = {}

    @property
    def cores(self) -> int:
        return max(1, int(sum(node.cpus for node in self._nodes)))

    def holds(self, needs: Resources) -> bool:
        return any(node.holds(needs) for node in self._nodes)

    def room(self, gpus: float = 0) -> int:
        """How many tasks to keep in Ray. A second one waits for each place, so that none idles as the driver thinks."""
        places = self.cores
        if gpus:
            places = min(places, max(1, int(sum(node.gpus for node in self._nodes) / gpus)))
        return min(self._most, 2 * places) if self._most and self._most < self.cores else 2 * places

    def expect(self, needs: Resources) -> None:
        """From now on, a survey raises an error once no node has been able to hold this for a while."""
        if needs not in self._deadlines:
            self._deadlines[needs] = time.monotonic() + (0 if self._embedded else _WAIT_FOR_FIRST_NODE)
            if self._embedded:
                self.survey(again=True)

    def survey(self, *, again: bool = False) -> None:
        now = time.monotonic()
        if now - self._surveyed < _SURVEY_EVERY and not again:
            return
        self._surveyed = now
        self._nodes = [
            Resources(*(node.get(kind, 0) for kind in ("CPU", "GPU", "memory"))) for node in node_resources()
        ]
        for needs, deadline in self._deadlines.items():
            if self.holds(needs):
                self._deadlines[needs] = now + _WAIT_FOR_REPLACEMENT
            elif now >= deadline:
                raise XmsearchError(self._shortage(needs))

    def _shortage(self, needs: Resources) -> str:
        offers = "; ".join(sorted(set(map(str, self._nodes))))
        if self._embedded:
            problem = f"a fit needs {needs}, but the workers on this machine have {offers}"
        else:
            problem = f"no node can hold a fit that needs {needs}; the nodes have {offers}"
        if all(node.gpus < needs.gpus for node in self._nodes):
            return f"{problem}. Lower the method's `gpus`, or leave it out to train on the CPU"
        more = "Raise --workers" if self._embedded else "Add a node"
        return f"{problem}. {more}, or set `cpus` and `memory_gb` for the method"
