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
PIXELS = 50_000_000  # in a picture
VIDEO_PIXELS = 9_000_000  # in a frame
VIDEO_FRAMES = 4000  # in all the videos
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
INLINE_CHUNK_BYTES = 32_000  # A second of sound. More is processed in a thread, since it would hold up the event loop.

# A cost of 1 is that of reading a character: up to about 50 microseconds.
MEDIUM_COST = 2000
LONG_COST = 20_000
SAMPLES_PER_COST = 80  # of sound, so that 10 s are medium and 100 s are long
WORKER_SECONDS = 300  # without a long request, before the process for them is stopped

_MOST_COST = 500_000  # of one request
_EXPLAIN_FACTOR = 50  # times the cost of predicting
_MOST_ATTENTION_WEIGHTS = 250_000  # about how many weights are sent back
_USUAL_BEAM = 8  # the widest that the cost of a file allows for
_USUAL_SAMPLE_LENGTH = 1000
_SAMPLING_STEP = 8  # times the cost of reading a token
_TOKENS_PER_STEP = 5  # of music
_COST_PER_SOUND = 100
_COST_PER_PICTURE = 1000
_PICTURE_PIXELS_PER_COST = 2500
_COST_PER_FRAME = 40
_FRAME_PIXELS_PER_COST = 20_000


def cost_of(inputs: Sequence[Sized], options: Mapping[str, Any]) -> int:
    """Return the cost of predicting, in characters read or their like, and refuse a request that costs too much.

    `options` are all that `predict` will use, its defaults included.
    """
    lengths = list(map(len, inputs))
    if options.get("beam"):
        factor = options["beam"]
    elif options.get("explain"):
        factor = _EXPLAIN_FACTOR
    else:
        factor = 1
    most = min(CHARACTERS, _MOST_COST // factor)
    if sum(lengths) > most:
        raise InputError(f"With these options, the inputs' lengths may add up to {most:,}. Send less at a time.")
    if options.get("attention") and sum(length**2 for length in lengths) > _MOST_ATTENTION_WEIGHTS:
        raise InputError("`attention` is for a few sentences, of up to 500 characters. Send less at a time.")
    return factor * (sum(lengths) + len(lengths))


def cost_of_sound(samples: int) -> int:
    return _COST_PER_SOUND + samples // SAMPLES_PER_COST


def cost_of_picture(pixels: int) -> int:
    return _COST_PER_PICTURE + pixels // _PICTURE_PIXELS_PER_COST


def cost_of_video(frames: int, pixels: int) -> int:
    return frames * (_COST_PER_FRAME + pixels // _FRAME_PIXELS_PER_COST)


def cost_with_beam(cost: int, beam: int | None) -> int:
    """Return the cost of sounds or pictures, when a request chooses the beam."""
    return cost * math.ceil((beam or 1) / _USUAL_BEAM)


def cost_of_sampling(task: str, n: int, length: int | None, prefix: Sized) -> int:
    length = length or _USUAL_SAMPLE_LENGTH
    if task == "music":  # Pieces are written one after another, but texts side by side.
        return _TOKENS_PER_STEP * (len(prefix) + n * length * _SAMPLING_STEP)
    return len(prefix) + length * (_SAMPLING_STEP + n)
