from collections import Counter

import numpy as np
import pytest
import torch

from seqwise.data.disk_array import DiskArray
from seqwise.kernels.glove import PAIR, learn_pairs
from seqwise.tasks.embed import glove


@pytest.mark.parametrize("run_keys", [50, 10**6])
def test_counts_match_a_plain_count_however_they_spill(monkeypatch, run_keys):
    monkeypatch.setattr(glove, "RUN_KEYS", run_keys)
    words = np.random.default_rng(0).choice([-1, 0, 1, 2, 3, 70_000, 2**26], 500).tolist()
    expected = Counter()
    for at, word in enumerate(words):
        for other in range(max(0, at - 4), min(len(words), at + 5)):
            if other != at and word <= words[other] and -1 not in words[min(at, other) : max(at, other) + 1]:
                expected[word, words[other]] += 1 / abs(at - other)
    with DiskArray(np.int32) as text, DiskArray(PAIR) as pairs:
        text.append(np.array(words))
        glove.count_pairs(text, window=4, x_max=30, threads=2, pairs=pairs)
        found = pairs.read(0, 1000).tolist()
    assert sorted(pair[:2] for pair in found) == sorted(expected)
    for first, second, target, weight in found:
        count = expected[first, second]
        assert (target, weight) == pytest.approx((np.log(count), min(1, (count / 30) ** 0.75)), rel=1e-5)


def test_a_small_step_follows_the_gradient_of_the_weighted_squares():
    torch.manual_seed(0)
    vectors = (0.3 * torch.randn(2, 4, 32)).requires_grad_()
    biases = torch.randn(2, 4, requires_grad=True)
    pairs = np.array([(0, 1, 2.0, 1.0), (2, 2, 0.5, 0.3), (1, 3, -1.0, 0.1)], PAIR)
    terms = [
        weight * (vectors[0, i] @ vectors[1, j] + biases[0, i] + biases[1, j] - target) ** 2
        for first, second, target, weight in pairs.tolist()
        for i, j in {(first, second), (second, first)}
    ]
    (sum(terms) / 2).backward()
    after = vectors.detach().numpy().copy()
    extras = np.ones((2, 4, 4), np.float32)
    extras[..., 0] = biases.detach()
    assert learn_pairs(pairs, after, extras, 32, 1e-3) == pytest.approx((sum(terms).item(), 5), rel=1e-3)
    np.testing.assert_allclose((vectors.detach().numpy() - after) / 1e-3, vectors.grad, atol=0.01)
    np.testing.assert_allclose((biases.detach().numpy() - extras[..., 0]) / 1e-3, biases.grad, atol=0.01)
