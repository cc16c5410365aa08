"""The random generators that a user's method may draw from without being handed one."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from xmsearch.core import temporarily


@dataclass
class Draws:
    any: bool = False


@contextmanager
def seeded(seed: int) -> Iterator[Draws]:
    """Seed the global generators of Python, NumPy and PyTorch, and put their states back afterwards.

    On leaving, the result says whether one of them was used.
    """
    draws = Draws()
    # `default_rng()` takes its entropy from `randbits`, and NumPy has no switch for that.
    with _restored(), temporarily.attribute(np.random.bit_generator, "randbits", random.getrandbits):
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
            if torch.cuda.is_available():
                torch.cuda.manual_seed_all(seed)
        start = _states()
        yield draws
        draws.any = _states() != start


@contextmanager
def _restored() -> Iterator[None]:
    of_python, of_numpy, of_torch = random.getstate(), np.random.get_state(), _torch_states()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        for generator, state in zip(_torch_generators(), of_torch, strict=False):
            generator.set_state(state)


def _states() -> tuple[Any, ...]:
    _, words, *position = np.random.get_state()
    of_torch = [state.numpy().tobytes() for state in _torch_states()]
    return random.getstate(), np.asarray(words).tobytes(), position, of_torch


def _torch_generators() -> list[Any]:
    """A GPU has one once CUDA is in use."""
    torch = sys.modules.get("torch")
    return [torch.default_generator, *torch.cuda.default_generators] if torch else []


def _torch_states() -> list[Any]:
    return [generator.get_state() for generator in _torch_generators()]
