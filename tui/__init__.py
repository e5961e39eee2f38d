"""The terminal app. It reads a Walk and asks a Source for new ones, and knows nothing of the engine."""

from gradwalk.model import Walk
from gradwalk.script.source import Source, cancel_runs
from gradwalk.tui.app import WalkApp

__all__ = ["WalkApp", "show"]


def show(walk: Walk, source: Source | None = None) -> None:
    """Step through `walk` until the user quits. What-if, nudge, reload and kernels need its `source`."""
    try:
        WalkApp(walk, source).run()
    finally:
        cancel_runs()
