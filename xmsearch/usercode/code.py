"""The code behind a method's ``use:``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import Matcher
from xmsearch.methods import BUILT_IN
from xmsearch.usercode import syntax
from xmsearch.usercode.carried import Carried


@dataclass(frozen=True)
class MethodCode(Carried):
    """A subclass of ``Matcher``, built in or not."""

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Format 1 called the name ``class_name``."""
        return cls(stored["module"], stored.get("name") or stored["class_name"], stored["sources"])

    def load(self) -> type[Matcher]:
        found = super().load()
        if not (isinstance(found, type) and issubclass(found, Matcher)):
            raise InputError(f"{self.name} must subclass xmsearch.Matcher")
        return found

    def _refuse(self, members: dict[str, Any]) -> None:
        classes = [name for name, value in members.items() if isinstance(value, type)]
        raise InputError(unknown("class", self.name, classes))

    def reads(self, attribute: str) -> bool:
        """Whether the user's own code may read an attribute of the matcher, such as ``measure``."""
        own = [text for name, text in self.reach.texts.items() if not name.startswith("xmsearch.")]
        return bool(self.unsavable) or any(syntax.reads(text, attribute) for text in own)


def find(use: str | type, base: Path) -> MethodCode:
    """Resolve a built-in name, ``file.py:Class`` (relative to ``base``), ``package.module:Class`` or a class."""
    if isinstance(use, type):
        code = MethodCode.of(use, base)
    elif ":" in use:
        code = MethodCode.named(use, base)
    elif entry := BUILT_IN.get(use.lower()):
        return MethodCode(entry.module, entry.class_name)
    else:
        raise InputError(unknown("method", use, BUILT_IN) + '; your own is `use: "file.py:Class"`')
    return code if code.custom else MethodCode(code.load().__module__, code.name)


def fingerprint(code: MethodCode, runner: str = "xmsearch.fitting.isolation") -> str:
    """A hash of the code that can change a fit's numbers: the class's, module ``runner``'s, and what they import."""
    return code.digest_with(runner)
