"""Imports point down the way of the data, and no class name means two things."""

import ast
import collections
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FILES = sorted(path.relative_to(ROOT) for top in ("engine", "workbench", "tui") for path in (ROOT / top).rglob("*.py"))

# A layer may import those on the lines above it.
LAYERS = [
    ["shell"],
    ["engine.errors", "notebook", "cell_names"],
    ["engine", "model", "writing"],
    ["frontends", "diagnosis"],
    ["build"],
    ["present", "by_hand"],
    ["training"],
    ["export", "script"],
    ["lessons", "examples", "worksheet"],
    ["course"],
    ["marking", "tui"],
    ["api", "cli_options", "cli_commands", "inline"],
    ["cli", "magic"],
    ["__main__"],
]
RANK = {layer: rank for rank, line in enumerate(LAYERS) for layer in line}
MAY_REACH_UP = {"model.walk", "model.run", "course.commands"}  # Inside a function: methods, and `gradwalk lesson`.
NO_ENGINE = {"model", "diagnosis", "present", "export", "tui"}  # These read a Walk, whichever front end made it.


def layer_of(module):
    return "engine.errors" if module.startswith(("engine.errors", "GradwalkError")) else module.partition(".")[0]


def imported(statements):
    """The modules of ours that these statements import, without the leading `gradwalk.`."""
    for statement in statements:
        if isinstance(statement, ast.ImportFrom):
            names = [f"{statement.module}.{alias.name}" for alias in statement.names]
        else:
            names = [alias.name for alias in statement.names] if isinstance(statement, ast.Import) else []
        yield from (name.removeprefix("gradwalk.") for name in names if name.startswith("gradwalk."))


@pytest.mark.parametrize("layer", sorted(RANK.keys() - {"lessons", "examples", "engine.errors"}))
def test_imports_point_down(layer):
    modules = {".".join(path.with_suffix("").parts).removeprefix("workbench."): path for path in FILES}
    own = {name: path for name, path in modules.items() if name.partition(".")[0] == layer}
    upward = []
    for name, path in own.items():
        tree = ast.parse((ROOT / path).read_text(encoding="utf-8"))
        for other in set(map(layer_of, imported(tree.body if name in MAY_REACH_UP else ast.walk(tree)))) - {layer}:
            if RANK[other] >= RANK[layer] or (other == "engine" and layer in NO_ENGINE):
                upward.append(f"{name} imports {other}")
    assert own and upward == []


def test_no_class_name_is_defined_twice():
    trees = (ast.parse((ROOT / path).read_text(encoding="utf-8")) for path in FILES)
    names = collections.Counter(x.name for tree in trees for x in ast.walk(tree) if isinstance(x, ast.ClassDef))
    assert names["Tensor"] == 1 and [name for name, count in names.items() if count > 1] == []
