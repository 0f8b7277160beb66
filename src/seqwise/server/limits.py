"""What one request may ask for, and what it is expected to cost. `run` and Python take far more."""

import math
from collections.abc import Mapping, Sequence, Sized
from typing import Any

from seqwise.errors import InputError

JSON_BYTES = 2_000_000
UPLOAD_BYTES = 32_000_000
ITEMS = 1000
FILES = 16
CHARACTERS = 200_000  # in all the texts
SOUND_SECONDS = 900  # in all the files, or in one utterance
# of a picture, of a frame, and in all the videos
PIXELS = 50_000_000
VIDEO_PIXELS = 9_000_000
VIDEO_FRAMES = 4000
BEAM = 64
SAMPLES = 16
SAMPLE_LENGTH = 2000
NEIGHBOURS = 1000

# requests in one queue
WAITING = 256
WAITING_UPLOADS = 32
WAITING_LONG = 32
IDLE_CONNECTIONS = 1000
REQUEST_SECONDS = 20  # for the headers, and for any pause in a body or in reading an answer
BYTES_PER_SECOND = 1000  # the slowest that a body may come

# of live sound
STREAMS = 200
CHUNK_BYTES = 1 << 20
STREAM_SECONDS = 300  # without a message, before a stream is closed
PAUSE_SECONDS = 2  # without sound, before another stream may take its place
INLINE_CHUNK_BYTES = 32_000  # A second of sound. More is heard in a thread, since it would hold up the event loop.

# A cost of 1 is that of reading a character: up to about 50 microseconds.
MEDIUM_COST = 2000
LONG_COST = 20_000
SAMPLES_PER_COST = 80  # of sound, so that 10 s are medium and 100 s are long
WORKER_SECONDS = 300  # without a long request, before the process for them is stopped

_COST = 500_000
_EXPLAINING = 50  # times the cost of predicting
_ATTENTION = 250_000  # about how many weights are sent back
_USUAL_BEAM = 8  # the widest that the cost of a file allows for
_USUAL_SAMPLE_LENGTH = 1000
_SAMPLING_STEP = 8  # times the cost of reading a token
_TOKENS_PER_STEP = 5  # of music


def cost_of(inputs: Sequence[Sized], options: Mapping[str, Any]) -> int:
    """In characters read, or their like. `options` are all that `predict` will use, its defaults included."""
    lengths = list(map(len, inputs))
    factor = options.get("beam") or (_EXPLAINING if options.get("explain") else 1)
    if sum(lengths) > (most := min(CHARACTERS, _COST // factor)):
        raise InputError(f"With these options, the inputs' lengths may add up to {most:,}. Send less at a time.")
    if options.get("attention") and sum(length**2 for length in lengths) > _ATTENTION:
        raise InputError("`attention` is for a few sentences, of up to 500 characters. Send less at a time.")
    return factor * (sum(lengths) + len(lengths))


def cost_of_sound(samples: int) -> int:
    return 100 + samples // SAMPLES_PER_COST


def cost_of_picture(pixels: int) -> int:
    return 1000 + pixels // 2500


def cost_of_video(frames: int, pixels: int) -> int:
    return frames * (40 + pixels // 20_000)


def cost_with_beam(cost: int, beam: int | None) -> int:
    """The cost of sounds or pictures, when a request chooses the beam."""
    return cost * math.ceil((beam or 1) / _USUAL_BEAM)


def cost_of_sampling(task: str, n: int, length: int | None, prefix: Sized) -> int:
    length = length or _USUAL_SAMPLE_LENGTH
    if task == "music":  # Pieces are written one after another, but texts side by side.
        return _TOKENS_PER_STEP * (len(prefix) + n * length * _SAMPLING_STEP)
    return len(prefix) + length * (_SAMPLING_STEP + n)
