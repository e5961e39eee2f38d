"""Whose numbers a lesson has. A comment in a file says so, and a lesson's process is told by its environment.

A name in a file outranks `--student`, and that outranks the environment.
"""

from __future__ import annotations

import contextlib
import os
import re
import unicodedata
from pathlib import Path

from gradwalk.cell_names import is_notebook
from gradwalk.engine.errors import GradwalkError

VARIABLE = "GRADWALK_STUDENT"
LEAD = "# Numbers for:"
COMMENT = re.compile(rf"^{LEAD}(.*)$", re.MULTILINE)


def tidy(name: str) -> str:
    """A name without the differences of case and spacing that typing it again would bring."""
    words = unicodedata.normalize("NFKC", name).casefold().split()
    return "".join(filter(str.isprintable, " ".join(words)))


def comment(name: str | None) -> str:
    """The line that marks a file as this student's, or nothing if there is no name."""
    return f"{LEAD} {name}\n" if name else ""


def in_environment() -> str:
    """The student whom this process's environment names, or ""."""
    return tidy(os.environ.get(VARIABLE, ""))


def named_in(path: Path) -> str:
    """The student whom a script or a notebook names, or "". Running the file will say why it cannot be read."""
    from gradwalk.script.notebook_file import read_notebook

    with contextlib.suppress(OSError, GradwalkError):
        text = read_notebook(str(path)).code if is_notebook(path.name) else path.read_text("utf-8-sig", "replace")
        if found := COMMENT.search(text):
            return tidy(found[1])
    return ""
