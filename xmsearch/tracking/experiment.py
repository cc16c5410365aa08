"""Makes a study's experiment hold the wanted runs, each once, whatever it held before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from xmsearch.tracking.backend import (
    CURRENT,
    KEY,
    NAME,
    ORIGIN,
    PARENT,
    VERSION,
    WINNER,
    Backend,
    RunContent,
    StoredRun,
)

_FIRST_ID = "xmsearch.first_id"


@dataclass
class WantedRun:
    key: str
    """Which run this is. MLflow chooses the ids, so runs are found again by this tag."""
    version: str
    """Changes when the content does."""
    describe: Callable[[], RunContent]
    """Called only if the store lacks this version."""
    tags: dict[str, str] = field(default_factory=dict)
    """Those that may change while the content does not."""


class Experiment:
    """Only runs of the same ``origin`` are touched, so that people who share a server can give studies one name."""

    def __init__(self, backend: Backend, origin: str) -> None:
        self._backend, self._origin = backend, origin
        self.runs: dict[str, StoredRun] = {}
        """By key."""
        self._new_ids: dict[str, str] = {}
        self._read()

    def _read(self) -> None:
        """Of runs that share a key, keep the best. Restoring an experiment also brings back the runs it replaced."""
        found = [run for run in self._backend.runs(self._origin) if KEY in run.tags]
        found.sort(key=lambda run: (run.tags.get(CURRENT) == "true", not run.deleted, run.complete))
        self.runs = {run.tags[KEY]: run for run in found}
        doubles = [run for run in found if self.runs[run.tags[KEY]] is not run and not run.deleted]
        # Children are keyed by their parent, so those of a second current parent are doubles under other keys.
        parents = {run.run_id for run in doubles if run.tags.get(CURRENT) == "true"}
        doubles += [run for run in self.runs.values() if run.tags.get(PARENT) in parents and not run.deleted]
        self._retire(doubles)
        self._set_deleted(doubles, True)

    def describe(self, tags: dict[str, str], own_prefix: str) -> None:
        """Set the experiment's tags, and remove others that start with ``own_prefix``."""
        present = self._backend.experiment_tags()
        changes: dict[str, str | None] = {name: None for name in present.keys() - tags if name.startswith(own_prefix)}
        changes |= {name: value for name, value in tags.items() if present.get(name) != value}
        if changes:
            self._backend.tag_experiment(changes)

    def holds(self, wanted: WantedRun) -> bool:
        run = self.runs.get(wanted.key)
        return run is not None and run.complete and run.tags.get(VERSION) == wanted.version

    def first_id(self, key: str) -> str:
        """The id that a run had when it was first made. On a server, a run that changes is replaced by a new one."""
        return self.runs[key].tags.get(_FIRST_ID, self.runs[key].run_id)

    def put(self, wanted: list[WantedRun]) -> Iterator[None]:
        """Store these runs as part of the study as it now stands. Yields after each batch, so that it can be left."""
        self._set_deleted([self.runs[each.key] for each in wanted if each.key in self.runs], False)
        self._set_tags([(self.runs[each.key], each.tags | {CURRENT: "true"}) for each in wanted if self.holds(each)])
        due = [each for each in wanted if not self.holds(each)]
        size = self._backend.prepare(len(due))
        for start in range(0, len(due), size):
            self._write(due[start : start + size])
            yield

    def keep_only(self, keys: set[str]) -> None:
        """Mark every other run as replaced."""
        self._retire([run for key, run in self.runs.items() if key not in keys and not run.deleted])

    def follow_replacements(self) -> None:
        """Move the children of each run that was replaced under the one that replaced it."""
        children = [run for run in self.runs.values() if run.tags.get(PARENT) in self._new_ids and not run.deleted]
        self._set_tags([(run, {PARENT: self._new_ids[run.tags[PARENT]]}) for run in children])

    def close_running(self) -> None:
        self._kill([run for run in self.runs.values() if not run.deleted])

    def _write(self, batch: list[WantedRun]) -> None:
        pairs = []
        for wanted in batch:
            old, content = self.runs.get(wanted.key), wanted.describe()
            kept = self._kept_tags(old) if old else {}
            ours = {KEY: wanted.key, VERSION: wanted.version, ORIGIN: self._origin, CURRENT: "true"}
            content.tags = kept | content.tags | wanted.tags | ours
            pairs.append((old, content))
        for run_id, (old, content) in zip(self._backend.write(pairs), pairs, strict=True):
            if old and old.run_id != run_id:
                self._new_ids[old.run_id] = run_id
            self.runs[content.tags[KEY]] = StoredRun(run_id, content.tags, content.status)

    def _kept_tags(self, run: StoredRun) -> dict[str, str]:
        """What outlives a run's content: the user's own tags and notes."""
        users = {name: value for name, value in run.tags.items() if not name.startswith("xmsearch.") and name != PARENT}
        return users | {_FIRST_ID: self.first_id(run.tags[KEY])}

    def _set_tags(self, wanted: list[tuple[StoredRun, dict[str, str]]]) -> None:
        changes = {}
        for run, tags in wanted:
            changed = {name: value for name, value in tags.items() if run.tags.get(name) != value}
            if WINNER not in changed:
                changed.pop(NAME, None)  # the user may have renamed the run; we do so only to mark a winner
            if changed:
                changes[run.run_id] = changed
                run.tags |= changed
        if changes:
            self._backend.set_tags(changes)

    def _retire(self, runs: list[StoredRun]) -> None:
        self._set_tags([(run, {CURRENT: "false"}) for run in runs])
        self._kill(runs)

    def _kill(self, runs: list[StoredRun]) -> None:
        if running := [run for run in runs if run.status == "RUNNING"]:
            self._backend.mark_killed([run.run_id for run in running])
        for run in running:
            run.status = "KILLED"

    def _set_deleted(self, runs: list[StoredRun], deleted: bool) -> None:
        if changed := [run for run in runs if run.deleted != deleted]:
            self._backend.set_deleted([run.run_id for run in changed], deleted)
        for run in changed:
            run.deleted = deleted
