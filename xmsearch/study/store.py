"""The files of a ledger that are too large for its database, each named by a hash of its content."""

import os
from collections.abc import Collection
from pathlib import Path

import xxhash

FOLDER = ".ledger-files"
LARGE = 2**18
"""Bytes from which a file lies beside the database."""


class Store:
    def __init__(self, study: Path) -> None:
        self._folder = study / FOLDER

    def put(self, content: bytes) -> str:
        name = xxhash.xxh3_128_hexdigest(content)
        if not self.has(name, len(content)):
            self._folder.mkdir(exist_ok=True)
            draft = self._folder / f"draft-{os.getpid()}"
            draft.write_bytes(content)
            draft.replace(self._path(name))
        return name

    def has(self, name: str, size: int) -> bool:
        return self._path(name).is_file() and self._path(name).stat().st_size == size

    def get(self, name: str) -> bytes | None:
        """None if the file is gone or damaged."""
        content = self._path(name).read_bytes() if self._path(name).is_file() else b""
        return content if xxhash.xxh3_128_hexdigest(content) == name else None

    def keep_only(self, names: Collection[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name not in names:
                path.unlink()

    def _path(self, name: str) -> Path:
        return self._folder / Path(name).name
