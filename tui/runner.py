"""Run the user's code again for the app: on request, and whenever the script is saved."""

from __future__ import annotations

import asyncio
import concurrent.futures
import os
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gradwalk import GradwalkError
from gradwalk.script.source import KernelText, Source, SourceError, cancel_runs
from gradwalk.tui import moves
from gradwalk.tui.scene import Scene

if TYPE_CHECKING:
    from gradwalk.tui.app import WalkApp

Result = TypeVar("Result")


class Wait(NamedTuple):
    message: str
    since: float


class Runner:
    """Runs one job at a time, as a worker of the app."""

    def __init__(self, app: WalkApp, script: Source | None) -> None:
        self._app = app
        self._script = script  # What the app was started on.
        self.source = script  # What made the walk on show: the script, a what-if or a typed expression.
        self.kernels: dict[int, tuple[KernelText, ...]] | None = None
        self.problem: str | None = None  # Why the latest run gave no walk.
        self.waiting: Wait | None = None
        self._saved = self._save_times()

    def source_for(self, what: str) -> Source:
        if self.source is None:
            raise GradwalkError(f"{what} needs to run the code, and this walk came without it. Use: gradwalk SCRIPT")
        return self.source

    def start(self, job: Callable[[], Awaitable[None]]) -> None:
        """Start a job in place of any other. If it fails, its message is shown."""

        async def run() -> None:
            try:
                await job()
            except (GradwalkError, OSError) as error:
                self._app.say(str(error).rstrip().rpartition("\n")[2])  # Of a traceback, the line that says why.

        self.stop()
        self._app.run_worker(run, group="job")  # type: ignore[arg-type]

    def stop(self) -> None:
        self._app.workers.cancel_group(self._app, "job")
        cancel_runs()

    async def wait_for(self, message: str, work: Callable[[], Result]) -> Result:
        """Do slow work, with its progress in the bottom line."""
        wait = self.waiting = Wait(message, time.monotonic())
        self._app.show_bars()
        try:
            return await _in_background(work)
        finally:
            if self.waiting is wait:
                self.waiting = None
                self._app.show_bars()

    async def rerun(self, source: Source, message: str, keep_place: bool = True) -> None:
        """Show the walk of `source`. If it gives none, keep the graph on show and say why."""
        try:
            walk = await self.wait_for(message, source.walk)
        except SourceError as error:
            self.problem = str(error)
            self._app.show(self._app.scene.but(selected=None))
            return
        self.source, self.kernels, self.problem = source, None, None
        self._app.show(moves.carried_over(self._app.scene, walk) if keep_place else Scene.opening(walk))
        # A save during the run must still be noticed, so the earlier times stand.
        self._saved = {path: self._saved.get(path, now) for path, now in self._save_times().items()}

    async def reload(self) -> None:
        """Go back to the script as it is saved, with no what-if."""
        shown = self.source_for("A reload")
        source = self._script or shown.but(edits={})
        await self.rerun(source, f"Running {os.path.basename(source.path)}", keep_place=shown.text == source.text)

    def reload_if_saved(self) -> None:
        if any(_save_time(path) != then for path, then in self._saved.items()):
            self._saved = self._save_times()
            self.start(self.reload)

    def _save_times(self) -> dict[str, int | None]:
        """When the script, and each file that the walk points into, was last written."""
        if self.source is None or self.source.text is not None:
            return {}
        return {path: _save_time(path) for path in (self.source.path, *self._app.scene.walk.sources)}


def _save_time(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:  # Some editors save by removing the file and writing a new one.
        return None


async def _in_background(work: Callable[[], Result]) -> Result:
    """Like `asyncio.to_thread`, but on a daemon thread, because Python waits at exit for an executor's threads."""
    future: concurrent.futures.Future[Result] = concurrent.futures.Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
