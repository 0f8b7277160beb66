import numpy as np
from sklearn.svm import LinearSVC

from seqwise.data.batches import Ragged
from seqwise.linear.svm import SparseRows, fit_svm


def test_bags_reach_liblinears_weights():
    random = np.random.default_rng(0)
    has = random.random((80, 30)) < 0.2
    targets = random.random((80, 3)) < 0.5
    prior_variance = random.uniform(0.5, 2, (31, 3)).astype(np.float32)
    bags = SparseRows.from_bags(Ragged(has.nonzero()[1].astype(np.int32), has.sum(1)), 30)
    weights = fit_svm(bags, targets, l2=0.5, max_passes=200, prior_variance=prior_variance)
    inputs = np.c_[has / np.sqrt(has.sum(1, keepdims=True).clip(1)), np.ones(80)]
    for label, scale in enumerate(np.sqrt(prior_variance.T)):
        expected = LinearSVC(C=1, fit_intercept=False, tol=1e-8).fit(inputs * scale, targets[:, label]).coef_[0]
        np.testing.assert_allclose(weights[:, label], expected * scale, atol=1e-3)


def test_weighted_dense_rows_reach_liblinears_weights():
    random = np.random.default_rng(0)
    inputs = random.normal(0, 0.3, (200, 10))
    targets = inputs[:, 0] + random.normal(0, 0.2, 200) > 0.4
    sample_weight = np.where(targets, 5.0, 1.0)
    rows = SparseRows.from_dense(inputs)
    weights = fit_svm(rows, targets[:, None], l2=0.25, max_passes=1000, tolerance=1e-4, sample_weight=sample_weight)
    expected = LinearSVC(C=2, tol=1e-8).fit(inputs, targets, sample_weight)
    np.testing.assert_allclose(weights[:, 0], np.append(expected.coef_, expected.intercept_), atol=1e-3)
