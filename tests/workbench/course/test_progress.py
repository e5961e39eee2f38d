"""Saved progress is never lost, and never stands between a student and a result."""

import errno
import json
from pathlib import Path

import pytest

import gradwalk as gw
from gradwalk.course import progress

# Students have files like this one. Never change it: a new format gets a new file beside it.
FORMAT_1 = (Path(__file__).parent / "progress-format-1.json").read_bytes()
DAMAGED = {
    "empty": b"",
    "cut short": FORMAT_1[:200],
    "binary": b"\xff\xfe\x00\x9c\x01",
    "a list": b"[]",
    "no version": b'{"lessons": {}, "latest": ""}',
    "version as text": FORMAT_1.replace(b'"version": 1', b'"version": "1"'),
    "page as text": FORMAT_1.replace(b'"page": 3', b'"page": "3"'),
    "negative page": FORMAT_1.replace(b'"page": 3', b'"page": -3'),
    "guess as a number": FORMAT_1.replace(b'"1/3"', b"3"),
    "unknown field": FORMAT_1.replace(b'"page": 3', b'"colour": 3'),
}
NEWER = json.dumps({"version": progress.VERSION + 1, "students": []}).encode()


@pytest.fixture
def stored(progress_file):
    progress_file.parent.mkdir()
    progress_file.write_bytes(FORMAT_1)
    return progress_file


def test_a_file_of_format_1_opens_whole_and_is_saved_whole(stored):
    for _ in ("as stored", "as saved again"):
        saved = progress.load()
        assert saved.latest == "neuron"
        for key, fields in json.loads(FORMAT_1)["lessons"].items():
            assert {name: getattr(saved.lessons[key], name) for name in fields} == fields
        assert [record.state for record in saved.lessons.values()] == ["done", "started", "skipped"]
        with progress.editing():
            pass


def test_a_file_that_notepad_saved_opens(stored):
    stored.write_bytes(FORMAT_1.decode().replace("\n", "\r\n").encode("utf-8-sig"))
    assert progress.load().of("nudge").page == 3


def test_a_command_keeps_what_another_window_saved(cli, stored):
    cli("lesson", "layout", "--skip")
    cli("lesson", "neuron", "--reset")
    assert list(progress.load().lessons) == ["nudge", "/course/product.py", "layout"]


def test_a_full_disk_leaves_the_old_file_and_no_draft(stored, monkeypatch):
    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(gw.GradwalkError, match="No space left"), progress.editing() as saved:
        saved.of("layout").done = True
    assert stored.read_bytes() == FORMAT_1
    assert list(stored.parent.iterdir()) == [stored]


@pytest.mark.parametrize("content", [*DAMAGED.values(), NEWER], ids=[*DAMAGED, "newer"])
def test_a_file_that_cannot_be_read_is_named_and_never_written_over(cli, stored, content):
    stored.write_bytes(content)
    for words, expected in ("lessons", 0), ("lesson nudge --skip", 2), ("lesson nudge --reset", 2):
        status, _, err = cli(*words.split())
        assert status == expected
        assert str(stored) in err
        assert ("newer gradwalk" if content == NEWER else "cannot be read") in err
    assert stored.read_bytes() == content


@pytest.mark.parametrize("place", ["damaged.json", "damaged.json/progress.json", "gradwalk-exercises", "long" * 100])
def test_progress_that_cannot_be_saved_costs_neither_a_result_nor_the_work(cli, work, solved, monkeypatch, place):
    Path("damaged.json").write_text("{")
    monkeypatch.setenv("GRADWALK_PROGRESS", place)
    work.write_text(solved)
    status, out, err = cli("lesson", "product.py", "--check")
    assert (status, "1 of 1 tasks passed" in out, len(err.splitlines())) == (0, True, 1)
    assert place in err
    assert cli("lesson", "product.py", "--reset").status == 2
    assert work.read_text() == solved
