import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.data import released_splits as released
from xmsearch.core.dataset import Dataset, Rows, Split, View
from xmsearch.core.errors import InputError
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import default_rounds, folds, named_apart, splits

LABELS = np.random.default_rng(0).permutation(np.repeat(np.arange(8), 15))
EVERY = Split("all", Rows(np.arange(120), np.arange(120)), Rows(np.arange(0), np.arange(0)))


def make(labels=LABELS, labels_y=None, groups=None, **options):
    x = View("a", np.zeros((len(labels), 1)), np.arange(len(labels)), labels, groups)
    y = (
        replace(x, name="b")
        if labels_y is None
        else View("b", np.zeros((len(labels_y), 1)), len(labels) + np.arange(len(labels_y)), labels_y)
    )
    return Dataset("d", x, y, **options)


def spec(**entry):
    return DatasetSpec(source="files", views={"a": "a", "b": "b"}, **entry)


def plain(some):
    return [[split.name, *(rows.tolist() for rows in (split.train.x, split.train.y, split.test.x))] for split in some]


KINDS = {
    "classes": make(),
    "unseen": make(unseen_classes=True),
    "groups": make(groups=np.arange(120) // 10),
    "unseen groups": make(groups=LABELS // 2, unseen_classes=True),
    "unpaired": make(labels_y=np.roll(LABELS, 7)),
    "multi-label": make(np.eye(8, dtype=bool)[LABELS] | np.eye(8, dtype=bool)[LABELS[::-1] % 3]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_folds_partition_the_training_rows(kind):
    dataset = KINDS[kind]
    ((split,),) = splits(dataset, spec(split={"test_fraction": 0.25}), 0, 1)
    made = folds(dataset, split, 3, 0)
    assert abs(len(split.test.x) - 30) <= 2
    for side in "xy":
        train = getattr(split.train, side)
        assert sorted([*train, *getattr(split.test, side)]) == list(range(120))
        assert np.array_equal(np.sort(np.concatenate([getattr(fold.test, side) for fold in made])), train)
        for fold in made:
            assert np.array_equal(getattr(fold.train, side), np.setdiff1d(train, getattr(fold.test, side)))
    for part in (split, *made, *folds(dataset, split, 1, 0)):
        assert dataset.aligned(part.train) == dataset.paired
        for whole in (dataset.x.groups, LABELS if dataset.unseen_classes else None):
            assert whole is None or not set(whole[part.train.x]) & set(whole[part.test.x])


def test_every_class_gets_its_share():
    for k, count in ((1, 5), (3, 5), (5, 3)):
        assert all(np.bincount(LABELS[fold.test.x]).tolist() == [count] * 8 for fold in folds(make(), EVERY, k, 1))


def test_repeats_differ_extend_and_are_shared_by_a_family():
    dataset = make(family="f")
    five = [plain(repeat) for repeat in splits(dataset, spec(), 0, 5)]
    assert [plain(repeat) for repeat in splits(replace(dataset, name="other"), spec(), 0, 2)] == five[:2]
    assert len({str(repeat[0][1:]) for repeat in five}) == 5
    assert plain(splits(dataset, spec(), 1, 1)[0]) != five[0]


@pytest.mark.parametrize("kind", ["classes", "unseen", "groups"])
@pytest.mark.parametrize("k", [1, 3])
def test_folds_ignore_the_test_rows_and_the_class_numbers(kind, k):
    dataset, train = KINDS[kind], replace(EVERY, train=Rows(np.arange(90), np.arange(90)))
    groups = None if dataset.x.groups is None else 50 - dataset.x.groups[:100]
    other = make(np.r_[20 - LABELS[:90], [0] * 10], groups=groups, unseen_classes=dataset.unseen_classes)
    assert plain(folds(other, train, k, 3)) == plain(folds(dataset, train, k, 3))


def test_unpaired_training_is_nested_and_redrawn_on_a_fixed_split():
    fixed = Split("fixed", Rows(np.arange(100), np.arange(100)), Rows(np.arange(100, 120), np.arange(100, 120)))
    dataset = make(fixed_split=fixed)
    assert splits(dataset, spec(), 0, 2) == [[fixed], [fixed]]
    (first,), (second,) = splits(dataset, spec(unpaired={"b": 2, "a": 4}), 0, 2)
    assert first.name != second.name and not np.array_equal(first.train.x, second.train.x) and first.test is fixed.test
    for rows, scale in ((first.train, 2), *((fold.train, 1) for fold in folds(dataset, first, 2, 0))):
        assert [set(np.bincount(LABELS[side])) for side in (rows.x, rows.y)] == [{2 * scale}, {scale}]
        assert np.array_equal(dataset.pairs(rows).x, rows.y)


def test_leave_one_class_out_folds_rank_against_all_training_rows():
    dataset = make(unseen_classes=True, leave_one_class_out=True)
    split = splits(dataset, spec(split={"leave_one_class_out": True}), 0, 1)[0][0]
    for fold in folds(dataset, split, 3, 0):
        assert fold.gallery is split.train and not set(LABELS[fold.train.x]) & set(LABELS[fold.test.x])


def test_what_is_too_small_is_named():
    classes = (*"abcdefgh", "rare")
    labels = np.r_[LABELS[:-2], 8, 8]
    with pytest.raises(InputError, match=r"class 'rare' has only 1 .* a test set; correct its label"):
        splits(make(np.r_[LABELS[:-1], 8], classes=classes), spec(), 0, 1)
    with pytest.raises(InputError, match="class 'rare' has too few groups"):
        folds(make(labels, groups=np.arange(120) // 10, classes=classes), EVERY, 3, 0)
    with pytest.raises(InputError, match="8 classes are too few"):
        folds(KINDS["unseen"], EVERY, 5, 0)
    with pytest.raises(InputError, match="drawing 11 a class"):
        splits(make(), spec(unpaired=[2, 11]), 0, 1)


@pytest.mark.parametrize("case", released.CASES)
def test_data_without_repeated_rows_is_split_as_it_was_in_the_first_release(tmp_path, case):
    expected = json.loads(Path(released.__file__).with_suffix(".json").read_text())[case]
    released.write_files(tmp_path)
    entry = DatasetSpec(source="files", **released.CASES[case])
    dataset = load("d", entry, tmp_path)[-1]
    first, second = splits(dataset, entry, 3, 2)
    assert released.as_text([first[0], second[-1]]) == expected["splits"]
    if expected["folds"]:
        assert released.as_text([folds(dataset, first[0], k, 5)[0] for k in (2, 1)]) == expected["folds"]


@pytest.mark.parametrize("split", [None, {"train_first": 90}, {"unseen_classes": True}])
@pytest.mark.parametrize("labels", [LABELS, None])
def test_a_learning_curve_nests_its_training_sets_and_keeps_the_test(split, labels):
    views = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 120, 3)), strict=True))
    whole = DatasetSpec(source="files", views=views, labels=labels, split=split)
    curve = whole.model_copy(update={"train_sizes": [60, 24, 32]})
    datasets = load("d", curve, Path())
    assert [(each.name, each.curve) for each in datasets] == [("d/24", "d"), ("d/32", "d"), ("d/60", "d")]
    small, medium, large = (splits(dataset, curve, 0, 2)[1][0] for dataset in datasets)
    (full,) = splits(load("d", whole, Path())[0], whole, 0, 2)[1]
    assert [len(each.train.x) for each in (small, medium, large)] == [24, 32, 60]
    assert set(small.train.x) < set(medium.train.x) < set(large.train.x) < set(full.train.x)
    assert all(np.array_equal(each.test.x, full.test.x) for each in (small, medium, large))
    if not datasets[0].unseen_classes:
        assert np.bincount(LABELS[small.train.x]).tolist() == [3] * 8
    with pytest.raises(InputError, match="asks for 119 items"):
        splits(replace(datasets[0], train_size=119), curve, 0, 1)


def test_a_few_unseen_classes_get_a_second_round_of_folds():
    dataset = make(np.arange(120), labelled=False, unseen_classes=True)
    large = make(np.arange(300), labelled=False, unseen_classes=True)
    assert default_rounds(dataset, EVERY) == 2
    assert default_rounds(make(), EVERY) == 1
    assert default_rounds(large, replace(EVERY, train=Rows(np.arange(300), np.arange(300)))) == 1
    made = folds(dataset, EVERY, 3, 0, rounds=2)
    assert plain(made[:3]) == plain(folds(dataset, EVERY, 3, 0))
    assert len({tuple(fold.test.x) for fold in made}) == 6
    assert np.bincount(np.concatenate([fold.test.x for fold in made])).tolist() == [2] * 120


def test_named_apart_gives_every_repeat_its_own_names_and_keeps_the_rows():
    left_out = splits(make(), spec(split={"leave_one_class_out": True}), 0, 3)
    apart = named_apart(left_out)
    names = [split.name for repeat in apart for split in repeat]
    assert len(set(names)) == len(names) == 3 * len(left_out[0])
    assert apart[0] == left_out[0]
    assert all(new.train is old.train and new.test is old.test for new, old in zip(apart[2], left_out[2], strict=True))


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_every_fold_trains_on_the_rare_classes(k):
    labels = np.r_[LABELS[:-3], 8, 8, 9]
    drawn = folds(make(labels), EVERY, k, 0)
    assert all(set(labels[fold.train.x]) == set(range(10)) for fold in drawn)
    if k > 1:
        assert sorted(np.concatenate([fold.test.x for fold in drawn])) == list(range(119))


def test_queries_cluster_by_the_larger_of_group_and_unseen_class():
    sessions, sites = 2 * LABELS + np.arange(120) % 2, LABELS // 2
    assert np.array_equal(make(groups=sessions, unseen_classes=True).clusters("x"), LABELS)
    assert np.array_equal(make(groups=sites, unseen_classes=True).clusters("x"), sites)
    assert np.array_equal(make(groups=sessions).clusters("x"), sessions)


@pytest.mark.parametrize("counts", [[2, 3], [3, 2], [2, 4], [2, 9]])
def test_three_folds_fit_two_samples_a_class(counts):
    ((split,),) = splits(make(), spec(unpaired=counts), 0, 1)
    for fold in folds(make(), split, 3, 0):
        assert len(fold.test.x) and len(fold.test.y)
        assert set(LABELS[fold.train.x]) == set(LABELS[fold.train.y]) == set(range(8))


def test_a_fold_of_one_class_is_refused():
    rows = Rows(np.arange(12), np.arange(12))
    with pytest.raises(InputError, match="too few samples for 3 validation folds"):
        folds(make(np.arange(12) % 10), Split("all", rows, EVERY.test), 3, 0)
