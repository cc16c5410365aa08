"""Runs a plan: replays what the ledger knows, then feeds the workers until nothing is left."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace

from xmsearch.core.errors import InputError, unknown
from xmsearch.execution.workers import Workers
from xmsearch.study.fits import Fits
from xmsearch.study.folder import note_origin
from xmsearch.study.layout import keep_layouts
from xmsearch.study.ledger import LedgerWriter
from xmsearch.study.models import cannot_save
from xmsearch.study.plan import Plan
from xmsearch.study.protocol import Protocol
from xmsearch.study.record import Manifest, Progress
from xmsearch.study.tally import seconds_left

_REPORT_EVERY = 0.25


class Driver:
    def __init__(
        self,
        plan: Plan,
        ledger: LedgerWriter,
        *,
        retry_failed: bool = False,
        fit_again: Collection[str] = (),
        on_every_row: bool = False,
    ) -> None:
        """Replay the study as far as the ledger's fits take it. Nothing is committed yet.

        The methods in ``fit_again`` reuse no fit. With ``on_every_row``, the winners are also trained on all the data.
        """
        self._plan, self._ledger = plan, ledger
        for name in set(fit_again):
            if name not in plan.spec.methods:
                raise InputError(f"--refit: {unknown('method', name, plan.spec.methods)}")
            ledger.start_generation(name)
        forget = ["error", "timeout", "crash"] if retry_failed else []
        if plan.spec.time_limit > (ledger.note("time_limit") or 0):
            forget.append("timeout")
        ledger.begin(_with_earlier_versions(plan.manifest, ledger), forget=forget)
        ledger.set_note("time_limit", plan.spec.time_limit)
        note_origin(ledger, plan.origin)
        keep_layouts(ledger, plan.partitions)
        self.fits = Fits(plan.cells, ledger)
        for cell in plan.cells:
            for part in cell.parts:
                part.generation = ledger.generation(cell.name)
            self.fits.agenda.start(Protocol(cell, self.fits, refit=on_every_row).run())
        self.fits.agenda.advance()

    def run(self, workers: Workers, on_progress: Callable[[Progress], None]) -> None:
        if not self.fits.agenda.finished:
            self._feed(workers, on_progress)
        self._report(0, on_progress)
        self._ledger.set_note("finished", True)
        self._ledger.commit()

    def close(self) -> None:
        self.fits.agenda.close()

    def _feed(self, workers: Workers, on_progress: Callable[[Progress], None]) -> None:
        fits, pool = self.fits, workers.pool(self._plan.data_bytes)
        parts = [part for cell in self._plan.cells for part in cell.parts]
        places = [(part, split) for part in parts for split in part.spaces]
        priorities = {place: priority for priority, place in enumerate(places)}
        for part in parts:
            pool.expect(part.job)
        reported, n_warned = 0.0, 0
        try:
            while not fits.agenda.finished:
                for cell, split, fit in fits.take_unsent():
                    pool.submit(cell.partition.materials[fit.split], cell.job, fit, priorities[cell, split])
                for fit, outcome in pool.collect(_REPORT_EVERY):
                    fits.deliver(fit, outcome)
                fits.agenda.advance()
                due = time.monotonic() - reported > _REPORT_EVERY or len(fits.unsaved) > n_warned
                if due and not fits.agenda.finished:  # run() reports the end
                    reported, n_warned = time.monotonic(), len(fits.unsaved)
                    self._report(pool.cores, on_progress)
                self._ledger.commit()
        finally:
            pool.cancel()

    def _report(self, cores: int, on_progress: Callable[[Progress], None]) -> None:
        fits, tallies = self.fits, self.fits.tallies
        current = next((names for names, tally in tallies.items() if not tally.done), list(tallies)[-1])
        by_method = [(method, tally) for (_, method), tally in tallies.items()]
        progress = Progress(
            settled=sum(tally.settled for tally in tallies.values()),
            planned=sum(tally.planned for tally in tallies.values()),
            fitted=sum(tally.fitted for tally in tallies.values()),
            failed=sum(tally.failed for tally in tallies.values()),
            seconds_left=seconds_left(by_method, cores, fits.proposing_seconds) if cores else 0,
            current=" ".join(current),
            best=tallies[current].best,
            warnings=tuple(cannot_save(method, error) for method, error in fits.unsaved.items()),
        )
        self._ledger.set_note("progress", vars(progress))
        on_progress(progress)


def _with_earlier_versions(manifest: Manifest, ledger: LedgerWriter) -> Manifest:
    """An upgrade refits nothing, so the provenance lists every version that has written to the ledger, newest first."""
    earlier = (ledger.note("manifest") or {}).get("versions", {})
    versions = {
        name: " / ".join(dict.fromkeys([version, *earlier.get(name, version).split(" / ")]))
        for name, version in manifest.versions.items()
    }
    return replace(manifest, versions=versions)
