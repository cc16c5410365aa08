"""The blocks of the paired test measure what the objective does."""

import numpy as np
import pytest

from xmsearch.core.dataset import Dataset, Rows, Split, View
from xmsearch.evaluation.names import Metric
from xmsearch.evaluation.outputs import Comparison, Outputs
from xmsearch.fitting.judging import BLOCKS, Judge
from xmsearch.fitting.request import Fit, Material

PHOTOS = 5 * BLOCKS
OF_CAPTION = np.arange(PHOTOS).repeat(5)


@pytest.mark.parametrize(("name", "summary"), [("median_rank", np.median), ("mrr", lambda ranks: np.mean(1 / ranks))])
def test_a_block_counts_the_directions_alike_however_many_queries_each_has(name, summary):
    rng, photos = np.random.default_rng(0), np.arange(PHOTOS)
    x = rng.normal(size=(PHOTOS, 4))
    y = x[OF_CAPTION] + rng.normal(size=(len(OF_CAPTION), 4))
    dataset = Dataset("d", View("a", x, photos, photos), View("b", y, OF_CAPTION, OF_CAPTION), relevant="item")
    rows, comparison = Rows(photos, np.arange(len(y))), Comparison("dot")
    fit = Fit("", "", "", {}, {}, 0, comparison, (Metric(name),), "validation")
    judge = Judge(Material(dataset, Split("fold", rows, rows)), fit)
    [[blocks]] = judge.outcome(Outputs({"test.x": x, "test.y": y}, has_gallery=False), comparison).blocks

    scores = x @ y.T
    own = np.where(photos[:, None] == OF_CAPTION, scores, -np.inf)
    of_photos = 1 + (scores > own.max(axis=1, keepdims=True)).sum(axis=1)
    of_captions = 1 + (scores > own.max(axis=0)).sum(axis=0)
    expected = [
        (summary(of_photos[photos % BLOCKS == block]) + summary(of_captions[block == OF_CAPTION % BLOCKS])) / 2
        for block in range(BLOCKS)
    ]
    assert blocks == pytest.approx(expected, abs=1e-5)
