"""Keeps one fit of a user's method from depending on anything but its arguments."""

import random
import sys
from typing import Any
from unittest.mock import patch

import numpy as np

from xmsearch.core.memo import Memo
from xmsearch.fitting.fit import Fit, Material, fit_and_score
from xmsearch.fitting.outcome import Outcome
from xmsearch.usercode.code import MethodCode


def run_fit(material: Material, code: MethodCode, fit: Fit, memo: Memo) -> Outcome:
    """Users' methods may draw from the global generators, or from new ones with no seed, so all those are seeded."""
    method = code.load()
    if not code.custom:
        return fit_and_score(material, code, method, fit, memo)
    with patch("numpy.random.bit_generator.randbits", random.getrandbits):
        # An import draws from them too, and only in a worker's first fit, which is therefore made again.
        for _ in range(2):
            random.seed(fit.seed)
            np.random.seed(fit.seed)
            seeded, n_modules = _global_generators(), len(sys.modules)
            outcome = fit_and_score(material, code, method, fit, memo)
            drew = _global_generators() != seeded
            if not drew or len(sys.modules) == n_modules:
                break
    outcome.deterministic &= not drew
    return outcome


def _global_generators() -> tuple[Any, ...]:
    """Their state."""
    _, words, *position = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), position
