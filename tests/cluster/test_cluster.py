"""One cluster, started by the recipes, and what happens to it in turn. The tests share it and run in order."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import xmsearch
from tests.cluster.machines import ADDRESSES, ROOT, network
from tests.cluster.test_transport import write_raw_study
from tests.toy import GIVEN, recorded_fits, wait_for, write_study
from xmsearch.study.ledger import read
from xmsearch.study.stored import layout
from xmsearch.tracking.location import QUIET

pytestmark = pytest.mark.cluster
HEAD, JOBS, MLFLOW = (f"{ADDRESSES['head']}:{port}" for port in (6379, 8265, 5000))
RECIPES = ROOT / "cluster"

METHOD = '''
import time
from pathlib import Path
from toy_method import Toy

class Watched(Toy):
    """Notes each fit in the node's home folder, and stalls from the fourth on while a file `hold` is there."""

    def fit(self, X, Y, labels):
        with (Path.home() / "fits").open("a") as notes:
            notes.write("seen\\n" if Path(__file__).exists() else "unseen\\n")
        while (Path.home() / "hold").exists() and len((Path.home() / "fits").read_text().split()) > 3:
            time.sleep(0.05)
        return super().fit(X, Y, labels)
'''
ON_GPU = """
import os
import xmsearch

class OnGpu(xmsearch.CCA):
    def fit(self, X, Y, labels=None):
        print(os.environ["CUDA_VISIBLE_DEVICES"])
        return super().fit(X, Y, labels)
"""
AUDIT = """
import json, sys, mlflow
client = mlflow.MlflowClient(sys.argv[1])
runs = client.search_runs([client.get_experiment_by_name(sys.argv[2]).experiment_id])
for run in runs:
    if client.list_artifacts(run.info.run_id):
        client.download_artifacts(run.info.run_id, "", f"downloads/{run.info.run_id}")
print(json.dumps([run.to_dictionary() for run in runs]))
"""


def study_on(machine, name="toy", **method):
    folder = machine.folder / name
    methods = {"toy": {"use": "watched.py:Watched", **method}}
    study = write_study(folder, name=name, search={"trials": 6}, datasets={"d": GIVEN}, methods=methods)
    (folder / "watched.py").write_text(METHOD)
    (folder / ".gitignore").write_text("*\n")
    return study


def fits_on(machine):
    return (machine.home / "fits").read_text().split() if (machine.home / "fits").exists() else []


def lend(machine, site):
    path = f"{machine.home}:{machine.env['PYTHONPATH']}"  # so that a test can hide xmsearch from new processes
    site.worker = machine
    site.worker_node = machine.start(
        RECIPES / "worker.sh", site.head.address, "--cpus", 1, "--gpus", 1, PYTHONPATH=path
    )


def single_machine(site):
    site.alone.finish()
    return site.laptop.folder / "alone" / "toy"


def assert_same_tables(folder, site):
    reference = single_machine(site)
    for table in ("results.csv", "summary.csv", "trials.csv"):
        ours, theirs = (pd.read_csv(place / table) for place in (folder, reference))
        same = [column for column in ours if column != "study" and "seconds" not in column]
        pd.testing.assert_frame_equal(ours[same], theirs[same], check_exact=True)
    assert recorded_fits(folder).keys() == recorded_fits(reference).keys()


@pytest.fixture(scope="module")
def site():
    pytest.importorskip("psycopg", reason="needs xmsearch[postgres]")
    with network("pg_config") as site:
        site.head.env["MLFLOW_TRACKING_URI"] = f"http://me:planted-password@{MLFLOW}"
        not_root = ["unshare", "--user", "--map-user=65534"]  # PostgreSQL refuses root
        site.mlflow = site.head.start(*not_root, RECIPES / "mlflow.sh", "mlflow", MLFLOW)
        site.head_node = site.head.start(RECIPES / "head.sh", site.head.address, "--cpus", 0, "--gpus", 0)
        lend(site.early, site)
        site.alone = site.laptop.xmsearch("run", study_on(site.laptop), "--out", "alone", "--workers", 1)
        site.head_node.says("Nodes: 2, CPUs: 1, GPUs: 1")
        yield site


def test_a_study_survives_a_lost_node_and_uses_a_late_one(site):
    (site.early.home / "hold").touch()
    run = site.head.xmsearch("run", study_on(site.head), "--address", HEAD)
    run.wait_until(lambda: len(fits_on(site.early)) > 3)
    lend(site.late, site)
    run.wait_until(lambda: fits_on(site.late))
    site.mlflow.says("Uvicorn running")
    assert site.early.unroutable() == 0
    # Its network stays up and refuses connections. Ray would take half a minute to give up on a silent one.
    with Path(f"/proc/{site.early.pid}/ns/net").open():
        site.early.close()
        assert "warning" not in run.finish()

    folder = site.head.folder / "xmsearch-runs" / "toy"
    assert_same_tables(folder, site)
    assert {*fits_on(site.early), *fits_on(site.late)} == {"unseen"} and "seen" in fits_on(site.laptop)
    assert not (folder.parent / "mlflow.db").exists()

    runs = json.loads(site.laptop.start("python", "-c", AUDIT, f"http://{MLFLOW}", "toy", **QUIET).finish())
    kinds = sorted(run["data"]["tags"]["xmsearch.kind"] for run in runs)
    assert (kinds.count("trial"), kinds.count("repeat"), len(kinds)) == (6, 3, 11)
    assert {run["info"]["status"] for run in runs} == {"FINISHED"}
    stored, fetched = (
        sorted((file.name, file.read_bytes()) for file in place.rglob("*") if file.is_file())
        for place in (site.head.folder / "mlflow" / "artifacts", site.laptop.folder / "downloads")
    )
    assert stored == fetched
    for file in (folder / "report.html", folder / "models" / "d" / "toy" / "arrays.npz"):
        assert (file.name, file.read_bytes()) in fetched


@pytest.fixture
def sent(site):
    """The laptop, its study with the cluster's address, and the study's folders on the head and the laptop."""
    laptop = site.laptop
    # None of these may steer the commands, or travel with the job.
    laptop.env |= {"RAY_ADDRESS": "127.0.0.1:9", "MLFLOW_TRACKING_URI": "http://me:planted-password@127.0.0.1:9"}
    folders = (place / "xmsearch-runs" / "it's sent" for place in (site.head.home, laptop.folder))
    yield laptop, study_on(laptop, "it's sent"), ["--address", f"http://{JOBS}"], *folders
    laptop.env.pop("RAY_ADDRESS", None)


@pytest.mark.skipif(not os.environ.get("XMSEARCH_TEST_LONG"), reason="takes a minute: set XMSEARCH_TEST_LONG=1")
def test_a_running_job_is_pulled_stopped_and_resumed(site, sent):
    laptop, study, where, remote, here = sent
    (site.worker.home / "fits").unlink(missing_ok=True)
    (site.worker.home / "hold").touch()
    started = laptop.xmsearch("submit", study, *where, "--no-wait").finish()
    assert str(remote) in started
    wait_for(lambda: recorded_fits(remote))

    again, pulling = laptop.xmsearch("submit", study, *where), laptop.xmsearch("pull", study, *where)
    assert "is already running as job" in again.finish(1)
    assert "partial: it's sent is still running" in pulling.finish()
    early_fits = recorded_fits(here)
    assert early_fits and early_fits.items() <= recorded_fits(remote).items()

    del laptop.env["RAY_ADDRESS"]
    laptop.start(*re.search("Stop it: (.*)", started)[1].split()).finish()
    (site.worker.home / "hold").unlink()
    assert "±" in laptop.xmsearch("submit", study, *where).finish()
    assert early_fits.items() < recorded_fits(remote).items()


def test_submit_and_pull(site, sent):
    laptop, study, where, remote, here = sent
    before = recorded_fits(remote)  # all of them, after the slow test
    printed = laptop.xmsearch("submit", study, *where).finish()
    assert "±" in printed and (" 0 fitted now" in printed) == bool(before)
    assert not before or recorded_fits(remote) == before
    assert "is behind" not in laptop.xmsearch("pull", study, *where).finish()
    assert_same_tables(here, site)
    assert (here.parent / "mlflow.db").is_file() and (here / "models" / "d" / "toy" / "model.json").is_file()
    assert not (remote.parent / "mlflow.db").exists()
    assert not [*site.worker.folder.rglob("bundle.json")]
    wait_for(lambda: not any(log.stat().st_size for log in site.head.folder.rglob("job-driver-*-pull-*.log")))


def test_raw_data_is_encoded_on_the_cluster_and_a_fit_gets_its_gpu(site):
    laptop, study = site.laptop, write_raw_study(site.laptop.folder / "raw")
    (study.parent / "on_gpu.py").write_text(ON_GPU)
    spec = json.loads(study.read_text())
    del spec["datasets"]["d"]["views"]["tags"]
    study.write_text(json.dumps(spec | {"methods": {"gpu": {"use": "on_gpu.py:OnGpu", "gpus": 0.5}}}))
    cache = {"XMSEARCH_CACHE": laptop.folder / "cache"}
    assert "highest" in laptop.xmsearch("submit", study, "--address", JOBS, **cache).finish()
    laptop.xmsearch("pull", study, "--address", JOBS).finish()
    record = read(laptop.folder / "xmsearch-runs" / "raw")
    assert {(outcome.failure, outcome.output) for outcome in record.outcomes.values()} == {("", "0\n")}
    photos = layout(laptop.folder / "xmsearch-runs" / "raw", "d").dataset.x.features
    assert photos.values[0] == str(study.parent / "photos" / "00.png")


@pytest.fixture(scope="module")
def mistakes(site):
    """All started at once, since most of their time is spent waiting."""
    head, laptop, study = site.head, site.laptop, site.laptop.folder / "toy" / "study.yaml"
    edited = site.folder / "edited"
    shutil.copytree(Path(xmsearch.__file__).parent, edited / "xmsearch")
    with (edited / "xmsearch" / "fitting" / "fit.py").open("a") as file:
        file.write("# another version\n")
    other = {"PYTHONPATH": f"{ROOT / 'tests' / 'guard'}:{edited}"}
    pretending = "import platform, ray; {}; from xmsearch.cli import main; main()".format
    join, pull = ["node", "--address", HEAD], ["pull", "toy", "--address", JOBS]
    return {
        "no node can hold a fit that needs 64 CPUs": head.xmsearch(
            "run", study_on(head, "large", cpus=64), "--address", "127.0.0.1:6379"
        ),
        "this machine is not a node": laptop.xmsearch("run", study, "--address", HEAD),
        "no Ray cluster answers": laptop.xmsearch("node", "--address", f"{head.address}:1"),
        "does not answer as a Ray head": laptop.xmsearch("node", "--address", JOBS),
        "does not answer as Ray Jobs": laptop.xmsearch("pull", "toy", "--address", HEAD),
        f"at {HEAD} refused the token": laptop.xmsearch(*join, RAY_AUTH_TOKEN="planted-token"),
        f"//{JOBS} refused the token": laptop.xmsearch(*pull, RAY_AUTH_TOKEN="planted-token"),
        "must be one line": laptop.xmsearch(*join, RAY_AUTH_TOKEN="planted-token\nmore"),
        "found no token in ~/.ray": laptop.start("env", "-u", "RAY_AUTH_TOKEN_PATH", "xmsearch", *join),
        "found no token in absent": laptop.xmsearch(*join, RAY_AUTH_TOKEN_PATH="absent"),
        "the head has xmsearch": laptop.xmsearch(*join, **other),
        "the head has Ray": laptop.start("python", "-c", pretending("ray.__version__ = '2.0.0'"), *join),
        "the head has Python": laptop.start("python", "-c", pretending("platform.python_version = str"), *join),
        "on the head: xmsearch is": laptop.xmsearch("submit", study, "--address", JOBS, "--no-wait", **other),
        "unknown study 'toy'": laptop.xmsearch(*pull),
        "Address already in use": head.xmsearch(*join, "--head"),
    }


def test_each_mistake_gets_one_line(mistakes):
    for message, command in mistakes.items():
        command.process.wait(120)
        lines = command.finish(command.process.returncode or "a failure").splitlines()
        assert lines[-1].startswith("error: ") and message in lines[-1], lines
        assert not [line for line in lines[:-1] if line and not re.search(" fits|job|xmsearch pull", line)]


def test_a_node_without_xmsearch_fails_the_job(site):
    # The starter needs the package, so it is taken away once the node is up.
    (site.worker.home / "xmsearch.py").write_text("raise ModuleNotFoundError(\"No module named 'xmsearch'\")")
    job = site.laptop.xmsearch("submit", study_on(site.laptop, "bare"), "--address", JOBS)
    assert "is this xmsearch installed on it? ModuleNotFoundError" in job.finish(1)
    assert not recorded_fits(site.head.home / "xmsearch-runs" / "bare")
    (site.worker.home / "xmsearch.py").unlink()


def test_nothing_calls_out_listens_widely_or_tells_a_secret(site):
    assert not (site.folder / "refused").exists(), (site.folder / "refused").read_text()
    guarded = (site.folder / "refused.seen").read_text()
    assert all(name in guarded for name in ("dashboard.py", "agent.py", "worker.py", "mlflow"))
    assert [machine.unroutable() for machine in (site.head, site.worker, site.laptop)] == [0, 0, 0]
    listeners = site.head.listeners()
    assert [place for place in listeners if place.endswith((":8265", ":5000", ":5432", ":10001", ":44227"))] in (
        [JOBS, MLFLOW],
        [MLFLOW, JOBS],
    )
    assert {path.name for path in site.head.home.iterdir()} <= {"xmsearch-runs", ".cache"}

    jobs = site.laptop.start("ray", "job", "list", "--address", f"http://{JOBS}").finish()
    assert "xmsearch.study" in jobs
    private = [site.folder / "token", site.head.folder / "mlflow" / "pgpass"]
    secrets = [file.read_text().strip().rpartition(":")[2] for file in private] + ["planted-password", "planted-token"]
    found = subprocess.run(
        ["grep", "-rlF", "-D", "skip", "\n".join(secrets), site.folder], capture_output=True, text=True
    )
    assert sorted(map(Path, found.stdout.splitlines())) == sorted(private)
    assert not [line for line in site.head.processes() if any(secret in line for secret in secrets)]


def test_losing_the_head_stops_the_study_and_blames_no_fit(site):
    (site.worker.home / "fits").unlink(missing_ok=True)
    (site.worker.home / "hold").touch()
    study, folder = study_on(site.head, "cut"), site.head.folder / "xmsearch-runs" / "cut"
    run = site.head.xmsearch("run", study, "--address", "auto")
    run.wait_until(lambda: recorded_fits(folder))
    site.head_node.terminate().finish()
    assert re.match("error: lost .* the same command resumes", run.finish(1).splitlines()[-1]), run.output
    before = recorded_fits(folder)

    resume = "import sys, pathlib, tests.toy; tests.toy.drive(pathlib.Path(sys.argv[1]), sys.argv[2], workers=1)"
    site.head.start(
        "python", "-c", resume, study, folder.parent, PYTHONPATH=f"{site.head.env['PYTHONPATH']}:{ROOT}"
    ).finish()
    assert before.items() < recorded_fits(folder).items()
    resumed, alone = (read(place).outcomes for place in (folder, single_machine(site)))
    assert {fit: resumed[fit].scores for fit in resumed} == {fit: alone[fit].scores for fit in alone}


def test_sigterm_leaves_nothing_behind(site):
    site.mlflow.terminate().finish()
    site.worker_node.terminate().finish()
    wait_for(lambda: not site.head.processes() + site.worker.processes())
    assert not [*site.head.folder.glob("t/xm-*"), *site.worker.folder.glob("t/xm-*")]
