"""The ledger: an SQLite file that the driver alone writes, and that everything else is rebuilt from.

``fits``, ``trainings``, ``files`` and ``proposals`` are keyed by a hash of what determines them, and only grow.
``study``, ``trials`` and ``runs`` describe the study file as it was last run; each start derives them again, so that
no result of an earlier version of the study can reach a table.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.record import Manifest, Record, Run, Trial
from xmsearch.study.store import LARGE, Store

FILE = "ledger.db"
FORMAT = 2
_OUTPUTS = "outputs.npz"

_MIGRATIONS = [
    """
    CREATE TABLE fits (key TEXT PRIMARY KEY, failure TEXT NOT NULL, outcome TEXT NOT NULL);
    CREATE TABLE models (fit TEXT, name TEXT, content BLOB NOT NULL, PRIMARY KEY (fit, name));
    CREATE TABLE proposals (key TEXT PRIMARY KEY, params TEXT NOT NULL);
    CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE trials (id INTEGER PRIMARY KEY, entry TEXT NOT NULL);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, entry TEXT NOT NULL);
    """,
    """
    ALTER TABLE models RENAME TO files;
    ALTER TABLE files RENAME COLUMN fit TO owner;
    ALTER TABLE files ADD COLUMN stored TEXT NOT NULL DEFAULT '';
    ALTER TABLE files ADD COLUMN size INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE trainings (key TEXT PRIMARY KEY, fit TEXT NOT NULL);
    CREATE TABLE generations (method TEXT PRIMARY KEY, number INTEGER NOT NULL);
    """,
]
"""Entry n takes a ledger from format n to the next. A large file has no ``content``, but its name in the store."""
_FILES_OF_FORMAT_1 = "(SELECT fit AS owner, name, content, '' AS stored, 0 AS size FROM models)"
_UNREADABLE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_IF_DAMAGED = "Restore it from a copy, or move the study's whole folder away to run it afresh"


@contextmanager
def naming_damage(folder: Path) -> Iterator[None]:
    """Turn what a damaged ledger raises into a message."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _UNREADABLE:
            raise
        raise InputError(f"{folder / FILE} is damaged, or is not a ledger ({error}). {_IF_DAMAGED}") from None


class Ledger:
    """Reads a study's ledger, while a driver writes it or not."""

    def __init__(self, folder: Path) -> None:
        if not (folder / FILE).is_file():
            raise InputError(f"{folder} holds no study: {FILE} is missing")
        self.folder = folder
        self._db = sqlite3.connect(folder / FILE, timeout=60)
        self._store = Store(folder)
        [(version,)] = self.execute("PRAGMA user_version")
        if version > FORMAT:
            raise InputError(f"{folder / FILE} has format {version}, from a newer xmsearch; upgrade to open it")
        tables = {name for (name,) in self.execute("SELECT name FROM sqlite_schema")}
        if tables and not {"fits", "study"} <= tables:
            raise InputError(f"{folder / FILE} is not a ledger, but another program's database")

    @property
    def _format(self) -> int:
        """It is read each time: the driver may migrate the ledger under a reader."""
        return self.execute("PRAGMA user_version")[0][0]

    def copy_to(self, file: Path) -> None:
        """One consistent copy of the database, without the store."""
        self.execute("VACUUM INTO ?", str(file))

    def execute(self, query: str, *values: Any) -> list[Any]:
        with naming_damage(self.folder):
            return self._db.execute(query, values).fetchall()

    def _parsed(self, text: str, kind: Callable[..., Any] | None = None) -> Any:
        """The JSON value or, from its fields, a ``kind``."""
        try:
            return kind(**json.loads(text)) if kind else json.loads(text)
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.folder / FILE} is damaged ({error}). {_IF_DAMAGED}") from None

    def close(self) -> None:
        self._db.close()

    def outcome(self, fit: str) -> Outcome | None:
        rows = self.execute("SELECT outcome FROM fits WHERE key = ?", fit)
        return self._parsed(rows[0][0], Outcome) if rows else None

    def proposal(self, key: str) -> dict[str, Any] | None:
        rows = self.execute("SELECT params FROM proposals WHERE key = ?", key)
        return self._parsed(rows[0][0]) if rows else None

    def note(self, key: str) -> Any:
        rows = self.execute("SELECT value FROM study WHERE key = ?", key) if self._format else []
        return self._parsed(rows[0][0]) if rows else None

    def files(self, owner: str, condition: str = "TRUE") -> dict[str, bytes]:
        """By name. Empty if any of them is gone from the store."""
        table = _FILES_OF_FORMAT_1 if self._format == 1 else "files"
        rows = self.execute(f"SELECT name, content, stored FROM {table} WHERE owner = ? AND {condition}", owner)
        files = {name: self._store.get(stored) if stored else content for name, content, stored in rows}
        return {} if None in files.values() else files  # type: ignore[return-value]

    def model(self, fit: str) -> dict[str, bytes]:
        return self.files(fit, f"name != '{_OUTPUTS}'")

    def outputs(self, fit: str) -> bytes:
        """The embeddings that a fit scored, which an earlier fit may have left. Empty if they were not kept."""
        outcome = self.outcome(fit)
        return self.files(outcome.source or fit, f"name = '{_OUTPUTS}'").get(_OUTPUTS, b"") if outcome else b""

    def manifest(self) -> Manifest:
        fields = self.note("manifest")
        if fields is None:
            raise InputError(f"the study in {self.folder} has not started yet")
        return TypeAdapter(Manifest).validate_python(fields)

    def trials(self, skip: int = 0) -> list[Trial]:
        """In the order they ended, without the first ``skip``."""
        return self._entries("trials", Trial, skip)

    def runs(self, skip: int = 0) -> list[Run]:
        return self._entries("runs", Run, skip)

    def _entries(self, table: str, kind: type, skip: int) -> list[Any]:
        return [self._parsed(entry, kind) for (entry,) in self.execute(f"SELECT entry FROM {table} WHERE id > ?", skip)]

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
        if self._format < FORMAT:
            steps = "".join(_MIGRATIONS[self._format :])
            self._db.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT}; COMMIT;")
        self._store.keep_only({name for (name,) in self.execute("SELECT stored FROM files")})

    def begin(self, manifest: Manifest, *, forget: Iterable[str] = ()) -> None:
        """Start the study's tables afresh. Fits that failed in one of the ways in ``forget`` will run again."""
        self._db.executemany("DELETE FROM fits WHERE failure = ?", [(kind,) for kind in forget])
        for table in ("study", "trials", "runs"):
            self._db.execute(f"DELETE FROM {table}")
        self.set_note("manifest", TypeAdapter(Manifest).dump_python(manifest, mode="json"))

    def set_note(self, key: str, value: Any) -> None:
        self._db.execute("REPLACE INTO study VALUES (?, ?)", (key, json.dumps(value)))

    def add_fit(self, fit: str, training: str, outcome: Outcome) -> None:
        fields = json.dumps(vars(outcome) | {"model": None, "outputs": None})
        self._db.execute("REPLACE INTO fits VALUES (?, ?, ?)", (fit, outcome.failure, fields))
        files = dict(outcome.model or {})
        if outcome.outputs:
            files[_OUTPUTS] = outcome.outputs
            self._db.execute("REPLACE INTO trainings VALUES (?, ?)", (training, fit))
        self.set_files(fit, files)

    def set_files(self, owner: str, files: dict[str, bytes]) -> None:
        self._db.execute("DELETE FROM files WHERE owner = ?", (owner,))
        for name, content in files.items():
            stored = self._store.put(content) if len(content) >= LARGE else ""
            row = owner, name, b"" if stored else content, stored, len(content)
            self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", row)

    def is_whole(self, *owners: str) -> bool:
        """Whether the store still has their large files."""
        query = "SELECT stored, size FROM files WHERE owner = ? AND stored != ''"
        return all(self._store.has(*row) for owner in owners for row in self.execute(query, owner))

    def training(self, key: str) -> str | None:
        """The fit that kept this training's outputs."""
        rows = self.execute("SELECT fit FROM trainings WHERE key = ?", key)
        return rows[0][0] if rows else None

    def generation(self, method: str) -> int:
        rows = self.execute("SELECT number FROM generations WHERE method = ?", method)
        return rows[0][0] if rows else 0

    def start_generation(self, method: str) -> None:
        """Give the method a number that none has had, so that no recorded fit has its keys."""
        self._db.execute("REPLACE INTO generations SELECT ?, 1 + coalesce(max(number), 0) FROM generations", (method,))

    def add_refit(self, dataset: str, method: str, fit: str) -> None:
        """Name the fit that trained a cell's winner on every row."""
        self.set_note("refits", [*(self.note("refits") or []), [dataset, method, fit]])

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
    with held, naming_damage(folder), closing(LedgerWriter(folder)) as ledger:
        yield ledger


def read(folder: Path) -> Record:
    with closing(Ledger(folder)) as ledger:
        return ledger.record()
