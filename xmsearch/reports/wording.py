"""How numbers, settings and names read in a report."""

import json
import math
from collections.abc import Sequence
from typing import Any

MISSING = "–"


def score(mean: float, std: float = math.nan, digits: int = 3) -> str:
    if math.isnan(mean):
        return MISSING
    if math.isnan(std):
        return f"{mean:.{digits}f}"
    # A spread too small for the column gets its first digit: "± 0.000" would read as none at all.
    needed = -math.floor(math.log10(std)) if 1e-9 < std < 0.5 * 10**-digits else digits
    return f"{mean:.{digits}f} ± {std:.{needed}f}"


def metric(name: str) -> str:
    """For a sentence or an axis, where "test map" would read as something else."""
    return name.replace("map", "MAP")


def setting(value: Any) -> str:
    if isinstance(value, float):
        if math.isfinite(value) and value and not 1e-3 <= abs(value) < 1e5:
            mantissa, exponent = f"{value:.2e}".split("e")
            return f"{float(mantissa):g}e{int(exponent)}"
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, list):
        return f"[{', '.join(map(setting, value))}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def seconds(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.{0 if value >= 10 else 2 if value >= 0.1 else 3}f} s"


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """``a, b and c``, cut short if there are many."""
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
