"""MLflow's SQLite file: making one, checking its tables, and following it when its folder has moved.

MLflow takes seconds to load and to build its tables. ``empty_store.sql`` is what the version that it names builds;
``python -m xmsearch.tracking.database_file`` writes it anew. With another version installed, MLflow builds them.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from xmsearch.core.errors import XmsearchError
from xmsearch.tracking.location import ARTIFACTS, QUIET, sqlite_uri

EMPTY_STORE = Path(__file__).with_name("empty_store.sql")
_COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time end_time source_version "
    "lifecycle_stage artifact_uri experiment_id deleted_time",
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "metrics": "key value timestamp run_uuid step is_nan",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
}
_BUILD = "import sys, mlflow; mlflow.MlflowClient(sys.argv[1]).search_experiments(max_results=1)"


def connect(file: Path) -> sqlite3.Connection:
    """Open the store, making it if it is missing."""
    if not _exists(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock")):
            if not _exists(file):
                _create(file)
    return sqlite3.connect(file, timeout=60)


def has_known_tables(connection: sqlite3.Connection) -> bool:
    """Whether the tables that we write to have just the columns that we know. If not, MLflow's client must write."""
    return all(
        {row[1] for row in connection.execute(f"PRAGMA table_info({table})")} == set(columns.split())
        for table, columns in _COLUMNS.items()
    )


def needs_no_mlflow(file: Path) -> bool:
    if not _exists(file):
        return _script_fits()
    try:
        with closing(connect(file)) as connection:
            return has_known_tables(connection)
    except sqlite3.Error:
        return True  # the logger reports the damage


def relocate(connection: sqlite3.Connection, out: Path) -> None:
    """Point the store at the artifacts beside it. MLflow keeps absolute paths, which a move or a copy leaves behind."""
    query = "SELECT experiment_id, artifact_location FROM experiments WHERE artifact_location LIKE 'file:%'"
    for experiment, old in connection.execute(query).fetchall():
        parent, _, name = old.rpartition("/")
        new = f"{(out.resolve() / ARTIFACTS).as_uri()}/{name}"
        if parent.endswith(f"/{ARTIFACTS}") and new != old:
            values = {"old": old, "new": new, "id": experiment}
            with connection:
                connection.execute("UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id", values)
                connection.execute(
                    "UPDATE runs SET artifact_uri = :new || substr(artifact_uri, length(:old) + 1) "
                    "WHERE experiment_id = :id AND substr(artifact_uri, 1, length(:old)) = :old",
                    values,
                )


def _exists(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def _create(file: Path) -> None:
    """Under another name, since a kill halfway would leave a store that MLflow cannot open."""
    draft = file.with_name(f".{file.name}.draft")
    draft.unlink(missing_ok=True)
    # SQLite would take the journals of a removed database for the new one's.
    for path in (file, draft):
        for suffix in ("-wal", "-shm", "-journal"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
    if not _script_fits():
        _build_with_mlflow(draft)
    with closing(sqlite3.connect(draft)) as connection, connection:
        if _script_fits():
            connection.executescript(EMPTY_STORE.read_text(encoding="utf-8"))
        connection.execute(
            "UPDATE experiments SET artifact_location = ?, "
            "creation_time = strftime('%s') * 1000, last_update_time = strftime('%s') * 1000",
            ((file.parent / ARTIFACTS / "0").as_uri(),),
        )
    draft.replace(file)


def _heading() -> str:
    return f"-- The empty store of MLflow {version('mlflow')} (Apache-2.0). Written by database_file.py.\n"


def _script_fits() -> bool:
    with EMPTY_STORE.open(encoding="utf-8") as script:
        return script.readline() == _heading()


def _build_with_mlflow(file: Path) -> None:
    """In another process, because MLflow keeps the file open, and Windows cannot rename an open file."""
    command = [sys.executable, "-P", "-c", _BUILD, sqlite_uri(file)]
    built = subprocess.run(command, env=os.environ | QUIET, capture_output=True, text=True)
    if built.returncode:
        raise XmsearchError(f"MLflow could not create its database: {built.stderr[-300:]}")


def script_of_installed_mlflow() -> str:
    with tempfile.TemporaryDirectory() as folder:
        _build_with_mlflow(Path(folder, "empty.db"))
        with closing(sqlite3.connect(Path(folder, "empty.db"))) as connection:
            connection.execute("UPDATE experiments SET artifact_location = '', creation_time = 0, last_update_time = 0")
            statements = [" ".join(statement.split()) for statement in connection.iterdump()]
    return _heading() + "\n".join(statements) + "\n"


if __name__ == "__main__":
    EMPTY_STORE.write_text(script_of_installed_mlflow(), encoding="utf-8")
