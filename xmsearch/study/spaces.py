"""What is searched for one method in one training set, and where that search starts."""

import itertools
import json
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from xmsearch.core.dataset import SIDES
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import full_space
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.data.splits import has_few_items
from xmsearch.features.preprocessing import SWITCHES
from xmsearch.solvers.kernels import HISTOGRAM_KERNELS
from xmsearch.study import portfolio
from xmsearch.study.method import CSLS, Method
from xmsearch.study.partition import Partition
from xmsearch.study.setting import ENCODERS, HUBNESS, PREPROCESSING, Setting, shared_name

_ROWS_TO_REFINE_START = 400
_TRIED_VALUES = 5
"""Of a range that is tried on one training."""


class SearchSpace:
    def __init__(
        self, method: Method, partition: Partition, split: str, *, extras: bool, hubness: bool, refines: bool
    ) -> None:
        """``extras`` adds the preprocessing to the method's own space, and ``hubness`` that correction.

        With ``refines``, a trial chooses what it can on its one training.
        """
        self.refines = refines
        self._method, self._partition, self._split = method, partition, split
        self._dataset = partition.dataset
        self._own_spaces: dict[DataProfile, Space] = {}
        self.context = method.defaults | method.fixed
        """The values of what is not searched, for ``when`` to read."""
        self.encoders = self._encoder_pairs()
        """The choices of encoders that suit the method. Each is a setting, empty if there is nothing to choose."""
        self.profile = self._profile(self.encoders[0])
        default: Space = {}
        if method.spec.search is None:
            default = self._own(self.profile)
            # A method that declares nothing to search is taken at its word.
            if default and extras and not method.spec.published:
                default = default | self._preprocessing()
                hashes = self.context.get("measure") == "hamming"  # a real penalty would make it no hashing result
                if hubness and HUBNESS in method.adjustable and not hashes:
                    default[HUBNESS] = Choice([0.0, CSLS])
        self.default = {name: dimension for name, dimension in default.items() if self._is_open(name)}
        """The part that the study file leaves to us."""
        listed = {name: Choice(list(dict.fromkeys(pair[name] for pair in self.encoders))) for name in self.encoders[0]}
        self.dimensions = _parents_first(listed | self.default | method.stated)

    @cached_property
    def has_portfolio(self) -> bool:
        return bool(portfolio.learned(self._method, self.situation))

    @property
    def refines_start(self) -> bool:
        """Whether even the first trial chooses on its first fold. That takes a fold too large to be chance."""
        rows = min(self.profile.x.n_samples, self.profile.y.n_samples)
        return bool(self.default) and self.has_portfolio and rows >= _ROWS_TO_REFINE_START

    @cached_property
    def starts(self) -> list[dict[str, Any]]:
        """The first trials' values for the default part of the space. The very first is the one to beat."""
        if not self.default:
            return [{}]
        first, *others = portfolio.starts(self._method, self.situation, self.default)
        refinable = self.refines and self.default.keys() & self._method.adjustable
        repeat_first = refinable and not self.refines_start
        starts = [first]
        for start in others:
            # A start that is tried as it stands is worth a second trial, if that can refine it.
            if start not in starts[1 if repeat_first else 0 :]:
                starts.append(start)
        return [first, *self._rescaled_starts, *starts[1:]]

    @property
    def n_extra_trials(self) -> int:
        """Those that come on top of a default budget: for the other encoders, and for views of mixed units."""
        return len(self.encoders) - 1 + len(self._rescaled_starts)

    @cached_property
    def _rescaled_starts(self) -> list[dict[str, Any]]:
        """The first start again, with each view of mixed units standardised and no more.

        Portfolios are learned on views of like features, and a search that refines is too short to find this itself.
        """
        if not (self.refines and self.has_portfolio):
            return []
        searched = [side for side in SIDES if f"preprocess.{side}.standardize" in self.default]
        uneven = [side for side in searched if self._partition.is_uneven(self._split, side)]
        switches = {f"preprocess.{side}.{switch}": switch == "standardize" for side in uneven for switch in SWITCHES}
        first = portfolio.starts(self._method, self.situation, self.default)[0]
        rescaled = first | {name: value for name, value in switches.items() if name in self.default}
        return [] if rescaled == first else [rescaled]

    def complete(self, given: Setting, fill: Callable[[str], Any]) -> dict[str, Any]:
        """A value for each active dimension: the given one, or else ``fill(name)``."""
        params: dict[str, Any] = {}
        for name, dimension in self.dimensions.items():
            if dimension.active(self.context | params):
                params[name] = given[name] if name in given else fill(name)
        return self._suited_to_preprocessing(params)

    def first_trial(self) -> dict[str, Any]:
        return self.complete(self.starts[0] | self.encoders[0], self.default_of)

    def default_of(self, name: str) -> Any:
        """The default. One that the study file's own range or choices rule out is moved inside them."""
        if name in PREPROCESSING:
            sides, option = PREPROCESSING[name]
            value = self._dataset.preprocess.get(sides[0], {}).get(option, None if option == "pca" else False)
        else:
            value = self._method.defaults.get(name, 0.0)
            value = self.context.get(shared_name(name)) if value is None else value
        dimension = self.dimensions[name]
        if name not in self._method.stated:
            return value
        if isinstance(dimension, Choice):
            return dimension.nearest(value)
        return dimension.nearest(value) if isinstance(value, int | float) else portfolio.at(dimension, 0.5)

    def tries(self, params: Setting) -> dict[str, list[Any]]:
        """The values to try on a trial's one training, each list starting with the trial's own."""
        if not self.refines:
            return {}
        method, tries = self._method, {}
        matcher = method.cls(**method.resolve(method.fixed | dict(params), {}).params)
        not_now = set(matcher.adjustable) - set(matcher.can_adjust())
        for name in method.adjustable:
            if name in params and name in self.default and name not in not_now:
                dimension, start = self.default[name], params[name]
                if isinstance(dimension, Range):
                    dimension = dimension if dimension.step else replace(dimension, points=_TRIED_VALUES)
                    start = dimension.nearest(start if isinstance(start, int | float) else dimension.high)
                tries[name] = [start, *(value for value in dimension.values() if value != start)]
        return {name: values for name, values in tries.items() if len(values) > 1}

    def largest_counts(self, tries: dict[str, list[Any]]) -> dict[str, int]:
        """A count can be lowered after training but not raised, so the training takes the largest."""
        ranges = {name: dimension for name in tries if isinstance(dimension := self.default[name], Range)}
        counts = [name for name, dimension in ranges.items() if dimension.integer or name.startswith("n_")]
        return {name: max(tries[name]) for name in counts}

    def _is_open(self, name: str) -> bool:
        taken = self._method.fixed.keys() | self._method.stated.keys()
        return not taken & {name, shared_name(name)}

    def _profile(self, setting: Setting) -> DataProfile:
        options = self._method.resolve(self._method.fixed | dict(setting), self._dataset.preprocess).preprocess
        return self._partition.profile(self._split, self._method.cls, options)

    def _encoder_pairs(self) -> list[dict[str, str]]:
        listed = {
            name: view.encoders
            for name, view in zip(ENCODERS, (self._dataset.x, self._dataset.y), strict=True)
            if len(view.encoders) > 1 and self._is_open(name)
        }
        pairs = [dict(zip(listed, names, strict=True)) for names in itertools.product(*listed.values())]
        matcher = self._method.cls(**self._method.resolve(self._method.fixed, {}).params)
        reasons = [matcher.unsuited(self._profile(pair | self._some_reduction())) for pair in pairs]
        if all(reasons):
            raise Unsuited(reasons[0])
        return [pair for pair, reason in zip(pairs, reasons, strict=True) if not reason]

    def _varied(self) -> dict[str, list[Any]]:
        """The values that the study file searches or sweeps, by parameter."""
        varied = {name: list(dimension.values()) for name, dimension in self._method.stated.items()}
        for name, values in self._method.sweeps.items():
            varied.setdefault(name, []).extend(values)
        return varied

    def _some_reduction(self) -> dict[str, Any]:
        """Where the study file searches or sweeps a PCA, one of its sizes."""
        varied = self._varied()
        of_pca = [name for name in varied if name in PREPROCESSING and name.endswith(".pca")]
        return {name: size for name in of_pca for size in varied[name] if size}

    def _own(self, profile: DataProfile) -> Space:
        """The method's own space in plain Python values, with the choice of measure that all methods share."""
        if profile not in self._own_spaces:
            space = full_space(self._method.cls, profile)
            self._own_spaces[profile] = {name: _checked(self._method, name, space[name]) for name in space}
        return self._own_spaces[profile]

    def _preprocessing(self) -> Space:
        """What is worth trying for each view, unless the data set states it."""
        asked = itertools.chain(self._method.fixed.values(), *self._varied().values())
        needs_nonnegative = any(value in HISTOGRAM_KERNELS for value in asked if isinstance(value, str))
        space: Space = {}
        for side in SIDES:
            for option, values in self._partition.choices(self._split, side).items():
                stated = option == "encoder" or option in self._dataset.preprocess.get(side, {})
                if not (stated or (option == "standardize" and needs_nonnegative)):
                    space[f"preprocess.{side}.{option}"] = Choice(values)
        return space

    @cached_property
    def situation(self) -> portfolio.Situation:
        sparse = any("tfidf" in self._partition.choices(self._split, side) for side in SIDES)
        few = has_few_items(self._dataset, self._partition.splits[self._split])
        return portfolio.Situation(self._dataset.seeks_seen_classes, sparse, few)

    def _suited_to_preprocessing(self, params: dict[str, Any]) -> dict[str, Any]:
        """Standardising makes features negative, which rules out some of the method's own choices, such as χ²."""
        if not self.default:
            return params
        profile = self._profile({name: params[name] for name in self.encoders[0]})
        options = self._method.resolve(self._method.fixed | params, self._dataset.preprocess).preprocess
        for side in SIDES:
            if options[side].keys() & {"standardize", "pca"}:
                profile = replace(profile, **{side: replace(getattr(profile, side), nonnegative=False)})
        suited = dict(params)
        for name, dimension in self._own(profile).items():
            offered = self.default.get(name)
            if isinstance(dimension, Choice) and offered and name in params and params[name] in offered.values():
                suited[name] = dimension.nearest(params[name])
        return suited


class Unsuited(InputError):
    """The method cannot be fitted on this data."""


def _parents_first(space: Space) -> Space:
    """In an order where each parameter follows those that its ``when`` names."""
    parents = {name: sorted(space[name].when.keys() & space.keys()) for name in sorted(space)}
    try:
        return {name: space[name] for name in TopologicalSorter(parents).static_order()}
    except CycleError as error:
        raise InputError(f"the `when` conditions go round in a circle: {' → '.join(error.args[1])}") from None


def _checked(method: Method, name: str, dimension: Range | Choice) -> Range | Choice:
    if not method.knows(name):
        raise InputError(f"in search_space: {unknown('parameter', name, method.defaults)}")
    if not isinstance(dimension, Range | Choice):
        raise InputError(f"in search_space: {name!r} must be an xmsearch.Range or Choice, not {dimension!r}")
    if isinstance(dimension, Range):
        low, high = np.asarray(dimension.low).item(), np.asarray(dimension.high).item()
        return replace(dimension, low=float(low) if isinstance(method.defaults.get(name), float) else low, high=high)
    choices = [choice.item() if isinstance(choice, np.generic) else choice for choice in dimension.choices]
    try:
        json.dumps(choices)
    except TypeError as error:
        raise InputError(f"in search_space: the choices of {name!r} must be plain values: {error}") from None
    return replace(dimension, choices=choices)
