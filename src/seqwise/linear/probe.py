"""A linear probe: logistic regression on a pretrained encoder's sentence vectors.

The vectors are first whitened by their covariance within classes, as in discriminant analysis. That discounts the
directions in which texts of one class differ, and with ten examples of a class it is worth about a point.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from seqwise.linear.calibration import log_softmax, sigmoid

PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03)  # falling, so that each fit can start from the last

_SHRINKAGE = 5.0  # Each variance is raised by this many times the mean variance.
_BIAS_FEATURE = 0.3  # beside a vector of length 1
_STEPS = 25  # for each penalty
_TINY = 1e-12


class Probe(NamedTuple):
    weights: np.ndarray  # (D + 1, K), with the bias last
    mix: np.ndarray  # the weights of its own scores and of the n-gram model's

    @classmethod
    def from_dict(cls, weights: Mapping[str, np.ndarray]) -> "Probe | None":
        return cls(weights["probe.weights"], weights["probe.mix"]) if "probe.weights" in weights else None

    def arrays(self) -> dict[str, np.ndarray]:
        return {"probe.weights": self.weights, "probe.mix": self.mix}

    def join(self, vectors: np.ndarray, ngram_scores: np.ndarray) -> np.ndarray:
        """Return the scores (B, K) of both linear models together."""
        own_scores = np.einsum("bd,dk->bk", vectors, self.weights[:-1]) + self.weights[-1]  # BLAS would start threads.
        return self.mix[0] * own_scores + self.mix[1] * ngram_scores


def probe_scores(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors @ weights[:-1] + weights[-1]


def fit_probes(
    vectors: np.ndarray,
    targets: np.ndarray,
    sample_weight: np.ndarray,
    prior_mean: np.ndarray,
    *,
    several: bool,
    penalties: Sequence[float] = PENALTIES,
) -> Iterator[np.ndarray]:
    """Yield the weights (D + 1, K) for each L2 penalty on their distance from `prior_mean`.

    `targets` (B, K) are probabilities. With `several`, each label is a choice of its own.
    """
    mean = vectors.mean(0)
    whitening = _whitening(vectors - mean, targets)
    features = np.column_stack([(vectors - mean) @ whitening, np.full(len(vectors), _BIAS_FEATURE, np.float32)])
    offsets = probe_scores(prior_mean, vectors)
    counts = sample_weight.astype(np.float32)[:, None]

    # Nesterov's method, preconditioned by a bound on the loss's curvature (Böhning's).
    variances, axes = np.linalg.eigh(features.T @ (counts * features))
    rotated = features @ axes
    curvature = (0.25 if several else 0.5) * variances.clip(0)[:, None]
    weights = np.zeros((len(axes), targets.shape[1]), np.float32)
    for penalty in penalties:
        ahead = weights
        for step in range(_STEPS):
            logits = rotated @ ahead + offsets
            predicted = sigmoid(logits) if several else np.exp(log_softmax(logits))
            gradient = rotated.T @ (counts * (predicted - targets)) + penalty * ahead
            moved = ahead - gradient / (curvature + penalty)
            ahead = moved + step / (step + 3) * (moved - weights)
            weights = moved
        unrotated = axes @ weights
        slopes = whitening @ unrotated[:-1]
        yield prior_mean + np.vstack([slopes, _BIAS_FEATURE * unrotated[-1] - mean @ slopes])


def _whitening(centred: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the matrix (D, D) that whitens the vectors, and gives them a mean square length of 1."""
    class_means = targets.T @ centred / targets.sum(0).clip(_TINY)[:, None]
    shares = targets / targets.sum(1, keepdims=True).clip(1)
    residuals = centred - shares @ class_means
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    least_variance = 1e-3 * np.square(centred).sum(0).mean()  # for when each class has only one example
    whitening = axes / np.sqrt(variances.clip(0) + _SHRINKAGE * variances.mean() + least_variance + _TINY)
    return whitening / np.sqrt(np.square(centred @ whitening).sum(1).mean() + _TINY)
