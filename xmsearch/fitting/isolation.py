"""Keeps one fit of a user's method from depending on anything but its arguments."""

import contextlib
import importlib
import sys
import traceback
from functools import lru_cache
from pathlib import Path

from xmsearch.core.memo import Memo
from xmsearch.fitting import generators
from xmsearch.fitting.fit import Fit, Material, fit_and_score
from xmsearch.fitting.outcome import Outcome
from xmsearch.usercode.code import MethodCode
from xmsearch.usercode.importing import forget_package, modules_restored
from xmsearch.usercode.watching import watched


@lru_cache(maxsize=256)
def import_libraries(code: MethodCode) -> None:
    """Import what the method needs before its first fit, so that those libraries' threads and seeds can be set."""
    with contextlib.suppress(Exception, SystemExit), modules_restored(), generators.seeded(0):  # the fit reports it
        if code.uses_torch:
            importlib.import_module("torch")
        code.load()


def run_fit(material: Material, code: MethodCode, fit: Fit, memo: Memo) -> Outcome:
    """An error in the method becomes a failed outcome."""
    if not code.custom:
        return _attempt(material, code, fit, memo)
    n_modules = len(sys.modules)
    outcome, drew = _from_fresh_code(material, code, fit, memo)
    if drew and len(sys.modules) != n_modules and not outcome.failure:
        # Importing a library may draw too, and only in a process's first fit, which is therefore made again.
        outcome, drew = _from_fresh_code(material, code, fit, memo)
    outcome.deterministic &= not drew
    return outcome


def _from_fresh_code(material: Material, code: MethodCode, fit: Fit, memo: Memo) -> tuple[Outcome, bool]:
    """The outcome, and whether the method drew from a global generator."""
    with (
        modules_restored(),
        watched(code, fit.params.values()) as opened,
        contextlib.chdir("."),
        generators.seeded(fit.seed) as draws,
    ):
        if code.installed:
            forget_package(code.module.partition(".")[0])
        outcome = _attempt(material, code, fit, memo)
    outcome.opened = opened
    return outcome, draws.any


def _attempt(material: Material, code: MethodCode, fit: Fit, memo: Memo) -> Outcome:
    try:
        return fit_and_score(material, code, code.load(), fit, memo)
    except (Exception, SystemExit) as error:
        if type(error).__name__ == "BdbQuit":  # `quit` at a breakpoint
            raise KeyboardInterrupt from None
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:500] + _place(error, code)
        return Outcome(failure="error", error=cause, traceback=traceback.format_exc())


def _place(error: BaseException, code: MethodCode) -> str:
    """The last line of the user's own code that the error passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in code.files]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
