"""Multiple Features (R. P. W. Duin, UCI Machine Learning Repository), bundled as ``mfeat.npz``.

The values are those in mvlearn 0.5.0, which keeps five significant digits. Each is stored as its digits and its number
of decimals. The digits and the power of ten are exact in float64, so their quotient is what parsing the text gives.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np

from xmsearch.data.sources.collection import Collection, RawView
from xmsearch.data.spec import DatasetSpec


def read(spec: DatasetSpec, base: Path) -> Collection:
    digits = np.repeat(np.arange(10), 200).astype(str)
    with (files("xmsearch.data.sources") / "mfeat.npz").open("rb") as stream, np.load(stream) as bundle:
        views = {
            name: RawView.in_order(
                bundle[f"{name}_digits"] / (10 ** bundle[f"{name}_decimals"].astype(np.int64)), labels=digits
            )
            for name in spec.view_names
        }
    return Collection(views, features="mfeat")
