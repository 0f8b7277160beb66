import numpy as np
from sklearn.svm import LinearSVC

from seqwise.kernels.svm import descend


def test_reaches_liblinears_weights():
    random = np.random.default_rng(0)
    has, signs = random.random((80, 30)) < 0.2, random.choice(np.array([-1, 1], np.int8), (80, 3))
    feature_scale = random.uniform(0.5, 2, (31, 3)).astype(np.float32)
    weights, duals, scratch = (np.zeros(shape, np.float32) for shape in ((31, 3), (80, 3), (2, 3)))
    rows, ends = has.nonzero()[1].astype(np.int32), has.sum(1).cumsum()
    for _ in range(200):
        descend(rows, ends, signs, random.permutation(80), feature_scale, 0.5, duals, weights, scratch)
    inputs = np.c_[has / np.sqrt(has.sum(1, keepdims=True).clip(1)), np.ones(80)]
    for label, scale in enumerate(np.sqrt(feature_scale.T)):
        expected = LinearSVC(C=1, fit_intercept=False, tol=1e-8).fit(inputs * scale, signs[:, label]).coef_[0]
        np.testing.assert_allclose(weights[:, label], expected * scale, atol=1e-3)
