"""The timeline in the app."""

import inspect

from helpers import write_script

from gradwalk.model.history import RunHistory
from gradwalk.model.run import TrainingRun
from gradwalk.script.source import ScriptSpec
from gradwalk.tui.timeline.screen import TimelineApp, TimelineScreen

LOOP = """
    small, large = gw.tensor(1.0, requires_grad=True), gw.tensor(10.0, requires_grad=True)
    for step in range({steps}):
        loss = small**2 + large**2
        loss.backward()
        with gw.no_grad():
            small -= 0.25 * small.grad
            large -= 0.25 * large.grad
        {last}
"""


def app_for(folder, steps, last):
    path = str(write_script(folder, inspect.cleandoc(LOOP.format(steps=steps, last=last))))
    return TimelineApp(TrainingRun(RunHistory(path)), ScriptSpec(path, quiet=True))


async def test_choosing_a_pass_shows_its_numbers_and_opens_its_walk(using, tmp_path):
    async with using(app_for(tmp_path, 8, "small.grad = large.grad = None"), (80, 24)) as user:
        await user.until(lambda: user.view.training.history.ending == "finished")
        await user.press("home", "right", "right")
        assert "loss = 6.31" in user.screen and "No findings" in user.screen  # 101 ÷ 16
        assert user.screen.index(" small ") < user.screen.index(" large ")
        await user.press("s")
        assert user.screen.index(" large ") < user.screen.index(" small ") and "↓ gradient" in user.screen
        await user.press("enter")
        await user.finish_job()
        assert user.scene.walk.find("large").grad == 5
        await user.press("q")
        assert isinstance(user.view, TimelineScreen) and user.view.view.number == 3


async def test_it_fills_in_while_the_script_runs_and_escape_stops_that(using, tmp_path):
    async with using(app_for(tmp_path, 10**9, "__import__('time').sleep(0.05)"), (100, 30)) as user:
        await user.until(lambda: user.view.view.check.findings)
        assert " running " in user.screen and "1: not_cleared, line 6, from pass 2" in user.screen
        await user.press("f", "escape")
        await user.until(lambda: not user.view.process)
        assert " stopped " in user.screen and "▲ pass 2" in user.screen


async def test_a_walk_leads_to_the_timeline_and_back(opened, script):
    async with opened(*script(LOOP.format(steps=5, last="pass"))) as user:
        await user.press("l")
        await user.until(lambda: isinstance(user.view, TimelineScreen) and user.view.training.passes == 5)
        await user.press("q")
        assert user.scene.walk.find("small").grad == 2


async def test_the_walk_of_a_flagged_pass_has_the_finding_of_the_run(using, tmp_path):
    async with using(app_for(tmp_path, 8, "pass"), (80, 24)) as user:
        await user.until(lambda: user.view.training.history.ending == "finished")
        await user.press("home", "enter")
        await user.finish_job()
        assert "No findings" in user.why  # It starts at pass 2.
        await user.press("q", "f", "enter")
        await user.finish_job()
        assert "never cleared, from pass 2. Line 6 adds to .grad" in user.why
        assert "1 finding" in user.screen and "No findings" not in user.screen
        await user.press("f")
        assert "never cleared" in user.why
