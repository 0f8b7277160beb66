"""The CRF against enumeration of every path."""

from itertools import product

import numpy as np
import pytest
import torch

from seqwise.decoding.crf import Posterior, best_paths
from seqwise.linear.calibration import Calibration
from seqwise.metrics.classification import calibration_error
from seqwise.nn.heads.crf import CRF
from seqwise.tasks.tag.scheme import Scheme, States

ALLOWED = States(Scheme(), ["X"]).allowed()
LENGTHS = np.array([3, 1, 4, 2, 4])


def every_path(emissions, transitions):
    paths = torch.tensor(list(product(range(5), repeat=len(emissions))))
    framed = torch.nn.functional.pad(paths, (1, 1), value=-1)
    moves = transitions.where(torch.tensor(ALLOWED), -torch.inf)[framed[:, :-1], framed[:, 1:]]
    return paths, emissions[torch.arange(len(emissions)), paths].sum(1) + moves.sum(1)


@pytest.mark.parametrize("seed", range(10))
def test_paths_probabilities_loss_and_gradients(seed):
    torch.manual_seed(seed)
    crf = CRF(ALLOWED)
    emissions = (torch.randn(14, 5) * (1 + seed)).requires_grad_()
    torch.nn.init.normal_(crf.transitions)
    arrays = emissions.detach().numpy(), LENGTHS, np.where(ALLOWED, crf.transitions.detach(), -np.inf)
    found = best_paths(*arrays)
    posterior = Posterior(*arrays)

    start = 0
    expected_loss = 0
    truth = []
    for length in LENGTHS:
        paths, scores = every_path(emissions[start : start + length], crf.transitions)
        best = paths[scores.argmax()]
        chances = scores.softmax(0).detach()
        assert found[start : start + length].tolist() == best.tolist()
        for first in range(length):
            for end in range(first + 1, length + 1):
                chance = posterior.span_probabilities(found, np.array([start + first]), np.array([start + end]))
                agrees = (paths[:, first:end] == best[first:end]).all(1)
                assert chance[0] == pytest.approx(chances[agrees].sum().item(), abs=1e-5)
        chosen = torch.multinomial(scores.isfinite().float(), 1)[0]
        truth += paths[chosen].tolist()
        expected_loss -= scores.log_softmax(0)[chosen]
        start += length

    losses = crf.loss(emissions, LENGTHS, np.array(truth)), expected_loss
    results = [(loss, *torch.autograd.grad(loss, [emissions, crf.transitions])) for loss in losses]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_extreme_scores_on_a_long_sequence_stay_finite():
    emissions = np.random.default_rng(0).normal(0, 500, (3000, 5)).astype(np.float32)
    posterior = Posterior(emissions, np.array([3000]), np.where(ALLOWED, 0, -np.inf))
    np.testing.assert_allclose(posterior.marginals.sum(1), 1)


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    odds = random.normal(1, 2, 20_000)
    correct = random.random(len(odds)) < 1 / (1 + np.exp(-odds))
    claimed = 1 / (1 + np.exp(-2 * odds - 1))
    fitted = Calibration.fit(claimed, correct)
    assert fitted == pytest.approx((0.5, -0.5), abs=0.05)
    assert calibration_error(fitted.apply(claimed), correct) < 0.02 < calibration_error(claimed, correct)
