"""The exercise: the student's file, its checks, hints and answers, and the two ways to edit it."""

import contextlib
import shlex
import sys
from pathlib import Path

import pytest
from textual import events

from gradwalk.script import source as sources
from gradwalk.tui.course.editor import Editor

FILE = Path("gradwalk-exercises/one.py")


@pytest.fixture(autouse=True)
def past_the_story(save):
    save("one", one={"page": 99})


async def change(user, old, new, file=FILE):
    """Save the file as another editor would, and wait for its check."""
    marking = user.view.work.marking
    file.write_text(file.read_text().replace(old, new))
    await user.until(lambda: user.view.work.marking not in (marking, None))


async def test_from_the_untouched_file_to_the_next_lesson(in_lesson, saved):
    async with in_lesson() as user:
        assert saved()["file"] == str(FILE.absolute())
        assert str(FILE.absolute()) in user.text.replace(" ", "")
        assert "○ Task 1: Cube it to do Make cube return the third power." in user.text
        assert "✗" not in user.text

        await change(user, "return x\n", "print('[b]hi\\a')\n    return x * x\n")
        assert "✗ Not yet. cube(2) is 4, but it should be 8." in user.text
        assert r"Your code printed: [b]hi\x07" in user.text
        assert "○ Task 2" in user.text
        assert user.scene.walk.find("x").grad == 4

        await change(user, "x * x", "x * x * x")
        assert "The check applauds." in user.screen
        assert (saved()["passed"], saved()["done"]) == (["cubing"], False)
        await user.press("w")
        assert (user.view.runner.source, user.scene.walk.find("x").grad) == (None, 12)
        await user.press("q", "enter")
        assert "Return half." in user.screen

        await change(user, "...", "x / 2")
        assert saved()["done"]
        assert "✓ Every task passes" in user.screen
        assert "✓ Lesson done · enter: next lesson" in user.screen
        await user.press("enter")
        await user.finish_job()
        assert (user.view.visit.lesson.name, user.view.number) == ("two", 0)


async def test_it_follows_the_student_to_the_task_they_worked_on(in_lesson):
    async with in_lesson() as user:
        await change(user, "...", "x / 5")
        assert "half(5) is 1, but it should be 2.5" in user.text


async def test_an_existing_file_is_kept_and_its_syntax_error_shown(in_lesson, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def cube(:\n")
    async with in_lesson(file=file) as user:
        assert "✗ Your file does not run. mine.py, line 1: SyntaxError" in user.text
    assert (file.read_text(), FILE.exists()) == ("def cube(:\n", False)


async def test_a_newer_save_replaces_a_check_and_escape_cancels_one(in_lesson):
    async with in_lesson() as user:
        given = FILE.read_text()
        FILE.write_text(given + "while True: pass\n")
        await user.until(lambda: sources._running)
        assert "Checking one.py" in user.screen
        await user.press("escape")
        assert (sources._running, "You cancelled the check" in user.text) == (set(), True)
        await user.press("c")
        await user.until(lambda: sources._running)
        await change(user, "while True: pass", "cube = lambda x: x**3")
        assert (user.view.work.marking.passed, sources._running) == (["cubing"], set())


async def test_a_file_that_is_gone_or_cannot_be_written(in_lesson, lessons):
    async with in_lesson() as user:
        FILE.unlink()
        await user.until(lambda: "Your file is gone" in user.text)
        await user.press("e", "escape")
        await user.until(lambda: "Where you start" in user.text)
    async with in_lesson(file=lessons[0].path / "under_a_file.py") as user:
        assert "Not checked. could not write" in user.text


async def test_hints_come_one_at_a_time_and_the_answer_on_request(in_lesson, saved):
    async with in_lesson((80, 24)) as user:
        given = FILE.read_text()
        await user.press("h")
        assert ("Hint 1 of 2: How many" in user.screen, "two stars" in user.text) == (True, False)
        await user.press("h", "h")
        assert ("two stars" in user.screen, "no more hints" in user.screen) == (True, True)
        await user.press("a", "n")
        assert "x**3" not in user.text
        await user.press("a", "y")
        assert ("return x**3" in user.screen, "Three factors" in user.screen) == (True, True)
        await user.press("tab", "h")
        assert ("Hint" in user.text, "x / 2" in user.text) == (False, False)
    assert (saved()["hints"], saved()["solutions"], FILE.read_text()) == ({"cubing": 2}, ["cubing"], given)


async def test_resume_clamps_a_count_of_hints(in_lesson, save):
    save("one", one={"page": 3, "hints": {"cubing": 9, "gone": 1}, "solutions": ["cubing"]})
    async with in_lesson() as user:
        assert "Hint 2 of 2: Use two stars. The answer:" in user.text


async def test_a_lesson_may_be_only_an_exercise(in_lesson):
    code = "@lesson.task('T', 'Do.', start='x = 0', solution='x = 1')\ndef t(work): assert work.x"
    async with in_lesson(code=code) as user:
        await user.press("p", "n")
        await change(user, "x = 0", "x = 1", FILE.with_name("teacher.py"))
        assert user.view.record.done
        assert "enter: home" in user.screen


async def test_reset_sets_the_file_aside_and_starts_again(in_lesson):
    async with in_lesson() as user:
        await change(user, "...", "x / 2")
        await user.press("r", "y")
        assert (user.view.number, user.view.record.state, FILE.exists()) == (0, "new", False)
        assert "x / 2" in FILE.with_name("one_old1.py").read_text()


async def test_the_built_in_editor_starts_on_the_gap_indents_and_saves(in_lesson):
    async with in_lesson((80, 24)) as user:
        await user.press("tab", "e", *"x/2", "enter", *"if x:", "enter", *"pass", "ctrl+s")
        assert FILE.read_text().endswith("    return x/2\n    if x:\n        pass\n")
        await user.until(lambda: user.view.record.passed == ["halving"])


async def test_the_built_in_editor_keeps_a_burst_of_keys_in_order(in_lesson):
    """As they come over a slow connection. `press` would wait after each one."""
    async with in_lesson() as user:
        await user.press("tab", "e")
        for key in [*"abc", *["backspace"] * 3, *"x", "enter", "tab", *"yz", "left", *"w", "ctrl+s"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.until(lambda: user.app.screen is user.view)
        assert FILE.read_text().endswith("    return x\n        ywz\n")


async def test_the_built_in_editor_loses_neither_version_unasked(in_lesson):
    async with in_lesson() as user:
        await user.press("e", "#", "ctrl+q", "escape", "n")
        FILE.write_text("theirs = 1\n")
        await user.press("ctrl+s")
        assert "saved from elsewhere" in user.screen
        await user.press("n")
        assert (type(user.app.screen), FILE.read_text()) == (Editor, "theirs = 1\n")
        await user.press("ctrl+s", "y")
        assert "#def cube" in FILE.read_text()
        await user.press("e", "!", "escape", "y")
        assert (user.app.screen is user.view, "!" in FILE.read_text()) == (True, False)


async def test_the_students_own_editor_gets_the_file(in_lesson, monkeypatch):
    append = "import sys; open(sys.argv[1], 'a').write('half = lambda x: x / 2')"
    monkeypatch.setenv("EDITOR", "no-such-editor")
    async with in_lesson() as user:
        monkeypatch.setattr(user.app, "suspend", contextlib.nullcontext)  # A test has no terminal to give up.
        await user.press("e")
        assert "no-such-editor, did not start" in user.message
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", append]))
        await user.press("e")
        await user.until(lambda: user.view.record.passed == ["halving"])


@pytest.mark.parametrize(
    ("added", "state"),
    [
        ("def cube(x):\n    return x * x\n", "not yet"),
        ("cube = abs\n", "not yet"),
        ("def other():\n    pass\n", "to do"),
    ],
)
async def test_a_new_definition_below_the_stub_is_an_attempt(in_lesson, added, state):
    async with in_lesson() as user:
        await change(user, "    return ...\n", f"    return ...\n\n\n{added}")
        assert list(map(user.view.work.state, user.view.work.tasks)) == [state, "to do"]
