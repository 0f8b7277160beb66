"""A two-dimensional map of word vectors, by t-SNE, as a searchable page or a picture."""

import io
from collections.abc import Sequence

import numpy as np

from seqwise.errors import InputError, needing_extra

MOST_WORDS = 100_000

_PERPLEXITY = 30  # t-SNE's usual one
_MOST_LABELS = 3000  # tried in a picture
_MOST_MISSING_LETTERS = 0.02  # the share that may be drawn as empty boxes


def lay_out(directions: np.ndarray, seed: int, threads: int) -> np.ndarray:
    """Return (V, 2) positions in the unit square, for unit vectors (V, D)."""
    with needing_extra("plot", "A map"):
        from openTSNE import TSNE

    can_use_pca = min(directions.shape) > 2 and directions.std(0).any()
    initialization = "pca" if can_use_pca else "random"
    perplexity = min(_PERPLEXITY, (len(directions) - 1) / 3)  # t-SNE looks at three times that many neighbours.
    # Between unit vectors, Euclidean distance ranks as the cosine does.
    tsne = TSNE(perplexity=perplexity, initialization=initialization, n_jobs=threads, random_state=seed)
    positions = np.asarray(tsne.fit(directions.astype(float)))
    positions -= (positions.max(0) + positions.min(0)) / 2
    extent = 2 * np.abs(positions).max() or 1
    return 0.5 + positions / extent


def page(words: Sequence[str], positions: np.ndarray, title: str) -> bytes:
    """Return a web page on which the map can be searched, moved and zoomed."""
    from seqwise.reports.rendering import render

    data = {"words": list(words), "positions": positions.round(5).tolist()}
    return render("word_map.html", title=title, data=data)


def picture(words: Sequence[str], positions: np.ndarray) -> bytes:
    """Return a PNG. Every word has a dot, and labels go to the most frequent words that have room."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((16, 16), dpi=125)
    renderer = FigureCanvasAgg(figure).get_renderer()
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.03, 1.07), ylim=(-0.05, 1.05))
    axes.set_axis_off()
    axes.scatter(positions[:, 0], positions[:, 1], s=6, color="#3b6fb6", alpha=0.5, linewidths=0)
    labelled = words[:_MOST_LABELS]
    families = _fonts_for("".join(labelled))
    taken = np.empty((0, 4))  # the left, bottom, right and top of each label so far
    for word, (x, y) in zip(labelled, positions, strict=False):
        label = axes.text(x + 0.002, y, word, family=families, size=9, va="center", parse_math=False)
        box = label.get_window_extent(renderer).extents
        overlaps_on_axis = (box[:2] < taken[:, 2:]) & (taken[:, :2] < box[2:])  # (labels, 2)
        if overlaps_on_axis.all(axis=1).any():
            label.remove()
        else:
            taken = np.vstack([taken, box])
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def _fonts_for(text: str) -> list[str]:
    """Return the families of installed fonts that have the text's letters between them."""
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
            found = missing & characters(path)
            if found:
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= found
        except (OSError, RuntimeError, NotImplementedError):  # Some system fonts are bitmaps, which it cannot use.
            continue
    if len(missing) > _MOST_MISSING_LETTERS * len(letters):
        raise InputError(
            f"No installed font has letters such as {' '.join(sorted(missing)[:5])}. "
            "Install one, such as Noto Sans CJK, or write an .html page instead."
        )
    return families
