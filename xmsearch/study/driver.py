"""Runs a plan: replays what the ledger knows, then feeds Ray until nothing is left."""

import time
from collections.abc import Callable
from dataclasses import replace

from xmsearch.execution.session import connected
from xmsearch.study.fits import Fits, Tally
from xmsearch.study.ledger import LedgerWriter
from xmsearch.study.plan import Plan
from xmsearch.study.protocol import Protocol
from xmsearch.study.record import Manifest, Progress

_REPORT_EVERY = 0.25


class Driver:
    def __init__(self, plan: Plan, ledger: LedgerWriter, *, retry_failed: bool = False) -> None:
        """Replay the study as far as the ledger's fits take it. Nothing is committed yet."""
        self._plan, self._ledger = plan, ledger
        forget = ["error", "timeout", "crash"] if retry_failed else []
        if plan.spec.time_limit > (ledger.note("time_limit") or 0):
            forget.append("timeout")
        ledger.begin(_with_earlier_versions(plan.manifest, ledger), forget=forget)
        ledger.set_note("time_limit", plan.spec.time_limit)
        self.fits = Fits(plan.cells, ledger)
        for cell in plan.cells:
            self.fits.agenda.start(Protocol(cell, self.fits).run())
        self.fits.agenda.advance()

    def run(self, address: str | None, workers: int | None, on_progress: Callable[[Progress], None]) -> None:
        if not self.fits.agenda.finished:
            with connected(address, workers, self._plan.data_bytes):
                self._feed(workers, on_progress)
        self._report(0, on_progress)
        self._ledger.set_note("finished", True)
        self._ledger.commit()

    def close(self) -> None:
        self.fits.agenda.close()

    def _feed(self, workers: int | None, on_progress: Callable[[Progress], None]) -> None:
        from xmsearch.execution.pool import Pool

        fits, pool = self.fits, Pool(workers)
        places = [(cell, split) for cell in self._plan.cells for split in cell.spaces]
        priorities = {place: priority for priority, place in enumerate(places)}
        for cell in self._plan.cells:
            pool.expect(cell.job)
        reported = 0.0
        try:
            while not fits.agenda.finished:
                for cell, split, fit in fits.unsent:
                    pool.submit(cell.partition.materials[fit.split], cell.job, fit, priorities[cell, split])
                fits.unsent.clear()
                for fit, outcome in pool.collect(_REPORT_EVERY):
                    fits.deliver(fit, outcome)
                fits.agenda.advance()
                if time.monotonic() - reported > _REPORT_EVERY and not fits.agenda.finished:  # run() reports the end
                    reported = time.monotonic()
                    self._report(min(pool.cores, workers or pool.cores), on_progress)
                self._ledger.commit()
        finally:
            pool.cancel()

    def _report(self, cores: int, on_progress: Callable[[Progress], None]) -> None:
        tallies = self.fits.tallies
        cell = next((cell for cell, tally in tallies.items() if tally.settled < tally.planned), self._plan.cells[-1])
        progress = Progress(
            settled=sum(tally.settled for tally in tallies.values()),
            planned=sum(tally.planned for tally in tallies.values()),
            fitted=sum(tally.fitted for tally in tallies.values()),
            failed=sum(tally.failed for tally in tallies.values()),
            seconds_left=self._seconds_left(cores) if cores else 0,
            current=f"{cell.dataset.name} {cell.method.name}",
            best=tallies[cell].best,
        )
        self._ledger.set_note("progress", vars(progress))
        on_progress(progress)

    def _seconds_left(self, cores: int) -> float | None:
        """Each method's remaining fits at its own pace so far, or at the study's if it has not started."""
        by_method: dict[str, Tally] = {}
        for cell, tally in self.fits.tallies.items():
            for total in (by_method.setdefault(key, Tally(0)) for key in (cell.method.name, "")):
                total.planned += tally.planned - tally.settled
                total.fitted += tally.fitted
                total.seconds += tally.seconds
        study = by_method.pop("")
        if study.fitted < 2 * cores:
            return None
        paces = [(total, total if total.fitted else study) for total in by_method.values()]
        return sum(total.planned * pace.seconds / pace.fitted for total, pace in paces) / cores


def _with_earlier_versions(manifest: Manifest, ledger: LedgerWriter) -> Manifest:
    """An upgrade refits nothing, so the provenance lists every version that has written to the ledger, newest first."""
    earlier = (ledger.note("manifest") or {}).get("versions", {})
    versions = {
        name: " / ".join(dict.fromkeys([version, *earlier.get(name, version).split(" / ")]))
        for name, version in manifest.versions.items()
    }
    return replace(manifest, versions=versions)
