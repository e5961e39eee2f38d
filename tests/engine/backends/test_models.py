"""The benchmark's whole models, at their full size."""

import importlib
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from op_samples.kernels import assert_compiles_right, instructions

import gradwalk as gw
from gradwalk.engine.backends.cuda import runtime
from gradwalk.engine.backends.reference import NumPyCalls

NAMES = ["rnn", "lstm", "pendulum", "attention", "softmax_rows", "batch_norm", "small_conv"]


@pytest.fixture(params=NAMES)
def model(request, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return getattr(importlib.import_module("models"), request.param)(np)


def test_a_model_is_one_compiled_call_on_the_cpu(model):
    f, arrays, argnums = model
    assert len(assert_compiles_right(f, arrays, "cpu", argnums)) == 1


def test_a_model_stays_on_the_gpu(model):
    """The simulator would take hours at these sizes, so the kernels are planned but not run."""
    f, arrays, argnums = model
    with warnings.catch_warnings(action="error"), mock.patch.object(runtime, "launch_grid") as launch:
        _, steps = instructions(gw.jit(gw.value_and_grad(f, argnums), "cuda"), *arrays)
    assert launch.called
    assert not any(isinstance(step, NumPyCalls) for step in steps)
