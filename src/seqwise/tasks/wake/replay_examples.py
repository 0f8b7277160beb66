"""Blurred spectrograms of the phrase, which are saved beside a model so that `--from` needs no recordings.

They hold the phrase alone, without its pitch. Nothing of the background is kept.
"""

from itertools import chain, islice, zip_longest

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged, starts_of
from seqwise.tasks.wake.audio_pool import Stretch, Utterance
from seqwise.tasks.wake.utterances import SHAPES

_MOST = 64


def to_dict(frames: np.ndarray, takes: list[list[Utterance]]) -> dict[str, np.ndarray]:
    spread = (kind[:: max(1, len(kind) // _MOST)] for kind in takes)
    chosen = islice(filter(None, chain.from_iterable(zip_longest(*spread))), _MOST)
    kept = Ragged.of([frames[slice(*take.extent())] for take in chosen])
    return {"keepsakes": (kept.values @ np.linalg.pinv(SHAPES).T).astype(np.float16), "keepsake_lengths": kept.lengths}


def from_dict(bundle: Bundle, frames: np.ndarray) -> tuple[np.ndarray, list[Stretch]]:
    """`frames` with the model's keepsakes after them, and where those are."""
    lengths = bundle.voice["keepsake_lengths"]
    starts = len(frames) + starts_of(lengths)
    joined = np.concatenate([frames, bundle.voice["keepsakes"] @ SHAPES.T], dtype=np.float16)
    return joined, list(map(Stretch, starts.tolist(), (starts + lengths).tolist()))
