"""Saving and loading: what a state may hold, damaged files, and users' own files."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.made import pairs, train
from xmsearch import InputError, load_model
from xmsearch.models.index import load_index

X, Y = pairs()
FORMAT_1 = Path(__file__).parents[1] / "released" / "format1" / "models"
KEEPER = """
import collections, functools, threading
import numpy as np
from sklearn.linear_model import Ridge
from xmsearch import Matcher

Pair = collections.namedtuple("Pair", "x y")

class Box:
    def __init__(self, value):
        self.value, self.box = value, self

def double(rows):
    return 2 * rows

def local():
    class Hidden:
        pass
    return Hidden()

class Keeper(Matcher):
    def fit(self, X, Y):
        self.kept_ = {{"it": {}}}
        return self
"""


def keeping(expression, folder):
    (folder / "keeper.py").write_text(KEEPER.format(expression))
    return train(X, Y, "keeper.py:Keeper", folder)


def test_a_state_may_hold_containers_functions_and_plain_objects(tmp_path):
    kept = "[Box(X), Pair(X, {1}), collections.defaultdict(list), double, np.tanh, Ridge().fit(X, Y), np.float32]"
    keeping(kept, tmp_path).save(tmp_path / "saved")
    box, pair, lists, double, tanh, ridge, dtype = load_model(tmp_path / "saved", trust_code=True).matcher.kept_["it"]
    assert box.box is box and box.value is pair.x and pair.y == {1}
    np.testing.assert_array_equal(box.value, X)
    assert (lists["new"], double(2), tanh, dtype, ridge.predict(X).shape) == ([], 4, np.tanh, np.float32, Y.shape)


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("lambda rows: rows", "a lambda; use a function"),
        ("local()", "define Hidden at the top level"),
        ("threading.Lock()", "local variable"),
        ("(row for row in X)", "local variable"),
        ("functools.partial(lambda a: a, 1)", "local variable"),
    ],
)
def test_what_cannot_be_saved_is_named_with_the_remedy(expression, said, tmp_path):
    with pytest.raises(InputError, match=rf"self\.kept_\['it'\] is .*{said}"):
        keeping(expression, tmp_path).files()


def test_another_models_arrays_are_refused_even_if_they_fit(tmp_path):
    train(X, Y).save(tmp_path / "one")
    train(X + 1, Y).save(tmp_path / "other")
    shutil.copy(tmp_path / "other" / "arrays.npz", tmp_path / "one")
    with pytest.raises(InputError, match=r"arrays\.npz is damaged, or belongs to another model"):
        load_model(tmp_path / "one")


@pytest.mark.parametrize(("method", "other"), [("cca", "gcdl"), ("gcdl", "cca"), ("cca", "random"), ("gmlda", "pls")])
def test_another_models_arrays_are_refused_in_format_1(method, other, tmp_path):
    shutil.copy(FORMAT_1 / method / "model.json", tmp_path)
    shutil.copy(FORMAT_1 / other / "arrays.npz", tmp_path)
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("arrays.npz", lambda content: content[:-40]),
        ("model.json", lambda content: content[:200]),
        ("model.json", lambda content: content.replace(b'"cosine"', b'"dot"')),
        ("model.json", lambda content: content.replace(b"cca:CCA", b"cca:CCB")),
        ("model.json", lambda _: b"[" * 100_000),
        ("model.json", lambda _: b"[]"),
    ],
)
def test_damage_gives_a_message(name, damage, tmp_path):
    train(X, Y).save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def test_a_format_1_model_is_saved_again_as_format_2(tmp_path):
    shutil.copytree(FORMAT_1 / "rlpls", tmp_path, dirs_exist_ok=True)
    old = load_model(tmp_path)
    old.save(tmp_path)
    rows = pairs(widths=old.n_features)
    assert b'"format": 2' in (tmp_path / "model.json").read_bytes()
    np.testing.assert_array_equal(load_model(tmp_path).similarity(*rows), old.similarity(*rows))


@pytest.mark.parametrize("name", ["model.json", "arrays.npz", "index.json", "index.npz", "model/notes.txt"])
def test_saving_overwrites_none_of_the_users_files(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"format": "mine"}')
    before, model = sorted(tmp_path.rglob("*")), train(X, Y)
    saved = model if name in ("model.json", "arrays.npz") else model.index(Y, "b")
    with pytest.raises(InputError, match="choose another folder"):
        saved.save(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before and (tmp_path / name).read_text() == '{"format": "mine"}'


def test_an_index_replaces_an_earlier_one_and_refuses_another_model(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for count in (5, 9):
        train(X, Y).index(Y[:count], "b").save(tmp_path)
    assert len(load_index(tmp_path)) == 9 and (tmp_path / "notes.txt").read_text() == "mine"
    train(X + 1, Y).save(tmp_path / "model")
    with pytest.raises(InputError, match="not the model that made this index"):
        load_index(tmp_path)
