"""One query against a saved index, beside a match that embeds the gallery again."""

import tempfile
from functools import partial

import numpy as np

from benchmarks.harness import best_time, table
from xmsearch import CCA, Model, load_index
from xmsearch.features.preprocessing import Preprocessor

TARGET_SECONDS = 0.05
CASES = [("cosine", 32), ("cosine", 128), ("cosine", 384), ("euclidean", 128), ("hamming", 64)]


def run(n_rows: int = 200_000) -> str:
    rng = np.random.default_rng(0)
    gallery = rng.standard_normal((n_rows, 384), dtype=np.float32)
    queries = gallery[:2000] @ rng.normal(size=(384, 384)) + 10 * rng.normal(size=(2000, 384))
    header = ["Measure", "Dimensions", "Index, s", "Open, s", "One query, ms", "Without an index, ms", "Same best row"]
    rows = [_case(queries, gallery, measure, width) for measure, width in CASES]
    return f"{n_rows:,} gallery rows of 384 features; the median of 21 queries.\n\n{table(header, rows)}"


def _case(queries: np.ndarray, gallery: np.ndarray, measure: str, width: int) -> list[object]:
    matcher = CCA(n_components=width, measure=measure).fit(queries, gallery[: len(queries)])
    model = Model(matcher, {"x": Preprocessor(), "y": Preprocessor()}, views=("query", "gallery"))
    with tempfile.TemporaryDirectory() as folder:
        building = best_time(lambda: model.index(gallery, "gallery").save(folder), 1)[0]
        opening, index = best_time(lambda: load_index(folder), 1)
    timed = [best_time(partial(index.match, query[None]), 1) for query in queries[:21]]
    seconds = float(np.median([each for each, _ in timed]))
    direct, (expected, _) = best_time(lambda: model.match(queries[:1], gallery), 1)
    one_query = f"{1000 * seconds:.1f}" + ("" if seconds < TARGET_SECONDS else " **missed**")
    same = timed[0][1][0][0, 0] == expected[0, 0]
    return [measure, width, f"{building:.1f}", f"{opening:.2f}", one_query, f"{1000 * direct:.0f}", same]
