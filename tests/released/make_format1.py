"""Wrote ``format1/``. It runs only on commit 0bd37f5, the release of ledger format 1 and model format 1.

Usage: python make_format1.py FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

import xmsearch
from xmsearch.methods import BUILT_IN

CUSTOM = """\
import numpy as np
from sklearn.linear_model import Ridge

from xmsearch import Matcher, Range


class Regress(Matcher):
    def __init__(self, ridge=1.0, measure="cosine"):
        self.ridge, self.measure = ridge, measure

    @classmethod
    def search_space(cls, data):
        return {"ridge": Range(0.01, 100.0, log=True)}

    def fit(self, X, Y, labels=None):
        self.map_ = Ridge(self.ridge).fit(X, Y)
        return self

    def embed(self, data, view):
        return self.map_.predict(data) if view == "x" else np.asarray(data)
"""


def methods():
    entries = {}
    for name, entry in BUILT_IN.items():
        small = {"n_atoms": 8} if "n_atoms" in getattr(xmsearch, entry.class_name)().get_params() else {}
        entries[name] = {"search": {}, "params": small}
    return entries | {
        "cca": {"sweep": {"ridge": [0.01, 1.0]}},
        "forest": {"use": "posterior", "search": {}, "params": {"n_trees": 3, "guidance": 0.5}},
        "landmarks": {"use": "rlpls", "search": {}, "params": {"rank": 12, "kernel_x": "chi2"}},
        "reduced": {"use": "pls", "search": {}, "params": {"preprocess.pca": 3, "preprocess.standardize": True}},
        "custom": {"use": "custom.py:Regress"},
    }


def main(folder):
    rng = np.random.default_rng(0)
    labels = np.arange(48) % 3
    shared = rng.normal(size=(3, 4))[labels] + rng.normal(size=(48, 4))
    X = np.exp(shared @ rng.normal(size=(4, 6)) / 4)
    Y = shared @ rng.normal(size=(4, 5)) + rng.normal(size=(48, 5))
    np.savez(folder / "data.npz", X=X, Y=Y, labels=labels)
    (folder / "custom.py").write_text(CUSTOM)
    dataset = {
        "source": "files",
        "views": {"a": "data.npz:X", "b": "data.npz:Y"},
        "labels": "data.npz:labels",
        "split": {"train_first": 30},
    }
    study = {"name": "old", "repeats": 2, "metrics": ["map", "rank1"], "search": {"trials": 4, "folds": 2}}
    study |= {"datasets": {"d": dataset}, "methods": methods()}
    (folder / "old.yaml").write_text(json.dumps(study, indent=1) + "\n")

    results = xmsearch.run(folder / "old.yaml", out=folder / "out")
    made = folder / "out" / "old"
    for name in ("ledger.db", "results.csv"):
        shutil.copy(made / name, folder)
    shutil.copytree(made / "models" / "d", folder / "models")
    scores = {}
    for path in (folder / "models").iterdir():
        model = xmsearch.load_model(path, trust_code=True)
        scores |= {f"{path.name}.{query}": model.similarity(X[30:], Y[30:], query=query) for query in "ab"}
    np.savez_compressed(folder / "similarities.npz", **scores)
    shutil.rmtree(folder / "out")
    print(results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
