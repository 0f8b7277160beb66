import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from seqwise.linear import probe
from seqwise.linear.calibration import log_softmax
from seqwise.linear.propagation import propagate


def clusters(count, seed):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    vectors = 5 + 2 * np.eye(3, 8)[labels] + random.normal(size=(count, 8))
    return vectors.astype(np.float32), np.eye(3, dtype=np.float32)[labels]


def test_the_probe_is_logistic_regression_on_whitened_vectors():
    vectors, targets = clusters(90, 0)
    sample_weight = np.linspace(0.5, 1.5, 90)
    *_, weights = probe.fit_probes(vectors, targets, sample_weight, np.zeros((9, 3)), several=False, penalties=[3, 1])

    centred = vectors - vectors.mean(0)
    features = np.column_stack([centred @ probe._whitening(centred, targets), np.full(90, probe._BIAS_FEATURE)])
    peer = LogisticRegression(C=1, fit_intercept=False, tol=1e-8).fit(features, targets.argmax(1), sample_weight)
    assert np.exp(log_softmax(probe.probe_scores(weights, vectors))) == pytest.approx(
        peer.predict_proba(features), abs=5e-3
    )


def test_a_heavy_penalty_keeps_the_earlier_weights():
    vectors, targets = clusters(30, 0)
    earlier = np.random.default_rng(1).normal(size=(9, 3))
    (weights,) = probe.fit_probes(vectors, targets, np.ones(30), earlier, several=True, penalties=[1e7])
    assert weights == pytest.approx(earlier, abs=1e-3)


def test_neighbours_correct_unsure_mistakes():
    vectors, truth = clusters(300, 1)
    vectors += 4 * truth @ np.eye(3, 8, dtype=np.float32)
    guesses = truth.copy()
    guesses[::10] = 0.6 * np.roll(truth[::10], 1, axis=1) + 0.4 * truth[::10]
    corrected = propagate(vectors[:3], truth[:3], vectors, guesses)
    assert np.array_equal(corrected.argmax(1), truth.argmax(1))
    assert corrected.sum(1) == pytest.approx(1, abs=1e-5)
