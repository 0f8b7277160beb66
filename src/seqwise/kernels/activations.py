"""Elementary functions over vectors, without a call to the maths library."""

from seqwise.kernels.compile import inlined
from seqwise.kernels.simd import Vector, clamp, split_exponent

_SATURATION = 7.1  # Beyond this, tanh is within 2e-6 of 1.
_LOG_2 = 0.69314718056


@inlined
def tanh(x: Vector) -> Vector:
    """Evaluate Lambert's continued fraction x / (1 + x² / (3 + x² / (5 + ...))), 12 levels deep, in one division.

    It is within 2e-6 of tanh everywhere.
    """
    x = clamp(x, -_SATURATION, _SATURATION)
    s = x * x
    top = 316234143225 + s * (45831035250 + s * (1571349780 + s * (18378360 + s * (75075 + s * 78))))
    bottom = 316234143225 + s * (151242416325 + s * (9820936125 + s * (192972780 + s * (1351350 + s * (3003 + s)))))
    return x * top / bottom


@inlined
def sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * tanh(0.5 * x)


@inlined
def log(x: Vector) -> Vector:
    """Return the log of a positive x to within 2e-6, by the series of `log m = 2 artanh((m - 1) / (m + 1))`."""
    mantissa, exponent = split_exponent(x)
    z = (mantissa - 1) / (mantissa + 1)
    s = z * z
    series = 2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9))))
    return _LOG_2 * exponent + z * series + (x - x)  # The last term keeps a NaN a NaN.
