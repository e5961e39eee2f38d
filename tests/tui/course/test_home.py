"""The home screen: where the cursor starts, opening things, skip and reset, and progress that cannot be saved."""

from pathlib import Path

import pytest

from gradwalk.course import catalog
from gradwalk.course.catalog import Script
from gradwalk.script import source as sources
from gradwalk.tui.walk.walk_screen import WalkScreen

SHIPPED = {name: getattr(catalog, name) for name in ("LESSONS", "PARTS", "ROUTES")}


async def test_a_newcomer_presses_enter_and_is_in_lesson_one(at_home, tmp_path):
    async with at_home() as user:
        for words in ("▶ ○  1  Squares [bold]and[/] cubes", "A small lesson", "enter  to start", "0 of 3 done"):
            assert words in user.screen
        assert not (tmp_path / "progress.json").exists()
        await user.press("enter")
        await user.finish_job()
        assert (user.view.visit.lesson.name, user.view.number) == ("one", 0)
        await user.press("n", "escape")
        assert "▶ ◐  1" in user.screen
        assert "enter resume" in user.screen


@pytest.mark.parametrize(
    ("latest", "records", "expected"),
    [
        ("three", {"three": {"page": 1}}, "three"),
        ("one", {"one": {"done": True}, "two": {"skipped": True}}, "three"),
        ("three", {"one": {"done": True}, "three": {"done": True}}, "two"),
        ("/no/such/lesson.py", {"one": {"done": True}}, "two"),
    ],
)
async def test_the_cursor_is_on_the_lesson_to_resume_or_the_next_to_do(at_home, save, latest, records, expected):
    save(latest, **records)
    async with at_home() as user:
        assert user.view.entry.script.name == expected


def row_of(user, words):
    return next(row for row in user.screen.split("\n") if words in row).split("│")[1].strip(" ▁▂▃▄▅▆▇")


async def test_parts_show_their_progress_and_the_mark_stays_on_the_next_lesson(at_home, save):
    save("one", one={"done": True})
    async with at_home() as user:
        assert [row_of(user, x).split() for x in ("Start", "End")] == [
            ["Start", "1", "of", "2", "done"],
            ["End", "0", "of", "1", "done"],
        ]
        await user.press("right")
        assert row_of(user, "▶").startswith("▶ ○  3")
        assert [row_of(user, x).endswith("next") for x in ("○  2", "○  3")] == [True, False]
        await user.press("right", "left", "left", "left")
        assert row_of(user, "▶").startswith("▶ ✓  1")


async def test_a_route_chooses_the_next_lesson(at_home, save):
    save("one", one={"done": True})
    async with at_home((100, 30)) as user:
        for words in ("● Patient", "1-3 · next: 2", "In a hurry", "Take two.", "1, 3 · next: 3"):
            assert words in user.screen
        await user.press("tab")
        assert "● In a hurry" in user.screen
        assert (row_of(user, "▶").startswith("▶ ○  3"), row_of(user, "▶").endswith("next")) == (True, True)
        await user.press("home", "enter")
        await user.finish_job()
        await user.press("escape")
        assert row_of(user, "▶").startswith("▶ ○  3")
        await user.press("s")
        assert "1, 3 · finished" in user.screen
        await user.pilot.click("#routes", offset=(5, 1))
        await user.press()
        assert ("● Patient" in user.screen, row_of(user, "▶").startswith("▶ ○  2")) == (True, True)


async def test_about_says_what_the_chosen_lesson_builds_on(at_home, monkeypatch):
    for name, value in SHIPPED.items():
        monkeypatch.setattr(catalog, name, value)
    needs = {2: "lesson 1.", 8: "lessons 1-7.", 15: "lessons 1-7.", 19: "lessons 1-7, 15.", 20: "lessons 1-9."}
    async with at_home((160, 40)) as user:
        assert "only Python" in user.screen
        for number in range(2, 21):
            await user.press("down")
            assert "only Python" not in user.screen
            assert needs.get(number, "") in user.screen


async def test_the_real_course_fits_a_small_screen(at_home, monkeypatch):
    for name, value in SHIPPED.items():
        monkeypatch.setattr(catalog, name, value)
    async with at_home() as user:
        assert all(route.whom in user.screen for route in catalog.ROUTES)
        for part in catalog.PARTS:
            assert row_of(user, f"│ {part.title}  ").endswith(f"0 of {len(part.lessons)} done")
            assert part.lessons[0].title in row_of(user, "▶")
            assert "Press  enter" in user.screen
            await user.press("right")


async def test_skip_and_unskip(at_home, saved):
    async with at_home() as user:
        await user.press("down", "s")
        assert saved("two")["skipped"]
        assert "▶ »  2" in user.screen
        assert "s unskip" in user.screen
        await user.press("s")
        assert saved("two") is None


async def test_reset_asks_first_and_keeps_the_students_file(at_home, save, saved):
    file = Path("gradwalk-exercises/one.py")
    file.parent.mkdir()
    file.write_text("mine")
    save("one", one={"page": 2})
    async with at_home() as user:
        await user.press("r", "enter", "n")
        assert (saved()["page"], file.read_text()) == (2, "mine")
        await user.press("r", "y")
        assert saved() is None
        assert {x.name: x.read_text() for x in file.parent.iterdir()} == {"one_old1.py": "mine"}
        assert "one_old1.py" in user.message
        assert "▶ ○  1" in user.screen


async def test_lists_a_teachers_lesson_while_it_exists(at_home, save, tmp_path):
    path = tmp_path / "class.py"
    path.write_text('"""Tuesday"""\nraise ValueError("[red]broken")')
    save(str(path), **{str(path): {"page": 1}, str(tmp_path / "gone.py"): {"page": 1}})
    async with at_home() as user:
        assert "▶ ◐ Tuesday" in user.screen
        assert "gone" not in user.screen
        await user.press("enter")
        await user.finish_job()
        assert "ValueError: [red]broken" in user.screen


async def test_an_example_opens_in_the_walk_view_and_comes_back(at_home):
    async with at_home() as user:
        await user.press("down", "down", "down", "enter")
        await user.finish_job()
        assert isinstance(user.view, WalkScreen)
        assert user.view.runner.source.path == str(catalog.EXAMPLES[0].path)
        assert "q back" in user.screen
        await user.press("q")
        assert user.view.entry.script == catalog.EXAMPLES[0]


async def test_an_example_that_fails_says_why_and_a_slow_one_is_cancelled(at_home, monkeypatch, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(600)")
    (tmp_path / "needy.py").write_text("raise SystemExit('This needs scikit-learn.')")
    monkeypatch.setattr(catalog, "EXAMPLES", (Script(tmp_path / "slow.py"), Script(tmp_path / "needy.py")))
    async with at_home() as user:
        await user.press("end", "enter")
        await user.finish_job()
        assert "This needs scikit-learn." in user.screen
        await user.press("escape", "up", "enter")
        await user.until(lambda: sources._running)
        assert "Opening “slow”" in user.screen
        await user.press("escape")
        await user.finish_job()
        assert (sources._running, len(user.app.screen_stack)) == (set(), 1)
        assert "Opening" not in user.screen


async def test_a_long_list_scrolls_to_its_cursor_and_takes_clicks(at_home, monkeypatch, lessons):
    monkeypatch.setattr(catalog, "PARTS", catalog.PARTS * 8)
    async with at_home() as user:
        assert "▼ more below" in user.screen
        await user.pilot.click(offset=(12, 4))
        assert user.view.chosen == 1
        await user.press("end")
        assert f"▶ · {catalog.EXAMPLES[-1].title[:20]}" in user.screen


@pytest.mark.parametrize("content", ["{oops", '{"version": 2}'])
async def test_unreadable_progress_is_said_once_and_left_alone(in_lesson, tmp_path, content):
    (tmp_path / "progress.json").write_text(content)
    async with in_lesson() as user:
        await user.press("b", "n", "p")
        assert user.message.count("will not be saved") == 1
        assert "✓ Right" in user.text
        await user.press("r", "y")
        assert "✓ Right" not in user.text
    assert (tmp_path / "progress.json").read_text() == content


async def test_unwritable_progress_goes_on_in_memory(in_lesson, monkeypatch, lessons):
    monkeypatch.setenv("GRADWALK_PROGRESS", str(lessons[0].path / "under_a_file.json"))
    async with in_lesson() as user:
        await user.press("b", "n", "escape")
        assert user.message.count("will not be saved") == 1
        assert user.app.store.progress.of("one").guesses == {"Which way does the loss go?": "up"}
        assert "▶ ◐  1" in user.screen
