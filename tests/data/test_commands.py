import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import typer
from ruamel.yaml import YAML
from scipy.io import savemat
from typer.testing import CliRunner

from xmsearch.cli import data
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.data.catalog import SOURCES
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec

FILES = {"a.mat": b"features", "b.list": b"labels"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(data.inspect)
    app.command()(data.init)
    app.add_typer(data.datasets, name="datasets")
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Makes ``wiki`` a small archive on a loopback server."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    url = f"http://127.0.0.1:{server.server_port}/wiki.tar.gz"
    monkeypatch.setitem(SOURCES, "wiki", replace(SOURCES["wiki"], url=url, sha256=sums, contents=tuple(sums)))
    monkeypatch.setenv("XMSEARCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(members):
        with tarfile.open(tmp_path / "wiki.tar.gz", "w:gz") as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    yield serve
    server.shutdown()
    server.server_close()


def test_fetch_finds_the_files_anywhere_in_the_archive(tmp_path, run, serve):
    serve({"deep/er/a.mat": b"features", "../b.list": b"labels", "other": b""})
    assert f"missing from {tmp_path / 'data/wiki'}" in run("datasets")
    assert "is now in" in run("datasets", "fetch", "wiki")
    assert {path.name: path.read_bytes() for path in (tmp_path / "data/wiki").iterdir()} == FILES
    assert "already" in run("datasets", "fetch", "wiki")
    assert f"present in {tmp_path / 'data/wiki'}" in run("datasets")


@pytest.mark.parametrize(
    ("members", "message"),
    [({**FILES, "b.list": b"other"}, "wrong checksum"), ({"a.mat": b"features"}, "holds no b.list"), (None, "404")],
)
def test_a_bad_download_saves_nothing(tmp_path, run, serve, members, message):
    if members:
        serve(members)
    with pytest.raises(XmsearchError, match=message):
        run("datasets", "fetch", "wiki")
    assert not (tmp_path / "data").exists()


def test_inspect_prints_references_and_plain_text(tmp_path, run, xyl):
    savemat(tmp_path / "d.mat", {"data": {"X": np.fromiter(xyl[:2], dtype=object)}})
    (tmp_path / "t.csv").write_text("[bold]a[/x],b\x1b[2J\n0.5,2\n1,\n")
    output = run("inspect", "d.mat", "t.csv")
    assert "d.mat:data.X{2}  30 × 4 float64" in output
    assert "[bold]a[/x]" in output and "\x1b" not in output and "1 NaN" in output


def written(tmp_path):
    (entry,) = YAML(typ="safe").load(tmp_path / "study.yaml")["datasets"].values()
    return load("d", DatasetSpec(**entry), tmp_path)[0]


def test_init_never_overwrites(tmp_path, run):
    run("init")
    with pytest.raises(InputError, match="exists already"):
        run("init")
    assert written(tmp_path).features == "mfeat"


@pytest.mark.parametrize("files", [["l.npy", "x.npy", "y.npy"], ["d.mat"], ["x #1.csv", "y.csv"]])
def test_init_guesses_views_and_labels(tmp_path, run, xyl, files):
    x, y, labels = xyl
    parts = {"tr": slice(20), "te": slice(20, None)}
    named = {"I": x, "T": y, "L": np.eye(3)[labels]}
    savemat(tmp_path / "d.mat", {f"{key}_{end}": named[key][rows] for key in named for end, rows in parts.items()})
    index = pd.Index([f"s{row}" for row in range(30)], name="id")
    pd.DataFrame(x, index).add_prefix("f").assign(label=labels).to_csv(tmp_path / "x #1.csv")
    pd.DataFrame(y, index).add_prefix("g")[::-1].to_csv(tmp_path / "y.csv")
    run("init", *files)
    dataset = written(tmp_path)
    assert all(map(np.array_equal, (dataset.x.features, dataset.y.features, dataset.y.labels), xyl))
    assert (dataset.fixed_split is not None) == (files == ["d.mat"])


@pytest.mark.parametrize(("heading", "ids"), [("patient", [f"p{n}" for n in range(30)]), ("MRN", range(500, 590, 3))])
def test_init_joins_tables_on_a_column_that_never_repeats(tmp_path, run, xyl, heading, ids):
    for step, name, values in zip((1, 7, 11), "abc", xyl, strict=True):
        frame = pd.DataFrame(values, pd.Index(ids, name=heading)).add_prefix("f")
        frame = frame.set_axis(["label"], axis=1) if name == "c" else frame
        frame.iloc[np.arange(30) * step % 30].to_csv(tmp_path / f"{name}.csv")
    run("init", "a.csv", "b.csv", "c.csv")
    dataset = written(tmp_path)
    assert all(map(np.array_equal, (dataset.x.features, dataset.y.features, dataset.y.labels), xyl))


def test_init_takes_repeated_subjects_for_groups(tmp_path, run, xyl):
    subjects = np.arange(30) // 3
    pd.DataFrame(xyl[0]).add_prefix("f").assign(subject=subjects).to_csv(tmp_path / "a.csv", index=False)
    run("init", "a.csv", "y.npy", "l.npy")
    dataset = written(tmp_path)
    assert np.array_equal(dataset.x.labels, xyl[2]) and len(set(dataset.x.groups)) == 10


def test_init_gives_views_of_one_length_their_own_labels(tmp_path, run, xyl):
    np.save(tmp_path / "x_labels.npy", xyl[2])
    np.save(tmp_path / "y_labels.npy", xyl[2][::-1])
    run("init", "y_labels.npy", "x.npy", "y.npy", "x_labels.npy")
    dataset = written(tmp_path)
    assert not dataset.paired and np.array_equal(dataset.y.labels, xyl[2][::-1])


def test_init_finds_unnamed_indicators_and_says_what_it_left_out(tmp_path, run, xyl):
    hot = np.eye(3)[xyl[2]]
    savemat(tmp_path / "d.mat", {"XAll": xyl[0], "YAll": xyl[1] > 0, "LAll": hot, "other": np.ones((7, 8)) / 2})
    assert "Not used: d.mat:other." in run("init", "d.mat")
    assert np.array_equal(written(tmp_path).x.labels, xyl[2])
