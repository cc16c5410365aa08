"""Text on its way into a CSV file."""

import re
from typing import TYPE_CHECKING, Any

from xmsearch.reports.document import one_line

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def inert(value: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def as_csv(frame: "pd.DataFrame") -> str:
    def guarded(value: Any) -> Any:
        return inert(one_line(value)) if isinstance(value, str) else value

    texts = frame.select_dtypes(exclude=["number", "bool"])
    unsafe = [name for name in texts if any(guarded(value) is not value for value in texts[name].unique())]
    return frame.assign(**{name: frame[name].map(guarded) for name in unsafe}).to_csv(index=False, lineterminator="\n")
