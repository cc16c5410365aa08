"""Downloads a source's archive and keeps the files whose checksums match."""

import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pooch

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.data.catalog import Source

_MAX_FILE_BYTES = 2**28


def fetch(source: Source, folder: Path, url: str | None = None) -> bool:
    """Fills ``folder`` from the source's archive, or from a mirror or a local copy. False if it was complete."""
    if not source.url:
        raise InputError(f"this source is not downloaded by xmsearch: {source.how_to_get}")
    wanted = {name: checksum for name, checksum in source.sha256.items() if not _is_right(folder / name, checksum)}
    if any((folder / name).exists() for name in wanted):
        raise InputError(f"{folder} holds other versions of these files; move them away, or give another --path")
    if not wanted:
        return False
    with TemporaryDirectory() as scratch:
        unpacked = _unpack(url or source.url, wanted, Path(scratch))
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in unpacked:
                Path(shutil.move(file, folder / f"{file.name}.part")).replace(folder / file.name)
        except OSError as error:
            raise InputError(f"cannot write to {folder} ({error.strerror}); give another --path") from None
    return True


def _is_right(file: Path, checksum: str) -> bool:
    return file.is_file() and pooch.file_hash(str(file)) == checksum


def _unpack(url: str, wanted: dict[str, str], scratch: Path) -> list[Path]:
    """Files are found by name wherever they lie. Unlike ``pooch.Untar``, this writes to no path from the archive."""
    archive = Path(url.removeprefix("file://")).expanduser()
    try:
        if "://" in url and not url.startswith("file://"):
            archive = scratch / "archive"
            pooch.downloaders.choose_downloader(url)(url, str(archive), None)
        with tarfile.open(archive) as members:
            for member in members:
                name = PurePosixPath(member.name).name
                is_missing = name in wanted and not _is_right(scratch / name, wanted[name])
                if is_missing and member.isfile() and (stream := members.extractfile(member)):
                    (scratch / name).write_bytes(stream.read(_MAX_FILE_BYTES))
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
        raise XmsearchError(
            f"cannot get an archive from {url} ({error}); --url takes a mirror or a local copy"
        ) from None
    for name, checksum in wanted.items():
        if not _is_right(scratch / name, checksum):
            fault = f"{name} has the wrong checksum" if (scratch / name).exists() else f"the archive holds no {name}"
            raise XmsearchError(f"{url}: {fault}; nothing was saved")
    return [scratch / name for name in wanted]
