"""Keeps MLflow up with a ledger while a study runs, through outages, until it is told how the study ended."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from xmsearch.tracking.location import explain, sqlite_file

if TYPE_CHECKING:
    from xmsearch.study.ledger import Ledger
    from xmsearch.tracking.mirror import Mirror

FINISH, STOP = "finish", "stop"
_POLL_SECONDS, _RETRY_SECONDS = 0.5, 3.0
_LAST_TRIES = 2


class Follower:
    def __init__(self, folder: Path, uri: str) -> None:
        self._folder, self._uri = folder, uri
        self._mirror: Mirror | None = None
        self._ending = ""
        self.told = threading.Event()

    def tell(self, ending: str) -> None:
        self._ending = ending
        self.told.set()

    def follow(self) -> str:
        """Returns what kept MLflow from catching up, or an empty string."""
        from xmsearch.study.ledger import Ledger

        # A killed driver's follower may still be closing its runs.
        with FileLock(self._folder / ".tracker.lock"), closing(Ledger(self._folder)) as ledger:
            try:
                return self._follow(ledger)
            finally:
                self._drop_mirror()

    def _follow(self, ledger: "Ledger") -> str:
        tries_left = _LAST_TRIES
        while True:
            ending = self._ending
            try:
                self._step(ledger, ending)
            except Exception as error:
                self._drop_mirror()  # a request that seemed to fail may have arrived, so MLflow is read afresh
                if ending:
                    tries_left -= 1
                if not tries_left or ending == STOP:
                    return self._explain(error)
                self.told.wait(_RETRY_SECONDS)
            else:
                if ending:
                    return ""
                self.told.wait(_POLL_SECONDS)

    def _step(self, ledger: "Ledger", ending: str) -> None:
        from xmsearch.tracking.mirror import Mirror

        self._mirror = self._mirror or Mirror(ledger, self._uri)
        self._until_stopped(self._mirror.catch_up())
        if ending == FINISH:
            self._until_stopped(self._mirror.conclude())
        if ending:
            self._mirror.experiment.close_running()

    def _until_stopped(self, batches: Iterator[None]) -> None:
        """A file takes a backlog in moments. A server does not, and the next run catches it up."""
        for _ in batches:
            if self._ending == STOP and not sqlite_file(self._uri):
                return

    def _drop_mirror(self) -> None:
        if self._mirror:
            self._mirror.close()
        self._mirror = None

    def _explain(self, error: Exception) -> str:
        problem, file = explain(error, self._uri), sqlite_file(self._uri)
        if file and type(error) is sqlite3.DatabaseError:
            return f"{problem}; remove {file}, and it is rebuilt"
        return problem
