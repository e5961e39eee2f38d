"""Write the loops around a body, for the CPU."""

from __future__ import annotations

import re
from collections.abc import Callable

from gradwalk.engine.backends.body import Address, Body, cast, imports, indent
from gradwalk.engine.backends.fusion import REDUCTIONS
from gradwalk.engine.node import Node
from gradwalk.engine.ops.reductions import MAX, MIN, SUM

BLOCK = 4096  # A sum adds up this many elements in their own dtype, and then the blocks in float64.
IDENTITY = {SUM: "0", MAX: "-inf", MIN: "inf"}
HOMES = {
    "gradwalk.engine.backends.cpu.vector_math": {
        "exp",
        "expm1",
        "log",
        "log1p",
        "tanh",
        "sin",
        "cos",
        "pow",
        "is_tame",
    },
    "gradwalk.engine.backends.cpu.intrinsics": {"flat", "carve", "add_in_any_order", "larger", "smaller"},
    "gradwalk.engine.backends.cpu.blas": {"gemm"},
}
# Without NumPy's error model, every division would check for zero and no loop would be vectorised.
DECORATOR = '@njit(error_model="numpy", nogil=True)'
COMBINE = {SUM: "add_in_any_order", MAX: "larger", MIN: "smaller"}


def loop_lines(body: Body, name_of: Callable[[Node], str], outer: tuple[str, str], checks: bool = False) -> list[str]:
    """The loops, the outermost running over `outer`. `checks` notes in `tame` whether sin and cos were in range."""
    inner = len(body.sizes) - 1
    start, stop = outer if inner == 0 else ("0", str(body.sizes[inner]))
    turn = body.load_lines(name_of, fixed=False) + body.statement_lines()
    if checks:
        turn += [f"tame &= is_tame({x.operands[0]})" for x in body.statements if x.node.op.name in ("sin", "cos")]
    before, after = [], []
    for number, (address, value) in enumerate(body.writes):
        node, target = address.array, f"{name_of(address.array)}[{body.index(address)}]"
        if node.op not in REDUCTIONS:
            turn.append(f"{target} = {value}")
        elif body.moves_with(address, inner):
            turn.append(_combined(address, target, value))
        else:  # The inner loop adds to one element, which can wait in a register.
            before.append(f"part{number} = {cast(IDENTITY[node.op], node.inputs[0].dtype)}")
            turn.append(f"part{number} = {COMBINE[node.op]}(part{number}, {value})")
            after.append(_combined(address, target, f"part{number}"))

    if before and body.sizes[inner] > BLOCK:
        block = [*before, f"for i{inner} in range(block, min(block + {BLOCK}, {stop})):", *indent(turn), *after]
        lines = [f"for block in range({start}, {stop}, {BLOCK}):", *indent(block)]
    else:
        lines = [*before, f"for i{inner} in range({start}, {stop}):", *indent(turn), *after]
    for counter in reversed(range(inner)):
        limits = ", ".join(outer) if counter == 0 else body.sizes[counter]
        lines = [f"for i{counter} in range({limits}):", *indent(lines)]
    return body.load_lines(name_of, fixed=True) + lines


def _combined(address: Address, target: str, value: str) -> str:
    op = address.array.op
    return f"{target} += {value}" if op is SUM else f"{target} = {COMBINE[op]}({target}, {value})"


def module(parameters: list[str], lines: list[str], from_numpy: tuple[str, ...] = ()) -> str:
    """The source of a function called `kernel`, with its imports."""

    def home_of(name: str) -> str | None:
        return next((home for home, names in HOMES.items() if name in names and name not in from_numpy), None)

    lines = [re.sub(r"range\(0, (\d+)\)", r"range(\1)", line) for line in lines]
    return "\n".join(
        [
            "from numba import njit",
            *imports(lines, home_of),
            "",
            "",
            DECORATOR,
            f"def kernel({', '.join(parameters)}):",
            *indent(lines),
            "",
        ]
    )
