"""The submitting machine's side. The head's side is the hidden command ``xmsearch on-head``."""

import shlex
import tempfile
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from xmsearch.core import temporarily
from xmsearch.execution.jobs import MAX_UPLOAD, Jobs
from xmsearch.fitting.versions import numerical_versions
from xmsearch.remote import ledgers
from xmsearch.remote.bundle import Bundle, pack, restore_image_paths
from xmsearch.study.transfer import merge

if TYPE_CHECKING:
    from xmsearch.reports.results import Results


class Remote:
    """A study's place on a cluster. A relative ``out`` starts at the home folder on the head."""

    def __init__(self, address: str, name: str, out: str) -> None:
        self.jobs, self._name, self._out = Jobs(address), name, out
        self._tags = {"xmsearch.study": name, "xmsearch.out": out}

    def running(self) -> str | None:
        """The id of the job that runs the study now."""
        return self.jobs.running(self._tags)

    def submit(self, bundle: Bundle, options: list[str]) -> str:
        """The options are those of ``xmsearch run``. Returns the job's id."""
        options = [f"--version={numerical_versions()['xmsearch']}", *options]
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "study.zip")
            pack(bundle, archive, limit=MAX_UPLOAD)
            return self.jobs.start(self._command("run", *options), kind="run", tags=self._tags, archive=archive)

    def pull(self, out: Path) -> "Results":
        """Merge the head's ledger into the study's folder in ``out``, and rebuild all else from it."""
        job = self.jobs.start(self._command("send", f"--name={self._name}"), kind="pull", tags={})
        with tempfile.TemporaryDirectory() as scratch:
            try:
                with closing(self.jobs.lines(job)) as lines:
                    ledgers.decode(lines, Path(scratch))
            finally:
                self.jobs.stop(job)
            restore_image_paths(Path(scratch))
            merge(Path(scratch), out / self._name)
        from xmsearch import api

        # The job may be logging to the server that this machine names, and two writers would log each run twice.
        with temporarily.environment({"MLFLOW_TRACKING_URI": None}):
            return api.sync(out / self._name)

    def _command(self, action: str, *options: str) -> str:
        return shlex.join(["exec", "python", "-P", "-m", "xmsearch", "on-head", action, f"--out={self._out}", *options])
