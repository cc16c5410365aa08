"""The SLURM recipe, on a private SLURM of two nodes, and by itself."""

import socket

import pytest

from tests.cluster.machines import ADDRESSES, ROOT, network
from tests.cluster.test_cluster import fits_on, study_on
from tests.toy import recorded_fits, wait_for

CONFIG = """
ClusterName=test
SlurmctldHost={host}({head})
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
NodeName=head NodeAddr={head} CPUs=1 RealMemory=4096
NodeName=late NodeAddr={late} CPUs=1 RealMemory=4096
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.mark.cluster
def test_a_study_that_runs_out_of_time_resumes():
    with network("slurmctld", "slurmd", "sbatch", "munged") as site:
        folder, head, late = site.folder, site.head, site.late
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, host=socket.gethostname(), **ADDRESSES))
        hosts = {f"localhost {socket.gethostname()}": "127.0.0.1", **ADDRESSES}
        (folder / "hosts").write_text("".join(f"{ip} {name}\n" for name, ip in hosts.items()))
        head.start("mungekey", "--create", f"--keyfile={folder}/munge.key").finish()
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        head.start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files).says("threads")
        for machine in (head, late):
            machine.env["SLURM_CONF"] = str(folder / "slurm.conf")
            machine.start("mount", "--bind", folder / "hosts", "/etc/hosts").finish()
        head.start("slurmctld", "-D")
        wait_for(head.listeners)
        for machine in (head, late):
            machine.start("slurmd", "-D", "-N", machine.name)

        # SLURM gives every node the same HOME, which `late` sees as an empty folder of its own.
        late.start("mkdir", head.home, head.folder / "t").finish()
        (head.home / "hold").touch()
        study, log, ledger = study_on(head), head.folder / "job.log", head.folder / "xmsearch-runs" / "toy"
        head.env["SLURM_TMPDIR"] = str(head.folder / "t")
        recipe = ["--cpus-per-task=1", "--mem=4G", f"--output={log}", ROOT / "cluster" / "slurm.sbatch", study]
        job = head.start("sbatch", "--parsable", *recipe).finish().strip()
        [working] = wait_for(lambda: list(head.folder.glob("t/xmsearch.*/runs/toy")))
        wait_for(lambda: len(fits_on(head)) > 3 and len(recorded_fits(working)) > 3)
        assert not ledger.exists()  # SQLite runs on the node's own disk
        late.start("test", "-s", head.home / "fits").finish()
        head.start("scancel", "--batch", "--signal=TERM", job).finish()  # as a minute before the time limit
        wait_for(
            lambda: not [line for line in head.processes() + late.processes() if "ray" in line or "xmsearch" in line]
        )
        assert "Nodes: 2, CPUs: 2" in log.read_text() and "the same command resumes" in log.read_text()

        before = recorded_fits(ledger)
        (head.home / "hold").unlink()
        head.start("sbatch", "--nodes=1", *recipe).finish()
        wait_for(lambda: "±" in log.read_text())
        wait_for(lambda: not head.start("squeue", "--noheader").finish())
        assert before and before.items() < recorded_fits(ledger).items() and (ledger / "report.html").is_file()
        assert not list(head.folder.glob("t/xmsearch.*"))
        assert "ExitCode=0:0" in head.start("scontrol", "show", "job", int(job) + 1).finish()
        assert not (folder / "refused").exists() and head.unroutable() == late.unroutable() == 0


@pytest.mark.cluster
def test_the_ledger_runs_on_the_nodes_disk_and_is_copied_back():
    with network() as site:
        head, recipe = site.head, ROOT / "cluster" / "slurm.sbatch"
        slurm = {"JOB_ID": 7, "JOB_NUM_NODES": 1, "CPUS_PER_TASK": 1, "MEM_PER_NODE": 4096, "TMPDIR": head.folder / "t"}
        head.env |= {f"SLURM_{name}": str(value) for name, value in slurm.items()} | {"HEAD_IP": head.address}
        study, kept = study_on(head), head.folder / "shared disk" / "toy"
        (head.home / "hold").touch()
        job = head.start("bash", recipe, study, "--out", "shared disk")
        job.wait_until(lambda: any(map(recorded_fits, head.folder.glob("t/xmsearch.*/runs/toy"))))
        assert not kept.exists()
        job.terminate().finish(143)
        before = recorded_fits(kept)

        (head.home / "hold").unlink()
        assert "±" in head.start("bash", recipe, study, "--out=shared disk").finish()
        assert before and before.items() < recorded_fits(kept).items() and (kept / "report.html").is_file()
        assert [path.name for path in kept.parent.iterdir()] == ["toy"] and not list(head.folder.glob("t/xm*"))
        wait_for(lambda: not head.processes(), 20)
