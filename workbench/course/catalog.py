"""The lessons and examples that gradwalk ships, and lessons that are found by their path."""

from __future__ import annotations

import ast
import dataclasses
import os
from pathlib import Path

from gradwalk import examples, lessons
from gradwalk.course.markup import plain
from gradwalk.engine.errors import GradwalkError


@dataclasses.dataclass(frozen=True)
class Script:
    path: Path
    student: str = dataclasses.field(default="", compare=False)  # Whose numbers to run it with.

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def is_shipped(self) -> bool:
        return self in LESSONS or self in EXAMPLES

    @property
    def key(self) -> str:
        """What its progress is saved under."""
        return self.name if self.is_shipped else os.fspath(self.path)

    def key_for_handouts(self, title: str) -> str:
        """What progress is saved under by its page or its notebook, which know nothing of a teacher's folders."""
        return self.name if self.is_shipped else f"{self.path.name}: {plain(title)}"

    @property
    def address(self) -> str:
        """How to name it in a command, from the current folder."""
        is_near = not self.is_shipped and self.path.is_relative_to(Path.cwd())
        return os.fspath(self.path.relative_to(Path.cwd())) if is_near else self.key

    @property
    def title(self) -> str:
        return plain(self._docstring.partition("\n")[0]) or self.name

    @property
    def summary(self) -> str:
        """The paragraph that follows the title."""
        return " ".join(self._docstring.partition("\n")[2].strip().partition("\n\n")[0].split())

    @property
    def _docstring(self) -> str:
        if self.name in examples.DOCSTRINGS and self.is_shipped:
            return examples.DOCSTRINGS[self.name]
        try:
            return ast.get_docstring(ast.parse(self.path.read_bytes())) or ""
        except (OSError, SyntaxError, ValueError):  # Opening it will say what is wrong.
            return ""


def _shipped(package: str | None, names: tuple[str, ...]) -> tuple[Script, ...]:
    folder = Path(str(package)).resolve().parent
    return tuple(Script(folder / f"{name}.py") for name in names)


LESSONS, EXAMPLES = _shipped(lessons.__file__, lessons.NAMES), _shipped(examples.__file__, examples.NAMES)


@dataclasses.dataclass(frozen=True)
class Part:
    title: str
    lessons: tuple[Script, ...]


@dataclasses.dataclass(frozen=True)
class StudyRoute:
    """The lessons that suit one kind of student, in the order of the course."""

    whom: str
    advice: str
    lessons: tuple[Script, ...]


PARTS = tuple(Part(title, _shipped(lessons.__file__, names)) for title, names in lessons.PARTS.items())


def _lessons_of(*titles: str) -> tuple[Script, ...]:
    return tuple(lesson for part in PARTS if part.title in titles for lesson in part.lessons)


ROUTES = (  # The first is the whole course.
    StudyRoute("New to gradients", "Take every part, in order.", LESSONS),
    StudyRoute(
        "Backward-pass homework",
        "After the arrays, jump to the layers.",
        _lessons_of("The chain rule", "Arrays", "Layers by hand"),
    ),
    StudyRoute(
        "Hunting a lost gradient",
        "If you know the chain rule, start there.",
        _lessons_of("Lost gradients"),
    ),
    StudyRoute(
        "Curious about the engine",
        "Skip the layers, and build your own engine.",
        _lessons_of("The chain rule", "Arrays", "Lost gradients", "Modes and speed", "The engine"),
    ),
)

# A lesson builds on all those before it, unless its part is here. Then it needs only this many from the start.
BUILDS_ON_FIRST = {"Layers by hand": 7, "The engine": 9}
ALSO_BUILDS_ON = {"attend": "cross_entropy"}


def prerequisites(lesson: Script) -> list[Script]:
    """The earlier lessons that a lesson of the course builds on."""
    part = next(part for part in PARTS if lesson in part.lessons)
    earlier = LESSONS[: LESSONS.index(lesson)]
    also = [x for x in earlier if x.name == ALSO_BUILDS_ON.get(lesson.name)]
    return [*earlier[: BUILDS_ON_FIRST.get(part.title)], *also]


def shipped(name: str) -> Script | None:
    """The lesson or else the example of this name, unless a file of the user's has it."""
    return None if os.path.isfile(name) else next((x for x in (*LESSONS, *EXAMPLES) if x.name == name), None)


def find(name: str) -> Script:
    """A lesson by its name, its number in the course, or its path."""
    numbered = {str(number): lesson for number, lesson in enumerate(LESSONS, 1)}
    if lesson := (numbered | {lesson.name: lesson for lesson in LESSONS}).get(name):
        return lesson
    if os.path.isfile(name):
        return Script(Path(name).resolve())
    if name in examples.NAMES:
        raise GradwalkError(f"{name} is an example, not a lesson. Open it with `gradwalk {name}`.")
    import difflib  # Not at the top: every command imports this module before it starts a script.

    close = difflib.get_close_matches(Path(name).stem.lower(), lessons.NAMES, 1)
    way_out = f"Did you mean {close[0]}?" if close else "`gradwalk lessons` lists them."
    raise GradwalkError(f"there is no lesson or file called {name}. {way_out}")
