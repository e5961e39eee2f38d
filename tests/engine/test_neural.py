"""gradwalk's own functions against PyTorch's, and the input that they refuse."""

import numpy as np
import pytest
from op_samples import SAMPLES
from op_samples.compare import assert_same

import gradwalk as gw
from gradwalk.engine.functions.neural import NEURAL


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is the reference here: pip install torch")


def counterpart(torch, function):
    by_name = getattr(torch.nn.functional, function.__name__, None) or getattr(torch, function.__name__)
    with_axis = {
        gw.softmax: lambda x, axis=-1: x.softmax(axis),
        gw.log_softmax: lambda x, axis=-1: x.log_softmax(axis),
        gw.logsumexp: lambda x, axis=(0, 1), keepdims=False: x.logsumexp(axis, keepdims),
    }

    def call(*args, **kwargs):
        args = [torch.tensor(x) if isinstance(x, np.ndarray) else x for x in args]
        return with_axis.get(function, by_name)(*args, **kwargs)

    return call


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("function", NEURAL, ids=lambda function: function.__name__)
def test_values_and_gradients_are_pytorchs(torch, function):
    for sample in [sample for sample in SAMPLES[function] if sample.function is function]:
        ours, theirs = ([library.tensor(x, requires_grad=True) for x in sample.draw()] for library in (gw, torch))
        (found,), (expected,) = sample.ours(*ours), sample.call(counterpart(torch, function), theirs)
        np.sin(found).sum().backward()
        expected.sin().sum().backward()
        assert_same([found, *(x.grad for x in ours)], [expected.detach(), *(x.grad.to_dense() for x in theirs)])


@pytest.mark.parametrize("function", NEURAL, ids=lambda function: function.__name__)
def test_plain_arrays_give_plain_arrays(function):
    for sample in SAMPLES[function]:
        results = sample.ours(*sample.draw())
        assert isinstance(results[0], np.ndarray | np.generic)
        assert_same(results, sample.theirs(*sample.draw()))


def test_the_padding_row_gets_no_gradient():
    gradient = gw.grad(lambda table: np.sum(gw.embedding([0, 2, 2, 1], table, padding_idx=-3)))(np.ones((3, 2)))
    np.testing.assert_array_equal(gradient, [[0, 0], [1, 1], [2, 2]])


def test_probabilities_and_class_weights_get_gradients():
    def loss(chances, weight):
        return gw.cross_entropy(np.log([[0.25, 0.75]]), chances, weight)

    gradients = gw.grad(loss, (0, 1))(np.array([[0.5, 0.5]]), np.array([1.0, 2.0]))
    assert_same(gradients, [-np.log([[0.25, 0.75]]) * [1, 2], -np.log([0.25, 0.75]) / 2])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gw.embedding([3], x), IndexError, "out of range"),
        (lambda x: gw.embedding([-1], x), IndexError, "out of range"),
        (lambda x: gw.embedding([0.0], x), gw.GradwalkError, "must be an integer"),
        (lambda x: gw.embedding([0], x[0, 0]), gw.GradwalkError, "must have rows"),
        (lambda x: gw.cross_entropy(x, [0, 1, 2]), IndexError, "class label 2"),
        (lambda x: gw.cross_entropy(x, [0, 1]), gw.GradwalkError, "labels of shape"),
        (lambda x: gw.cross_entropy(x, [0, 1, 0], reduction="max"), gw.GradwalkError, "reduction"),
        (lambda x: gw.cross_entropy(x, [0, 1, 0], np.ones((3, 2))), gw.GradwalkError, "one number for each class"),
        (lambda x: gw.index_add(x, 0, [0], x), gw.GradwalkError, "source of shape"),
        (lambda x: gw.conv2d(x, x), gw.GradwalkError, "conv2d needs"),
        (lambda x: gw.conv2d(x[None], np.ones((1, 1, 3, 3))), gw.GradwalkError, "do not fit"),
        (lambda x: gw.conv2d(x[None], np.ones((1, 1, 1, 1)), stride=-1), gw.GradwalkError, "at least 1"),
        (lambda x: gw.conv2d(x[None], np.ones((1, 1, 1, 1)), stride=2, padding="same"), gw.GradwalkError, "padding"),
    ],
)
def test_bad_input_is_refused_with_its_line(call, error, words):
    with pytest.raises(error, match=rf"test_neural\.py, line {call.__code__.co_firstlineno}: .*{words}"):
        call(gw.tensor(np.ones((3, 2)), requires_grad=True))
