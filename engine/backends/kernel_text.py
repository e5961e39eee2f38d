"""Small pieces of a kernel's source, and the way from source to a Python function."""

from __future__ import annotations

import functools
import hashlib
import linecache
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gradwalk.engine.backends.addressing import Bound, Position


def spell(position: Position) -> str:
    terms = [f"i{counter}" if step == 1 else f"{step} * i{counter}" for counter, step in position.steps]
    return " + ".join([*terms, *([str(position.start)] if position.start or not terms else [])]).replace("+ -", "- ")


def guarded(text: str, bounds: Iterable[Bound], dtype: np.dtype) -> str:
    """The code for `text` within `bounds`, and 0 outside."""
    tests = [f"0 <= {spell(bound.position)} < {bound.size}" for bound in bounds]
    return f"({text}) if {' and '.join(tests)} else {cast('0', dtype)}" if tests else text


def cast(text: str, dtype: np.dtype) -> str:
    """The code that casts `text` to `dtype`. A float16 is rounded as one, and then held in a float32."""
    return f"float32(float16({text}))" if dtype == np.float16 else f"{type_name(dtype)}({text})"


@functools.cache
def type_name(dtype: np.dtype) -> str:
    return "bool_" if dtype.kind == "b" else dtype.name


def indent(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def imports(lines: Iterable[str], home_of: Callable[[str], str | None]) -> list[str]:
    """The import lines for what `lines` use. `home_of` names a function's module, if not NumPy or `math`."""
    text = "\n".join(line.partition("#")[0] for line in lines)
    used = set(re.findall(r"(?<![\w.])(\w+(?=\()|inf\b|nan\b|(?<=each\()\w+)", text))
    modules: dict[str, list[str]] = {}
    for name in sorted(used - {"range", "min", "max"}):
        modules.setdefault(home_of(name) or ("numpy" if hasattr(np, name) else "math"), []).append(name)
    return [f"from {module} import {', '.join(names)}" for module, names in sorted(modules.items())]


def define_kernel(source: str) -> Callable[..., Any]:
    """The function `kernel` that `source` defines, under a name of its own: compiled code is linked by name."""
    name = f"kernel_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    linecache.cache[f"<{name}>"] = (len(source), None, source.splitlines(keepends=True), name)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(source.replace("def kernel(", f"def {name}("), f"<{name}>", "exec"), namespace)
    return namespace[name]
