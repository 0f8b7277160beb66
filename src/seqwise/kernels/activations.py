"""Elementary functions over vectors, without a call to the maths library."""

from seqwise.kernels.compile import inlined
from seqwise.kernels.simd import Vector, clamp, split_exponent


@inlined
def tanh(x: Vector) -> Vector:
    """Lambert's continued fraction x / (1 + x² / (3 + x² / (5 + ...))), twelve levels deep, as one division.

    It is within 2e-6 of tanh everywhere.
    """
    x = clamp(x, -7.1, 7.1)
    s = x * x
    above = 316234143225 + s * (45831035250 + s * (1571349780 + s * (18378360 + s * (75075 + s * 78))))
    below = 316234143225 + s * (151242416325 + s * (9820936125 + s * (192972780 + s * (1351350 + s * (3003 + s)))))
    return x * above / below


@inlined
def sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * tanh(0.5 * x)


@inlined
def log(x: Vector) -> Vector:
    """For positive x, to within 2e-6: `log m = 2 artanh((m - 1) / (m + 1))`, by its series. A NaN stays a NaN."""
    mantissa, exponent = split_exponent(x)
    z = (mantissa - 1) / (mantissa + 1)
    s = z * z
    return 0.69314718056 * exponent + z * (2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9))))) + (x - x)
