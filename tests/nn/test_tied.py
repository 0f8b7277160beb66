import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from seqwise.nn.embedders.tokens import TiedEmbedding


def gradients(loss, table, x):
    found = torch.autograd.grad(loss, [table.weight, table.bias, x])
    return [part.to_dense() for part in found]


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_a_small_vocabulary_trains_on_the_exact_softmax(smoothing):
    torch.manual_seed(0)
    table, x, targets = TiedEmbedding(np.arange(37), 20), torch.randn(9, 20, requires_grad=True), np.arange(9) * 4
    loss = table.sample_candidates(targets, np.random.default_rng(0)).loss(x, targets, np.arange(9) // 3, smoothing)
    scores = x @ table.weight.T + table.bias
    expected = cross_entropy(scores, torch.tensor(targets), reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(gradients(loss, table, x), gradients(expected, table, x), atol=1e-5, rtol=1e-4)
    assert loss.item() == pytest.approx(cross_entropy(scores, torch.tensor(targets), reduction="sum").item(), rel=1e-5)


def test_the_sampled_loss_estimates_the_exact_one():
    torch.manual_seed(0)
    random, table = np.random.default_rng(0), TiedEmbedding(1e6 / np.arange(1, 8001), 16)
    sampled, exact = [], []
    for _ in range(10):
        targets = random.choice(8000, 500, p=table.shares)
        x = 60 * table.weight.detach()[np.roll(targets, 1)]  # It expects the word before to come again.
        candidates = table.sample_candidates(targets, random)
        assert len(candidates.weight) < 1000
        sampled.append(candidates.loss(x, targets, np.arange(500) // 10).item())
        exact.append(-table.log_probabilities(x)[np.arange(500), targets].sum().item())
    assert np.mean(sampled) == pytest.approx(np.mean(exact), rel=0.01)
