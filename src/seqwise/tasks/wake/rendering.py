"""Turn a plan of mixtures into spectrograms, with random voices, rooms, noise and microphones."""

import numpy as np

from seqwise.data.batches import ranges, starts_of
from seqwise.features.audio.augmentation import microphone_gains, random_rooms, smooth_curves, steady_noise
from seqwise.features.audio.spectrogram import FLOOR, MELS
from seqwise.kernels.augmenting import augment_spectrograms
from seqwise.tasks.wake.audio_pool import AudioPool
from seqwise.tasks.wake.mixing import MixPlan

# In bands: how far a voice's formants move together, and apart
_FORMANT_SHIFT = 4.0
_FORMANT_SPREAD = 0.6
# The size of changes to a voice's dynamic range, and to its bands' log gains
_CONTRAST = 0.15
_TIMBRE = 0.3

_REVERB_SHARE = 0.3  # of the mixtures
_REVERB_TAIL = 50  # frames
# In nats of power
_NOISE_ATTENUATIONS = (3, 14)
_MIXTURE_GAINS = (-3, 7)

_BANDS = np.arange(MELS)
# How far each band moves when all frequencies are scaled, up to a factor
_BAND_SHIFTS = 1 - np.exp(-(_BANDS + 1) / 16.8)


def render(plan: MixPlan, pool: AudioPool, random: np.random.Generator) -> np.ndarray:
    """Return the mixtures' log powers (B, frames, MELS)."""
    power = _mix_voices(plan, pool, random)
    noise_levels = np.exp(-random.uniform(*_NOISE_ATTENUATIONS, plan.batch_size)) / MELS
    noise = steady_noise(random, noise_levels, np.full(plan.batch_size, plan.frames))
    power = power + noise.reshape(power.shape)
    power *= microphone_gains(random, plan.batch_size)[:, None]
    power *= np.exp(random.uniform(*_MIXTURE_GAINS, (plan.batch_size, 1, 1)), dtype=np.float32)
    return np.log(power + np.float32(FLOOR), out=power)


def _mix_voices(plan: MixPlan, pool: AudioPool, random: np.random.Generator) -> np.ndarray:
    """Return the summed powers (B, frames, MELS) of the plan's excerpts."""
    excerpts, *columns = zip(*plan.placements, strict=True)
    mixtures, starts, lengths, voices, gains = map(np.array, columns)
    source_starts = np.array([excerpt.start for excerpt in excerpts])
    source_ends = np.array([excerpt.end for excerpt in excerpts])
    source_lengths = np.abs(source_ends - source_starts)
    peaks = np.array([excerpt.peak for excerpt in excerpts])

    # Counting up from below 0 and dropping the sign runs backwards.
    signed_starts = np.where(source_ends < source_starts, 1 - source_starts, source_starts)
    rows = np.abs(ranges(signed_starts, source_lengths))
    log_power = pool.frames[rows].astype(np.float32)

    contrasts = np.exp(random.uniform(-1, 1, plan.voices) * _CONTRAST)[voices]
    timbres = _TIMBRE * smooth_curves(random, plan.voices, waves=8)
    levels = gains + peaks * (1 - contrasts)  # A change of contrast leaves the peak where it was.
    offsets = timbres[voices] + levels[:, None]
    log_power *= contrasts.astype(np.float32).repeat(source_lengths)[:, None]
    log_power += offsets.astype(np.float32).repeat(source_lengths, 0)
    source_power = np.exp(log_power, out=log_power)

    shifts = random.uniform(-1, 1, (plan.voices, 1)) * _FORMANT_SHIFT
    shifts = shifts + _FORMANT_SPREAD * smooth_curves(random, plan.voices, waves=4)
    source_bands = (_BANDS - shifts * _BAND_SHIFTS)[voices]

    padded_frames = plan.frames + int(lengths.max())  # The last excerpts run over a mixture's end.
    rooms = random_rooms(random, plan.batch_size, _REVERB_SHARE)[mixtures]
    tails = np.where(rooms[:, 0] > 0, _REVERB_TAIL, 0)
    ends = np.minimum(starts + lengths + tails, padded_frames)
    first_rows = mixtures * padded_frames
    layout = np.stack([starts_of(source_lengths), source_lengths, first_rows + starts, lengths, first_rows + ends], 1)
    power = np.zeros((plan.batch_size * padded_frames, MELS), np.float32)
    augment_spectrograms(source_power, layout, source_bands, rooms, power, np.empty(MELS, np.float32))
    return power.reshape(plan.batch_size, padded_frames, MELS)[:, : plan.frames]
