"""Compile kernels with Numba, and keep their machine code on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from gradwalk.engine.backends.cpu.pointers import KERNEL_ARGUMENTS
from gradwalk.engine.backends.kernel_text import define_kernel
from gradwalk.engine.errors import BackendError

DIGEST_SIZE = hashlib.sha256().digest_size
# The cache rests on Numba's private names. If one is gone or changed, or the disk fails, kernels are compiled anew.
CACHE_FAILURES = (AttributeError, TypeError, OSError)


@functools.lru_cache(maxsize=4096)
def compiled(source: str) -> int:
    """The address of the kernel that `source` defines."""
    return _address(define_kernel(source), source)


@functools.cache
def as_kernel(function: Callable[..., None]) -> int:
    """The address of one of our own functions, compiled to be called as a kernel is."""
    return _address(function, function.__name__)


@functools.cache
def for_python(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of our own functions of integers, compiled to be called from Python. It lets go of the GIL."""
    arguments = (numba.intp,) * function.__code__.co_argcount
    return _compile(function, function.__name__, arguments, nogil=True).entry_point


def _address(function: Callable[..., None], identity: str) -> int:
    result = _compile(function, identity, KERNEL_ARGUMENTS, no_cpython_wrapper=True)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def _compile(function: Callable[..., Any], identity: str, arguments: tuple[Any, ...], **options: bool) -> Any:
    # Without NumPy's error model, every division would check for zero. Only arrays need Numba's runtime.
    options["_nrt"] = bool(numba.config.BOUNDSCHECK)
    dispatcher: Any = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = DiskCache(identity)
    try:
        dispatcher.compile(arguments)
    except AttributeError as error:
        raise BackendError(
            f"Numba {numba.__version__} has no `{error.name}`, which gradwalk needs to compile a kernel. "
            "Use the numpy backend, without jit."
        ) from error
    return dispatcher.overloads[arguments]


class DiskCache:
    """One file for each kernel, led by a checksum and put in place whole.

    Numba's own cache needs a source file, shares an index between processes, and loads damaged machine code.
    """

    def __init__(self, source: str) -> None:
        self.source = source

    def _file(self, signature: Any, context: Any) -> Path:
        folder = os.environ.get("GRADWALK_CACHE_DIR") or platformdirs.user_cache_dir("gradwalk")
        identity = self.source, str(signature), _toolchain(), context.codegen().magic_tuple()
        return Path(folder, hashlib.sha256(repr(identity).encode()).hexdigest()[:40] + ".kernel")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(*CACHE_FAILURES):
            content = self._file(signature, context).read_bytes()
            if hashlib.sha256(content[DIGEST_SIZE:]).digest() == content[:DIGEST_SIZE]:
                context.refresh()
                return numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(content[DIGEST_SIZE:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(*CACHE_FAILURES):
            file, content = self._file(signature, result.target_context), numba.core.serialize.dumps(result._reduce())
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_name(uuid.uuid4().hex)
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                os.replace(draft, file)  # Windows refuses this while another process reads the file.
            finally:
                draft.unlink(missing_ok=True)


@functools.cache
def _toolchain() -> str:
    """Everything but its own source that a kernel's machine code can depend on: this package, and the compiler."""
    helpers = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    versions = [library.__version__ for library in (numba, llvmlite, np)]
    settings = sorted((name, repr(value)) for name, value in vars(numba.config).items() if name.isupper())
    return repr([hashlib.sha256(helpers).hexdigest(), sys.version, versions, settings])
