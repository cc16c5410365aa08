"""The report as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterator

from xmsearch.reports.document import Alert, Block, Figure, Link, Listing, Section, Table, TableCell, one_line

# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|$&#~{}]|(?<![^\W_])_|_(?![^\W_])")
_LIST_ITEM = re.compile(r"^(\d*)([-+.)])(?=\s|-|$)")


def escape(text: str) -> str:
    return _LIST_ITEM.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text).strip()))


def render(report: Section) -> str:
    return "\n\n".join(_paragraphs(report, 1)) + "\n"


def fragment(table: Table) -> str:
    """One table and its notes, without a caption. Its minus signs are hyphens, which every converter reads."""
    return "\n\n".join([_grid(table).replace("−", "-"), *map(escape, table.notes)]) + "\n"


def _grid(table: Table) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in _rows(table))


def _paragraphs(block: Block, depth: int) -> Iterator[str]:
    match block:
        case str():
            yield escape(block)
        case Alert():
            yield f"> {escape(block.text)}"
        case Link():
            yield f"{escape(block.text)} [{block.file}]({block.file})."
        case Listing():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
            yield f"{fence}\n{block.text.rstrip()}\n{fence}"
        case Figure():
            yield f"![{escape(block.name)}](figures/{block.name}.png)"
            yield escape(block.caption)
        case Table():
            yield f"**{escape(block.caption)}**"
            yield _grid(block)
            yield from map(escape, block.notes)
        case Section():
            yield f"{'#' * depth} {escape(block.title)}"
            for inner in block.blocks:
                yield from _paragraphs(inner, depth + 1)


def _rows(table: Table) -> Iterator[list[str]]:
    yield [escape(f"{column.group}: {column.title}" if column.group else column.title) for column in table.columns]
    yield ["---"] * len(table.columns)
    for row in table.cells:
        yield list(map(_cell, row))


def _cell(cell: TableCell) -> str:
    text = f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)
    return f"{text}<sup>{escape(cell.mark)}</sup>" if cell.mark else text
