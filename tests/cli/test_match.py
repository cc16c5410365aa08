"""A model that was trained on tables reads new ones by their headings."""

import numpy as np
import pandas as pd
import pytest

from xmsearch import InputError, load_model
from xmsearch.core.dataset import Rows, Split
from xmsearch.core.memo import Memo
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.fitting.fit import Fit, Material, run_fit
from xmsearch.models.matching import matches, open_search
from xmsearch.usercode import code


@pytest.fixture
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, frames = np.random.default_rng(0), []
    for name in "ab":
        frame = pd.DataFrame(rng.normal(size=(30, 12))).add_prefix(name)
        frame.insert(0, "patient", [f"p{row}" for row in range(30)])
        frame.to_csv(f"{name}.csv", index=False)
        frames.append(frame)
    (dataset,) = load("d", DatasetSpec(source="files", id="patient", views={"a": "a.csv", "b": "b.csv"}), tmp_path)
    rows = Rows(np.arange(30), np.arange(30))
    fit = Fit("", "", {}, {"x": {}, "y": {}}, 0, ("map",), "model")
    outcome = run_fit(Material(dataset, Split("", rows, rows)), code.find("cca", tmp_path), fit, Memo(0))
    for name, content in outcome.model.items():
        (tmp_path / name).write_bytes(content)
    return load_model(tmp_path), *frames


def best(model, queries, gallery, view=None):
    return [(query, found) for query, _, found, *_ in matches(*open_search(model, queries, gallery, view), 1)]


def test_columns_are_found_by_name_and_rows_named_by_their_ids(trained):
    model, a, b = trained
    scores = model.similarity(a.to_numpy()[:, 1:].astype(float), b.to_numpy()[:, 1:].astype(float))
    expected = [(f"p{row}", f"p{found}") for row, found in enumerate(scores.argmax(axis=1))]
    a.sort_index(axis=1).assign(age=1.5).rename(columns=str.upper).to_csv("sorted.csv", index=False)
    b[::-1].to_csv("indexed.csv")
    a.set_index("patient").sort_index(axis=1).T.to_csv("turned.csv")
    for queries in ("a.csv", "sorted.csv", "turned.csv"):
        assert best(model, queries, "indexed.csv") == expected
    assert np.allclose(model.similarity(a.sort_index(axis=1), b), scores)


def test_other_headings_are_refused_but_none_will_do(trained):
    model, a, _ = trained
    a.rename(columns={"a3": "other"}).to_csv("renamed.csv", index=False)
    with pytest.raises(InputError, match="no column 'a3'"):
        best(model, "renamed.csv", "b.csv")
    pd.DataFrame(a.to_numpy()[:, 1:]).to_csv("numbered.csv")
    found = [[item for _, item in best(model, queries, "b.csv")] for queries in ("numbered.csv", "a.csv")]
    assert found[0] == found[1]
