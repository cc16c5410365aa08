"""The report as a LaTeX document for pdflatex. Its booktabs tables can be copied into a paper one by one."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby

from xmsearch.reports.document import (
    Alert,
    Block,
    Figure,
    Link,
    Listing,
    Section,
    Table,
    TableCell,
    one_line,
    text_width,
)
from xmsearch.reports.formats import lettering

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[margin=0.67in]{geometry}
\usepackage{array,booktabs,float,graphicx,longtable}
% Shrinks a table that is wider than the text.
\newsavebox{\fitbox}
\newcommand{\fit}[1]{\sbox{\fitbox}{#1}%
  \ifdim\wd\fitbox>\linewidth\resizebox{\linewidth}{!}{\usebox{\fitbox}}\else\usebox{\fitbox}\fi}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\belowcaptionskip}{4pt}
\setlength{\footskip}{20pt}
\setlength{\LTcapwidth}{\textwidth}
\setcounter{secnumdepth}{0}
\sloppy
\raggedbottom
\begin{document}"""
_FRAGMENT_START = r"""\begingroup
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}%
\ifdefined\cmidrule\else\def\cmidrule(#1)#2{\cline{#2}}\fi
\setlength{\tabcolsep}{4pt}%
\setbox0=\hbox{%"""
_FRAGMENT_END = r"""}%
\leavevmode\ifdim\wd0>\linewidth\ifdefined\resizebox\resizebox{\linewidth}{!}{\box0}\else\box0\fi\else\box0\fi"""
LINES_A_PAGE = 42
LONG_NAME, LONGEST_WORD = 40, 30
_LETTERS_A_LINE = 118
_NAMED = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar", '"': "textquotedbl", "`": "textasciigrave", "†": "dag", "§": "S", "…": "dots", "–": "textendash",
    "—": "textemdash", "‘": "textquoteleft", "’": "textquoteright", "“": "textquotedblleft", "”": "textquotedblright",
}  # fmt: skip
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "
    "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_MATHS = {
    "↓": r"\downarrow",
    "±": r"\pm",
    "×": r"\times",
    "−": "-",
    "≥": r"\geq",
    "≤": r"\leq",
    "→": r"\rightarrow",
    "≈": r"\approx",
} | {letter: f"\\{name}" for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)}
_SPECIAL = re.compile(r"""[^ a-zA-Z0-9.:;()=+/!?@,'-]|([,'-])(?=\1)""")


def escape(text: str) -> str:
    runs = groupby(unicodedata.normalize("NFC", one_line(text)), _has_glyph)
    parts = [_typeset("".join(run)) if known else _drawn("".join(run)) for known, run in runs]
    return "".join(parts)


def _breakable(text: str) -> str:
    """Escaped, with places to break a word that is too long for a column."""
    if all(len(word) <= LONGEST_WORD for word in text.split()):
        return escape(text)
    pieces = re.findall(r"[ -~]{1,8}|[^ -~]+", unicodedata.normalize("NFC", text))
    return r"\allowbreak{}".join(map(escape, pieces))


def _has_glyph(letter: str) -> bool:
    accented = letter < "\u0180" and unicodedata.normalize("NFD", letter)[0].isascii()
    return letter <= "ÿ" or accented or letter in "ŁłŒœĐđı" or letter in _NAMED or letter in _MATHS


def _typeset(text: str) -> str:
    return _SPECIAL.sub(lambda match: _letter(match[0]), text)


def _drawn(word: str) -> str:
    """Chinese has no spaces, so a long run of it is cut into pieces that a line may break between."""
    size = 12 if text_width(word) == 2 * len(word) else len(word)
    pieces = (word[start : start + size] for start in range(0, len(word), size))
    return r"\allowbreak".join(f"{lettering.COMMAND}{{{piece}}}" for piece in pieces)


def _letter(letter: str) -> str:
    if letter in _NAMED:
        return f"\\{_NAMED[letter]}{{}}"
    if letter in _MATHS:
        return f"${_MATHS[letter]}$"
    if letter in "&%$#_{}":
        return f"\\{letter}"
    if letter in ",'-":  # two in a row are a ligature
        return f"{letter}{{}}"
    if letter in "[]*":  # at the start of a row, they would belong to the line break before it
        return f"{{{letter}}}"
    return letter


def render(report: Section) -> str:
    parts = [rf"{{\LARGE\bfseries {escape(report.title)}\par}}"]
    parts += [part for block in report.blocks for part in _parts(block)]
    body = "\n\n".join(parts)
    return f"{_PREAMBLE}\n{lettering.definitions(body)}\n{body}\n\n\\end{{document}}\n"


def fragment(table: Table, comments: Sequence[str]) -> str:
    """A ``tabular`` to ``\\input``. It uses booktabs' rules, and graphicx to shrink to the line, if they are loaded."""
    layout = "l" + "c" * (len(table.columns) - 1)
    rows = [*_head(table), *map(_row, table.cells), r"\bottomrule"]
    lines = [_FRAGMENT_START, rf"\begin{{tabular}}{{{layout}}}", *rows, r"\end{tabular}" + _FRAGMENT_END]
    lines += [rf"\par{{\footnotesize\raggedright\strut {escape(note)}\par}}" for note in table.notes]
    body = "\n".join([*lines, "\\endgroup\n"])
    return "".join(f"% {one_line(comment)}\n" for comment in comments) + lettering.definitions(body) + body


def _parts(block: Block) -> Iterator[str]:
    match block:
        case str():
            yield escape(block)
        case Alert():
            yield rf"\textbf{{{escape(block.text)}}}"
        case Link():
            yield escape(f"{block.text} {block.file}.")
        case Listing():
            lines = (_breakable(line).replace(" ", "\\ ") for line in block.text.expandtabs().splitlines())
            body = "\n".join(rf"\mbox{{}}{line}\par" for line in lines)
            yield f"{{\\ttfamily\\footnotesize\\raggedright\\setlength{{\\parskip}}{{0pt}}\n{body}}}"
        case Figure():
            picture = rf"\fit{{\includegraphics{{figures/{block.name}.pdf}}}}"
            yield "\n".join([r"\begin{figure}[H]\centering", picture, _caption(block.caption), r"\end{figure}"])
        case Table():
            yield "\n".join(_table(block))
        case Section():
            yield rf"\{'subsection' if block.folded else 'section'}{{{escape(block.title)}}}"
            for inner in block.blocks:
                yield from _parts(inner)


def _caption(text: str) -> str:
    return rf"\caption{{{escape(text)}}}"


def _table(table: Table) -> Iterator[str]:
    layout, n_lines = _layout(table)
    head = _head(table, breakable=True)
    rows = (_row(row, breakable=True) for row in table.cells)
    body = [rf"\addlinespace {row}" if place in table.breaks else row for place, row in enumerate(rows)]
    notes = [rf"{{\footnotesize\raggedright {escape(note)}\par}}" for note in table.notes]
    if n_lines + sum(1 + len(note) // _LETTERS_A_LINE for note in table.notes) > LINES_A_PAGE:
        yield from [r"{\footnotesize\setlength{\tabcolsep}{4pt}", rf"\begin{{longtable}}{{{layout}}}"]
        yield from [_caption(table.caption) + r"\\", *head, r"\endfirsthead", *head, r"\endhead"]
        yield from [*body, r"\bottomrule", r"\end{longtable}}", *notes]
    else:
        yield from [r"\begin{table}[H]\centering\small", _caption(table.caption)]
        yield from [rf"\fit{{\begin{{tabular}}{{{layout}}}", *head, *body, r"\bottomrule", r"\end{tabular}}"]
        yield from [r"\par\smallskip", *notes, r"\end{table}"]


def _head(table: Table, *, breakable: bool = False) -> list[str]:
    titles = _row([TableCell(column.title) for column in table.columns], breakable=breakable)
    return [r"\toprule", *_groups(table), titles, r"\midrule"]


def _layout(table: Table) -> tuple[str, int]:
    """The column specification, in which prose shares the width that the rest leaves, and the lines it will take."""
    texts = [[column.title for column in table.columns], *([cell.text for cell in row] for row in table.cells)]
    needs = [3 + max(map(text_width, column)) for column in zip(*texts, strict=True)]
    prose = [column.prose or need > LONG_NAME for column, need in zip(table.columns, needs, strict=True)]
    widths, room = (
        needs.copy(),
        _LETTERS_A_LINE - sum(need for need, wraps in zip(needs, prose, strict=True) if not wraps),
    )
    wrapping = sorted((place for place, wraps in enumerate(prose) if wraps), key=needs.__getitem__)
    for done, place in enumerate(wrapping):
        widths[place] = min(needs[place], max(30, room // (len(wrapping) - done)))
        room -= widths[place]
    layout = "".join(
        "l" if width == need else rf">{{\raggedright\arraybackslash}}p{{{(width - 3) / _LETTERS_A_LINE:.2f}\linewidth}}"
        for width, need in zip(widths, needs, strict=True)
    )
    return layout, sum(max(1 + len(text) // width for text, width in zip(row, widths, strict=True)) for row in texts)


def _groups(table: Table) -> Iterator[str]:
    if table.groups:
        yield " & ".join(rf"\multicolumn{{{n}}}{{c}}{{{escape(group)}}}" for group, n in table.groups) + r" \\"
    last = 0
    for group, n in table.groups:
        last += n
        if group:
            yield rf"\cmidrule(lr){{{last - n + 1}-{last}}}"


def _row(row: list[TableCell], *, breakable: bool = False) -> str:
    # The braces keep a leading parenthesis from being read as an option of the rule above.
    guard = "{}" if row[0].text.startswith("(") else ""
    return guard + " & ".join(_cell(cell, breakable) for cell in row) + r" \\"


def _cell(cell: TableCell, breakable: bool) -> str:
    text = _breakable(cell.text) if breakable else escape(cell.text)
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    return rf"{text}\textsuperscript{{{escape(cell.mark)}}}" if cell.mark else text
