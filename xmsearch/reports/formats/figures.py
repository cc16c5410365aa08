"""Drawing a figure as PDF and PNG.

Margins are fixed in inches and labels are placed outright, because matplotlib's own layout doubles the time.
Lines differ in dashes and markers as well as in colour, so that they can be told apart in grey.
"""

import math
import warnings
from io import BytesIO
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib import patheffects, ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from xmsearch.reports import wording
from xmsearch.reports.document import Figure, HeatMap, Line, Panel, one_line, text_width
from xmsearch.reports.formats import fonts
from xmsearch.reports.formats.labels import LETTER, all_fitted, fitted, log_ticks, numbers

DPI = 200
_LEFT, _RIGHT, _BOTTOM, _TOP, _TITLE, _HEIGHT, _LEGEND_ROW = 0.55, 0.14, 0.45, 0.1, 0.16, 1.6, 0.17
_COLOUR_BAR = 0.68
_COLOURS = ("#000000", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666")
_MARKERS = "os^DvPX<"
_DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.5, 1)))
_CHANCE: dict[str, Any] = {"color": "0.45", "linestyle": (0, (1, 2)), "linewidth": 0.9}
_TICKS = {"size": 2.5, "width": 0.6, "pad": 2}
_RC: dict[Any, Any] = {
    "font.size": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "axes.formatter.useoffset": False,
    "hatch.color": "0.7",
    "text.parse_math": False,
    **{f"{axis}tick.major.{name}": value for axis in "xy" for name, value in _TICKS.items()},
}


def draw(figure: Figure) -> dict[str, bytes]:
    """The figure's files, by suffix."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    families, _ = fonts.families(repr(figure.panels))
    with matplotlib.rc_context(defaults | _RC | {"font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas, png, pdf = _lay_out(figure), BytesIO(), BytesIO()
        canvas.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        # Letters as outlines: publishers refuse Type 3 fonts, and subsetting a TrueType one doubles the time.
        for text in canvas.findobj(Text):
            text.set_path_effects([patheffects.Normal()])
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def _lay_out(figure: Figure) -> matplotlib.figure.Figure:
    n = len(figure.panels)
    columns = 2 if n == 4 else min(n, 3)
    rows, width = math.ceil(n / columns), figure.inches
    keys = _legend_keys(figure)
    across = max(1, min(len(keys), int(width / (0.6 + LETTER * max(map(text_width, keys), default=0)))))
    mapped = isinstance(figure.panels[0], HeatMap)
    plot_height = 2.1 if mapped else _HEIGHT
    titles = all_fitted([panel.title for panel in figure.panels], width / columns - _LEFT - _RIGHT)
    x_labels = all_fitted([panel.x_label for panel in figure.panels], width / columns - _LEFT - _RIGHT)
    cell = _BOTTOM + plot_height + _TOP + (_TITLE if any(titles) else 0)
    height = rows * cell + (_LEGEND_ROW * math.ceil(len(keys) / across) + 0.05 if keys else 0)
    canvas = matplotlib.figure.Figure((width, height))
    for place, panel in enumerate(figure.panels):
        left, bottom = place % columns * width / columns + _LEFT, (rows - 1 - place // columns) * cell + _BOTTOM
        indent = _indent(panel)
        left, plot_width = left + indent, width / columns - _LEFT - indent - _RIGHT - (_COLOUR_BAR if mapped else 0)
        axes = canvas.add_axes((left / width, bottom / height, plot_width / width, plot_height / height))
        axes.set_title(titles[place])
        axes.set_xlabel(x_labels[place])
        _label(axes, panel, plot_width, plot_height)
        if isinstance(panel, HeatMap):
            _heat_map(axes, panel, plot_width)
        else:
            _panel(axes, panel, plot_width)
    if keys:
        # Labels are set afterwards, because a legend drops those that start with an underscore.
        legend = canvas.legend(
            list(keys.values()), ["-"] * len(keys), loc="upper center", ncols=across, frameon=False,
            borderaxespad=0, handlelength=2.8, columnspacing=1.2, handletextpad=0.5, labelspacing=0.4,
        )  # fmt: skip
        for text, label in zip(legend.get_texts(), all_fitted(list(keys), width - 0.7), strict=True):
            text.set_text(label)
    return canvas


def _indent(panel: Panel | HeatMap) -> float:
    """The room that a heat map's row names need beyond that of numbers."""
    return min(0.35, max(0, LETTER * max(map(text_width, panel.y_names)) - 0.35)) if isinstance(panel, HeatMap) else 0


def _legend_keys(figure: Figure) -> dict[str, Line2D]:
    panels = [panel for panel in figure.panels if isinstance(panel, Panel)]
    named = (line for panel in panels for line in panel.lines if not line.faint)
    lines = sorted(named, key=lambda line: (line.style, line.joined))
    keys = {line.label: Line2D([], [], **_look(line)) for line in lines}
    if any(panel.chance is not None for panel in panels):
        keys["(chance)"] = Line2D([], [], **_CHANCE)
    return keys


def _look(line: Line) -> dict[str, Any]:
    if line.faint and line.joined:
        return {"color": "0.15", "alpha": 0.6, "linewidth": 0.7}
    if line.faint:
        return {"color": "0.65", "marker": ".", "linestyle": "none"}
    return {
        "color": _COLOURS[line.style],
        "marker": _MARKERS[line.style],
        "markerfacecolor": "white" if line.style % 2 else _COLOURS[line.style],
        "markeredgewidth": 0.8,
        "linestyle": _DASHES[line.style % len(_DASHES)] if line.joined else "none",
    } | ({} if line.joined else {"markersize": 4.5})


def _label(axes: Axes, panel: Panel | HeatMap, width: float, height: float) -> None:
    axes.set_ylabel(fitted(panel.y_label, height + 0.2))
    axes.xaxis.set_label_coords(0.5, -0.24 / height)
    axes.yaxis.set_label_coords(-(0.41 + _indent(panel)) / width, 0.5)


def _panel(axes: Axes, panel: Panel, width: float) -> None:
    _x_axis(axes, panel, width)
    for place, line in enumerate(panel.lines):
        dodge = 0.5 * ((place + 0.5) / len(panel.lines) - 0.5) if panel.categories and not line.joined else 0
        _line(axes, line, dodge)
    if panel.chance is not None:
        axes.axhline(panel.chance, **_CHANCE)
    levels = [*(panel.y_limits or ()), *([] if panel.chance is None else [panel.chance])]
    axes.update_datalim([(1, level) for level in levels], updatex=False)
    axes.autoscale(axis="y")
    low, high = axes.get_ylim()
    spans = [(line.span, _look(line)) for line in panel.lines if line.span]
    for place, (span, look) in enumerate(spans, start=1):
        look.update(linewidth=2, linestyle="-")
        axes.plot(span, [low - 0.05 * place * (high - low)] * 2, **look)
    axes.set_ylim(low - 0.05 * (len(spans) + 1 if spans else 0) * (high - low), high)
    axes.spines["left"].set_bounds(low, high)  # the bars are not on the scale
    ticks = ticker.MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set_yticks(ticks, numbers(ticks))


def _line(axes: Axes, line: Line, dodge: float) -> None:
    look, x, y = _look(line), np.array(line.x, float) + dodge, np.array(line.y, float)
    if line.spread:
        spread = np.nan_to_num(line.spread)
        if line.joined:
            axes.fill_between(x, y - spread, y + spread, color=look["color"], alpha=0.18, linewidth=0)
        else:
            axes.vlines(x, y - spread, y + spread, color=look["color"], linewidth=0.8)
    every = 1 if len(x) <= 15 or not line.joined else math.ceil(len(x) / 8)
    axes.plot(x, y, markevery=(line.style * every // 3 % every, every), **look)
    for cross_x, cross_y in line.crosses:
        axes.plot(cross_x + dodge, cross_y, "x", markersize=8, markeredgewidth=1.2, color=look["color"])
    if line.ring:
        _ring(axes, line.ring[0] + dodge, line.ring[1], look["color"])


def _ring(axes: Axes, x: float, y: float, colour: str) -> None:
    axes.plot(x, y, "o", markersize=9, markerfacecolor="none", markeredgecolor=colour, markeredgewidth=0.9)


def _x_axis(axes: Axes, panel: Panel, width: float) -> None:
    if panel.categories:
        _name_x_ticks(axes, panel.categories, width)
        axes.set_xlim(-0.5, len(panel.categories) - 0.5)
    elif panel.log_x:
        axes.set_xscale("log")
        every = [x for line in panel.lines for x in (*line.x, *(line.ring or ())[:1])]
        low, high = min(every) / 1.15, max(every) * 1.15
        most = int(width / 0.36)
        given = panel.x_ticks if panel.x_ticks and len(panel.x_ticks) < most else None
        ticks = given or log_ticks(low, high, most) or [min(every), max(every)]
        axes.set_xticks(ticks, wording.settings(ticks))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
        margin = (high / low) ** 0.04
        axes.set_xlim(low / margin, high * margin)
    else:
        every = [x for line in panel.lines for x in line.x]
        close = 0 < max(every) - min(every) < 0.05 * abs(max(every))  # such numbers need more digits, and so more room
        most = max(2, int(width / (0.6 if close else 0.35)))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=panel.whole_x))


def _name_x_ticks(axes: Axes, names: list[str], inches: float) -> None:
    """Names that do not fit side by side go on two rows."""
    places = range(0, len(names), math.ceil(len(names) * 0.22 / inches))
    room = inches / len(places)
    rows = 1 if max(map(text_width, names)) * LETTER <= room else 2
    shown = all_fitted([names[place] for place in places], rows * room)
    labels = [f"\n{name}" if n % rows else name for n, name in enumerate(shown)]
    axes.set_xticks(places, labels, linespacing=0.95)
    if rows > 1:
        axes.xaxis.set_label_coords(0.5, -0.32 / (axes.bbox.height / axes.figure.dpi))


def _heat_map(axes: Axes, heat_map: HeatMap, width: float) -> None:
    values = np.array(heat_map.values)
    axes.patch.set_hatch("////")
    edges = [np.arange(n + 1) - 0.5 for n in values.shape[::-1]]
    mesh = axes.pcolormesh(*edges, np.ma.masked_invalid(values), cmap="viridis", rasterized=values.size > 2500)
    _name_x_ticks(axes, heat_map.x_names, width)
    places = range(0, len(values), math.ceil(len(values) / 14))
    axes.set_yticks(places, all_fitted([heat_map.y_names[place] for place in places], 0.7))
    size = min(4.0, 60 / max(values.shape))
    axes.plot(*np.transpose(heat_map.dotted), "o", color="white", markeredgecolor="black", markersize=size, mew=0.5)
    if heat_map.ring:
        axes.plot(*heat_map.ring, "o", markersize=10.5, markerfacecolor="none", markeredgecolor="white")
        _ring(axes, *heat_map.ring, "black")
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=one_line(heat_map.value_label))
