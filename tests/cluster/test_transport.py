"""What travels to the head and back, without a cluster."""

import shutil
import zipfile
from contextlib import closing

import numpy as np
import pytest

from tests.toy import GIVEN, METHOD, REDRAWN, TOY, write_study
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution.head import host_and_port
from xmsearch.fitting.outcome import Outcome
from xmsearch.remote import bundle, ledgers
from xmsearch.study.file import read_study
from xmsearch.study.ledger import Ledger, writing
from xmsearch.study.plan import make_plan
from xmsearch.study.transfer import merge


def packed(study, file, limit=2**30):
    read = read_study(study)
    plan = make_plan(read)
    bundle.pack(read, plan, file, limit=limit)
    return plan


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
    plan = packed(study, tmp_path / "first.zip")
    packed(study, tmp_path / "second.zip")
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()

    shutil.rmtree(study.parent)
    with zipfile.ZipFile(tmp_path / "first.zip") as archive:
        archive.extractall(tmp_path / "head")
    assert bundle.unpack(tmp_path / "head").manifest == plan.manifest
    shapes = [np.load(file, allow_pickle=False).shape for file in (tmp_path / "head").glob("*.npy")]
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
                ledger.add_fit(fit, Outcome(failure=failure, error=place, model=model))
            ledger.commit()
        return tmp_path / place

    return write


def test_pulling_keeps_every_local_fit(ledger_with, tmp_path):
    here = ledger_with("here", only_here="", both="", failed_there="", failed_here="error", failed_twice="error")
    there = ledger_with("there", only_there="", both="", failed_there="crash", failed_here="", failed_twice="error")
    with writing(there) as driver:
        driver.add_fit("uncommitted", Outcome())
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
