"""A user's function, such as a metric or an encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from xmsearch.core.errors import InputError
from xmsearch.usercode.carried import Carried


@dataclass(frozen=True)
class UserFunction(Carried):
    """It can be pickled for a worker. ``UserFunction(**function.stored())`` makes it again from JSON."""

    def load(self) -> Callable[..., Any]:
        found = super().load()
        if not callable(found):
            raise InputError(f"{self.name} must be a function, not a {type(found).__name__}")
        return found

    @cached_property
    def fingerprint(self) -> str:
        """A hash of its code and of the user's modules that it imports."""
        return self.digest_with()


def find_function(use: str | Callable[..., Any], base: Path) -> UserFunction:
    """Resolve ``file.py:function`` (relative to ``base``), ``package.module:function`` or a function."""
    if isinstance(use, str) and ":" not in use:
        raise InputError(f'your own function is written "file.py:function", not {use!r}')
    try:
        return UserFunction.named(use, base) if isinstance(use, str) else UserFunction.of(use, base)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {use}: {type(error).__name__}: {error}") from None
