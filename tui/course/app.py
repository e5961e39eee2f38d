"""The app of the course. The home screen is at the bottom, a lesson's page lies on it, and a walk may lie on either."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.types import CSSPathType

from gradwalk.course import workfile
from gradwalk.course.catalog import Script
from gradwalk.course.progress_store import ProgressStore
from gradwalk.present.names import printable
from gradwalk.tui.app import BaseApp
from gradwalk.tui.course.editor import Editor
from gradwalk.tui.course.exercise_screen import ExerciseScreen
from gradwalk.tui.course.home import HomeScreen
from gradwalk.tui.course.page_screen import OpenLesson
from gradwalk.tui.course.story_screen import StoryScreen
from gradwalk.tui.widgets.dialogs import Confirm

SECONDS_FOR_NEWS = 12


class CourseApp(BaseApp):
    CSS_PATH: ClassVar[CSSPathType] = ["../app.tcss", "course.tcss"]

    def __init__(self, visit: OpenLesson | None = None) -> None:
        super().__init__()
        self.store = ProgressStore(self._tell)
        self._first_visit = visit

    def get_default_screen(self) -> HomeScreen:
        self.store.refresh()
        self.home = HomeScreen()
        return self.home

    def on_mount(self) -> None:
        if self._first_visit:
            self.open_lesson(self._first_visit)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_editing = any(isinstance(screen, Editor) for screen in self.screen_stack)  # ctrl+q would lose the edits.
        return not (action == "quit" and is_editing) and super().check_action(action, parameters)

    def open_lesson(self, visit: OpenLesson) -> None:
        with self.store.editing() as saved:
            record = saved.of(visit.lesson.key)
            record.skipped = False
        self.turn_to(visit, record.page)

    def turn_to(self, visit: OpenLesson, number: int) -> None:
        number = max(0, min(number, visit.last))
        with self.store.editing() as saved:
            record = saved.of(visit.lesson.key)
            saved.latest, record.page = visit.lesson.key, number
            record.done |= number == visit.last and not visit.story.tasks
        screen = (StoryScreen if number < len(visit.story.pages) else ExerciseScreen)(visit, number)
        if self.screen is self.home:
            self.push_screen(screen)
        else:
            self.switch_screen(screen)

    def go_home(self, lesson: Script) -> None:
        self.pop_screen()
        self.home.return_from(lesson)

    def ask_to_reset(self, lesson: Script, file: Path | None, then: Callable[[], None]) -> None:
        path = file or workfile.locate(lesson, self.store.progress.of(lesson.key).file)

        def reset(is_agreed: bool | None) -> None:
            if not is_agreed:
                return
            try:
                kept = workfile.set_aside(path)
            except OSError as error:
                self._tell(f"Nothing was reset, as {path} could not be renamed: {error.strerror}.")
                return
            with self.store.editing() as saved:
                saved.lessons.pop(lesson.key, None)
            if kept:
                self._tell(f"Your work is kept as {kept}")
            then()

        detail = "Your place, guesses and hints in it are forgotten."
        detail += f" Your file {path.name} is kept under a new name." if path.is_file() else ""
        self.push_screen(Confirm(f"Start “{lesson.title}” afresh?", detail), reset)

    def _tell(self, news: str) -> None:
        self.notify(printable(news), markup=False, timeout=SECONDS_FOR_NEWS)
