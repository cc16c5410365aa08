"""Users' names and values, in forms that MLflow accepts and shows truly."""

import re
from decimal import Decimal
from functools import lru_cache

from xmsearch.core.hashing import digest

_LONGEST_TEXT = 5000
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-6, 1e9


@lru_cache(maxsize=4096)
def safe(name: str) -> str:
    """A name that MLflow accepts. Different names stay different.

    >>> safe("recall@5"), safe("img->txt")[:9]
    ('recall_at_5', 'img-_txt_')
    """
    readable = re.sub(r"^([a-z]+)@(\d+)$", r"\1_at_\2", name)
    plain = re.sub(r"[^\w.\- ]|^\.|^$", "_", readable)[:60]
    return plain if plain == readable else f"{plain}_{digest(name)[:6]}"


def as_text(value: object) -> str:
    """A parameter's or a tag's value. The UI's columns cut off the end, so no exponent may come after many digits.

    >>> as_text(5.04234282e-05), as_text(5.04234282e-09)
    ('0.0000504234282', '5.042e-09')
    """
    if not isinstance(value, float) or value == 0:
        return str(value)[:_LONGEST_TEXT].encode(errors="replace").decode()
    if _SMALLEST_PLAIN <= abs(value) < _LARGEST_PLAIN:
        return format(Decimal(str(value)), "f")
    return f"{value:.4g}"


def as_metric(value: float) -> float:
    """The UI writes a tiny metric with an exponent, which fits in the column only after a few digits."""
    return float(f"{value:.4g}") if abs(value) < _SMALLEST_PLAIN else float(value)


def parameter_name(name: str) -> str:
    """``dataset`` and ``method`` say whose run it is, so a method's own parameter of that name gives way."""
    return f"param.{name}" if name in ("dataset", "method") else safe(name)
