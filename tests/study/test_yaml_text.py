"""Studies given as dicts, and YAML that is built to do harm."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from xmsearch.core.errors import InputError
from xmsearch.study.file import read_study
from xmsearch.study.yaml_text import render

STUDY = {"datasets": {"digits": {"source": "mfeat"}}, "methods": {"cca": {}}}
TEXT = "datasets: {digits: {source: mfeat}}\nmethods: {cca: {}}\n"


def read_text(folder, text):
    (folder / "s.yaml").write_text(text)
    return read_study(folder / "s.yaml")


def test_a_dict_is_the_same_study_as_its_file(tmp_path):
    study = read_study(STUDY | {"repeats": np.int64(3)})
    assert (study.path, study.base) == (None, Path.cwd())
    assert study.spec == read_text(tmp_path, TEXT + "name: study\nrepeats: 3").spec
    assert study.spec == read_text(tmp_path, study.text).spec


def test_a_mistake_in_a_dict_is_named_by_its_key():
    with pytest.raises(InputError, match=r"^search\.trails: unknown key 'trails'"):
        read_study(STUDY | {"search": {"trails": 2}})
    with pytest.raises(InputError, match=r"^methods\.cca: no$"), read_study(STUDY).blaming("methods", "cca"):
        raise InputError("no")


def test_objects_are_shown_as_placeholders():
    objects = {"a": np.ones((30, 2)), "b": pd.DataFrame(np.ones((30, 4))), "c": [0] * 30, "d": Path, "e": read_text}
    assert render(objects).splitlines() == [
        "a: <ndarray 30 × 2>",
        "b: <DataFrame 30 × 4>",
        "c: <list of 30>",
        "d: <class Path>",
        "e: <function read_text>",
    ]


def bomb(form):
    levels = [f"k{n}: &k{n} " + form.format(", ".join([f"*k{n - 1}"] * 9)) for n in range(1, 12)]
    return "\n".join(["k0: &k0 {a: 1}", *levels])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (bomb("[{}]"), "aliases written out"),
        (bomb("{{<<: [{}]}}"), "aliases written out"),
        ("seed: &a [*a]", "line 3: the alias"),
        ("seed: " + "[" * 5000 + "]" * 5000, "line 3: values are nested"),
        ("seed: !!int one", "not valid YAML"),
        ("seed: 2024-13-45", "line 3: seed: should be a valid integer"),
    ],
    ids=["aliases", "merges", "loop", "nesting", "tag", "date"],
)
def test_harmful_yaml_is_refused(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        read_text(tmp_path, TEXT + text)


@pytest.mark.parametrize("name", ["2024-13-45", "2024-05-01"])
def test_a_date_is_a_name(tmp_path, name):
    assert read_text(tmp_path, f"{TEXT}name: {name}").spec.name == name


def test_aliases_still_share_settings(tmp_path):
    text = "datasets: {a: &a {source: mfeat}, b: {<<: *a, views: [fou, kar]}}\nmethods: {cca: {}}"
    assert read_text(tmp_path, text).spec.datasets["b"].source == "mfeat"
