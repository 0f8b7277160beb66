"""The spectrograms of many clips, and new variations of them for each pass."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.data.audio import name_of_sound, read_sound
from seqwise.data.batches import Ragged, chunks_of, ranges, starts_of
from seqwise.data.mels import FRAMES_A_SECOND, MELS, log_mels
from seqwise.data.spill import Spill
from seqwise.errors import InputError, raise_faults
from seqwise.runtime.threads import map_batches
from seqwise.training.budget import Clock, preparing


def K(name, default):
    return float(os.environ.get(name, default))


_IN_MEMORY = 100_000_000  # numbers, or about seven hours; more stay on disk
_CHUNK = 256  # clips


def spectrogram(item: Any, longest: float) -> np.ndarray:
    """(T, MELS) of a whole clip, which may last up to `longest` seconds."""
    parts, count = [np.zeros((0, MELS), np.float32)], 0
    for frames in log_mels(read_sound(item)):
        parts.append(frames)
        if (count := count + len(frames)) > longest * FRAMES_A_SECOND:
            raise InputError(f"{name_of_sound(item)}: it lasts over {longest:,} s. Cut it into shorter clips.")
    return np.concatenate(parts)


def spectrograms(
    items: Sequence[Any], longest: float, threads: int | None, minutes: float | None = None, clock: Clock | None = None
) -> Ragged:
    """Of all the clips, in half precision. Every one that is missing or damaged is named."""
    faults, lengths = list[str](), list[int]()

    def attempt(item: Any) -> np.ndarray:
        try:
            return spectrogram(item, longest).astype(np.float16)
        except InputError as error:
            faults.append(str(error))
            return np.zeros((0, MELS), np.float16)

    with Spill(np.float16) as spill:
        for chunk in preparing(list(chunks_of(items, _CHUNK)), "Reading the sound", minutes, clock or Clock()):
            clips = map_batches(attempt, chunk, threads)
            spill.append(np.concatenate(clips).ravel())
            lengths += map(len, clips)
        raise_faults(sorted(faults))
        values = spill.mapped() if len(spill) > _IN_MEMORY else spill.read(0, len(spill))
    return Ragged(values.reshape(-1, MELS), np.array(lengths, np.int64))


def varied(clips: Ragged, random: np.random.Generator, shortest: np.ndarray | int = 1) -> Ragged:
    """As if said faster or slower by another voice, louder or softer, in a room, with noise and silence around.

    All of it is done to the bands' powers, which costs a fraction of doing it to the samples.
    """
    from seqwise.kernels.augmenting import restage

    count, speed = len(clips.lengths), K("SPEED", 0.15)
    lengths = np.maximum(clips.lengths * np.exp(random.uniform(-speed, speed, count)), shortest).astype(np.int64)
    margins = random.integers(25, size=(count, 2)) * (random.random((count, 1)) < 0.3)
    has_room = random.random(count) < K("ROOM", 0.2)
    rooms = np.stack([has_room * random.uniform(0.05, 0.6, count), np.exp(-13.8 / random.uniform(15, 60, count))], 1)
    out = Ragged(np.zeros(((lengths + margins.sum(1)).sum(), MELS), np.float32), lengths + margins.sum(1))
    power, starts = np.exp(clips.values, dtype=np.float32), starts_of(out.lengths)
    places = np.stack(
        [starts_of(clips.lengths), clips.lengths, starts + margins[:, 0], lengths, starts + out.lengths], 1
    )
    warps = random.uniform(-1, 1, count) * K("WARP", 0.06)
    restage(power, places, warps, rooms, out.values, np.empty(MELS, np.float32))

    # Where no noise is added, the margins get the clip's own quietest level.
    quietest = np.minimum.reduceat(power.sum(1), places[:, 0]) / MELS
    loudness = np.add.reduceat(power.sum(1), places[:, 0]) / clips.lengths / MELS
    levels = np.where(
        random.random(count) < K("NOISE", 0.3), loudness * 10 ** -random.uniform(1, 4, count), 0.1 * quietest
    )
    colours = _curves(random, count, 1.0) * np.exp(-random.uniform(0, 5, (count, 1)) * np.linspace(0, 1, MELS))
    colours *= levels[:, None] / colours.mean(1, keepdims=True)
    flicker = np.square(random.random(out.values.shape, np.float32) + np.float32(0.4))
    gains = _curves(random, count, K("EQ", 0.5)) * np.exp(random.uniform(-2, 2, (count, 1)))
    heard = out.values + colours.astype(np.float32).repeat(out.lengths, 0) * flicker
    return Ragged(np.log(heard * gains.astype(np.float32).repeat(out.lengths, 0)), out.lengths)


def masked(clips: Ragged, random: np.random.Generator) -> Ragged:
    """SpecAugment: hide two runs of bands in each levelled clip, and a stretch of time in about every second."""
    values, lengths = clips
    firsts, bands = random.integers(-4, MELS, (2, len(lengths), 1)), np.arange(MELS)
    values *= (
        ((bands < firsts) | (bands >= firsts + random.integers(int(K("FM", 8)), size=firsts.shape)))
        .all(0)
        .repeat(lengths, 0)
    )
    owners = np.arange(len(lengths)).repeat(1 + lengths // FRAMES_A_SECOND)
    widths = random.integers(1 + np.minimum(lengths[owners] // 6, int(K("TM", 12))))
    values[ranges(starts_of(lengths)[owners] + random.integers(lengths[owners] - widths + 1), widths)] = 0
    return clips


def _curves(random: np.random.Generator, count: int, size: float) -> np.ndarray:
    """(count, MELS) gains that change smoothly from band to band."""
    waves = np.cos(np.pi * np.arange(1, 4)[:, None] * np.linspace(0, 1, MELS))
    return np.exp(size * random.standard_normal((count, 3)) @ waves)
