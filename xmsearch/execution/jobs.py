"""Ray Jobs, with time limits and one-line errors."""

import asyncio
import json
import logging
import os
import secrets
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
import ray
import requests

from xmsearch.core import temporarily
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution import internals
from xmsearch.execution.head import PATIENCE, reach, require_same, require_token, wrong_token

MAX_UPLOAD = internals.largest_upload()
_UPLOAD_SECONDS = 3600
_TRANSPORT = (requests.RequestException, aiohttp.ClientError, ConnectionError)


def _request_options(method: str, endpoint: str) -> dict[str, Any]:
    """Every request holds the cluster's token, so none goes through a proxy that the environment names."""
    seconds = 5 if endpoint == "/api/version" else _UPLOAD_SECONDS if method == "PUT" else PATIENCE
    return {"timeout": seconds, "proxies": {"http": "", "https": "", "all": ""}, "allow_redirects": False}


class Jobs:
    def __init__(self, address: str) -> None:
        self.address = address if "://" in address else f"http://{address}"
        if not self.address.startswith(("http://", "https://")):
            raise InputError(f"--address takes the form http://head:8265, not {address.partition(':')[0]}://")
        reach(self.address)
        require_token()
        try:
            with temporarily.environment({"RAY_ADDRESS": None, "RAY_API_SERVER_ADDRESS": None}):  # they would win
                self._client, version = internals.jobs_client(self.address, _request_options)
        except ray.exceptions.AuthenticationError:
            raise wrong_token(self.address) from None
        except (*_TRANSPORT, RuntimeError, KeyError, TypeError, ValueError):
            raise XmsearchError(f"{self.address} does not answer as Ray Jobs, whose port is by default 8265") from None
        logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.ERROR)
        require_same({"Ray": version}, {"Ray": ray.__version__})

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except ray.exceptions.AuthenticationError:
            raise wrong_token(self.address) from None
        except _TRANSPORT:
            raise XmsearchError(f"lost touch with {self.address}; if the head is still up, its jobs go on") from None
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2][:200]
            raise XmsearchError(f"Ray Jobs at {self.address} failed: {cause}") from None

    def start(self, command: str, *, kind: str, tags: dict[str, str], archive: Path | None = None) -> str:
        """Run a shell command on the head, in a folder with the zip file's contents. Returns the job's id.

        The job has the head's environment and none of this machine's, so no secret travels with it.
        """
        # Ray would kill a stopped job after 3 s, which can be too soon to close its MLflow runs.
        environment: dict[str, Any] = {"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "20"}}
        environment |= {"working_dir": str(archive)} if archive else {}
        job = f"xmsearch-{kind}-{secrets.token_hex(4)}"
        with self._asking():
            return self._client.submit_job(
                entrypoint=command, submission_id=job, runtime_env=environment, metadata=dict(tags)
            )

    def running(self, tags: dict[str, str]) -> str | None:
        """The id of a job with these tags that has not ended."""
        with self._asking():
            jobs = [job for job in self._client.list_jobs() if job.submission_id and not job.status.is_terminal()]
        return next((job.submission_id for job in jobs if tags.items() <= (job.metadata or {}).items()), None)

    def status(self, job: str) -> int | None:
        """The exit status, or ``None`` while the job runs."""
        with self._asking():
            info = self._client.get_job_info(job)
        if info.status == "FAILED" and info.driver_exit_code is None:
            raise XmsearchError(f"Ray could not run the job: {' '.join(str(info.message).split())[-400:]}")
        return {"SUCCEEDED": 0, "STOPPED": 130, "FAILED": info.driver_exit_code}.get(info.status.value)

    def stop(self, job: str) -> None:
        with suppress(*_TRANSPORT, RuntimeError):
            self._client.stop_job(job)

    def lines(self, job: str) -> Generator[str, None, None]:
        """The job's output as it comes, without the line in which Ray repeats the command."""
        unfinished = ""
        for text in self._output(job):
            *lines, unfinished = (unfinished + text).split("\n")
            yield from (line for line in lines if not line.startswith(f"Running entrypoint for job {job}"))
        yield from filter(None, [unfinished])

    def _output(self, job: str) -> Iterator[str]:
        seen = 0
        with self._asking(), asyncio.Runner() as runner:
            stream = self._client.tail_job_logs(job)

            async def more() -> str:
                return await anext(stream, "")

            # The stream is slow to notice that the job has ended, and never notices a head that has vanished.
            coming = None
            while True:
                coming = coming or runner.get_loop().create_task(more())
                runner.run(asyncio.wait([coming], timeout=0.5))
                if coming.done() and (text := coming.result()):
                    coming, seen = None, seen + len(text)
                    yield text
                elif self.status(job) is not None:
                    break
                elif coming.done():
                    raise ConnectionError("the log broke off")
            yield self._client.get_job_logs(job)[seen:]


def keep_files_on_head() -> None:
    """Inside a job: spare the other nodes its files. They get data and code with their fits, as in any run."""
    variable = internals.job_settings_variable()
    settings = json.loads(os.environ[variable])
    os.environ[variable] = json.dumps(settings | {"runtime_env": {}})
