"""Users' names as MLflow keys."""

import re

from xmsearch.core.hashing import digest


def safe(name: str) -> str:
    """A name that MLflow accepts. Different names stay different."""
    readable = re.sub(r"^(map|precision)@(\d+)$", r"\1_at_\2", name)
    plain = re.sub(r"[^\w.\- ]|^\.", "_", readable)[:60]
    return plain if plain == readable else f"{plain}_{digest(name)[:6]}"
