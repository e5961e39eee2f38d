"""Compile real CUDA kernels without a GPU. It runs as a script, because the tests' own process has the simulator."""

import sys
from unittest import mock

import numba
import numpy as np
from numba import cuda

import gradwalk as gw
from gradwalk.engine.backends import cuda as backend
from gradwalk.engine.backends.kernel import load
from op_samples.kernels import every_expression, every_sum

NO_COMPILER = 77


def empty_kernel(x):
    pass


def compile_in_place_of_launch(kernel, inputs, outputs):
    signature = tuple(map(numba.typeof, [*kernel.sizes, *inputs, *outputs]))
    ptx, _ = cuda.compile_ptx(load(kernel.source), signature, cc=(8, 0))
    print("entry" if ".entry" in ptx else "no-entry", "atomic" if "atom." in ptx or "red." in ptx else "plain")


if __name__ == "__main__":
    try:
        cuda.compile_ptx(empty_kernel, (numba.float32,), cc=(8, 0))
    except Exception as error:
        print(error)
        sys.exit(NO_COMPILER)
    with (
        mock.patch.object(cuda, "jit", lambda function: function),
        mock.patch.object(backend, "check_available"),
        mock.patch.object(backend.CudaKernel, "launch", compile_in_place_of_launch),
    ):
        for dtype in np.float32, np.float64:
            x = np.ones((2, 3, 4), dtype)
            gw.jit(every_expression, device="cuda")(x, x)
            gw.jit(every_sum, device="cuda")(x, x[0, 0], x[0, :, :1])
