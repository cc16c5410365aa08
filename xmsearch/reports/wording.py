"""How numbers, settings and names read in a report."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from typing import Any

MISSING = "–"
_FRACTION = re.compile(r"map|mrr|foscttm|soft_rank1|svm_(rbf_)?accuracy|(map@|precision@|recall@|ndcg@|rank)\d+")
_METRICS = {"map": "MAP", "mrr": "MRR", "ndcg": "nDCG", "foscttm": "FOSCTTM", "median_rank": "median rank"}
_HEADINGS = {
    "recall": "R",
    "precision": "P",
    "median_rank": "MedR",
    "soft_rank1": "soft rank-1",
    "svm_accuracy": "SVM accuracy",
    "svm_rbf_accuracy": "RBF SVM accuracy",
}


def score(mean: float, std: float = math.nan, digits: int = 3) -> str:
    if math.isnan(mean):
        return MISSING
    return f"{mean:.{digits}f}" if math.isnan(std) else f"{mean:.{digits}f} ± {std:.{digits}f}"


def difference(value: float, digits: int = 3) -> str:
    return MISSING if math.isnan(value) else f"{value:+z.{digits}f}".replace("-", "−")


def decimals(metric: str) -> int:
    return 1 if metric == "median_rank" else 3


def is_fraction(metric: str) -> bool:
    """Whether the metric lies between 0 and 1. Nothing is known of a user's own."""
    return bool(_FRACTION.fullmatch(metric))


def metric(name: str) -> str:
    """For a sentence or an axis, where "test map" would read as something else."""
    kind, at, k = name.partition("@")
    return _METRICS.get(kind, kind) + at + k


def metric_heading(name: str) -> str:
    """As papers head a column: ``R@5``, ``rank-1``, and a user's ``file.py:function`` by the function."""
    kind, at, k = name.partition("@")
    if kind in _HEADINGS:
        return _HEADINGS[kind] + at + k
    return re.sub(r"^rank(?=\d+$)", "rank-", metric(name)).rpartition(":")[2]


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def setting(value: Any, digits: int = 3) -> str:
    """A number is rounded to ``digits`` significant ones, unless it is short enough to have been typed."""
    if isinstance(value, float):
        return _number(value, digits)
    if isinstance(value, list | tuple):
        return f"[{', '.join(setting(each, digits) for each in value)}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _number(value: float, digits: int) -> str:
    if not math.isfinite(value) or not value:
        return f"{value:g}"
    if math.isclose(float(f"{value:.5g}"), value, rel_tol=1e-13):
        digits = max(digits, 5)
    while digits < 12 and float(f"{value:.{digits}g}") == 1 != value:  # for a momentum, 1 means something else
        digits += 1
    if not 1e-3 <= abs(value) < 1e5:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{float(mantissa):.{digits}g}e{int(exponent)}"
    return f"{value:.{max(digits, len(f'{abs(value):.0f}'))}g}"


def digits_to_tell_apart(values: Iterable[Any]) -> int:
    """The fewest significant digits at which settings that differ also read differently."""
    exact = {setting(value, 15): value for value in values}
    return next(n for n in range(3, 16) if len({setting(value, n) for value in exact.values()}) == len(exact))


def settings(values: Sequence[Any]) -> list[str]:
    digits = digits_to_tell_apart(values)
    return [setting(value, digits) for value in values]


def seconds(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.{0 if value >= 10 else 2 if value >= 0.1 else 3}f} s"


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """``a, b and c``, cut short if there are many."""
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def footnote_letters(notes: Iterable[str]) -> dict[str, str]:
    """For each distinct note, in order: a to z, then aa to zz."""
    return {note: ascii_lowercase[place % 26] * (place // 26 + 1) for place, note in enumerate(dict.fromkeys(notes))}


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
