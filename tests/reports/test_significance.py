import numpy as np
import pytest
from scipy import stats

from tests.reports.records import add_cell, add_method, add_run, dataset, family, layout, record, with_layouts
from xmsearch.reports.results import Results
from xmsearch.reports.t_tests import LEVEL, corrected_resampled, holm, paired_over_clusters

SCORE = "average", "map"


def comparison(study, score=SCORE):
    return Results([study]).leaderboards[0].standings(score)[0]


def allowance(n):
    """The stated rate, plus two standard errors of a simulation."""
    return LEVEL + 2 * (LEVEL * (1 - LEVEL) / n) ** 0.5


def test_holm_on_a_worked_example():
    adjusted = holm(np.array([0.04, 0.01, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.06, 0.03, np.nan, 0.06, 0.02], nan_ok=True)


def test_deterministic_methods_get_the_paired_t_test_with_a_pair_as_one_unit():
    queries = np.random.default_rng(0).random((2, 2, 40))
    queries[:, :, 3] = np.nan
    study = record(dataset())
    for name, values in zip("ab", queries, strict=True):
        add_method(study, name, [values], deterministic=True)
    (p,) = comparison(study).p.values()
    assert p == pytest.approx(stats.ttest_rel(*np.delete(queries, 3, axis=2).mean(axis=1)).pvalue, rel=2e-3)


def test_with_equal_queries_it_is_welchs_test_over_the_runs():
    runs = [[0.5, 0.52, 0.57], [0.45, 0.46, 0.49]]
    study = record(dataset())
    for name, values in zip("ab", runs, strict=True):
        add_method(study, name, values)
    assert comparison(study).p["b"] == pytest.approx(stats.ttest_ind(*runs, equal_var=False).pvalue)


@pytest.mark.parametrize("n_train", [200, 20])
def test_redrawn_splits_inflate_the_paired_t_test_as_nadeau_and_bengio_say(n_train):
    runs = np.random.default_rng(1).normal([[0.52], [0.5]], 0.01, (2, 10))
    study = record(dataset(repeats=10, fixed=False, n_train=n_train, n_test=100, n_used=300))
    add_method(study, "a", runs[0])
    add_method(study, "b", [*runs[1, :9], "failed"])
    t = stats.ttest_rel(*runs[:, :9]).statistic * np.sqrt((1 / 9) / (1 / 9 + 0.5))
    assert comparison(study).p["b"] == pytest.approx(2 * stats.t.sf(t, 8))


def test_the_folds_of_a_repeat_are_tested_one_by_one():
    scores = np.random.default_rng(2).normal([[0.52], [0.5]], 0.01, (2, 6))
    study = record(dataset(fixed=False, splits=[[f"{repeat}-{fold}" for fold in range(3)] for repeat in range(2)]))
    for name, values in zip("ab", scores, strict=True):
        add_cell(study, name)
        for place, value in enumerate(values):
            add_run(study, name, place // 3, value, split=f"{place // 3}-{place % 3}")
    assert comparison(study).p["b"] == pytest.approx(corrected_resampled(scores, 0.5).p()[0, 1])


@pytest.mark.parametrize("fixed", [True, False])
def test_one_run_of_a_random_method_is_not_tested_and_equal_methods_tie(fixed):
    study = record(dataset(fixed=fixed))
    add_method(study, "a", [0.9, 0.91, 0.92])
    add_method(study, "twin", [0.9, 0.91, 0.92])
    add_method(study, "once", [0.1])
    add_method(study, "poor", [0.1, 0.12, 0.11])
    add_method(study, "broken", ["failed"] * 3)
    found = comparison(study)
    assert (found.best, found.worse, found.untested) == (["a", "twin"], ["poor"], ["once"])


def test_the_same_small_step_on_two_splits_is_no_proof():
    assert corrected_resampled(np.array([[0.98, 0.99], [0.97, 0.98]]), 0.5).p()[0, 1] == 0.5


def fixed_test_study(rng, n_methods, infos, seed_std, lead=0.0):
    """Equal methods, whose luck on an object is the same in every direction, and on a seed the same for every query."""
    study = record(*infos)
    for method in range(n_methods):
        luck, seeds = rng.normal(0, 0.1, 30), rng.normal(0, seed_std, 3)
        for info in infos:
            runs = [0.5 + lead * (method == 0) + luck + seed + rng.normal(0, 0.02, (2, 30)) for seed in seeds]
            add_method(study, f"m{method}", runs, dataset=info.name)
    return study


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_methods", "infos", "seed_std"),
    [(2, [dataset()], 0), (5, [dataset()], 0), (2, [dataset()], 0.1), (5, [dataset()], 0.03), (2, family(), 0)],
)
def test_null_rate_on_a_fixed_test_set(n_methods, infos, seed_std):
    rng = np.random.default_rng(0)
    marked = [bool(comparison(fixed_test_study(rng, n_methods, infos, seed_std)).worse) for _ in range(200)]
    assert np.mean(marked) <= allowance(len(marked))


def clustered(values, subjects, *, metric="map", **fields):
    """The comparison of deterministic methods, whose ``values`` are methods × sides × queries."""
    study = record(dataset(), metrics=(metric,))
    for number, each in enumerate(values):
        add_method(study, f"m{number}", [each], deterministic=True)
    results = with_layouts(study, wiki=layout(len(subjects), **fields))
    return results.leaderboards[0].standings(("average", metric))[0]


@pytest.mark.parametrize("kind", ["groups", "items", "unseen classes"])
def test_correlated_queries_get_the_t_test_over_their_clusters(kind):
    subjects = np.repeat(np.arange(30), 4)
    values = np.random.default_rng(0).random((2, 2, 120))
    fields = {"labels": subjects, "unseen_classes": True} if kind == "unseen classes" else {kind: subjects}
    test = clustered(values, subjects, **fields)
    oracle = stats.ttest_rel(*values.reshape(2, 2, 30, 4).mean(axis=(1, 3)))
    assert list(test.p.values()) == pytest.approx([oracle.pvalue])
    margin = test.margin("m0", "m1")
    assert (margin.low, margin.high) == pytest.approx(tuple(oracle.confidence_interval()))


@pytest.mark.parametrize("sizes", [[4] * 30, [1] * 15 + [20] * 5, [60] + [3] * 20], ids=["equal", "uneven", "one big"])
def test_null_rate_with_subjects_whose_queries_are_alike(sizes):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    marked, naive = [], []
    for _ in range(300):
        values = 0.5 + rng.normal(0, 0.1, (2, 1, len(sizes)))[..., subjects] + rng.normal(0, 0.05, (2, 2, sum(sizes)))
        marked.append(bool(clustered(values, subjects, groups=subjects).worse))
        naive.append(stats.ttest_rel(*values.mean(axis=1)).pvalue < LEVEL)
    assert np.mean(marked) <= allowance(len(marked)) < 0.15 < np.mean(naive)


def test_the_median_rank_is_tested_as_a_median_and_the_lower_wins():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 4)

    def ranks(shift):
        luck = rng.normal(2, 1, (2, 1, 30))[..., subjects] + rng.normal(0, 0.5, (2, 2, 120))
        return np.ceil(np.exp(luck + np.array([0, shift])[:, None, None]))

    def worse(values):
        return clustered(values, subjects, metric="median_rank", groups=subjects).worse

    assert np.mean([bool(worse(ranks(0))) for _ in range(200)]) <= allowance(200)
    values = ranks(1.5)
    values[0, :, :8] = 1e4  # the mean rank now favours the other
    assert worse(values) == ["m1"]


def test_a_real_lead_is_found():
    rng = np.random.default_rng(0)
    found = [len(comparison(fixed_test_study(rng, 3, [dataset()], 0.01, lead=0.12)).worse) for _ in range(30)]
    assert np.mean(found) > 1.8


def any_marks(p, means):
    """Whether the table would carry a mark: Holm over all pairs, shown for those with the best."""
    first, second = np.triu_indices(len(means), 1)
    return bool(((holm(p[first, second]) < LEVEL) & ((first == means.argmax()) | (second == means.argmax()))).any())


@pytest.mark.parametrize("n_methods", [2, 6])
def test_null_rate_with_right_or_wrong_answers_near_the_ceiling(n_methods):
    rng, marked = np.random.default_rng(0), []
    for _ in range(2000):
        right = rng.random((n_methods, 100)) < np.where(np.arange(100) < 20, 0.7, 0.995)
        means = right.mean(axis=1)
        deviations, sizes = (right - means[:, None]) / np.sqrt(100 * 99), np.full(100, 0.01)
        p = paired_over_clusters(means, deviations, sizes, np.zeros(n_methods), np.ones(n_methods)).p()
        marked.append(any_marks(p, means))
    assert np.mean(marked) <= allowance(len(marked))


@pytest.mark.slow
@pytest.mark.parametrize(("n_methods", "n_train"), [(2, 100), (5, 100), (2, 20), (5, 20)])
def test_null_rate_of_real_learners_on_redrawn_splits(n_methods, n_train):
    """Nearest-mean classifiers, each on features of its own from one distribution, so that none is better."""
    rng, labels, marked, naive = np.random.default_rng(0), np.resize([-1, 1], 150), [], []
    for _ in range(500):
        features = rng.normal(0.25 * labels[:, None], 1, (n_methods, 150, 5))
        scores = np.empty((n_methods, 10))
        for repeat in range(10):
            train, _, test = np.split(rng.permutation(150), [n_train, 100])
            weights = labels[train] @ features[:, train]
            scores[:, repeat] = (np.einsum("mnd,md->mn", features[:, test], weights) * labels[test] > 0).mean(axis=1)
        marked.append(any_marks(corrected_resampled(scores, 0.5).p(), scores.mean(axis=1)))
        naive.append(any_marks(corrected_resampled(scores, 0).p(), scores.mean(axis=1)))
    assert np.mean(marked) <= allowance(len(marked))
    assert np.mean(naive) > (0.3 if n_train == 100 else allowance(len(naive)))
