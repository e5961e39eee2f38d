"""Run a Source's code in this process, as `python script.py` would."""

from __future__ import annotations

import linecache
import os
import random
import runpy
import sys
import threading

import numpy as np

from gradwalk.script.source import Source

POOLS = ("ThreadPoolExecutor", "gradwalk")  # Their idle threads end only when Python does.


def execute(source: Source) -> None:
    _fix_entropy(source.entropy)
    path = source.path
    sys.argv = [path, *source.arguments]
    if source.text is not None:
        linecache.cache[path] = (0, None, source.text.splitlines(keepends=True), path)
        from gradwalk.script.expression import namespace

        exec(compile(source.text, path, "exec"), namespace())
    else:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        runpy.run_path(os.path.abspath(path), run_name="__main__")
        for thread in threading.enumerate():  # Python would wait for them too.
            if thread is not threading.current_thread() and not thread.daemon and not thread.name.startswith(POOLS):
                thread.join()


def _fix_entropy(entropy: int) -> None:
    """Make every run of one Source draw the same numbers from generators that the script did not seed."""
    random.seed(entropy)
    np.random.seed(entropy % 2**32)
    np.random.bit_generator.randbits = random.Random(entropy).getrandbits  # type: ignore[attr-defined]
