"""One fit: a pure function of data, split, method, parameters and seed. It writes nowhere."""

import copy
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from xmsearch.core.dataset import SIDES, other
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.core.memo import Memo
from xmsearch.evaluation.hubness import Hubness
from xmsearch.evaluation.outputs import Comparison, LiveOutputs, NotKept, Outputs
from xmsearch.fitting import keeping
from xmsearch.fitting.fusing import fuse
from xmsearch.fitting.inputs import Inputs
from xmsearch.fitting.judging import Judge
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.refining import Refiner
from xmsearch.fitting.request import Fit, Material
from xmsearch.fitting.stepping import follow, take_steps
from xmsearch.models.model import Model
from xmsearch.usercode.code import MethodCode


def fit_and_score(material: Material, code: MethodCode, method: type[Matcher], fit: Fit, memo: Memo) -> Outcome:
    with memo.active():
        if fit.members:
            return fuse(material, fit)
        if fit.kept:
            with suppress(NotKept):
                return _Fitter(material, code, method, fit, memo).score_again()
        return _Fitter(material, code, method, fit, memo).train_and_score()


class _Fitter:
    def __init__(self, material: Material, code: MethodCode, method: type[Matcher], fit: Fit, memo: Memo) -> None:
        self._material, self._code, self._method, self._fit = material, code, method, fit
        self._seconds: dict[str, float] = {}
        self._since = time.perf_counter()
        self._inputs = Inputs(material, method, fit, memo, copy=code.custom)
        self._lap("prepare")

    def train_and_score(self) -> Outcome:
        fit, matcher = self._fit, self._construct()
        if fit.watch:
            outcome = self._watched(matcher)
        else:
            self._train(matcher)
            self._lap("fit")
            outcome = Outcome() if fit.purpose == "refit" else self._scored(matcher)
            self._lap("score")
        outcome.traces = _traces(matcher)
        outcome.seconds = self._seconds
        outcome.deterministic = matcher.deterministic
        if fit.save_model:
            self._save(outcome, matcher)
        return outcome

    def score_again(self) -> Outcome:
        """Score what an earlier fit of the same training left. The driver adds that fit's traces and times."""
        fit, [kept] = self._fit, self._fit.kept
        save_model = fit.save_model and fit.purpose != "validation"
        if save_model and not kept.model:
            raise NotKept
        outputs = keeping.unpack(kept.outputs)
        self._embed_held_out_rows(outputs)
        outcome = Judge(self._material, fit).outcome(outputs, fit.comparison)
        outcome.source = fit.training_key
        if save_model:
            self._save(outcome, keeping.unpack_model(kept.model).matcher)
        return outcome

    def _construct(self) -> Matcher:
        """With copies of its parameters: a mutable default would carry one fit's state into the next."""
        params = self._method().get_params(deep=False) | self._fit.params
        if "random_state" in params:
            params["random_state"] = self._fit.seed
        return self._method(**copy.deepcopy(params))

    def _train(self, matcher: Matcher) -> None:
        if self._fit.step is None:
            matcher.fit(*self._inputs.arguments(matcher.fit))
            return
        for _ in islice(take_steps(matcher, self._inputs.arguments(matcher.steps)), self._fit.step):
            pass

    def _watched(self, matcher: Matcher) -> Outcome:
        fit, judge = self._fit, Judge(self._material, self._fit)
        assert fit.watch

        def score() -> Outcome:
            self._lap("fit")
            outcome = judge.outcome(self._outputs(matcher), self._comparison(matcher))
            self._lap("score")
            return outcome

        steps = take_steps(matcher, self._inputs.arguments(matcher.steps))
        outcome = follow(steps, score, judge.objective, fit.watch)
        self._lap("fit")
        return outcome

    def _scored(self, matcher: Matcher) -> Outcome:
        fit, judge = self._fit, Judge(self._material, self._fit)
        if fit.tries:
            refiner = Refiner(matcher, self._outputs, self._comparison(matcher), judge)
            chosen = refiner.choose(fit.tries)
            return replace(judge.outcome(refiner.outputs(chosen), refiner.comparison(chosen)), chosen=chosen)
        outputs, seconds = self._outputs(matcher), self._seconds["fit"]
        outcome = judge.outcome(outputs, self._comparison(matcher))
        if fit.keep_outputs or keeping.worth_keeping(outputs, fit.purpose, seconds):
            if fit.purpose == "final" and keeping.training_rows_worth_keeping(outputs, self._material.split, seconds):
                self._embed_training_rows(outputs)
            self._embed_held_out_rows(outputs)
            outcome.outputs = keeping.pack(outputs) if outputs.arrays else None
        return outcome

    def _embed_held_out_rows(self, outputs: Outputs) -> None:
        """A mixture is fitted to those of both views, whichever view asks. Kept outputs may raise ``NotKept``."""
        if self._fit.purpose == "validation" and self._fit.keep_outputs:
            for side in SIDES:
                outputs.embedded("test", side, side)

    def _embed_training_rows(self, outputs: LiveOutputs) -> None:
        for query in self._material.dataset.queries:
            for side in (query, other(query)):
                outputs.embedded("train", side, query)

    def _outputs(self, matcher: Matcher) -> LiveOutputs:
        return LiveOutputs(matcher, self._inputs.rows, has_gallery=self._material.split.gallery is not None)

    def _comparison(self, matcher: Matcher) -> Comparison:
        asked = self._fit.comparison
        return Comparison(asked.measure or matcher.measure, asked.hubness)

    def _save(self, outcome: Outcome, matcher: Matcher) -> None:
        if (measure := self._comparison(matcher).measure) != matcher.measure:
            matcher.measure = measure
        hubness = None
        if weight := self._fit.comparison.hubness:
            hubness = Hubness(weight, {side: self._outputs(matcher).anchor_rows(side) for side in SIDES})
        model = Model.of(matcher, self._inputs.preprocessors, self._material.dataset, self._code, hubness)
        try:
            files = model.files()
        except InputError as error:
            outcome.model_error = str(error)
        else:
            # A validation fit only finds out, early, whether the model can be saved.
            outcome.model = None if self._fit.purpose == "validation" else files

    def _lap(self, phase: str) -> None:
        """Count the time since the last call towards a phase."""
        now = time.perf_counter()
        self._seconds[phase] = self._seconds.get(phase, 0) + now - self._since
        self._since = now


def _traces(matcher: Matcher) -> dict[str, list[float]]:
    history = getattr(matcher, "history_", {})
    if not isinstance(history, Mapping):
        raise TypeError(f"history_ must be a dict of lists, such as {{'loss': [...]}}, not a {type(history).__name__}")
    return {str(name): np.asarray(steps, dtype=float).ravel().tolist() for name, steps in history.items()}
