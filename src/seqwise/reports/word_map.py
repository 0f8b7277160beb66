"""A two-dimensional map of word vectors, by t-SNE, as a searchable page or a picture."""

import html
import io
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

import numpy as np

from seqwise.errors import InputError, needing_extra

MOST_WORDS = 100_000


def lay_out(directions: np.ndarray, seed: int, threads: int) -> np.ndarray:
    """(V, 2) places in the unit square, for unit vectors (V, D)."""
    with needing_extra("plot", "A map"):
        from openTSNE import TSNE

    count = len(directions)
    # Between unit vectors, Euclidean distance ranks as the cosine does.
    start = "pca" if min(directions.shape) > 2 and directions.std(0).any() else "random"
    tsne = TSNE(perplexity=min(30, (count - 1) / 3), initialization=start, n_jobs=threads, random_state=seed)
    places = np.asarray(tsne.fit(directions.astype(float)))
    places -= (places.max(0) + places.min(0)) / 2
    return 0.5 + places / (2 * np.abs(places).max() or 1)


def page(words: Sequence[str], places: np.ndarray, title: str) -> bytes:
    data = json.dumps({"words": list(words), "places": places.round(5).tolist()}, separators=(",", ":"))
    template = Template(files(__package__).joinpath("word_map.html").read_text("utf-8"))
    # With no "<" in it, the data cannot end its script element.
    return template.substitute(title=html.escape(title), data=data.replace("<", "\\u003c")).encode(errors="replace")


def picture(words: Sequence[str], places: np.ndarray) -> bytes:
    """A PNG. Every word has a dot, and labels go to the most frequent words that have room."""
    with needing_extra("plot", "A picture"):
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

    figure = Figure((16, 16), dpi=125)
    renderer = FigureCanvasAgg(figure).get_renderer()
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.03, 1.07), ylim=(-0.05, 1.05))
    axes.set_axis_off()
    axes.scatter(places[:, 0], places[:, 1], s=6, color="#3b6fb6", alpha=0.5, linewidths=0)
    labelled = words[:3000]
    families = _fonts_for("".join(labelled))
    taken = np.empty((0, 4))
    for word, (x, y) in zip(labelled, places, strict=False):
        label = axes.text(x + 0.002, y, word, family=families, size=9, va="center", parse_math=False)
        box = label.get_window_extent(renderer).extents
        if ((box[:2] < taken[:, 2:]) & (taken[:, :2] < box[2:])).all(1).any():
            label.remove()
        else:
            taken = np.vstack([taken, box])
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def _fonts_for(text: str) -> list[str]:
    """Installed fonts that have the text's letters between them."""
    from matplotlib import font_manager

    def characters(path: str) -> set[str]:
        return set(map(chr, font_manager.get_font(path).get_charmap()))

    letters = {character for character in text if character.isalpha()}
    families = ["DejaVu Sans"]
    missing = letters - characters(font_manager.findfont("DejaVu Sans"))
    # Matplotlib's own list of fonts is cached, and would miss one installed since.
    installed = font_manager.findSystemFonts() if missing else []
    for path in sorted(installed, key=lambda path: ("Regular" not in path, path)):
        try:
            if found := missing & characters(path):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= found
        except (OSError, RuntimeError, NotImplementedError):  # Some system fonts are bitmaps, which it cannot use.
            continue
    if len(missing) > 0.02 * len(letters):
        raise InputError(
            f"No installed font has letters such as {' '.join(sorted(missing)[:5])}. "
            "Install one, such as Noto Sans CJK, or write an .html page instead."
        )
    return families
