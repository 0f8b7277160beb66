"""Line charts and piano rolls, drawn by Matplotlib as SVG to put inside a page.

Text stays text, so that the page's style sheet gives it a font, and a colour for the light or the dark theme.
"""

import io
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from seqwise.core.evaluation import Chart, Roll

_BLUE = "#3c82dc"  # `--cool` in the style sheet
_RULE = "#88888844"  # `--rule` in the style sheet
_SETTINGS: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "seqwise",  # Element ids would otherwise be random, and no two reports the same.
    "text.parse_math": False,
    "font.size": 9,
    "grid.color": _RULE,
    "axes.autolimit_mode": "round_numbers",
    "axes.xmargin": 0,
    "axes.ymargin": 0,
    "axes.formatter.useoffset": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 5,
}
_STYLE: list[Any] = ["default", _SETTINGS]  # A user's matplotlibrc has no say.

_PIXELS_PER_INCH = 96  # in CSS
_CHART_PIXELS = (340, 200)
_CHART_AXES = (0.16, 0.2, 0.8, 0.74)  # left, bottom, width and height, as shares of the chart
_ROLL_WIDTH = 680  # pixels
_PIXELS_PER_PITCH = 3
_NOTE_GAP = 0.6  # pixels, so that a repeated note does not look like a held one
_BEATS_PER_BAR = 4
_MIDDLE_C = 60


def line_chart(chart: Chart) -> Markup:
    """Return a chart of the finite points, or nothing if there are none."""
    points = np.array(chart.points, float).reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) == 0:
        return Markup()
    with matplotlib.style.context(_STYLE):
        figure = _figure(*_CHART_PIXELS)
        axes = figure.add_axes(_CHART_AXES, frameon=False, xlabel=chart.x_label)
        axes.plot(points[:, 0], points[:, 1], color=_BLUE, marker="o", markersize=4, clip_on=False, gid="line")
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        axes.set_xlim(left=min(0, points[:, 0].min()))
        axes.grid(axis="y")
        return _as_svg(figure)


def piano_roll(roll: Roll) -> Markup:
    """Return a picture of notes, with time running to the right and a line at each bar."""
    notes = [(start, end, pitch) for start, end, pitch in roll.notes if start < roll.steps]
    pitches = [pitch for _, _, pitch in notes] or [_MIDDLE_C]
    bottom = min(pitches) - 1
    top = max(pitches) + 2
    gap = _NOTE_GAP * roll.steps / _ROLL_WIDTH  # in steps
    rectangles = [
        [(start, pitch), (end - gap, pitch), (end - gap, pitch + 1), (start, pitch + 1)] for start, end, pitch in notes
    ]
    bar_lines = np.arange(0, roll.steps + 1, _BEATS_PER_BAR * roll.steps_per_beat)
    with matplotlib.style.context(_STYLE):
        figure = _figure(_ROLL_WIDTH, _PIXELS_PER_PITCH * (top - bottom))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, roll.steps), ylim=(bottom, top))
        axes.set_axis_off()
        axes.vlines(bar_lines, bottom, top, color=_RULE, linewidth=0.75, clip_on=False)
        axes.add_collection(PolyCollection(rectangles, facecolors=_BLUE, linewidths=0, clip_on=False, gid="notes"))
        return _as_svg(figure)


def _figure(width: int, height: int) -> Figure:
    return Figure(figsize=(width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH), frameon=False)


def _as_svg(figure: Figure) -> Markup:
    file = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", metadata=no_metadata)
    document = file.getvalue()
    return Markup(document[document.index("<svg") :])  # HTML has no place for the XML prologue.
