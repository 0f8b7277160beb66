"""Spectrograms and attention maps, drawn by Pillow as data URLs.

They hold no text. The templates put labels beside them, so that any script shows in the browser's own fonts.
"""

import base64
import io

import numpy as np
from PIL import Image, ImageOps

_BLUE = (60, 130, 220)  # `--cool` in the style sheet
_DYNAMIC_RANGE = 13  # of a spectrogram, in natural log power: about 56 dB
_THUMBNAIL_PIXELS = (135, 135)
_DARKEST = 0.15  # the brightness of a region that gets no attention


def spectrogram(frames: np.ndarray) -> str:
    """Return a pixel for each of (T, bands) log powers, with high bands at the top and loud ones dark."""
    loudest = frames.max()
    greys = np.interp(frames.T[::-1], [loudest - _DYNAMIC_RANGE, loudest], [255, 0])
    return _data_url(Image.fromarray(greys.astype(np.uint8)), "png")


def heat_map(weights: np.ndarray) -> str:
    """Return a blue pixel for each weight from 0 to 1. The weight is its opacity, which suits either theme."""
    opacity = _as_mask(weights)
    image = Image.new("RGB", opacity.size, _BLUE)
    image.putalpha(opacity)
    return _data_url(image, "png")


def thumbnail(jpeg: bytes, attention: np.ndarray | None = None) -> str:
    """Return a small square copy of a picture, darkened where a grid of attention weights is low."""
    image = ImageOps.fit(Image.open(io.BytesIO(jpeg)).convert("RGB"), _THUMBNAIL_PIXELS)
    if attention is not None:
        relative = np.sqrt(attention / attention.max())  # The root keeps weak attention visible.
        brightness = _as_mask(_DARKEST + (1 - _DARKEST) * relative)
        brightness = brightness.resize(image.size, Image.Resampling.BICUBIC)
        image = Image.composite(image, Image.new("RGB", image.size, "black"), brightness)
    return _data_url(image, "jpeg")


def _as_mask(shares: np.ndarray) -> Image.Image:
    levels = np.nan_to_num(shares).clip(0, 1) * 255
    return Image.fromarray(levels.round().astype(np.uint8))


def _data_url(image: Image.Image, format: str) -> str:
    file = io.BytesIO()
    image.save(file, format)
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"
