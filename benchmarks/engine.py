"""Time the engine: a long chain of single numbers, and a fused loop on each backend.

Run it with `uv run python benchmarks/engine.py`. Add `--cuda` on a machine with a GPU.
"""

import statistics
import sys
import time
import tracemalloc

import numpy as np

import gradwalk as gw


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def scalar_chain(ops):
    y = gw.tensor(1.0, requires_grad=True)
    for _ in range(ops // 2):
        y = y * 1.00001 + 0.001
    y.backward()


def report_scalar_chain():
    print("| ops in a scalar chain | forward and backward | for each op | peak memory |\n|---|---|---|---|")
    for ops in 10_000, 100_000:
        best = min(seconds(lambda ops=ops: scalar_chain(ops)) for _ in range(3))
        tracemalloc.start()
        scalar_chain(ops)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {ops:,} | {best:.2f} s | {1e6 * best / ops:.0f} µs | {peak / 1e6:.0f} MB |")


def elementwise(x, w, b):
    return np.sum(np.tanh(x * w + b) ** 2 * np.exp(-x * x) + np.log1p(x * x))


def rosenbrock(x, w, b):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def report_backends(devices):
    args = tuple(np.random.default_rng(0).normal(size=(3, 1_000_000)))
    print("\n| value and gradient, 10⁶ float64 | way | first call | median |\n|---|---|---|---|")
    for f in elementwise, rosenbrock:
        both = gw.value_and_grad(f, (0, 1, 2))
        ways = {name: gw.backend(name)(both) for name in ("numpy", "numba")}
        ways |= {f"jit, {device}": gw.jit(both, device) for device in devices}
        first = {name: seconds(lambda way=way: way(*args)) for name, way in ways.items()}
        rounds = [{name: seconds(lambda way=way: way(*args)) for name, way in ways.items()} for _ in range(15)]
        for name, way in ways.items():
            np.testing.assert_allclose(way(*args)[1], both(*args)[1], rtol=1e-9, atol=1e-9)
            median = statistics.median(times[name] for times in rounds)
            print(f"| {f.__name__} | {name} | {first[name]:.2f} s | {1e3 * median:.0f} ms |")


if __name__ == "__main__":
    report_scalar_chain()
    report_backends(["cpu", "cuda"] if "--cuda" in sys.argv else ["cpu"])
