"""The spectrograms of many clips."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.data.audio import name_of_sound, read_sound
from seqwise.data.batches import Ragged, chunks_of
from seqwise.data.mels import FRAMES_A_SECOND, MELS, log_mels
from seqwise.data.spill import Spill
from seqwise.errors import InputError, raise_faults
from seqwise.runtime.threads import map_batches
from seqwise.training.budget import Clock, preparing

_IN_MEMORY = 100_000_000  # numbers, or about seven hours; more stay on disk
_CHUNK = 256  # clips


def spectrogram(item: Any, longest: float) -> np.ndarray:
    """(T, MELS) of a whole clip, which may last up to `longest` seconds."""
    parts, count = [np.zeros((0, MELS), np.float32)], 0
    for frames in log_mels(read_sound(item)):
        parts.append(frames)
        count += len(frames)
        check_duration(item, count / FRAMES_A_SECOND, longest)
    return np.concatenate(parts)


def check_duration(item: Any, seconds: float, longest: float) -> None:
    if seconds > longest:
        raise InputError(f"{name_of_sound(item)}: it lasts over {longest:,} s. Cut it into shorter clips.")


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
