"""The calculus table: each line gives a function, its expression in kernels, and one rule for each input.

At kinks and ties the rules give the answer of PyTorch's matching op. A rule that drops an element uses `where`:
multiplying by 0 would turn an infinite gradient into NaN.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradwalk.engine.arrays import Array, cast
from gradwalk.engine.core.builtin_ops import is_number
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import ZERO, Elementwise, Rule, define

LN2, LN10, DEGREE = math.log(2), math.log(10), math.pi / 180


def ufunc(function: np.ufunc, kernel: str | None, *rules: Rule, **more: Any) -> Elementwise:
    return define(Elementwise(function.__name__, function, rules, kernel=kernel, **more))


# Arithmetic
ufunc(np.add, "{0} + {1}", lambda g, out, x, y: g, lambda g, out, x, y: g)
ufunc(np.subtract, "{0} - {1}", lambda g, out, x, y: g, lambda g, out, x, y: -g)
ufunc(np.multiply, "{0} * {1}", lambda g, out, x, y: g * y, lambda g, out, x, y: g * x)
ufunc(np.divide, "{0} / {1}", lambda g, out, x, y: g / y, lambda g, out, x, y: -g * (out / y))
ufunc(np.negative, "-{0}", lambda g, out, x: -g)
ufunc(np.positive, "{0}", lambda g, out, x: g)
ufunc(np.conjugate, "{0}", lambda g, out, x: g)
ufunc(np.reciprocal, "{one} / {0}", lambda g, out, x: -g * out**2)
ufunc(np.square, "{0} * {0}", lambda g, out, x: g * (2 * x))
ufunc(np.sqrt, "sqrt({0})", lambda g, out, x: g / (2 * out))
ufunc(np.cbrt, None, lambda g, out, x: g / (3 * out**2))
ufunc(np.remainder, None, lambda g, out, x, y: g, lambda g, out, x, y: -g * (x // y))
ufunc(np.fmod, None, lambda g, out, x, y: g, lambda g, out, x, y: -g * np.rint((x - out) / y))
ufunc(np.hypot, "hypot({0}, {1})", lambda g, out, x, y: g * (x / out), lambda g, out, x, y: g * (y / out))

# Exponentials and logarithms
ufunc(np.exp, "exp({0})", lambda g, out, x: g * out)
ufunc(np.exp2, "pow({dtype}(2), {0})", lambda g, out, x: g * (out * LN2))
ufunc(np.expm1, "expm1({0})", lambda g, out, x: g * np.exp(x))
ufunc(np.log, "log({0})", lambda g, out, x: g / x)
ufunc(np.log2, "log2({0})", lambda g, out, x: g / (x * LN2))
ufunc(np.log10, "log10({0})", lambda g, out, x: g / (x * LN10))
ufunc(np.log1p, "log1p({0})", lambda g, out, x: g / (1 + x))
ufunc(
    np.logaddexp,
    "{0} + {dtype}(0.6931471805599453) if {0} == {1} else ({0} if {0} > {1} else {1}) + log1p(exp(-fabs({0} - {1})))",
    lambda g, out, x, y: g * SIGMOID(x - y),
    lambda g, out, x, y: g * SIGMOID(y - x),
)
ufunc(
    np.logaddexp2,
    None,
    lambda g, out, x, y: g * SIGMOID((x - y) * LN2),
    lambda g, out, x, y: g * SIGMOID((y - x) * LN2),
)

# Angles
ufunc(np.sin, "sin({0})", lambda g, out, x: g * np.cos(x))
ufunc(np.cos, "cos({0})", lambda g, out, x: -g * np.sin(x))
ufunc(np.tan, "tan({0})", lambda g, out, x: g * (1 + out**2))
ufunc(np.arcsin, "asin({0})", lambda g, out, x: g / np.sqrt((1 - x) * (1 + x)))
ufunc(np.arccos, "acos({0})", lambda g, out, x: -g / np.sqrt((1 - x) * (1 + x)))
ufunc(np.arctan, "atan({0})", lambda g, out, x: g / (1 + x**2))
ufunc(np.sinh, "sinh({0})", lambda g, out, x: g * np.cosh(x))
ufunc(np.cosh, "cosh({0})", lambda g, out, x: g * np.sinh(x))
ufunc(np.tanh, "tanh({0})", lambda g, out, x: g * (1 - out**2))
ufunc(np.arcsinh, "asinh({0})", lambda g, out, x: g / np.hypot(x, 1))
ufunc(np.arccosh, "acosh({0})", lambda g, out, x: g / (np.sqrt(x - 1) * np.sqrt(x + 1)))
ufunc(np.arctanh, "atanh({0})", lambda g, out, x: g / ((1 - x) * (1 + x)))
for _function, _factor in (
    (np.deg2rad, DEGREE),
    (np.radians, DEGREE),
    (np.rad2deg, 1 / DEGREE),
    (np.degrees, 1 / DEGREE),
):
    ufunc(_function, f"{{0}} * {{dtype}}({_factor!r})", lambda g, out, x, factor=_factor: g * factor)


def _over_squared_radius(top: Array, y: Array, x: Array) -> Array:
    """top / (x² + y²), without squaring, which overflows early. It is 0 at the origin."""
    radius = np.hypot(y, x)
    radius = np.where(radius == 0, 1, radius)
    return top / radius / radius


ufunc(
    np.arctan2,
    "atan2({0}, {1})",
    lambda g, out, y, x: g * _over_squared_radius(x, y, x),
    lambda g, out, y, x: -g * _over_squared_radius(y, y, x),
)


# Powers
class Power(Elementwise):
    """`x ** y`, with special cases for an exponent that is a plain number."""

    def has_zero_derivative(self, node: Node, position: int) -> bool:
        """Whether this is `x ** 0`, which is 1 for every x."""
        exponent = node.inputs[1]
        return position == 0 and is_number(exponent) and bool(exponent.value == 0)

    def expression(self, node: Node) -> str | None:
        """The kernel's code, with products and a root for a simple exponent. A general power costs dozens of them."""
        exponent = node.inputs[1]
        if not is_number(exponent) or not 0 < abs(float(exponent.value)) <= 4 or 2 * float(exponent.value) % 1:
            return self.kernel
        whole, half = divmod(abs(float(exponent.value)), 1)
        base = "(fabs({0}) if {0} == {zero} or isinf({0}) else {0})" if half else "{0}"  # As pow treats -0 and -inf.
        factors = [base] * int(whole) + [f"sqrt({base})"] * bool(half)
        return " * ".join(factors) if exponent.value > 0 else " / ".join(["{one}", *factors])


def _power_base(g: Array, out: Array, x: Array, y: Array) -> Array:
    if isinstance(y, np.floating) and y != 0:
        return g if y == 1 else g * (y * x) if y == 2 else g * (y * x ** (y - 1))
    return g * (y * x ** np.where((y == 0) & (x == 0), 1, y - 1))  # 0 ** 0 has slope 0, not 0 × inf.


def _power_exponent(g: Array, out: Array, x: Array, y: Array) -> Array:
    if isinstance(x, np.floating) and x != 0:
        return g * (out * np.log(x))
    return g * (out * np.log(np.where((x == 0) & (y >= 0), 1, x)))  # 0 ** y stays 0 as y moves.


POWER = define(Power("power", np.power, (_power_base, _power_exponent), kernel="pow({0}, {1})"))


# Kinks
def _at_zero(out: Any, x: Any, *others: Any) -> Any:
    return x == 0


def _at_tie(out: Any, x: Any, y: Any) -> Any:
    return x == y


def _unless(loses: Array, ties: Array, g: Array) -> Array:
    return np.where(loses, 0, np.where(ties, g / 2, g))


ufunc(np.absolute, "fabs({0})", lambda g, out, x: g * np.sign(x), kink=_at_zero)
ufunc(np.fabs, "fabs({0})", lambda g, out, x: g * np.sign(x), kink=_at_zero)
ufunc(np.copysign, "copysign({0}, {1})", lambda g, out, x, y: g * (np.sign(x) * np.sign(out)), ZERO, kink=_at_zero)
ufunc(
    np.maximum,
    "{0} if {0} > {1} or {0} != {0} else {1}",
    lambda g, out, x, y: _unless(x < y, x == y, g),
    lambda g, out, x, y: _unless(x > y, x == y, g),
    kink=_at_tie,
    words="1 where it is the larger, 0 where not",
)
ufunc(
    np.minimum,
    "{0} if {0} < {1} or {0} != {0} else {1}",
    lambda g, out, x, y: _unless(x > y, x == y, g),
    lambda g, out, x, y: _unless(x < y, x == y, g),
    kink=_at_tie,
    words="1 where it is the smaller, 0 where not",
)
ufunc(
    np.fmax,
    "{0} if {0} >= {1} or {1} != {1} else {1}",
    lambda g, out, x, y: np.where((x >= y) | np.isnan(y), g, 0),
    lambda g, out, x, y: np.where((x >= y) | np.isnan(y), 0, g),
    kink=_at_tie,
    words="1 where it is the larger, 0 where not",
)
ufunc(
    np.fmin,
    "{0} if {0} <= {1} or {1} != {1} else {1}",
    lambda g, out, x, y: np.where((x <= y) | np.isnan(y), g, 0),
    lambda g, out, x, y: np.where((x <= y) | np.isnan(y), 0, g),
    kink=_at_tie,
    words="1 where it is the smaller, 0 where not",
)
CLIP = define(
    Elementwise(
        "clip",
        np.clip,
        (
            lambda g, out, x, low, high: np.where((x >= low) & (x <= high), g, 0),
            lambda g, out, x, low, high: np.where((x < low) & (low <= high), g, 0),
            lambda g, out, x, low, high: np.where((x > high) | (low > high), g, 0),
        ),
        kernel="{0} if {0} != {0} or {1} <= {0} <= {2} else {1} if {0} < {1} <= {2} or {1} != {1} else {2}",
        kink=lambda out, x, low, high: (x == low) | (x == high),
        words="1 where it was kept, 0 where not",
    )
)
RELU = define(
    Elementwise(
        "relu",
        lambda x: np.maximum(x, 0),
        (lambda g, out, x: np.where(x <= 0, 0, g),),
        kernel="{zero} if {0} <= {zero} else {0}",
        kink=_at_zero,
    )
)


def _sigmoid(x: Any) -> Any:
    small = np.exp(-np.fabs(x))  # exp(-x) would overflow at x = -800.
    return np.where(x >= 0, 1, small) / (1 + small)


SIGMOID: Elementwise = define(
    Elementwise(
        "sigmoid",
        _sigmoid,
        (lambda g, out, x: g * (out * SIGMOID(-x)),),  # 1 - out would round to 0 from x = 37 on.
        kernel="{one} / ({one} + exp(-{0})) if {0} >= {zero} else exp({0}) / ({one} + exp({0}))",
    )
)


# Choosing and converting
class Selection(Elementwise):
    """An op that picks between its inputs, element by element."""

    def promote(self, node: Node, operands: list[Array]) -> list[Array]:
        """Cast only the gradient. These rules do no arithmetic, and a condition must stay boolean."""
        return [cast(operands[0], node.dtype), *operands[1:]]


WHERE = define(
    Selection(
        "where",
        np.where,
        (ZERO, lambda g, out, mask, x, y: np.where(mask, g, 0), lambda g, out, mask, x, y: np.where(mask, 0, g)),
        kernel="{1} if {0} else {2}",
    )
)
# A cast to an integer is a cut, like any integer. Between floats, projection gives the gradient its input's dtype.
ASTYPE = define(
    Selection("astype", lambda x, dtype: np.asarray(x).astype(dtype), (lambda g, out, x, dtype: g,), kernel="{0}")
)
