"""One pass of dual coordinate descent (Hsieh and others, 2008), for the solver in `seqwise.linear.svm`."""

import numpy as np

from seqwise.kernels.compile import inlined, kernel


@inlined
def _value(values: np.ndarray | None, entry: int) -> np.float32:
    if values is None:  # Numba settles this when it compiles.
        return np.float32(1)
    return values[entry]


@kernel
def descend(
    features: np.ndarray,
    values: np.ndarray | None,
    bounds: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    prior_variance: np.ndarray,
    l2: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Minimise along each example's dual variables, in `order`, and return the largest projected gradient met.

    The objective is `Σ w² / prior_variance + Σ max(0, 1 - sign * w·x)² / l2`, for each of K labels.

    `features`, `values` and `bounds` (B + 1,) are a CSR matrix. Without `values`, each of an example's n features is
    1 / √n. The last row of `weights` and `prior_variance` (V + 1, K) is the bias. `l2` is (B,), `signs` and `duals`
    are (B, K), and `scratch` is (3, K).
    """
    sums = scratch[0]
    norms = scratch[1]
    steps = scratch[2]
    labels = len(sums)
    largest_gradient = 0.0
    for example in order:
        start = bounds[example]
        end = bounds[example + 1]
        scale = np.float32(max(end - start, 1) ** -0.5 if values is None else 1)
        scratch[:] = 0
        for entry, feature in enumerate(features[start:end], start):
            value = _value(values, entry)
            row = np.uint64(feature)  # An unsigned index needs no check for a negative value.
            for label in range(labels):
                sums[label] += value * weights[row, label]
                norms[label] += value * value * prior_variance[row, label]

        example_l2 = l2[example]
        example_gradient = 0.0
        for label in range(labels):
            sign = signs[example, label]
            dual = duals[example, label]
            margin = sign * (scale * sums[label] + weights[-1, label])
            gradient = margin - 1 + example_l2 * dual
            curvature = scale * scale * norms[label] + prior_variance[-1, label] + example_l2
            duals[example, label] = max(dual - gradient / curvature, 0)
            change = sign * (duals[example, label] - dual)
            weights[-1, label] += change * prior_variance[-1, label]
            steps[label] = change * scale
            projected_gradient = abs(gradient) if change else 0.0
            example_gradient = max(example_gradient, projected_gradient)
        if example_gradient == 0:  # No weight changes.
            continue
        largest_gradient = max(largest_gradient, example_gradient)

        for entry, feature in enumerate(features[start:end], start):
            value = _value(values, entry)
            row = np.uint64(feature)
            for label in range(labels):
                weights[row, label] += value * steps[label] * prior_variance[row, label]
    return largest_gradient
