"""``python -m benchmarks [NAME...]`` prints Markdown tables. It needs Wiki and CUHK: see ``xmsearch datasets``."""

import os
import sys
from importlib import import_module

from benchmarks.harness import ratios

SECTIONS = {
    "gcdl": "gcdl.run",
    "kernels": "kernels.run",
    "metrics": "metrics.run",
    "bookkeeping": "bookkeeping.run",
    "study": "study.run",
    "small": "study.small",
    "search": "search.run",
    "quickstart": "search.quickstart",
    "auto": "search.auto",
    "budgets": "budgets.baselines",
    "network-budgets": "budgets.networks",
    "steps": "steps.run",
    "encoding": "encoding.run",
    "index": "index.run",
    "logger": "logger.run",
    "driver": "driver.run",
    "growth": "growth.run",
    "low-rank": "kernels.low_rank",
    "methods": "interfaces.methods",
    "readers": "interfaces.readers",
    "commands": "interfaces.commands",
    "plan": "interfaces.forecasts",
}


def main(names: list[str]) -> None:
    if set(names) - SECTIONS.keys():
        sys.exit(f"choose from: {', '.join(SECTIONS)}")
    # One thread a process for us and for every peer. NumPy is not loaded yet.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    for name in names or SECTIONS:
        module, function = SECTIONS[name].split(".")
        result = getattr(import_module(f"benchmarks.{module}"), function)()
        print(f"## {name}\n\n{result if isinstance(result, str) else ratios(result)}\n", flush=True)


main(sys.argv[1:])
