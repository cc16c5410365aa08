"""A user's own function as an encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.core.media import Media
from xmsearch.core.sampling import fixed_sample
from xmsearch.features.cache import recall, remember
from xmsearch.features.encoders import Encoder, WeightsMissing
from xmsearch.features.pictures import rgb
from xmsearch.features.preprocessing import is_sparse
from xmsearch.usercode import watching
from xmsearch.usercode.functions import UserFunction, find_function

MOST_SPARSE_FEATURES = 2**14
_TRIED = 4
"""Values on which a function is tried out."""
_GPU_LIBRARIES = {"torch", "transformers", "sentence_transformers", "timm", "open_clip", "jax", "tensorflow", "keras"}


@dataclass(frozen=True, eq=False)
class FunctionEncoder(Encoder):
    """The function gets a list of texts, or of PIL images in RGB, and returns a row for each."""

    function: UserFunction
    opened: dict[str, str]
    """A digest of each file that the function reads, such as its weights."""

    chunk = 64

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return bool(self.function.reach.libraries & _GPU_LIBRARIES)

    def encode(self, values: list[Any]) -> np.ndarray:
        if not watching.unchanged(self.opened, self.function):
            names = ", ".join(Path(name).name for name in self.opened)
            raise WeightsMissing(
                f"encoder {self.name} reads {names}, but a file has changed or is missing; "
                "a saved model looks for those that were beside its code in the working folder"
            )
        return _call(_loaded(self.function, self.revision), self.name, _arguments(self.kind, values))


@lru_cache(maxsize=2)
def _loaded(function: UserFunction, revision: str) -> Callable[..., Any]:
    """The user's module runs once in a process, since it may load a network."""
    return function.load()


def find_function_encoder(name: str, media: Media, base: Path) -> FunctionEncoder:
    """Its revision covers its code and the files that it reads, which a first call shows and the cache remembers."""
    function = find_function(name, base)
    about = digest(function.fingerprint, media.kind, str(function.folder), str(Path.cwd()))
    opened = recall(about)
    if opened is None or not watching.unchanged(opened, function):
        samples = _arguments(media.kind, [media.values[place] for place in fixed_sample(len(media.values), _TRIED)])
        with watching.watched(function) as opened:
            _try_out(function.load(), name, samples)
        remember(about, opened)
    return FunctionEncoder(name, media.kind, digest(function.fingerprint, sorted(opened.values())), function, opened)


def _try_out(function: Callable[..., Any], name: str, samples: list[Any]) -> None:
    """Rows are cached one by one, and a function that learned from its whole input would have seen the test rows."""
    for value, together in zip(samples, _call(function, name, samples), strict=True):
        (alone,) = _call(function, name, [value])
        if together.shape != alone.shape or np.linalg.norm(together - alone) > 0.02 * np.linalg.norm(together):
            raise InputError(
                f"encoder {name} gave one value two different rows, alone and among others. A row must depend on its "
                "own value only: put a network in eval() mode, and learn from the data in a method, where folds are "
                "kept apart"
            )


def _arguments(kind: str, values: list[Any]) -> list[Any]:
    return [rgb(value) for value in values] if kind == "image" else values


def _call(function: Callable[..., Any], name: str, values: list[Any]) -> np.ndarray:
    try:
        result = function(list(values))
        if is_sparse(result) and result.shape[1] > MOST_SPARSE_FEATURES:
            raise ValueError(f"its rows are stored dense, so {MOST_SPARSE_FEATURES:,} features are the most")
        if hasattr(result, "detach"):  # a tensor, which may be on a GPU
            result = result.detach().float().cpu().numpy()
        rows = np.asarray(result.toarray() if is_sparse(result) else result, dtype=np.float32)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"encoder {name} failed with {type(error).__name__}: {error}\n"
            "It gets a list of texts or of PIL images, and must return a matrix with a row for each."
        ) from error
    if rows.ndim != 2 or len(rows) != len(values) or not rows.size:
        raise InputError(f"encoder {name} must return a row for each of {len(values)} values, not shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError(f"encoder {name} returned NaN or infinite values")
    return rows
