"""What one request may ask for. `run` and Python take far more."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

from seqwise.errors import InputError

JSON_BYTES, UPLOAD_BYTES = 2_000_000, 32_000_000
ITEMS, FILES = 1000, 16
CHARACTERS = 200_000  # in all the texts
SOUND_SECONDS = 900  # in all the files, or in one utterance
PIXELS, VIDEO_PIXELS, VIDEO_FRAMES = 50_000_000, 9_000_000, 4000  # of a picture, of a frame, and in all the videos
BEAM = 64
SAMPLES, SAMPLE_LENGTH = 16, 2000
NEIGHBOURS = 1000

WAITING, WAITING_UPLOADS = 256, 32  # requests, for each model
CONNECTIONS = 1000
STREAMS, CHUNK_BYTES, IDLE_SECONDS = 200, 1 << 20, 300  # of live sound

_COST = 500_000
_EXPLAINING = 50  # times the cost of predicting
_ATTENTION = 250_000  # about how many weights are sent back


def cost_of(inputs: Sequence[Sized], options: Mapping[str, Any]) -> int:
    """In characters read, or their like. `options` are all that `predict` will use, its defaults included."""
    lengths = list(map(len, inputs))
    factor = options.get("beam") or (_EXPLAINING if options.get("explain") else 1)
    if sum(lengths) > (most := min(CHARACTERS, _COST // factor)):
        raise InputError(f"With these options, the inputs' lengths may add up to {most:,}. Send less at a time.")
    if options.get("attention") and sum(length**2 for length in lengths) > _ATTENTION:
        raise InputError("`attention` is for a few sentences, of up to 500 characters. Send less at a time.")
    return factor * (sum(lengths) + len(lengths))


def cost_of_files(files: Sequence[Any]) -> int:
    """Such that a batch has up to eight files, or a megabyte."""
    return sum(max(2500, file.size // 50) for file in files)
