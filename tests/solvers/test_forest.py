import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from xmsearch.solvers.forest import fit_forest


def test_the_arrays_predict_as_scikit_learn_does_even_with_a_class_missing():
    rng = np.random.default_rng(0)
    rows, new, labels = rng.normal(size=(120, 20)), rng.normal(size=(50, 20)), rng.choice([0, 1, 3], 120)
    oracle = ExtraTreesClassifier(15, min_samples_leaf=2, max_features=0.15, random_state=4).fit(rows, labels)
    expected = np.insert(oracle.predict_proba(new), 2, 0, axis=1)
    np.testing.assert_allclose(fit_forest(rows, labels, 4, 15, 4).probabilities(new), expected, atol=1e-6)


def test_features_in_tiny_units_grow_the_same_trees():
    rng = np.random.default_rng(0)
    rows, new, labels = rng.normal(size=(120, 20)), rng.normal(size=(50, 20)), rng.choice(3, 120)
    tiny = 2.0**-40
    expected = fit_forest(rows, labels, 3, 15, 4).probabilities(new)
    np.testing.assert_array_equal(fit_forest(rows * tiny, labels, 3, 15, 4).probabilities(new * tiny), expected)
