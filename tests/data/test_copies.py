"""Copies stay on one side of a split, and rows that are rightly equal still run."""

from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from xmsearch.core.errors import InputError
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import folds, splits

RNG = np.random.default_rng(0)
X, Y, LABELS = RNG.normal(size=(60, 6)), RNG.normal(size=(60, 4)), np.arange(60) % 5
OWNER = RNG.permutation(np.repeat(np.arange(60), 1 + np.arange(60) % 6))
CAPTIONS = RNG.normal(size=(len(OWNER), 4))
TAGS = np.eye(12)[RNG.integers(12, size=60)] + np.eye(12)[RNG.integers(3, size=60)]
TWICE = np.tile(np.arange(60), 2)


def divisions(**entry):
    """The data set, then its splits of two repeats, each followed by its folds."""
    spec = DatasetSpec(source="files", **entry)
    (dataset,) = load("d", spec, Path())
    drawn = [split for repeat in splits(dataset, spec, 0, 2) for split in repeat]
    return dataset, [each for split in drawn for each in (split, *folds(dataset, split, 3, 0))]


def assert_apart(dataset, every_split, original):
    """``original`` says, for each row of the files, which thing it shows."""
    for split in every_split:
        trained, tested = (
            {*original[dataset.x.places_of(rows.x)], *original[dataset.y.places_of(rows.y)]}
            for rows in (split.train, split.test)
        )
        assert tested and not trained & tested


@pytest.mark.parametrize(
    "entry",
    [
        {},
        {"labels": LABELS[TWICE]},
        {"labels": LABELS[TWICE], "relevant": "item"},
        {"labels": LABELS[TWICE], "items": [f"s{row}" for row in range(120)]},
        {"labels": LABELS[TWICE], "groups": np.r_[np.arange(60) // 2, 30 + np.arange(60) // 2]},
        {"labels": np.r_[LABELS, (LABELS + 1) % 5]},
        {"labels": (np.eye(5)[LABELS] + np.eye(5)[LABELS // 2] > 0)[TWICE]},
        {"labels": np.arange(120) // 3, "split": {"unseen_classes": True}},
        {"labels": {"x": LABELS[TWICE], "y": LABELS[TWICE]}, "paired": False},
    ],
)
def test_data_appended_to_itself(entry):
    dataset, every_split = divisions(views={"x": X[TWICE], "y": Y[TWICE]}, **entry)
    for split in every_split:
        for side in "xy":
            rows = dataset.view(side).features
            assert not set(map(bytes, rows[split.train.of(side)])) & set(map(bytes, rows[split.test.of(side)]))
    assert any("`copies:`" in note for note in dataset.notes)


def test_a_few_copies_leave_the_test_its_share():
    rows = np.r_[np.arange(60), np.arange(10), 0, 1, 2, 3, 4]
    dataset, every_split = divisions(views={"x": X[rows], "y": Y[rows]}, labels=LABELS[rows])
    assert_apart(dataset, every_split, rows)
    assert np.bincount(dataset.x.labels[every_split[0].test.x]).tolist() == [5] * 5


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(
    "entry",
    [{}, {"labels": LABELS[OWNER]}, {"items": OWNER}, {"labels": OWNER, "split": {"unseen_classes": True}}],
)
def test_an_image_repeated_for_each_caption_counts_once(entry, form):
    dataset, every_split = divisions(views={"image": form(X[OWNER]), "text": CAPTIONS}, **entry)
    assert (len(dataset.x), len(dataset.y), len(every_split[0].test.x)) == (60, len(OWNER), 20)
    assert_apart(dataset, every_split, OWNER)
    pairs = dataset.pairs(every_split[0].train)
    assert np.array_equal(OWNER[dataset.x.places_of(pairs.x)], OWNER[pairs.y])


@pytest.mark.parametrize(
    ("n_captions", "labels"),
    [
        (np.full(60, 10), np.arange(60) // 4),
        (8 + np.arange(60) % 3, np.maximum(np.arange(60) // 4 - 11, 0)),
    ],
    ids=["ten captions each", "a few small classes"],
)
def test_an_image_that_fills_a_small_class_is_still_one_item(n_captions, labels):
    owner = np.repeat(np.arange(60), n_captions)
    views = {"image": X[owner], "text": np.random.default_rng(1).normal(size=(len(owner), 4))}
    assert_apart(*divisions(views=views, labels=labels[owner]), owner)


def test_a_few_rows_that_fill_every_class_need_a_word():
    owner = np.repeat(np.arange(60), 8 + np.arange(60) % 3)
    views = {"image": X[owner], "text": np.random.default_rng(1).normal(size=(len(owner), 4))}
    with pytest.raises(InputError, match=r"copies: \{image: true\}.*copies: \{image: false\}"):
        divisions(views=views, labels=owner // 4)
    assert_apart(*divisions(views=views, labels=owner // 4, copies={"image": True}), owner)


def test_labels_that_may_be_images_or_classes_need_a_word():
    entry = {"views": {"image": X[OWNER], "text": CAPTIONS}, "labels": OWNER}
    with pytest.raises(InputError, match=r"unseen_classes: true.*copies: \{image: false\}"):
        divisions(**entry)
    (dataset,) = load("d", DatasetSpec(source="files", copies={"image": False}, **entry), Path())
    assert len(dataset.x) == len(OWNER) and dataset.x.copies is None


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (Y[LABELS], LABELS),
        (Y[LABELS], None),
        (TAGS, LABELS),
        (csr_array(TAGS), None),
        (np.where(np.arange(60)[:, None] % 4 == 0, Y[0], Y), LABELS),
        ({"file": [f"dog, tag{row % 7}" for row in range(60)], "encoder": "tfidf"}, LABELS),
    ],
    ids=["class embeddings", "the same, unlabelled", "tags", "sparse tags", "a stand-in for missing rows", "words"],
)
def test_rightly_equal_rows_are_split_like_any_others(rows, labels):
    dataset, every_split = divisions(views={"x": X, "y": rows}, labels=labels)
    _, expected = divisions(views={"x": X, "y": Y}, labels=labels)
    assert len(dataset.y) == 60 and np.array_equal(every_split[0].test.y, expected[0].test.y)


def test_short_rows_are_copies_if_the_study_says_so_or_all_repeat_alike():
    codes = np.eye(60)
    for owner, entry in ((OWNER, {"copies": {"x": True}}), (np.repeat(np.arange(60), 3), {})):
        dataset, every_split = divisions(views={"x": codes[owner], "y": CAPTIONS[: len(owner)]}, **entry)
        assert len(dataset.x) == 60
        assert_apart(dataset, every_split, owner)


def test_copies_that_link_most_items_name_the_key():
    steps = np.arange(100)
    with pytest.raises(InputError, match=r"equal rows link .* `copies:"):
        divisions(views={"x": X[steps // 2], "y": Y[(steps + 1) // 2]})


def test_a_given_split_says_how_many_rows_it_shares():
    rows = np.r_[np.arange(60), 3, 5, 7]
    dataset, _ = divisions(views={"x": X[rows], "y": CAPTIONS[:63]}, labels=LABELS[rows], split={"train_first": 45})
    (warning,) = dataset.warnings
    assert "3 of 18 in view 'x'" in warning and "'y'" not in warning
    assert len(dataset.fixed_split.test.x) == 18


def test_class_embeddings_are_no_shared_rows():
    parts = {
        role: {"views": {"x": X[rows], "y": Y[LABELS[rows]]}, "labels": LABELS[rows]}
        for role, rows in (("train", slice(30)), ("test", slice(30, 60)))
    }
    assert divisions(**parts)[0].warnings == ()


def test_a_class_that_is_left_out_takes_its_copies_along():
    rows = np.r_[np.arange(60), 0]
    entry = {"labels": np.r_[LABELS, 1], "split": {"leave_one_class_out": True}}
    assert_apart(*divisions(views={"x": X[rows], "y": Y[rows]}, **entry), rows)


def test_a_table_of_every_pair_holds_each_row_once():
    photo, caption = np.repeat(np.arange(60), 3), np.arange(180) // 6 * 3 + np.arange(180) % 3
    dataset, _ = divisions(views={"x": X[photo], "y": CAPTIONS[caption]}, items=photo // 2)
    assert np.array_equal(dataset.x.features, X) and np.array_equal(dataset.y.features, CAPTIONS[:90])
