"""The word2vec kernel against autograd, and its tables against their definitions."""

import heapq

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import logsigmoid

from seqwise.kernels import word2vec as kernel
from seqwise.kernels.sampling_tables import CERTAIN, alias_table, huffman_paths
from seqwise.kernels.word2vec import Tables, Word2VecConfig, scratch_for

COUNTS = 2 ** np.arange(14, 0, -1)  # Huffman paths of up to 13 nodes, so several groups of targets
NEGATIVE = 4
falling_counts = st.lists(st.integers(1, 10**9), min_size=2, max_size=60).map(lambda c: np.sort(c)[::-1].copy())


@pytest.mark.parametrize("averages", [False, True], ids=["skipgram", "cbow"])
@pytest.mark.parametrize("layer", [kernel.NEGATIVE, kernel.HIERARCHICAL, kernel.SOFTMAX])
@pytest.mark.parametrize("negative", [2, 13])
def test_a_small_step_follows_the_gradient_of_the_true_loss(averages, layer, negative):
    torch.manual_seed(0)
    inputs, outputs = (0.3 * torch.randn(2, 14, 32, dtype=torch.float64)).requires_grad_().unbind()
    starts, paths = huffman_paths(COUNTS)
    lines = [[0, 13, NEGATIVE, 13, 7], [5], [9, 2]]

    def loss_of(source, centre):
        scores = outputs @ source
        if layer == kernel.SOFTMAX:
            return -scores.log_softmax(0)[centre]
        if layer == kernel.NEGATIVE:  # A negative that is the true word is skipped.
            return -logsigmoid(scores[centre]) - negative * (centre != NEGATIVE) * logsigmoid(-scores[NEGATIVE])
        return -sum(
            logsigmoid(scores[step // 2] * (-1) ** step) for step in paths[starts[centre] : starts[centre + 1]].tolist()
        )

    losses = []
    for line in lines:
        for at, centre in enumerate(line):
            context = inputs[line[max(at - 1, 0) : at] + line[at + 1 : at + 2]]
            if averages and len(context):  # The mean, with the gradient of the sum.
                context = [context.sum(0) + (context.mean(0) - context.sum(0)).detach()]
            losses += [loss_of(source, centre) for source in context]
    gradients = torch.autograd.grad(sum(losses), [inputs, outputs])

    before = [table.detach().float().numpy() for table in (inputs, outputs)]
    always = np.tile(np.uint32([0, NEGATIVE]), (14, 1))
    tables = Tables(*(table.copy() for table in before), np.full(15, 2**32, np.uint64), always, starts, paths)
    config = Word2VecConfig(averages, layer, 1, negative if layer == kernel.NEGATIVE else 0)
    rate = 1e-4
    text = np.int32([word for line in lines for word in [*line, -1]])
    loss, count = kernel.learn_text(text, tables, config, scratch_for(tables, config), rate, 0)
    assert (loss, count) == (pytest.approx(sum(losses).item(), rel=5e-3), len(losses))
    for old, new, gradient in zip(before, tables, gradients, strict=False):
        np.testing.assert_allclose((old - new) / rate, gradient, atol=0.01 * gradient.abs().max().item())


@given(falling_counts)
def test_the_alias_table_draws_in_proportion(counts):
    stay, other = alias_table(counts**0.75).T
    chances = stay / CERTAIN + np.bincount(other, 1 - stay / CERTAIN, len(counts))
    np.testing.assert_allclose(chances / len(counts), counts**0.75 / (counts**0.75).sum(), atol=1e-8)


@given(falling_counts)
def test_huffman_paths_are_optimal_and_form_a_distribution(counts):
    starts, paths = huffman_paths(counts)
    heap = sorted(counts.tolist())
    cost = 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        cost += joined
    assert np.diff(starts) @ counts == cost
    assert np.diff(starts).max() == np.diff(starts)[-1]
    left = np.random.default_rng(0).random(len(counts) - 1)
    steps = np.where(paths % 2, left[paths // 2], 1 - left[paths // 2])
    assert np.multiply.reduceat(steps, starts[:-1]).sum() == pytest.approx(1)
