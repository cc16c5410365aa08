"""The report as one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import jinja2

from xmsearch.reports.document import Section


def render(report: Section, images: Mapping[str, bytes]) -> str:
    """``images`` holds each figure's PNG, by name."""
    source = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return template.render(report=report, images={name: b64encode(png).decode() for name, png in images.items()})
