"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class XmsearchError(Exception):
    """A failure whose message says what to do. The command line prints it without a traceback."""


class InputError(XmsearchError, ValueError):
    """A mistake in a study file, a data file or an argument."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """A message for a name that does not exist, with the nearest one that does."""
    by_case = {option.lower(): option for option in valid}
    nearest = get_close_matches(str(name).lower(), by_case, n=1)
    hint = f"; did you mean {by_case[nearest[0]]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}{hint} (valid: {', '.join(by_case.values()) or 'none'})"
