"""The logging process: follows a ledger until the driver says how the study ended, or disappears.

Standard input carries that word. What kept MLflow from catching up, if anything, goes to standard output.
"""

import gc
import os
import signal
import sys
import threading
from pathlib import Path

from filelock import FileLock

from xmsearch.study.ledger import Ledger
from xmsearch.tracking.location import redact, tracking_uri
from xmsearch.tracking.mirror import Mirror

_POLL, _RETRY = 0.3, 3.0


class Follower:
    def __init__(self, folder: Path) -> None:
        self._ledger, self._uri = Ledger(folder), tracking_uri(folder.parent)
        self._mirror: Mirror | None = None
        self._word = ""
        self._told = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        self._word = os.read(0, 16).decode() or "stop"
        self._told.set()

    def follow(self) -> str:
        last_tries = 2
        while True:
            word = self._word
            try:
                self._step(word)
            except Exception as error:
                # A request that seemed to fail may have arrived, so the next try reads MLflow afresh.
                self._mirror = None
                last_tries -= bool(word)
                if not last_tries or word == "stop":
                    return redact(" ".join(f"{type(error).__name__}: {error}".split()))[:400]
                self._told.wait(_RETRY)
            else:
                if word:
                    return ""
                self._told.wait(_POLL)

    def _step(self, word: str) -> None:
        if word == "stop":
            if self._mirror:
                self._mirror.store.tidy(complete=False)
            return
        self._mirror = self._mirror or Mirror(self._ledger, self._uri)
        for _ in self._mirror.catch_up():
            if self._word == "stop":
                return
        if word == "finish":
            self._mirror.conclude()
            self._mirror.store.tidy(complete=bool(self._ledger.note("finished")))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # schedulers signal every process; the driver passes the word on
    gc.freeze()  # MLflow makes many short-lived objects, and each collection would walk all that it has imported
    gc.set_threshold(50_000)
    with FileLock(Path(sys.argv[1]) / ".tracker.lock"):  # a killed driver's follower may still be closing its runs
        print(Follower(Path(sys.argv[1])).follow(), end="", flush=True)
    os._exit(0)  # unloading MLflow takes longer than the last writes
