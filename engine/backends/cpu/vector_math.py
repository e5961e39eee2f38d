"""exp, log, tanh, sin, cos and pow without calls into the C library, so that a loop does several elements at once.

Each function reduces its argument to a small range, and sums a Taylor series there. They are within 4 ulp, and treat
NaN and infinities as NumPy does. They do not compute: given an IRValue, they write the instructions that will.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gradwalk.engine.backends.cpu.ir_value import IRValue, where

# Each constant is split, so that the first part times a whole number has no rounding error to speak of.
LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
TWO_THIRDS = (0.6666666666666666, 3.700743415417188e-17)
LARGEST_ANGLE = 1e9  # To reduce a larger one takes hundreds of digits of π.
SATURATION = 40  # From here on, 1 is lost beside exp(x).


def _fma(a: IRValue, b: Any, c: Any) -> IRValue:
    """a × b + c, rounded once."""
    return a.call("fma", b, c)


def _polynomial(x: IRValue, coefficients: Iterable[float]) -> IRValue:
    """Horner's rule. The constant term comes first."""
    *lower, highest = coefficients
    result = x.like(highest)
    for coefficient in reversed(lower):
        result = result.call("fmuladd", x, coefficient)
    return result


def _degree(x: IRValue) -> int:
    return 7 if x.dtype == np.float32 else 13


def _bits(x: IRValue) -> IRValue:
    return x.view(f"int{8 * x.dtype.itemsize}")


def _rounder(x: IRValue) -> IRValue:
    """Adding this rounds a float to a whole number, which is then its lowest bits."""
    return x.like(1.5 * 2 ** np.finfo(x.dtype).nmant)


def _two_to(n: IRValue, dtype: np.dtype) -> IRValue:
    """2ⁿ. Only the lowest bits of `n` count."""
    info = np.finfo(dtype)
    return ((n + (info.maxexp - 1)) << info.nmant).view(dtype)


def _split_exp(x: IRValue) -> tuple[IRValue, IRValue]:
    """n, in the lowest bits of an integer, and p with exp(x) = 2ⁿ (1 + p)."""
    shifted = _fma(x, 1 / math.log(2), _rounder(x))
    n = shifted - _rounder(x)
    rest = _fma(n, -LN2_LOW, _fma(n, -LN2_HIGH, x))
    series = _polynomial(rest, (1 / math.factorial(k) for k in range(2, _degree(x) + 1)))
    return _bits(shifted), _fma(rest * rest, series, rest)


def _within(x: IRValue, limit: float) -> IRValue:
    x = where(x > limit, limit, x)
    return where(x < -limit, -limit, x)


def exp(x: IRValue) -> IRValue:
    n, p = _split_exp(_within(x, 1.25 * np.finfo(x.dtype).maxexp * math.log(2)))
    half = n >> 1
    first = _two_to(half, x.dtype)
    return _fma(p, first, first) * _two_to(n - half, x.dtype)  # In two steps, to reach subnormals and infinity.


def _small_expm1(x: IRValue) -> IRValue:
    n, p = _split_exp(x)
    scale = _two_to(n, x.dtype)
    return _fma(scale, p, scale - 1)


def expm1(x: IRValue) -> IRValue:
    return where(abs(x) > SATURATION, exp(x) - 1, where(x == 0, x, _small_expm1(x)))


def tanh(x: IRValue) -> IRValue:
    size = 2 * abs(x)
    grown = _small_expm1(where(size > SATURATION, SATURATION, size))
    return (grown / (grown + 2)).call("copysign", x)


def _split_log(x: IRValue) -> tuple[IRValue, IRValue]:
    """n and f with x = 2ⁿ (1 + f), and 1 + f between √½ and √2."""
    info, root_half = np.finfo(x.dtype), _bits(x.like(0.5**0.5))
    is_subnormal = x < info.tiny
    bits = _bits(where(is_subnormal, x * 2.0**64, x)) + (_bits(x.like(1)) - root_half)
    n = ((bits >> info.nmant) | _bits(_rounder(x))).view(x.dtype) - (_rounder(x) + (info.maxexp - 1))
    fraction = ((bits & (2**info.nmant - 1)) + root_half).view(x.dtype)
    return n - where(is_subnormal, 64, x.like(0)), fraction - 1


def log(x: IRValue) -> IRValue:
    n, f = _split_log(x)
    s = f / (2 + f)  # log(1 + f) = 2 atanh(s) = 2s + 2s³/3 + …
    square = 0.5 * f * f
    series = _polynomial(s * s, (2 / k for k in range(3, 2 * _degree(x) - 2, 2)))
    small = _fma(s, _fma(s * s, series, square), n * LN2_LOW)
    result = _fma(n, LN2_HIGH, f - (square - small))
    return where(x == 0, -math.inf, where(x < 0, math.nan, where(x < math.inf, result, x)))


def log1p(x: IRValue) -> IRValue:
    total = 1 + x
    lost = (x - (total - 1)) / total
    return where(total == 1, x, log(total) + where((total > 0) & (total < math.inf), lost, 0))


def _turned_sine(x: IRValue, quarter_turns: int) -> IRValue:
    wide = x.astype(np.float64)
    shifted = _fma(wide, 2 / math.pi, _rounder(wide))
    n = shifted - _rounder(wide)
    rest = _fma(n, -HALF_PI[2], _fma(n, -HALF_PI[1], _fma(n, -HALF_PI[0], wide))).astype(x.dtype)
    quadrant, square = _bits(shifted).astype(_bits(x).dtype) + quarter_turns, rest * rest
    odd, even = ([(-1) ** (k // 2) / math.factorial(k) for k in range(first, _degree(x) + 5, 2)] for first in (3, 2))
    sine, cosine = _fma(rest * square, _polynomial(square, odd), rest), _fma(square, _polynomial(square, even), 1)
    result = where((quadrant & 1) != 0, cosine, sine)
    return where((quadrant & 2) != 0, -result, result)


def _unless_huge(x: IRValue, quick: IRValue, name: str) -> IRValue:
    """`quick`, or the C library's answer for an angle that is too large."""
    builder, is_huge = x.builder, abs(x) > LARGEST_ANGLE
    usual = builder.block
    with builder.if_then((is_huge.reduce("or") if x.count else is_huge).code, likely=False):
        slow, rare = where(is_huge, x.call(name), quick), builder.block
    result = builder.phi(x.code.type)
    result.add_incoming(quick.code, usual)
    result.add_incoming(slow.code, rare)
    return x.new(result)


def sin(x: IRValue) -> IRValue:
    return _unless_huge(x, where(x == 0, x, _turned_sine(x, 0)), "sin")


def cos(x: IRValue) -> IRValue:
    return _unless_huge(x, _turned_sine(x, 1), "cos")


def _sum_and_error(larger: Any, smaller: IRValue) -> tuple[IRValue, IRValue]:
    total = larger + smaller
    return total, smaller - (total - larger)


def _fine_log(x: IRValue) -> tuple[IRValue, IRValue]:
    """log(x) as the sum of two floats. A power multiplies the error of its logarithm by up to 700."""
    n, f = _split_log(x)
    below, below_error = _sum_and_error(2.0, f)
    s = f / below
    s_error = (_fma(-s, below, f) - s * below_error) / below
    square = s * s
    cube = square * s
    cube_error = _fma(square, s, -cube) + _fma(s, s, -square) * s + 3.0 * square * s_error
    third = cube * TWO_THIRDS[0]
    third_error = _fma(cube, TWO_THIRDS[0], -third) + cube_error * TWO_THIRDS[0] + cube * TWO_THIRDS[1]
    high, first_error = _sum_and_error(2.0 * s, third)
    high, second_error = _sum_and_error(n * LN2_HIGH, high)
    high, third_sum_error = _sum_and_error(high, n * LN2_LOW)
    small = cube * square * _polynomial(square, (2 / k for k in range(5, 28, 2))) + third_error + 2.0 * s_error
    return _sum_and_error(high, small + first_error + second_error + third_sum_error)


def _positive_pow(x: IRValue, y: IRValue) -> IRValue:
    high, low = _fine_log(x)
    high = where(x == 0, -math.inf, where(x < math.inf, high, x))
    exponent = y * high
    size = exp(exponent)
    correction = where(abs(exponent) < 750, _fma(y, high, -exponent) + y * low, 0)
    return where(size < math.inf, _fma(size, correction, size), size)


def pow(base: IRValue, exponent: IRValue) -> IRValue:
    x, y = base.astype(np.float64), exponent.astype(np.float64)
    size = exp(y * log(abs(x))) if base.dtype == np.float32 else _positive_pow(abs(x), y)
    is_whole = y.call("floor") == y
    is_odd = is_whole & ((0.5 * y).call("floor") != 0.5 * y)
    result = where((y == 0) | (x == 1) | ((x == -1) & is_whole), 1, size)
    result = where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, result)
    return where(is_odd & (_bits(x) < 0), -result, result).astype(base.dtype)
