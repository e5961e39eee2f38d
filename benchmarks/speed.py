"""Time value and gradient against JAX, PyTorch and micrograd, and print the tables of docs/speed.md.

    uv run --with jax --with torch --with micrograd python benchmarks/speed.py [SECTION ...]

The sections are `jax`, `others`, `first`, `memory`, `scaling` and `gpu`. The default is all of them. The contenders
take turns in one process, and their results must agree. A peer that is not installed is left out.
"""

import ctypes
import functools
import gc
import importlib.util
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc

import held_out
import models
import numpy as np
from contenders import WAYS, flat
from workloads import activation, chain, gelu_norm, mlp, rosenbrock, scalar_net, smoothness, tiny_mlp


def by_name(*workloads):
    return {workload.__name__: workload for workload in workloads}


GROUPS = {
    "held-out models": by_name(*held_out.MODELS),
    "models": by_name(*models.MODELS, tiny_mlp, mlp)
    | {"wide mlp": functools.partial(mlp, size=512, widths=(784, 1024, 10))},
    "elementwise programs": {"chain in float64": functools.partial(chain, dtype=np.float64)}
    | by_name(chain, rosenbrock, activation, gelu_norm, smoothness),
}
ON_ARRAYS = {name: workload for group in GROUPS.values() for name, workload in group.items()}
WORKLOADS = ON_ARRAYS | {
    "scalar_net": scalar_net,
    "rnn of 1,000 steps": functools.partial(models.rnn, size=1000),
    "chain of 10⁸ elements": functools.partial(chain, size=10**8),
}
WARM_UP = 25  # Calls. By then `auto` has compiled what it is going to.
ROUNDS, BURST = 7, 0.15  # In each round, each contender is called for this many seconds.
REST = 0.15  # Seconds. They let one library's threads stop spinning before the next starts.


def is_installed(way):
    return importlib.util.find_spec(WAYS[way].needs) is not None


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(calls):
    """The median time of each call, over rounds in which they take turns."""
    results = [flat(call()) for call in calls.values() for _ in range(4)]
    for result in results[1:]:
        for ours, theirs in zip(results[0], result, strict=True):
            tolerance = 1e-3 if ours.dtype == np.float32 else 1e-9
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * np.abs(ours).max())
    del results
    for call, _ in itertools.product(calls.values(), range(WARM_UP)):
        call()
    times = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            gc.collect()
            time.sleep(REST)
            call()
            burst = [seconds(call) for _ in range(3)]
            while sum(burst) < BURST:
                burst.append(seconds(call))
            times[name].append(statistics.median(burst))
    return {name: statistics.median(rounds) for name, rounds in times.items()}


def duration(value):
    return f"{value:.2f} s" if value >= 0.5 else f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.0f} µs"


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def jax():
    peers = [peer for peer in ("jax.jit", "eager PyTorch") if is_installed(peer)]
    for title, group in GROUPS.items():
        header(title, "gw.jit", *(cell for peer in peers for cell in (peer, "÷ ours")))
        ratios = {peer: [] for peer in peers}
        for name, workload in group.items():
            times = race({way: WAYS[way].prepare(workload) for way in ("gw.jit", *peers)})
            cells = [name, duration(times["gw.jit"])]
            for peer in peers:
                ratios[peer].append(times[peer] / times["gw.jit"])
                cells += duration(times[peer]), f"{ratios[peer][-1]:.2f}"
            row(*cells)
        means = [f"**{statistics.geometric_mean(own):.2f}**" for own in ratios.values()]
        row("geometric mean", "", *(cell for mean in means for cell in ("", mean)))


def compare(races):
    """Print a row for each workload, way of ours, and peer."""
    header("workload", "ours", "peer", "theirs", "÷ ours")
    for name, ours, peer in races:
        if is_installed(peer):
            own, theirs = race({way: WAYS[way].prepare(WORKLOADS[name]) for way in (ours, peer)}).values()
            row(f"{name}, {ours}", duration(own), peer, duration(theirs), f"{theirs / own:.3g}")


def others():
    compiled = ["chain", "rosenbrock", "gelu_norm", "attention", "batch_norm"]
    compare(
        [
            *((name, "gw.jit", "torch.compile") for name in compiled),
            ("scalar_net", "gw.jit", "micrograd"),
            ("scalar_net", "gw.value_and_grad", "eager PyTorch"),
            ("chain", "backward(), auto", "backward(), numpy"),
        ]
    )


def in_fresh_process(task, name, way, caches):
    folders = dict.fromkeys(["GRADWALK_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"], caches)
    command = [sys.executable, __file__, "--child", task, name, way]
    return json.loads(subprocess.run(command, env=os.environ | folders, capture_output=True, check=True).stdout)


def child(task, name, way):
    """The time of the first call, once the library is imported, or the memory that ten more calls take."""
    from gradwalk.engine.backends import buffers

    call = WAYS[way].prepare(WORKLOADS[name])
    first_call = seconds(call)
    if task == "first":
        return first_call
    gc.collect()
    buffers.release()
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise memory that was freed earlier would be used unseen.
    with open("/proc/self/clear_refs", "w") as peak:  # Linux resets the peak to what is resident now.
        peak.write("5")
    before = resident("VmRSS")
    for _ in range(10):
        call()
    return resident("VmHWM") - before


def resident(field):
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith(field))


def first():
    peers = [peer for peer in ("jax.jit",) if is_installed(peer)]
    header("first call", "gw.jit", "from the disk cache", *peers)
    for name in "chain", "tiny_mlp", "rnn", "rnn of 1,000 steps", "pendulum", "lstm", "attention", "small_conv":
        tries = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as caches:
                tries.append([in_fresh_process("first", name, way, caches) for way in ("gw.jit", "gw.jit", *peers)])
        row(name, *(f"{median:.2f} s" for median in np.median(tries, axis=0)))


def memory():
    if is_installed("eager PyTorch") and sys.platform == "linux":
        header("peak memory", "gw.jit", "eager PyTorch")
        with tempfile.TemporaryDirectory() as caches:
            for name in ON_ARRAYS:
                peaks = [in_fresh_process("memory", name, way, caches) for way in ("gw.jit", "eager PyTorch")]
                row(name, *(f"{peak / 1e6:.2f} MB" for peak in peaks))


def scaling():
    from gradwalk.engine.backends import buffers

    header("ten times the size, gw.jit", "time grows by", "memory grows by")
    sizes = {"chain": 10**6, "rosenbrock": 10**6, "tiny_mlp": 100, "mlp": 128, "rnn": 50, "scalar_net": 16}
    for name, size in sizes.items():
        calls = {n: WAYS["gw.jit"].prepare(functools.partial(WORKLOADS[name], size=n)) for n in (size, 10 * size)}
        (small,), (large,) = (race({n: call}).values() for n, call in calls.items())
        peaks = []
        for call in calls.values():
            buffers.release()
            tracemalloc.start()
            call()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        row(name, f"{large / small:.1f}", f"{peaks[1] / peaks[0]:.1f}")


def gpu():
    from numba import config, cuda

    if config.ENABLE_CUDASIM or not cuda.is_available():
        print("\nThere is no GPU to time.")
        return
    names, ours = ["chain of 10⁸ elements", *GROUPS["models"]], "gw.jit on the GPU"
    compare([(names[0], ours, "torch.compile on the GPU"), *((x, ours, "eager PyTorch on the GPU") for x in names)])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(child(*sys.argv[2:])))
    else:
        for section in jax, others, first, memory, scaling, gpu:
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section()
