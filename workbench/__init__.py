"""gradwalk: see how a gradient gets from the loss to each input of NumPy code, or where it stops and why."""

from gradwalk.engine.errors import BackendError, GradientWarning, GradwalkError, HostFallbackWarning, JitError, NotDifferentiableError
from gradwalk.engine.functions.neural import (
    addcmul,
    conv2d,
    cross_entropy,
    embedding,
    index_add,
    lerp,
    log_softmax,
    logsumexp,
    relu,
    sigmoid,
    softmax,
)
from gradwalk.engine.scope import backend, no_grad
from gradwalk.engine.tangents import NoTangent, SparseGrad, ZeroTangent
from gradwalk.engine.tape import record
from gradwalk.engine.tensor import Tensor, stop_gradient, tensor
from gradwalk.engine.transforms.checks import check_grads
from gradwalk.engine.transforms.custom import custom_vjp
from gradwalk.engine.transforms.derivatives import grad, hessian, jacobian, jvp, value_and_grad, vjp
from gradwalk.engine.transforms.jit import jit
from gradwalk.model import Walk
from gradwalk.model.saving import load as load_walk
from gradwalk.recorder.api import assert_gradients, walk

__all__ = [
    "BackendError", "GradientWarning", "GradwalkError", "HostFallbackWarning", "JitError", "NoTangent", "NotDifferentiableError",
    "SparseGrad", "Tensor", "Walk", "ZeroTangent", "addcmul", "assert_gradients", "backend", "check_grads", "conv2d",
    "cross_entropy", "custom_vjp", "embedding", "grad", "hessian", "index_add", "jacobian", "jit", "jvp", "lerp",
    "load_walk", "log_softmax", "logsumexp", "no_grad", "record", "relu", "sigmoid", "softmax", "stop_gradient",
    "tensor", "value_and_grad", "vjp", "walk",
]  # fmt: skip
