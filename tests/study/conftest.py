import pytest

from xmsearch.execution.session import connected


@pytest.fixture(scope="module")
def ray_session():
    with connected(None, 2, 0):
        yield
