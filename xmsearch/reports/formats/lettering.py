"""Words in scripts that pdflatex has no font for, drawn as outlines from an installed font.

The LaTeX source keeps each word as it is spelled, as in ``\\xmword{中文}``, and the PDF can be searched for it.
No package is needed, so a table with such names goes into any journal's template.
"""

import re

import numpy as np

COMMAND = r"\xmword"
_USED = re.compile(r"\\xmword\{([^{}]*)\}")
_MACROS = r"""% Words that pdflatex has no font for are drawn from the outlines below.
\protected\gdef\xmword#1{\ifcsname xmword:\detokenize{#1}\endcsname\csname xmword:\detokenize{#1}\endcsname\else#1\fi}%
\gdef\xmpdf#1{\ifdefined\pdfliteral\pdfliteral{#1}\else
  \ifdefined\pdfextension\pdfextension literal{#1}\else\special{pdf:literal #1}\fi\fi}%
\gdef\xmsize{\csname f@size\endcsname}%
\gdef\xmdraw#1#2#3{\leavevmode\hbox to #1\dimexpr\xmsize pt\relax{\strut
  \xmpdf{q \xmsize\space 0 0 \xmsize\space 0 0 cm .001 0 0 .001 0 0 cm #3 f Q}%
  \xmpdf{/Span<</ActualText<FEFF#2>>>BDC 3 Tr}.\hss.\xmpdf{0 Tr EMC}}}%"""
_UNITS = 1000
"""In an em."""


def definitions(source: str) -> str:
    """What must come before LaTeX source that uses ``COMMAND``. Empty if it does not."""
    words = dict.fromkeys(_USED.findall(source))
    lines = [rf"\expandafter\gdef\csname xmword:\detokenize{{{word}}}\endcsname{{{_drawn(word)}}}%" for word in words]
    return "\n".join([_MACROS, *lines, ""]) if words else ""


def _drawn(word: str) -> str:
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath, text_to_path

    from xmsearch.reports.formats import fonts

    families, missing = fonts.families(word, fonts.SERIF)
    if missing - {"\u200c", "\u200d"}:
        return "".join(" " if letter == " " else f"{{[}}U+{ord(letter):04X}{{]}}" for letter in word)
    # DejaVu's letters are larger than those of a journal's font.
    font = FontProperties(family=families, size=_UNITS * (0.9 if len(families) > 1 else 0.85))
    width, _, _ = text_to_path.get_text_width_height_descent(word, font, ismath=False)
    steps, start = [], np.zeros(2)
    for points, code in TextPath((0, 0), word, prop=font).iter_segments(simplify=False):
        if code == Path.CURVE3:  # PDF has cubic curves only
            control, end = points[:2], points[2:]
            points = np.concatenate([(start + 2 * control) / 3, (end + 2 * control) / 3, end])
        operator = {Path.MOVETO: "m", Path.LINETO: "l", Path.CLOSEPOLY: "h"}.get(code, "c")
        steps.append("h" if operator == "h" else " ".join([*(f"{value:.0f}" for value in points), operator]))
        start = points[-2:]
    outline = "\n".join(" ".join(steps[place : place + 20]) for place in range(0, len(steps), 20))
    return rf"\xmdraw{{{width / _UNITS + 0.05:.2f}}}{{{word.encode('utf-16-be').hex()}}}{{{outline}}}"
