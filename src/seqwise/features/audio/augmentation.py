"""New variations of spectrograms, for each pass of training."""

import numpy as np

from seqwise.data.batches import Ragged, ranges, starts_of
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, MELS

# The size of changes
_STRETCH = 0.15  # to the log of the length
_WARP = 0.06  # to the bands' positions
_EQUALISATION = 0.5  # to the bands' log gains

# Shares of the clips
_MARGIN_SHARE = 0.3
_REVERB_SHARE = 0.2
_NOISE_SHARE = 0.3
_TELEPHONE_SHARE = 0.07

_MAX_MARGIN = 25  # frames of silence
_NOISE_ATTENUATIONS = (1, 4)  # in powers of ten: 10 to 40 dB below the clip
_REVERB_TIMES = (15, 60)  # frames, in which an echo fades by 60 dB
_REVERB_LEVELS = (0.05, 0.6)  # of the direct power
_TELEPHONE_BANDS = 29  # those that a rate of 8 kHz keeps
_STOPBAND_GAIN = 1e-7

# The most that one mask hides
_MASKED_BANDS = 8
_MASKED_FRAMES = 12
_MASKS_PER_LENGTH = 6  # It takes at least this many to cover a clip.


def augment(clips: Ragged, random: np.random.Generator, shortest: np.ndarray | int = 1) -> Ragged:
    """Return the clips as if said at another pace and level by another voice, in a room, with noise and silence.

    All of it is done to the bands' powers, which costs a fraction of doing it to the samples.
    """
    from seqwise.kernels.augmenting import augment_spectrograms

    count = len(clips.lengths)
    stretches = np.exp(random.uniform(-_STRETCH, _STRETCH, count))
    stretched_lengths = np.maximum(clips.lengths * stretches, shortest).astype(np.int64)
    margins = random.integers(_MAX_MARGIN, size=(count, 2))  # before, after
    has_margins = random.random((count, 1)) < _MARGIN_SHARE
    margins = np.where(has_margins, margins, 0)
    rooms = random_rooms(random, count, _REVERB_SHARE)
    source_bands = np.arange(MELS) * (1 - random.uniform(-1, 1, (count, 1)) * _WARP)

    source_power = np.exp(clips.values, dtype=np.float32)
    source_starts = starts_of(clips.lengths)
    lengths = stretched_lengths + margins.sum(1)
    starts = starts_of(lengths)
    layout = np.stack([source_starts, clips.lengths, starts + margins[:, 0], stretched_lengths, starts + lengths], 1)
    power = np.zeros((lengths.sum(), MELS), np.float32)
    augment_spectrograms(source_power, layout, source_bands, rooms, power, np.empty(MELS, np.float32))

    # Where no noise is added, the margins get a level below the clip's own quietest.
    frame_power = source_power.sum(1)
    quietest = np.minimum.reduceat(frame_power, source_starts) / MELS
    mean = np.add.reduceat(frame_power, source_starts) / clips.lengths / MELS
    has_noise = random.random(count) < _NOISE_SHARE
    noise_levels = np.where(has_noise, mean * 10 ** -random.uniform(*_NOISE_ATTENUATIONS, count), 0.1 * quietest)
    power += steady_noise(random, noise_levels, lengths)
    power *= microphone_gains(random, count).repeat(lengths, 0)
    return Ragged(np.log(power), lengths)


def random_rooms(random: np.random.Generator, count: int, share: float) -> np.ndarray:
    """Return the level of each room's echo and its decay in a frame (count, 2). Only that `share` has an echo."""
    has_echo = random.random(count) < share
    decays = 1e-6 ** (1 / random.uniform(*_REVERB_TIMES, count))
    levels = np.where(has_echo, random.uniform(*_REVERB_LEVELS, count), 0)
    return np.stack([levels, decays], 1)


def steady_noise(random: np.random.Generator, levels: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the powers (N, MELS) of a noise of another colour for each clip, with a mean of about its level."""
    count = len(levels)
    ripples = smooth_curves(random, count)
    roll_offs = random.uniform(0, 5, (count, 1)) * np.linspace(0, 1, MELS)  # in nats
    spectra = np.exp(ripples - roll_offs)
    spectra *= levels[:, None] / spectra.mean(1, keepdims=True)
    fluctuations = np.square(
        random.random((lengths.sum(), MELS), np.float32) + np.float32(0.4)
    )  # Their mean is near 1.
    return spectra.astype(np.float32).repeat(lengths, 0) * fluctuations


def microphone_gains(random: np.random.Generator, count: int) -> np.ndarray:
    """Return the gains of power (count, MELS) of random microphones. A few cut off high bands, as telephones do."""
    responses = _EQUALISATION * smooth_curves(random, count)
    gains = np.exp(responses + random.uniform(-2, 2, (count, 1)))
    is_telephone = random.random(count) < _TELEPHONE_SHARE
    cutoffs = np.where(is_telephone, random.integers(_TELEPHONE_BANDS, MELS - 3, count), MELS)
    gains[np.arange(MELS) >= cutoffs[:, None]] *= _STOPBAND_GAIN
    return gains.astype(np.float32)


def spec_augment(clips: Ragged, random: np.random.Generator) -> Ragged:
    """Mask two runs of bands in each normalised clip, and a run of frames in about every second, in place."""
    values, lengths = clips
    values *= band_masks(random, len(lengths)).repeat(lengths, 0)
    clip_ids = np.arange(len(lengths)).repeat(1 + lengths // FRAMES_A_SECOND)  # of each time mask
    max_widths = np.minimum(lengths[clip_ids] // _MASKS_PER_LENGTH, _MASKED_FRAMES)
    widths = random.integers(max_widths + 1)
    offsets = random.integers(lengths[clip_ids] - widths + 1)
    values[ranges(starts_of(lengths)[clip_ids] + offsets, widths)] = 0
    return clips


def band_masks(random: np.random.Generator, count: int) -> np.ndarray:
    """Return masks (count, MELS) that are true for all but two runs of bands."""
    starts = random.integers(-_MASKED_BANDS // 2, MELS, (2, count, 1))
    ends = starts + random.integers(_MASKED_BANDS, size=starts.shape)
    bands = np.arange(MELS)
    is_outside = (bands < starts) | (bands >= ends)  # (2, count, MELS)
    return is_outside[0] & is_outside[1]


def smooth_curves(random: np.random.Generator, count: int, waves: int = 3) -> np.ndarray:
    """Return numbers near zero (count, MELS) that change smoothly from band to band."""
    cosines = np.cos(np.pi * np.arange(1, waves + 1)[:, None] * np.linspace(0, 1, MELS))
    return random.standard_normal((count, waves)) @ cosines
