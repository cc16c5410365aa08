import itertools
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from xmsearch import metrics
from xmsearch.core.errors import InputError
from xmsearch.metrics import mean_average_precision, precision_at_k, rank_k


def literal_average_precision(hits, k):
    ranks = np.flatnonzero(hits[:k]) + 1
    return np.mean(np.arange(1, len(ranks) + 1) / ranks) if len(ranks) else 0.0


LITERAL = {
    mean_average_precision: literal_average_precision,
    precision_at_k: lambda hits, k: hits[:k].mean(),
    rank_k: lambda hits, k: hits[:k].any(),
}


def every_order(scores, relevant):
    """Each distinct ranking that breaking the ties can give, and how often it arises."""
    orders = np.array(list(itertools.permutations(range(len(scores)))))
    ranked = np.take_along_axis(relevant[orders], np.argsort(-scores[orders], axis=1, kind="stable"), axis=1)
    return np.unique(ranked, axis=0, return_counts=True)


@pytest.mark.parametrize("metric", LITERAL)
@pytest.mark.parametrize("levels", [1, 2, 3, 5, 1000])
def test_ties_score_their_mean_over_every_order(metric, levels):
    rng = np.random.default_rng(levels)
    scores, queries, gallery = (
        rng.integers(levels, size=(12, 6)),
        rng.integers(3, size=12),
        np.array([0, 1, 0, 2, 1, 0]),
    )
    orders = [every_order(row, gallery == label) for row, label in zip(scores, queries, strict=True)]
    for k in range(1, 9):
        expected = [np.average([LITERAL[metric](h, k) for h in hits], weights=counts) for hits, counts in orders]
        assert metric(scores, queries, gallery, k) == pytest.approx(np.mean(expected), abs=1e-12)


def literal_ndcg(hits, k):
    discounts = 1 / np.log2(np.arange(len(hits)) + 2)
    return (hits * discounts)[:k].sum() / (np.sort(hits)[::-1] * discounts)[:k].sum()


@pytest.mark.parametrize("levels", [1, 2, 3, 1000])
def test_the_rank_metrics_too_score_ties_by_their_mean_over_every_order(levels):
    rng, gallery = np.random.default_rng(levels), np.array([0, 1, 0, 2, 1, 0])
    arguments = scores, queries, _ = rng.integers(levels, size=(11, 6)), rng.integers(3, size=11), gallery
    orders = [every_order(row, gallery == label) for row, label in zip(scores, queries, strict=True)]

    def expected(literal):
        return [np.average([literal(order) for order in hits], weights=counts) for hits, counts in orders]

    def share_closer(hits):
        return np.cumsum(~hits)[hits].mean() / (~hits).sum()

    assert metrics.mean_reciprocal_rank(*arguments) == pytest.approx(np.mean(expected(lambda h: 1 / (h.argmax() + 1))))
    assert metrics.median_rank(*arguments) == pytest.approx(np.median(expected(lambda h: h.argmax() + 1)))
    assert metrics.foscttm(*arguments) == pytest.approx(np.mean(expected(share_closer)))
    for k in (1, 4, 9):
        assert metrics.ndcg_at_k(*arguments, k) == pytest.approx(np.mean(expected(partial(literal_ndcg, k=k))))


def test_the_metrics_are_trec_evals():
    pytrec_eval = pytest.importorskip("pytrec_eval")
    rng = np.random.default_rng(0)
    arguments = scores, queries, gallery = rng.normal(size=(25, 60)), rng.integers(9, size=25), np.arange(60) % 9
    qrels = {str(q): {str(g): 1 for g in np.flatnonzero(gallery == label)} for q, label in enumerate(queries)}
    run = {str(q): {str(g): float(score) for g, score in enumerate(row)} for q, row in enumerate(scores)}
    ours = {
        "map": mean_average_precision(*arguments),
        "recip_rank": metrics.mean_reciprocal_rank(*arguments),
        "ndcg_cut_10": metrics.ndcg_at_k(*arguments, 10),
        "success_5": metrics.recall_at_k(*arguments, 5),
        "P_10": precision_at_k(*arguments, 10),
    }
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"map", "recip_rank", "ndcg_cut", "success", "P"}).evaluate(run)
    assert ours == pytest.approx({name: np.mean([of[name] for of in theirs.values()]) for name in ours})
    assert metrics.median_rank(*arguments) == pytest.approx(np.median([1 / of["recip_rank"] for of in theirs.values()]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_map_without_ties_is_scikit_learns_at_any_block_size(dtype, monkeypatch):
    rng = np.random.default_rng(0)
    scores, queries, gallery = rng.normal(size=(30, 90)).astype(dtype), rng.integers(4, size=30), np.arange(90) % 4
    expected = np.mean([average_precision_score(gallery == q, row) for row, q in zip(scores, queries, strict=True)])
    for block in (1, 700, 10**6):
        monkeypatch.setattr("xmsearch.evaluation.relevance.BLOCK", block)
        assert mean_average_precision(np.asfortranarray(scores), queries, gallery) == pytest.approx(expected)


@pytest.mark.parametrize("metric", LITERAL)
@pytest.mark.parametrize("levels", [1, 7])
def test_the_gallerys_order_never_matters(metric, levels):
    rng = np.random.default_rng(0)
    scores, queries, gallery = rng.integers(levels, size=(20, 200)), np.arange(20) % 5, np.arange(200) // 40
    order = rng.permutation(200)
    for k in (1, 50, 200):
        assert metric(scores, queries, gallery, k) == metric(scores[:, order], queries, gallery[order], k)


def test_a_cut_through_a_large_tie_matches_simulation():
    rng, gallery = np.random.default_rng(0), np.arange(3000) % 10
    simulated = np.mean([literal_average_precision(rng.permutation(gallery) == 0, 1500) for _ in range(2000)])
    assert mean_average_precision(np.zeros((1, 3000)), [0], gallery, 1500) == pytest.approx(simulated, abs=1e-3)


def test_scores_are_compared_exactly():
    assert rank_k([[1.0, np.nextafter(1.0, 2)]], [1], [0, 1]) == 1
    assert rank_k([[0.0, -0.0]], [1], [0, 1]) == 0.5
    assert mean_average_precision([[np.inf, -np.inf, 0.0]], [1], [0, 1, 0]) == pytest.approx(1 / 3)
    assert rank_k(np.array([[0, 200]], np.uint8), [1], [0, 1]) == 1


def test_labels_of_any_type():
    scores = np.random.default_rng(0).normal(size=(3, 4))
    expected = mean_average_precision(scores, [0, 1, 2], [2, 1, 0, 1])
    assert mean_average_precision(scores, np.array(["a", "bb", "c"]), ["c", "bb", "a", "bb"]) == expected
    assert mean_average_precision(scores, [None, 1, "1"], ["1", 1.0, None, 1]) == expected
    assert mean_average_precision(scores, [[0], [1], [2]], [2, 1, 0, 1]) == expected
    assert mean_average_precision(scores, np.eye(3), np.eye(3, dtype=bool)[[2, 1, 0, 1]]) == expected


def test_multilabel_items_are_relevant_if_they_share_a_class():
    gallery = [[0, 0, 1], [1, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert mean_average_precision([[4, 3, 2, 1]], [[1, 1, 0]], gallery) == pytest.approx((1 / 2 + 2 / 4) / 2)


def test_queries_without_a_relevant_item_are_left_out():
    assert mean_average_precision([[2, 1], [2, 1]], ["absent", "b"], ["a", "b"]) == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[np.nan, 1]], [0], [0, 1]), "NaN"),
        (([[1, 2]], [0, 1], [0]), r"shape \(1, 2\)"),
        (([["a", "b"]], [0], [0, 1]), "real numbers"),
        (([[1, 2]], [5], [0, 1]), "no query has a relevant item"),
        (([[1, 2]], [[0, 1]], [0, 1]), "do not go with"),
        (([[1, 2]], [[-1, 1]], [[-1, 1], [1, -1]]), "only 0 and 1"),
        (([[1, 2]], [0], [0, 1], 0), "k must be"),
        (([[1, 2]], [0], [0, 1], 1.5), "1.5"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        mean_average_precision(*arguments)


def test_importing_the_metrics_needs_only_numpy():
    code = "import sys, xmsearch.metrics; assert not {'scipy', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
