"""The data sets on which the search is developed.

Wiki, Multiple Features, CUHK and Pascal Sentence are not among them.

``XMSEARCH_DATA`` names the folder that holds them: docs/search.md lists the files and their sources.
"""

import os
from pathlib import Path
from typing import Any

from xmsearch.study.file import read_study
from xmsearch.study.plan import make_plan

FEW = 100
"""The items of a training set that is cut down."""
_MATLAB = {
    "leaves": ("suite/100Leaves.mat", "y", 1, 3),
    "cora": ("suite/Cora.mat", "y", 1, 4),
    "msrc": ("suite/MSRC-v5.mat", "y", 2, 4),
    "movies": ("suite/Movies.mat", "y", 1, 2),
    "protein": ("suite/ProteinFold.mat", "y", 1, 2),
    "webkb": ("suite/WebKB.mat", "y", 1, 2),
    "mnist": ("suite/MNIST-4.mat", "y", 1, 2),
    "news": ("layouts/news_uint8.mat", "Y", 1, 2),
}


def _files(views: list[str], labels: str) -> dict[str, Any]:
    data = Path(os.environ["XMSEARCH_DATA"]).resolve()
    by_name = {name: {"file": str(data / view), "samples": "rows"} for name, view in zip("ab", views, strict=True)}
    return {"source": "files", "views": by_name, "labels": str(data / labels)}


def _matlab(name: str, *views: int) -> dict[str, Any]:
    file, labels, *usual = _MATLAB[name]
    return _files([f"{file}:X{{{view}}}" for view in views or usual], f"{file}:{labels}")


def by_class() -> dict[str, dict[str, Any]]:
    """One entry of ``datasets:`` for each source. A query should find its class."""
    cells = _files([f"suite/SNAREseq_{kind}_feat.npy" for kind in ("atac", "rna")], "suite/SNAREseq_rna_types.txt")
    return {name: _matlab(name) for name in _MATLAB} | {"snare": cells}


def tasks() -> dict[str, dict[str, Any]]:
    """Those, with other pairs of views and with other protocols. A name is ``source`` or ``source-variant``."""
    classes = by_class() | {
        "msrc-other": _matlab("msrc", 3, 5),
        "leaves-other": _matlab("leaves", 2, 3),
        "cora-other": _matlab("cora", 2, 3),
    }
    paired = ("msrc", "msrc-other", "movies", "mnist", "news", "snare", "cora")
    items = {f"{name}-items": _unlabelled(classes[name]) for name in paired} | {
        "leaves-unseen": classes["leaves"] | {"split": {"unseen_classes": True}},
        "qmul-shoes": {"source": "qmul", "subset": "shoes"},
        "qmul-chairs": {"source": "qmul", "subset": "chairs", "preprocess": {"pca": 0.95}},
    }
    to_cut = {name: items[name] for name in ("movies-items", "mnist-items", "snare-items", "qmul-chairs")}
    to_cut["mnist-other-items"] = _unlabelled(_matlab("mnist", 1, 3))  # an easy task, as faces are
    return classes | items | {f"{name}-few": entry | {"train_sizes": [FEW]} for name, entry in to_cut.items()}


def source(task: str) -> str:
    return task.partition("-")[0]


def cut_down(entry: dict[str, Any], most: int) -> dict[str, Any]:
    """The entry, with a sample of its training items if it has more than these."""
    plan = make_plan(read_study({"repeats": 1, "datasets": {"task": entry}, "methods": ["random"]}))
    (dataset,) = plan.manifest.datasets.values()
    return entry | {"train_sizes": [most]} if dataset.n_train > most else entry


def _unlabelled(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key != "labels"}
