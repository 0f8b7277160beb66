"""New variations of spectrograms, for each pass of training."""

import numpy as np

from seqwise.data.batches import Ragged, ranges, starts_of
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, MELS

# the size of changes to the log of the length, the bands, and their log gains
_SPEED = 0.15
_WARP = 0.06
_COLOUR = 0.5
# shares of the clips
_IN_ROOM = 0.2
_IN_NOISE = 0.3
_BY_TELEPHONE = 0.07
_TELEPHONE_BANDS = 29  # those that a rate of 8 kHz keeps
# at most, in a mask
_MASKED_BANDS = 8
_MASKED_FRAMES = 12


def augment(clips: Ragged, random: np.random.Generator, shortest: np.ndarray | int = 1) -> Ragged:
    """As if said faster or slower by another voice, louder or softer, in a room, with noise and silence around.

    All of it is done to the bands' powers, which costs a fraction of doing it to the samples.
    """
    from seqwise.kernels.augmenting import restage

    count = len(clips.lengths)
    lengths = np.maximum(clips.lengths * np.exp(random.uniform(-_SPEED, _SPEED, count)), shortest).astype(np.int64)
    margins = random.integers(25, size=(count, 2)) * (random.random((count, 1)) < 0.3)
    rooms = random_rooms(random, count, _IN_ROOM)
    out = Ragged(np.zeros(((lengths + margins.sum(1)).sum(), MELS), np.float32), lengths + margins.sum(1))
    power = np.exp(clips.values, dtype=np.float32)
    starts = starts_of(out.lengths)
    places = np.stack(
        [starts_of(clips.lengths), clips.lengths, starts + margins[:, 0], lengths, starts + out.lengths], 1
    )
    sources = np.arange(MELS) * (1 - random.uniform(-1, 1, (count, 1)) * _WARP)
    restage(power, places, sources, rooms, out.values, np.empty(MELS, np.float32))

    # Where no noise is added, the margins get the clip's own quietest level.
    quietest = np.minimum.reduceat(power.sum(1), places[:, 0]) / MELS
    loudness = np.add.reduceat(power.sum(1), places[:, 0]) / clips.lengths / MELS
    levels = np.where(random.random(count) < _IN_NOISE, loudness * 10 ** -random.uniform(1, 4, count), 0.1 * quietest)
    heard = out.values + steady_noise(random, levels, out.lengths)
    return Ragged(np.log(heard * microphone_gains(random, count).repeat(out.lengths, 0)), out.lengths)


def random_rooms(random: np.random.Generator, count: int, share: float) -> np.ndarray:
    """(count, 2) as `restage` takes them. Only that `share` has an echo."""
    has_room = random.random(count) < share
    decays = 1e-6 ** (1 / random.uniform(15, 60, count))  # An echo fades by 60 dB in that many frames.
    return np.stack([has_room * random.uniform(0.05, 0.6, count), decays], 1)


def steady_noise(random: np.random.Generator, levels: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(N, MELS) powers: a noise of another colour for each clip, whose bands' mean power is about its level."""
    count = len(levels)
    colours = np.exp(smooth_curves(random, count) - random.uniform(0, 5, (count, 1)) * np.linspace(0, 1, MELS))
    colours *= levels[:, None] / colours.mean(1, keepdims=True)
    flicker = np.square(random.random((lengths.sum(), MELS), np.float32) + np.float32(0.4))
    return colours.astype(np.float32).repeat(lengths, 0) * flicker


def microphone_gains(random: np.random.Generator, count: int) -> np.ndarray:
    """(count, MELS) gains of power."""
    gains = np.exp(_COLOUR * smooth_curves(random, count) + random.uniform(-2, 2, (count, 1)))
    highest = np.where(random.random(count) < _BY_TELEPHONE, random.integers(_TELEPHONE_BANDS, MELS - 3, count), MELS)
    gains[np.arange(MELS) >= highest[:, None]] *= 1e-7
    return gains.astype(np.float32)


def spec_augment(clips: Ragged, random: np.random.Generator) -> Ragged:
    """SpecAugment: hide two runs of bands in each levelled clip, and a stretch of time in about every second."""
    values, lengths = clips
    values *= band_masks(random, len(lengths)).repeat(lengths, 0)
    segment_ids = np.arange(len(lengths)).repeat(1 + lengths // FRAMES_A_SECOND)
    widths = random.integers(1 + np.minimum(lengths[segment_ids] // 6, _MASKED_FRAMES))
    values[ranges(starts_of(lengths)[segment_ids] + random.integers(lengths[segment_ids] - widths + 1), widths)] = 0
    return clips


def band_masks(random: np.random.Generator, count: int) -> np.ndarray:
    """(count, MELS) all but two runs of bands."""
    firsts = random.integers(-4, MELS, (2, count, 1))
    bands = np.arange(MELS)
    first, second = (bands < firsts) | (bands >= firsts + random.integers(_MASKED_BANDS, size=firsts.shape))
    return first & second


def smooth_curves(random: np.random.Generator, count: int, waves: int = 3) -> np.ndarray:
    """(count, MELS) numbers near zero that change smoothly from band to band."""
    shapes = np.cos(np.pi * np.arange(1, waves + 1)[:, None] * np.linspace(0, 1, MELS))
    return random.standard_normal((count, waves)) @ shapes
