"""A ledger as lines of text, since a job's log is all that Ray Jobs brings back."""

import base64
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from xmsearch.core.errors import XmsearchError
from xmsearch.study.ledger import FILE
from xmsearch.study.transfer import snapshot

_PART, _END = "ledger: ", "ledger ends: "
_BLOCK = 2**18


def encode(folder: Path) -> Iterator[str]:
    """One consistent copy, even while a driver writes."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, checksum = Path(scratch, FILE), 0
        snapshot(folder, copy)
        with copy.open("rb") as file:
            while block := file.read(_BLOCK):
                checksum = zlib.crc32(block, checksum)
                yield _PART + base64.b64encode(zlib.compress(block)).decode()
    yield f"{_END}{checksum}"


def decode(lines: Iterable[str], folder: Path) -> None:
    """Write the ledger that is among ``lines``. If there is none, the last other line says why."""
    checksum, remark = 0, "the job printed nothing"
    with (folder / FILE).open("wb") as file:
        for line in lines:
            if line == f"{_END}{checksum}":
                return
            if line.startswith(_END):
                raise XmsearchError("the ledger was damaged on its way; pull again")
            if not line.startswith(_PART):
                remark = line.removeprefix("error: ") or remark
                continue
            try:
                block = zlib.decompress(base64.b64decode(line.removeprefix(_PART)))
            except (ValueError, zlib.error):
                raise XmsearchError("the ledger was damaged on its way; pull again") from None
            file.write(block)
            checksum, remark = zlib.crc32(block, checksum), "the copy broke off; pull again"
    raise XmsearchError(f"on the head: {remark}")
