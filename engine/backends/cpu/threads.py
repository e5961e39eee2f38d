"""One team of threads. They wait for tiles in compiled code, since waking a thread takes longer than most stages."""

from __future__ import annotations

import functools
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import numba
import numpy as np

from gradwalk.engine.backends.cpu import driver
from gradwalk.engine.backends.cpu.compiling import as_kernel, for_python

COUNT: int = numba.config.NUMBA_NUM_THREADS
PATIENCE = 2000  # A helper looks for work this many times before it sleeps. That takes under a millisecond.


class Team:
    """The helper threads, and the board that they watch. One caller at a time can use them."""

    def __init__(self, count: int) -> None:
        self._board, self._lock = np.zeros(driver.LINE_OF_SHARE * (count + 1), np.intp), threading.Lock()
        self._addresses = self._board.ctypes.data, as_kernel(driver.take_tiles)
        self._pool = ThreadPoolExecutor(count - 1, "gradwalk")
        self._helpers: dict[int, Future[None]] = {}

    def run(self, table: int, arrays: tuple[np.ndarray, ...], threads: int) -> bool:
        """Run a table with up to `threads` threads, or alone if the team is taken."""
        if not self._lock.acquire(blocking=False):
            return for_python(driver.run)(table, id(arrays), 0, 0)
        try:
            self._board[driver.SHARES] = threads
            for thread in range(1, threads):
                if thread not in self._helpers or self._helpers[thread].done():
                    self._helpers[thread] = self._pool.submit(
                        for_python(driver.serve), thread, PATIENCE, *self._addresses
                    )
            return for_python(driver.run)(table, id(arrays), *self._addresses)
        finally:
            self._lock.release()


@functools.cache
def _team(process: int, count: int) -> Team:
    return Team(count)


def team(count: int) -> Team:
    """The team of this process. A forked child has none of its parent's threads."""
    return _team(os.getpid(), count)
