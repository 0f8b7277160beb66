from collections import Counter
from itertools import pairwise, permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from seqwise.data.batches import Ragged
from seqwise.kernels.shuffling import shuffle_keeping_pairs


def shuffled(sequences):
    batch = Ragged.of([np.array(one, np.uint8) for one in sequences])
    new = shuffle_keeping_pairs(*batch, np.random.default_rng(0))
    return [tuple(one.tolist()) for one in Ragged(new, batch.lengths).split()]


@given(st.lists(st.lists(st.integers(0, 4), max_size=40), min_size=1, max_size=3))
def test_pairs_are_kept(sequences):
    for old, new in zip(sequences, shuffled(sequences), strict=True):
        assert Counter(pairwise(new)) == Counter(pairwise(old))


def test_every_shuffle_is_equally_likely():
    sequence = (0, 1, 0, 2, 1, 1, 2, 0, 1)
    pairs = Counter(pairwise(sequence))
    possible = {other for other in set(permutations(sequence)) if Counter(pairwise(other)) == pairs}
    counts = Counter(shuffled([sequence] * 5000))
    assert counts.keys() == possible
    assert chisquare(list(counts.values())).pvalue > 0.01
