"""Choose how each part of a graph runs on the CPU."""

from __future__ import annotations

import collections
import functools

from gradwalk.engine.backends.compile_budget import over_budget
from gradwalk.engine.backends.cpu import elimination, interpreter, product
from gradwalk.engine.backends.cpu.kernel import CpuKernel, widen_if_long
from gradwalk.engine.backends.cpu.library import Cumsum, Lookup
from gradwalk.engine.backends.cpu.native import NativeRun
from gradwalk.engine.backends.cpu.routine import Routine
from gradwalk.engine.backends.fusion import Abilities, Loop
from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.loop_body import Body
from gradwalk.engine.backends.lowering import lower
from gradwalk.engine.backends.memory_ops import ALIAS, EMPTY, GATHER, PRODUCT, UPDATE
from gradwalk.engine.backends.reference import NumPyCall, pending
from gradwalk.engine.backends.schedule import Launch, schedule
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.linalg import MATMUL
from gradwalk.engine.ops.movement import CONTIGUOUS
from gradwalk.engine.ops.reductions import CUMSUM, SUM

ABILITIES = Abilities(read_whole=(CUMSUM, *elimination.RESULTS))
LARGEST_EARLY = 4096  # Elements. A larger result is not made early, as it would take up memory meanwhile.

Steps = list[tuple[Launch, Routine | None]]


def plan(outputs: list[Node], after_numpy: bool) -> tuple[list[Instruction], list[Node]]:
    # Our threads and BLAS's would fight over the same cores, so a program has either the one or the other.
    # After a forward pass in NumPy, those of BLAS are still spinning.
    heaviest = max(map(product.multiplications, pending(outputs)), default=0)
    largest = product.LARGEST_BESIDE_BLAS if after_numpy or heaviest > product.LARGEST_PRODUCT else heaviest
    lower_product = functools.partial(product.lower_product, largest=largest)
    lowered = lower(outputs, ABILITIES, {MATMUL: lower_product, SUM: widen_if_long})
    outputs = [lowered.get(node, node) for node in outputs]
    launches = schedule(outputs, ABILITIES)
    needed, instructions = set(outputs), list[Instruction]()
    for piece in reversed(_join_compiled(launches, _routines(launches))):
        instructions.append(
            piece.in_numpy() if isinstance(piece, Launch) else NativeRun(piece, needed, heaviest <= largest)
        )
        needed.update(instructions[-1].inputs)
    return _copy_into_rows_once(instructions[::-1]), outputs


def _routines(launches: list[Launch]) -> dict[Loop | Node, Routine]:
    """The routine for each part that has one, as far as the budget for compiling allows."""
    counts = collections.Counter(launch.part for launch in launches)
    routines = {part: routine for part in counts if (routine := _routine_for(part))}
    sources = {part: routine.source(routine.size) for part, routine in routines.items()}
    left_out = over_budget((sources[part], counts[part] * routine.cost) for part, routine in routines.items())
    return {part: routine for part, routine in routines.items() if sources[part] not in left_out}


def _routine_for(part: Loop | Node) -> Routine | None:
    if isinstance(part, Loop):
        body = Body(part)
        return interpreter.ScalarTape(body) if interpreter.suits(body) else CpuKernel(body)
    if part.op in (GATHER, UPDATE):
        return Lookup(part)
    if part.op is CUMSUM and part.dtype.kind == "f" and ABILITIES.hold(part):
        return Cumsum(part)
    if elimination.suits(part) and ABILITIES.hold(part):
        return elimination.Elimination(part)
    return product.MatrixProduct(part) if part.op is PRODUCT else None


def _join_compiled(launches: list[Launch], routines: dict[Loop | Node, Routine]) -> list[Launch | Steps]:
    """The launches that NumPy runs, and between them rows of compiled steps that are as long as can be."""
    pieces: list[Launch | Steps] = []
    steps: Steps = []
    made: set[Node] = set()
    for launch in launches:
        if launch.part in routines or (isinstance(launch.part, Node) and launch.part.op in (ALIAS, EMPTY)):
            steps.append((launch, routines.get(launch.part)))
            made.update(launch.outputs)
            continue
        if steps and (not made.isdisjoint(launch.inputs) or any(x.size > LARGEST_EARLY for x in launch.outputs)):
            pieces.append(steps)
            steps, made = [], set()
        pieces.append(launch)
    return [*pieces, steps] if steps else pieces


def _copy_into_rows_once(instructions: list[Instruction]) -> list[Instruction]:
    """A run copies an input that does not lie row by row. Where many runs share one, that is done for them all."""
    runs = [step for step in instructions if isinstance(step, NativeRun)]
    counts = collections.Counter(x for run in runs for x in run.inputs if x.shape)
    made = {x for run in runs for x in run.outputs}
    copies = {
        x: Node(CONTIGUOUS, (x,), {}, x.shape, x.dtype) for x, count in counts.items() if count > 2 and x not in made
    }
    result, waiting = list[Instruction](), dict(copies)
    for step in instructions:
        if isinstance(step, NativeRun):
            result += [NumPyCall(waiting.pop(x)) for x in step.inputs if x in waiting]
            step.inputs = [copies.get(x, x) for x in step.inputs]
        result.append(step)
    return result
