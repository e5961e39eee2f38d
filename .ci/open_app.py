"""Run a command in a pseudo-terminal, wait for the app to draw the example's cut, and quit it with q."""

import os
import pty
import signal
import sys

child, terminal = pty.fork()
if child == 0:
    os.execve(sys.argv[1], sys.argv[1:], os.environ | {"COLUMNS": "120", "LINES": "40", "TERM": "xterm-256color"})
signal.alarm(60)
screen = b""
while "✗".encode() not in screen or b"quit" not in screen:
    screen += os.read(terminal, 65536)
os.write(terminal, b"q")
try:
    while os.read(terminal, 65536):
        pass
except OSError:  # The terminal closes when the app ends.
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
