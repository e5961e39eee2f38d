import math

import numpy as np
import pytest
from helpers import BACKENDS, next_line, variable
from scipy import special

import gradwalk as gw


def with_rule(f, forward, backward, **options):
    custom = gw.custom_vjp(f, **options)
    custom.defvjp(forward, backward)
    return custom


@gw.custom_vjp
def softplus(x):
    return np.log1p(np.exp(x))


softplus.defvjp(lambda x: (softplus(x), gw.sigmoid(x)), lambda slope, g: (g * slope,))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_rules_may_call_any_library(backend):
    erf = with_rule(
        special.erf, lambda x: (special.erf(x), x), lambda x, g: (g * 2 / math.sqrt(math.pi) * math.exp(-x * x),)
    )
    x = variable(0.5)
    with gw.backend(backend):
        (erf(2 * x) ** 2).backward()
    assert x.grad.item() == pytest.approx(2 * math.erf(1) * 4 / math.sqrt(math.pi) / math.e)


def test_the_rule_replaces_the_functions_own_derivative():
    straight = with_rule(np.round, lambda x: (np.round(x), None), lambda _, g: (g,))
    assert gw.value_and_grad(lambda x: straight(x) ** 2)(2.6) == (9, 6)
    assert gw.jit(gw.value_and_grad(lambda x: straight(x) ** 2))(2.6) == (9, 6)


def test_higher_derivatives_forward_mode_and_jit_go_through_the_rule():
    s = special.expit(0.3)
    assert gw.grad(gw.grad(softplus))(0.3) == pytest.approx(s * (1 - s))
    assert gw.jvp(softplus, (0.3,), (2.0,))[1] == pytest.approx(2 * s)
    assert gw.jit(gw.grad(softplus))(0.3) == pytest.approx(s)
    assert gw.jit(gw.grad(gw.grad(softplus)))(0.3) == pytest.approx(s * (1 - s))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_rule_with_several_results_runs_once_with_all_their_gradients(backend):
    calls = []

    def clip_together(limit, _, gradients):
        calls.append(gradients)
        length = math.hypot(gradients["a"], gradients["b"][0])
        return ({"a": gradients["a"] * limit / length, "b": gradients["b"] * np.float32(limit / length)},)

    clipped = with_rule(lambda tree, limit: tree, lambda tree, limit: (tree, None), clip_together, nondiff_argnums=[1])

    def loss(tree):
        tree = clipped(tree, 1.0)
        return 3 * tree["a"] + 4 * tree["b"][0]

    with gw.backend(backend):
        gradient = gw.grad(loss)({"a": 1.0, "b": np.ones(1, np.float32)})
    assert (gradient["a"], gradient["b"][0], len(calls)) == (0.6, np.float32(0.8), 1)


def test_none_is_fine_for_an_input_that_needs_no_gradient():
    times = with_rule(np.multiply, lambda x, y: (x * y, y), lambda y, g: (g * y, None))
    assert gw.grad(times)(2.0, np.array(5.0)) == 5
    assert gw.walk(lambda x: times(x, x.detach()), 2.0).find("x").grad == 2


def test_zero_tangent_says_that_the_gradient_really_is_zero():
    blocked = with_rule(np.positive, lambda x: (x, None), lambda _, g: (gw.ZeroTangent(),))
    assert gw.grad(lambda x: x + blocked(x))(2.0) == 1


def test_a_symbolic_zero_never_enters_a_rule():
    broken = with_rule(np.positive, lambda x: (x, None), lambda _, g: pytest.fail("the rule ran"))
    assert gw.grad(lambda x: np.floor(broken(x)))(2.5) == 0


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("returned", "words"),
    [
        ((None,), "returned None for argument 0"),
        ((gw.NoTangent(),), r"returned NoTangent\(\)"),
        ((np.ones(3),), r"returned shape \(3,\) for argument 0, whose shape is \(2,\)"),
        ((np.ones(2, np.float32),), "returned dtype float32 for argument 0, whose dtype is float64"),
        ((np.ones(2), np.ones(2)), "must return a tuple of 1"),
    ],
)
def test_a_wrong_result_is_an_error_that_names_the_rule(returned, words, backend):
    def faulty(saved, g):
        return returned

    negate, x = with_rule(np.negative, lambda x: (-x, None), faulty), variable([1.0, 2.0])
    line = next_line()
    loss = np.sum(negate(x))
    with gw.backend(backend), pytest.raises(gw.GradwalkError, match=f"{line}: the rule faulty of negative {words}"):
        loss.backward()
    assert x.grad is None


def test_a_function_with_no_rule_or_a_captured_variable_is_refused():
    w = variable(2.0)
    with pytest.raises(gw.GradwalkError, match="defvjp"):
        gw.custom_vjp(np.sin)(w)
    with pytest.raises(gw.GradwalkError, match="Pass it in"):
        with_rule(np.sin, lambda x: (x * w, None), lambda _, g: (g,))(variable(1.0))
