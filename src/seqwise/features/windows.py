"""Cut sequences of vectors, such as sensor readings or a spectrogram, into overlapping windows."""

import numpy as np

from seqwise.data.batches import Ragged, positions_in, ranges, starts_of


def windows(frames: Ragged, width: int, stride: int) -> Ragged:
    """Return every `stride`th window of `width` frames as one row. A dense layer over those is a convolution.

    Windows are centred on their stride, and see zeros past a sequence's ends.
    """
    channels = frames.values.shape[1]
    counts = (frames.lengths + stride - 1) // stride
    # Lay the sequences out with `width` rows of zeros between them.
    starts = starts_of(frames.lengths + width)
    left_padding = (width - stride) // 2
    padded = np.zeros((len(frames.values) + width * (len(starts) + 1), channels), np.float32)
    padded[ranges(starts + left_padding, frames.lengths)] = frames.values
    window_at = np.lib.stride_tricks.sliding_window_view(padded.ravel(), width * channels)[::channels]
    window_starts = starts.repeat(counts) + stride * positions_in(counts)
    return Ragged(window_at[window_starts], counts)
