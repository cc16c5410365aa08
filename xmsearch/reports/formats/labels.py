"""The text on a figure: names cut to the room that there is, and the numbers along an axis."""

import math
from collections import defaultdict
from collections.abc import Sequence

from xmsearch.reports import wording
from xmsearch.reports.document import one_line, text_width

LETTER = 0.064
"""The width of an average letter, in inches."""


def fitted(text: str, inches: float) -> str:
    return all_fitted([text], inches)[0]


def all_fitted(names: Sequence[str], inches: float) -> list[str]:
    """Names that differ still do: those that would be cut alike keep the part in which they differ."""
    most = max(4, int(inches / LETTER))
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[_without_middle(name, most)].append(name)
    short: dict[str, str] = {}
    for text, group in alike.items():
        texts = [text] if len(group) == 1 else _by_difference(group, most)
        short.update(zip(group, texts, strict=True))
    if len(set(short.values())) < len(short):
        short = {name: f"{number}: {_without_middle(name, most - 3)}" for number, name in enumerate(short, start=1)}
    return [one_line(short[name]) for name in names]


def _without_middle(text: str, most: int) -> str:
    if text_width(text) <= most:
        return text
    n = max(3, most * len(text) // text_width(text))
    return f"{text[: n // 2]}…{text[-((n - 1) // 2) :]}"


def _by_difference(names: list[str], most: int) -> list[str]:
    n = most * len(names[0]) // text_width(names[0])
    shared = next((place for place, letters in enumerate(zip(*names, strict=False)) if len(set(letters)) > 1), 0)
    head = min(n // 3, shared)
    start = max(head, shared - n // 5)
    return [f"{name[:head]}…{wording.cut(name[start:], max(1, n - head - 2))}" for name in names]


def numbers(ticks: list[float]) -> list[str]:
    """With as many decimals as the step between them needs."""
    step = ticks[1] - ticks[0] if len(ticks) > 1 else 1
    plain = [f"{tick:z.{max(0, -math.floor(math.log10(step) + 1e-9))}f}" for tick in ticks]
    return wording.settings(list(map(float, ticks))) if max(map(len, plain), default=0) > 6 else plain


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers between the bounds, as close together as there is room for. Empty if there are not two."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        ticks = [tick for power in powers for m in multiples if low <= (tick := float(f"{m}e{power}")) <= high]
        if len(ticks) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most)] if len(ticks) > 1 else []
