"""Solve, invert and take determinants of small matrices, as a filter does at every step of its loop."""

from __future__ import annotations

import math

import numpy as np
from numba import config

from gradwalk.engine.backends.cpu.routine import Operand, Routine, Rows, declarations, module
from gradwalk.engine.backends.memory_ops import EMPTY
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.linalg import COFACTORS, DET, DET_SIGN, INV, LOGDET, SOLVE

LARGEST = 12  # Rows. For a larger matrix, a call to LAPACK costs little beside the work.

# The matrix is joined to the right-hand sides in `work`, which ends with the solutions in their place.
SOURCE = """\
for matrix in range(start, stop):
    first = matrix * {n} * {width}
    for i in range({n}):
        for j in range({n}):
            work[first + i * {width} + j] = a[(matrix * {n} + i) * {n} + j]
        for j in range({k}):
            work[first + i * {width} + {n} + j] = {right}
    det = 1.0
    for column in range({n}):
        top = best = first + column * {width}
        for row in range(top, first + {n} * {width}, {width}):
            best = row if fabs(work[row + column]) > fabs(work[best + column]) else best
        pivot = work[best + column]
        det *= pivot if best == top else -pivot
        for i in range({n}):
            if not (fabs(pivot) > 1e-9 * fabs(a[(matrix * {n} + i) * {n} + column]) and 1e-250 < fabs(det) < 1e250):
                raise ArithmeticError
        for j in range(column, {width}):
            work[best + j], work[top + j] = work[top + j], work[best + j] / pivot
        for row in range(top + {width}, first + {n} * {width}, {width}):
            for j in range(column + 1, {width}):
                work[row + j] -= work[row + column] * work[top + j]
    for i in range({n} - 1, -1, -1):
        for j in range({k}):
            x = work[first + i * {width} + {n} + j]
            for later in range(i + 1, {n}):
                x -= work[first + i * {width} + later] * work[first + later * {width} + {n} + j]
            work[first + i * {width} + {n} + j] = x
            {each}
    {whole}"""
SOLUTION = "out[(matrix * {n} + i) * {k} + j] = x"
# For each op, what is written for each element of the solution, and what for the whole matrix.
RESULTS = {
    SOLVE: (SOLUTION, ""),
    INV: (SOLUTION, ""),
    COFACTORS: ("out[(matrix * {n} + j) * {n} + i] = det * x", ""),
    DET: ("", "out[matrix] = det"),
    LOGDET: ("", "out[matrix] = log(fabs(det))"),
    DET_SIGN: ("", "out[matrix] = 1 if det > 0 else -1"),
}


def suits(node: Node) -> bool:
    """Whether `node` is one of these ops, on equal stacks of small matrices."""
    if node.op not in RESULTS or config.BOUNDSCHECK:  # A failed check would look like giving up.
        return False
    a = node.inputs[0]
    are_alike = all(x.ndim > 1 and (x.shape[:-1], x.dtype) == (a.shape[:-1], node.dtype) for x in node.inputs)
    return are_alike and node.dtype.kind == "f" and all(x.shape[-1] <= LARGEST for x in node.inputs)


class Elimination(Routine):
    """Gaussian elimination with partial pivoting, in float64 as NumPy's is. Its rows are the matrices of a stack.

    It gives up on a matrix that is nearly singular or not finite, so that NumPy decides what comes of those.
    """

    may_give_up = True

    def __init__(self, node: Node) -> None:
        a, (each, whole) = node.inputs[0], RESULTS[node.op]
        n, k = a.shape[-1], node.shape[-1] if each else 0
        self.size, self.cost = math.prod(a.shape[:-2]), a.size * (n + k + 10)
        work = Node(EMPTY, (), {}, (self.size, n, n + k), np.dtype(float))
        self.operands = []
        for x in *node.inputs, work, node:
            row = x.size // self.size
            self.operands.append(Operand(x, Rows(row, 0, row - 1), is_written=x not in node.inputs))
        right = f"b[(matrix * {n} + i) * {k} + j]" if node.op is SOLVE else "i == j"
        text = SOURCE.format(n=n, k=k, width=n + k, right=right, each=each.format(n=n, k=k), whole=whole)
        names = [*"ab"[: len(node.inputs)], "work", "out"]
        self._source = module([*declarations(names, self.operands), *filter(str.strip, text.splitlines())])

    def source(self, rows: int) -> str:
        return self._source
