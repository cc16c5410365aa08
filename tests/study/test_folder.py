"""A study writes only into its own folder, and leaves the user's files there alone."""

import shutil
import sqlite3

import pytest
from typer.testing import CliRunner

import xmsearch
from tests.toy import TOY, write_data, write_study
from xmsearch import InputError
from xmsearch.cli import app

CCA, PLS = {"cca": {"search": {}}}, {"pls": {"search": {}}}


def run(study, out, **options):
    return xmsearch.run(study, out=out, workers=0, **options)


def test_a_folder_that_is_not_ours_is_refused_untouched(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "report.tex").write_text("my paper")
    with pytest.raises(InputError, match="xmsearch did not make it"):
        run(write_study(tmp_path / "s", methods=CCA), tmp_path)
    assert [path.read_text() for path in (tmp_path / "toy").iterdir()] == ["my paper"]


def test_another_programs_database_is_refused(tmp_path):
    (tmp_path / "toy").mkdir()
    with sqlite3.connect(tmp_path / "toy" / "ledger.db") as books:
        books.execute("CREATE TABLE accounts (name TEXT)")
    with pytest.raises(InputError, match="another program's database"):
        run(write_study(tmp_path / "s", methods=CCA), tmp_path)


def test_a_failed_methods_model_goes_but_the_users_file_beside_it_stays(tmp_path):
    folder = run(write_study(tmp_path, methods={"m": {"use": TOY, "search": {}}}), tmp_path).folder / "models/d/m"
    (folder / "notes.txt").write_text("mine")
    run(write_study(tmp_path, methods={"m": {"use": TOY, "search": {}, "params": {"fault": "raise"}}}), tmp_path)
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_two_studies_of_one_name_are_told_apart_but_edits_moves_and_copies_resume(tmp_path):
    out, first, second = (
        tmp_path / "out",
        write_study(tmp_path / "a", methods=CCA),
        write_study(tmp_path / "b", methods=PLS),
    )
    run(first, out)
    with pytest.raises(InputError, match="another study of this name"):
        run(second, out)
    with pytest.raises(InputError, match="has not run here"):
        CliRunner().invoke(app, ["status", str(second), "--out", str(out)], catch_exceptions=False)
    write_study(tmp_path / "b", methods=CCA)
    write_data(tmp_path / "b", test_seed=9)
    with pytest.raises(InputError, match="another study of this name"):
        run(second, out)  # the same text, but other data

    (tmp_path / "a").rename(tmp_path / "moved")
    seen = []
    run(write_study(tmp_path / "moved", methods=CCA | PLS), out, on_progress=seen.append)
    assert seen[-1].fitted == 1
    assert set(run(second, out, replace=True).results["method"]) == {"cca"}

    run(first := write_study(tmp_path / "project", methods=CCA), first.parent / "runs")
    shutil.copytree(first.parent, tmp_path / "copy")
    assert len(run(write_study(tmp_path / "copy", methods=PLS), tmp_path / "copy" / "runs").results)


def test_an_interrupted_edit_leaves_no_stale_report(tmp_path):
    folder = run(write_study(tmp_path, methods=CCA), tmp_path).folder

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(write_study(tmp_path, methods={"toy": {"use": TOY}}), tmp_path, on_progress=interrupt)
    assert "stopped" in (folder / "report.md").read_text() and "cca" not in (folder / "summary.csv").read_text()


def test_a_ledger_damaged_in_the_middle_is_named(tmp_path):
    study = write_study(tmp_path, methods={"toy": {"use": TOY, "trials": 6}})
    ledger = run(study, tmp_path).folder / "ledger.db"
    content = ledger.read_bytes()
    ledger.write_bytes(content[:8192] + b"\xa5" * (len(content) - 12288) + content[-4096:])
    for command in (lambda: xmsearch.load_results(ledger.parent), lambda: run(study, tmp_path)):
        with pytest.raises(InputError, match="is damaged"):
            command()


def test_a_dict_with_other_data_sets_does_not_replace_an_earlier_one(tmp_path):
    def study(name, views):
        return {"repeats": 1, "datasets": {name: {"source": "mfeat", "views": views}}, "methods": CCA}

    run(study("digits", ["fou", "kar"]), tmp_path)
    run(study("digits", ["fou", "zer"]), tmp_path)
    with pytest.raises(InputError, match="replace=True"):
        run(study("other", ["mor", "kar"]), tmp_path)
