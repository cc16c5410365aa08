import pytest
from pydantic import ValidationError

from xmsearch.data.spec import DatasetSpec

VIEWS = {"a": "a.csv", "b": "b.csv"}
PART = {"views": VIEWS}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"source": "wikki"}, "did you mean 'wiki'"),
        ({"source": "mfeat", "path": "x"}, "'path' does not apply"),
        ({"source": "mfeat", "views": ["fou", "karr"]}, "did you mean 'kar'"),
        ({"source": "mfeat", "views": ["fou", "fou"]}, "two or more different"),
        ({"source": "mfeat", "views": VIEWS}, "list of names"),
        ({"source": "cuhk", "queries": ["sketches"]}, "did you mean 'sketch'"),
        ({"source": "cuhk", "preprocess": {"standardise": True}}, "did you mean 'standardize'"),
        ({"source": "cuhk", "preprocess": {"photo": {"pca": 1.5}}}, "not 1.5"),
        ({"source": "cuhk", "preprocess": {"pca": True}}, "not True"),
        ({"source": "wiki", "labels": "y.csv"}, "'labels' does not apply"),
        ({"source": "wiki", "split": {"train_first": 100}}, "cannot be split by a list"),
        ({"source": "wiki", "unpaired": [2]}, "such as"),
        ({"source": "wiki", "unpaired": {"image": 2}}, "view 'text'"),
        ({"source": "files"}, "two or more"),
        ({"source": "files", "train": PART}, "go together"),
        ({"source": "files", "train": PART, "test": PART, "split": {"test_fraction": 0.2}}, "cannot stand beside"),
        ({"source": "files", **PART, "labels": {"a": "l.csv"}}, "view 'b'"),
        ({"source": "files", **PART, "split": {"test_fraction": 0.2, "train": "i.csv"}}, "different ways"),
    ],
)
def test_mistakes_are_named(entry, message):
    with pytest.raises(ValidationError, match=message) as caught:
        DatasetSpec(**entry)
    assert caught.value.error_count() == 1


def test_a_nested_mistake_has_the_path_that_the_user_typed():
    with pytest.raises(ValidationError) as caught:
        DatasetSpec(source="files", views={"a": {"file": "a.csv", "heder": True}, "b": "b.csv"})
    assert [error["loc"] for error in caught.value.errors()] == [("views", "a", "heder")]


def test_preprocessing_is_resolved_over_the_defaults():
    spec = DatasetSpec(source="cuhk", preprocess={"sqrt": True, "photo": {"pca": None}})
    assert spec.preprocessing("photo") == {"unit": True, "pca": None, "sqrt": True}
    assert spec.preprocessing("sketch") == {"unit": True, "pca": 80, "sqrt": True}


def test_a_spec_survives_a_dump():
    spec = DatasetSpec(source="files", views=VIEWS, labels={"a": "a.csv:y", "b": "l.npy"}, split={"train_first": 3})
    assert DatasetSpec(**spec.model_dump()) == spec


@pytest.mark.parametrize(
    ("entry", "split", "expected"),
    [
        ({"source": "hfb", **PART}, {"test_fraction": 0.4}, {"test_fraction": 0.4, "unseen_classes": True}),
        ({"source": "hfb", **PART}, {"per_class": 3}, {"test_fraction": 0.3, "unseen_classes": True, "per_class": 3}),
        ({"source": "hfb", **PART}, {"unseen_classes": False}, {"test_fraction": 0.3}),
        ({"source": "hfb", **PART}, {"train_first": 9}, {"train_first": 9}),
        ({"source": "ixmas", **PART}, {"test_fraction": 0.4}, {"test_fraction": 0.4, "unseen_classes": True}),
        ({"source": "wiki-reduced"}, {"test_fraction": 0.4}, {"test_fraction": 0.4, "per_class": 100}),
    ],
)
def test_a_source_s_protocol_survives_a_changed_split(entry, split, expected):
    spec = DatasetSpec(**entry, split=split)
    assert spec.protocol.model_dump(exclude_defaults=True) == expected
    assert DatasetSpec(**spec.model_dump()).protocol == spec.protocol
