"""Lessons: short scripts that use only the public API. Each runs with plain `python`, and opens in the app."""

from __future__ import annotations

import ast
from pathlib import Path

NAMES = ("integers",)


def path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.py")


def title(name: str) -> str:
    """The first line of the lesson's docstring."""
    return (ast.get_docstring(ast.parse(path(name).read_bytes())) or name).splitlines()[0]
