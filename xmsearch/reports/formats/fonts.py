"""Finding an installed font for letters that matplotlib's own lacks, such as Chinese, Korean and Hindi."""

from collections.abc import Iterator
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

SANS, SERIF = "DejaVu Sans", "DejaVu Serif"


def families(text: str, first: str = SANS) -> tuple[list[str], set[str]]:
    """The font families that together have the text's letters, and the letters that none has."""
    missing = set(map(ord, text)) - _letters(_file_of(first))
    chosen = [first]
    for path in sorted(_installed(), key=lambda path: -len(missing & _letters(path))) if missing else ():
        if missing & _letters(path) and (family := _register(path)) not in chosen:
            chosen.append(family)
            missing -= _letters(_file_of(family))
    return chosen, set(map(chr, missing))


def _file_of(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


@cache
def _installed() -> list[str]:
    """Upright, regular fonts first. The system is asked, because matplotlib's list lacks those installed after it."""
    return [_file_of(SANS), *(path for _, path in sorted(_usable()))]


def _usable() -> Iterator[tuple[tuple[bool, int], str]]:
    for path in font_manager.findSystemFonts():
        try:
            entry = font_manager.ttfFontProperty(FT2Font(path))
        except (OSError, RuntimeError, ValueError):  # damaged, or bitmaps alone
            continue
        if "lastresort" not in entry.name.lower().replace(" ", ""):  # it has a box for every letter
            weight = entry.weight if isinstance(entry.weight, int) else font_manager.weight_dict[entry.weight]
            yield (entry.style != "normal", abs(weight - 400)), path


@cache
def _letters(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@cache
def _register(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
