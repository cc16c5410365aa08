"""Where the settings of a sweep lie along an axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xmsearch.reports.wording import is_number


class Axis:
    def __init__(self, settings: Sequence[Any]) -> None:
        self.settings = distinct(settings)
        self.scale = _scale(self.settings)
        self._places = {_identity(setting): place for place, setting in enumerate(self.settings)}

    def place(self, setting: Any) -> float:
        """With the settings at 0, 1, …: a number between two of them lies between their places, and all else is NaN."""
        if _identity(setting) in self._places:
            return self._places[_identity(setting)]
        if not all(map(is_number, [setting, *self.settings])):
            return math.nan
        return float(np.interp(setting, self.settings, range(len(self.settings)), math.nan, math.nan))

    def position(self, setting: Any) -> float:
        """On the axis's own scale. NaN if the setting has none."""
        if self.scale == "named":
            return self.place(setting)
        return setting if is_number(setting) and (self.scale == "linear" or setting > 0) else math.nan


def distinct(settings: Sequence[Any]) -> list[Any]:
    """In ascending order, if they are numbers."""
    found = list({_identity(setting): setting for setting in settings}.values())
    return sorted(found) if all(map(is_number, found)) else found


def _identity(setting: Any) -> float | str:
    """1 and 1.0 are one setting, and ``True`` is another."""
    return float(setting) if is_number(setting) else repr(setting)


def _scale(settings: Sequence[Any]) -> str:
    """``log`` if that spaces the settings more evenly than ``linear``; ``named`` if no axis has room for them all."""
    if not all(map(is_number, settings)):
        return "named"
    positive = np.unique([setting for setting in settings if setting > 0])
    if min(settings) < 0 or len(positive) < 2:
        return "linear"
    steps, ratios = np.diff(positive), np.diff(np.log(positive))
    geometric = ratios.std() / ratios.mean() < steps.std() / steps.mean() or positive[-1] >= 100 * positive[0]
    evenly_spaced = len(steps) > 1 and steps.std() < 0.1 * steps.mean()
    return "linear" if evenly_spaced or not geometric else "log" if min(settings) > 0 else "named"
