"""Running a study from start to finish."""

import errno
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from xmsearch import DEFAULT_OUT
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.reports.results import Results, load_results
from xmsearch.study.driver import Driver
from xmsearch.study.file import read_study
from xmsearch.study.ledger import Ledger, writing
from xmsearch.study.models import export_models
from xmsearch.study.plan import Plan, make_plan
from xmsearch.study.record import Progress
from xmsearch.tracking.location import redact, tracking_uri
from xmsearch.tracking.process import Tracker


def run(
    study: str | Path | Plan,
    *,
    out: str | Path = DEFAULT_OUT,
    workers: int | None = None,
    address: str | None = None,
    retry_failed: bool = False,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Results:
    """Run a study file, or a shipped study by name. Running it again resumes, and refits only what has changed.

    With no ``address``, Ray starts on this machine with ``workers`` processes, by default one for each core.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    plan = study if isinstance(study, Plan) else make_plan(read_study(study))
    folder = Path(out).expanduser() / plan.spec.name
    with (
        _storage_errors(folder),
        writing(folder) as ledger,
        closing(Driver(plan, ledger, retry_failed=retry_failed)) as driver,
    ):
        ledger.commit()
        with Tracker(folder) as tracker:
            driver.run(address, workers, on_progress)
            return _conclude(ledger, tracker)


def sync(folder: Path) -> Results:
    """Rebuild a stopped or finished study's reports, models and MLflow runs from its ledger."""
    Ledger(folder).close()  # a mistyped folder is refused, not created
    with _storage_errors(folder), writing(folder) as ledger, Tracker(folder) as tracker:
        return _conclude(ledger, tracker)


def _conclude(ledger: Ledger, tracker: Tracker) -> Results:
    from xmsearch.reports.write import write

    folder = ledger.folder
    results = load_results(folder)
    write(results, folder)
    results.warnings += export_models(ledger, results.records[0])
    if problem := tracker.finish():
        results.warnings.append(
            f"MLflow at {redact(tracking_uri(folder.parent))} is behind ({problem}). "
            f"The results are safe in the ledger; `xmsearch sync {folder}` or the next run catches it up."
        )
    return results


@contextmanager
def _storage_errors(folder: Path) -> Iterator[None]:
    advice = "Every recorded fit is safe: free some space and run the same command to resume"
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            raise
        raise XmsearchError(f"cannot write the ledger in {folder} ({error}); is the disk full? {advice}") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise XmsearchError(f"the disk is full, while writing {error.filename or folder}. {advice}") from None
