"""Without one of Numba's private names, kernels lose their cache or are refused in one line."""

import subprocess
import sys

import numba.core.caching
import numpy as np
import pytest

import gradwalk as gw
from gradwalk.engine.backends.cpu import compiling


def gradient_in_a_new_process():
    compiling.compiled.cache_clear()  # It has one kernel to load or compile.
    return gw.jit(gw.grad(lambda x: np.sum(x * x * 3)))(np.array([1.0, 2.0])).tolist()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    gw.jit(np.negative)(np.ones(2))  # The loop that calls kernels is compiled first, and so stays out of this cache.
    monkeypatch.setenv("GRADWALK_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("numba.core.compiler.CompileResult._reduce", 0),
        ("numba.core.compiler.CompileResult._rebuild", 1),
        ("numba.core.codegen.CPUCodegen.magic_tuple", 0),
        ("numba.core.serialize", 0),
        ("numba.core.compiler", 1),
    ],
)
def test_only_the_cache_is_lost(cache, monkeypatch, name, files):
    assert gradient_in_a_new_process() == [6, 12]
    (kernel,) = cache.iterdir()
    if not files:
        kernel.unlink()
    monkeypatch.delattr(name)
    assert gradient_in_a_new_process() == [6, 12]
    assert len(list(cache.iterdir())) == files


def test_a_numba_that_takes_no_cache_of_ours_still_compiles(cache, monkeypatch):
    ignored = property(lambda _: numba.core.caching.NullCache(), lambda *_: None)
    monkeypatch.setattr("numba.core.dispatcher.Dispatcher._cache", ignored, raising=False)
    assert (gradient_in_a_new_process(), list(cache.iterdir())) == ([6, 12], [])


def test_a_kernel_that_another_process_holds_open_on_windows_leaves_no_draft(cache, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr("os.replace", refuse)
    assert (gradient_in_a_new_process(), list(cache.iterdir())) == ([6, 12], [])


@pytest.mark.parametrize("name", ["get_python_api", "get_value_type"])
def test_what_every_kernel_needs_is_named_in_one_line(name):
    script = f"""
import numba.core.base, numpy as np, gradwalk as gw
del numba.core.base.BaseContext.{name}
try:
    gw.jit(lambda x: np.tanh(x @ x))(np.ones((2, 2)))
except gw.BackendError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    (line,) = result.stdout.splitlines()
    assert f"has no `{name}`" in line


def test_a_numba_cuda_that_does_not_suit_numpy_is_refused_in_one_line(monkeypatch):
    monkeypatch.delattr(np, "row_stack", raising=False)
    monkeypatch.setattr("gradwalk.engine.backends.cuda.runtime._compiled", lambda source: np.row_stack)
    with pytest.raises(gw.BackendError, match=r"\A.*finds no `row_stack`.*extra.*\Z"):
        gw.jit(np.tanh, device="cuda")(np.ones(2))
