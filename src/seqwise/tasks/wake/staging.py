"""Turn a script into spectrograms. Whatever is said, it passes through the same voices, rooms and microphones."""

import numpy as np

from seqwise.data.augmenting import curves, microphones, some_rooms, steady_noise
from seqwise.data.batches import ranges, starts_of
from seqwise.data.mels import FLOOR, MELS
from seqwise.kernels.augmenting import restage
from seqwise.tasks.wake.scenes import Script
from seqwise.tasks.wake.stock import Stock

_SIZE, _SHAPE = 4.0, 0.6  # in bands: how far a voice's formants move together, and apart
_CONTRAST, _TIMBRE = 0.15, 0.3  # the size of changes to a voice's range of loudness, and to its bands' log gains
_IN_ROOM = 0.3  # the share of the scenes
_ECHO = 50  # frames
_BANDS = np.arange(MELS)
_SHIFT = 1 - np.exp(-(_BANDS + 1) / 16.8)  # How far each band moves when all frequencies are scaled, up to a factor.


def staged(script: Script, stock: Stock, random: np.random.Generator) -> np.ndarray:
    """(scenes, frames, MELS) log powers."""
    parts, *columns = zip(*script.pieces, strict=True)
    scene, at, length, voice, gain = map(np.array, columns)
    start, end = np.array([part[:2] for part in parts]).T
    counts, room = np.abs(end - start), script.frames + int(length.max())  # The last pieces run over a scene's end.
    rows = np.abs(ranges(np.where(end < start, 1 - start, start), counts))  # Counting up from below 0 runs backwards.
    peak = np.array([part.peak for part in parts])

    contrasts = np.exp(random.uniform(-1, 1, script.voices) * _CONTRAST)[voice]
    timbres = (_TIMBRE * curves(random, script.voices, 8))[voice] + (gain + peak * (1 - contrasts))[:, None]
    power = stock.frames[rows].astype(np.float32)
    power *= contrasts.astype(np.float32).repeat(counts)[:, None]
    power += timbres.astype(np.float32).repeat(counts, 0)
    sizes = random.uniform(-1, 1, (script.voices, 1)) * _SIZE + _SHAPE * curves(random, script.voices, 4)
    rooms = some_rooms(random, script.scenes, _IN_ROOM)[scene]
    ends = np.minimum(at + length + _ECHO * (rooms[:, 0] > 0), room)
    places = np.stack([starts_of(counts), counts, scene * room + at, length, scene * room + ends], 1)
    heard = np.zeros((script.scenes * room, MELS), np.float32)
    bands = (_BANDS - sizes * _SHIFT)[voice]
    restage(np.exp(power, out=power), places, bands, rooms, heard, np.empty(MELS, np.float32))

    heard = heard.reshape(script.scenes, room, MELS)[:, : script.frames]
    levels = np.exp(-random.uniform(3, 14, script.scenes)) / MELS
    heard = heard + steady_noise(random, levels, np.full(script.scenes, script.frames)).reshape(heard.shape)
    heard *= microphones(random, script.scenes)[:, None]
    heard *= np.exp(random.uniform(-3, 7, (script.scenes, 1, 1)), dtype=np.float32)
    return np.log(heard + np.float32(FLOOR), out=heard)
