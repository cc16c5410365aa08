"""Each data set × method's winning model, copied from the ledger to the study's folder."""

import re
import shutil
from pathlib import Path

from xmsearch.core.hashing import digest
from xmsearch.study.ledger import Ledger
from xmsearch.study.record import Record


def model_folder(study: Path, dataset: str, method: str) -> Path:
    def part(name: str) -> str:
        plain = re.sub(r"[^\w+\-]", "_", name)
        return plain if plain == name else f"{plain}-{digest(name)[:6]}"

    return study.joinpath("models", *map(part, dataset.split("/", 1)), part(method))


def model_fits(record: Record) -> dict[tuple[str, str], str]:
    """By data set and method, the fit that kept its model: the first repeat's, never the one that scored best."""
    return {
        (run.dataset, run.method): run.fit
        for run in record.runs
        if not run.parameter and (run.repeat, run.split) == (0, record.manifest.datasets[run.dataset].splits[0][0])
    }


def export_models(ledger: Ledger, record: Record) -> list[str]:
    """Write the models, and take away a cell's older one if it now has none. Returns why some could not be saved."""
    problems = []
    for (dataset, method), fit in model_fits(record).items():
        folder, files = model_folder(ledger.folder, dataset, method), ledger.model(fit)
        if not files:
            shutil.rmtree(folder, ignore_errors=True)
        for name, content in files.items():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if error := record.outcomes[fit].model_error:
            problems.append(f"The model of {method} on {dataset} could not be saved without pickle: {error}")
    return problems
