"""An embedded run asks for no address but loopback, and leaves nothing outside its output folder."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.toy import TOY, finish, launch, marked, recorded_fits, wait_for, write_study

GUARD = Path(__file__).parents[1] / "guard"


def test_the_guard_refuses_before_the_call(tmp_path):
    # Only the audit event is raised here, so nothing would be sent even if the guard let it pass.
    code = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))"
    env = os.environ | {"PYTHONPATH": str(GUARD), "XMSEARCH_GUARD_LOG": str(tmp_path / "log")}
    ended = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert "refused" in ended.stderr and "192.0.2.1" in (tmp_path / "log").read_text()


@pytest.mark.slow
def test_an_embedded_run_stays_on_loopback(tmp_path):
    home, cwd, temp = tmp_path / "home", tmp_path / "cwd", tmp_path / ("t" * 150)
    for folder in (home, cwd, temp):
        folder.mkdir()
    study = write_study(tmp_path, search={"trials": 8}, methods={"toy": {"use": TOY, "params": {"pause": 0.1}}})
    # A bare environment: MLflow goes quiet by itself under CI or pytest, and no switch may be inherited.
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(temp), "MPLCONFIGDIR": str(tmp_path / "fonts")}
    env |= {"PYTHONPATH": f"{GUARD}{os.pathsep}{GUARD.parents[1]}", "XMSEARCH_GUARD_LOG": str(tmp_path / "refused")}
    process = launch("run", study, "--out", tmp_path / "out", cwd=cwd, env=env)
    wait_for(lambda: recorded_fits(tmp_path / "out" / "toy") or process.poll() is not None)
    family = {child.pid for child in psutil.Process(process.pid).children(recursive=True)} | {process.pid}
    listening = {c.laddr.ip for c in psutil.net_connections() if c.pid in family and c.status == "LISTEN"}
    out, err = finish(process)

    assert not (tmp_path / "refused").exists(), (tmp_path / "refused").read_text()
    guarded = (tmp_path / "refused.seen").read_text()
    assert all(name in guarded for name in ("-m xmsearch", "worker.py"))
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert [*home.iterdir(), *cwd.iterdir(), *temp.iterdir()] == []
    assert "±" in out and all(" fits" in line for line in err.splitlines()), err
    wait_for(lambda: not marked(cwd), 20)


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, xmsearch, xmsearch.cli\n"
        "xmsearch.cli.app(['--help'], standalone_mode=False)\n"
        "assert not {'ray', 'optuna', 'mlflow', 'numpy'} & set(sys.modules)\n"
        "from xmsearch import GCDL, RLPLS, ClusterCCA, load_model\n"
        "assert not {'ray', 'optuna', 'mlflow'} & set(sys.modules)"
    )
    assert (
        "quickstart" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )
