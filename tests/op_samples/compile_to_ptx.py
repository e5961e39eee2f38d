"""Compile real CUDA kernels without a GPU. It runs as a script, because the tests' own process has the simulator."""

import json
import re
import sys
import warnings
from unittest import mock

import numba
import numpy as np
from numba import cuda
from numba.cuda.cudadrv import nvvm

import gradwalk as gw
from gradwalk.engine.backends.cuda import library, runtime
from gradwalk.engine.backends.kernel_text import define_kernel
from op_samples.kernels import every_expression, every_sum

NO_COMPILER = 77  # The exit status if CUDA's compiler library is not installed.
LIBRARY = {name: text for name, text in vars(library).items() if name.isupper() and "def kernel(" in str(text)}
ARITHMETIC = re.compile(r"^\s*((?:add|sub|mul|div|fma|mad|rcp|sqrt|neg|abs|min|max)\.[\w.]*f64)", re.MULTILINE)


class HostMemory(np.ndarray):
    def copy_to_host(self):
        return np.asarray(self)


def kind_of(source):
    """The name of the library's template that `source` was made from, or else what its loop writes."""
    for name, text in LIBRARY.items():
        if re.fullmatch(".*?".join(map(re.escape, re.split(r"\{\w+\}", text))), source):
            return name
    return "update" if "start" in source else "sum" if "atomic" in source else "loop"


def edits(x, long):
    y = np.concatenate([x, x * 2])
    y[1:3, 0], y[np.array([0, 3, 1])], y[np.array([True, False, True, False])] = x[:, 1], x[0], x[1]
    lengths = np.linalg.norm(y[::2], axis=1) * np.argmax(y[::2], 1).astype(x.dtype)
    return np.sum(lengths) + np.sum(np.cumsum(long) ** 2)


def network(x, w):
    scores = x[:, [0, 0, 2]] @ w
    return np.sum((scores[1:] - np.max(scores, 1, keepdims=True)[:-1]) ** 2.5 + 2 ** scores[1:]) + np.min(x)


def without_trigonometry(x, y):
    """Leave out what needs float64: CUDA's sin, cos and tan for a huge angle, one cast, and SciPy on float16."""
    results = [result for name, result in every_expression(x, y).items() if name not in ("sin", "cos", "tan")]
    return [result for result in results if result.dtype.itemsize <= max(x.dtype.itemsize, 4)]


def compile_all(dtype):
    found = {"kinds": [], "float64 arithmetic": []}
    seen = set()

    def compile_in_place_of_launch(source, blocks, threads, *arguments):
        signature = tuple(numba.typeof(np.asarray(x.memory) if hasattr(x, "memory") else x) for x in arguments)
        if (source, signature) not in seen:
            seen.add((source, signature))
            ptx, _ = cuda.compile_ptx(define_kernel(source), signature, cc=(8, 0))
            assert ".entry" in ptx
            found["kinds"].append(kind_of(source))
            found["float64 arithmetic"] += ARITHMETIC.findall(ptx)

    x = np.ones((2, 3, 4), dtype)
    with mock.patch.object(runtime, "launch_grid", compile_in_place_of_launch):
        gw.jit(without_trigonometry, device="cuda")(x, x)
        gw.jit(every_sum, device="cuda")(x, x[0, 0], x[0, :, :1])
        gw.jit(gw.value_and_grad(network, (0, 1)), device="cuda")(x[0], x[0, :, :2])
        gw.jit(gw.value_and_grad(edits, (0, 1)), device="cuda")(x[:, 0], np.ones(100, dtype))
        arithmetic = list(found["float64 arithmetic"])
        gw.jit(lambda x: (np.sin(x), np.cos(x), np.tan(x)), device="cuda")(x)
    return found | {"float64 arithmetic": sorted(set(arithmetic))}


if __name__ == "__main__":
    if not nvvm.is_available():
        sys.exit(NO_COMPILER)
    warnings.simplefilter("error", gw.HostFallbackWarning)
    with (
        mock.patch.object(cuda, "jit", lambda function: function),
        mock.patch.object(cuda, "to_device", lambda array: array.view(HostMemory)),
        mock.patch.object(cuda, "device_array", lambda size, dtype: np.zeros(size, dtype).view(HostMemory)),
        mock.patch.object(runtime, "check_available"),
    ):
        print(json.dumps({"library": list(LIBRARY)} | {x: compile_all(x) for x in ("float16", "float32", "float64")}))
