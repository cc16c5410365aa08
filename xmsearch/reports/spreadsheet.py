"""Text on its way into a CSV file."""

import re
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def inert(value: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
