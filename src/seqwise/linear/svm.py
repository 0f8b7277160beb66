"""Linear support-vector machines with the squared hinge loss, one for each label, as in scikit-learn's LinearSVC."""

from typing import NamedTuple

import numpy as np

from seqwise.data.batches import Ragged

_RECHECK_EVERY = 50  # passes


class SparseRows(NamedTuple):
    """A matrix in CSR form, with a row for each example."""

    features: np.ndarray  # (N,) the column of each entry
    values: np.ndarray | None  # (N,) None if each of a row's n entries is 1 / √n
    bounds: np.ndarray  # (B + 1,) where each row's entries start
    width: int  # V

    @classmethod
    def from_bags(cls, bags: Ragged, width: int) -> "SparseRows":
        """Return rows of length 1, each spread evenly over the distinct features in its bag."""
        return cls(bags.values, None, np.append(0, np.cumsum(bags.lengths)), width)

    @classmethod
    def from_dense(cls, matrix: np.ndarray) -> "SparseRows":
        count, width = matrix.shape
        features = np.tile(np.arange(width, dtype=np.int32), count)
        values = np.ascontiguousarray(matrix, np.float32).ravel()
        return cls(features, values, width * np.arange(count + 1), width)


def fit_svm(
    inputs: SparseRows,
    targets: np.ndarray,
    *,
    l2: float,
    max_passes: int,
    tolerance: float = 0.0,
    sample_weight: np.ndarray | None = None,
    prior_mean: np.ndarray | None = None,
    prior_variance: np.ndarray | None = None,
) -> np.ndarray:
    """Return the weights (V + 1, K), with the bias last, that separate the true `targets` (B, K) from the false.

    They minimise `Σ sample_weight * max(0, 1 - sign * w·x)² + l2 * Σ (w - prior_mean)² / prior_variance`, so `l2` is
    LinearSVC's `1 / (2 C)`. The priors have the weights' shape, and are 0 and 1 by default.

    With a `tolerance`, fitting ends once every example's projected gradient is below it. Most passes then visit only
    the support vectors, like LIBLINEAR's shrinking.
    """
    from seqwise.kernels.svm import descend  # Prediction must not wait for Numba's import.

    count, labels = targets.shape
    shape = (inputs.width + 1, labels)
    if sample_weight is None:
        sample_weight = np.ones(count)
    if prior_variance is None:
        prior_variance = np.ones(shape, np.float32)
    weights = np.zeros(shape, np.float32) if prior_mean is None else prior_mean.copy()

    signs = 2 * targets.astype(np.int8) - 1
    example_l2 = l2 / sample_weight
    duals = np.zeros(targets.shape, np.float32)
    scratch = np.empty((3, labels), np.float32)
    features, values, bounds, _ = inputs
    random = np.random.default_rng(0)
    active = np.arange(count)
    for passes in range(1, max_passes + 1):
        order = random.permutation(active)
        gradient = descend(features, values, bounds, signs, order, prior_variance, example_l2, duals, weights, scratch)
        if not tolerance:
            continue
        has_settled = gradient < tolerance
        if has_settled and len(active) == count:
            break
        is_support_vector = duals[active].any(1)
        active = active[is_support_vector]
        if has_settled or passes % _RECHECK_EVERY == 0:  # A dropped example may have come inside the margin since.
            active = np.arange(count)
    return weights
