"""The ledger: one SQLite file that the driver alone writes, and that everything else is rebuilt from.

``fits``, ``models`` and ``proposals`` are keyed by a hash of what determines them, and only grow. ``study``, ``trials``
and ``runs`` describe the study file as it was last run; each start derives them again, so that no result of an
earlier version of the study can reach a table.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.record import Manifest, Record, Run, Trial

FILE = "ledger.db"
FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE fits (key TEXT PRIMARY KEY, failure TEXT NOT NULL, outcome TEXT NOT NULL);
CREATE TABLE models (fit TEXT, name TEXT, content BLOB NOT NULL, PRIMARY KEY (fit, name));
CREATE TABLE proposals (key TEXT PRIMARY KEY, params TEXT NOT NULL);
CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE trials (id INTEGER PRIMARY KEY, entry TEXT NOT NULL);
CREATE TABLE runs (id INTEGER PRIMARY KEY, entry TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Ledger:
    """Reads a study's ledger, while a driver writes it or not."""

    def __init__(self, folder: Path) -> None:
        if not (folder / FILE).is_file():
            raise InputError(f"{folder} holds no study: {FILE} is missing")
        self.folder = folder
        self._db = sqlite3.connect(folder / FILE, timeout=60)
        try:
            self._format = self._db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise InputError(f"{folder / FILE} is not a ledger: {error}") from None
        if self._format > FORMAT:
            raise InputError(f"{folder / FILE} has format {self._format}, from a newer xmsearch; upgrade to open it")

    def close(self) -> None:
        self._db.close()

    def _value(self, query: str, key: str) -> Any:
        row = self._db.execute(query, (key,)).fetchone() if self._format else None
        return json.loads(row[0]) if row else None

    def outcome(self, fit: str) -> Outcome | None:
        fields = self._value("SELECT outcome FROM fits WHERE key = ?", fit)
        return Outcome(**fields) if fields else None

    def proposal(self, key: str) -> dict[str, Any] | None:
        return self._value("SELECT params FROM proposals WHERE key = ?", key)

    def note(self, key: str) -> Any:
        return self._value("SELECT value FROM study WHERE key = ?", key)

    def model(self, fit: str) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT name, content FROM models WHERE fit = ?", (fit,)))

    def manifest(self) -> Manifest:
        fields = self.note("manifest")
        if fields is None:
            raise InputError(f"the study in {self.folder} has not started yet")
        return TypeAdapter(Manifest).validate_python(fields)

    def trials(self, skip: int = 0) -> list[Trial]:
        """In the order they ended, without the first ``skip``."""
        return [Trial(**entry) for entry in self._entries("trials", skip)]

    def runs(self, skip: int = 0) -> list[Run]:
        return [Run(**entry) for entry in self._entries("runs", skip)]

    def _entries(self, table: str, skip: int) -> Iterator[dict[str, Any]]:
        return (json.loads(entry) for (entry,) in self._db.execute(f"SELECT entry FROM {table} WHERE id > ?", (skip,)))

    def outcomes(self, fits: Iterable[str]) -> dict[str, Outcome]:
        return {fit: outcome for fit in set(fits) if (outcome := self.outcome(fit))}

    def record(self) -> Record:
        """One consistent view, in an order that does not depend on which fit ended first."""
        with self._db:
            self._db.execute("BEGIN")
            manifest, trials, runs = self.manifest(), self.trials(), self.runs()
            outcomes = self.outcomes([run.fit for run in runs] + [fit for trial in trials for fit in trial.fits])
            finished = self.note("finished")
        cells = {(cell.dataset, cell.method): (place, cell) for place, cell in enumerate(manifest.cells)}
        splits = {
            (info.name, split): (repeat, place)
            for info in manifest.datasets.values()
            for repeat, names in enumerate(info.splits)
            for place, split in enumerate(names)
        }

        def run_order(run: Run) -> tuple[Any, ...]:
            place, cell = cells[run.dataset, run.method]
            point = cell.sweeps[run.parameter].index(run.setting) if run.parameter else 0
            return place, ["", *cell.sweeps].index(run.parameter), point, run.repeat, splits[run.dataset, run.split]

        trials.sort(key=lambda t: (cells[t.dataset, t.method][0], splits[t.dataset, t.split], t.number))
        runs.sort(key=run_order)
        return Record(
            manifest, "finished" if finished else "running" if self._driven() else "stopped", trials, runs, outcomes
        )

    def _driven(self) -> bool:
        try:
            with _lock(self.folder).acquire(timeout=0):
                return False
        except Timeout:
            return True
        except OSError:  # a read-only copy
            return False


class LedgerWriter(Ledger):
    """The driver's handle. Nothing is visible to readers, or safe from a crash, until ``commit``."""

    def __init__(self, folder: Path) -> None:
        (folder / FILE).touch()
        super().__init__(folder)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if not self._format:
            self._db.executescript(_SCHEMA)
            self._format = FORMAT

    def begin(self, manifest: Manifest, *, forget: Iterable[str] = ()) -> None:
        """Start the study's tables afresh. Fits that failed in one of the ways in ``forget`` will run again."""
        self._db.executemany("DELETE FROM fits WHERE failure = ?", [(kind,) for kind in forget])
        for table in ("study", "trials", "runs"):
            self._db.execute(f"DELETE FROM {table}")
        self.set_note("manifest", TypeAdapter(Manifest).dump_python(manifest, mode="json"))

    def set_note(self, key: str, value: Any) -> None:
        self._db.execute("REPLACE INTO study VALUES (?, ?)", (key, json.dumps(value)))

    def add_fit(self, fit: str, outcome: Outcome) -> None:
        fields = json.dumps(vars(outcome) | {"model": None})
        self._db.execute("REPLACE INTO fits VALUES (?, ?, ?)", (fit, outcome.failure, fields))
        for name, content in (outcome.model or {}).items():
            self._db.execute("REPLACE INTO models VALUES (?, ?, ?)", (fit, name, content))

    def add_proposal(self, key: str, params: dict[str, Any]) -> None:
        self._db.execute("REPLACE INTO proposals VALUES (?, ?)", (key, json.dumps(params)))

    def add(self, entry: Trial | Run) -> None:
        table = "trials" if isinstance(entry, Trial) else "runs"
        self._db.execute(f"INSERT INTO {table} (entry) VALUES (?)", (json.dumps(vars(entry), default=repr),))

    def commit(self) -> None:
        self._db.commit()


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".driver.lock")


@contextmanager
def writing(folder: Path) -> Iterator[LedgerWriter]:
    """Open a study's ledger as its one driver."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = _lock(folder).acquire(timeout=1)  # a reader may hold it for an instant
    except Timeout:
        raise XmsearchError(
            f"this study is already running in {folder}; `xmsearch status` shows its progress"
        ) from None
    with held, closing(LedgerWriter(folder)) as ledger:
        yield ledger


def read(folder: Path) -> Record:
    with closing(Ledger(folder)) as ledger:
        return ledger.record()
