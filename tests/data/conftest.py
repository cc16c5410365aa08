import numpy as np
import pytest

from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec


@pytest.fixture
def read(tmp_path):
    """Loads a study file's entry whose files are in ``tmp_path``."""

    def read(source="files", **entry):
        (dataset,) = load("d", DatasetSpec(source=source, **entry), tmp_path)
        return dataset

    return read


@pytest.fixture
def xyl(tmp_path):
    """Two views and their labels, also saved as x.npy, y.npy and l.npy."""
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(30, 6)), rng.normal(size=(30, 4)), rng.permutation(np.arange(30) % 3)
    for name, array in zip("xyl", arrays, strict=True):
        np.save(tmp_path / f"{name}.npy", array)
    return arrays
