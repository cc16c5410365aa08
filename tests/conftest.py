import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("XMSEARCH_DATA"):
        pytest.skip("needs the public data sets: set XMSEARCH_DATA to the folder that holds them")
    return Path(os.environ["XMSEARCH_DATA"]).resolve()
