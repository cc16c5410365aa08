"""One entry of a study's ``methods:``, checked and resolved: its class, fixed parameters, space and sweeps."""

import inspect
import itertools
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import full_space, overrides
from xmsearch.core.space import MAX_POINTS, Choice, DataProfile, Range, Space
from xmsearch.evaluation.scoring import needs_embedding
from xmsearch.features.preprocessing import OPTIONS, Preprocessor
from xmsearch.fitting.isolation import run_fit
from xmsearch.methods import BUILT_IN
from xmsearch.study.file import StudyFile
from xmsearch.usercode import code

_PREPROCESSING = {
    f"preprocess.{prefix}{option}": (sides, option)
    for prefix, sides in (("", "xy"), ("x.", "x"), ("y.", "y"))
    for option in OPTIONS
}


class Method:
    def __init__(self, name: str, study: StudyFile, carried: code.MethodCode | None = None) -> None:
        self.name, self.spec = name, study.spec.methods[name]
        self.use = self.spec.use or name
        with study.blaming("methods", name):
            self._load(study, carried)
            self._check_outputs([*study.spec.metrics, study.spec.objective])
        entry = BUILT_IN.get(self.use.lower())
        self.use = self.use.lower() if entry else self.use
        preset = dict(entry.preset) if entry else {}
        searched = {*(self.spec.search or ()), *self.spec.also_search}
        held = {**(self.cls.as_published if self.spec.published else {}), **preset}
        self.fixed = {key: value for key, value in held.items() if key not in searched} | self.spec.params
        for key, value in self.spec.params.items():
            with study.blaming("methods", name, "params", key):
                self._check_value(key, value)
        with study.blaming("methods", name):
            self._check_setting(self.fixed)
        self._stated = self._dimensions(study, "search") | self._dimensions(study, "also_search")
        self.sweeps = {key: dimension.values() for key, dimension in self._dimensions(study, "sweep").items()}
        for first, second in self.spec.sweep_grids:
            with study.blaming("methods", name, "sweep_grids"):
                if len(self.sweeps[first]) * len(self.sweeps[second]) > MAX_POINTS:
                    raise InputError(f"the grid of {first} and {second} has more than {MAX_POINTS:,} points")
            self.sweeps[f"{first},{second}"] = list(
                map(list, itertools.product(self.sweeps[first], self.sweeps[second]))
            )

    def _load(self, study: StudyFile, carried: code.MethodCode | None) -> None:
        try:
            self.code = carried or code.find(self.use, study.base)
            self.cls = self.code.load()
            self.defaults = self.cls().get_params(deep=False)
            self.fingerprint = code.fingerprint(self.code, run_fit.__module__)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"cannot load {self.use}: {type(error).__name__}: {error}") from None
        self.defaults.pop("random_state", None)

    def _check_outputs(self, metrics: list[str]) -> None:
        written = {name for name in ("fit", "embed", "embed_for", "similarity") if overrides(self.cls, name)}
        if "fit" not in written or written == {"fit"}:
            raise InputError(f"{self.cls.__name__} must have `fit`, and `embed` or `similarity`")
        if "query" not in inspect.signature(self.cls.similarity).parameters:
            raise InputError(f"{self.cls.__name__} must have the signature similarity(self, X, Y, query='x')")
        for metric in filter(needs_embedding, metrics):
            if not written & {"embed", "embed_for"}:
                raise InputError(f"{metric} needs a shared space, but {self.cls.__name__} has no `embed`")

    def _dimensions(self, study: StudyFile, section: str) -> Space:
        space: Space = {}
        for key, spec in (getattr(self.spec, section) or {}).items():
            with study.blaming("methods", self.name, section, key):
                # A per-view parameter's default is None, which says less than that of the shared one.
                default = self.defaults.get(key)
                space[key] = spec.dimension(self.defaults.get(_shared_name(key)) if default is None else default)
                for value in spec.choices or [space[key].nearest(bound) for bound in (spec.low, spec.high)]:
                    self._check_value(key, value)
                    self._check_setting(self.fixed | {key: value})
                for parent, value in ((parent, value) for parent, values in spec.when.items() for value in values):
                    self._check_value(parent, value)
                    self._check_setting(self.fixed | {parent: value})
        return space

    def _check_value(self, name: str, value: Any) -> None:
        if name == "random_state":
            raise InputError("the study gives each run its own random_state; set `seed` at the top of the file")
        if name not in self.defaults and name not in _PREPROCESSING:
            names = _PREPROCESSING if name.startswith("preprocess") or name in OPTIONS else self.defaults
            raise InputError(unknown("parameter", name, names))
        default = self.defaults.get(name)
        if isinstance(value, str) and name not in self.cls.options:
            if isinstance(default, bool):
                raise InputError(f"expected true or false, not {value!r}")
            if isinstance(default, int | float) and re.fullmatch(r"[-+\d.e ]+", value):
                raise InputError(f"expected a number without quotes, not {value!r}")

    def _check_setting(self, setting: Mapping[str, Any]) -> None:
        params, preprocess = self.resolve(setting, {})
        for options in preprocess.values():
            Preprocessor(**options).check()
        self.cls(**params).check_params()

    def check_suits(self, dataset: Dataset) -> None:
        conflicts = {
            "needs pairs, but the views are unpaired": self.cls.needs_pairs and not dataset.paired,
            "needs class labels, but there are none": self.cls.needs_labels and not dataset.labelled,
            "can match only classes that it was trained on, but the test classes are unseen": (
                self.cls.needs_seen_classes and dataset.unseen_classes
            ),
            "needs one class a sample, but the data is multi-label": dataset.multilabel and not self.cls.multilabel,
        }
        for reason in filter(conflicts.get, conflicts):
            raise InputError(
                f"on data set {dataset.name!r}, {self.use} {reason}; `datasets: [...]` keeps a method to some data sets"
            )

    def resolve(
        self, setting: Mapping[str, Any], preprocess: Mapping[str, Mapping[str, Any]]
    ) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        """Part a setting into the estimator's parameters and each side's preprocessing, over the data set's own.

        Values equal to the default are left out, so that one fit has one key however it was spelt.
        """
        options = {side: dict(preprocess.get(side, {})) for side in "xy"}
        for name, (sides, option) in _PREPROCESSING.items():
            for side in sides if name in setting else "":
                options[side][option] = setting[name]
        params = {name: value for name, value in setting.items() if name in self.defaults}
        return {name: value for name, value in params.items() if not _same(value, self.defaults[name])}, options

    def space(self, data: DataProfile) -> Space:
        """What is searched, in an order where each parameter follows those that its ``when`` names."""
        space = dict(self._stated)
        if self.spec.search is None:
            own = full_space(self.cls, self._cautious(data))
            taken = self.fixed.keys() | self._stated.keys()
            space |= {name: self._checked(name, own[name]) for name in own if not taken & {name, _shared_name(name)}}
        parents = {name: sorted(space[name].when.keys() & space.keys()) for name in sorted(space)}
        try:
            return {name: space[name] for name in TopologicalSorter(parents).static_order()}
        except CycleError as error:
            raise InputError(f"the `when` conditions go round in a circle: {' → '.join(error.args[1])}") from None

    def _checked(self, name: str, dimension: Range | Choice) -> Range | Choice:
        """One dimension of the method's own space, in plain Python values."""
        if name not in self.defaults and name not in _PREPROCESSING:
            raise InputError(f"in search_space: {unknown('parameter', name, self.defaults)}")
        if not isinstance(dimension, Range | Choice):
            raise InputError(f"in search_space: {name!r} must be an xmsearch.Range or Choice, not {dimension!r}")
        if isinstance(dimension, Range):
            low, high = np.asarray(dimension.low).item(), np.asarray(dimension.high).item()
            return replace(dimension, low=float(low) if isinstance(self.defaults.get(name), float) else low, high=high)
        choices = [choice.item() if isinstance(choice, np.generic) else choice for choice in dimension.choices]
        try:
            json.dumps(choices)
        except TypeError as error:
            raise InputError(f"in search_space: the choices of {name!r} must be plain values: {error}") from None
        return replace(dimension, choices=choices)

    def _cautious(self, data: DataProfile) -> DataProfile:
        """Searched preprocessing may make features negative."""
        for name in self._stated.keys() & _PREPROCESSING.keys():
            sides, option = _PREPROCESSING[name]
            if option in ("standardize", "pca"):
                data = replace(data, **{side: replace(getattr(data, side), nonnegative=False) for side in sides})
        return data

    def first_trial(self, space: Space, preprocess: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """The defaults. One that the study file's own range or choices rule out is moved inside them."""
        params: dict[str, Any] = {}
        for name, dimension in space.items():
            if not dimension.active(self.defaults | self.fixed | params):
                continue
            if name in _PREPROCESSING:
                sides, option = _PREPROCESSING[name]
                value = getattr(Preprocessor(**preprocess.get(sides[0], {})), option)
            else:
                value = self.defaults[name]
                value = (self.defaults | self.fixed).get(_shared_name(name)) if value is None else value
            if name in self._stated:
                movable = isinstance(dimension, Choice) or isinstance(value, int | float)
                value = dimension.nearest(value) if movable else value
            params[name] = value
        return params

    def swept(self, setting: Mapping[str, Any], parameter: str, point: Any) -> dict[str, Any]:
        """``setting`` at one point of a sweep. A swept shared parameter takes over from its per-view forms."""
        changes = dict(zip(parameter.split(","), point, strict=True)) if "," in parameter else {parameter: point}
        return {name: value for name, value in setting.items() if _shared_name(name) not in changes} | changes

    def deterministic(self, setting: Mapping[str, Any]) -> bool:
        return self.cls(**self.resolve(setting, {})[0]).deterministic

    def as_published(self, spaces: list[Space]) -> bool:
        setting = self.defaults | self.fixed
        varied = {name for space in spaces for name in space}
        varied |= {_shared_name(name) for name in varied | self.spec.params.keys() if _shared_name(name) != name}
        return all(name not in varied and setting[name] == value for name, value in self.cls.as_published.items())


def _shared_name(name: str) -> str:
    """``width`` for ``width_x``, and ``preprocess.pca`` for ``preprocess.x.pca``."""
    return re.sub(r"_[xy]$|(?<=^preprocess\.)[xy]\.", "", name)


def _same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default
