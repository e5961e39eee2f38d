"""The ways to get a value and its gradient. Each turns a workload into a call, with NumPy arrays in and out."""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from workloads import scalar_net

import gradwalk as gw


class Way(NamedTuple):
    needs: str
    prepare: Callable


def flat(result):
    value, gradients = result
    return [np.asarray(x.cpu() if hasattr(x, "cpu") else x) for x in (value, *gradients)]


def library_for(workload, xp, relu):
    return workload(relu if getattr(workload, "func", workload) is scalar_net else xp)


def with_gradwalk(workload, wrap):
    f, args, argnums = library_for(workload, np, gw.relu)
    return functools.partial(wrap(gw.value_and_grad(f, argnums)), *args)


def with_backward(workload, backend):
    f, args, _ = workload(np)
    variables = [gw.tensor(arg, requires_grad=True) for arg in args]

    def step():
        for variable in variables:
            variable.grad = None
        with gw.backend(backend):
            loss = f(*variables)
            loss.backward()
        return loss.numpy(), [variable.grad.numpy() for variable in variables]

    return step


def with_jax(workload):
    import jax

    jax.config.update("jax_enable_x64", True)
    f, args, argnums = workload(jax.numpy)
    compiled, args = jax.jit(jax.value_and_grad(f, argnums)), [aligned(arg) for arg in args]

    def step():
        value, gradients = compiled(*args)
        return np.asarray(value), [np.asarray(gradient) for gradient in gradients]

    return step


def aligned(array):
    """JAX borrows an array only if it starts on a 64-byte boundary. Otherwise it would pay for a copy."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % 64)
    copy[...] = array
    return copy


def with_torch(workload, compile=False):
    import torch

    f, args, argnums = library_for(workload, torch, torch.relu)
    f = torch.compile(f, dynamic=False) if compile else f

    def scalar_step():
        params = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in args[0]]
        value = f(params)
        return value.item(), [[gradient.item() for gradient in torch.autograd.grad(value, params)]]

    def step():
        tensors = [torch.from_numpy(arg).requires_grad_(i in argnums) for i, arg in enumerate(args)]
        value = f(*tensors)
        return value.detach().numpy(), [x.numpy() for x in torch.autograd.grad(value, [tensors[i] for i in argnums])]

    return scalar_step if isinstance(args[0], list) else step


def with_micrograd(workload):
    from micrograd.engine import Value

    f, (numbers,), _ = workload(Value.relu)
    sys.setrecursionlimit(100_000)

    def step():
        params = [Value(x) for x in numbers]
        loss = f(params)
        loss.backward()
        return loss.data, [[float(param.grad) for param in params]]

    return step


def with_gradwalk_on_gpu(workload):
    """On the GPU, arrays stay there for every contender. Reading the value waits for the kernels."""
    f, args, argnums = workload(np)
    compiled, args = gw.jit(gw.value_and_grad(f, argnums), "cuda"), [gw.tensor(arg, device="cuda") for arg in args]

    def step():
        value, gradients = compiled(*args)
        return value.numpy(), gradients

    return step


def with_torch_on_gpu(workload, compile=False):
    import torch

    f, args, argnums = workload(torch)
    f = torch.compile(f, dynamic=False) if compile else f
    tensors = [torch.from_numpy(arg).cuda().requires_grad_(i in argnums) for i, arg in enumerate(args)]

    def step():
        value = f(*tensors)
        gradients = torch.autograd.grad(value, [tensors[i] for i in argnums])
        return value.detach().cpu().numpy(), gradients

    return step


WAYS = {
    "gw.jit": Way("gradwalk", functools.partial(with_gradwalk, wrap=gw.jit)),
    "gw.value_and_grad": Way("gradwalk", functools.partial(with_gradwalk, wrap=lambda f: f)),
    "backward(), auto": Way("gradwalk", functools.partial(with_backward, backend="auto")),
    "backward(), numpy": Way("gradwalk", functools.partial(with_backward, backend="numpy")),
    "jax.jit": Way("jax", with_jax),
    "eager PyTorch": Way("torch", with_torch),
    "torch.compile": Way("torch", functools.partial(with_torch, compile=True)),
    "micrograd": Way("micrograd", with_micrograd),
    "gw.jit on the GPU": Way("gradwalk", with_gradwalk_on_gpu),
    "eager PyTorch on the GPU": Way("torch", with_torch_on_gpu),
    "torch.compile on the GPU": Way("torch", functools.partial(with_torch_on_gpu, compile=True)),
}
