"""Keeps the end of what a user's method prints, from Python, native code or child processes."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

TAIL_BYTES = 4000
_LARGEST_FILE = 2**20
_TRIM_EVERY = 0.05  # seconds


class Tail:
    """A file that is cut down to its end as it grows. A pipe would block native code that holds the interpreter."""

    def __enter__(self) -> Self:
        self.file = tempfile.TemporaryFile("a+b", buffering=0)
        if os.name == "posix":
            import fcntl

            fcntl.fcntl(self.file, fcntl.F_SETFL, os.O_APPEND)
        self._earlier = b""
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._trimmer = threading.Thread(target=self._trim, daemon=True)
        self._trimmer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._trimmer.join()
        self.file.close()

    def text(self) -> str:
        with self._lock:
            return self._end().decode(errors="replace")

    def _size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def _end(self) -> bytes:
        start = max(0, self._size() - TAIL_BYTES)
        if hasattr(os, "pread"):  # the writers share the file's position
            return (self._earlier + os.pread(self.file.fileno(), TAIL_BYTES, start))[-TAIL_BYTES:]
        self.file.seek(start)
        return (self._earlier + self.file.read())[-TAIL_BYTES:]

    def _trim(self) -> None:
        while not self._closed.wait(_TRIM_EVERY):
            if self._size() > _LARGEST_FILE:
                with self._lock:
                    self._earlier = self._end()
                    self.file.truncate(0)

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Send this process's standard output and error here."""
        _flush()
        with ExitStack() as stack:
            for stream in (1, 2):
                original = os.dup(stream)
                stack.callback(os.close, original)
                stack.callback(os.dup2, original, stream)
                os.dup2(self.file.fileno(), stream)
            stack.callback(_flush)
            yield


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
