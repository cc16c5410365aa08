import numpy as np
import pandas as pd
import pytest

from xmsearch.core.dataset import Rows
from xmsearch.core.errors import InputError

VIEWS = {"x": "x.npy", "y": "y.npy"}
TABLES = {"x": "x.csv", "y": "y.csv"}


@pytest.fixture
def put(tmp_path, xyl):
    def put(**arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)

    return put


@pytest.fixture(params=[[f"s{n}" for n in range(30)], [2**60 + n for n in range(30)], list(range(30))])
def shuffled(request, tmp_path, xyl):
    """x.csv, y.csv and l.csv, each in its own order of ids."""
    frames = {}
    for step, name, values in zip((1, 7, 11), "xyl", xyl, strict=True):
        frame = pd.DataFrame(values, index=pd.Index(request.param, name="id")).add_prefix("f")
        frames[name] = frame.iloc[np.arange(30) * step % 30]
        frames[name].to_csv(tmp_path / f"{name}.csv")
    return frames


def test_views_and_labels_are_joined_on_ids(read, shuffled, xyl):
    dataset = read(views=TABLES, labels="l.csv", id="id")
    for got, expected in zip((dataset.x.features, dataset.y.features, dataset.y.labels), xyl, strict=True):
        assert np.array_equal(got, expected)


@pytest.mark.parametrize(
    "entry",
    [
        {"views": TABLES},
        {"views": {"x": "x.csv", "y": "y.npy"}, "labels": "l.csv"},
        {"views": {"x": "x.npy", "y": "y.csv"}, "labels": "l.csv"},
        {"views": TABLES, "labels": "l.npy", "id": "id"},
    ],
)
def test_ids_in_another_order_never_pair_by_position(read, shuffled, entry):
    with pytest.raises(InputError, match="`id:`"):
        read(**entry)


def test_a_missing_id_makes_no_pair(tmp_path, read, shuffled, xyl):
    shuffled["y"].iloc[1:].to_csv(tmp_path / "y.csv")
    dataset = read(views=TABLES, id="id")
    X, Y, _, _ = dataset.take(dataset.pairs(Rows(np.arange(30), np.arange(29))))
    assert np.array_equal(X, xyl[0][1:]) and np.array_equal(Y, xyl[1][1:])
    assert any("y.csv lacks 1 id" in note for note in dataset.notes)


def test_a_split_by_id(tmp_path, read, shuffled):
    (tmp_path / "test.txt").write_text("\n".join(map(str, shuffled["y"].index[1:4])))
    assert read(views=TABLES, id="id", split={"test": "test.txt"}).fixed_split.test.x.tolist() == [7, 14, 21]


@pytest.mark.parametrize("code", [lambda hot: hot, lambda hot: hot.T.astype(bool), lambda hot: 2 * hot - 1])
def test_one_hot_labels_are_classes(read, put, xyl, code):
    put(hot=code(np.eye(3)[xyl[2]]))
    assert np.array_equal(read(views=VIEWS, labels="hot.npy").x.labels, xyl[2])


def test_unlabelled_rows(read, put, xyl):
    hot = np.eye(3)[xyl[2]]
    hot[4], hot[5] = 0, 1
    put(hot=hot)
    with pytest.raises(InputError, match=r"row 5.*skip_unlabelled"):
        read(views=VIEWS, labels="hot.npy")
    dataset = read(views=VIEWS, labels="hot.npy", skip_unlabelled=True)
    assert np.array_equal(dataset.x.labels, np.delete(hot, 4, axis=0))
    assert read(views=VIEWS, labels="hot.npy", classes=[1, 3], skip_unlabelled=True).x.labels.shape[1] == 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.arange(29) % 3, "samples differ.*29 × 1"), (np.arange(30) / 7, "whole numbers"), (np.ones(30), "1 class")],
)
def test_bad_labels(read, put, labels, message):
    put(bad=labels)
    with pytest.raises(InputError, match=message):
        read(views=VIEWS, labels="bad.npy")


def test_without_labels_each_pair_is_a_class(read, xyl):
    dataset = read(views=VIEWS)
    assert (dataset.labelled, dataset.unseen_classes, dataset.y.labels.tolist()) == (False, True, list(range(30)))


def test_unpaired_views_share_class_numbers(read, put, xyl):
    put(few=xyl[1][:9], lx=np.array(["a", "b", "c"])[xyl[2]], ly=np.array(list("cbacbacba")))
    dataset = read(views={"x": "x.npy", "y": "few.npy"}, labels={"x": "lx.npy", "y": "ly.npy"})
    assert not dataset.paired and dataset.y.labels.tolist() == [2, 1, 0] * 3
    put(ly=np.array(list("bababaaba")))
    with pytest.raises(InputError, match="class 'c' has no sample in view 'y'"):
        read(views={"x": "x.npy", "y": "few.npy"}, labels={"x": "lx.npy", "y": "ly.npy"})


@pytest.mark.parametrize("base", [0, 1])
def test_indices_count_from_either_base(read, put, base):
    put(tr=np.arange(10, 30) + base, te=np.arange(10.0) + base)
    split = read(views=VIEWS, labels="l.npy", split={"train": "tr.npy", "test": "te.npy"}).fixed_split
    assert (split.train.x.tolist(), split.test.y.tolist()) == (list(range(10, 30)), list(range(10)))


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (range(21), range(20, 30), "must not overlap"),
        (range(1, 20), range(20, 30), "index_base"),
        (range(20), range(20, 31), "do not fit 30"),
        ([1, 2, 2, 0], range(20, 30), "index 2 2 times"),
    ],
)
def test_bad_indices(read, put, train, test, message):
    put(tr=train, te=test)
    with pytest.raises(InputError, match=message):
        read(views=VIEWS, split={"train": "tr.npy", "test": "te.npy"})


def test_masks_columns_and_counts_agree(read, put):
    put(mask=np.arange(30) < 20, words=np.repeat(["Train", "val", "test"], 10))
    for split in ({"train": "mask.npy"}, {"column": "words.npy"}, {"train_first": 20}):
        assert read(views=VIEWS, split=split).fixed_split.test.x.tolist() == list(range(20, 30))


def test_unseen_classes_are_detected_and_numbered_last(read, put):
    put(people=np.repeat([5, 6, 7, 8, 1, 2], 5))
    dataset = read(views=VIEWS, labels="people.npy", split={"train_first": 20})
    assert dataset.unseen_classes and dataset.classes == tuple("567812")
    assert not read(views=VIEWS, labels="l.npy", split={"train_first": 20}).unseen_classes


def test_a_group_on_both_sides_of_a_given_split(read, put):
    put(actors=np.arange(30) // 3)
    with pytest.raises(InputError, match="such as '6', are on both sides"):
        read(views=VIEWS, groups="actors.npy", split={"train_first": 20})


def test_train_and_test_must_fit_together(tmp_path, read, put, xyl):
    x, y, _ = xyl
    pd.DataFrame(x, columns=list("abcdef")).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(x + 1, columns=list("bacdef")).to_csv(tmp_path / "b.csv", index=False)
    put(y2=y + 1)
    train = {"views": {"x": "a.csv", "y": "y.npy"}}
    for file, message in (("b.csv", "column 'a' where"), ("y.npy", "6 columns in"), ("a.csv", "same samples")):
        with pytest.raises(InputError, match=message):
            read(train=train, test={"views": {"x": file, "y": "y2.npy"}})


@pytest.mark.parametrize("heading", ["id", "patient", "MRN"])
@pytest.mark.parametrize("saved_index", [False, True])
def test_ids_beside_chosen_columns_are_checked_too(tmp_path, read, xyl, heading, saved_index):
    ids = 1000 + 3 * np.arange(30)
    x, y, labels = (pd.DataFrame(values).add_prefix("f").assign(**{heading: ids}) for values in xyl)
    x.to_csv(tmp_path / "x.csv", index=False)
    y[::-1].to_csv(tmp_path / "y.csv", index=saved_index)
    labels[::-1].to_csv(tmp_path / "l.csv", index=saved_index)
    views = {name: {"file": f"{name}.csv", "columns": ["f*"]} for name in "xy"}
    for entry in ({"views": views}, {"views": views | {"y": "y.npy"}, "labels": "l.csv:f0"}):
        with pytest.raises(InputError, match="`id:`"):
            read(**entry)
    assert np.allclose(read(views=views, id=heading).y.features, xyl[1])


def test_ids_that_agree_are_not_compared_with_one_another(tmp_path, read, xyl):
    for name, values in zip("xy", xyl, strict=False):
        frame = pd.DataFrame(values).add_prefix("f").assign(patient=np.arange(30) * 7 % 30)
        frame[::-1].to_csv(tmp_path / f"{name}.csv")
    assert np.allclose(read(views=TABLES).y.features, xyl[1][::-1])


def test_semicolons_between_labels_do_not_split_a_comma_file(tmp_path, read, xyl):
    tags = ["a" if row % 7 == 0 else "a;b" if row % 2 else "b;c" for row in range(30)]
    pd.DataFrame({"patient": [f"p{row}" for row in range(30)], "tags": tags}).to_csv(tmp_path / "l.csv", index=False)
    with pytest.raises(InputError, match="label_separator"):
        read(views=VIEWS, labels="l.csv:tags")


def test_headings_are_found_in_any_letter_case_but_the_exact_one_wins(tmp_path, read, xyl):
    frame = pd.DataFrame(xyl[0]).add_prefix("F").assign(LABEL=xyl[2], kind=xyl[2] // 2, Kind=xyl[2])
    frame.to_csv(tmp_path / "x.csv", index=False)
    for label in ("label", "Kind"):
        dataset = read(views={"x": {"file": "x.csv", "columns": ["f*"], "label": label}, "y": "y.npy"})
        assert np.array_equal(dataset.x.features, xyl[0]) and np.array_equal(dataset.x.labels, xyl[2])


def with_empty_row(path, values, row, **columns):
    frame = pd.DataFrame(values).add_prefix("f").assign(**columns)
    frame.loc[row] = None
    frame.to_csv(path, index=False)


def test_an_empty_row_in_both_views_does_not_shift_the_labels(tmp_path, read, xyl):
    for name, values in zip("xy", xyl, strict=False):
        with_empty_row(tmp_path / f"{name}.csv", values, 7)
    (tmp_path / "l.txt").write_text("\n".join(map(str, [0, *xyl[2][1:]])))
    with pytest.raises(InputError, match="line 9 is empty"):
        read(views=TABLES, labels="l.txt")


def test_empty_rows_do_not_shift_views_that_bring_their_own_labels(tmp_path, read, xyl):
    for name, values, row in zip("xy", xyl, (2, 7), strict=False):
        with_empty_row(tmp_path / f"{name}.csv", values, row, label=np.repeat(list("abc"), 10))
    with pytest.raises(InputError, match="is empty"):
        read(views={name: {"file": file, "label": "label"} for name, file in TABLES.items()})


def test_an_empty_row_does_not_shift_a_split(tmp_path, read, xyl):
    for name, values in zip("xy", xyl, strict=False):
        with_empty_row(tmp_path / f"{name}.csv", values, 7)
    with pytest.raises(InputError, match="line 9 is empty"):
        read(views=TABLES, split={"train_first": 20})
