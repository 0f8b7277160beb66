"""Linear support-vector machines over bags of features, one for each label, by dual coordinate descent."""

import numpy as np

from seqwise.kernels.compile import kernel


@kernel
def descend(
    rows: np.ndarray,
    ends: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    freedom: np.ndarray,
    slack: float,
    duals: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """One pass towards the least `Σ w² / freedom + Σ max(0, 1 - sign * w·x)² / slack`, over the bags in `order`.

    A bag's features are `rows` up to its place in `ends`, and each has the value 1 / √size. The last row of `weights`
    and `freedom` (V + 1, K) is the bias. `signs` and `duals` are (B, K), and `scratch` is (2, K).
    """
    sums, norms = scratch[0], scratch[1]
    for bag in order:
        features = rows[ends[bag - 1] if bag else 0 : ends[bag]]
        value = np.float32(max(len(features), 1) ** -0.5)
        scratch[:] = 0
        for row in features:
            for label in range(len(sums)):
                sums[label] += weights[row, label]
                norms[label] += freedom[row, label]
        for label in range(len(sums)):
            sign, dual = signs[bag, label], duals[bag, label]
            gradient = sign * (value * sums[label] + weights[-1, label]) - 1 + slack * dual
            curvature = value * value * norms[label] + freedom[-1, label] + slack
            duals[bag, label] = max(dual - gradient / curvature, 0)
            change = sign * (duals[bag, label] - dual)
            weights[-1, label] += change * freedom[-1, label]
            sums[label] = change * value
        for row in features:
            for label in range(len(sums)):
                weights[row, label] += sums[label] * freedom[row, label]
