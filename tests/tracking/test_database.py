"""The SQLite store, read back by MLflow itself."""

import math
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.toy import of_kind
from tests.tracking.studies import COUNTS, current, files, kinds, log, read, run
from xmsearch.cli import app
from xmsearch.core.errors import XmsearchError
from xmsearch.tracking import database_file
from xmsearch.tracking.backend import NAME, RunContent
from xmsearch.tracking.database import DatabaseBackend
from xmsearch.tracking.location import QUIET, sqlite_file, sqlite_uri


def rows(file):
    """Every table's rows, without what differs between any two stores: ids, paths and the time of creation."""
    ignored = {"run_uuid", "artifact_uri", "artifact_location", "creation_time", "last_update_time"}
    with closing(sqlite3.connect(file)) as db:
        db.row_factory = lambda cursor, row: {c[0]: v for c, v in zip(cursor.description, row, strict=True)}
        tables = [row["name"] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {
            table: sorted(
                repr([row[name] for name in row.keys() - ignored]) for row in db.execute(f"SELECT * FROM {table}")
            )
            for table in tables
        }


def test_direct_writes_equal_those_of_mlflows_client(tmp_path, monkeypatch):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)
    from xmsearch.tracking.client import ClientBackend

    content = RunContent(
        {NAME: "é · 1", "mlflow.user": "unknown", "note": "it's"},
        started=1.5,
        ended=2.5,
        params={"ridge": "0.1"},
        metrics={"a": 1, "nan": math.nan, "high": math.inf, "low": -math.inf},
        curves={"trace/loss": [(1, 3.0), (2, math.nan), (10, 1.0)]},
        files={"model/data/x.bin": b"\x00\xff"},
        status="FAILED",
    )
    direct, through_client = tmp_path / "direct.db", tmp_path / "client.db"
    database_file.connect(through_client).close()
    backends = {
        "direct": DatabaseBackend(database_file.connect(direct), "study", tmp_path / "direct"),
        "client": ClientBackend(sqlite_uri(through_client), "study", tmp_path / "client", "local"),
    }
    for name, backend in backends.items():
        backend.tag_experiment({"kept": "1", "gone": "2"})
        backend.tag_experiment({"gone": None})
        [run_id] = backend.write([(None, content)])
        backend.set_tags({run_id: {NAME: "★", "note": "changed"}})
        backend.close()
        assert (tmp_path / name / run_id / "artifacts/model/data/x.bin").read_bytes() == b"\x00\xff"
    assert rows(direct) == rows(through_client)
    assert len(rows(direct)["metrics"]) == 7


@pytest.mark.slow
def test_the_empty_store_is_the_one_that_mlflow_builds(tmp_path, monkeypatch):
    """If MLflow was upgraded, ``python -m xmsearch.tracking.database_file`` makes new stores quick again."""

    def schema(file):
        with closing(database_file.connect(file)) as db:
            # The order of a table's constraints differs from one build to the next.
            found = db.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
            return {name: sorted(sql.replace(",", " ").split()) for name, sql in found}

    shipped = schema(tmp_path / "shipped.db")
    monkeypatch.setattr(database_file, "version", lambda _: "another")
    assert not database_file.needs_no_mlflow(tmp_path / "built.db")
    assert schema(tmp_path / "built.db") == shipped
    assert rows(tmp_path / "built.db") == rows(tmp_path / "shipped.db")


def test_a_new_store_is_closed_before_it_is_renamed(tmp_path, monkeypatch):
    import psutil

    def replace(draft, target):
        open_then.extend(file.path for file in psutil.Process().open_files())
        return draft.rename(target)

    open_then = []
    monkeypatch.setattr(Path, "replace", replace)
    database_file.connect(tmp_path / "mlflow.db").close()
    assert [Path(path).name for path in open_then if path.startswith(str(tmp_path))] == [".mlflow.db.lock"]


def test_tables_that_we_do_not_know_are_left_to_the_client(place):
    with closing(database_file.connect(place / "out" / "mlflow.db")) as db:
        db.execute("ALTER TABLE runs ADD COLUMN novelty TEXT")
    assert not database_file.needs_no_mlflow(place / "out" / "mlflow.db")
    assert kinds(read(run(place).folder)[1]) == COUNTS


def test_nothing_is_written_outside_a_moved_or_copied_folder(place):
    other = run(place, name="other").folder.name
    run(place)
    original = files(place / "out")
    shutil.copytree(place / "out", place / "copy")
    run(place, out="copy", repeats=2)
    assert files(place / "out") == original
    shutil.rmtree(place / "out")
    (place / "copy").rename(place / "moved")
    folder = run(place, out="moved").folder
    assert not (place / "out").exists() and not (place / "copy").exists()
    for study in (folder, folder.with_name(other)):
        client, runs = read(study)
        assert all(client.list_artifacts(each.info.run_id) for each in of_kind(runs, "trial"))


@pytest.mark.parametrize("known_tables", [True, False])
def test_a_database_that_two_folders_share_keeps_their_files_apart(place, monkeypatch, known_tables):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(place / "shared.db"))
    monkeypatch.setattr(database_file, "has_known_tables", lambda _: known_tables)
    run(place, out="first")
    first = files(place / "first")
    run(place, out="second")
    assert files(place / "first") == first
    assert len(list((place / "second" / "mlartifacts").rglob("trial.json"))) == 3


def test_lost_artifacts_are_written_again(place):
    folder = run(place).folder
    shutil.rmtree(place / "out" / "mlartifacts")
    log(folder)
    client, runs = read(folder)
    assert kinds(runs) == COUNTS
    assert all(client.list_artifacts(each.info.run_id) for each in of_kind(runs, "trial"))


def test_a_removed_store_is_rebuilt_although_its_journal_remains(place):
    folder, file = run(place).folder, place / "out" / "mlflow.db"
    leave_a_journal = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('PRAGMA journal_mode = WAL');"
        "db.execute(\"UPDATE runs SET name = 'old'\"); db.commit(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", leave_a_journal, file], check=True)
    assert file.with_name("mlflow.db-wal").stat().st_size
    file.unlink()
    log(folder)
    runs = read(folder)[1]
    assert kinds(runs) == COUNTS and "old" not in {each.info.run_name for each in runs}
    assert [path.name for path in file.parent.glob("mlflow.db*")] == ["mlflow.db"]


def test_a_released_store_catches_up_in_place(tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(Path(__file__).parents[1] / "released" / "format1" / "ledger.db", tmp_path / "old")
    with closing(database_file.connect(tmp_path / "mlflow.db")) as db:
        db.executescript(Path(__file__).with_name("released_store.sql").read_text(encoding="utf-8"))
        before = {run_id for (run_id,) in db.execute("SELECT run_uuid FROM runs")}
    log(tmp_path / "old")
    client, runs = read(tmp_path / "old")
    assert current(runs) == runs
    kept = [each for each in runs if each.data.tags.get("xmsearch.method", "cca") == "cca"]
    assert {each.info.run_id for each in kept} == before
    assert kinds(kept) == {"summary": 1, "trial": 4, "repeat": 1, "sweep": 2, "report": 1}
    assert client.list_artifacts(of_kind(kept, "summary")[0].info.run_id, "model")


@pytest.mark.slow
def test_sync_fails_if_mlflow_is_left_behind(place):
    folder = run(place, methods={"random": {}}).folder
    (place / "out" / "mlflow.db").write_text("not a database, " * 100)
    error = CliRunner().invoke(app, ["sync", str(folder)]).exception
    assert isinstance(error, XmsearchError) and "remove" in str(error)


def test_an_odd_folder_name_reaches_sqlite_unchanged(tmp_path):
    from sqlalchemy import make_url

    file = tmp_path / "50%41 a?b é" / "mlflow.db"
    assert make_url(sqlite_uri(file)).database == str(file)
    assert sqlite_file(sqlite_uri(file)) == file
