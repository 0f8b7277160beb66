import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from seqwise.data.batches import Ragged
from seqwise.features.windows import windows

LENGTHS = st.lists(st.integers(1, 30), min_size=1, max_size=4)


@given(LENGTHS, st.integers(1, 4), st.integers(0, 5))
def test_windows_are_those_of_a_convolution(lengths, stride, overlap):
    series = [np.random.default_rng(n).normal(size=(n, 3)).astype(np.float32) for n in lengths]
    width = stride + overlap
    for found, one in zip(windows(Ragged.of(series), width, stride).split(), series, strict=True):
        padded = torch.nn.functional.pad(torch.tensor(one), (0, 0, overlap // 2, width))
        assert np.array_equal(found, padded.unfold(0, width, stride).mT.flatten(1)[: -(-len(one) // stride)])


@given(LENGTHS, st.integers(1, 9))
def test_pieces_cover_their_sequences(lengths, longest):
    pieces, counts = Ragged.of([np.arange(n) for n in lengths]).cut(longest)
    assert 0 < pieces.lengths.min() <= pieces.lengths.max() <= longest
    assert [sum(own) for own in Ragged(pieces.lengths, counts).split()] == lengths
