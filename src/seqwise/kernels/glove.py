"""GloVe: count pairs of neighbouring words, then fit `θi · ej + bi + b'j` to `log Xij`.

A pair of words is a 56-bit key, scrambled reversibly. Sorting the keys then both gathers equal pairs and shuffles
different ones.
"""

import numpy as np

from seqwise.kernels.compile import inlined, kernel
from seqwise.kernels.simd import LANES, lane_sum, load, prefetch_row, splat, store

KEY_BITS = 56
COUNT = np.dtype([("key", np.int64), ("count", np.float32)])
PAIR = np.dtype([("first", np.uint32), ("second", np.uint32), ("target", np.float32), ("weight", np.float32)])

_WORD_BITS = KEY_BITS // 2
_WORD_MASK = 2**_WORD_BITS - 1
_KEY_MASK = 2**KEY_BITS - 1
_FACTOR = 0x3779B97F4A7C15
_INVERSE = pow(_FACTOR, -1, 2**KEY_BITS)
_DISTANCE_BITS = 8  # While pairs are sorted, their distance lies below their key.
_DISTANCE_MASK = 2**_DISTANCE_BITS - 1
_AHEAD = 6  # how many pairs early their rows are fetched
_BIAS, _BIAS_SQUARES, _VECTOR_SQUARES = range(3)


@inlined
def _scramble(key: int, factor: int) -> int:
    """Mix a key's bits. Scrambling by _INVERSE undoes scrambling by _FACTOR."""
    key = (key * factor) & _KEY_MASK
    key ^= key >> _WORD_BITS
    return (key * factor) & _KEY_MASK


@kernel
def list_pairs(text: np.ndarray, skip: int, window: int, keys: np.ndarray) -> int:
    """Write each pair that ends at `skip` or later, with its distance in the low byte. Returns their number."""
    count = 0
    for position in range(skip, len(text)):
        word = np.int64(text[position])
        for distance in range(1, min(window, position) + 1):
            other = np.int64(text[position - distance])
            if word < 0 or other < 0:
                break
            key = (min(word, other) << _WORD_BITS) | max(word, other)
            keys[count] = (_scramble(key, _FACTOR) << _DISTANCE_BITS) | distance
            count += 1
    return count


@kernel
def total_pairs(keys: np.ndarray, totals: np.ndarray) -> int:
    """Add up sorted, unsigned keys, each worth 1 / distance. Returns the number of distinct pairs."""
    count = 0
    total = 0.0
    for index in range(len(keys)):
        key = keys[index] >> np.uint64(_DISTANCE_BITS)
        distance = keys[index] & np.uint64(_DISTANCE_MASK)
        total += 1 / distance
        if index + 1 == len(keys) or keys[index + 1] >> np.uint64(_DISTANCE_BITS) != key:
            totals[count].key = key
            totals[count].count = total
            count += 1
            total = 0.0
    return count


@kernel
def weigh_pairs(keys: np.ndarray, counts: np.ndarray, x_max: float, pairs: np.ndarray) -> None:
    """Fill in each pair's words, its target `log X`, and its weight `min(X / x_max, 1) ** 0.75`."""
    for index in range(len(keys)):
        key = _scramble(keys[index], _INVERSE)
        pair = pairs[index]
        pair.first = key >> _WORD_BITS
        pair.second = key & _WORD_MASK
        count = counts[index]
        if pair.first == pair.second:  # A word beside itself is seen from both sides.
            count *= 2
        root = np.sqrt(min(count / x_max, 1.0))
        pair.target = np.log(count)
        pair.weight = root * np.sqrt(root)


@inlined
def _adagrad_step(extras: np.ndarray, change: float, other_square: float) -> float:
    """Update a word's bias and return its vector's step size, by AdaGrad.

    Unlike Stanford's tool, this keeps one sum of squares for a whole vector, which halves the memory read.
    """
    extras[_BIAS] -= change / np.sqrt(extras[_BIAS_SQUARES])
    step = change / np.sqrt(extras[_VECTOR_SQUARES])
    extras[_BIAS_SQUARES] += change * change
    extras[_VECTOR_SQUARES] += change * change * other_square
    return step


@inlined
def _fit(vectors: np.ndarray, extras: np.ndarray, i: int, j: int, pair: np.record, dim: int, rate: float) -> float:
    left = vectors[0, i]
    right = vectors[1, j]
    product = left_square = right_square = splat(0)
    for at in range(0, len(left), LANES):
        x = load(left, at)
        y = load(right, at)
        product = product + x * y
        left_square = left_square + x * x
        right_square = right_square + y * y
    error = lane_sum(product) + extras[0, i, _BIAS] + extras[1, j, _BIAS] - pair.target
    left_size = lane_sum(left_square)
    right_size = lane_sum(right_square)
    # A step is never longer than the one that would remove the error, so no learning rate can diverge.
    change = error * min(rate * pair.weight, np.float32(1) / (left_size + right_size + np.float32(2)))
    left_step = _adagrad_step(extras[0, i], change, right_size / np.float32(dim))
    right_step = _adagrad_step(extras[1, j], change, left_size / np.float32(dim))
    for at in range(0, len(left), LANES):
        x = load(left, at)
        y = load(right, at)
        store(left, at, x - left_step * y)
        store(right, at, y - right_step * x)
    return pair.weight * error * error


@kernel
def learn_pairs(pairs: np.ndarray, vectors: np.ndarray, extras: np.ndarray, dim: int, rate: float) -> tuple[float, int]:
    """Fit each pair both ways round. `vectors` is (2, V, D) and `extras` (2, V, 4). Returns the loss and its terms."""
    loss = 0.0
    terms = 0
    for index in range(len(pairs)):
        pair = pairs[index]
        later = pairs[min(index + _AHEAD, len(pairs) - 1)]
        for side in range(2):
            for word in (later.first, later.second):
                prefetch_row(vectors[side], word)
                prefetch_row(extras[side], word)
        turns = 1 if pair.first == pair.second else 2
        for turn in range(turns):
            i, j = (pair.second, pair.first) if turn else (pair.first, pair.second)
            loss += _fit(vectors, extras, i, j, pair, dim, np.float32(rate))
            terms += 1
    return loss, terms
