"""A report writes, removes and offers for upload only what it made."""

import json

import pytest

from tests.reports.records import add_method, dataset, record
from xmsearch.core.errors import InputError
from xmsearch.reports.formats import figures
from xmsearch.reports.results import Results
from xmsearch.reports.write import uploads, withdraw, write


@pytest.fixture
def results(monkeypatch):
    monkeypatch.setattr(figures, "draw", lambda _: {"png": b"png", "pdf": b"pdf"})
    study = record(dataset())
    add_method(study, "a", [0.1, 0.2, 0.3])
    return Results([study])


def put(folder, *names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in names]


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")}


@pytest.mark.parametrize("name", ["report.tex", "results.csv", "figures/retrieval-wiki.pdf"])
def test_a_file_of_the_users_is_never_replaced(results, tmp_path, name):
    (theirs,) = put(tmp_path, name)
    with pytest.raises(InputError, match=f"holds {name}, which xmsearch did not write"):
        write(results, tmp_path, refuse=True)
    assert files(tmp_path) == {theirs}
    written = write(results, tmp_path)
    assert theirs not in [*written, *uploads(tmp_path)]
    assert theirs.read_text() == "mine"
    assert name in results.warnings[0]


def test_only_our_files_are_uploaded_and_withdrawn(results, tmp_path):
    written = write(results, tmp_path)
    theirs = put(tmp_path, "patients.csv", "report.docx", "figures/mine.png")
    assert sorted(uploads(tmp_path)) == sorted(written)
    withdraw(tmp_path)
    assert (files(tmp_path), uploads(tmp_path)) == (set(theirs), [])


def test_a_report_of_the_released_version_is_refreshed(results, tmp_path):
    put(tmp_path, "report.html", "report.tex", "results.csv", "figures/time-old.png", text="old")
    put(tmp_path, "figures/.drawn.json", text=json.dumps({"time-old": "digest"}))
    theirs = put(tmp_path, "figures/mine.png")
    assert {*write(results, tmp_path, refuse=True), *theirs} == files(tmp_path)
    assert "Test scores" in (tmp_path / "report.html").read_text(encoding="utf-8")
