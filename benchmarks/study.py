"""RL-PLS on Wiki, beside a 50-trial Optuna script that keeps its distance matrices; and a small study from Python."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import xmsearch
from benchmarks.harness import Row, in_fresh_process, time_command, write_study

TRIALS = 50
SEEDS = 5


def run() -> list[Row]:
    """The script's winner sets the goal, and varies a lot. So each row is the median of some seeds."""
    medians = []
    for rows in zip(*map(_compare, range(SEEDS)), strict=True):
        ordered = sorted(rows, key=lambda row: row.theirs / row.ours)
        every = ", ".join(f"{row.theirs / row.ours:.1f}" for row in ordered)
        median = ordered[SEEDS // 2]
        medians.append(median._replace(quality=f"{median.quality}; ratios {every}"))
    return medians


def _compare(seed: int) -> list[Row]:
    from benchmarks import peer_study
    from xmsearch.data.loading import load
    from xmsearch.data.spec import DatasetSpec

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (wiki,) = load("wiki", DatasetSpec(source="wiki"), Path())
        rows = {"train": wiki.fixed_split.train.x, "test": wiki.fixed_split.test.x}
        np.savez(folder / "wiki.npz", x=wiki.x.features, y=wiki.y.features, labels=wiki.x.labels, **rows)
        best, theirs, _ = in_fresh_process(peer_study.search, scratch, TRIALS, True, seed)
        # The script's winner is scored on our folds. ikpls has only the direct kernel form.
        winner = {"params": best | {"kernel_form": "direct"}, "search": {"measure": ["dot"]}, "trials": 1}
        _, [(goal, _)] = _study(folder / "theirs", winner, seed)
        whole, trials = _study(folder / "long", {"trials": TRIALS}, seed)
        default, default_trials = _study(folder / "default", {}, seed)
    reached = min((seconds for value, seconds in trials if value >= goal), default=float("inf"))

    def quality(of: list[tuple[float, float]]) -> str:
        return f"validation MAP {max(of)[0]:.4f} against {goal:.4f}"

    beside = f"a {TRIALS}-trial Optuna + ikpls + MLflow script"
    return [
        Row(f"A {TRIALS}-trial study, until it has the script's score", beside, reached, theirs, 3, quality(trials)),
        Row("The same, to its end", beside, whole, theirs, 1, quality(trials)),
        Row("The default search, to its end", beside, default, theirs, 1, quality(default_trials)),
    ]


def _study(folder: Path, entry: dict, seed: int) -> tuple[float, list[tuple[float, float]]]:
    """The command's seconds, and each complete trial's score with the seconds from the command's start to its end."""
    folder.mkdir()
    study = write_study(
        folder, datasets={"wiki": {"source": "wiki"}}, methods={"rlpls": entry}, search={"folds": 3}, seed=seed
    )
    started = time.time()
    seconds, _ = time_command("run", study, "--out", folder)
    record = xmsearch.load_results(folder / "bench").records[0]
    complete = [trial for trial in record.trials if trial.state == "complete"]
    return seconds, [(t.value, max(record.outcomes[fit].finished for fit in t.fits) - started) for t in complete]


def small() -> str:
    """A 20-trial CCA study on small arrays with ``workers=0``."""
    first, again = min(in_fresh_process(small_seconds)[0] for _ in range(3))
    return f"{first:.2f} s with its imports and a new MLflow store, and {again:.2f} s for a second such study."


def small_seconds() -> list[float]:
    rng, seconds = np.random.default_rng(0), []
    with TemporaryDirectory() as out:
        for name in ("first", "second"):
            hidden = rng.normal(size=(300, 5))
            X, Y = (hidden @ rng.normal(size=(5, width)) + rng.normal(size=(300, width)) for width in (20, 15))
            dataset = {"source": "files", "views": {"a": X, "b": Y}, "labels": hidden.argmax(axis=1)}
            study = {"name": name, "repeats": 1, "datasets": {"d": dataset}, "methods": {"cca": {"trials": 20}}}
            started = time.perf_counter()
            xmsearch.run(study, out=out, workers=0)
            seconds.append(time.perf_counter() - started)
    return seconds


def busy(folder: Path) -> float:
    """The share of the cores' time that was spent inside fits, from the first fit's end to the last's."""
    outcomes = xmsearch.load_results(folder).records[0].outcomes.values()
    start, end = min(o.finished for o in outcomes), max(o.finished for o in outcomes)
    inside = sum(o.finished - max(start, o.finished - o.total_seconds) for o in outcomes)
    return inside / ((end - start) * (os.cpu_count() or 1))
