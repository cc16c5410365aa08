"""What travels to the head and back, without a cluster."""

import shutil
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

from tests.toy import GIVEN, METHOD, REDRAWN, TOY, write_study
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution.head import host_and_port
from xmsearch.fitting.outcome import Outcome
from xmsearch.remote import bundle, ledgers
from xmsearch.study.file import read_study
from xmsearch.study.ledger import Ledger, writing
from xmsearch.study.plan import make_plan
from xmsearch.study.transfer import merge

OWN = """
from pathlib import Path
import numpy as np

def colour(images):
    return [np.mean(image, axis=(0, 1)) * np.load(Path(__file__).with_name("weights.npy")) for image in images]
"""
METRIC = "def highest(scores, relevant): return scores.max(axis=1)"


def packed(study, file, limit=2**30):
    bundle.pack(bundle.gather(read_study(study)), file, limit=limit)


def unpacked(file, folder):
    with zipfile.ZipFile(file) as archive:
        archive.extractall(folder)
    return bundle.unpack(folder)


def write_raw_study(folder):
    """Photos, captions and a sparse view, with an encoder, its weights and a metric of the user's."""
    rng, labels = np.random.default_rng(0), np.arange(24) % 3
    (folder / "photos").mkdir(parents=True)
    for number, label in enumerate(labels):
        pixels = rng.integers(0, 100, (8, 8, 3)) + 150 * np.eye(3)[label]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "photos" / f"{number:02}.png")
    colours = ["red", "green", "blue"]
    (folder / "captions.txt").write_text("".join(f"a {colours[label]} thing {n}\n" for n, label in enumerate(labels)))
    sparse.save_npz(folder / "tags.npz", sparse.csr_array(rng.random((24, 30)) * (rng.random((24, 30)) < 0.3)))
    np.save(folder / "labels.npy", labels)
    np.save(folder / "weights.npy", np.array([1.0, 2.0, 3.0]))
    (folder / "own.py").write_text(OWN)
    (folder / "metric.py").write_text(METRIC)
    views = {
        "photo": {"file": "photos", "encoder": ["own.py:colour", "hog"]},
        "text": {"file": "captions.txt", "encoder": "tfidf"},
        "tags": "tags.npz",
    }
    datasets = {"d": {"source": "files", "views": views, "labels": "labels.npy", "split": {"test_fraction": 0.25}}}
    options = {"metrics": ["map", "metric.py:highest"], "search": {"trials": 2, "folds": 1}, "repeats": 1}
    return write_study(folder, name="raw", datasets=datasets, methods={"cca": {}}, **options)


def test_raw_data_and_users_functions_give_the_same_plan_without_the_files(tmp_path, monkeypatch):
    study = write_raw_study(tmp_path / "laptop")
    packed(study, tmp_path / "study.zip")
    plan = make_plan(read_study(study))
    shutil.rmtree(study.parent)
    sent = unpacked(tmp_path / "study.zip", tmp_path / "head")
    monkeypatch.chdir(tmp_path / "head")
    monkeypatch.setenv("XMSEARCH_CACHE", str(tmp_path / "the head's cache"))
    assert not any(dataset.x.encoded for dataset in sent.datasets["d"])
    assert (sent.plan().manifest, sent.origin) == (plan.manifest, plan.origin)


def test_the_token_goes_through_no_proxy(monkeypatch):
    from xmsearch.execution.jobs import Jobs

    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.server, self.headers["Authorization"]))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as head, HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name, value in {"no_proxy": "", "NO_PROXY": "", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "hush"}.items():
            monkeypatch.setenv(name, value)
        for server in (head, proxy):
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(XmsearchError, match="does not answer as Ray Jobs"):
            Jobs(f"http://127.0.0.1:{head.server_port}")
        head.shutdown(), proxy.shutdown()
    assert asked and {server for server, _ in asked} == {head}


def test_a_bundle_gives_the_same_plan_without_the_files(tmp_path):
    unused = {"source": "files", "views": {"a": "unused.npz:a", "b": "unused.npz:b"}, "split": {"test_fraction": 0.3}}
    digits = {"source": "mfeat", "views": ["mor", "zer", "kar"]}
    study = write_study(
        tmp_path / "laptop",
        datasets={"given": GIVEN, "redrawn": REDRAWN, "digits": digits, "unused": unused},
        methods={
            "file": {"use": TOY, "datasets": ["given", "redrawn"]},
            "package": {"use": "mine.method:Toy", "datasets": "given"},
            "cca": {"datasets": "digits"},
        },
    )
    (study.parent / "mine").mkdir()
    (study.parent / "mine" / "method.py").write_text("from .sibling import Toy")
    (study.parent / "mine" / "sibling.py").write_text(METHOD)
    np.savez(study.parent / "unused.npz", **dict(zip("ab", np.random.default_rng(0).random((2, 41, 3)), strict=True)))
    plan = make_plan(read_study(study))
    packed(study, tmp_path / "first.zip")
    packed(study, tmp_path / "second.zip")
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()

    shutil.rmtree(study.parent)
    assert unpacked(tmp_path / "first.zip", tmp_path / "head").plan().manifest == plan.manifest
    shapes = [np.load(file, allow_pickle=False).shape for file in (tmp_path / "head").rglob("*.npy")]
    assert (41, 3) not in shapes and shapes.count((2000, 64)) == 1


def test_a_bundle_over_the_limit_is_refused_before_it_is_complete(tmp_path):
    study = write_study(tmp_path, datasets={"d": {"source": "mfeat", "views": ["fou", "kar"]}})
    packed(study, tmp_path / "whole.zip")
    with pytest.raises(InputError, match=r"upload limit of 0\.125 MB.*xmsearch run"):
        packed(study, tmp_path / "cut.zip", limit=2**17)
    assert (tmp_path / "cut.zip").stat().st_size < 0.8 * (tmp_path / "whole.zip").stat().st_size


@pytest.fixture
def ledger_with(tmp_path):
    manifest = make_plan(read_study(write_study(tmp_path))).manifest

    def write(place, **failures):
        with writing(tmp_path / place) as ledger:
            ledger.begin(manifest)
            ledger.set_note("place", place)
            for fit, failure in failures.items():
                model = None if failure else {"name": place.encode(), "bulk": np.random.default_rng(0).bytes(600_000)}
                ledger.add_fit(fit, fit, Outcome(failure=failure, error=place, model=model))
            ledger.commit()
        return tmp_path / place

    return write


def test_pulling_takes_the_outputs_that_only_the_other_side_kept(ledger_with, tmp_path):
    here, there = ledger_with("here"), ledger_with("there")
    for folder, outputs in ((here, None), (there, b"embeddings")):
        with writing(folder) as ledger:
            ledger.add_fit("trained", "training", Outcome(outputs=outputs))
            if outputs:
                ledger.add_fit("scored again", "training", Outcome(source="trained"))
            ledger.commit()
    ledgers.decode(list(ledgers.encode(there)), tmp_path)
    merge(tmp_path, here)
    with closing(Ledger(here)) as ledger:
        assert ledger.outputs("scored again") == b"embeddings"


def test_pulling_keeps_every_local_fit(ledger_with, tmp_path):
    here = ledger_with("here", only_here="", both="", failed_there="", failed_here="error", failed_twice="error")
    there = ledger_with("there", only_there="", both="", failed_there="crash", failed_here="", failed_twice="error")
    with writing(there) as driver:
        driver.add_fit("uncommitted", "uncommitted", Outcome())
        ledgers.decode(["a remark of Ray's", *ledgers.encode(there)], tmp_path)
    merge(tmp_path, here)
    with closing(Ledger(here)) as ledger:
        origins = dict.fromkeys(["only_here", "both", "failed_there"], "here")
        origins |= dict.fromkeys(["only_there", "failed_here"], "there")
        assert {fit: ledger.outcome(fit).error for fit in origins} == origins
        assert {fit: ledger.model(fit)["name"].decode() for fit in origins} == origins
        assert ledger.outcome("failed_twice").error == "here" and ledger.outcome("uncommitted") is None
        assert ledger.note("place") == "there"
    with writing(here), pytest.raises(XmsearchError, match="already running"):
        merge(tmp_path, here)


def test_a_damaged_copy_is_refused(ledger_with, tmp_path):
    lines = list(ledgers.encode(ledger_with("there", fit="")))
    for damaged in (lines[:-1], lines[1:], [lines[0][:-9], *lines[1:]]):
        with pytest.raises(XmsearchError, match="pull again"):
            ledgers.decode(damaged, tmp_path)


@pytest.mark.parametrize("address", ["head", "head:", ":6379", "head:port", "head:70000", "a..b:1", "me:hush@head:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError) as refusal:
        host_and_port(address)
    assert "hush" not in str(refusal.value)
