"""Whole screens, held as plain text. To accept a change, run with UPDATE_SCREENS=1 and read the diff."""

import os
import re
from pathlib import Path

import pytest

SCREENS = Path(__file__).parent / "screens"


@pytest.mark.parametrize("size", [(80, 24), (120, 40)], ids=["80x24", "120x40"])
@pytest.mark.parametrize(
    ("name", "steps", "node"),
    [("argmax", 0, "loss"), ("argmax", 2, "scores"), ("one_neuron", 3, "z"), ("mlp", 5, "h1 @ w2"), ("rnn", 6, "h")],
)
async def test_screen(opened, example, size, name, steps, node):
    async with opened(*example(name), size=size) as user:
        await user.press(*["right"] * steps)
        assert (user.scene.position, user.scene.current.label, user.scene.current.status) == (steps, node, "live")
        held = SCREENS / f"{name}-step{steps + 1}-{size[0]}x{size[1]}.txt"
        if os.environ.get("UPDATE_SCREENS"):
            held.write_text(user.screen, encoding="utf-8")
        assert user.screen == held.read_text(encoding="utf-8")


@pytest.mark.parametrize("size", [(80, 24), (100, 30), (120, 40)])
async def test_first_screen_shows_b_cut_at_the_argmax_with_its_line(opened, example, size):
    async with opened(*example("argmax"), size=size) as user:
        for words in ("Why does b get no gradient?", "line 7", "b ╌╌ add ╌╌ pick ✗ index ━━ loss", "behind argmax"):
            assert words in user.screen


async def test_no_color_shows_the_same_marks(opened, example, monkeypatch):
    async with opened(*example("argmax")) as user:
        await user.press("f")
        coloured = user.screen
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(*example("argmax")) as user:
        await user.press("f")
        assert user.app.no_color
        assert user.screen == coloured
        for mark in ("▷ b", "◆", "✗ cut", "╔", "^^^"):
            assert mark in user.screen


async def test_resizing_keeps_the_place_and_changes_the_layout(opened, example):
    async with opened(*example("argmax")) as user:
        await user.press("right", "right")
        assert "╔═╧ scores = tanh" in user.screen
        for size in ((20, 6), (1, 1), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.pilot.pause()
        assert "▶ ●   scores = tanh" in user.screen


async def test_folded_iterations_keep_their_ranges_in_a_narrow_pane(opened, example):
    async with opened(*example("rnn"), size=(80, 24)) as user:
        await user.press(*["right"] * 6)
        assert "⊞ it… 2–199" in user.screen
        await user.press("enter")
        ranges = re.findall(r"⊞ (?:\w+… )?(\S+)", user.screen)
        assert len(set(ranges)) == len(ranges) > 1 and all(re.fullmatch(r"\d+(–\d+)?", x) for x in ranges)
