"""Pretend machines on a private network: each has its own network, process and mount namespace, and no route out."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import psutil
import pytest

import xmsearch
from tests.toy import wait_for

ROOT = Path(__file__).parents[2]
ADDRESSES = {"head": "10.77.0.1", "early": "10.77.0.2", "late": "10.77.0.3", "laptop": "10.77.0.4"}


class Command:
    def __init__(self, words, env, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file)

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition):
        wait_for(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.output
        return self

    def says(self, text):
        return self.wait_until(lambda: text in self.output)

    def finish(self, status=0):
        wait_for(lambda: self.process.poll() is not None)
        assert self.process.returncode == status and "Traceback" not in self.output, self.output
        return self.output

    def terminate(self):
        psutil.Process(self.process.pid).children()[0].send_signal(signal.SIGTERM)  # nsenter passes no signal on
        return self


class Namespaces:
    """They last until the pipe to their first process closes, which ends every process in them."""

    def __init__(self):
        command = ["unshare", "--net", "--pid", "--mount", "--fork", "--mount-proc", "sh", "-c", "echo; read _"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._holder.stdout.readline()
        self.pid = self._holder.pid
        place = f"/proc/{self.pid}/ns"
        self.network = ["nsenter", f"--net={place}/net"]
        self.everything = [*self.network, f"--mount={place}/mnt", f"--pid={place}/pid_for_children"]

    def ip(self, *commands):
        subprocess.run([*self.network, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def close(self):
        if self._holder.returncode is None:
            self._holder.communicate()


class Machine(Namespaces):
    """It sees its own folder, and the other machines' as empty."""

    def __init__(self, name, folder, switch, shared_env):
        super().__init__()
        self.name, self.address, self.folder = name, ADDRESSES[name], folder / name
        self.home, self.commands = self.folder / "home", []
        self.env = shared_env | {"HOME": str(self.home), "TMPDIR": str(self.folder / "t")}
        switch.ip(f"link add name {name} up master switch type veth peer name eth0 netns {self.pid}")
        self.ip(f"address add {self.address}/24 dev eth0", "link set eth0 up", "link set lo up")
        if Path("/etc/resolv.conf").exists():  # with no name server listed, look-ups stay on loopback
            subprocess.run([*self.everything, "mount", "--bind", "/dev/null", "/etc/resolv.conf"], check=True)
        for other in ADDRESSES.keys() - {name}:
            subprocess.run([*self.everything, "mount", "-t", "tmpfs", "hidden", folder / other], check=True)

    def start(self, *words, **env):
        words = [*self.everything, "env", "-C", self.folder, *words]
        log = self.folder / f"{len(self.commands)}.log"
        self.commands.append(Command(list(map(str, words)), self.env | {k: str(v) for k, v in env.items()}, log))
        return self.commands[-1]

    def xmsearch(self, *words, **env):
        return self.start("xmsearch", *words, **env)

    def listeners(self):
        lines = subprocess.check_output([*self.network, "ss", "-Hltn"], text=True).splitlines()
        return [line.split()[3] for line in lines]

    def processes(self):
        own = Path(f"/proc/{self.pid}/ns/net").readlink()
        found = []
        for process in psutil.process_iter(["cmdline"]):
            try:
                found += [process.info["cmdline"]] * (Path(f"/proc/{process.pid}/ns/net").readlink() == own)
            except OSError:
                continue
        return [" ".join(words) for words in found if words and "read _" not in words[-1]]

    def unroutable(self):
        """How often the kernel was asked for an address off the network. This counts native code's attempts too."""
        names, counts = Path(f"/proc/{self.pid}/net/snmp").read_text().splitlines()[:2]
        return int(dict(zip(names.split(), counts.split(), strict=True))["OutNoRoutes"])


@contextmanager
def network(*tools):
    """The machines, and the folder that holds theirs. Skips the test where they or ``tools`` cannot be had."""
    if missing := [tool for tool in ("ip", "ss", "nsenter", "unshare", *tools) if not shutil.which(tool)]:
        pytest.skip(f"needs {', '.join(missing)}")
    probe = ["unshare", "--net", "--pid", "--mount", "--fork", "unshare", "--user", "true"]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs root, to make namespaces")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="", dir="/tmp")))  # short, for sockets
        yield SimpleNamespace(folder=folder, **_build(folder, stack))


def _build(folder, stack):
    """The machines by name. Their environment is bare, so that no switch that quiets Ray or MLflow is inherited."""
    token = folder / "token"
    token.write_text(secrets.token_hex(32))
    env = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(ROOT / "tests" / "guard"), str(Path(xmsearch.__file__).parents[1])]),
        "XMSEARCH_GUARD_LOG": str(folder / "refused"),
        "XMSEARCH_GUARD_ALLOW": ",".join([*ADDRESSES, *ADDRESSES.values(), "0.0.0.0"]),
        "RAY_AUTH_TOKEN_PATH": str(token),
        "MPLCONFIGDIR": matplotlib.get_cachedir(),
        "OPENBLAS_NUM_THREADS": "1",
    }
    for name in ADDRESSES:
        for part in ("home", "t"):
            (folder / name / part).mkdir(parents=True)
    switch = Namespaces()
    stack.callback(switch.close)
    switch.ip("link add name switch up type bridge")
    machines = {}
    for name in ADDRESSES:
        machines[name] = Machine(name, folder, switch, env)
        stack.callback(machines[name].close)
    return machines
