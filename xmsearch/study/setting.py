"""A setting: the flat names under which a study holds a method's parameters, its preprocessing and its comparison."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from xmsearch.evaluation.outputs import Comparison
from xmsearch.features.preprocessing import OPTIONS

Setting = Mapping[str, Any]

PREPROCESSING = {
    f"preprocess.{prefix}{option}": (sides, option)
    for prefix, sides in (("", "xy"), ("x.", "x"), ("y.", "y"))
    for option in OPTIONS
}
"""The sides and the option that each name stands for."""
ENCODERS = ("preprocess.x.encoder", "preprocess.y.encoder")
HUBNESS = "hubness"


class Resolved(NamedTuple):
    """A setting parted by who needs it. Defaults are left out, so that one fit has one key however it was spelt."""

    params: dict[str, Any]
    preprocess: dict[str, dict[str, Any]]
    comparison: Comparison


def preprocessing(setting: Setting, of_dataset: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each side's options: the setting's, over the data set's own."""
    options = {side: dict(of_dataset.get(side, {})) for side in "xy"}
    for name, (sides, option) in PREPROCESSING.items():
        if name in setting:
            for side in sides:
                options[side][option] = setting[name]
    return {
        side: {option: value for option, value in of_side.items() if value is not False and value is not None}
        for side, of_side in options.items()
    }


def shared_name(name: str) -> str:
    """``width`` for ``width_x``, and ``preprocess.pca`` for ``preprocess.x.pca``."""
    return re.sub(r"_[xy]$|(?<=^preprocess\.)[xy]\.", "", name)


def swept(setting: Setting, parameter: str, point: Any) -> dict[str, Any]:
    """``setting`` at one point of a sweep. A swept shared parameter takes over from its per-view forms."""
    changes = dict(zip(parameter.split(","), point, strict=True)) if "," in parameter else {parameter: point}
    return {name: value for name, value in setting.items() if shared_name(name) not in changes} | changes
