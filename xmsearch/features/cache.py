"""Encoded features on disk, by content, so that no study encodes what another has."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import XmsearchError
from xmsearch.core.hashing import digest

KEYS_A_QUERY = 500


def cache_folder() -> Path:
    """``XMSEARCH_CACHE``, or the user's own cache folder."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("XMSEARCH_CACHE") or user_cache_path("xmsearch")).expanduser()


class FeatureCache:
    """The float32 rows that one revision of one encoder gave, in an SQLite file.

    Each ``put`` is a transaction, so studies can write at once, and a kill loses only what was being computed.
    """

    def __init__(self, kind: str, revision: str, recipe: int) -> None:
        self.file = cache_folder() / "features" / f"{kind}-{digest(revision, recipe)}.db"

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The rows of those keys that are here."""
        found: dict[bytes, np.ndarray] = {}
        with _opened(self.file) as database:
            for start in range(0, len(keys), KEYS_A_QUERY):
                asked = keys[start : start + KEYS_A_QUERY]
                query = f"SELECT key, row FROM features WHERE key IN ({','.join('?' * len(asked))})"
                found.update((key, np.frombuffer(row, "<f4")) for key, row in database.execute(query, asked))
        return found

    def put(self, keys: Sequence[bytes], rows: np.ndarray) -> None:
        """Store a row for each key. Where another study was first, its row stays."""
        contents = [row.tobytes() for row in rows.astype("<f4")]
        with _opened(self.file) as database, database:
            database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", zip(keys, contents, strict=True))


def remember(about: str, value: Any) -> None:
    """Keep a small JSON value for later studies."""
    with _opened(cache_folder() / "features" / "notes.db") as database, database:
        database.execute("INSERT OR REPLACE INTO features VALUES (?, ?)", (about, json.dumps(value)))


def recall(about: str) -> Any:
    """What ``remember`` kept, or None."""
    with _opened(cache_folder() / "features" / "notes.db") as database:
        found = database.execute("SELECT row FROM features WHERE key = ?", (about,)).fetchone()
    return json.loads(found[0]) if found else None


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=300)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, row BLOB NOT NULL)")
            yield database
    except (OSError, sqlite3.Error) as error:
        raise XmsearchError(
            f"the feature cache {file} cannot be used ({error}); "
            "delete it if it is damaged, or set XMSEARCH_CACHE to a folder that you can write to"
        ) from None
