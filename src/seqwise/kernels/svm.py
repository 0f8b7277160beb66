"""Linear support-vector machines over bags of features, one for each label, by dual coordinate descent."""

import numpy as np

from seqwise.kernels.compile import kernel


@kernel
def descend(
    rows: np.ndarray,
    ends: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    feature_scale: np.ndarray,
    inverse_c: float,
    duals: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """One pass towards the least `Σ w² / freedom + Σ max(0, 1 - sign * w·x)² / slack`, over the bags in `order`.

    A bag's features are `rows` up to its place in `ends`, and each has the value 1 / √size. The last row of `weights`
    and `feature_scale` (V + 1, K) is the bias. `signs` and `duals` are (B, K), and `scratch` is (2, K).
    """
    sums = scratch[0]
    norms = scratch[1]
    for bag in order:
        features = rows[ends[bag - 1] if bag else 0 : ends[bag]]
        value = np.float32(max(len(features), 1) ** -0.5)
        scratch[:] = 0
        for row in features:
            for label in range(len(sums)):
                sums[label] += weights[row, label]
                norms[label] += feature_scale[row, label]
        for label in range(len(sums)):
            sign = signs[bag, label]
            dual = duals[bag, label]
            gradient = sign * (value * sums[label] + weights[-1, label]) - 1 + inverse_c * dual
            curvature = value * value * norms[label] + feature_scale[-1, label] + inverse_c
            duals[bag, label] = max(dual - gradient / curvature, 0)
            change = sign * (duals[bag, label] - dual)
            weights[-1, label] += change * feature_scale[-1, label]
            sums[label] = change * value
        for row in features:
            for label in range(len(sums)):
                weights[row, label] += sums[label] * feature_scale[row, label]
