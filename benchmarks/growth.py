"""Time and peak memory at ten times the usual size, each in a fresh process, imports and input included."""

import time

import numpy as np

from benchmarks.harness import in_fresh_process, table

SMALL, LARGE = 2000, 20_000


def run() -> str:
    rows = []
    for name, features in (
        ("gcdl1", 128),
        ("gcdl1", 4096),
        ("gcdl2", 128),
        ("rlpls", 128),
        ("rlpls", 4096),
        ("kpls", 128),
        ("kccca", 128),
        ("posterior", 128),
    ):
        measured = [in_fresh_process(fit_seconds, name, n, features) for n in (SMALL, LARGE)]
        rows.append(
            [
                f"`{name}`, {features} + 100 features",
                *(f"{seconds:.2f} s, {peak / 2**30:.2f} GB" for seconds, _, peak in measured),
            ]
        )
    measured = [in_fresh_process(evaluation_seconds, n) for n in (SMALL, LARGE)]
    rows.append(
        ["MAP and rank-1, one direction", *(f"{seconds:.2f} s, {peak / 2**30:.2f} GB" for seconds, _, peak in measured)]
    )
    return table(["Work", f"{SMALL:,} samples", f"{LARGE:,} samples"], rows)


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
    from xmsearch.core.dataset import Samples
    from xmsearch.evaluation.scoring import evaluate

    x, y, labels = generated(n, 50)
    samples, matcher, started = Samples(x, y, labels, labels), CCA().fit(x, y), time.perf_counter()
    evaluate(matcher, samples, samples, None, metrics=["map", "rank1"], queries=["x"], detail=False)
    return time.perf_counter() - started
