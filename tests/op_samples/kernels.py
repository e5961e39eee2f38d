"""Functions that use every kernel expression, and a way to see the kernels that they become."""

from unittest import mock

import numpy as np

import gradwalk as gw
import gradwalk.engine.ops.special
from gradwalk.engine.backends import compile_budget
from gradwalk.engine.backends.program import Program
from gradwalk.engine.core.op import UFUNCS

BITWISE = (np.bitwise_and, np.bitwise_or, np.invert)  # Kernels take these only for booleans.
WITH_KERNELS = [ufunc for ufunc, op in UFUNCS.items() if getattr(op, "kernel", None) and ufunc not in BITWISE]


def every_expression(x, y):
    """Plain arrays go through NumPy, so the same function gives the expected values."""
    results = {ufunc.__name__: ufunc(*(x, y)[: ufunc.nin]) for ufunc in WITH_KERNELS}
    results |= {ufunc.__name__: ufunc(*(x > 0, y > 0)[: ufunc.nin]) for ufunc in BITWISE}
    results |= {f"power {exponent}": x**exponent for exponent in (1, 2, 3, 4, -1, -3, 2.5, -0.5, -1.5, 0.3)}
    return results | {
        "base 2": 2**x,
        "clip": np.clip(x, y, 1),
        "clip from above": np.clip(x, -1, y),
        "where": np.where(x > y, x, 2),
        "relu": gw.relu(x),
        "sigmoid": gw.sigmoid(x),
        "astype": x.astype(np.float32).astype(np.float64),
        "to bool": x.astype(bool),
        "from bool": (x > 0).astype(x.dtype),
    }


def every_sum(x, row, column):
    product = x * row + column
    return [np.sum(product, axis, keepdims=axis == 1) for axis in (None, 0, 1, 2, (0, 1), (0, 2), (1, 2))]


def instructions(f, *args):
    """`f(*args)`, and every instruction of every program that it ran."""
    seen = []
    run = Program.run

    def spy(program, values=()):
        seen.extend(program.instructions)
        return run(program, values)

    with mock.patch.object(Program, "run", spy):
        return f(*args), seen


def routines(steps):
    """The compiled routines that some instructions call, in order. A GPU's instruction is its own routine."""
    found = []
    for step in steps:
        stages = getattr(step, "stages", None)
        found += [step] if stages is None else [call.routine for stage in stages for call in stage.calls]
    return found


def launches(f, *args):
    """`f(*args)`, and the fused loops that it ran."""
    result, seen = instructions(f, *args)
    return result, [routine for routine in routines(seen) if hasattr(routine, "body")]


def stages(f, *args):
    """`f(*args)`, and its stages on the CPU."""
    result, seen = instructions(f, *args)
    return result, [stage for step in seen for stage in getattr(step, "stages", ())]


def source_of(routine):
    return routine.source if isinstance(routine.source, str) else routine.source(routine.size)


def cut_small(patch, count=3, tile_bytes=600):
    """Cut even small arrays into tiles, and share those between `count` threads."""
    patch.setattr("gradwalk.engine.backends.cpu.stages.SMALL", 0)
    patch.setattr("gradwalk.engine.backends.cpu.stages.TILE_BYTES", tile_bytes)
    patch.setattr("gradwalk.engine.backends.cpu.native.THREAD_COST", 1)
    patch.setattr("gradwalk.engine.backends.cpu.threads.COUNT", count)


def assert_compiles_right(f, arrays, way, argnums):
    """Compare the compiled value with NumPy's, and its gradient with the numpy backend and a finite difference.

    The way "uncompiled" goes through the compiler's passes, but leaves every kernel to NumPy, which is much quicker.
    """
    with mock.patch.object(compile_budget, "MOST_COMPILED_LINES", 0 if way == "uncompiled" else 10**6):
        compiled = gw.jit(gw.value_and_grad(f, argnums), "cuda" if way == "cuda" else "cpu")
        (value, gradients), steps = instructions(compiled, *arrays)
    wide = [x.astype(float) if i in argnums else x for i, x in enumerate(arrays)]
    within = 1e-3 if any(x.dtype == np.float32 for x in arrays) else 1e-9
    with gw.backend("numpy"):
        expected = gw.grad(f, argnums)(*wide)
    np.testing.assert_allclose(value, f(*wide), within, within)
    for i, found, wanted in zip(argnums, gradients, expected, strict=True):
        assert (found.shape, found.dtype) == (arrays[i].shape, arrays[i].dtype)
        np.testing.assert_allclose(found, wanted, within, within * (1e-3 + np.abs(wanted).max()))

    directions = {i: np.random.default_rng(i).normal(size=arrays[i].shape) for i in argnums}
    ends = [f(*(x + h * directions[i] if i in argnums else x for i, x in enumerate(wide))) for h in (1e-8, -1e-8)]
    terms = np.concatenate([found * directions[i] for i, found in zip(argnums, gradients, strict=True)], axis=None)
    assert abs(terms.sum() - (ends[0] - ends[1]) / 2e-8) <= max(within, 1e-5) * (np.abs(terms).sum() + abs(value) + 1)
    return steps
