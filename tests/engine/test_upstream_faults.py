"""Faults that other engines have had. Each test names the change that fixed it there."""

import numpy as np
import pytest
from helpers import BACKENDS, variable

import gradwalk as gw

FLOATS = [np.float16, np.float32, np.float64]


class TestCandlePr1094:
    """The backward walk went on through integer nodes, and a cast's gradient took the output's dtype."""

    @pytest.mark.parametrize("to_integer", [np.argmax, np.argmin, lambda x: x.astype(np.uint8), lambda x: x > 1])
    def test_the_walk_stops_at_an_integer(self, to_integer):
        x, scale = variable([1.0, 3.0]), variable(2.0)
        np.sum(to_integer(x * 2).astype(float) * scale).backward()
        assert x.grad is None
        assert scale.grad.item() == np.sum(to_integer(np.array([2.0, 6.0])))

    @pytest.mark.parametrize("source", FLOATS)
    @pytest.mark.parametrize("target", FLOATS)
    def test_a_cast_gives_its_input_a_gradient_of_the_inputs_dtype(self, source, target):
        x = variable([1.0, 3.0], source)
        np.sum(x.astype(target) ** 2).backward()
        assert (x.grad.dtype, x.grad.tolist()) == (source, [2, 6])


@pytest.mark.parametrize("dtype", FLOATS)
class TestPytorchPr11781:
    """Setting `.grad` on a half tensor failed, as the check looked up a sparse half type that did not exist."""

    def test_grad_takes_none_a_dense_and_a_sparse_gradient(self, dtype):
        w = variable(np.zeros((3, 2)), dtype)
        w.grad = np.ones((3, 2), dtype)
        assert w.grad.tolist() == [[1, 1]] * 3
        w.grad = w.grad * 2
        assert (w.grad.dtype, w.grad.tolist()) == (dtype, [[2, 2]] * 3)
        w.grad = gw.SparseGrad([2, 2], np.ones((2, 2), dtype), (3, 2))
        assert w.grad.to_dense().tolist() == [[0, 0], [0, 0], [2, 2]]
        w.grad = None
        assert w.grad is None

    def test_anything_else_names_what_differs_and_keeps_the_old_gradient(self, dtype):
        w = variable(np.zeros((3, 2)), dtype)
        w.grad = np.ones((3, 2), dtype)
        other = np.float32 if dtype != np.float32 else np.float16
        for wrong, words in [
            (np.ones(2, dtype), r"shape, \(3, 2\), but this one has \(2,\)"),
            (np.ones((3, 2), other), f"dtype, {np.dtype(dtype)}, but this one has {np.dtype(other)}"),
            (gw.SparseGrad([0], np.ones((1, 2), other), (3, 2)), "dtype"),
            (gw.SparseGrad([0], np.ones((1, 2), dtype), (4, 2)), "shape"),
            ("ones", "not <U4"),
        ]:
            with pytest.raises(gw.GradwalkError, match=words):
                w.grad = wrong
        assert w.grad.tolist() == [[1, 1]] * 3


@pytest.mark.parametrize("zero", [gw.ZeroTangent(), gw.NoTangent()])
class TestChainRulesPr683:
    """The pullback of `permutedims` failed on a `ZeroTangent`."""

    def test_a_pullback_returns_the_symbolic_zero(self, zero):
        _, pullback = gw.vjp(lambda x: np.transpose(x, (2, 0, 1)), np.ones((2, 3, 4)))
        assert pullback(zero) == (zero,)

    def test_a_symbolic_zero_is_absorbed_beside_a_real_gradient(self, zero):
        _, pullback = gw.vjp(lambda x: (x.T, 3 * x), np.ones((1, 2)))
        assert pullback((zero, np.ones((1, 2))))[0].tolist() == [[3, 3]]


class TestPytorchPr18633:
    """The derivative of `contiguous` returned nothing."""

    @pytest.mark.parametrize("transposed", [False, True])
    def test_contiguous_passes_the_gradient_on(self, transposed):
        x, weights = variable(np.zeros((2, 2))), np.array([[1.0, 2.0], [3.0, 4.0]])
        view = x.T if transposed else x
        assert (view.is_contiguous(), view.contiguous().is_contiguous()) == (not transposed, True)
        np.sum(view.contiguous() * weights).backward()
        assert x.grad.tolist() == (weights.T if transposed else weights).tolist()

    def test_a_missing_gradient_is_an_error_and_not_a_zero(self):
        contiguous = gw.custom_vjp(np.ascontiguousarray)
        contiguous.defvjp(lambda x: (contiguous(x), None), lambda saved, g: (None,))
        with pytest.raises(gw.GradwalkError, match="ascontiguousarray returned None for argument 0"):
            np.sum(contiguous(variable([1.0]))).backward()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
class TestPytorchPr19324:
    """The derivatives of `tensor ** scalar` and `scalar ** tensor` failed in compiled CUDA code."""

    @pytest.mark.parametrize("scalar", [3, 2.5])
    def test_powers_of_scalars_compile_and_keep_the_dtype(self, device, dtype, scalar):
        x = np.array([0.5, 2.0], dtype)
        value, gradient = gw.jit(gw.value_and_grad(lambda x: np.sum(x**scalar + scalar**x)), device)(x)
        assert value.dtype == gradient.dtype == dtype
        np.testing.assert_allclose(gradient, scalar * x ** (scalar - 1) + scalar**x * np.log(scalar), rtol=1e-6)

    @pytest.mark.parametrize("zero", [0, 0.0])
    def test_exponent_zero_gives_a_zero_gradient_also_at_zero(self, device, dtype, zero):
        x = np.array([0.0, 2.0], dtype)
        assert gw.jit(gw.grad(lambda x: np.sum(x**zero)), device)(x).tolist() == [0, 0]
        assert gw.jit(gw.grad(lambda x, y: np.sum(x**y)), device)(x, 0.0).tolist() == [0, 0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_pytorch_pr_19324_in_a_plain_backward_pass(backend):
    x = variable([0.0, 2.0], np.float32)
    with gw.backend(backend):
        np.sum(x**2 + 2**x + x**0).backward()
    assert x.grad.dtype == np.float32
    np.testing.assert_allclose(x.grad, [np.log(2), 4 + 4 * np.log(2)], rtol=1e-6)
