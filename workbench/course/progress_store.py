"""The student's progress while the app or a notebook runs: saved at each change or, if that fails, kept in memory."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from gradwalk.course import progress
from gradwalk.engine.errors import GradwalkError


class ProgressStore:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.progress = progress.Progress()
        self.is_saving = True
        self._warn = warn

    def refresh(self) -> None:
        """Catch up with what another window or the command line has saved."""
        if self.is_saving:
            with self._or_in_memory():
                self.progress = progress.load()

    @contextlib.contextmanager
    def editing(self) -> Iterator[progress.Progress]:
        with self._or_in_memory(), contextlib.ExitStack() as saving:
            if self.is_saving:
                with self._or_in_memory():
                    self.progress = saving.enter_context(progress.editing())
            yield self.progress

    @contextlib.contextmanager
    def _or_in_memory(self) -> Iterator[None]:
        try:
            yield
        except (GradwalkError, OSError) as error:
            self.is_saving = False
            self._warn(f"You can go on, but your progress will not be saved: {error}")
