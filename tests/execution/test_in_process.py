"""Users' methods with ``workers=0``: every fit starts afresh, and the caller finds its process as it left it."""

import os
import random
import shutil
import signal
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.toy import GIVEN, drive, finish, launch
from xmsearch.core.errors import InputError


def outcomes(results):
    record = results.records[0]
    return [record.outcomes[run.fit] for run in record.runs]


def maps(results):
    return [outcome.scores["average"]["map"] for outcome in outcomes(results)]


def test_no_state_passes_from_one_fit_to_the_next(study_of, tmp_path, monkeypatch):
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (tmp_path / "helper.py").write_text("SEEN = []")
    (tmp_path / "unnamed.py").write_text("SEEN = []")
    keeping = """
        import helper
        for seen in (SEEN, helper.SEEN, __import__("unnamed").SEEN, vars(Still).get("seen", [])):
            assert not seen
            seen.append(X)
        Still.seen = [X]
    """
    monkeypatch.syspath_prepend(tmp_path)
    assert len(maps(drive(study_of("SEEN = []", Keeping=keeping))[0])) == 3

    packaged = study_of("SEEN = []", {"methods": {"m": {"use": "packaged:M"}}}, M="assert not SEEN; SEEN.append(X)")
    shutil.move(tmp_path / "mine.py", installed / "packaged.py")
    monkeypatch.syspath_prepend(installed)
    assert len(maps(drive(packaged, "other")[0])) == 3
    sys.modules.pop("packaged")


def test_the_caller_keeps_its_generators_threads_modules_and_folder(study_of, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    study = study_of(M="random.random(), np.random.rand(); os.chdir(HERE)")
    import toy_method

    def state():
        threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["filepath"] in pools}
        generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
        return generators, threads, list(sys.meta_path), os.getcwd(), signal.getsignal(signal.SIGALRM)  # noqa: PTH109

    drive(study, "first")  # libraries add finders of their own
    pools = {pool["filepath"] for pool in threadpool_info()}
    with threadpool_limits(2):
        before = state()
        drive(study)
        assert state() == before
    assert sys.modules.pop("toy_method") is toy_method and "xmsearch_file_mine" not in sys.modules


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.default_rng().normal(size=X.shape)",
        "random.gauss() * X[::-1]",
        "DRAWN",
        pytest.param("__import__('torch').randn(X.shape).numpy()", marks=pytest.mark.deep),
    ],
)
def test_hidden_draws_differ_between_repeats_and_not_between_runs(study_of, draw):
    if "torch" in draw:
        pytest.importorskip("torch")
    top = "DRAWN = np.random.normal(size=(96, 7))" if draw == "DRAWN" else ""
    study = study_of(top, {"datasets": {"d": GIVEN}}, M=f"X = X + {draw}")
    first, second = (maps(drive(study, out)[0]) for out in ("first", "second"))
    assert first == second and len(set(first)) == 3


@pytest.mark.parametrize(
    "read",
    ["np.load(HERE / ('weights' + '.npy'))", "h5py.File(HERE / 'weights.h5')['w'][:]"],
    ids=["through Python", "by a compiled reader"],
)
def test_editing_a_file_that_the_method_reads_refits(study_of, tmp_path, read):
    import h5py

    def save(folder, weights):
        np.save(folder / "weights.npy", weights)
        with h5py.File(folder / "weights.h5", "w") as file:
            file["w"] = weights

    lines = f"import h5py\nX = X * {read}\nprint(len(X), file=open(HERE / 'log.txt', 'a'))"
    study = study_of(folder=tmp_path / "first", M=lines)
    save(study.parent, np.ones(7))
    before, n_fits = drive(study)
    assert n_fits == 3 and drive(study)[1] == 0

    copy = shutil.copytree(study.parent, tmp_path / "copy") / study.name
    assert drive(copy)[1] == 0
    save(copy.parent, np.arange(7))
    after, n_fits = drive(copy)
    assert n_fits == 3 and maps(after) != maps(before)


def test_a_fit_that_lacked_a_file_is_made_again_once_it_is_there(study_of, tmp_path):
    study = study_of(M="(HERE / 'late.txt').read_text()")
    assert "FileNotFoundError" in outcomes(drive(study)[0])[0].error
    (tmp_path / "late.txt").touch()
    assert len(maps(drive(study)[0])) == 3


def test_an_exit_keeps_its_message_and_output_is_not_swallowed(study_of, capfd):
    [outcome, *_] = outcomes(drive(study_of(M="print('so far'); sys.exit('no licence')"))[0])
    assert outcome.error.startswith("SystemExit: no licence (mine.py, line") and "so far" in capfd.readouterr().out


def test_the_time_limit_ends_the_fit_and_its_children_but_not_the_caller(study_of, tmp_path):
    lines = "child = subprocess.Popen(['sleep', '600']); (HERE / 'pid').write_text(str(child.pid)); child.wait()"
    results, _ = drive(study_of(study={"time_limit": 0.5, "repeats": 1}, M=lines))
    assert [outcome.failure for outcome in outcomes(results)] == ["timeout"]
    with suppress(psutil.NoSuchProcess):  # it may be gone already
        psutil.Process(int((tmp_path / "pid").read_text())).wait(30)


def test_too_few_gpus_are_refused_before_any_fit(study_of, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    study = study_of(entries={"Second": {"gpus": 0.5}}, First="(HERE / 'fitted').touch()", Second="pass")
    with pytest.raises(InputError, match=r"`gpus: 0\.5`, but this machine has 0 GPUs"):
        drive(study)
    assert not (tmp_path / "fitted").exists()


@pytest.mark.slow
def test_a_breakpoint_may_outlast_the_time_limit(study_of, tmp_path):
    import subprocess

    study = study_of(study={"time_limit": 1, "repeats": 1}, M="breakpoint()")
    process = launch("run", study, "--workers", 0, cwd=tmp_path, stdin=subprocess.PIPE)
    process.stdin.write("p X.shape\n!time.sleep(3.5)\ncontinue\n")
    out, err = finish(process)
    assert ", 7)" in out and "time limit" not in out + err
