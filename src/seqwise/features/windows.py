"""Sequences of vectors, such as sensor readings or a spectrogram."""

import numpy as np

from seqwise.data.batches import Ragged, positions_in, ranges, starts_of


def windows(frames: Ragged, width: int, stride: int) -> Ragged:
    """Every `stride`th window of `width` frames, each as one row. A dense layer over those is a convolution.

    Windows are centred on their stride, and see zeros past a sequence's ends.
    """
    channels = frames.values.shape[1]
    counts = -(-frames.lengths // stride)
    starts = starts_of(frames.lengths + width)
    spaced = np.zeros((len(frames.values) + width * (len(starts) + 1), channels), np.float32)
    spaced[ranges(starts + (width - stride) // 2, frames.lengths)] = frames.values
    every = np.lib.stride_tricks.sliding_window_view(spaced.ravel(), width * channels)[::channels]
    return Ragged(every[starts.repeat(counts) + stride * positions_in(counts)], counts)
