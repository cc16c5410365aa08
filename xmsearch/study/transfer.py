"""Moving a ledger between machines: one file that holds all of it, and its merging into another ledger."""

import sqlite3
from contextlib import closing
from pathlib import Path

from xmsearch.study.folder import claim, refuse_other_study
from xmsearch.study.ledger import FILE, Ledger, LedgerWriter, writing
from xmsearch.study.store import Store

# A fit that ended well here stays as it is. One that failed here gives way only to one that did not fail.
_TAKEN = """
SELECT key FROM pulled.fits AS theirs LEFT JOIN main.fits AS ours USING (key)
WHERE ours.failure IS NULL OR (ours.failure != '' AND theirs.failure = '')
"""
# Layouts belong to no fit. A fit that kept nothing here may have kept outputs there, on which other fits rely.
_OWNERS = f"""
SELECT DISTINCT owner FROM pulled.files
WHERE owner IN ({_TAKEN}) OR owner LIKE 'layout %' OR owner NOT IN (SELECT owner FROM main.files)
"""
_MERGE = (
    f"REPLACE INTO main.trainings SELECT * FROM pulled.trainings WHERE fit IN ({_TAKEN})",
    f"REPLACE INTO main.fits SELECT * FROM pulled.fits WHERE key IN ({_TAKEN})",
    "INSERT OR IGNORE INTO main.proposals SELECT * FROM pulled.proposals",
    *(f"DELETE FROM main.{table}" for table in ("study", "trials", "runs", "generations")),
    *(f"INSERT INTO main.{t} SELECT * FROM pulled.{t}" for t in ("study", "trials", "runs", "generations")),
)


def snapshot(folder: Path, file: Path) -> None:
    """Write one consistent copy of the ledger, with its large files inside, even while a driver writes."""
    with closing(Ledger(folder)) as ledger:
        ledger.manifest()  # refuses a study that has not started
        ledger.copy_to(file)
    with closing(sqlite3.connect(file)) as copy, copy:
        if copy.execute("PRAGMA user_version").fetchone()[0] > 1:
            copy.create_function("stored_file", 1, lambda name: Store(folder).get(name) or b"")
            copy.execute("UPDATE files SET content = stored_file(stored), stored = '' WHERE stored != ''")


def merge(source: Path, folder: Path) -> None:
    """Make ``folder`` show the study as the snapshot in ``source`` has it, in one step, keeping every fit it held."""
    claim(folder)
    with closing(LedgerWriter(source)) as theirs, writing(folder) as ours:
        if theirs.note("origin"):
            refuse_other_study(ours, theirs.note("origin"), theirs.manifest())
        ours.execute("ATTACH ? AS pulled", str(source / FILE))
        for (owner,) in ours.execute(_OWNERS):
            ours.set_files(owner, theirs.files(owner))
        for statement in _MERGE:
            ours.execute(statement)
        ours.commit()
