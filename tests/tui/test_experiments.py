"""The keys that run the code again, and export."""

from pathlib import Path

import gradwalk as gw
from gradwalk.script import source as sources

MODEL = """
x = gw.tensor(2.0, requires_grad=True)
y = np.tanh(x)
loss = y * 3
loss.backward()
"""


def rewrite(source, old, new):
    path = Path(source.path)
    path.write_text(path.read_text().replace(old, new))


async def test_what_if_changes_the_value_and_the_verdicts(opened, script):
    async with opened(*script(MODEL)) as user:
        await user.press("right", "i")
        await user.answer("0", "complex")
        assert "The dtype is one of" in user.screen
        await user.answer("0", "float64")
        await user.finish_job()
        assert (user.scene.current.label, user.scene.walk.find("x").grad) == ("y", 3)
        assert "what-if" in user.screen

        await user.press("i")
        await user.answer(None, "int64")
        await user.finish_job()
        assert user.scene.walk.find("x").reason == "int_dtype"
        assert "stop at y y = tanh(x) x = 0 Nothing goes on past x: x on line 3 holds int64" in user.step

        await user.press("i")
        await user.answer(None, "float32", "false")
        await user.finish_job()
        assert (user.scene.walk.find("x").reason, user.scene.walk.find("x").dtype) == ("constant", "float32")
        assert "There is no backward pass" in user.step

        await user.press("r")
        await user.finish_job()
        assert (user.scene.walk.find("x").value, user.scene.position) == (2, 0)
        assert "what-if" not in user.screen


async def test_nudge_puts_the_finite_difference_beside_the_gradient(opened, example):
    async with opened(*example("argmax")) as user:
        await user.press("w", "d")
        assert "Select an input first" in user.message
        await user.press("end", "d")
        await user.answer("2, 0")
        assert "Give an index from [0, 0] to [1, 1]" in user.screen
        await user.answer("[1, 0]")
        await user.finish_job()
        assert "Nudge w[1, 0] finite difference 0.04317" in user.why
        assert "gradient 0.04317" in user.why
        assert "They agree" in user.why


async def test_nudge_finds_a_slope_that_a_detach_hides(opened, script):
    async with opened(*script(MODEL.replace("y * 3", "y * x.detach()"))) as user:
        await user.press("d")
        await user.finish_job()
        assert "They differ" in user.why


async def test_a_typed_expression_replaces_the_script_until_a_reload(opened, example):
    async with opened(*example("argmax")) as user:
        await user.press("x")
        await user.answer("flor(x) * y  x=2.5 y=3")
        assert "Did you mean floor?" in user.screen
        assert "│   ^^^^ " in user.screen
        await user.answer("floor(x) * y  x=2.5 y=3")
        await user.finish_job()
        assert user.scene.walk.find("x").reason == "zero_tangent"
        assert "loss = floor(x) * y" in user.screen
        await user.press("r")
        await user.finish_job()
        assert user.scene.walk.title == "argmax.py"


async def test_saving_reloads_and_an_error_keeps_the_last_good_graph(opened, script):
    walk, source = script(MODEL)
    async with opened(walk, source) as user:
        await user.press("right")
        rewrite(source, "y * 3", "np.exp(y * 3) + 1")
        await user.until(lambda: user.scene.walk is not walk)
        assert (user.scene.current.label, user.scene.position) == ("y", 3)

        good = user.scene.walk
        rewrite(source, "loss.backward()", "raise ValueError('[b]no[/b]')")
        await user.until(lambda: user.view.runner.problem)
        assert user.scene.walk is good
        assert "ValueError: [b]no[/b]" in user.screen
        assert "out of date" in user.screen

        rewrite(source, "raise ValueError('[b]no[/b]')", "loss.backward()")
        await user.until(lambda: user.scene.walk is not good)
        assert user.scene.current.label == "y"
        assert "out of date" not in user.screen


async def test_a_script_that_never_ends_can_be_cancelled_or_left(opened, script):
    walk, source = script(MODEL)
    async with opened(walk, source) as user:
        rewrite(source, "loss.backward()", "import time; time.sleep(1000)")
        await user.until(lambda: sources._running)
        await user.press("right", "k")
        assert "Running model.py…" in user.screen
        assert "press esc to cancel" in user.message
        assert user.scene.position == 1
        await user.press("escape")
        await user.finish_job()
        assert (user.scene.walk, sources._running, user.view.runner.waiting) == (walk, set(), None)
        await user.press("r")
        await user.until(lambda: sources._running)
        await user.pilot.press("q")
    assert not sources._running


async def test_kernels_for_cpu_and_cuda(opened, example):
    async with opened(*example("argmax")) as user:
        await user.press("right", "right", "k")
        await user.finish_job()
        assert "CPU kernel of scores" in user.screen
        assert "def kernel(start, stop, operands):" in user.screen
        await user.press("right")
        assert "@cuda.jit" in user.screen
        await user.press("escape", "f", "k")
        await user.finish_job()
        assert "b is in no fused kernel" in user.message


async def test_a_walk_without_its_source_says_why_it_cannot_run(opened, example):
    async with opened(example("argmax")[0]) as user:
        for key, what in {"i": "What-if", "d": "A nudge", "r": "A reload", "k": "A kernel"}.items():
            await user.press(key)
            await user.finish_job()
            assert user.message.startswith(f"{what} needs to run the code")


async def test_export_asks_before_overwriting(opened, example, tmp_path):
    path = tmp_path / "[b]walk.json"
    path.write_text("mine")
    async with opened(*example("argmax")) as user:
        for reply in "ny":
            assert path.read_text() == "mine"
            await user.press("e")
            await user.answer(str(path))
            assert "Overwrite this file?" in user.screen
            await user.press(reply)
            await user.finish_job()
        assert user.message == f"Wrote {path}"
        assert gw.load_walk(path).find("b").reason == "argmax"


async def test_export_draws_the_current_step_and_reports_a_failure(opened, example, tmp_path):
    async with opened(*example("argmax")) as user:
        await user.press("right", "right", "e")
        await user.answer(str(tmp_path / "step.dot"), "step")
        await user.finish_job()
        assert "Step 3" in (tmp_path / "step.dot").read_text(encoding="utf-8")
        await user.press("e")
        await user.answer(str(tmp_path / "step.bmp"))
        await user.finish_job()
        assert "svg" in user.message
        assert not (tmp_path / "step.bmp").exists()


async def test_a_nudge_does_not_call_an_output_with_a_given_gradient_the_loss(opened, script):
    code = "x = gw.tensor(2.0, requires_grad=True)\ny = x * np.array([1.0, 2.0])\ny.backward(np.array([3.0, 4.0]))"
    async with opened(*script(code)) as user:
        await user.press("d")
        await user.finish_job()
        assert "They agree" in user.why and "the sum of y times its given gradient goes from 21.99" in user.why
        assert "loss" not in user.why
