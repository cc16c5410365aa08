"""The report as one HTML page, with no script and nothing to fetch, and parts of it for a notebook."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import jinja2

from xmsearch.reports.document import Block, Section, Table, text_width

LONG = 18
"""A text with more letters than this may wrap."""
PRINTED_LETTERS = 112
"""How many fit across A4 at the usual size."""


def render(report: Section, images: Mapping[str, bytes]) -> str:
    """``images`` holds each figure's PNG, by name."""
    return _templates().get_template("page.html.j2").render(report=report, images=images)


def fragment(blocks: Sequence[Block]) -> str:
    """Sentences and tables, which take their look from the notebook."""
    return _templates().get_template("notebook.html.j2").render(blocks=blocks)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {"base64": lambda content: b64encode(content).decode(), "print_scale": _print_scale}
    templates.tests["long"] = lambda text: text_width(text) > LONG
    return templates


def _print_scale(table: Table) -> float:
    """By how much the table must shrink to fit on paper, once its long texts have wrapped."""
    texts = [[column.title for column in table.columns], *([cell.text for cell in row] for row in table.cells)]
    letters = sum(3 + min(LONG, max(map(text_width, column))) for column in zip(*texts, strict=True))
    return round(min(1, PRINTED_LETTERS / letters), 2)
