"""Numba's compiler, with its cache on disk wherever there is a folder to keep it in."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(*signatures: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``njit``. Where neither the installation nor the home folder is writable, each process compiles anew."""

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return njit(*signatures, cache=True, error_model="numpy", **options)(function)
        except RuntimeError:  # Numba's way of saying that it has nowhere to write
            return njit(*signatures, error_model="numpy", **options)(function)

    return compile_function
