"""Writes runs straight into MLflow's SQLite tables, many in one transaction.

MLflow's client makes 36 statements and 6 commits for a run, and takes two seconds to load. The tests hold what is
written here to what the client writes.
"""

import math
import shutil
import sqlite3
import sys
import time
import uuid
from pathlib import Path

from xmsearch.tracking.backend import NAME, ORIGIN, VERSION, RunContent, StoredRun

_BATCH = 250
_LONGEST_NAME = 250
_NEW_RUN = """
INSERT INTO runs (run_uuid, experiment_id, source_type, source_name, entry_point_name, user_id, source_version,
                  lifecycle_stage)
VALUES (?, ?, 'UNKNOWN', '', '', 'unknown', '', 'active')
"""
_DESCRIBE_RUN = (
    "UPDATE runs SET name = ?, status = ?, start_time = ?, end_time = ?, artifact_uri = ? WHERE run_uuid = ?"
)
_SET_TAG = "REPLACE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)"
_ADD_PARAM = "INSERT INTO params (key, value, run_uuid) VALUES (?, ?, ?)"
_ADD_POINT = "INSERT OR IGNORE INTO {} (key, value, is_nan, step, timestamp, run_uuid) VALUES (?, ?, ?, ?, ?, ?)"
_RUNS_OF_ORIGIN = """
SELECT run_uuid, status, lifecycle_stage, artifact_uri FROM runs JOIN tags USING (run_uuid)
WHERE experiment_id = ? AND key = ? AND value = ? ORDER BY runs.rowid
"""


class DatabaseBackend:
    """See ``backend.Backend``. Artifacts go under ``artifacts``, wherever the experiment was first made."""

    def __init__(self, connection: sqlite3.Connection, study: str, artifacts: Path) -> None:
        self._db, self._artifacts, self._artifacts_uri = connection, artifacts, artifacts.as_uri()
        self._db.execute("PRAGMA cache_size = -64000")  # kB: a batch then stays in memory until it is committed
        self._experiment = self._open_experiment(study)

    def _open_experiment(self, name: str) -> int:
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO experiments (name, artifact_location, lifecycle_stage, creation_time, "
                "last_update_time) VALUES (?, ?, 'active', ?, ?)",
                (name, self._artifacts_uri, _now(), _now()),
            )
            experiment = experiment_id(self._db, name)
            assert experiment is not None
            restored = self._db.execute(
                "UPDATE experiments SET lifecycle_stage = 'active', last_update_time = ? "
                "WHERE experiment_id = ? AND lifecycle_stage = 'deleted'",
                (_now(), experiment),
            )
            if restored.rowcount:
                query = "UPDATE runs SET lifecycle_stage = 'active', deleted_time = NULL WHERE experiment_id = ?"
                self._db.execute(query, (experiment,))
        return experiment

    def experiment_tags(self) -> dict[str, str]:
        query = "SELECT key, value FROM experiment_tags WHERE experiment_id = ?"
        return dict(self._db.execute(query, (self._experiment,)))

    def tag_experiment(self, tags: dict[str, str | None]) -> None:
        remove = "DELETE FROM experiment_tags WHERE key = ? AND experiment_id = ?"
        add = "INSERT INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)"
        with self._db:
            for name, value in tags.items():
                self._db.execute(remove, (name, self._experiment))
                if value is not None:
                    self._db.execute(add, (name, value, self._experiment))

    def runs(self, origin: str) -> list[StoredRun]:
        runs = []
        found = self._db.execute(_RUNS_OF_ORIGIN, (self._experiment, ORIGIN, origin)).fetchall()
        folders = {path.name for path in self._artifacts.glob("*")}
        for run_id, status, stage, artifact_uri in found:
            tags = dict(self._db.execute("SELECT key, value FROM tags WHERE run_uuid = ?", (run_id,)))
            if run_id not in folders or artifact_uri != self._artifact_uri(run_id):
                tags.pop(VERSION, None)  # its files are lost, so it is written again
            runs.append(StoredRun(run_id, tags, status, stage == "deleted"))
        return runs

    def prepare(self, n_runs: int) -> int:
        return _BATCH

    def write(self, runs: list[tuple[StoredRun | None, RunContent]]) -> list[str]:
        """A run keeps its id when its content changes."""
        run_ids = [old.run_id if old else uuid.uuid4().hex for old, _ in runs]
        with self._db:  # should we be killed while its files are replaced, no run may pass for whole
            query = "DELETE FROM tags WHERE run_uuid = ? AND key = ?"
            self._db.executemany(query, [(old.run_id, VERSION) for old, _ in runs if old])
        for run_id, (_, content) in zip(run_ids, runs, strict=True):
            self._write_files(run_id, content.files)
        with self._db:
            for run_id, (old, content) in zip(run_ids, runs, strict=True):
                if old:
                    for table in ("tags", "params", "metrics", "latest_metrics"):
                        self._db.execute(f"DELETE FROM {table} WHERE run_uuid = ?", (run_id,))
                else:
                    self._db.execute(_NEW_RUN, (run_id, self._experiment))
                self._write_rows(run_id, content)
        return run_ids

    def _artifact_uri(self, run_id: str) -> str:
        return f"{self._artifacts_uri}/{run_id}/artifacts"

    def _write_files(self, run_id: str, files: dict[str, bytes]) -> None:
        # The id may come from a store that another person made, and must not lead out of the folder.
        folder = self._artifacts / uuid.UUID(run_id).hex / "artifacts"
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        for name, content in files.items():
            if "/" in name:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def _write_rows(self, run_id: str, content: RunContent) -> None:
        started, ended = int(content.started * 1000), int(content.ended * 1000)
        end_time = None if content.status == "RUNNING" else ended
        name = content.tags[NAME][:_LONGEST_NAME]
        self._db.execute(_DESCRIBE_RUN, (name, content.status, started, end_time, self._artifact_uri(run_id), run_id))
        self._db.executemany(_SET_TAG, [(*tag, run_id) for tag in content.tags.items()])
        self._db.executemany(_ADD_PARAM, [(*param, run_id) for param in content.params.items()])
        rows = [(name, *_stored(value), step, ended, run_id) for name, value, step in content.points()]
        self._db.executemany(_ADD_POINT.format("metrics"), rows)
        latest = {row[0]: row for row in rows}
        self._db.executemany(_ADD_POINT.format("latest_metrics"), latest.values())

    def set_tags(self, tags: dict[str, dict[str, str]]) -> None:
        with self._db:
            for run_id, changed in tags.items():
                self._db.executemany(_SET_TAG, [(*tag, run_id) for tag in changed.items()])
                if NAME in changed:
                    self._db.execute("UPDATE runs SET name = ? WHERE run_uuid = ?", (changed[NAME], run_id))

    def mark_killed(self, run_ids: list[str]) -> None:
        query = "UPDATE runs SET status = 'KILLED', end_time = ? WHERE run_uuid = ?"
        with self._db:
            self._db.executemany(query, [(_now(), run_id) for run_id in run_ids])

    def set_deleted(self, run_ids: list[str], deleted: bool) -> None:
        stage, when = ("deleted", _now()) if deleted else ("active", None)
        query = "UPDATE runs SET lifecycle_stage = ?, deleted_time = ? WHERE run_uuid = ?"
        with self._db:
            self._db.executemany(query, [(stage, when, run_id) for run_id in run_ids])

    def close(self) -> None:
        self._db.close()


def experiment_id(connection: sqlite3.Connection, name: str) -> int | None:
    query = "SELECT experiment_id FROM experiments WHERE name = ? AND workspace = 'default'"
    row = connection.execute(query, (name,)).fetchone()
    return row[0] if row else None


def _stored(value: float) -> tuple[float, bool]:
    """The columns ``value`` and ``is_nan``, as MLflow fills them."""
    if math.isfinite(value):
        return value, False
    if math.isnan(value):
        return 0.0, True
    return math.copysign(sys.float_info.max, value), False


def _now() -> int:
    return int(time.time() * 1000)
