"""What a study's ledger holds about each query, for reports and exports."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from xmsearch.core.dataset import other
from xmsearch.core.errors import InputError
from xmsearch.evaluation.outputs import Comparison, NotKept, Outputs
from xmsearch.fitting import keeping
from xmsearch.study.layout import Layout, read_layout
from xmsearch.study.ledger import Ledger
from xmsearch.study.record import Record, Run


def layout(folder: Path, dataset: str) -> Layout | None:
    """None for a study that was last run with ledger format 1."""
    with closing(Ledger(folder)) as ledger:
        return read_layout(ledger, dataset)


def score_blocks(folder: Path, record: Record, run: Run, side: str) -> Iterator[tuple[int, np.ndarray]]:
    """A final run's scores, queries × gallery, in blocks of rows, each with its first query's place."""
    outputs = _outputs(folder, run)
    try:
        yield from outputs.score_blocks(side, Comparison(*record.outcomes[run.fit].comparison))
    except NotKept:
        raise _not_kept(run) from None


def embeddings(folder: Path, record: Record, run: Run, side: str) -> tuple[np.ndarray, np.ndarray]:
    """A final run's embedded queries and gallery."""
    outputs = _outputs(folder, run)
    try:
        return outputs.embedded("test", side, side), outputs.embedded(outputs.gallery, other(side), side)
    except NotKept:
        raise InputError(f"{run.method} scores pairs with its own `similarity`, and has no embeddings") from None


def _outputs(folder: Path, run: Run) -> Outputs:
    with closing(Ledger(folder)) as ledger:
        content = ledger.outputs(run.fit)
    if not content:
        raise _not_kept(run)
    return keeping.unpack(content)


def _not_kept(run: Run) -> InputError:
    return InputError(
        f"the rankings of {run.method} on {run.dataset}, repeat {run.repeat}, were not kept: the run failed, is from "
        "xmsearch 0.1, or was too large. Where embeddings are large, only the first repeat's are kept"
    )
