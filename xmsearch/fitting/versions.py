"""Which software made a study's numbers."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from xmsearch import __version__
from xmsearch.core.hashing import digest

_ON_WORKERS = ("core", "solvers", "methods", "features", "evaluation", "usercode", "models", "fitting", "execution")


def _installed(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "missing"


@cache
def numerical_versions() -> dict[str, str]:
    """What every node must share with the driver for a fit to give the same result anywhere."""
    package = Path(__file__).parents[1]
    source = digest(sorted(file.read_text("utf-8") for part in _ON_WORKERS for file in package.glob(f"{part}/*.py")))
    libraries = {name: _installed(name) for name in ("numpy", "scipy", "scikit-learn", "numba", "spams-bin")}
    return {"xmsearch": f"{__version__}+{source[:8]}", **libraries}


def all_versions() -> dict[str, str]:
    tools = {name: _installed(name) for name in ("ray", "optuna", "mlflow")}
    tools |= {name: version for name in ("torch", "transformers") if (version := _installed(name)) != "missing"}
    return {**numerical_versions(), **tools, "python": platform.python_version(), "platform": platform.platform()}
