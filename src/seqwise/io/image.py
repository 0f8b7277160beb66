"""Open pictures as people save them."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.errors import InputError, missing_file, needing_extra
from seqwise.io.sources import is_path

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")

MOST_PIXELS = 150_000_000

_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"]


def check_image(path: Path, most: int = MOST_PIXELS) -> None:
    """Check a picture quickly, from its header."""
    with _opened(path, most):
        pass


def read_image(item: Any, size: int) -> np.ndarray:
    """Read a path, Pillow image or array (H, W, 3) as upright RGB (size, size, 3), on white where transparent."""
    with _opened(item) as image:
        from PIL import Image, ImageOps

        image.draft("RGB", (2 * size, 2 * size))  # A JPEG decodes faster at a fraction of its size.
        image = ImageOps.exif_transpose(image)
        if image.mode[0] in "IF":  # Pillow would clip these to 8 bits, not scale them.
            image = Image.fromarray(_as_bytes(np.asarray(image)))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC, reducing_gap=3))


def jpeg(pixels: np.ndarray) -> bytes:
    from PIL import Image

    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "JPEG", quality=80)
    return out.getvalue()


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Scale pixels to bytes. White is 1 among fractions, 255 among bytes, and 65,535 if any number is larger."""
    if pixels.dtype.kind not in "biuf":
        raise TypeError("it is not an array of numbers")
    peak = np.nanmax(pixels, initial=0)
    if peak > 255 or pixels.dtype == np.uint16:
        white = 65_535
    elif pixels.dtype.kind in "bf" and peak <= 1:
        white = 1
    else:
        white = 255
    return np.nan_to_num(pixels * (255 / white)).clip(0, 255).round().astype(np.uint8)


@contextlib.contextmanager
def _opened(item: Any, most: int = MOST_PIXELS) -> Iterator[Any]:
    with needing_extra("vision", "Reading pictures"):
        from PIL import Image
    name = item if is_path(item) else "A picture in memory"
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as stack:
            if is_path(item):
                item = stack.enter_context(Image.open(item, formats=_FORMATS))
            image = item if isinstance(item, Image.Image) else Image.fromarray(_as_bytes(np.asarray(item)))
            if image.width * image.height > most:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{name}: the picture has over {most:,} pixels. Scale it down.") from None
    except FileNotFoundError:
        raise missing_file(name) from None
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        reason = (
            "it is not a JPEG, PNG or WebP"
            if isinstance(error, Image.UnidentifiedImageError)
            else getattr(error, "strerror", None) or error
        )
        raise InputError(f"{name}: this picture cannot be read ({reason}). Mend or remove it.") from None
