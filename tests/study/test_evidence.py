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


def judged(dataset, metric):
    """The outcome of a fold that holds out every row, for a method that leaves the rows as they are."""
    rows, comparison = Rows(np.arange(len(dataset.x)), np.arange(len(dataset.y))), Comparison("dot")
    fit = Fit("", "", "", {}, {}, 0, comparison, (Metric(metric),), "validation")
    outputs = Outputs({"test.x": dataset.x.features, "test.y": dataset.y.features}, has_gallery=False)
    return Judge(Material(dataset, Split("fold", rows, rows)), fit).outcome(outputs, comparison)


@pytest.mark.parametrize(("name", "summary"), [("median_rank", np.median), ("mrr", lambda ranks: np.mean(1 / ranks))])
def test_a_block_counts_the_directions_alike_however_many_queries_each_has(name, summary):
    rng, photos = np.random.default_rng(0), np.arange(PHOTOS)
    x = rng.normal(size=(PHOTOS, 4))
    y = x[OF_CAPTION] + rng.normal(size=(len(OF_CAPTION), 4))
    dataset = Dataset("d", View("a", x, photos, photos), View("b", y, OF_CAPTION, OF_CAPTION), relevant="item")
    [[blocks]] = judged(dataset, name).blocks

    scores = x @ y.T
    own = np.where(photos[:, None] == OF_CAPTION, scores, -np.inf)
    of_photos = 1 + (scores > own.max(axis=1, keepdims=True)).sum(axis=1)
    of_captions = 1 + (scores > own.max(axis=0)).sum(axis=0)
    expected = [
        (summary(of_photos[photos % BLOCKS == block]) + summary(of_captions[block == OF_CAPTION % BLOCKS])) / 2
        for block in range(BLOCKS)
    ]
    assert blocks == pytest.approx(expected, abs=1e-5)


def test_a_direction_of_few_queries_is_in_every_block():
    rng = np.random.default_rng(0)
    few = View("a", rng.normal(size=(4, 3)), 40 + np.arange(4), np.arange(4) % 2)
    many = View("b", rng.normal(size=(40, 3)), np.arange(40), np.arange(40) % 2)
    outcome = judged(Dataset("d", few, many), "map")
    [[blocks]] = outcome.blocks
    assert len(blocks) == 4 and np.mean(blocks) == pytest.approx(outcome.scores["average"]["map"], abs=1e-5)


def test_groups_stand_in_for_too_few_unseen_classes():
    items = np.arange(48)
    view = View("a", np.random.default_rng(0).normal(size=(48, 3)), items, items // 24, groups=items // 6)
    [[blocks]] = judged(Dataset("d", view, view, unseen_classes=True), "map").blocks
    assert len(blocks) == 8
