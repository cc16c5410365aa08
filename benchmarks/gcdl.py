"""A GCDL fit beside the same algorithm on SPAMS at its best: float32, with the Gram matrix given."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Row, best_time
from xmsearch.core.dataset import Samples
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import splits
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.methods.gcdl import GCDL
from xmsearch.metrics import mean_average_precision

BESIDE = "the same algorithm on SPAMS"


class Data(NamedTuple):
    """Four fifths of a training set to fit on, and the rest to compare scores on."""

    name: str
    train: Samples
    held: Samples


class Cell(NamedTuple):
    name: str
    ours: float
    theirs: float
    objective_gap: float
    score_gap: float


def run() -> list[Row]:
    data = [prepare("Wiki", source="wiki"), prepare("Multiple Features", source="mfeat", views=["fou", "kar"])]
    data.append(prepare("CUHK", source="cuhk"))
    GCDL(max_iter=1).fit(*data[0].train)  # loads the compiled loops
    usual = [measure(one, n_atoms, 0.02, max_iter=10) for one, n_atoms in product(data, (50, 70))]
    # Five iterations is where the default tolerance stops.
    grid = [measure(*cell, max_iter=5) for cell in product(data, (32, 90, 256), (0.002, 0.02, 0.2))]
    worst = min(grid, key=lambda cell: cell.theirs / cell.ours)
    return [
        *(summary(f"GCDL fit, {cell.name}", [cell], 12) for cell in usual),
        summary("GCDL fit, 32–256 atoms × α 0.002–0.2 × 3 data sets, geometric mean", grid, 5),
        summary(f"GCDL fit, the worst of those: {worst.name}", [worst], 1),
    ]


def prepare(name: str, **options: object) -> Data:
    spec = DatasetSpec.model_validate(options)
    (dataset,) = load(name, spec, Path())
    samples = dataset.take(splits(dataset, spec, 0, 1)[0][0].train)
    x, y = (
        Preprocessor(**dataset.preprocess.get(side, {})).fit_transform(rows)
        for side, rows in (("x", samples.X), ("y", samples.Y))
    )
    held = np.arange(len(x)) % 5 == 0
    return Data(name, *(Samples(*(part[rows] for part in (x, y, *samples[2:]))) for rows in (~held, held)))


def measure(data: Data, n_atoms: int, alpha: float, *, max_iter: int) -> Cell:
    def fit(solver: str) -> tuple[float, float, float]:
        model = GCDL(n_atoms=n_atoms, alpha_x=alpha, alpha_y=alpha, max_iter=max_iter, tol=0, solver=solver)
        seconds, _ = best_time(lambda: model.fit(*data.train), 1)
        if seconds < 0.5:  # longer fits time steadily
            seconds = min(seconds, best_time(lambda: model.fit(*data.train), 2)[0])
        score = mean_average_precision(model.similarity(*data.held[:2]), *data.held[2:])
        return seconds, model.history_["objective"][-1], score

    ours, theirs = fit("auto"), fit("spams")
    name = f"{data.name}, {n_atoms} atoms, α = {alpha}"
    return Cell(name, ours[0], theirs[0], ours[1] / theirs[1] - 1, abs(ours[2] - theirs[2]))


def summary(work: str, cells: Sequence[Cell], target: float) -> Row:
    _, ours, theirs, objective_gaps, score_gaps = zip(*cells, strict=True)
    # Signed, because SPAMS in float32 now and then stops short of the optimum.
    objective = " to ".join(f"{gap:+.3%}" for gap in sorted({min(objective_gaps), max(objective_gaps)}))
    quality = f"our objective {objective}, validation MAP within {max(score_gaps):.4f}"
    return Row(work, BESIDE, geometric_mean(ours), geometric_mean(theirs), target, quality)
