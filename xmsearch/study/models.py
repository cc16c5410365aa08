"""Each data set × method's winning model, copied from the ledger to the study's folder."""

import re
from pathlib import Path

from xmsearch.core.hashing import digest
from xmsearch.study.ledger import Ledger
from xmsearch.study.record import Record

ON_EVERY_ROW = "all"


def model_folder(study: Path, dataset: str, method: str) -> Path:
    def part(name: str) -> str:
        plain = re.sub(r"[^\w+\-]", "_", name)
        return plain if plain == name else f"{plain}-{digest(name)[:6]}"

    return study.joinpath("models", *map(part, filter(None, dataset.split("/"))), part(method))


def model_fits(record: Record) -> dict[tuple[str, str], str]:
    """By data set and method, the fit that kept its model: the first repeat's, never the one that scored best."""
    return {
        (run.dataset, run.method): run.fit
        for run in record.runs
        if not run.parameter and (run.repeat, run.split) == (0, record.manifest.datasets[run.dataset].splits[0][0])
    }


def refits(ledger: Ledger) -> dict[tuple[str, str], str]:
    """By data set and method, the fit that trained the present winner on every row."""
    return {(dataset, method): fit for dataset, method, fit in ledger.note("refits") or []}


def export_models(ledger: Ledger, record: Record) -> list[str]:
    """Write the models, and take away those that are out of date. Returns what the user should hear of that."""
    from xmsearch.models.storage import MODEL

    on_every_row, notices = refits(ledger), []
    for cell, fit in model_fits(record).items():
        folder = model_folder(ledger.folder, *cell)
        MODEL.write(folder, ledger.model(fit))
        if cell in on_every_row:
            MODEL.write(folder / ON_EVERY_ROW, ledger.model(on_every_row[cell]))
        elif record.state != "stopped" and MODEL.own_files(folder / ON_EVERY_ROW):
            MODEL.write(folder / ON_EVERY_ROW, {})
            notices.append(
                f"The model in {folder / ON_EVERY_ROW} was no longer this study's winner, and was removed. "
                "`xmsearch refit` makes the present one, or restores that one if you undo your edit."
            )
    return notices


def unsaved_models(record: Record) -> list[str]:
    """Why some methods' models could not be saved."""
    errors = {method: record.outcomes[fit].model_error for (_, method), fit in model_fits(record).items()}
    return [cannot_save(method, error) for method, error in errors.items() if error]


def cannot_save(method: str, error: str) -> str:
    return f"{method}: {error.rstrip('.')}. Its scores stand; `save: false` in its entry skips saving."
