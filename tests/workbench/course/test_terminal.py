"""Predictions under plain `python`, at a real terminal."""

import contextlib
import os
import select
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")
PROMPT = "shows the answer): "


class Terminal:
    def __init__(self):
        self.end, theirs = pty.openpty()
        self.process = subprocess.Popen([sys.executable, "product.py"], stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def type(self, keys=""):
        """What appears after these keys, up to the next prompt or the end."""
        os.write(self.end, keys.encode())
        seen = b""
        with contextlib.suppress(OSError):  # The terminal closes when the lesson ends.
            while not seen.endswith(PROMPT.encode()):
                assert select.select([self.end], [], [], 120)[0], seen
                if not (more := os.read(self.end, 4096)):
                    break
                seen += more
        return seen.decode()


@pytest.fixture
def terminal(folder):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job passes on "ignore".
    terminal = Terminal()
    signal.signal(signal.SIGINT, before)
    yield terminal
    terminal.process.kill()
    terminal.process.wait()
    os.close(terminal.end)


def test_each_answer_waits_for_a_guess_that_can_be_read(terminal):
    first = terminal.type()
    assert "b) the width" in first
    assert "strip" not in first
    assert "Type a letter from a to c." in terminal.type("z\n")
    second = terminal.type(" B \n")
    assert "Right: the width." in second
    for unreadable in ("five", "5,0", "1/0"):
        again = terminal.type(f"{unreadable}\n")
        assert again.endswith(PROMPT)
        assert "That is the height" not in again
    assert "[Figure 1]" not in first + second
    rest = terminal.type("10/2\n")
    assert rest.index("Right: 5.") < rest.index("[Figure 1]")
    assert terminal.process.wait() == 0


def test_a_wrong_guess_gets_the_answer(terminal):
    terminal.type()
    assert "Not quite. The answer: the width." in terminal.type("the height\n")
    assert "Not quite. The answer: 5." in terminal.type("3\n")


def test_enter_and_control_d_show_the_answer(terminal):
    terminal.type()
    assert "  The answer: the width." in terminal.type("\n")
    assert "\n  The answer: 5." in terminal.type("\x04")
    assert terminal.process.wait() == 0


def test_an_interrupt_leaves_without_a_traceback(terminal):
    terminal.type()
    for _ in range(10):  # Python sits on a signal that comes between its prompt and its wait for a line.
        terminal.process.send_signal(signal.SIGINT)
        if select.select([terminal.end], [], [], 5)[0]:
            break
    assert terminal.type().strip() == ""
    assert terminal.process.wait() == 130
