"""A ledger as lines of text, since a job's log is all that Ray Jobs brings back; and its merging into another."""

import base64
import sqlite3
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from xmsearch.core.errors import XmsearchError
from xmsearch.study.ledger import FILE, Ledger, writing

_PART, _END = "ledger: ", "ledger ends: "
_BLOCK = 2**18

# A fit that ended well here stays as it is. One that failed here gives way only to one that did not fail.
_MERGE = """
BEGIN;
CREATE TEMP TABLE taken AS
    SELECT key FROM pulled.fits AS theirs LEFT JOIN main.fits AS ours USING (key)
    WHERE ours.failure IS NULL OR (ours.failure != '' AND theirs.failure = '');
REPLACE INTO main.fits SELECT * FROM pulled.fits WHERE key IN taken;
REPLACE INTO main.models SELECT * FROM pulled.models WHERE fit IN taken;
INSERT OR IGNORE INTO main.proposals SELECT * FROM pulled.proposals;
DELETE FROM main.study;
DELETE FROM main.trials;
DELETE FROM main.runs;
INSERT INTO main.study SELECT * FROM pulled.study;
INSERT INTO main.trials SELECT * FROM pulled.trials;
INSERT INTO main.runs SELECT * FROM pulled.runs;
COMMIT;
"""


def encode(folder: Path) -> Iterator[str]:
    """One consistent copy, even while a driver writes."""
    with closing(Ledger(folder)) as ledger:
        ledger.manifest()  # refuses a study that has not started
    with tempfile.TemporaryDirectory() as scratch:
        copy, checksum = Path(scratch, FILE), 0
        with closing(sqlite3.connect(folder / FILE, timeout=60)) as source:
            source.execute("VACUUM INTO ?", (str(copy),))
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


def merge(source: Path, folder: Path) -> None:
    """Make ``folder`` show the study as ``source`` has it, in one step, keeping every fit that it held."""
    Ledger(source).close()  # refuses a newer format
    with writing(folder), closing(sqlite3.connect(folder / FILE, timeout=60)) as db:
        db.execute("ATTACH ? AS pulled", (str(source / FILE),))
        db.executescript(_MERGE)
