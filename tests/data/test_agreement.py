"""Tables that describe the same items or classes must agree on them, and on what is a feature."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

from xmsearch.core.errors import InputError

RNG = np.random.default_rng(0)
A, B, CLASSES = RNG.normal(size=(36, 5)), RNG.normal(size=(36, 4)), np.arange(36) % 3
NAMES = np.array([f"p{item}" for item in range(36)])
IS_TEST = (np.arange(36) >= 24).astype(int)
MATRIX = np.eye(3)[CLASSES] + np.eye(3)[CLASSES // 2] > 0


def frame(values, **more):
    return pd.DataFrame(values).add_prefix("f").assign(**more)


def parts(train, test):
    views = {"a": A[:24], "b": B[:24]}, {"a": A[24:], "b": B[24:]}
    return {"train": {"views": views[0]} | train, "test": {"views": views[1]} | test}


@pytest.mark.parametrize("heading", ["image_id", "index"])
def test_an_id_that_repeats_is_no_feature(read, heading):
    views = {"a": frame(A, **{heading: 100 + np.arange(36) // 2}), "b": B}
    with pytest.raises(InputError, match=f"looks like an id; say `id: {heading}`"):
        read(views=views, labels=CLASSES)


def test_tags_that_happen_to_be_named_like_ids_are_features(read):
    tags = pd.DataFrame((RNG.random((36, 4)) < 0.2) * 1, columns=["sky", "path", "id", "tree"])
    assert read(views={"a": A, "b": tags}, labels=CLASSES).y.features.shape == (36, 4)


def test_labels_among_the_features_are_found_though_some_items_have_none(read):
    views = {"a": frame(A, name=NAMES, dx=CLASSES), "b": frame(B, name=NAMES)}
    labels = pd.DataFrame({"name": NAMES, "y": CLASSES})[:30]
    with pytest.raises(InputError, match="'dx' repeats the labels"):
        read(id="name", views=views, labels=labels, skip_unlabelled=True)


def test_a_label_matrix_that_counts_from_0_is_not_put_beside_one_that_counts_from_1(read):
    with pytest.raises(InputError, match=r"classes 1 to 3, but other labels have a class '0'"):
        read(**parts({"labels": pd.DataFrame(MATRIX[:24])}, {"labels": MATRIX[24:]}))
    same = read(**parts({"labels": pd.DataFrame(MATRIX[:24])}, {"labels": pd.DataFrame(MATRIX[24:])}))
    assert np.array_equal(same.x.labels, MATRIX)


@pytest.mark.parametrize("headings", [[7157, 672, 1956, 4609, 3845], [0, 1, 2, 3, 4]])
def test_numbered_columns_in_another_order_are_refused(read, tmp_path, headings):
    table = pd.DataFrame(A, columns=headings)
    table[:24].to_csv(tmp_path / "train.csv", index=False)
    table[24:][headings[::-1]].to_csv(tmp_path / "test.csv", index=False)
    train = {"views": {"a": {"file": "train.csv", "header": True}, "b": B[:24]}}
    test = {"views": {"a": {"file": "test.csv", "header": True}, "b": B[24:]}}
    with pytest.raises(InputError, match="order them with `columns:`"):
        read(train=train, test=test)


def test_leading_zeros_make_no_other_class_or_group(read, tmp_path):
    (tmp_path / "train.csv").write_text("kind\n" + "01\n02\nother\n" * 8)
    (tmp_path / "test.csv").write_text("kind\n" + "01\n02\n" * 6)
    assert len(read(**parts({"labels": "train.csv:kind"}, {"labels": "test.csv:kind"})).classes) == 3
    with pytest.raises(InputError, match="on both sides"):
        read(**parts({"groups": "train.csv:kind"}, {"groups": "test.csv:kind"}))


def test_ids_with_leading_zeros_join_though_one_table_has_only_numbers(read, tmp_path):
    ids = [f"{number:03}" for number in range(35)]
    frame(A, name=[*ids, "extra"]).to_csv(tmp_path / "a.csv", index=False)
    frame(B[:35], name=ids)[::-1].to_csv(tmp_path / "b.csv", index=False)
    dataset = read(id="name", views={"a": "a.csv", "b": "b.csv"})
    assert len(np.intersect1d(dataset.x.items, dataset.y.items)) == 35


def test_a_mask_is_joined_on_its_tables_ids(read, tmp_path):
    table = pd.DataFrame({"name": NAMES, "is_test": IS_TEST})
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "meta.csv", index=False)
    entry = {"views": {"a": frame(A, name=NAMES), "b": frame(B, name=NAMES)}, "split": {"test": "meta.csv:is_test"}}
    dataset = read(id="name", **entry)
    assert dataset.x.ids[dataset.fixed_split.test.x].tolist() == NAMES[24:].tolist()
    with pytest.raises(InputError, match="name the `id:` column"):
        read(**entry)
    table[1:].to_csv(tmp_path / "meta.csv", index=False)
    with pytest.raises(InputError, match=r"lacks 1 id\(s\), such as 'p0'"):
        read(id="name", **entry)


def test_a_mask_in_a_views_own_table_is_no_feature(read, tmp_path):
    frame(A, is_test=IS_TEST).to_csv(tmp_path / "a.csv", index=False)
    dataset = read(views={"a": "a.csv", "b": B}, split={"test": "a.csv:is_test"})
    assert dataset.x.features.shape == A.shape
    assert dataset.fixed_split.test.x.tolist() == list(range(24, 36))


def test_descending_wavenumbers_may_be_a_header(read, tmp_path):
    for name in "ab":
        spectra = pd.DataFrame(RNG.random((36, 12)), columns=np.linspace(4000.5, 400.5, 12).round(2))
        spectra.to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError, match="header"):
        read(views={"a": "a.csv", "b": "b.csv"})


def test_a_matlab_stack_of_oblong_images_is_not_cut_along_its_height(read, tmp_path):
    savemat(tmp_path / "faces.mat", {name: RNG.random((14, 11, 36)) for name in "ab"})
    views = {name: {"file": f"faces.mat:{name}", "encoder": "hog"} for name in "ab"}
    with pytest.raises(InputError, match="samples: columns"):
        read(views=views)


def test_a_folder_that_python_would_sort_otherwise_is_pointed_out(read, tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(36):
        Image.new("L", (4, 5), number).save(tmp_path / "photos" / f"{number}.png")
    assert any("unlike in Python's sorted()" in note for note in read(views={"a": "photos", "b": B}).notes)
