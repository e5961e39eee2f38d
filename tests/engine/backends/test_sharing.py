"""One function and one cache, shared by calls, threads and processes."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradwalk as gw

SCRIPT = """
import numpy as np, gradwalk as gw
from numba.core import event
with event.install_recorder("numba:compile") as compiling:
    gradient = gw.jit(gw.grad(lambda x, w: np.sum((x @ w) ** 2)))(np.ones((1, 2)), np.eye(2) * 3)
print(gradient.tolist(), "compiled" if compiling.buffer else "loaded")
"""


def squares():
    return gw.jit(gw.grad(lambda x: np.sum(x * x)))


def test_a_result_is_never_overwritten_but_a_dropped_one_is_reused():
    gradient = squares()
    kept = [gradient(np.full(100_000, float(n)))[::-1][:3] for n in range(4)]  # Only views are left of them.
    assert [view.tolist() for view in kept] == [[2.0 * n] * 3 for n in range(4)]
    addresses = {gradient(np.ones(100_000)).ctypes.data for _ in range(5)}
    assert len(addresses) == 1


def test_threads_share_one_function():
    gradient = squares()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: gradient(np.full(1_000_000, float(n))), range(16)))
    assert [(result.min(), result.max()) for result in results] == [(2 * n, 2 * n) for n in range(16)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_can_use_a_threaded_kernel():
    code = (
        "import os, signal, numpy as np, gradwalk as gw; f, x = gw.jit(lambda x: x * x + 1), np.ones(2_000_000); f(x);"
        "child = os.fork(); signal.alarm(60); os.write(1, b'%.1f ' % f(x).sum()); child and os.wait()"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split() == ["4000000.0"] * 2
    )


def start(cache):
    environment = os.environ | {"GRADWALK_CACHE_DIR": str(cache)}
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, stdout=subprocess.PIPE, text=True)


def outcome(process):
    result, _, how = process.communicate()[0].strip().rpartition(" ")
    assert result == "[[18.0, 18.0]]"
    return how


def test_processes_share_a_cache_and_damage_costs_only_a_recompile(tmp_path):
    assert "compiled" in [outcome(process) for process in [start(tmp_path), start(tmp_path)]]
    assert outcome(start(tmp_path)) == "loaded"
    for file in tmp_path.iterdir():
        content = bytearray(file.read_bytes())
        content[len(content) // 3] ^= 1
        file.write_bytes(content)
    assert [outcome(start(tmp_path)) for _ in range(2)] == ["compiled", "loaded"]


def test_a_cache_that_cannot_be_written_costs_only_a_recompile(tmp_path):
    (tmp_path / "a file").write_text("")
    assert outcome(start(tmp_path / "a file" / "cache")) == "compiled"


def test_a_forward_pass_never_reuses_memory_that_something_still_needs():
    x = gw.tensor(np.ones(200_000), requires_grad=True)
    losses = [np.sum((x * n) ** 2) for n in range(4)]
    values = [(x + n).numpy()[:2] for n in range(4)]
    for loss in losses:
        loss.backward()
    assert np.all(x.grad.numpy() == 2 * (1 + 4 + 9))
    assert [value[0] for value in values] == [1, 2, 3, 4]
