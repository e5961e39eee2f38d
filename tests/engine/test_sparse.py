import numpy as np
import pytest
from helpers import BACKENDS, variable

import gradwalk as gw


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_sparse_lookup_gives_rows_that_accumulate(dtype, backend):
    table = variable(np.arange(8).reshape(4, 2), dtype)
    loss = np.sum(gw.embedding([[3, 1], [3, 3]], table, sparse=True) ** 2)
    with gw.backend(backend):
        loss.backward()
    assert (table.grad.indices.tolist(), table.grad.dtype) == ([3, 1, 3, 3], dtype)
    assert table.grad.to_dense().tolist() == [[0, 0], [4, 6], [0, 0], [36, 42]]
    loss.backward()
    assert isinstance(table.grad, gw.SparseGrad)
    assert table.grad.to_dense()[3].tolist() == [72, 84]


def test_a_dense_use_of_the_same_table_makes_the_gradient_dense():
    table = variable(np.ones((2, 1)))
    (np.sum(gw.embedding([1], table, sparse=True)) + 10 * np.sum(table)).backward()
    assert table.grad.tolist() == [[10], [11]]
    np.sum(gw.embedding([0], table, sparse=True)).backward()
    assert table.grad.tolist() == [[11], [11]]


def test_a_computed_table_and_gw_grad_get_dense_gradients():
    table = variable(np.ones((2, 1)))
    np.sum(gw.embedding([1], 3 * table, sparse=True)).backward()
    assert table.grad.tolist() == [[0], [3]]
    assert gw.grad(lambda t: np.sum(gw.embedding([1, 1], t, sparse=True)))(np.ones((2, 1))).tolist() == [[0], [2]]


def test_the_usual_update_takes_a_sparse_gradient():
    table = variable(np.ones((3, 1)), np.float32)
    np.sum(gw.embedding([1, 1], table, sparse=True)).backward()
    with gw.no_grad():
        table -= 0.25 * table.grad
    assert (table.tolist(), table.dtype) == ([[1], [0.5], [1]], np.float32)


@pytest.mark.parametrize(
    ("indices", "values", "words"), [([0.5], [[1.0]], "integers"), ([0], [1.0], "shape"), ([2], [[1.0]], "0 and 1")]
)
def test_a_malformed_sparse_gradient_is_refused(indices, values, words):
    with pytest.raises(gw.GradwalkError, match=words):
        gw.SparseGrad(indices, values, (2, 1))
