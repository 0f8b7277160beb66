"""Parse the lines of a text file of word vectors."""

import numpy as np

from seqwise.kernels.compile import inlined, kernel

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E = b"\n +-.0e"
_LOWER_CASE_BIT = 32
_MAX_EXPONENT = 300
_MAX_WRITTEN_EXPONENT = 1000  # So that a long run of digits cannot overflow.
_POWERS = 10.0 ** np.arange(-_MAX_EXPONENT, _MAX_EXPONENT + 1)


@inlined
def _is_gap(byte: int) -> bool:
    return byte <= _SPACE


@inlined
def _is_digit(byte: int) -> bool:
    return 0 <= byte - _ZERO <= 9


@inlined
def _sign_length(byte: int) -> int:
    return int((byte == _MINUS) | (byte == _PLUS))  # Signs are unpredictable, so a branch would be slow.


@inlined
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """Return the decimal number that starts at `at`, or NaN for any other field, and where reading stopped."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += _sign_length(text[at])
    first = at
    point = -1
    value = 0.0
    while _is_digit(text[at]) or (text[at] == _POINT and point < 0):
        if text[at] == _POINT:
            point = at
        else:
            value = 10 * value + (text[at] - _ZERO)
        at += 1
    digits = at - first
    exponent = 0
    if point >= 0:
        digits -= 1
        exponent = point + 1 - at
    is_valid = digits > 0

    if text[at] | _LOWER_CASE_BIT == _E:
        at += 1
        exponent_sign = -1 if text[at] == _MINUS else 1
        at += _sign_length(text[at])
        first = at
        power = 0
        while _is_digit(text[at]):
            power = min(10 * power + (text[at] - _ZERO), _MAX_WRITTEN_EXPONENT)
            at += 1
        is_valid &= at > first
        exponent += exponent_sign * power

    if not (is_valid and _is_gap(text[at])):
        return np.nan, at
    exponent = min(max(exponent, -_MAX_EXPONENT), _MAX_EXPONENT)
    return sign * value * _POWERS[exponent + _MAX_EXPONENT], at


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
