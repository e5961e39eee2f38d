"""The timeline's screen. It fills in while the script runs, and opens the walk of any pass."""

from __future__ import annotations

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical

from gradwalk import GradwalkError
from gradwalk.model.history import RunHistory
from gradwalk.model.run import TrainingRun
from gradwalk.present import timeline
from gradwalk.present.cursor import Cursor
from gradwalk.present.remarks import counted
from gradwalk.present.run_report import with_run_findings
from gradwalk.script.source import Run, ScriptSpec, SourceError
from gradwalk.script.training import looked_into
from gradwalk.tui.app import BaseApp
from gradwalk.tui.timeline import pages
from gradwalk.tui.walk.keys import bind, keys_page
from gradwalk.tui.walk.walk_screen import WalkScreen
from gradwalk.tui.widgets import bars
from gradwalk.tui.widgets.dialogs import Form, Pager
from gradwalk.tui.widgets.pane import TextPane
from gradwalk.tui.widgets.screen import MainScreen
from gradwalk.tui.widgets.text import line

SECTIONS = {
    "Pass": [
        bind("right", "→", "move(1)", "Later pass"),
        bind("left", "←", "move(-1)", "Earlier pass"),
        bind("home", "home", "choose(1)", "First pass"),
        bind("end", "end", "choose(None)", "Latest pass"),
        bind("slash", "/", "ask", "Type a pass's number"),
        bind("f", "f", "next_finding", "Where the next finding starts"),
        bind("enter", "enter", "open", "Open the walk of this pass"),
        bind("escape", "esc", "escape", "Stop the script, or go back"),
    ],
    "View": [
        bind("m", "m", "measure", "Draw the next measure"),
        bind("s", "s", "sort", "Sort by the next column"),
        bind("v", "v", "group", "Rows: variables or modules"),
        bind("up", "↑", "scroll('table', -1)", "Scroll the table up"),
        bind("down", "↓", "scroll('table', 1)", "Scroll the table down"),
        bind("pageup", "pgup", "scroll('findings', -3)", "Scroll the findings up"),
        bind("pagedown", "pgdn", "scroll('findings', 3)", "Scroll the findings down"),
        bind("e", "e", "export", "Export the timeline"),
        bind("t", "t", "switch_theme", "Light or dark theme"),
        bind("question_mark", "?", "help", "Help"),
        bind("q", "q", "leave", "Quit, or go back"),
    ],
}
INTRODUCTION = (
    "Time runs from left to right, and a pass is one call of backward. Update ÷ weight is the size of the change that "
    "followed a pass, for that of the variable: about 0.001 is usual. A unit is dead if its ReLU has given it no "
    "gradient for 20 passes. Each row is drawn on its own scale, and a column shows the largest of its passes."
)
MARKS = ["▁▄█ low to high   · zero   ! NaN   ∞ infinite   1 where finding 1 starts"]
STATES = {"running": "running", "limit": "stopped at the limit", "interrupted": "stopped", "raised": "raised an error"}


class TimelineScreen(MainScreen):
    BINDINGS: ClassVar[list[BindingType]] = [key for keys in SECTIONS.values() for key in keys]

    def __init__(self, run: TrainingRun, source: ScriptSpec | None = None) -> None:
        """With a `source`, that is run, and takes the place of `run`'s history."""
        super().__init__()
        self.training, self.source, self.problem = run, source, ""
        self.process: Run | None = source.start("timeline") if source else None
        self.view = pages.TimelineView(run.check, timeline.has_many_variables(run.history))
        self.loss_pane, self.table_pane, self.findings_pane = (TextPane(id=x) for x in ("loss", "table", "findings"))
        self.table_pane.more = "more: ↓"

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Vertical(self.loss_pane, self.table_pane, self.findings_pane, id="timeline")
        yield self.bottom_bar

    def on_unmount(self) -> None:
        if self.process:
            self.process.cancel()

    # Following the script

    def tick(self) -> None:
        if self.process and self.process.has_ended():
            process, self.process = self.process, None
            try:
                self._take(process.result())
            except SourceError as error:
                self.problem = str(error).rstrip().rpartition("\n")[2]
                self._take(
                    dataclasses.replace(
                        self.training.history, ending="interrupted" if self.training.passes else "finished"
                    )
                )
            else:
                self.jobs.start(self._look_closer)
        elif self.process and (history := self.process.progress()) and history.passes > self.training.passes:
            self._take(history)

    def _take(self, history: RunHistory) -> None:
        by_module = self.view.by_module if self.training.passes else timeline.has_many_variables(history)
        self.training, self.problem = dataclasses.replace(self.training, history=history), history.error or self.problem
        self.change(check=self.training.check, by_module=by_module)

    async def _look_closer(self) -> None:
        assert self.source
        work = functools.partial(looked_into, self.training.history, self.source)
        self._take(await self.jobs.wait_for("Running the script again, to look into one pass", work))

    # Showing

    def change(self, **changes: Any) -> None:
        self.view = dataclasses.replace(self.view, **changes)
        self.redraw()

    def redraw(self) -> None:
        self.loss_pane.show(functools.partial(pages.loss_page, self.view))
        self.table_pane.show(functools.partial(pages.table_page, self.view), keep_place=True)
        self.findings_pane.show(functools.partial(pages.findings_page, self.view.check, self.problem), keep_place=True)
        self.findings_pane.set_class(not (self.view.check.findings or self.view.check.notes or self.problem), "-empty")
        self.show_bars()

    def show_bars(self) -> None:
        check, state = self.view.check, STATES.get(self.training.history.ending)
        left = line(("gradwalk  ", "key"), (os.path.basename(check.file), "strong"), "  ")
        left = line(left, (f" {state} ", "badge") if state else "")
        verdict = (f"   {counted(len(check.findings), 'finding')}", "cut") if check.findings else ""
        right = line((counted(check.passes, "pass", "passes"), "current"), verdict)
        self.top_bar.show(functools.partial(bars.two_sided, left, right))
        hints = [("←→", "pass"), ("enter", "its walk"), *[("f", "finding")] * bool(check.findings), ("s", "sort")]
        hints += [("m", "measure"), ("v", "variables" if self.view.by_module else "modules"), ("e", "export")]
        leave = "back" if len(self.app.screen_stack) > 1 else "quit"
        self.show_keys([*hints, *[("esc", "stop")] * bool(self.process), ("?", "help"), ("q", leave)])

    # Keys

    @property
    def _columns(self) -> int:
        return max(self.loss_pane.room.width - pages.AXIS, 1)

    def action_choose(self, number: int | None) -> None:
        self.change(chosen=None if number is None else min(max(number, 1), max(self.training.passes, 1)))

    def action_move(self, by: int) -> None:
        self.action_choose(self.view.number + by * max(self.training.passes // self._columns, 1))

    def on_click(self, click: events.Click) -> None:
        if click.widget is self.loss_pane and (spot := click.get_content_offset(self.loss_pane)):
            self.action_choose(timeline.pass_in_column(spot.x - pages.AXIS, self.training.passes, self._columns))

    def action_ask(self) -> None:
        def read(text: str) -> int:
            if not (text.isdecimal() and 1 <= int(text) <= self.training.passes):
                raise GradwalkError(f"Type a number from 1 to {self.training.passes}.")
            return int(text)

        self.app.push_screen(Form("Which pass?", {"": ""}, read, ""), lambda x: self.action_choose(x) if x else None)

    def action_next_finding(self) -> None:
        if starts := sorted(timeline.marked_passes(self.view.check.findings)):
            self.action_choose(next((x for x in starts if x > self.view.number), starts[0]))
        else:
            self.say("There are no findings.")

    def action_measure(self) -> None:
        self.change(measure=_after(self.view.measure, [*timeline.MEASURES]))

    def action_sort(self) -> None:
        self.change(sort_by=_after(self.view.sort_by, [None, *timeline.MEASURES]))

    def action_group(self) -> None:
        self.change(by_module=not self.view.by_module)

    def action_scroll(self, pane: str, rows: int) -> None:
        self.query_one(f"#{pane}").scroll_relative(y=rows, animate=False)

    def action_open(self) -> None:
        number, walks = self.view.number, self.training.walks

        async def open_walk() -> None:
            source = self.source and self.source.but(call=number)
            message = f"Running the script up to pass {number:,}"
            walk = await self.jobs.wait_for(message, source.walk) if source else walks[number]
            walk = with_run_findings(walk, self.view.check, number)
            self.app.push_screen(WalkScreen(Cursor.opening(walk), source))

        if number and (self.source or number in walks):
            self.jobs.start(open_walk)
        elif not self.source:
            kept = ", ".join(map(str, walks)) or "none"
            self.say(f"The passes that were kept are: {kept}. For any other, run gradwalk --timeline on the script.")

    def action_export(self) -> None:
        from gradwalk.export import check_run_destination, export_run

        def read(name: str) -> Path:
            check_run_destination(path := Path(name).expanduser())
            return path

        async def write(path: Path) -> None:
            await self.jobs.wait_for(f"Writing {path}", functools.partial(export_run, self.training, path, self.source))
            self.say(f"Wrote {path}")

        form = Form("Export the timeline to", {"": "timeline.png"}, read, "It may end in png, svg or html.")
        self.app.push_screen(form, lambda path: self.jobs.start(functools.partial(write, path)) if path else None)

    def action_help(self) -> None:
        self.app.push_screen(Pager(functools.partial(keys_page, INTRODUCTION, SECTIONS, MARKS)))

    def action_escape(self) -> None:
        if self.jobs.waiting:
            self.jobs.stop()
            self.show_bars()
        elif self.process:
            self.process.interrupt()
        elif len(self.app.screen_stack) > 1:
            self.action_leave()

    def action_leave(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.app.pop_screen()
        else:
            self.app.exit()


class TimelineApp(BaseApp):
    CSS_PATH = "../app.tcss"

    def __init__(self, run: TrainingRun, source: ScriptSpec | None = None) -> None:
        super().__init__()
        self._opening = run, source

    def get_default_screen(self) -> TimelineScreen:
        return TimelineScreen(*self._opening)


def _after(item: Any, choices: list[Any]) -> Any:
    return choices[(choices.index(item) + 1) % len(choices)]
