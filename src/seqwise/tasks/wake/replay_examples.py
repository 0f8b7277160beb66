"""Blurred spectrograms of the phrase, which are saved beside a model so that `--from` needs no recordings.

They hold the phrase alone, without its pitch. Nothing of the background is kept.
"""

from itertools import zip_longest

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged, starts_of
from seqwise.tasks.wake.audio_pool import Region, Utterance
from seqwise.tasks.wake.utterances import CEPSTRAL_BASIS

_MAX_EXAMPLES = 64

# The arrays' names in saved files
_CEPSTRA = "keepsakes"
_LENGTHS = "keepsake_lengths"


def to_dict(frames: np.ndarray, utterances: list[list[Utterance]]) -> dict[str, np.ndarray]:
    """Return the cepstra of evenly spaced utterances, taken from each kind in turn."""
    spaced = [kind[:: max(1, len(kind) // _MAX_EXAMPLES)] for kind in utterances]
    interleaved = [utterance for row in zip_longest(*spaced) for utterance in row if utterance is not None]
    examples = Ragged.of([frames[slice(*utterance.extent())] for utterance in interleaved[:_MAX_EXAMPLES]])
    cepstra = examples.values @ np.linalg.pinv(CEPSTRAL_BASIS).T
    return {_CEPSTRA: cepstra.astype(np.float16), _LENGTHS: examples.lengths}


def from_bundle(bundle: Bundle, frames: np.ndarray) -> tuple[np.ndarray, list[Region]]:
    """Return `frames` with the model's replay examples appended, and where those lie."""
    lengths = bundle.voice[_LENGTHS]
    starts = len(frames) + starts_of(lengths)
    ends = starts + lengths
    joined = np.concatenate([frames, bundle.voice[_CEPSTRA] @ CEPSTRAL_BASIS.T], dtype=np.float16)
    return joined, list(map(Region, starts.tolist(), ends.tolist()))
