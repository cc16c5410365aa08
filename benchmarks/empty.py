"""A study whose fits do nothing but leave traces, so that all its time is bookkeeping."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from benchmarks.harness import write_study
from xmsearch import Matcher

STEPS, TRACES, PARAMETERS = 10, "wxyz", "abcde"


class Empty(Matcher):
    def __init__(
        self, a: float = 0.5, b: float = 0.5, c: float = 0.5, d: float = 0.5, e: float = 0.5, random_state: int = 0
    ) -> None:
        self.a, self.b, self.c, self.d, self.e, self.random_state = a, b, c, d, e, random_state

    def fit(self, X: Any, Y: Any, labels: Any = None, labels_y: Any = None) -> Self:
        self.history_ = {name: [self.a / step for step in range(1, STEPS + 1)] for name in TRACES}
        return self

    def embed(self, data: Any, view: str) -> np.ndarray:
        return data + self.b


def empty_study(folder: Path, **search: Any) -> Path:
    rng = np.random.default_rng(0)
    np.savez(folder / "d.npz", x=rng.normal(size=(90, 3)), y=rng.normal(size=(90, 3)), labels=np.arange(90) % 2)
    dataset = {"source": "files", "views": {"x": "d.npz:x", "y": "d.npz:y"}, "labels": "d.npz:labels"}
    space = {name: {"low": 0.0, "high": 1.0} for name in PARAMETERS}
    methods = {"empty": {"use": f"{__name__}:Empty", "search": space}}
    return write_study(folder, datasets={"d": dataset}, methods=methods, search={"prune": False} | search)
