"""Text on its way into a CSV file."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xmsearch.reports.document import one_line

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class Digits:
    """A number that has already been rounded. Its minus sign starts no formula."""

    text: str

    def __str__(self) -> str:
        return self.text


def inert(value: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def as_csv(frame: "pd.DataFrame") -> str:
    texts = frame.select_dtypes(exclude=["number", "bool"])
    unsafe = [name for name in texts if any(_guarded(value) is not value for value in texts[name].unique())]
    safe = frame.copy()
    for name in unsafe:
        safe[name] = frame[name].map(_guarded)
    return safe.to_csv(index=False, header=list(map(_guarded, frame.columns)), lineterminator="\n")


def _guarded(value: Any) -> Any:
    return inert(one_line(value)) if isinstance(value, str) else value
