"""Items with any number of rows, and the roles that a given split has."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydantic import ValidationError
from scipy.sparse import csr_array, issparse

from xmsearch.core.dataset import Rows
from xmsearch.core.errors import InputError
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import folds, splits

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(36, 5))
OWNER = RNG.permutation(np.repeat(np.arange(36), 1 + np.arange(36) % 4))
CAPTIONS = RNG.normal(size=(len(OWNER), 4))
CLASSES = np.arange(36) % 3
NAMES = np.array([f"p{item}" for item in range(36)])
VIEWS = {"image": IMAGES, "text": CAPTIONS}
ITEMS = {"image": NAMES, "text": NAMES[OWNER]}


def everything(dataset):
    return Rows(np.arange(len(dataset.x)), np.arange(len(dataset.y)))


def first_split(dataset, **entry):
    return splits(dataset, DatasetSpec(source="files", **entry), 0, 1)[0][0]


def part(start, stop, **more):
    rows = slice(start, stop)
    return {"views": {"a": IMAGES[rows], "b": CAPTIONS[rows]}, "labels": CLASSES[rows], **more}


def frame(values, ids):
    return pd.DataFrame(values).add_prefix("f").assign(name=ids)


@pytest.mark.parametrize(
    "entry",
    [
        {"items": ITEMS, "labels": CLASSES},
        {"items": ITEMS, "labels": CLASSES[OWNER]},
        {"items": ITEMS, "labels": {"image": CLASSES, "text": CLASSES[OWNER]}},
        {"items": ITEMS, "labels": {"text": CLASSES[OWNER]}},
        {"items": {"text": OWNER}, "labels": CLASSES},
        {"items": {"text": OWNER + 1}, "labels": CLASSES},
        {"items": ITEMS, "labels": {"file": pd.DataFrame({"n": NAMES, "c": CLASSES})[::-1], "id": "n"}},
        {
            "views": {"image": frame(IMAGES, NAMES), "text": frame(CAPTIONS, NAMES[OWNER])},
            "id": "name",
            "labels": CLASSES,
        },
    ],
)
def test_every_caption_is_paired_with_its_image(read, entry):
    dataset = read(**{"views": VIEWS} | entry)
    pairs = dataset.pairs(everything(dataset))
    assert sorted(pairs.y) == list(range(len(OWNER))) and np.array_equal(pairs.x, OWNER[pairs.y])
    assert np.array_equal(dataset.y.features, CAPTIONS) and np.array_equal(dataset.y.labels, CLASSES[OWNER])
    assert any("belong to 36 items" in note for note in dataset.notes)


@pytest.mark.parametrize("labels", [None, CLASSES, np.eye(3)[CLASSES] + np.eye(3)[np.arange(36) % 2] > 0])
def test_splits_and_folds_deal_out_items(read, labels):
    entry = {"views": VIEWS, "items": ITEMS, "labels": labels, "relevant": "item"}
    dataset = read(**entry)
    split = first_split(dataset, **entry)
    assert len(split.test.x) == 12
    for each in (split, *folds(dataset, split, 3, 0)):
        assert not set(each.train.x) & set(each.test.x)
        for rows in (each.train, each.test):
            assert np.array_equal(rows.y, np.flatnonzero(np.isin(OWNER, rows.x)))


def test_items_that_lack_a_view_are_dealt_too(read):
    entry = {"views": {"a": IMAGES[:30], "b": CAPTIONS[6:36]}, "items": {"a": NAMES[:30], "b": NAMES[6:]}}
    dataset = read(**entry, labels={"a": CLASSES[:30], "b": CLASSES[6:]})
    split = first_split(dataset, **entry)
    assert [len(rows.x) for rows in (split.test, dataset.pairs(split.test))] == [12, 9]
    assert not set(dataset.x.ids[split.train.x]) & set(dataset.y.ids[split.test.y])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_pooling_averages_an_item_s_rows(read, form):
    dataset = read(views={"image": IMAGES, "text": {"file": form(CAPTIONS), "pool": True}}, items=ITEMS)
    pooled = dataset.y.features
    assert issparse(pooled) == (form is csr_array) and dataset.aligned(everything(dataset))
    assert np.allclose(csr_array(pooled).toarray(), [CAPTIONS[item == OWNER].mean(axis=0) for item in range(36)])


@pytest.mark.parametrize("suffix", ["", ".png"])
def test_a_folder_joins_on_names_with_or_without_the_suffix(tmp_path, read, suffix):
    (tmp_path / "photos").mkdir()
    for item in range(6):
        Image.new("L", (4, 4), item).save(tmp_path / f"photos/p{item}.png")
    rows = [(f"p{item}{suffix}", f"caption {turn} of {item}") for turn in range(2) for item in (5, 3, 1, 0, 2, 4)]
    pd.DataFrame(rows, columns=["name", "caption"]).to_csv(tmp_path / "c.csv", index=False)
    text = {"file": "c.csv", "text": "caption", "encoder": "tfidf", "pool": True}
    dataset = read(views={"image": {"file": "photos", "encoder": "hog"}, "text": text}, id="name")
    assert dataset.y.features[np.array([2])].values == ["caption 0 of 2", "caption 1 of 2"]
    assert dataset.x.features.values[2].endswith("p2.png") and dataset.y.ids[2] == "p2.png"
    assert (dataset.x.encoders, dataset.y.encoders) == (("hog",), ("tfidf",))


def test_sparse_and_text_views_are_stacked_and_selected_as_they_are(read):
    texts = [f"text number {row}" for row in range(36)]

    def rows(some):
        views = {"a": csr_array(IMAGES[some]), "b": {"file": texts[some], "encoder": "tfidf"}}
        return {"views": views, "labels": CLASSES[some]}

    dataset = read(train=rows(slice(24)), test=rows(slice(24, 36)), classes=[0, 2])
    kept = np.flatnonzero(CLASSES != 1)
    assert np.array_equal(dataset.x.features.toarray(), IMAGES[kept])
    assert dataset.y.features.values == [texts[row] for row in kept]
    assert np.array_equal(dataset.y.places_of(np.arange(24)), kept)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"items": NAMES}, "differ|ids of each view"),
        ({"items": {"text": NAMES[OWNER]}}, "nothing says which item"),
        ({"items": ITEMS | {"image": np.char.add(NAMES, "x")}}, "share no id"),
        ({"items": ITEMS, "labels": np.arange(len(OWNER)) % 3}, "item 'p.*' has different labels"),
        ({"items": ITEMS, "split": {"column": np.resize(["train", "test"], len(OWNER))}}, "one role"),
        ({"items": ITEMS, "relevant": "class"}, "needs `labels:`"),
        ({"items": ITEMS, "gallery": "train"}, "needs `labels:`"),
        ({"views": {"a": IMAGES, "b": {"file": CAPTIONS[:36], "pool": True}}}, "needs `id:` or `items:`"),
        ({"views": {"b": CAPTIONS, "a": IMAGES}, "items": {"b": OWNER}, "split": {"train_first": 50}}, "stay together"),
    ],
)
def test_mistakes_about_items_are_named(read, entry, message):
    with pytest.raises(InputError, match=message):
        read(**{"views": VIEWS} | entry)


def test_parts_and_a_split_column_give_the_same_roles(read):
    parts = read(train=part(0, 12), validation=part(12, 24), test=part(24, 30), gallery=part(30, 36))
    column = read(**part(0, 36), split={"column": np.repeat(["train", "val", "test", "gallery"], [12, 12, 6, 6])})
    for dataset in (parts, column):
        split = dataset.fixed_split
        spans = [(rows.y[0], rows.y[-1]) for rows in (split.train, split.validation, split.test, split.gallery)]
        assert spans == [(0, 23), (12, 23), (24, 29), (30, 35)] and np.array_equal(dataset.x.features, IMAGES)


def test_a_validation_part_replaces_the_folds(read):
    dataset = read(train=part(0, 18), validation=part(18, 27), test=part(27, 36))
    (fold,) = folds(dataset, dataset.fixed_split, 5, 0)
    assert (fold.train.x.tolist(), fold.test.y.tolist()) == (list(range(18)), list(range(18, 27)))


@pytest.mark.parametrize("gallery", ["train", part(0, 24)])
def test_folds_rank_against_their_own_training_rows_where_the_test_does(read, gallery):
    entry = {"train": part(0, 24), "test": part(24, 36), "gallery": gallery}
    dataset = read(**entry)
    split = first_split(dataset, **entry)
    assert np.array_equal(dataset.y.features[split.gallery.y], CAPTIONS[:24]) and not dataset.warnings
    assert all(fold.gallery is fold.train for fold in folds(dataset, split, 3, 0))


def test_folds_imitate_a_separate_gallery_without_touching_it(read):
    dataset = read(train=part(0, 18), test=part(18, 24), gallery=part(24, 36))
    for fold in folds(dataset, dataset.fixed_split, 3, 0):
        assert sorted([*fold.train.x, *fold.test.x, *fold.gallery.y]) == list(range(18))
        assert set(CLASSES[fold.test.x]) == set(CLASSES[fold.gallery.y]) == {0, 1, 2}


def test_a_gallery_holds_the_partners_under_their_ids(read):
    def pairs(start, stop):
        return part(start, stop, items=NAMES[start:stop], labels=None)

    dataset = read(train=pairs(0, 18), test=pairs(18, 24), gallery=pairs(18, 36))
    split = dataset.fixed_split
    assert np.array_equal(dataset.x.items[split.test.x], dataset.y.items[split.gallery.y[:6]])
    with pytest.raises(InputError, match="no query of view 'a' has a row of its item"):
        read(train=pairs(0, 18), test=pairs(18, 24), gallery=pairs(24, 36))
    with pytest.raises(InputError, match="such as 'p17', are in both `train:` and `test:`"):
        read(train=pairs(0, 18), test=pairs(17, 24))


def test_each_part_may_number_its_own_items(read):
    def numbered(start, stop):
        rows = (start <= OWNER) & (stop > OWNER)
        return {"views": {"a": IMAGES[start:stop], "b": CAPTIONS[rows]}, "items": {"b": OWNER[rows] - start}}

    dataset = read(train=numbered(0, 24), test=numbered(24, 36))
    assert np.array_equal(dataset.y.items[dataset.fixed_split.test.y], OWNER[OWNER >= 24])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({**part(0, 36), "gallery": part(0, 9)}, "need both"),
        ({**part(0, 36), "gallery": "test"}, "expected `train`"),
        ({**part(0, 36), "gallery": "train", "relevant": "item"}, "nothing relevant"),
        ({**part(0, 36), "train_sizes": [9], "unpaired": [2, 4]}, "keep one"),
        ({"source": "wiki", "gallery": {"views": {"image": "a.npy"}}}, "can only be `train`"),
    ],
)
def test_mistakes_about_roles_are_named(entry, message):
    with pytest.raises(ValidationError, match=message):
        DatasetSpec(**{"source": "files"} | entry)


def test_unseen_classes_are_in_the_gallery_of_their_folds(read):
    labels = np.arange(36) // 4

    def rows(some):
        return {"views": {"a": IMAGES[some], "b": CAPTIONS[:36][some]}, "labels": labels[some]}

    dataset = read(train=rows(np.arange(28)), test=rows([28, 29, 32, 33]), gallery=rows(np.r_[0:28, 30, 31, 34, 35]))
    for fold in folds(dataset, dataset.fixed_split, 3, 0):
        assert set(labels[fold.test.x]) == set(labels[fold.gallery.y]) - set(labels[fold.train.y])
        assert sorted([*fold.test.x, *fold.gallery.y]) == list(range(28))


@pytest.mark.parametrize("moved", ["b", "labels"])
def test_a_frame_whose_rows_were_moved_is_not_paired_by_position(read, moved):
    a, b = (pd.DataFrame(rows) for rows in np.random.default_rng(0).normal(size=(2, 30, 4)))
    given = {"b": b, "labels": pd.Series(np.arange(30) % 3)}
    given[moved] = given[moved].sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="in another order"):
        read(views={"a": a, "b": given["b"]}, labels=given["labels"])


def test_naming_a_column_of_words_settles_that_it_has_a_heading(tmp_path, read):
    pd.DataFrame({"diagnosis": ["flu", "cold"] * 15}).to_csv(tmp_path / "patients.csv", index=False)
    X, Y = np.random.default_rng(0).normal(size=(2, 30, 4))
    assert read(views={"a": X, "b": Y}, labels="patients.csv:diagnosis").classes == ("cold", "flu")
