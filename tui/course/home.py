"""The home screen: choose a lesson or an example."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.geometry import Size

from gradwalk import GradwalkError
from gradwalk.course import catalog, running, suggestions, workfile
from gradwalk.course.catalog import Script, StudyRoute
from gradwalk.course.progress import Progress
from gradwalk.present.cursor import Cursor
from gradwalk.script.source import ScriptSpec
from gradwalk.tui.course import home_sheet, keys
from gradwalk.tui.course.home_sheet import COURSE, EXAMPLES, Entry
from gradwalk.tui.course.page_screen import OpenLesson
from gradwalk.tui.course.text_buffer import SheetPane
from gradwalk.tui.walk.walk_screen import WalkScreen
from gradwalk.tui.widgets.dialogs import Pager
from gradwalk.tui.widgets.pane import PaneContent
from gradwalk.tui.widgets.screen import MainScreen
from gradwalk.tui.widgets.text import verbatim

if TYPE_CHECKING:
    from gradwalk.tui.course.app import CourseApp

ROOMY = Size(100, 30)  # A smaller screen has the panes on the right in brief.


class HomeScreen(MainScreen):
    BINDINGS: ClassVar[list[BindingType]] = [*keys.HOME, *keys.ANYWHERE]
    app: CourseApp

    def __init__(self) -> None:
        super().__init__()
        self.list_pane, self.about_pane = SheetPane(id="list"), SheetPane(id="about")
        self.list_pane.more, self.about_pane.more = "▼ more below: ↓", ""
        self.routes_pane = SheetPane(id="routes")
        self.entries = home_sheet.entries(self.progress)
        self.route: StudyRoute = catalog.ROUTES[0]
        self.chosen = 0
        self._point_after(next((x.script for x in self.entries if x.script.key == self.progress.latest), None))

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Container(self.list_pane, Container(self.about_pane, self.routes_pane, id="side"), id="body")
        yield self.bottom_bar

    @property
    def progress(self) -> Progress:
        return self.app.store.progress

    @property
    def entry(self) -> Entry:
        return self.entries[self.chosen]

    def next_after(self, lesson: Script | None) -> Script | None:
        """The next lesson to do on the route, or else in the course. A teacher's lesson leads to none."""
        if lesson and lesson not in catalog.LESSONS:
            return None
        on_route = suggestions.next_after(lesson, self.route.lessons, self.progress)
        is_on_route = lesson in self.route.lessons
        return (on_route if is_on_route else None) or suggestions.next_after(lesson, catalog.LESSONS, self.progress)

    def return_from(self, lesson: Script) -> None:
        self.app.store.refresh()
        self.entries = home_sheet.entries(self.progress)
        self._point_after(lesson)
        self.redraw()

    def _point_after(self, lesson: Script | None) -> None:
        """Put the cursor on this lesson if it is unfinished, and otherwise on the next to do."""
        target = lesson if lesson and suggestions.is_to_do(lesson, self.progress) else self.next_after(lesson) or lesson
        self._point_at(target)

    def _point_at(self, target: Script | None) -> None:
        self.chosen = next((number for number, x in enumerate(self.entries) if x.script == target), 0)

    # Showing

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        write_list = functools.partial(home_sheet.write_list, self.entries, self.chosen, self.route, self.progress)
        self.list_pane.show(write_list, (COURSE, "strong"))
        is_brief = self.app.size.width < ROOMY.width or self.app.size.height < ROOMY.height
        write_about = functools.partial(home_sheet.write_about, self.entry, self.progress, is_brief)
        self.about_pane.show(write_about, ("About", "strong"))
        write_routes = functools.partial(home_sheet.write_routes, self.route, self.progress, is_brief)
        self.routes_pane.show(write_routes, ("Routes", "strong"), prompt="tab: next route")
        self.show_bars()
        self.call_after_refresh(self._follow_cursor)

    def _follow_cursor(self) -> None:
        row = self.list_pane.sheet.anchors.get(str(self.chosen), 0)
        self.list_pane.bring_into_view(range(row, row + 1))

    def show_bars(self) -> None:
        self.top_bar.show(functools.partial(home_sheet.top_bar, self.progress))
        hints = [("enter", home_sheet.verb(self.entry, self.progress)), ("↑↓", "choose"), ("tab", "route")]
        if self.entry.section != EXAMPLES:
            state = self.progress.of(self.entry.script.key).state
            hints += [("s", "unskip" if state == "skipped" else "skip")] if state != "done" else []
            hints += [("r", "reset")]
        self.show_keys([*hints, ("←→", "part"), ("t", "theme"), ("?", "help"), ("q", "quit")])

    # Choosing

    def action_move(self, by: int) -> None:
        self.chosen = max(0, min(self.chosen + by, len(self.entries) - 1))
        self.redraw()

    def action_move_part(self, by: int) -> None:
        """Go to the first entry under the next heading, or back to the nearest such entry."""
        firsts = [n for n, x in enumerate(self.entries) if not n or x.heading != self.entries[n - 1].heading]
        ahead = [n - self.chosen for n in firsts if (n - self.chosen) * by > 0]
        self.action_move(min(ahead, key=abs, default=0))

    def action_next_route(self) -> None:
        self._follow(catalog.ROUTES[(catalog.ROUTES.index(self.route) + 1) % len(catalog.ROUTES)])

    def _follow(self, route: StudyRoute) -> None:
        self.route = route
        self._point_at(suggestions.suggested(route.lessons, self.progress) or route.lessons[0])
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        """Follow the clicked route, or choose the clicked row, or open that if it was chosen already."""
        if (spot := event.get_content_offset(self.routes_pane)) is not None:
            anchors = self.routes_pane.sheet.anchors
            self._follow([x for x in catalog.ROUTES if anchors[x.whom] <= spot.y][-1])
        spot, anchors = event.get_content_offset(self.list_pane), self.list_pane.sheet.anchors
        for number in range(len(self.entries)):
            if spot is not None and anchors.get(str(number)) == spot.y + self.list_pane.scroll_offset.y:
                self.action_open() if number == self.chosen else self.action_move(number - self.chosen)

    def action_open(self) -> None:
        self.jobs.start(functools.partial(self._open, self.entry))

    async def _open(self, entry: Entry) -> None:
        script, message = entry.script, f"Opening “{entry.title}”"
        try:
            if entry.section == EXAMPLES:
                source = ScriptSpec(os.fspath(script.path), quiet=True)
                walk = await self.jobs.wait_for(message, source.walk)
                self.app.push_screen(WalkScreen(Cursor.opening(walk), source))
            else:
                script = running.for_file(script, workfile.locate(script, self.progress.of(script.key).file))
                story = await self.jobs.wait_for(message, functools.partial(running.read, script))
                self.app.open_lesson(OpenLesson(script, story))
        except GradwalkError as error:
            self.app.push_screen(Pager(functools.partial(_failure_page, script, str(error))))

    def action_cancel(self) -> None:
        self.jobs.stop()
        self.app.clear_notifications()
        self.show_bars()

    def on_screen_suspend(self) -> None:
        """Stop opening a lesson, so that it cannot arrive on top of a dialog."""
        self.jobs.stop()
        self.show_bars()

    def action_skip(self) -> None:
        if self.entry.section != EXAMPLES:
            with self.app.store.editing() as saved:
                record = saved.of(self.entry.script.key)
                record.skipped = not (record.skipped or record.done)
            self.redraw()

    def action_reset(self) -> None:
        if self.entry.section != EXAMPLES:
            self.app.ask_to_reset(self.entry.script, None, self.redraw)

    def action_help(self) -> None:
        self.app.push_screen(Pager(keys.home_help))


def _failure_page(script: Script, message: str, room: Size) -> PaneContent:
    title = (f"✗ {script.path.name} did not open", "cut")
    return PaneContent(title, verbatim(message.rstrip(), room.width), ("esc closes", "faint"))
