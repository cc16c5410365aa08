"""Whatever is killed, the result equals an undisturbed run's, with no duplicate or forever-running MLflow run."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter

import psutil
import pytest

from tests.toy import REDRAWN, TOY, finish, launch, marked, mlflow_runs, of_kind, recorded_fits, wait_for, write_study

pytestmark = pytest.mark.slow
KILLS = int(os.environ.get("XMSEARCH_KILLS", 3))
TABLES = ("results.csv", "summary.csv", "trials.csv")


def study_in(folder, name="toy"):
    methods = {"toy": {"use": TOY, "params": {"pause": 0.04}}}
    search = {"trials": 4 * KILLS + 4}
    return write_study(folder, name=name, datasets={"d": REDRAWN}, search=search, methods=methods)


def tables(folder):
    return {name: (folder / name).read_text() for name in TABLES}


def assert_mirrored(uri, folder):
    _, runs = mlflow_runs(uri, folder.name)
    n_trials = len((folder / "trials.csv").read_text().splitlines()) - 1
    assert Counter(run.data.tags["xmsearch.kind"] for run in runs) == {
        "trial": n_trials,
        "repeat": 3,
        "summary": 1,
        "report": 1,
    }
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert all("trace/objective" in run.data.metrics for run in of_kind(runs, "trial"))


def run_until(folder, n_fits, *arguments, **options):
    process = launch("run", "study.yaml", *arguments, cwd=folder, **options)
    wait_for(lambda: len(recorded_fits(folder / "xmsearch-runs" / "toy")) >= n_fits or process.poll() is not None)
    return process


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """Two studies start at once on a new output folder, and one of them a second time."""
    folder = tmp_path_factory.mktemp("calm")
    study_in(folder)
    other = launch("run", write_study(folder / "other", name="other", search={"trials": 3}), "--workers", 1, cwd=folder)
    first = run_until(folder, 1)
    first.send_signal(signal.SIGSTOP)
    _, refusal = finish(launch("run", "study.yaml", cwd=folder), status=1)
    first.send_signal(signal.SIGCONT)
    finish(first), finish(other)
    return folder / "xmsearch-runs", refusal


def test_studies_share_a_new_folder_but_one_study_has_one_driver(undisturbed):
    out, refusal = undisturbed
    assert "already running" in refusal
    assert_mirrored(out, out / "toy")
    assert_mirrored(out, out / "other")


def test_kills_at_random_moments_lose_nothing(tmp_path, undisturbed):
    study_in(tmp_path)
    folder, rng, kept = tmp_path / "xmsearch-runs" / "toy", random.Random(0), {}
    for kill in range(KILLS):
        how = [signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL][kill % 4]
        # One kill in five comes during start-up, and the others among the fits.
        starting = kill % 5 == 3
        process = run_until(tmp_path, 0 if starting else len(kept) + rng.randint(1, 12), "--workers", 1)
        time.sleep(rng.uniform(0, 5 if starting else 0.1))
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # a terminal signals the whole group
        _, err = process.communicate(timeout=60)
        assert process.returncode != 0
        assert starting or how == signal.SIGKILL or ("resumes" in err and "Traceback" not in err), err
        wait_for(lambda: not marked(tmp_path), 60)
        assert kept.items() <= recorded_fits(folder).items()
        kept = recorded_fits(folder)

    process = run_until(tmp_path, len(kept) + 1)
    for _ in range(2):  # and now the workers
        n_fits = len(recorded_fits(folder))
        family = psutil.Process(process.pid).children(recursive=True)
        next(child for child in family if child.cmdline()[:1] in (["ray::run_batch"], ["ray::IDLE"])).kill()
        wait_for(lambda: len(recorded_fits(folder)) > n_fits + 4)  # noqa: B023
    out, err = finish(process)
    assert "raylet" not in out + err
    assert kept.items() <= recorded_fits(folder).items()
    assert tables(folder) == tables(undisturbed[0] / "toy")
    assert_mirrored(folder.parent, folder)


def test_the_study_outlasts_its_tracking_server(tmp_path, undisturbed):
    from tests.tracking.server import mlflow_server

    study_in(tmp_path)
    folder = tmp_path / "xmsearch-runs" / "toy"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    uri = f"http://127.0.0.1:{port}"
    env = os.environ | {"MLFLOW_TRACKING_URI": uri.replace("//", "//ada:hunter2@")}
    process = run_until(tmp_path, 20, "--workers", 1, env=env)  # down at the start
    process.send_signal(signal.SIGSTOP)
    with mlflow_server(tmp_path / "server", port) as client:
        wait_for(lambda: client.search_runs([e.experiment_id for e in client.search_experiments()]))
    process.send_signal(signal.SIGCONT)  # and gone again in the middle
    out, err = finish(process)
    assert "is behind" in err and "hunter2" not in out + err
    assert tables(folder) == tables(undisturbed[0] / "toy")
    with mlflow_server(tmp_path / "server", port):
        finish(launch("sync", "toy", cwd=tmp_path, env=env))
        assert_mirrored(uri, folder)
    assert not (folder.parent / "mlflow.db").exists()


def test_a_full_disk_is_a_clear_stop_and_resumes(tmp_path, undisturbed):
    study_in(tmp_path)
    out = tmp_path / "xmsearch-runs"
    out.mkdir()
    if not shutil.which("mount") or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", out]).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        process = run_until(tmp_path, 15, "--workers", 1)
        with pytest.raises(OSError, match="No space"):
            (out / "ballast").write_bytes(bytes(41 * 2**20))
        _, err = finish(process, status=1)
        assert "disk full" in err and "Traceback" not in err
        (out / "ballast").unlink()
        kept = recorded_fits(out / "toy")
        finish(launch("run", "study.yaml", "--workers", 1, cwd=tmp_path))
        assert len(kept) >= 15 and kept.items() <= recorded_fits(out / "toy").items()
        assert tables(out / "toy") == tables(undisturbed[0] / "toy")
        assert_mirrored(out, out / "toy")
    finally:
        subprocess.run(["umount", "--lazy", out], check=True)
