"""`gradwalk lesson` and `gradwalk lessons`: every flag, and its exit status."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import gradwalk
from PIL import Image

from gradwalk import shell
from gradwalk.course import catalog, progress

TWO_FIGURES = """
    lesson.show(lambda a: a * 3, 1.0, caption="Triple")
    gw.grad(lambda unseen: unseen * 5)(1.0)
    lesson.show(lambda b: b**2, 4.0)
"""
TWO_TASKS = """
    @lesson.task("First", "Set a.", start="a = 0", solution="a = 1")
    def first(work):
        assert work.a == 1
    @lesson.task("Second", "Set b.", start="b = 0", hints="Try 2.", solution="b = 2")
    def second(work):
        assert work.b == 2
"""


def record():
    return progress.load().of(catalog.find("product.py").key)


def test_a_student_starts_fails_and_passes(cli, folder):
    assert cli("lesson", "product.py", "--start").status == 0
    work = folder / "gradwalk-exercises" / "product.py"
    status, out, _ = cli("lesson", "product.py", "--check")
    assert (status, record().state) == (1, "started")
    assert "FAIL  A box\n      slope(1.5, 4.0) is still `...`" in out

    given = work.read_text()
    work.write_text(given.replace("return ...", "return side * height"))
    status, out, _ = cli("lesson", "product.py", "--check")
    assert status == 1
    assert "slope(1.5, 4.0) is 6, which is not right. That counts only one" in out
    assert "12" not in out

    work.write_text(given.replace("return ...", "return gw.grad(box)(side, height)"))
    assert "is to be done by hand" in cli("lesson", "product.py", "--check").out
    work.write_text(given.replace("return ...", "return height * (side + side)"))
    assert cli("lesson", "product.py", "--check") == (0, "PASS  A box\n\n1 of 1 tasks passed.\n\n", "")
    work.write_text(given)
    assert cli("lesson", "product.py", "--check").status == 1
    assert (record().state, record().passed) == ("done", [])


@pytest.mark.parametrize("flags", [[], ["--text"]])
def test_without_a_terminal_the_story_is_printed(cli, flags):
    status, out, err = cli("lesson", "product.py", *flags)
    assert (status, err) == (0, "")
    assert out.startswith("The product rule\n====")
    for words in ("The answer: the width.", "The answer: 5.", "gradwalk product.py --call 1", "Task 1: A box"):
        assert words in out


def test_hints_come_one_at_a_time(cli, work, given, solved):
    work.write_text(given)
    first, second, third = (cli("lesson", "product.py", "--hint") for _ in range(3))
    assert first == (0, "A box\n\nHint 1 of 2: How many factors of `side` does the box have?\n\n", "")
    assert second == third
    assert "Hint 2 of 2" in second.out
    assert "gradwalk lesson product.py --solution" in second.out
    work.write_text(solved)
    assert cli("lesson", "product.py", "--hint") == (0, "Every task passes, so you need no hint.\n", "")


def test_a_hint_is_for_the_first_task_that_fails(cli, author):
    Path("half.py").write_text("a, b = 1, 0")
    assert "Second\n\nHint 1 of 1: Try 2." in cli("lesson", author(TWO_TASKS), "--hint", "--file", "half.py").out
    status, out, _ = cli("lesson", "mine.py", "--check", "--file", "half.py")
    assert status == 1
    assert "PASS  First\n\nFAIL  Second\n      This check failed: assert work.b == 2\n\n1 of 2" in out


def test_no_hint_is_spent_on_a_file_that_does_not_run(cli, work):
    work.write_text("def slope(:")
    status, out, err = cli("lesson", "product.py", "--hint")
    assert (status, out, record().hints) == (2, "", {})
    assert "product.py, line 1: SyntaxError" in err


def test_the_solution_is_shown_and_the_students_file_is_left_alone(cli, work):
    work.write_text("mine")
    status, out, _ = cli("lesson", "product.py", "--solution")
    assert (status, work.read_text(), record().solutions) == (0, "mine", ["box_slope"])
    assert "return 2 * side * height" in out
    assert "is a factor twice" in out


def test_starting_again_keeps_the_students_file(cli, work):
    work.write_text("mine")
    status, out, _ = cli("lesson", "product.py", "--start")
    assert (status, work.read_text()) == (0, "mine")
    assert "left as it is" in out


def test_each_reset_keeps_the_work_under_a_new_name(cli, work):
    for attempt in ("one", "two"):
        work.write_text(attempt)
        cli("lesson", "product.py", "--skip")
        status, out, _ = cli("lesson", "product.py", "--reset")
        assert (status, record().state) == (0, "new")
        assert Path(out.split("kept as ")[1].rstrip(".\n")).read_text() == attempt
    assert cli("lesson", "product.py", "--reset") == (0, "Reset product.\n", "")
    assert sorted(path.read_text() for path in work.parent.iterdir()) == ["one", "two"]


def test_a_teachers_lesson_shares_neither_file_nor_progress_with_its_namesake(cli, folder):
    Path("product.py").rename("neuron.py")
    cli("lesson", "neuron.py", "--start")
    assert [path.name for path in (folder / "gradwalk-exercises").iterdir()] == ["neuron_class.py"]
    assert list(progress.load().lessons) == [str(folder / "neuron.py")]


def test_the_command_that_start_prints_can_be_pasted(cli, folder, solved, monkeypatch):
    monkeypatch.chdir(folder.parent)
    out = cli("lesson", folder / "product.py", "--start", "--file", "my work/ответ 1.py").out
    Path("my work/ответ 1.py").write_text(solved)
    assert cli(*shell.split(out.split("run: ")[1])[1:]).status == 0
    assert progress.load().of(str(folder / "product.py")).done


def test_a_pipe_gets_utf8_whatever_its_code_page(folder):
    env = {"PYTHONIOENCODING": "ascii"}
    assert gradwalk("lesson", "product.py", "--start", "--file", "ответ.py", env=env).returncode == 0
    (folder / "ответ.py").write_text("print('∇')", encoding="utf-8")
    result = gradwalk("lesson", "product.py", "--check", "--file", "ответ.py", env=env)
    assert (result.returncode, result.stderr) == (1, "")
    assert "ответ.py does not define `box`" in result.stdout


@pytest.mark.parametrize(("flag", "status"), [("--check", 1), ("--text", 0)])
def test_a_reader_that_stops_early_changes_no_exit_status(work, given, flag, status):
    work.write_text(given)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "gradwalk", "lesson", "product.py", flag]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (status, b"")


def test_grading_changes_neither_the_file_nor_the_graders_progress(cli, solved, progress_file):
    Path("ada.py").write_text(solved)
    assert cli("lesson", "product.py", "--check", "--file", "ada.py").status == 0
    assert Path("ada.py").read_text() == solved
    assert not progress_file.exists()


def test_a_file_from_another_folder_is_named_but_not_checked(cli, folder, monkeypatch):
    cli("lesson", "product.py", "--start")
    monkeypatch.chdir(folder.parent)
    status, _, err = cli("lesson", folder / "product.py", "--check")
    assert status == 2
    assert f"Your last one is {folder / 'gradwalk-exercises' / 'product.py'}" in err


@pytest.mark.parametrize("command", ["lessons", "lesson", ""])
def test_the_listing_shows_progress_and_examples(cli, command):
    assert cli("lesson", "2", "--skip").status == 0
    with progress.editing() as saved:
        saved.of("nudge").done = True
    status, out, _ = cli(*command.split())
    rows = [row.split() for row in out.splitlines()]
    marked = [(row[0], row[1], row[-1]) for row in rows if row and row[-1].startswith("[")]
    assert (status, marked) == (0, [("1", "nudge", "[done]"), ("2", "neuron", "[skipped]")])
    assert "argmax          A gradient lost at argmax" in out


def test_figures_are_exported_under_their_numbers_and_captions(cli, author):
    assert cli("lesson", author(TWO_FIGURES), "--export", "my slides/1", "--format", "svg").status == 0
    assert sorted(os.listdir("my slides/1")) == ["mine-1.svg", "mine-2.svg"]
    assert ">Triple<" in Path("my slides/1/mine-1.svg").read_text(encoding="utf-8")
    assert cli("lesson", "product.py", "--export", ".").status == 0
    with Image.open("product-1.png") as image:
        assert image.format == "PNG"


@pytest.mark.parametrize(("call", "name", "gradient"), [("1", "a", 3), ("2", "b", 8), ("last", "b", 8)])
def test_call_counts_only_the_figures(cli, author, call, name, gradient):
    status, out, err = cli("explain", author(TWO_FIGURES), "--call", call, "--json")
    assert (status, err) == (0, "")
    assert [(x["name"], x["grad"]) for x in json.loads(out)["nodes"] if x["op"] == "variable"] == [(name, gradient)]


def test_one_figure_is_exported_step_by_step(cli):
    assert cli("export", "product.py", "--call", "1", "--frames", "-o", "step.svg").status == 0
    assert len(list(Path().glob("step-*.svg"))) == 3


def test_a_shipped_lesson_is_explained_and_exported_by_name(cli):
    assert "argmax" in cli("explain", "integers", "--call", "1").out
    assert cli("export", "integers", "--call", "1", "-o", "figure.svg").status == 0
    assert "argmax" in Path("figure.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("lesson nuge", "Did you mean nudge?"),
        ("lesson Nudge.py", "Did you mean nudge?"),
        ("lesson 99", "`gradwalk lessons` lists them"),
        ("lesson .", "there is no lesson or file"),
        ("lesson rnn", "Open it with `gradwalk rnn`"),
        ("lesson --check", "required: NAME"),
        ("lessons nudge", "unrecognized arguments"),
        ("lesson product.py --check --hint", "not allowed with"),
        ("lesson product.py --check", "--start writes it"),
        ("lesson product.py --hint", "--start writes it"),
        ("lesson product.py --check --file gone.py", "there is no file at gone.py"),
        ("lesson product.py --check --file .", "the student's own file"),
        ("lesson product.py --reset --file product.py", "the student's own file"),
        ("lesson product.py --start --file product.py/work.py", "Choose another place with --file"),
        ("lesson product.py --format svg", "--format goes with --export"),
        ("lesson product.py --export slides --format jpg", "png"),
        ("lesson product.py --export product.py", "product.py"),
        ("explain product.py --call 2", "there is no call 2"),
        ("check nudge", "`gradwalk lesson nudge --check`"),
        ("check product.py", "`gradwalk lesson product.py --check`"),
        ("export --timeline nudge -o run.svg", "nudge is a lesson, not a training run"),
    ],
)
def test_what_cannot_be_done_exits_with_2_and_writes_nothing(cli, product, progress_file, words, message):
    status, out, err = cli(*words.split())
    assert (status, out) == (2, "")
    assert message in err
    assert os.listdir() == ["product.py"]
    assert Path("product.py").read_bytes() == product.path.read_bytes()
    assert not progress_file.exists()
