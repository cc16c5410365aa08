"""Hashes of texts, images and files by what they hold, wherever they are and whatever they are called."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import xxhash

from xmsearch.core.errors import InputError
from xmsearch.core.media import Media


def content_keys(media: Media) -> list[bytes]:
    """16 bytes for each of ``media.values``."""
    return [_key(media.kind, value) for value in media.values]


def _key(kind: str, value: str | np.ndarray) -> bytes:
    if isinstance(value, np.ndarray):
        return xxhash.xxh3_128_digest(f"{value.dtype.str}{value.shape}".encode() + value.tobytes())
    if kind == "text":
        return xxhash.xxh3_128_digest(value.encode(errors="surrogatepass"))
    return file_key(Path(value))


def file_key(path: Path) -> bytes:
    """16 bytes from a file, which a process reads only once while it stays the same."""
    try:
        status = path.stat()
        return _file_key(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


@lru_cache(maxsize=2**20)
def _file_key(path: Path, *stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).digest()
