"""Which outputs go to the ledger, so that another metric or measure needs no training."""

import io
from typing import Any

import numpy as np

from xmsearch.core.dataset import SIDES, Split
from xmsearch.evaluation.outputs import Outputs
from xmsearch.models.model import Model

_ALWAYS = {"validation": 2**15, "sweep": 2**15, "final": 2**22}
"""Bytes that are kept however quick the training was. Exports and reports read those of the final fits."""
_TRAINING_ROWS_ALWAYS = 2**17
_BYTES_A_SECOND = 2**19
"""Beyond that, the disk that a second of training is worth."""
_NEVER = 2**30


def worth_keeping(outputs: Outputs, purpose: str, seconds: float) -> bool:
    size = sum(array.nbytes for array in outputs.arrays.values())
    return 0 < size <= min(max(_ALWAYS[purpose], _BYTES_A_SECOND * seconds), _NEVER)


def training_rows_worth_keeping(outputs: Outputs, split: Split, seconds: float) -> bool:
    """Whether to embed the training rows too. Only an SVM metric or ``hubness``, added later, would need them."""
    if outputs.own_similarity:
        return False
    row_bytes = max(array[0].nbytes for array in outputs.arrays.values())
    size = row_bytes * sum(len(split.train.of(side)) for side in SIDES)
    return size <= max(_TRAINING_ROWS_ALWAYS, _BYTES_A_SECOND * seconds)


def pack(outputs: Outputs) -> bytes:
    packed = io.BytesIO()
    about = np.array([outputs.gallery == "gallery", outputs.own_similarity])
    np.savez(packed, about=about, **outputs.arrays)  # type: ignore[arg-type]
    return packed.getvalue()


def unpack_model(files: dict[str, bytes]) -> Any:
    """The model that one of this study's own fits left."""
    return Model.from_files(files, trust_code=True)


def unpack(content: bytes) -> Outputs:
    with np.load(io.BytesIO(content)) as packed:
        arrays = dict(packed)
    has_gallery, own_similarity = arrays.pop("about").tolist()
    return Outputs(arrays, has_gallery=has_gallery, own_similarity=own_similarity)
