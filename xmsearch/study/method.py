"""One entry of a study's ``methods:``, checked and resolved: its class, fixed parameters, stated space and sweeps."""

import inspect
import itertools
import re
from collections.abc import Mapping
from typing import Any

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import overrides
from xmsearch.core.space import MAX_POINTS, Space
from xmsearch.evaluation.names import Metric
from xmsearch.evaluation.outputs import Comparison
from xmsearch.features.preprocessing import OPTIONS, check_options
from xmsearch.fitting.stepping import learns_in_steps
from xmsearch.methods import BUILT_IN
from xmsearch.study.file import StudyFile
from xmsearch.study.setting import HUBNESS, PREPROCESSING, Resolved, Setting, preprocessing, shared_name
from xmsearch.study.spec import MethodSpec
from xmsearch.usercode import code

CSLS = 0.5
"""What ``hubness: true`` means."""


class Method:
    def __init__(self, name: str, spec: MethodSpec, study: StudyFile, carried: code.MethodCode | None = None) -> None:
        self.name, self.spec = name, spec
        with study.blaming("methods", name):
            self._load(spec.use or name, study, carried)
            self._check_class()
        entry = BUILT_IN.get(self.use)
        searched = {*(spec.search or ()), *spec.also_search}
        held = {**(self.cls.as_published if spec.published else {}), **(entry.preset if entry else {})}
        self.fixed = {key: value for key, value in held.items() if key not in searched} | spec.params
        for key, value in spec.params.items():
            with study.blaming("methods", name, "params", key):
                self._check_value(key, value)
        with study.blaming("methods", name):
            self._check_setting(self.fixed)
        self.stated = self._dimensions(study, "search") | self._dimensions(study, "also_search")
        """What the study file itself asks to search."""
        self.sweeps = {key: dimension.values() for key, dimension in self._dimensions(study, "sweep").items()}
        for first, second in spec.sweep_grids:
            with study.blaming("methods", name, "sweep_grids"):
                if len(self.sweeps[first]) * len(self.sweeps[second]) > MAX_POINTS:
                    raise InputError(f"the grid of {first} and {second} has more than {MAX_POINTS:,} points")
            points = itertools.product(self.sweeps[first], self.sweeps[second])
            self.sweeps[f"{first},{second}"] = list(map(list, points))

    def _load(self, use: str | type, study: StudyFile, carried: code.MethodCode | None) -> None:
        self.use = use.__name__ if isinstance(use, type) else use.lower() if use.lower() in BUILT_IN else use
        try:
            self.code = carried or code.find(use, study.base)
            self.cls = self.code.load()
            self.defaults = self.cls().get_params(deep=False)
            self.fingerprint = code.fingerprint(self.code)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {self.use}: {type(error).__name__}: {error}") from None
        self.defaults.pop("random_state", None)
        self.in_steps = learns_in_steps(self.cls)
        self.chooses_step = self.in_steps and (self.spec.patience is not None or not self.cls.converges)
        # What a class inherits may not hold for it: a user's subclass can train or embed in its own way.
        own = not self.code.custom or "adjustable" in vars(self.cls)
        self.adjustable = [*(self.cls.adjustable if own else ())]
        """What can be changed after training."""
        if "measure" in self.defaults and not (overrides(self.cls, "similarity") or self.code.reads("measure")):
            self.adjustable.append("measure")
        if HUBNESS not in self.defaults:
            self.adjustable.append(HUBNESS)

    def _check_class(self) -> None:
        name = self.cls.__name__
        learns = any(overrides(self.cls, each) for each in ("fit", "steps"))
        if not (learns and any(overrides(self.cls, each) for each in ("embed", "embed_for", "similarity"))):
            raise InputError(f"{name} must have `fit` or `steps`, and `embed` or `similarity`")
        if "query" not in inspect.signature(self.cls.similarity).parameters:
            raise InputError(f"{name} must have the signature similarity(self, X, Y, query='x')")
        if self.spec.patience and not self.in_steps:
            raise InputError(f"`patience` is for a method that learns in `steps`, and {name} learns in one `fit`")

    def check_metrics(self, metrics: list[Metric]) -> None:
        embeds = overrides(self.cls, "embed") or overrides(self.cls, "embed_for")
        for metric in metrics:
            if metric.needs_embedding and not embeds:
                raise InputError(f"{metric.name} needs a shared space, but {self.cls.__name__} has no `embed`")

    def _dimensions(self, study: StudyFile, section: str) -> Space:
        space: Space = {}
        for key, spec in (getattr(self.spec, section) or {}).items():
            with study.blaming("methods", self.name, section, key):
                # A per-view parameter's default is None, which says less than that of the shared one.
                default = self.defaults.get(key, 0.0 if key == HUBNESS else None)
                space[key] = spec.dimension(self.defaults.get(shared_name(key)) if default is None else default)
                for value in spec.choices or [space[key].nearest(bound) for bound in (spec.low, spec.high)]:
                    self._check_value(key, value)
                    self._check_setting(self.fixed | {key: value})
                for parent, value in ((parent, value) for parent, values in spec.when.items() for value in values):
                    self._check_value(parent, value)
                    self._check_setting(self.fixed | {parent: value})
        return space

    def knows(self, name: str) -> bool:
        """Whether a setting may hold this name."""
        return name in self.defaults or name in PREPROCESSING or name == HUBNESS

    def _check_value(self, name: str, value: Any) -> None:
        if name == "random_state":
            raise InputError("the study gives each run its own random_state; set `seed` at the top of the file")
        if not self.knows(name):
            names = PREPROCESSING if name.startswith("preprocess") or name in OPTIONS else [*self.defaults, HUBNESS]
            raise InputError(unknown("parameter", name, names))
        if name == HUBNESS and name not in self.defaults and not (isinstance(value, int | float) and 0 <= value <= 2):
            raise InputError(f"hubness must be true, false or a weight from 0 to 2, not {value!r}")
        default = self.defaults.get(name)
        if isinstance(value, str) and name not in self.cls.options:
            if isinstance(default, bool):
                raise InputError(f"expected true or false, not {value!r}")
            if isinstance(default, int | float) and re.fullmatch(r"[-+\d.e ]+", value):
                raise InputError(f"expected a number without quotes, not {value!r}")

    def _check_setting(self, setting: Setting) -> None:
        for name in setting.keys() & PREPROCESSING.keys():
            check_options({PREPROCESSING[name][1]: setting[name]})
        self.cls(**{name: value for name, value in setting.items() if name in self.defaults}).check_params()

    def conflict(self, dataset: Dataset) -> str:
        """Why the method cannot be fitted on this kind of data, if it cannot."""
        conflicts = {
            "needs pairs, but the views are unpaired": self.cls.needs_pairs and not dataset.paired,
            "needs class labels, but there are none": self.cls.needs_labels and not dataset.labelled,
            "can match only classes that it was trained on, but the test classes are unseen": (
                self.cls.needs_seen_classes and dataset.unseen_classes
            ),
            "needs one class a sample, but the data is multi-label": dataset.multilabel and not self.cls.multilabel,
        }
        return next(filter(conflicts.get, conflicts), "")

    def resolve(self, setting: Setting, preprocess: Mapping[str, Mapping[str, Any]]) -> Resolved:
        """``preprocess`` is the data set's own."""
        params = {name: value for name, value in setting.items() if name in self.defaults}
        measure = params.pop("measure", self.defaults["measure"]) if "measure" in self.adjustable else ""
        hubness = setting.get(HUBNESS, 0) if HUBNESS in self.adjustable else 0
        return Resolved(
            {name: value for name, value in params.items() if not _same(value, self.defaults[name])},
            preprocessing(setting, preprocess),
            Comparison(measure, CSLS if hubness is True else float(hubness)),
        )

    def deterministic(self, setting: Setting) -> bool:
        """Whether the method says that every seed gives the same model."""
        return self.cls(**self.resolve(setting, {}).params).deterministic

    def as_published(self, spaces: list[Space]) -> bool:
        """Whether nothing is switched on, or searched, that the paper's method does not have."""
        varied = {name for space in spaces for name in space}
        added = {name for name, value in self.fixed.items() if value} | varied
        if added & {*PREPROCESSING, HUBNESS} - {*self.defaults, *(name for name in added if name.endswith(".encoder"))}:
            return False
        setting = self.defaults | self.fixed
        varied |= {shared_name(name) for name in varied | self.spec.params.keys() if shared_name(name) != name}
        return all(name not in varied and setting[name] == value for name, value in self.cls.as_published.items())


def _same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default
