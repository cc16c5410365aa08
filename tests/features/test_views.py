"""What a study asks of a view: hashes, choices, and text through ``tfidf``."""

import shutil

import numpy as np
import pytest
import scipy.stats
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.made import encoded, photos, view
from xmsearch import InputError
from xmsearch.core.media import Media
from xmsearch.features import views
from xmsearch.features.words import terms

TEXTS = ["a dog runs", "the dog sleeps", "a cat sleeps here", "two cats", "dogs and a bird", "an unseen zebra runs"]


def test_tfidf_is_learned_from_the_training_rows_alone():
    text = encoded(Media("text", TEXTS), "tfidf")
    preprocessor, _ = views.learn(text, np.arange(5), {})
    ours = views.apply(preprocessor, text, np.arange(6))
    vocabulary = sorted({term for each in TEXTS for term in terms(each)})
    theirs = TfidfVectorizer(analyzer=terms, vocabulary=vocabulary).fit(TEXTS[:5]).transform(TEXTS).toarray()
    theirs = PCA(4).fit(theirs[:5]).transform(theirs)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-10)
    other_test_row = encoded(Media("text", [*TEXTS[:5], "dog dog cat"]), "tfidf")
    np.testing.assert_allclose(views.learn(other_test_row, np.arange(5), {})[1], ours[:5], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("一只小狗在草地上", "小狗"),
        ("ソファの上の犬", "ソファ"),
        ("สุนัขบนโซฟา", "สุนัข"),
        ("सोफ़े पर कुत्ता।", "कुत्ता"),
        ("كلب على الأريكة", "كلب"),
        ("СОБАКА на диване", "собака"),
        ("Cafe\u0301-Straße", "café STRASSE"),
    ],
)
def test_a_word_is_found_in_any_script(text, word):
    assert set() < set(terms(word)) < set(terms(text + " x"))


def test_pooled_texts_count_as_one_document():
    pooled = encoded(Media("text", TEXTS).pooled([[0, 1], [2], [3, 4, 5]]), "tfidf")
    joined = encoded(Media("text", [" ".join(TEXTS[:2]), TEXTS[2], " ".join(TEXTS[3:])]), "tfidf")
    ours, theirs = (views.learn(each, np.arange(3), {})[1] for each in (pooled, joined))
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-10)


def test_rows_are_hashed_by_content(tmp_path):
    paths = photos(tmp_path, 2)
    stored_zero = csr_array(([1.0, 1.0, 1.0, 0.0], [0, 1, 0, 2], [0, 1, 2, 4]), shape=(3, 3))
    for features in (
        Media("image", [*paths, shutil.copy(paths[0], str(tmp_path / "copy.png"))]),
        Media("text", ["ab", "a", "b", "ab"]).pooled([[0], [1, 2], [3]]),
        stored_zero,
    ):
        first, second, third = views.row_hashes(view(features))
        assert first == third != second


def test_only_what_can_change_a_view_is_searched():
    rng, rows = np.random.default_rng(0), np.arange(20)
    counts = rng.poisson(0.3, (20, 9)).astype(float)
    assert set(views.choices(view(rng.normal(size=(20, 9))), rows)) == {"standardize", "unit"}
    assert set(views.choices(view(counts + 1), rows)) == {"standardize", "unit", "sqrt"}
    assert set(views.choices(view(csr_array(counts)), rows)) == {"standardize", "unit", "sqrt", "tfidf"}
    assert set(views.choices(view(counts.clip(0, 1)), rows)) == {"standardize", "unit", "tfidf"}
    assert views.choices(encoded(Media("text", TEXTS), "tfidf"), rows[:5]) == {}


@pytest.mark.parametrize("stored", [np.asarray, csr_array])
@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
def test_a_square_root_is_not_searched_where_the_long_tail_is_of_small_values(stored, unit):
    ink, rows = np.random.default_rng(0).beta(1, 4, (1200, 9)), np.arange(1200)
    assert scipy.stats.skew(np.sqrt(1 - ink)).mean() < scipy.stats.skew(1 - ink).mean() < -0.5
    assert "sqrt" not in views.choices(view(stored(unit * (1 - ink))), rows)
    assert "sqrt" in views.choices(view(stored(unit * ink)), rows)
    assert "sqrt" in views.choices(view(stored(unit * (1 + ink - ink[::-1]))), rows)


def test_each_of_a_list_of_encoders_can_be_chosen(tmp_path):
    (tmp_path / "own.py").write_text("def lengths(texts):\n    return [[len(text)] for text in texts]")
    text, rows = encoded(Media("text", TEXTS), "own.py:lengths", "tfidf", base=tmp_path), np.arange(5)
    assert views.choices(text, rows)["encoder"] == ["own.py:lengths", "tfidf"]
    assert views.learn(text, rows, {})[1].ravel().tolist() == [len(each) for each in TEXTS[:5]]
    assert views.learn(text, rows, {"encoder": "tfidf"})[1].shape == (5, 4)
    assert views.identity(text, {}) != views.identity(text, {"encoder": "tfidf"})
    with pytest.raises(InputError, match="unknown encoder 'hog'"):
        views.learn(text, rows, {"encoder": "hog"})
