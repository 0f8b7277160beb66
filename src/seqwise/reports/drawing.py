"""Draw an evaluation's panels as HTML and SVG. Whatever is not `Html` already is escaped."""

import base64
import html
import math
import numbers
import struct
import zlib
from functools import singledispatch
from typing import Any

import numpy as np

from seqwise.core.evaluation import Cases, Chart, Confusion, HeatMap, ImageAttention, Marked, Roll, SpectrogramPlot

_ROLL_WIDTH = 680
_SONOGRAM_WIDTH = 760
_MOST_CONFUSED = 30  # labels in a confusion matrix
# of a chart
_WIDTH = 320
_HEIGHT = 190
_LEFT = 48
_BOTTOM = 36
_MARGIN = 10


class Html(str):
    __slots__ = ()


def tag(name: str, *children: Any, **attributes: Any) -> Html:
    pairs = "".join(
        f' {key.strip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{pairs}>{''.join(map(draw, children))}</{name}>")


@singledispatch
def draw(value: Any) -> Html:
    if isinstance(value, int | float | np.number):
        size = abs(float(value))
        is_whole = isinstance(value, numbers.Integral) or size >= 1000
        return Html(f"{value:,.0f}" if is_whole else f"{value:.3f}" if size < 10 else f"{value:.1f}")
    return value if isinstance(value, Html) else Html(html.escape("" if value is None else str(value)))


@draw.register
def _cases(cases: Cases) -> Html:
    if not cases.rows:
        return _section(cases.title, "There are none.")
    kinds = {name: "number" if isinstance(cell, numbers.Real) else "text" for name, cell in cases.rows[0].items()}
    head = tag("tr", *(tag("th", name.replace("_", " "), class_=kind) for name, kind in kinds.items()))
    rows = (
        tag("tr", *(tag("td", row.get(name), class_=kind, dir="auto") for name, kind in kinds.items()))
        for row in cases.rows
    )
    return _section(cases.title, cases.note, tag("table", tag("thead", head), tag("tbody", *rows)))


@draw.register
def _marked(marked: Marked) -> Html:
    pieces = []
    at = 0
    for start, end, strength, label in marked.marks:
        content = [marked.text[start:end], *[tag("small", label)] * bool(label)]
        pieces += [marked.text[at:start], tag("mark", *content, style=_tint(strength))]
        at = end
    return tag("span", *pieces, marked.text[at:])


@draw.register
def _roll(roll: Roll) -> Html:
    notes = [note for note in roll.notes if note[0] < roll.steps]
    top, bottom = (edge((pitch for _, _, pitch in notes), default=60) for edge in (max, min))
    across = _ROLL_WIDTH / roll.steps
    height = 3 * (top - bottom + 3)
    bars = np.arange(0, roll.steps + 1, 4 * roll.steps_per_beat) * across
    parts = [tag("line", x1=f"{x:.1f}", x2=f"{x:.1f}", y1=0, y2=height) for x in bars]
    parts += [
        tag(
            "rect",
            x=f"{start * across:.1f}",
            y=3 * (top - pitch + 1),
            width=f"{(end - start) * across - 0.6:.1f}",
            height=3,
        )
        for start, end, pitch in notes
    ]
    return tag("svg", *parts, width=_ROLL_WIDTH, height=height, role="img", aria_label="piano roll")


@draw.register
def _heat_map(heat: HeatMap) -> Html:
    is_cramped = max(len(label.strip()) for label in heat.columns) > 2
    head = tag(
        "tr", tag("td"), *(tag("th", tag("span", label), class_="upright" * is_cramped) for label in heat.columns)
    )
    rows = (
        tag(
            "tr",
            tag("th", label),
            *(tag("td", style=_tint(-1.6 * weight)) if weight > 0.01 else tag("td") for weight in row),
        )
        for label, row in zip(heat.rows, heat.weights.tolist(), strict=True)
    )
    return tag("table", head, *rows, class_="heat")


@draw.register
def _gaze(gaze: ImageAttention) -> Html:
    def shaded(word: str, weights: np.ndarray) -> Html:
        cells = [
            tag("rect", x=x, y=y, width=1, height=1, opacity=f"{0.85 * (1 - (weight / weights.max()) ** 0.5):.2f}")
            for (y, x), weight in np.ndenumerate(weights)
        ]
        shade = tag("svg", *cells, viewBox=f"0 0 {weights.shape[1]} {len(weights)}")
        return tag("figure", tag("div", shade), tag("figcaption", word))

    picture = f"--picture: url(data:image/jpeg;base64,{base64.b64encode(gaze.jpeg).decode()})"
    return tag("div", tag("figure", tag("div")), *map(shaded, gaze.words, gaze.weights), class_="gaze", style=picture)


@draw.register
def _sonogram(sonogram: SpectrogramPlot) -> Html:
    if sonogram.frames is None or not len(frames := sonogram.frames):
        return Html()
    scale = min(3, _SONOGRAM_WIDTH / len(frames))
    height = 2 * frames.shape[1]
    greys = np.interp(frames.T[::-1], [frames.max() - 13, frames.max()], [255, 0]).astype(np.uint8)
    source = f"data:image/png;base64,{base64.b64encode(_png(greys)).decode()}"
    parts = [tag("image", href=source, width=scale * len(frames), height=height, preserveAspectRatio="none")]
    for index, (start, end, label) in enumerate(span for span in sonogram.spans if span[0] < len(frames)):
        parts.append(
            tag("rect", x=f"{scale * start:.1f}", width=f"{scale * (end - start):.1f}", height=height + 4, opacity=0.3)
        )
        parts.append(tag("text", label, x=f"{scale * start:.1f}", y=height + 15 + 12 * (index % 2)))
    return tag("svg", *parts, width=_SONOGRAM_WIDTH + 40, height=height + 32, role="img", aria_label="spectrogram")


def _png(greys: np.ndarray) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIB4x", *greys.shape[::-1], 8)
    rows = np.pad(greys, ((0, 0), (1, 0))).tobytes()
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@draw.register
def _confusion(confusion: Confusion) -> Html:
    counts = confusion.counts
    note = f"Rows are true labels, and columns are predictions. {confusion.note}"
    labels = confusion.labels
    totals = confusion.totals()
    if len(labels) > _MOST_CONFUSED:
        note += f" Only the {_MOST_CONFUSED} commonest of {len(labels):,} labels are shown."
        commonest = dict(totals.most_common(_MOST_CONFUSED))
        labels = [label for label in labels if label in commonest]

    def cell(true: str, predicted: str) -> Html:
        share = math.sqrt(counts[true, predicted] / max(totals[true], 1))
        style = _tint(-share if true == predicted else share)
        return tag("td", counts[true, predicted] or "", style=style, title=f"{true} → {predicted}")

    is_cramped = len(labels) > 8 and max(map(len, labels)) > 4
    head = tag("tr", tag("td"), *(tag("th", tag("span", label), class_="upright" * is_cramped) for label in labels))
    rows = (tag("tr", tag("th", true), *(cell(true, predicted) for predicted in labels)) for true in labels)
    return _section("Confusion matrix", note, tag("table", head, *rows, class_="matrix"))


@draw.register
def _chart(chart: Chart) -> Html:
    points = np.array([point for point in chart.points if np.isfinite(point).all()], float).reshape(-1, 2)
    if not len(points):
        return Html()
    x_ticks = _ticks(min(0, points[:, 0].min()), points[:, 0].max())
    y_ticks = _ticks(points[:, 1].min(), points[:, 1].max())

    def across(x: float) -> float:
        return round(float(np.interp(x, x_ticks[[0, -1]], [_LEFT, _WIDTH - _MARGIN])), 1)

    def down(y: float) -> float:
        return round(float(np.interp(y, y_ticks[[0, -1]], [_HEIGHT - _BOTTOM, _MARGIN])), 1)

    parts = [
        *(tag("line", x1=_LEFT, x2=_WIDTH - _MARGIN, y1=down(y), y2=down(y)) for y in y_ticks),
        *(tag("text", f"{y:g}", x=_LEFT - 6, y=down(y) + 4, text_anchor="end") for y in y_ticks),
        *(tag("text", f"{x:g}", x=across(x), y=_HEIGHT - _BOTTOM + 16, text_anchor="middle") for x in x_ticks),
        tag("text", chart.x_label, x=(_LEFT + _WIDTH) / 2, y=_HEIGHT - 3, text_anchor="middle"),
        tag("polyline", points=" ".join(f"{across(x)},{down(y)}" for x, y in points)),
        *(tag("circle", tag("title", f"{x:g}: {y:.4g}"), cx=across(x), cy=down(y), r=3) for x, y in points),
    ]
    picture = tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=chart.title)
    return tag("figure", tag("figcaption", chart.title), picture)


def _section(title: str, note: str, *content: Html) -> Html:
    return tag("section", tag("h2", title), *[tag("p", note)] * bool(note), tag("div", *content, class_="scrolls"))


def _tint(strength: float) -> str:
    return f"background: rgb(var(--{'warm' if strength > 0 else 'cool'}) / {0.6 * abs(strength):.2f})"


def _ticks(low: float, high: float) -> np.ndarray:
    """A few round numbers that enclose the range."""
    rough = max(high - low, 1e-3 * max(abs(high), 1)) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= rough)
    first = math.floor(low / step)
    return (step * np.arange(first, max(math.ceil(high / step), first + 1) + 1)).round(12)
