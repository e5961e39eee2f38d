"""Time the app's first screen and its steps, each against its yardstick, with the runs interleaved.

    python benchmarks/app.py [--rounds N]

The first screen is timed through a pseudo-terminal, so this runs on Linux and macOS.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import pty
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import termios
import time
from pathlib import Path

import numpy as np
from textual.pilot import Pilot

import gradwalk as gw
from gradwalk.script.source import ScriptSpec
from gradwalk.tui import WalkApp

EXAMPLE = Path(__file__).parents[1] / "examples" / "argmax.py"
COLUMNS, ROWS = 120, 40
EMPTY_APP = """
import numpy
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("ready")

Empty().run()
"""


def first_screen(command: list[str], *awaited: str) -> float:
    """Seconds from starting the command until it has written all of these words to its terminal."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    try:
        written = b""
        while not all(words.encode() in written for words in awaited):
            written += os.read(ours, 1 << 16)
        return time.perf_counter() - start
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def large_walk() -> gw.Walk:
    """A recurrent network of just over 10,000 nodes."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 4))

    def network(w: np.ndarray, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        for x in inputs:
            h = np.tanh(h @ w + x @ u)
        return np.mean(h**2)

    return gw.walk(network, rng.normal(size=(8, 8)) * 0.3, rng.normal(size=(4, 8)) * 0.3, np.full(8, 0.1))


def product_walk() -> gw.Walk:
    """A product of two 512×512 matrices."""
    x, w = np.random.default_rng(0).normal(size=(2, 512, 512))
    return gw.walk(lambda x, w: np.sum(np.tanh(x @ w / 20)), x, w)


async def cell_times(walk: gw.Walk) -> tuple[float, float]:
    """Processor seconds for a step to and from the product, and for a move to another cell of its gradient."""
    app = WalkApp(walk)
    async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
        await pilot.press("right", "right")
        stepping = await key_time(pilot, ["right", "left"] * 8)
        await pilot.press("right", "z")
        return stepping, await key_time(pilot, ["right", "down", "left", "down"] * 4)


async def key_time(pilot: Pilot, keys: list[str]) -> float:
    await pilot.pause()
    times = []
    for key in keys:
        start = time.process_time()
        await pilot.press(key)
        pilot.app.screen._compositor.render_full_update()  # Without a terminal, Textual does not paint by itself.
        times.append(time.process_time() - start)
    return statistics.median(times)


async def step_time(walk: gw.Walk, unfold: bool = False) -> float:
    """Processor seconds for one step, from the key to the painted screen. Time spent waiting is not counted."""
    app = WalkApp(walk)
    async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
        if unfold:
            await pilot.press("a")
            app.show(app.cursor.at(len(app.cursor.graph.steps) // 2))
        return await key_time(pilot, (["right"] * 4 + ["left"] * 4) * 2)


def report(title: str, times: dict[str, list[float]]) -> None:
    print(f"{title} (medians, and their ratios to the first)")
    yardstick = statistics.median(next(iter(times.values())))
    for name, each in times.items():
        median, spread = statistics.median(each), f"{min(each) * 1000:.0f} to {max(each) * 1000:.0f}"
        print(f"  {name:<34}{median * 1000:7.1f} ms  {median / yardstick:5.2f}×  ({spread})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = range(parser.parse_args().rounds)

    gradwalk = str(Path(sysconfig.get_path("scripts"), "gradwalk"))
    commands = {
        "empty Textual app with NumPy": ([sys.executable, "-c", EMPTY_APP], "ready"),
        "gradwalk examples/argmax.py": ([gradwalk, str(EXAMPLE)], "behind argmax", "upstream", "softmax"),
    }
    starts: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as cache:
        # An installed package has its bytecode, so a first run that is not counted compiles both sides.
        os.environ.update(PYTHONPYCACHEPREFIX=cache, PYTHONDONTWRITEBYTECODE="")
        for command, *awaited in commands.values():
            first_screen(command, *awaited)
        for _ in rounds:
            for name, (command, *awaited) in commands.items():
                starts[name].append(first_screen(command, *awaited))
        del os.environ["PYTHONPYCACHEPREFIX"]
    report("First screen", starts)

    large = large_walk()
    cases = {
        "the example": (ScriptSpec(str(EXAMPLE), quiet=True).walk(), False),
        f"{len(large.full.nodes):,} nodes, folded": (large, False),
        f"{len(large.full.nodes):,} nodes, all open": (large, True),
    }
    steps: dict[str, list[float]] = {name: [] for name in cases}
    for _ in rounds:
        for name, case in cases.items():
            steps[name].append(asyncio.run(step_time(*case)))
    report("One step", steps)

    steps, cells = zip(*(asyncio.run(cell_times(product_walk())) for _ in rounds), strict=True)
    report("A 512×512 product", {"a step": list(steps), "choosing a cell": list(cells)})


if __name__ == "__main__":
    main()
