"""Parse the lines of a text file of word vectors."""

import numpy as np

from seqwise.kernels.compile import inlined, kernel

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E = b"\n +-.0e"
_POWERS = 10.0 ** np.arange(-300, 301)


@inlined
def _is_gap(byte: int) -> bool:
    return byte <= _SPACE


@inlined
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The decimal number that starts at `at`, or NaN if the field is anything else, and where reading stopped."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += (text[at] == _MINUS) | (text[at] == _PLUS)
    first = at
    point = -1
    value = 0.0
    while 0 <= text[at] - _ZERO <= 9 or (text[at] == _POINT and point < 0):
        if text[at] == _POINT:
            point = at
        else:
            value = 10 * value + (text[at] - _ZERO)
        at += 1
    valid = at - first > (point >= 0)
    exponent = 0 if point < 0 else point + 1 - at
    if text[at] | 32 == _E:
        direction = -1 if text[at + 1] == _MINUS else 1
        at += 1 + ((text[at + 1] == _MINUS) | (text[at + 1] == _PLUS))
        first = at
        power = 0
        while 0 <= text[at] - _ZERO <= 9:
            power = min(10 * power + (text[at] - _ZERO), 1000)
            at += 1
        valid &= at > first
        exponent += direction * power
    return sign * value * _POWERS[min(max(exponent, -300), 300) + 300] if valid and _is_gap(text[at]) else np.nan, at


@kernel
def parse_vectors(text: np.ndarray, vectors: np.ndarray, words: np.ndarray) -> None:
    """Fill a row of `vectors` (lines, D) and of `words` (lines, 2: start and end) for each line of `text`.

    `text` ends in a newline. A word may contain spaces: the numbers are a line's last fields. A blank line's word
    has the end -1, and a line with too few numbers gets a NaN.
    """
    size = vectors.shape[1]
    at = 0
    for line in range(len(vectors)):
        start = at
        end = at
        count = 0
        while text[at] != _NEWLINE:
            if _is_gap(text[at]):
                at += 1
                continue
            value, at = _number(text, at)
            while not _is_gap(text[at]):
                at += 1
            if end == start:
                end = at
                continue
            if count == size:  # One field too many: the first of them was part of the word.
                if not np.isnan(vectors[line, 0]):
                    count = size + 1  # Unless it is a number, for then the line is simply too long.
                    continue
                for column in range(size - 1):
                    vectors[line, column] = vectors[line, column + 1]
                count -= 1
                while _is_gap(text[end]):
                    end += 1
                while not _is_gap(text[end]):
                    end += 1
            if count < size:
                vectors[line, count] = value
                count += 1
        if count != size:
            vectors[line, 0] = np.nan
        words[line, 0] = start
        words[line, 1] = end if end > start else -1
        at += 1
