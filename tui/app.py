"""The app: it holds the scene, turns keys into new scenes, and hands each to the panes."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from textual.app import App, ComposeResult, SystemCommand
from textual.binding import BindingType
from textual.containers import Grid
from textual.geometry import Size
from textual.screen import Screen

from gradwalk.model import Walk
from gradwalk.model.wording import printable
from gradwalk.script.source import Source
from gradwalk.tui import bars, moves, theme
from gradwalk.tui.graph_pane import GraphPane
from gradwalk.tui.keys import KEYS, help_page
from gradwalk.tui.pane import Bar, Page, TextPane
from gradwalk.tui.plot_page import plot_page
from gradwalk.tui.runner import Runner
from gradwalk.tui.scene import Scene
from gradwalk.tui.source_pane import SourcePane
from gradwalk.tui.stage import Mode
from gradwalk.tui.step_page import step_page
from gradwalk.tui.why_page import has_little_to_say, problem_page, verdict_page, why_page

SECONDS_PER_STEP = 1.2
SECONDS_PER_TICK = 0.25
HEIGHTS = [(0, "-short"), (28, "-medium"), (38, "-tall")]  # The classes that app.tcss lays out.
NEXT_MODE: dict[Mode, Mode] = {"all": "live", "live": "ops", "ops": "all"}


class WalkApp(App[None]):
    TITLE = "gradwalk"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [*KEYS]
    VERTICAL_BREAKPOINTS = HEIGHTS

    def __init__(self, walk: Walk, source: Source | None = None) -> None:
        super().__init__()
        self.scene = Scene.opening(walk)
        self.runner = Runner(self, source)
        self.typed_expression = ""
        self.is_playing = False
        self._query = ""
        self.graph_pane, self.source_pane = GraphPane(self.scene), SourcePane(self.scene)
        self.step_pane, self.why_pane, self.plot_pane = TextPane(id="step"), TextPane(id="why"), TextPane(id="plot")
        self.panes = Grid(self.graph_pane, self.source_pane, self.step_pane, self.why_pane, self.plot_pane)
        self.top_bar, self.bottom_bar = Bar(), Bar()
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        # Assigning to `theme` would parse and apply every style a second time before the first screen.
        self.set_reactive(App.theme, theme.DARK.name)
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> Screen[Any]:
        """It starts with the class for its height, so that the first screen is laid out only once."""
        return Screen(classes=[name for height, name in HEIGHTS if height <= self.size.height][-1])

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield self.panes
        yield self.bottom_bar

    def on_mount(self) -> None:
        self._player = self.set_interval(SECONDS_PER_STEP, self._play_on, pause=True)
        self.set_interval(SECONDS_PER_TICK, self._tick)
        self.show(self.scene)

    def on_unmount(self) -> None:
        self.runner.stop()

    def _tick(self) -> None:
        if len(self.screen_stack) == 1:  # A form asks about the walk on show, so a reload waits for it to close.
            self.runner.reload_if_saved()
        if self.runner.waiting:
            self.show_bars()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command_palette" or len(self.screen_stack) == 1

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in KEYS:
            yield SystemCommand(
                key.description, f"Key: {key.key_display}", functools.partial(self.run_action, key.action)
            )

    # Showing

    def show(self, scene: Scene, keep_playing: bool = False) -> None:
        self.scene = scene
        if not keep_playing:
            self.is_playing = False
            self._player.pause()
        self.graph_pane.show(scene)
        self.source_pane.show(scene)
        self.step_pane.show(functools.partial(step_page, scene))
        self.plot_pane.show(functools.partial(plot_page, scene))
        if self.runner.problem and scene.selected is None:
            self.report(functools.partial(problem_page, self.runner.problem))
        else:
            self.report(functools.partial(why_page, scene), has_little_to_say(scene))
        self.show_bars()

    def show_bars(self) -> None:
        tags = {
            "✗ out of date": self.runner.problem,
            "what-if: r undoes": self.runner.source and self.runner.source.edits,
            "predict": self.scene.is_predicting,
        }
        self.top_bar.show(functools.partial(bars.top_bar, self.scene, [tag for tag, is_on in tags.items() if is_on]))
        if wait := self.runner.waiting:
            self.bottom_bar.show(functools.partial(bars.progress_bar, wait.message, time.monotonic() - wait.since))
        else:
            self.bottom_bar.show(functools.partial(bars.key_hints, self.scene, self.is_playing))

    def report(self, write: Callable[[Size], Page], is_brief: bool = False) -> None:
        """Show a page in the why pane, until the next move. A brief one leaves its room to the step."""
        self.panes.set_class(is_brief, "-brief-why")
        self.why_pane.show(write)

    def say(self, message: str) -> None:
        self.clear_notifications()
        self.notify(printable(message), markup=False)

    # Walking

    def action_step(self, by: int) -> None:
        if by > 0 and self.scene.awaits_guess:
            self._guess()
        else:
            self.show(self.scene.at(self.scene.position + by))

    def action_go(self, where: str) -> None:
        scene = self.scene
        start = -len(scene.stage.computed)
        places = {
            "forward": start,
            "backward": start if scene.stage.mode == "ops" else 0,
            "end": len(scene.graph.steps),
        }
        self.show(scene.at(places[where]))

    def action_play(self) -> None:
        if self.is_playing:
            self.show(self.scene)
            return
        if self.scene.position == len(self.scene.graph.steps) - 1:
            self.action_go("backward" if self.scene.graph.steps else "forward")
        self.is_playing = True
        self._player.reset()
        self.show_bars()

    def _play_on(self) -> None:
        scene = self.scene.at(self.scene.position + 1)
        self.show(scene, keep_playing=scene.at(scene.position + 1).position > scene.position)

    def action_predict(self) -> None:
        scene = moves.in_mode(self.scene, "all") if self.scene.stage.mode == "ops" else self.scene
        self.show(scene.but(guessed=None if scene.is_predicting else max(scene.position, 0)).at(scene.position))

    def _guess(self) -> None:
        from gradwalk.tui.guessing import question

        scene, asked = self.scene, question(self.scene)

        def reveal(verdict: str) -> None:
            self.show(scene.but(guessed=scene.position + 1).at(scene.position))
            self.report(functools.partial(verdict_page, verdict), is_brief=True)

        self._ask(
            f"What is {asked.name} from this step?", "", asked.judge, reveal, "Within 5% counts. Type ? to give up."
        )

    # Asking

    def action_select(self, by: int) -> None:
        self.show(self.scene.but(selected=self.graph_pane.neighbour(by)))

    def action_why(self) -> None:
        self.show(self.scene.but(selected=self.scene.subject.id))

    def on_graph_pane_clicked(self, click: GraphPane.Clicked) -> None:
        self.show(self.scene.but(selected=click.node))
        if click.is_double:
            self.action_open()

    def action_dismiss(self) -> None:
        self.runner.stop()
        self.clear_notifications()
        self.set_focus(None)
        self.show(self.scene.but(selected=None))

    def action_next_cut(self) -> None:
        self._jump([node.id for node in reversed(self.scene.walk.nodes) if node.is_cut], "Nothing cuts this graph.")

    def action_next_finding(self) -> None:
        walk = self.scene.walk
        self._jump(
            list(dict.fromkeys(walk.graph[finding.node].id for finding in walk.findings)), "There are no findings."
        )

    def action_search(self) -> None:
        def search(query: str) -> None:
            self._query = query
            if query:
                self.action_next_hit()

        self._ask("Search by name, op, expression or reason", self._query, str, search, "n goes on to the next hit.")

    def action_next_hit(self) -> None:
        if self._query:
            self._jump(moves.matches(self.scene.walk, self._query), f"No node matches {self._query}")
        else:
            self.action_search()

    def _jump(self, ids: list[int], if_none: str) -> None:
        if ids:
            self.show(moves.jumped(self.scene, moves.following(self.scene, ids)))
        else:
            self.say(if_none)

    # Viewing

    def action_open(self) -> None:
        scene = self.scene
        if scene.awaits_guess and scene.selected is None:
            self._guess()
        elif scene.subject.folds is None:
            self.say(f"{scene.subject.label} is not folded. Nodes marked ⊞ open.")
        else:
            self.show(moves.refolded(scene, scene.stage.closed - {scene.subject.folds}))

    def action_close(self) -> None:
        node = self.scene.subject
        if node.group is None:
            self.say(f"{node.label} is not inside a loop, a function or a composite.")
        else:
            self.show(moves.refolded(self.scene, self.scene.stage.closed | {node.group}))

    def action_open_all(self) -> None:
        stage = self.scene.stage
        composites = frozenset(group.id for group in stage.walk.groups if group.kind == "composite")
        overview = stage.walk.overview(backward=stage.mode == "ops")
        self.show(moves.refolded(self.scene, overview if stage.closed <= composites else composites))

    def action_mode(self) -> None:
        mode = NEXT_MODE[self.scene.stage.mode]
        # The backward graph holds every answer, so predict mode passes it by.
        self.show(moves.in_mode(self.scene, "all" if mode == "ops" and self.scene.is_predicting else mode))

    def action_layout(self) -> None:
        if not self.graph_pane.switch_layout():
            self.say("This graph is too large or too tangled for boxes. Fold part of it with backspace.")

    def action_page(self, by: int) -> None:
        """Scroll the pane with the focus or, if none has it, the first that has more to show that way."""
        texts = (self.step_pane, self.why_pane)
        unfinished = (pane for pane in texts if 0 <= pane.scroll_offset.y + by <= pane.max_scroll_y)
        pane = self.focused or next(unfinished, self.graph_pane)
        pane.scroll_relative(y=by * max(pane.size.height - 1, 1), animate=False)

    def action_switch_theme(self) -> None:
        self.theme = (theme.LIGHT if self.current_theme.dark else theme.DARK).name
        self.show(self.scene)

    def action_plot(self) -> None:
        self._read(functools.partial(plot_page, self.scene))

    def action_help(self) -> None:
        self._read(help_page)

    # Dialogs are imported on first use, which keeps their widgets out of the time to the first screen.

    def _read(self, write: Callable[[Size], Page]) -> None:
        from gradwalk.tui.dialogs import Reader

        self.show(self.scene)
        self.push_screen(Reader(write))

    def _ask(
        self, question: str, value: str, read: Callable[[str], str], then: Callable[[str], None], hint: str
    ) -> None:
        from gradwalk.tui.dialogs import Form

        self.show(self.scene)
        self.push_screen(
            Form(question, {"": value}, read, hint), lambda answer: None if answer is None else then(answer)
        )

    def action_experiment(self, name: str) -> None:
        """Start the function of this name in experiments.py."""
        from gradwalk.tui import experiments

        self.show(self.scene)
        if self.runner.waiting:
            self.say(f"{self.runner.waiting.message}. Wait for that, or press esc to cancel it.")
        else:
            self.runner.start(functools.partial(getattr(experiments, name), self))

    def action_reload(self) -> None:
        self.runner.start(self.runner.reload)
