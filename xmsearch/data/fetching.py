"""Downloads a source's archive and keeps the files whose checksums match."""

import hashlib
import tarfile
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.data.catalog import Source

_MAX_FILE_BYTES = 2**28
_TIMEOUT = 60


def fetch(source: Source, folder: Path, url: str | None = None) -> bool:
    """Fills ``folder`` from the source's archive, or from a mirror or a local copy. False if it was complete."""
    if not source.url:
        raise InputError(f"this source is not downloaded by xmsearch: {source.how_to_get}")
    if all(
        _is_right(source, name, (folder / name).read_bytes()) for name in source.sha256 if (folder / name).is_file()
    ):
        wanted = {name for name in source.sha256 if not (folder / name).is_file()}
    else:
        raise InputError(f"{folder} holds other versions of these files; move them away, or give another --path")
    if not wanted:
        return False
    contents = _download(source, url or source.url, wanted)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            partial = folder / f"{name}.part"
            partial.write_bytes(content)
            partial.replace(folder / name)
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}); give another --path") from None
    return True


def _is_right(source: Source, name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == source.sha256[name]


def _download(source: Source, url: str, wanted: set[str]) -> dict[str, bytes]:
    """Files are found by name wherever they lie, and no path from the archive reaches the disk."""
    contents, seen = {}, set()
    address = url if "://" in url else Path(url).expanduser().resolve().as_uri()
    try:
        with urlopen(address, timeout=_TIMEOUT) as response, tarfile.open(fileobj=response, mode="r|*") as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in wanted and member.isfile() and (stream := archive.extractfile(member)):
                    seen.add(name)
                    if _is_right(source, name, content := stream.read(_MAX_FILE_BYTES)):
                        contents[name] = content
    except (OSError, EOFError, ValueError, HTTPException, tarfile.TarError, zlib.error) as error:
        raise XmsearchError(
            f"cannot get an archive from {url} ({error}); --url takes a mirror or a local copy"
        ) from None
    for name in sorted(wanted - contents.keys()):
        fault = f"{name} has the wrong checksum" if name in seen else f"the archive holds no {name}"
        raise XmsearchError(f"{url}: {fault}; nothing was saved")
    return contents
