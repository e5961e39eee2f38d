import math

import numpy as np
import pytest

import gradwalk as gw


def square_with_slope(slope):
    square = gw.custom_vjp(np.square)
    square.defvjp(lambda x: (x * x, x), lambda x, g: (g * slope(x),))
    return square


def test_a_right_gradient_passes_and_a_wrong_one_names_the_element():
    x = np.array([[0.0, 3.0]], np.float32)
    gw.check_grads(lambda p, n: square_with_slope(lambda x: 2 * x)(p["x"]) * n, {"x": x}, 2)
    with pytest.raises(AssertionError, match=r"p\['x'\]\[0, 1\] is 3, but a nudge gives 6\. Check the rule of square"):
        gw.check_grads(lambda p: np.sum(square_with_slope(lambda x: x)(p["x"])), {"x": x})


@pytest.mark.parametrize("wrong", [0, 1, 499, 999])
def test_one_wrong_element_of_a_large_array_is_found(wrong):
    with pytest.raises(AssertionError, match="nudge"):
        gw.check_grads(square_with_slope(lambda x: 2 * x + (np.arange(1000) == wrong)), np.ones(1000))


def test_a_failure_names_the_escape_or_the_detach():
    with pytest.raises(AssertionError, match=r"x is 1, but a nudge gives 1\.5403.*math\.sin.*np\.sin"):
        gw.check_grads(lambda x: x + math.sin(x), 1.0)
    with pytest.raises(AssertionError, match="A detach"):
        gw.check_grads(lambda x: x * x.detach(), 1.0)


def test_an_argument_behind_argmax_agrees_with_finite_differences_but_gets_a_warning():
    with pytest.warns(gw.GradientWarning, match="b gets no gradient at all. The gradient stops at argmax"):
        gw.check_grads(lambda w, b: w[np.argmax(b)], np.array([1.0, 2.0]), np.array([0.1, 0.2]))


def test_nothing_to_check_is_an_error():
    with pytest.raises(gw.GradwalkError, match="float argument"):
        gw.check_grads(np.sin, 1)
