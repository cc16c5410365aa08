"""Running a study from start to finish."""

import errno
import gc
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from xmsearch import DEFAULT_OUT
from xmsearch.core.errors import XmsearchError
from xmsearch.execution.workers import Workers
from xmsearch.reports.results import Results, load_results
from xmsearch.reports.write import withdraw, write
from xmsearch.study import folder as study_folder
from xmsearch.study.driver import Driver
from xmsearch.study.file import StudyFile, read_study
from xmsearch.study.ledger import Ledger, LedgerWriter, writing
from xmsearch.study.models import ON_EVERY_ROW, export_models, model_folder, refits, unsaved_models
from xmsearch.study.plan import Plan, make_plan
from xmsearch.study.record import Progress
from xmsearch.tracking.location import behind
from xmsearch.tracking.process import Tracker
from xmsearch.usercode.importing import modules_restored

Study = str | Path | Mapping[str, Any]


def run(
    study: Study | Plan,
    *,
    out: str | Path = DEFAULT_OUT,
    workers: int | None = None,
    address: str | None = None,
    retry_failed: bool = False,
    refit: str | Collection[str] = (),
    replace: bool = False,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Results:
    """Run a study. Running it again resumes, and fits only what has changed.

    Parameters
    ----------
    study
        A study file, the name of a shipped study, or what a file holds as a dict. A dict may hold arrays and data
        frames where a file names files, and classes and functions where it names code.
    out
        The folder that holds ``mlflow.db`` and a folder for each study.
    workers
        How many fits run at once on Ray; by default, one for each core. With 0 they run in this process, where a
        debugger works, and give the same numbers.
    address
        The ``host:port`` of a Ray cluster's head. Without one, Ray starts on this machine.
    retry_failed
        Run the fits that failed before again.
    refit
        Methods, by their names in the study, of which no earlier fit is reused.
    replace
        Take over the folder of another study of the same name. Its tables and report are replaced.
    on_progress
        Called a few times a second.

    Examples
    --------
    >>> import tempfile, xmsearch
    >>> study = {
    ...     "repeats": 2,
    ...     "datasets": {"digits": {"source": "mfeat", "views": ["fou", "kar"]}},
    ...     "methods": {"ccca": {"trials": 2}},
    ... }
    >>> with tempfile.TemporaryDirectory() as out:
    ...     results = xmsearch.run(study, out=out, workers=0)
    >>> results.summary["n"].unique().tolist()
    [2]
    """
    options = {"retry_failed": retry_failed, "fit_again": [refit] if isinstance(refit, str) else refit}
    return _run(study, Path(out), Workers(address, workers), on_progress, replace, options)


def refit(
    study: Study,
    *,
    out: str | Path = DEFAULT_OUT,
    workers: int | None = None,
    address: str | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> dict[tuple[str, str], Path]:
    """Train each method's winner on every row, the test rows too. The study is run first if it has not finished.

    The winner is the first repeat's, so no test score has a say. The arguments are those of ``run``.
    Returns the models' folders, by data set and method.
    """
    folder = _run(study, Path(out), Workers(address, workers), on_progress, False, {"on_every_row": True}).folder
    with closing(Ledger(folder)) as ledger:
        fits = refits(ledger)
        outcomes = ledger.outcomes(fits.values())
        cells = [(cell.dataset, cell.method) for cell in ledger.manifest().cells]
    problems = []
    for dataset, method in cells:
        outcome = outcomes.get(fits.get((dataset, method), ""))
        if problem := (outcome.error or outcome.model_error) if outcome else "no trial succeeded":
            problems.append(f"{method} on {dataset}: {problem}")
    if problems:
        raise XmsearchError(f"the other models are in {folder / 'models'}, but not that of {'; '.join(problems)}")
    return {cell: model_folder(folder, *cell) / ON_EVERY_ROW for cell in cells}


def sync(folder: Path) -> Results:
    """Rebuild a stopped or finished study's reports, models and MLflow runs from its ledger."""
    Ledger(folder).close()  # a mistyped folder is refused, not created
    with _storage_errors(folder), writing(folder) as ledger, Tracker(folder) as tracker:
        results = _write_out(ledger)
        if problem := tracker.finish():
            raise XmsearchError(behind(folder, problem))
    return results


def _run(
    study: Study | Plan,
    out: Path,
    workers: Workers,
    on_progress: Callable[[Progress], None],
    replace: bool,
    options: dict[str, Any],
) -> Results:
    given: StudyFile | Plan = study if isinstance(study, Plan) else read_study(study)
    folder = out.expanduser() / given.spec.name
    study_folder.refuse_foreign(folder)
    with _few_collections(), modules_restored(), workers, _storage_errors(folder):
        plan = given if isinstance(given, Plan) else make_plan(given, workers=workers, on_progress=on_progress)
        study_folder.claim(folder)
        with _reported_if_stopped(folder) as started, writing(folder) as ledger:
            if not replace:
                study_folder.refuse_other_study(ledger, plan.origin, plan.manifest)
            with closing(Driver(plan, ledger, **options)) as driver:
                if not driver.fits.agenda.finished:
                    withdraw(folder)
                ledger.commit()
                started.append(True)
                with Tracker(folder) as tracker:
                    with workers:  # stop Ray before the report is drawn
                        driver.run(workers, on_progress)
                    results = _write_out(ledger)
                    if problem := tracker.finish():
                        results.warnings.append(behind(folder, problem))
    return results


@contextmanager
def _few_collections() -> Iterator[None]:
    """Importing the libraries and drawing the report would set off hundreds of garbage collections."""
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], 100_000) if before[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def _reported_if_stopped(folder: Path) -> Iterator[list[bool]]:
    """After Ctrl-C, report what there is, if the list says that the study had started."""
    started: list[bool] = []
    try:
        yield started
    except KeyboardInterrupt:
        if started:
            write(load_results(folder), folder)
        raise


def _write_out(ledger: LedgerWriter) -> Results:
    """The models and the report."""
    folder = ledger.folder
    results = load_results(folder)
    results.warnings += export_models(ledger, results.records[0])
    write(results, folder)
    results.warnings += unsaved_models(results.records[0])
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
