"""The keys that ask for something first, or run the user's code again. The app loads this on their first use."""

from __future__ import annotations

import functools
import itertools
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from textual.geometry import Size

from gradwalk import GradwalkError
from gradwalk.model import Walk, WalkNode
from gradwalk.model.history import RunHistory
from gradwalk.model.parts import KernelText
from gradwalk.model.run import TrainingRun
from gradwalk.model.values import first_index, index_text, number
from gradwalk.present.cells import read_index
from gradwalk.present.cursor import Cursor
from gradwalk.present.symbols import output_name, starts_at_loss
from gradwalk.script.expression import from_line, parse_value
from gradwalk.script.source import Nudge, ScriptSpec
from gradwalk.tui.widgets.dialogs import Confirm, Form, Pager
from gradwalk.tui.widgets.pane import PaneContent
from gradwalk.tui.widgets.text import beside, line, verbatim, wrapped

if TYPE_CHECKING:
    from gradwalk.tui.walk.walk_screen import WalkScreen

DTYPES = "float64 float32 float16 int64 int32 int16 int8 uint8 bool".split()  # noqa: SIM905
MOST_TYPED = 24  # A larger array is not offered for editing element by element.


async def what_if(screen: WalkScreen) -> None:
    source, node = screen.runner.source_for("What-if"), _input(screen.cursor)
    is_small = isinstance(node.value, np.ndarray) and 0 < node.value.size <= MOST_TYPED
    numbers = np.asarray(node.value, int if node.dtype == "bool" else None).tolist() if is_small else ""
    fields = {"value": str(numbers), "dtype": node.dtype, "requires_grad": str(node.is_variable)}

    def read(value: str, dtype: str, requires_grad: str) -> ScriptSpec:
        changes: dict[str, Any] = {}
        if value and value != fields["value"]:
            changes["value"] = parse_value(value)
        if dtype != node.dtype:
            if dtype not in DTYPES:
                raise GradwalkError(f"The dtype is one of {', '.join(DTYPES)}.")
            changes["dtype"] = dtype
        if requires_grad.capitalize() not in ("True", "False"):
            raise GradwalkError("requires_grad is True or False.")
        if requires_grad.capitalize() != fields["requires_grad"]:
            changes["requires_grad"] = requires_grad.capitalize() == "True"
        return source.edited(node, **changes) if changes else source

    hint = "A single number fills the whole array. Your file is not changed."
    edited = await screen.app.push_screen_wait(Form(f"What if {node.label} were different?", fields, read, hint))
    if edited is not None and edited is not source:
        await screen.runner.rerun(edited, f"Running with {node.label} changed")


def _input(cursor: Cursor) -> WalkNode:
    """The selected node or, with none selected, the likeliest of those that a ScriptSpec can change."""
    walk = cursor.walk
    if cursor.cell and cursor.selected is None:
        if (node := cursor.view.node(cursor.cell.source)).input_key is None and walk.backend != "torch":
            raise GradwalkError(f"{node.label} is computed, and only an input can be changed. Choose a cell of one.")
        if node.input_key is not None:
            return node
    subject = [] if cursor.view.mode == "ops" else [cursor.subject]
    others = [*(walk.find(finding.node) for finding in walk.findings), *walk.graph.variables]
    for node in (
        subject if subject and cursor.selected is not None else itertools.chain(subject, others, walk.graph.nodes)
    ):
        if node.input_key is not None:
            return node
    if not any(node.input_key for node in walk.nodes):
        raise GradwalkError("No input here is a gw.tensor. To change one, edit the script: saving it reloads.")
    raise GradwalkError("Select an input first: only a gw.tensor or an argument of gw.grad can be changed.")


async def nudge(screen: WalkScreen) -> None:
    source, node = screen.runner.source_for("A nudge"), _input(screen.cursor)
    if screen.cursor.is_predicting:
        raise GradwalkError("A nudge would give the gradient away. Press p to leave predict mode.")
    if not math.prod(node.shape):
        raise GradwalkError(f"{node.label} is empty, so there is nothing to nudge.")
    index: tuple[int, ...] | None = (0,) * len(node.shape)
    if (cell := screen.cursor.cell) and cell.source == node.id:
        index = cell.where
    elif math.prod(node.shape) > 1:
        largest = first_index(np.abs(node.grad)) if isinstance(node.grad, np.ndarray) else (0,) * len(node.shape)
        read = functools.partial(read_index, node.shape, name=node.label)
        form = Form(
            f"Nudge which element of {node.label}?", {"index": index_text(largest)}, read, f"Its shape is {node.shape}."
        )
        index = await screen.app.push_screen_wait(form)
    if index is not None:
        result = await screen.runner.wait_for(
            f"Nudging {node.label}{index_text(index)}", lambda: source.nudge(node, index)
        )
        screen.report(functools.partial(nudge_page, screen.cursor.walk, node, index, result))


def nudge_page(walk: Walk, node: WalkNode, index: tuple[int, ...], result: Nudge, room: Size) -> PaneContent:
    gradient = float(node.grad[index]) if isinstance(node.grad, np.ndarray) else None
    # The two losses are rounded, and dividing by a small step magnifies that.
    epsilon = float(np.finfo(node.dtype).eps)
    noise = 4 * epsilon * max(abs(result.below), abs(result.above)) / result.step
    agrees = math.isclose(
        result.slope, gradient or 0, rel_tol=max(1e-4, 10 * epsilon ** (2 / 3)), abs_tol=noise + result.step**2
    )
    # Where the output's gradient is given, the loss is not known. This sum has the same slope.
    measured = "loss" if starts_at_loss(walk) else f"sum of {output_name(walk)} times its given gradient"
    if gradient is None:
        verdict = f"✓ The {measured} did not move: there is no slope to follow."
        verdict = verdict if agrees else f"✗ The {measured} does move, but no gradient reports it."
    else:
        verdict = "✓ They agree." if agrees else "✗ They differ. Look for a cut, a kink or a jump on the way."
    table = beside(
        [
            ["finite difference", "gradient"],
            [(number(result.slope, 7), "current"), ("none" if gradient is None else number(gradient, 7), "live")],
        ],
        2,
    )
    below, above = number(result.below, 10), number(result.above, 10)
    losses = f"Moved by ±{number(result.step, 2)}, the {measured} goes from {below} to {above}."
    lines = [
        *table,
        *wrapped((verdict, "lit" if agrees else "cut"), room.width),
        *wrapped((losses, "faint"), room.width),
    ]
    return PaneContent((f"Nudge {node.label}{index_text(index)}", "strong"), lines)


async def expression(screen: WalkScreen) -> None:
    backend = screen.runner.source.backend if screen.runner.source else "auto"

    def read(typed: str) -> ScriptSpec:
        source = from_line(typed, quiet=True, backend=backend)
        screen.typed_expression = typed
        return source

    hint = "For example: floor(x) * y  x=2.5 y=3"
    source = await screen.app.push_screen_wait(
        Form("Type an expression, then its values", {"": screen.typed_expression}, read, hint)
    )
    if source is not None:
        await screen.runner.rerun(source, "Running the expression", keep_place=False)


async def kernel(screen: WalkScreen) -> None:
    source, cursor = screen.runner.source_for("A kernel"), screen.cursor
    node = cursor.subject
    if screen.runner.kernels is None:
        screen.runner.kernels = await screen.runner.wait_for("Generating kernels", source.kernels)
    inside = [node.id, *(id for id, shown in cursor.graph.stand_ins.items() if shown == node.id)]
    ids = [cursor.walk.backward[id].origin for id in inside] if cursor.view.mode == "ops" else inside
    texts = list(
        {text.cpu: text for id in ids if id is not None for text in screen.runner.kernels.get(id, ())}.values()
    )
    if not texts:
        raise GradwalkError(f"{node.label} is in no fused kernel. Those hold elementwise ops, slices and sums.")
    screen.app.push_screen(
        Pager(*(functools.partial(kernel_page, cursor, texts, device) for device in ("CPU", "CUDA")))
    )


def kernel_page(cursor: Cursor, texts: list[KernelText], device: str, room: Size) -> PaneContent:
    lines = []
    for count, text in enumerate(texts, 1):
        names = ", ".join(list(dict.fromkeys(cursor.walk.graph[id].label for id in text.nodes))[:12])
        lines += wrapped((f"Kernel {count} of {len(texts)} fuses the values or rules of {names}", "key"), room.width)
        lines += [*verbatim((text.cpu if device == "CPU" else text.cuda).rstrip(), room.width), line()]
    other = "CUDA" if device == "CPU" else "CPU"
    return PaneContent(
        (f"{device} kernel of {cursor.subject.label}", "strong"), lines, (f"→ {other}, esc closes", "faint")
    )


async def export(screen: WalkScreen) -> None:
    from gradwalk.export import export as export_walk
    from gradwalk.export import export_step

    cursor = screen.cursor
    views = ["walk", "forward", "backward", "step"] if cursor.step else ["walk", "forward", "backward"]
    is_ops = cursor.view.mode == "ops"

    def read(name: str, drawn: str) -> tuple[Path, str]:
        if not name:
            raise GradwalkError("Give the file a name.")
        if drawn not in views:
            raise GradwalkError(f"Choose what to draw from {', '.join(views)}.")
        return Path(os.path.expanduser(name)), drawn

    stem = re.sub(r"[^\w-]+", "", cursor.walk.title.partition(".")[0]) or "walk"
    fields = {"file": f"{stem}.svg", "draw": "backward" if is_ops else "walk"}
    hint = f"File: svg, png, pdf, dot, tex, gif, html or json. Draw: {', '.join(views)}."
    answer = await screen.app.push_screen_wait(Form("Export", fields, read, hint))
    if answer is None:
        return
    path, drawn = answer
    if os.path.lexists(path) and not await screen.app.push_screen_wait(
        Confirm("Overwrite this file?", f"{path} exists.")
    ):
        raise GradwalkError(f"{path} was left as it is.")
    # The two graphs fold differently, so the user's folding suits only the one on show.
    closed = cursor.view.closed if is_ops == (drawn == "backward") else None
    if drawn == "step":
        write = functools.partial(export_step, cursor, path)
    else:
        write = functools.partial(export_walk, cursor.walk, path, graph=drawn, closed=closed)
    await screen.runner.wait_for(f"Writing {path}", write)
    screen.say(f"Wrote {path}")


async def timeline(screen: WalkScreen) -> None:
    """Run the whole script, and show every pass."""
    from gradwalk.tui.timeline.screen import TimelineScreen

    source = screen.runner.source_for("A timeline").but(edits={})
    if any(isinstance(other, TimelineScreen) for other in screen.app.screen_stack):
        screen.action_leave()
    else:
        screen.app.push_screen(TimelineScreen(TrainingRun(RunHistory(source.path)), source))
