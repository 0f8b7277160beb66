import copy

import pytest
import torch
from torch import nn

from seqwise.nn.layers import dropout, product
from seqwise.training.muon import orthogonalise
from seqwise.training.optimizer import BETAS, Optimizer, OptimizerConfig


@pytest.mark.parametrize(("norm", "value"), [(0, 0), (0.5, 0), (0, 0.1), (0.2, 0.1)])
def test_steps_match_pytorchs_adamw_and_clipping(norm, value):
    torch.manual_seed(0)
    theirs = nn.Sequential(nn.Embedding(4, 3), nn.Linear(3, 2))
    ours = copy.deepcopy(theirs)
    ours[0].sparse = True
    unused = ours[0].weight[3].clone()
    ids = torch.tensor([2, 0, 1, 2])
    optimizer = Optimizer(ours, OptimizerConfig(), norm, value)
    reference = torch.optim.AdamW(theirs.parameters(), 0.1, BETAS, weight_decay=0.05)
    for _ in range(4):
        for network in (ours, theirs):
            network(ids).square().sum().backward()
        nn.utils.clip_grad_value_(theirs.parameters(), value or 1e9)
        nn.utils.clip_grad_norm_(theirs.parameters(), norm or 1e9)
        reference.step()
        reference.zero_grad()
        assert optimizer.step(0.1)
    torch.testing.assert_close(ours(ids), theirs(ids))
    assert torch.equal(ours[0].weight[3], unused)


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_gradient_that_is_not_finite_never_reaches_the_weights(poison):
    network = nn.Linear(2, 1)
    before = copy.deepcopy(network.state_dict())
    network(torch.tensor([1, poison])).backward()
    assert not Optimizer(network, OptimizerConfig(), 1, 1).step(0.1)
    torch.testing.assert_close(network.state_dict(), before)


def test_dropout_keeps_the_mean():
    dropped = dropout(torch.ones(1001, 99), 0.3, training=True)
    assert ((dropped == 0).float().mean(), dropped.mean()) == pytest.approx((0.3, 1), abs=0.01)


@pytest.mark.parametrize("shape", [(1, 3, 5), (37, 32, 17), (40, 16, 64)])
def test_product_and_its_gradients(shape):
    x = torch.randn(shape[:2], requires_grad=True)
    weight = torch.randn(shape[1:], requires_grad=True)
    results = [(y, *torch.autograd.grad(y.sin().sum(), [x, weight])) for y in (product(x, weight), x @ weight)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [(24, 70), (70, 24)])
def test_muon_follows_the_singular_vectors(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    gains = left.T @ orthogonalise(matrix) @ right.T
    assert ((gains.diagonal() - 1).abs() < 0.4).all()
    assert (gains - gains.diagonal().diag()).abs().max() < 0.1
