"""Which software made a study's numbers."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from xmsearch import __version__
from xmsearch.core.hashing import digest


def _installed(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "missing"


@cache
def numerical_versions() -> dict[str, str]:
    """What every node must share with the driver for a fit to give the same result anywhere."""
    package = Path(__file__).parents[1]
    patterns = [f"{layer}/*.py" for layer in ("core", "solvers", "methods", "features", "evaluation", "fitting")]
    source = digest(sorted(file.read_text("utf-8") for pattern in patterns for file in package.glob(pattern)))
    libraries = {name: _installed(name) for name in ("numpy", "scipy", "scikit-learn", "numba", "spams-bin")}
    return {"xmsearch": f"{__version__}+{source[:8]}", **libraries}


def all_versions() -> dict[str, str]:
    tools = {name: _installed(name) for name in ("ray", "optuna", "mlflow")}
    return {**numerical_versions(), **tools, "python": platform.python_version(), "platform": platform.platform()}
