"""A 50-trial, 3-fold RL-PLS study on Wiki from start to finish, and how busy it keeps the workers."""

import os
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import peer_study
from benchmarks.harness import Row, in_fresh_process, time_command, write_study
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.study import ledger

TRIALS = 50


def run() -> list[Row]:
    with TemporaryDirectory() as folder:
        seconds, _ = time_command("run", _study(Path(folder)), "--out", folder)
        winner = ledger.read(Path(folder, "bench")).runs[0].params
        (wiki,) = load("wiki", DatasetSpec(source="wiki"), Path())
        rows = {"train": wiki.fixed_split.train.x, "test": wiki.fixed_split.test.x}
        np.savez(Path(folder, "wiki.npz"), x=wiki.x.features, y=wiki.y.features, labels=wiki.x.labels, **rows)
        results = []
        for script, precompute in (
            ("an Optuna + ikpls + MLflow script", False),
            ("the same, keeping its distance matrices", True),
        ):
            Path(folder, "peer.db").unlink(missing_ok=True)
            best, theirs, _ = in_fresh_process(peer_study.search, folder, TRIALS, precompute)
            # Both winners are scored by the script, on its own folds.
            scores = [fmean(peer_study.score(folder, fold, each, True) for fold in range(3)) for each in (winner, best)]
            quality = "winners' validation MAP {:.4f} and {:.4f}".format(*scores)
            results.append(Row(f"A {TRIALS}-trial, 3-fold RL-PLS study on Wiki", script, seconds, theirs, 4, quality))
    return results


def _study(folder: Path) -> Path:
    """The script's search: ikpls has only the direct kernel form."""
    space = {}
    for view in "xy":
        space[f"kernel_{view}"] = {"choices": peer_study.KERNELS}
        for name, (low, high) in (("width", peer_study.WIDTHS), ("n_components", peer_study.COMPONENTS)):
            space[f"{name}_{view}"] = {"low": low, "high": high, "log": True}
    method = {"params": {"kernel_form": "direct", "measure": "dot"}, "search": space}
    return write_study(
        folder, datasets={"wiki": {"source": "wiki"}}, methods={"rlpls": method}, search={"trials": TRIALS}
    )


def busy(folder: Path) -> float:
    """The share of the cores' time that was spent inside fits, from the first fit's end to the last's."""
    outcomes = ledger.read(folder).outcomes.values()
    start, end = min(o.finished for o in outcomes), max(o.finished for o in outcomes)
    inside = sum(o.finished - max(start, o.finished - o.total_seconds) for o in outcomes)
    return inside / ((end - start) * (os.cpu_count() or 1))
