"""The settings that a search tries first. ``python -m benchmarks.portfolio`` learns them on other data sets.

A stored setting names no view, and gives a number as its place in the parameter's range, from 0 to 1. It therefore
follows the data wherever the ranges do.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from xmsearch.core.space import Choice, Range, Space
from xmsearch.study.method import Method
from xmsearch.study.setting import shared_name

FILE = Path(__file__).with_name("portfolio.json")
_PREPROCESSING_ALONE = (
    {"preprocess.standardize": True},
    {"preprocess.sqrt": True, "preprocess.unit": True},
    {"preprocess.sqrt": True, "preprocess.tfidf": True, "preprocess.unit": True},
)
"""For a method that has no portfolio."""


class Situation(NamedTuple):
    """What the training rows look like."""

    by_class: bool
    """Queries look for classes that are in the training set, not for one item or an unseen class."""
    sparse: bool
    """A view is mostly zeros, as counts of words are."""
    few: bool
    """There are only a few items to learn from, and the queries look for others."""

    @property
    def sought(self) -> str:
        if self.by_class:
            return "classes"
        return "few items" if self.few else "items"

    def __str__(self) -> str:
        return f"{self.sought}, {'sparse' if self.sparse else 'dense'}"


@cache
def _stored() -> dict[str, dict[str, list[dict[str, Any]]]]:
    return json.loads(FILE.read_bytes())


def learned(method: Method, situation: Situation) -> list[dict[str, Any]]:
    """Empty if there is none. A method as published starts from the paper's settings, and a user's from its own."""
    if method.code.custom or method.spec.published:
        return []
    return _stored().get(method.cls.__name__, {}).get(str(situation), [])


def starts(method: Method, situation: Situation, space: Space) -> list[dict[str, Any]]:
    """Values for some dimensions of ``space``, the most promising first."""
    portfolio = learned(method, situation)
    # An empty setting is the method's defaults. They follow a portfolio, for data that is unlike all it learned from.
    settings = [*portfolio, {}] if portfolio else [{}, {}, *_PREPROCESSING_ALONE]
    return [placed(setting, space) for setting in settings]


def placed(stored: dict[str, Any], space: Space) -> dict[str, Any]:
    """A stored setting's values in this space."""
    values = {}
    for name, dimension in space.items():
        if shared_name(name) not in stored:
            continue
        value = stored[shared_name(name)]
        if isinstance(dimension, Range):
            values[name] = at(dimension, value)
        elif isinstance(dimension, Choice) and value in dimension.choices:
            values[name] = dimension.nearest(value)
    return values


def at(dimension: Range, place: float) -> float:
    """The value at this place in the range, from 0 to 1."""
    low, high = dimension.low, dimension.high
    value = low * (high / low) ** place if dimension.log else low + (high - low) * place
    return dimension.nearest(float(f"{value:.3g}"))
