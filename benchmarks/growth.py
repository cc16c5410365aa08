"""Time and peak memory as the data grows tenfold, each in a fresh process, imports and input included."""

import time

import numpy as np

from benchmarks.harness import in_fresh_process, table

SIZES = 2000, 20_000, 200_000


def run() -> str:
    rows = []
    for name in ("gcdl1", "gcdl2", "rlpls", "kccca", "posterior"):
        measured = [in_fresh_process(fit_seconds, name, n, 128) for n in SIZES]
        rows.append([f"`{name}`", *map(_cell, measured), f"{measured[2][0] / measured[1][0]:.1f}×"])
    measured = [in_fresh_process(evaluation_seconds, n) for n in SIZES[:2]]
    rows.append(["MAP and rank-1, n × n", *map(_cell, measured), "", ""])
    return table(["128 + 100 features", *(f"{n:,} samples" for n in SIZES), "Last step"], rows)


def _cell(measured: tuple[float, float, int]) -> str:
    seconds, _, peak = measured
    return f"{seconds:.2f} s, {peak / 2**30:.2f} GB"


def generated(n: int, features: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two float32 views of ten classes, mixed from 30 hidden factors."""
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 10
    hidden = (rng.normal(size=(10, 30))[labels] + 2 * rng.normal(size=(n, 30))).astype(np.float32)
    views = [rng.standard_normal((n, width), np.float32) for width in (features, 100)]
    for view in views:
        view += hidden @ rng.standard_normal((30, view.shape[1]), np.float32)
    return views[0], views[1], labels


def fit_seconds(name: str, n: int, features: int) -> float:
    import xmsearch
    from xmsearch.methods import BUILT_IN

    matcher = getattr(xmsearch, BUILT_IN[name].class_name)(**BUILT_IN[name].preset)
    matcher.fit(*generated(100, 20))  # loads any compiled loops
    data, started = generated(n, features), time.perf_counter()
    matcher.fit(*data)
    return time.perf_counter() - started


def evaluation_seconds(n: int) -> float:
    from xmsearch import CCA
    from xmsearch.evaluation.names import Metric
    from xmsearch.evaluation.outputs import Comparison, LiveOutputs
    from xmsearch.evaluation.scoring import Task, evaluate

    x, y, labels = generated(n, 50)
    outputs = LiveOutputs(CCA().fit(x, y), lambda _, side: x if side == "x" else y, has_gallery=False)
    started = time.perf_counter()
    evaluate(outputs, Task("x", labels, labels, labels, labels), Comparison("cosine"), [Metric("map"), Metric("rank1")])
    return time.perf_counter() - started
