"""Finds settings that a script made by assigning to a module, which no fit would see."""

import sys
from collections.abc import Collection
from pathlib import Path

from xmsearch.core.errors import InputError
from xmsearch.usercode import syntax
from xmsearch.usercode.sources import Sources


def refuse_changed_constants(sources: Sources, also_read: Collection[str] = ()) -> None:
    """``also_read`` holds names such as ``config.WIDTH``, which code outside ``sources`` reads."""
    for module, (path, text) in sources.items():
        live = sys.modules.get(module)
        if getattr(live, "__file__", None) != path:
            continue
        for name, written in syntax.constants(text).items():
            held = vars(live).get(name, written)
            if repr(held) == repr(written):
                continue
            is_read = f"{module}.{name}" in also_read or _count(sources, name, "Load") > 0
            set_once = _count(sources, name, "Store") == 1  # otherwise the modules may set it themselves
            if is_read and set_once and not _edited_meanwhile(Path(path)):
                raise InputError(
                    f"{module}.{name} is {held!r} in this program but {written!r} in {Path(path).name}, which every "
                    "fit runs afresh; make it a parameter of the method, and set it under `params`"
                )


def _count(sources: Sources, name: str, use: str) -> int:
    return sum(syntax.uses(text)[name, use] for _, text in sources.values())


def _edited_meanwhile(file: Path) -> bool:
    """Then a notebook's copy of the module is just out of date, and the file is what the user means."""
    import psutil

    return file.stat().st_mtime > psutil.Process().create_time() + 1  # that is known only to a second
