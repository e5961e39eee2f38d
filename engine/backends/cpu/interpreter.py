"""Run a long graph of single numbers from a table.

As straight code, 3,000 statements would take seconds to compile. One small loop that looks up each op compiles at
once, and serves every graph that uses the same kinds of op.
"""

from __future__ import annotations

import numpy as np

from gradwalk.engine.backends.cpu.routine import Operand, Routine, declarations, in_memory, known, module
from gradwalk.engine.backends.kernel_text import indent, type_name
from gradwalk.engine.backends.loop_body import Address, Body
from gradwalk.engine.backends.memory_ops import EMPTY, UPDATE
from gradwalk.engine.core.node import Node

SHORTEST_TAPE = 60  # Fewer statements are compiled as they are.
COLUMNS = 4  # A row has the number of its kind of op, and up to three operands.
A, B, C = (f"table[row + {column}]" for column in range(1, COLUMNS))


def suits(body: Body) -> bool:
    """Whether a ScalarTape should run `body`. Its float64 registers hold every float and boolean, but not every int."""
    is_long = not body.loop.shape and len(body.statements) + len(body.writes) >= SHORTEST_TAPE
    return is_long and not body.bounds and all(node.dtype.kind in "fb" for node in (*body.inputs, *body.outputs))


class ScalarTape(Routine):
    """Runs scalar ops from a table. Each row loads, computes or stores one number, and has a register of its own."""

    def __init__(self, body: Body) -> None:
        self.body = body
        used = [*(x for statement in body.statements for x in statement.operands), *(x.value for x in body.writes)]
        named = {*body.loads.values(), *(statement.name for statement in body.statements)}
        constants = [text for text in dict.fromkeys(used) if text not in named]
        names = [*constants, *body.loads.values(), *(statement.name for statement in body.statements)]
        registers = {name: number for number, name in enumerate(names)}
        positions = {node: position for position, node in enumerate([*body.inputs, *body.outputs], 3)}

        def memory(address: Address) -> tuple[str, int, int]:
            text = f'pointer(operands, {A}, "{in_memory(address.array.dtype)}")[{B}]'
            return text, positions[address.array], body.index(address).start

        rows: list[tuple] = [(f"r[step] = constants[{A}]", number) for number in range(len(constants))]
        rows += [(f"r[step] = {text}", *place) for text, *place in map(memory, body.loads)]
        for statement in body.statements:
            text = _on_registers(statement.template, [source.dtype for source in statement.node.inputs])
            rows.append((f"r[step] = {text}", *map(registers.__getitem__, statement.operands)))
        for address, value, combine in body.writes:
            (text, *place), adds = memory(address), combine and address.array.op is UPDATE
            rows.append((f"{text} {'+=' if adds else '='} r[{C}]", *place, registers[value]))

        codes = {kind: code for code, kind in enumerate(sorted({row[0] for row in rows}))}
        table = [[codes[kind], *numbers, 0, 0][:COLUMNS] for kind, *numbers in rows]
        self.kinds, self.size, self.most_tiles, self.cost = list(codes), len(rows), 1, 10 * len(rows)
        self.operands = [known(table, np.uint32), known([eval(text, vars(np).copy()) for text in constants], float)]
        self.operands.append(Operand(Node(EMPTY, (), {}, (len(rows),), np.dtype(float)), is_written=True))
        self.operands += [*map(Operand, body.inputs), *(Operand(node, is_written=True) for node in body.outputs)]

    def source(self, rows: int) -> str:
        turn = [f"row = {COLUMNS} * step", "code = table[row]"]
        for code, kind in enumerate(self.kinds):
            turn += [f"{'elif' if code else 'if'} code == {code}:", f"    {kind}"]
        lines = declarations(["table", "constants", "r"], self.operands[:3])
        return module([*lines, "for step in range(start, stop):", *indent(turn)])


def _on_registers(template: str, dtypes: list[np.dtype]) -> str:
    casts = {"bool_": "(r[{}] != 0)", "float32": "float32(r[{}])"}
    return template.format(
        *(casts.get(type_name(dtype), "r[{}]").format(x) for x, dtype in zip((A, B, C), dtypes, strict=False))
    )
