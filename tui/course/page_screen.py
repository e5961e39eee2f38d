"""What every page of a lesson has: text, a figure beside or under it, and the keys that move about."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from gradwalk.course import catalog, running
from gradwalk.course.catalog import Script
from gradwalk.course.markup import plain
from gradwalk.course.progress import Record
from gradwalk.course.story import Figure, Story
from gradwalk.present.cursor import Cursor
from gradwalk.present.steps import title
from gradwalk.tui.course.page_layout import FigureSize, PageLayout, lay_out
from gradwalk.tui.course.text_buffer import END, Sheet, SheetPane, prose
from gradwalk.tui.graph.graph_pane import GraphPane
from gradwalk.tui.walk.step_page import step_page
from gradwalk.tui.walk.walk_screen import WalkScreen
from gradwalk.tui.widgets import bars
from gradwalk.tui.widgets.pane import PaneContent, TextPane
from gradwalk.tui.widgets.screen import MainScreen
from gradwalk.tui.widgets.text import Part, clipped, line

if TYPE_CHECKING:
    from gradwalk.tui.course.app import CourseApp

SECONDS_FOR_A_REMARK = 4


class OpenLesson(NamedTuple):
    """A lesson that is open."""

    lesson: Script
    story: Story
    file: Path | None = None  # The student's, if they named one.

    @property
    def last(self) -> int:
        """The number of its last page, from 0. The exercise counts as a page."""
        return len(self.story.pages) - (not self.story.tasks)


class PageScreen(MainScreen):
    app: CourseApp

    def __init__(self, visit: OpenLesson, number: int) -> None:
        super().__init__()
        self.visit, self.number = visit, number
        self.figure: Figure | None = None
        self.cursor: Cursor | None = None
        self.wants_figure: bool | None = None  # None leaves it to the room that the text can spare.
        self.page_layout = PageLayout(Size())
        self._figure_size: FigureSize | None = None
        self._figure_count = 0
        self.text_pane, self.reference_pane, self.step_pane = (
            SheetPane(),
            SheetPane(id="reference"),
            TextPane(id="step"),
        )
        self.graph_pane = GraphPane(every_name=True)
        self.graph_pane.can_focus = self.step_pane.can_focus = False
        self.step_pane.more, self.reference_pane.more = "more: w", ""
        self._column = Container(self.text_pane, self.reference_pane)
        self._figure_panes = Container(self.graph_pane, self.step_pane, id="figure")
        self._figure_panes.display = self.reference_pane.display = False

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Container(self._column, self._figure_panes, id="body")
        yield self.bottom_bar

    # What each kind of page supplies

    @property
    def figures(self) -> list[Figure]:
        """The figures that the student may see now."""
        raise NotImplementedError

    def show_text(self) -> None:
        """Hand the page's text to `show_page`."""
        raise NotImplementedError

    def show_reference(self) -> None:
        """Fill the pane that takes the room under a short text."""
        raise NotImplementedError

    def hints(self) -> list[bars.Hint]:
        raise NotImplementedError

    def go_on(self) -> None:
        """What enter does once there is nothing more to read."""
        raise NotImplementedError

    # Progress

    @property
    def record(self) -> Record:
        return self.app.store.progress.of(self.visit.lesson.key)

    @contextlib.contextmanager
    def recording(self) -> Iterator[Record]:
        with self.app.store.editing() as saved:
            saved.latest = self.visit.lesson.key
            yield saved.of(self.visit.lesson.key)

    @property
    def onwards(self) -> str:
        """Where enter leads from the end of the lesson."""
        return "next lesson" if self.app.home.next_after(self.visit.lesson) else "home"

    def finish(self) -> None:
        self.app.go_home(self.visit.lesson)  # That puts the cursor on the next lesson.
        if self.app.home.next_after(self.visit.lesson):
            self.app.home.action_open()

    # Showing

    @property
    def is_figure_hidden(self) -> bool:
        return self.page_layout.figure == "hidden"

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        figures = self.figures
        if not any(figure is self.figure for figure in figures):
            self._take(next(iter(figures), None))
        elif len(figures) > self._figure_count:  # A guess has revealed another.
            self._take(figures[self._figure_count])
            self.wants_figure = None
        self._figure_count = len(figures)
        if self.cursor:
            self.graph_pane.show(self.cursor)
            self.step_pane.show(functools.partial(_step_page, self.cursor))
        self.show_text()
        self.show_bars()

    def show_page(self, write: Callable[[Sheet], None], title: Part, note: Part = "", prompt: str = "") -> None:
        """Lay the screen out for this text, and show it."""
        room = Size(self.app.size.width, max(self.app.size.height - 2, 0))  # Less the two bars.
        layout = lay_out(room, write, self._figure_size, self.wants_figure)
        if layout != self.page_layout:
            self._arrange(layout)
        self.text_pane.more = SheetPane.more
        if self.cursor and self.is_figure_hidden:
            self.text_pane.more += " · z shows the figure"
        elif layout.is_crowded:
            self.text_pane.more += " · z hides the figure"
        self.text_pane.show(write, title, note, "enter: the figure" if self.is_figure_due else prompt)
        if layout.has_reference:
            self.show_reference()

    @property
    def is_figure_due(self) -> bool:
        """Whether enter, at the foot of the text, leads to a figure that has had no room so far."""
        return False

    def _arrange(self, layout: PageLayout) -> None:
        self.page_layout, is_under = layout, layout.figure == "under"
        self.set_class(is_under, "-under")
        self._column.styles.width = layout.text.width
        self._column.styles.height = layout.text.height if is_under else "100%"
        self.text_pane.styles.height = layout.text.height
        self.step_pane.styles.height = layout.step_height or "100%"
        self.reference_pane.display, self._figure_panes.display = layout.has_reference, not self.is_figure_hidden

    def _take(self, figure: Figure | None) -> None:
        """Put a figure on show: a story's at its first step, and the student's own at its end."""
        self.figure, self.cursor, self._figure_size = figure, None, None
        if figure:
            self.cursor = Cursor.opening(figure.walk).at(0 if figure.number else len(figure.walk.full.steps))
            self._figure_size = FigureSize(self.cursor)

    def show_bars(self) -> None:
        self.top_bar.show(functools.partial(_top_bar, self.visit, self.number))
        self.show_keys([*self.hints(), ("esc", "home"), ("?", "help"), ("q", "quit")])

    def figure_hints(self) -> list[bars.Hint]:
        if self.is_figure_hidden:
            return [("z", "show figure"), ("w", "full view")] if self.cursor else []
        others = [("v", "next figure")] if self.figures[1:] else []
        return [("←→", "step"), ("w", "full view"), *others, ("z", "hide figure")]

    def remark(self, words: str) -> None:
        """Answer a key in the bottom line, where that hides none of the text."""
        self.bottom_bar.show(lambda room: PaneContent("", [clipped((words, "current"), room.width)]))
        self.set_timer(SECONDS_FOR_A_REMARK, self.show_bars)

    def tick(self) -> None:
        self.text_pane.play_on()

    # Reading

    def action_go_on(self) -> None:
        if not self.text_pane.has_more:
            self.go_on()
        elif self.page_layout.is_crowded and not self.is_figure_hidden:
            self.show_figure(False)
        else:
            self.action_leaf(1)

    def action_move(self, by: int) -> None:
        self.text_pane.move(by)

    def action_leaf(self, by: int) -> None:
        self.text_pane.move(by * max(self.text_pane.size.height - 2, 1))

    def action_turn(self, by: int) -> None:
        if self.number != (self.visit.last if by > 0 else 0):
            self.jobs.stop()
            self.app.turn_to(self.visit, self.number + by)

    # The figure

    def action_step(self, by: int) -> None:
        if self.cursor is None:
            self.remark("There is no figure to step through. Enter goes on, and p goes back a page.")
            return
        if self.is_figure_hidden:
            self.show_figure(True)
        else:
            self.cursor = self.cursor.at(self.cursor.position + by)
            self.redraw()

    def action_zoom(self) -> None:
        if self.cursor:
            self.show_figure(self.is_figure_hidden)

    def show_figure(self, is_wanted: bool) -> None:
        """Show or hide the figure. A text that was read to its foot stays there."""
        was_at_foot = not self.text_pane.has_more
        self.wants_figure = is_wanted
        self.redraw()
        if was_at_foot:
            self.text_pane.reveal(END)

    def action_next_figure(self) -> None:
        if figures := self.figures:
            self._take(figures[([x is self.figure for x in figures].index(True) + 1) % len(figures)])
            self.show_figure(True)

    def action_walk(self) -> None:
        self.open_walk(self.cursor)

    def on_graph_pane_clicked(self, click: GraphPane.Clicked) -> None:
        self.open_walk(self.cursor and self.cursor.but(selected=click.node))

    def open_walk(self, cursor: Cursor | None) -> None:
        if cursor and self.figure:
            source = running.source(self.visit.lesson, self.figure) if self.figure.number else None
            self.app.push_screen(WalkScreen(cursor, source))
        else:
            self.remark("There is no figure to open.")

    # The lesson

    def action_escape(self) -> None:
        self.jobs.stop()
        self.app.go_home(self.visit.lesson)

    def action_skip(self) -> None:
        with self.recording() as record:
            record.skipped = not record.done
        self.jobs.stop()
        self.app.go_home(self.visit.lesson)
        if record.skipped:
            self.app.home.say(f"Skipped “{plain(self.visit.story.title)}”. You can open it again at any time.")

    def action_reset(self) -> None:
        def restart() -> None:
            self.jobs.stop()
            self.app.turn_to(self.visit, 0)

        self.app.ask_to_reset(self.visit.lesson, self.visit.file, restart)


def _step_page(cursor: Cursor, room: Size) -> PaneContent:
    heading = title(cursor)
    return step_page(cursor, room, "w, then enter,")._replace(note=(f"{heading.number} of {heading.total}", "faint"))


def _top_bar(visit: OpenLesson, number: int, room: Size) -> PaneContent:
    lesson, pages = visit.lesson, len(visit.story.pages)
    name = f"Lesson {catalog.LESSONS.index(lesson) + 1}: " if lesson in catalog.LESSONS else ""
    place = f"page {number + 1} of {pages}" if number < pages else "exercise"
    right = line((place, "current"), "  ", bars.track(number + 1, visit.last + 1))
    left = line(("gradwalk  ", "key"), name, prose(visit.story.title, "strong"))
    return bars.two_sided(left, right, room)
