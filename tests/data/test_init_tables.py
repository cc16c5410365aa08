"""What ``init`` makes of tables with several columns that could be the id, the labels or the split."""

import numpy as np
import pandas as pd
import pytest

from xmsearch.data.loading import load
from xmsearch.data.splits import splits
from xmsearch.data.starter import write_study
from xmsearch.study.file import read_study

RNG = np.random.default_rng(0)
ROWS, SHUFFLED = np.arange(60), RNG.permutation(60)
FEATURES = RNG.normal(size=(60, 4))
KINDS, SUBJECTS = np.array(["cat", "dog", "emu"])[RNG.permutation(ROWS % 3)], [f"p{row // 6}" for row in ROWS]
ROLES = np.array(["train"] * 30 + ["val"] * 10 + ["test"] * 20)


def view(rows=ROWS, **columns):
    """The features of these samples, with a little noise, after the columns."""
    features = pd.DataFrame(FEATURES[rows] + RNG.normal(size=(len(rows), 4)) / 1000).add_prefix("f")
    return pd.concat([pd.DataFrame(columns, index=features.index), features], axis=1)


def table(**columns):
    return pd.DataFrame(columns)


def with_index(frame):
    return frame.reset_index(names="")


@pytest.fixture
def init(tmp_path, monkeypatch):
    """The data set, its first split and the notes."""
    monkeypatch.chdir(tmp_path)

    def init(**tables):
        for name, frame in tables.items():
            frame.to_csv(f"{name}.csv", index=False)
        notes = write_study(tmp_path / "study.yaml", [f"{name}.csv" for name in tables])
        spec = read_study(tmp_path / "study.yaml").spec.datasets["mine"]
        (dataset,) = load("d", spec, tmp_path)
        return dataset, splits(dataset, spec, 0, 1)[0][0], notes

    return init


OWNER = ROWS.repeat(3)
COUNT = np.arange(180) + 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (view(image_id=ROWS + 1), with_index(view(OWNER, image_id=OWNER + 1))),
        (view(image_id=ROWS + 1), view(OWNER, id=COUNT, image_id=OWNER + 1)),
        (view(OWNER, id=RNG.permutation(COUNT), image_id=OWNER + 1), view(image_id=ROWS + 1)),
        (view(id=ROWS), with_index(view(SHUFFLED, id=SHUFFLED))),
        (view(image_id=7 * ROWS + 100).iloc[OWNER], view(OWNER, image_id=7 * OWNER + 100)),
    ],
    ids=["a saved index", "caption numbers", "shuffled caption numbers", "an index of equal length", "repeated ids"],
)
def test_views_are_joined_on_the_id_and_not_on_a_count(init, a, b):
    dataset, split, _ = init(a=a, b=b)
    pairs = dataset.pairs(split.train)
    np.testing.assert_allclose(dataset.x.features[pairs.x], dataset.y.features[pairs.y], atol=0.01)


@pytest.mark.parametrize("heading", ["index", "row_id"])
def test_shuffled_row_numbers_do_not_displace_ids_that_differ_a_little(init, heading):
    ids = [1000 + 7 * ROWS, np.append(1000 + 7 * ROWS[:-2], [5000, 5001])]
    a, b = (view(**{heading: RNG.permutation(60)}, sample_id=each) for each in ids)
    dataset, split, _ = init(a=a, b=b)
    pairs = dataset.pairs(split.train)
    np.testing.assert_allclose(dataset.x.features[pairs.x], dataset.y.features[pairs.y], atol=0.01)


def test_classes_named_train_and_person_are_only_classes(init):
    marks = np.eye(4, dtype=int)[ROWS % 4] | np.eye(4, dtype=int)[ROWS % 3]
    dataset, split, _ = init(a=view(), b=view(), labels=pd.DataFrame(marks, columns=["car", "dog", "person", "train"]))
    assert dataset.classes == ("car", "dog", "person", "train")
    assert dataset.fixed_split is None and len(split.train.x) == 42


def test_a_code_that_many_different_rows_share_is_a_class_and_no_id(init):
    dataset, _, _ = init(a=view(activity_id=1 + ROWS % 3), b=view(activity_id=1 + ROWS % 3))
    assert dataset.classes == ("1", "2", "3")


def test_labels_are_joined_on_the_id_and_not_on_a_saved_index(init):
    labels = with_index(table(id=SHUFFLED, label=KINDS[SHUFFLED]))
    dataset, _, _ = init(a=view(id=ROWS), b=view(id=ROWS), labels=labels)
    assert [dataset.classes[label] for label in dataset.x.labels] == KINDS.tolist()


def test_a_views_other_columns_do_not_displace_the_labels(init):
    dataset, _, _ = init(a=view(sex=["F", "M"] * 30), b=view(), labels=table(label=KINDS))
    assert dataset.classes == ("cat", "dog", "emu")


def test_a_file_that_is_not_named_like_labels_does_not_displace_a_views_classes(init):
    dataset, _, _ = init(a=view(activity=KINDS), b=view(activity=KINDS), who=table(who=SUBJECTS))
    assert dataset.classes == ("cat", "dog", "emu")


@pytest.mark.parametrize(
    "marks",
    [
        {"split": ROLES},
        {"split": np.where(ROLES == "val", "restval", ROLES)},
        {"is_test": (ROLES == "test") * 1},
        {"is_train": (ROLES != "test") * 1},
        {f"{role}_mask": (role == ROLES) * 1 for role in ("train", "val", "test")},
    ],
)
def test_a_table_of_roles_is_the_split_and_not_the_labels(init, marks):
    names = [f"s{row}" for row in ROWS]
    dataset, split, _ = init(a=view(id=names), b=view(id=names), meta=table(id=names, **marks).iloc[SHUFFLED])
    assert not dataset.labelled
    assert dataset.x.ids[split.test.x].tolist() == names[40:]


def test_roles_without_test_rows_are_said_to_go_unused(init):
    _, _, notes = init(a=view(), b=view(), meta=table(label=KINDS, split=np.where(ROLES == "test", "val", ROLES)))
    assert "meta.csv lacks training or test rows, so the split is drawn." in notes


@pytest.mark.parametrize(
    "tables",
    [
        {"a": view(label=KINDS, subject=SUBJECTS), "b": view(label=KINDS, subject=SUBJECTS)},
        {"a": view(), "b": view(subject=SUBJECTS), "labels": table(label=KINDS)},
        {"a": view(), "b": view(), "labels": table(subject=SUBJECTS, label=KINDS)},
    ],
)
def test_subjects_stay_on_one_side_wherever_their_column_is(init, tables):
    dataset, split, _ = init(**tables)
    assert dataset.classes == ("cat", "dog", "emu")
    assert not set(split.train.x // 6) & set(split.test.x // 6)
