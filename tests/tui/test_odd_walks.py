"""Every stop of awkward walks can be drawn, in every mode, and a user's text shows as typed."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from textual.geometry import Size

import gradwalk as gw
from gradwalk.present import navigation
from gradwalk.present.cursor import Cursor
from gradwalk.present.guessing import question
from gradwalk.tui.graph import node_style
from gradwalk.tui.graph.boxes import Boxes
from gradwalk.tui.graph.list_layout import Lanes
from gradwalk.tui.walk.plot_page import plot_page
from gradwalk.tui.walk.step_page import step_page
from gradwalk.tui.walk.why_page import why_page
from gradwalk.tui.widgets.arrays import block

ROOM = Size(40, 12)
FUNCTIONS = {
    "cut loss": (lambda x: np.floor(np.sum(x)), np.ones(3)),
    "integer loss": (lambda x: np.argmax(x), np.ones(3)),
    "variable as loss": (lambda x: x, 2.0),
    "constant loss": (lambda x: gw.tensor(1.0), 2.0),
    "empty": (lambda x: np.sum(x * 2 + x), np.ones((0, 3))),
    "nan and inf": (lambda x: np.sum(np.sqrt(x) / x), np.linspace(-1, 1, 201)),
    "huge": (lambda x: np.sum(x * 0.5) * 0, np.linspace(-1, 1, 100) * 1e308),
    "broadcast": (lambda x: np.sum(x * np.ones((2, 1, 3))), np.ones(3)),
    "large": (lambda x: np.var(np.tanh(x @ x)), np.linspace(0, 0.1, 3 * 80 * 80).reshape(3, 80, 80)),
    "many inputs": (lambda x: np.sum(np.stack([x * i for i in range(7)])), 2.0),
    "escape": (lambda x: x + math.sin(x), 2.0),
    "half": (lambda x: np.sum(np.where(x > 0, x.astype(np.float16), 0) * 1e-7), np.ones((2, 2))),
}


def walk_of(name):
    with np.errstate(all="ignore"):
        return gw.walk(*FUNCTIONS[name])


def scenes(walk):
    """Each stop of each mode, folded and open, with its node selected."""
    for mode, closed in itertools.product(("all", "live", "ops"), (walk.overview(), frozenset())):
        scene = navigation.refolded(navigation.in_mode(Cursor.opening(walk), mode), closed)
        for position in range(-len(scene.view.computed), len(scene.graph.steps)):
            yield scene.at(position).but(selected=scene.at(position).current.id)


@pytest.mark.parametrize("is_saved", [False, True], ids=["live", "saved"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_stop_fits_its_panes(name, is_saved, tmp_path):
    walk = walk_of(name)
    if is_saved:
        walk.export(tmp_path / "walk.json")
        walk = gw.load_walk(tmp_path / "walk.json")
    for scene in scenes(walk):
        lanes = Lanes(scene.view, ROOM.width)
        rows = [lanes.line(y, scene) for y in lanes.rows_of(scene.current.id)]
        assert rows[0].plain.startswith("▶")
        rows += [row for write in (step_page, why_page, plot_page) for row in write(scene, ROOM).lines]
        assert [row.plain for row in rows if row.cell_len > ROOM.width] == []
        if scene.step and scene.step.shares:
            assert "∂" in question(scene).name


@pytest.mark.parametrize("name", ["argmax", "one_neuron", "mlp", "attention", "rnn"])
def test_boxes_never_overlap_and_can_all_be_clicked(example, name):
    scene = Cursor.opening(example(name)[0])
    scene = scene.at(len(scene.graph.steps))
    boxes = Boxes(scene.view, 60)
    rows = [boxes.line(y, scene) for y in range(boxes.height)]
    assert max(row.cell_len for row in rows) <= boxes.width
    corners = [(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row.plain) if mark in "╔╭┌┏"]
    found = {boxes.node_at(x, y) for x, y in corners}
    assert found >= {id for id, node in scene.view.nodes.items() if node.reason != "constant"}


def test_lanes_are_limited_however_many_values_wait():
    def dense(x):
        terms = [x * i for i in range(200)]
        return sum(terms)

    scene = navigation.refolded(Cursor.opening(gw.walk(dense, 1.0)), frozenset())
    lanes = Lanes(scene.view, 42)
    rows = [lanes.line(y, scene) for y in range(lanes.height)]
    assert max(row.cell_len for row in rows) <= 42
    assert any("┊" in row.plain for row in rows)
    assert sorted(lanes.order) == list(scene.view.nodes)


def test_a_heat_map_keeps_one_nan_or_one_nonzero_in_sight():
    values = np.zeros((300, 300))
    values[151, 7] = 5
    assert [row.plain for row in block(values, 10, 3)[:3]] == [" · · · · ·", " ■ · · · ·", " · · · · ·"]
    values = values.copy()
    values[299, 299] = np.nan
    rows = [row.plain for row in block(values, 30, 3)]
    assert rows[2].endswith("!") and rows[3] == "300×300: 1 NaN"


def test_a_heat_map_shows_a_columns_sign_through_its_noise():
    values = np.random.default_rng(0).normal(size=(400, 4)) + np.array([1, 0, 0, -1])
    assert {(row.plain[:2], row.plain[-2:]) for row in block(values, 8, 4)[:4]} == {(" ■", " □")}


def test_the_plot_marks_nan_infinity_and_zero():
    with np.errstate(all="ignore"):
        walk = gw.walk(lambda x, y: np.sqrt(x * 0) + y * 0, 1.0, 1.0)
    bottom = plot_page(Cursor.opening(walk), Size(60, 5)).lines[-2].plain.partition("┤")[2]
    assert {"!", "∞", "0", "█"} <= set(bottom)


@pytest.mark.parametrize("name", ["cut loss", "integer loss", "constant loss"])
async def test_a_walk_with_no_steps(opened, name):
    async with opened(walk_of(name)) as user:
        await user.press("right", "end", "p", "enter", "c", "f", "m", "m", "m", "m", "b", "end")
        assert "There is no backward pass" in user.step
        await user.press("g")
        assert "no backward pass to plot" in user.screen


async def test_a_walk_with_no_source_text(opened, example):
    async with opened(dataclasses.replace(example("argmax")[0], sources={})) as user:
        assert "There is no source text" in user.screen
        assert "back through power" in user.screen


NAMES = {
    "[b]x[/b]": "[b]x[/b]",
    "<b>\"y'": "<b>\"y'",
    "a\\[/]\\": "a\\[/]\\",
    "重み": "重み",
    "\x1b[2J\n": "\\x1b[2J\\n",
}


@pytest.mark.parametrize(("name", "shown"), NAMES.items())
async def test_names_show_as_typed(opened, script, name, shown):
    code = f"x = gw.tensor(2.0, requires_grad=True, name={name!r})\nloss = np.tanh(x)\nloss.backward()"
    async with opened(*script(code, "[i]é.py")) as user:
        await user.press("end", "w")
        for words in (f"▷ {shown}", f"arrive at {shown}", f"reach {shown}?", f"∂loss/∂{shown} =", "─ [i]é.py ─"):
            assert words in user.screen
        await user.press("enter", "v", "i")
        assert f"What if {shown} were" in user.screen
        assert f"▶ ● {shown}" in user.screen
        assert f"{shown} is not folded" in user.message


async def test_the_underline_follows_tabs_and_wide_letters(opened, script):
    walk, source = script("x = gw.tensor(2.0, requires_grad=True)\nif x:\n    損失 = np.tanh(x)\n損失.backward()")
    walk = dataclasses.replace(walk, sources={source.path: walk.sources[source.path].replace("    損", "\t   損")})
    async with opened(walk) as user:
        code, underline = (user.view.source_pane.line(y) for y in (4, 5))
        assert underline.plain.strip() == "^" * len("np.tanh(x)")
        assert code.cell_len == underline.cell_len


def test_a_node_that_is_named_after_its_op_says_so_once():
    def loss(x):
        mean = np.mean(x)
        squashed = np.tanh(mean)
        return squashed * 2

    walk = gw.walk(loss, np.ones(3))
    titles = [node_style.title(Cursor.opening(walk), walk.find(name), 40) for name in ("mean", "squashed")]
    assert titles == ["⊞ mean", "squashed = tanh"]
