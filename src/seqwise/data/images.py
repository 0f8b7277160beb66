"""Open pictures and videos as people save them."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.sources import is_path
from seqwise.errors import InputError, needing_extra

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")

MOST_PIXELS = 150_000_000
LONGEST_VIDEO = 3600  # seconds

_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"]


def check_image(path: Path) -> None:
    """Quickly, from its header."""
    with _opened(path):
        pass


def read_image(item: Any, size: int) -> np.ndarray:
    """A path, a Pillow image or an array of bytes, as RGB (size, size, 3): upright, and on white where transparent."""
    with _opened(item) as image:
        from PIL import Image, ImageOps

        image.draft("RGB", (2 * size, 2 * size))  # A JPEG decodes faster at a fraction of its size.
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them.
            image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC, reducing_gap=3))


def jpeg(pixels: np.ndarray) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(out := io.BytesIO(), "JPEG", quality=80)
    return out.getvalue()


def read_frames(path: Path, size: int, rate: float) -> Iterator[np.ndarray]:
    """Upright RGB frames (size, size, 3), about `rate` for each second."""
    with needing_extra("vision", "Reading video"):
        import av
    try:
        # Given a name, FFmpeg would also follow playlists and addresses.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.video:
                raise InputError(f"{path}: there is no picture in this file. Give a video.")
            if (seconds := (container.duration or 0) / av.time_base) > LONGEST_VIDEO:
                raise InputError(
                    f"{path}: the video lasts {seconds:,.0f} s, but the limit is {LONGEST_VIDEO:,}. Cut it."
                )
            stream, due = container.streams.video[0], None
            for index, frame in enumerate(container.decode(stream)):
                now = index / float(stream.guessed_rate or 25) if frame.time is None else frame.time
                if due is None or now >= due - 1e-3:
                    due = max(now if due is None else due, now - 1 / rate) + 1 / rate
                    pixels = frame.to_ndarray(width=size, height=size, format="rgb24", interpolation="BICUBIC")
                    yield np.rot90(pixels, round(frame.rotation / 90))
    except (OSError, av.FFmpegError) as error:
        raise InputError(f"{path}: this video cannot be read ({error.strerror}). Mend or remove it.") from None


@contextlib.contextmanager
def _opened(item: Any) -> Iterator[Any]:
    with needing_extra("vision", "Reading pictures"):
        from PIL import Image
    name = item if is_path(item) else "A picture in memory"
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as stack:
            if is_path(item):
                item = stack.enter_context(Image.open(item, formats=_FORMATS))
            image = item if isinstance(item, Image.Image) else Image.fromarray(np.asarray(item, np.uint8))
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{name}: the picture has over {MOST_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        reason = (
            "it is not a JPEG, PNG or WebP"
            if isinstance(error, Image.UnidentifiedImageError)
            else getattr(error, "strerror", None) or error
        )
        raise InputError(f"{name}: this picture cannot be read ({reason}). Mend or remove it.") from None
